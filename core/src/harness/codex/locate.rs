//! Where Codex keeps its files.

use super::Codex;
use crate::harness::trail::is_uuid;
use crate::harness::{Locate, Root};

impl Locate for Codex {
    fn roots(&self) -> &'static [Root] {
        &[
            Root::Variable { name: "CODEX_HOME", path: "sessions" },
            Root::Variable { name: "CODEX_HOME", path: "archived_sessions" },
            Root::Home(".codex/sessions"),
            Root::Home(".codex/archived_sessions"),
        ]
    }

    fn descends(&self, folders: &[&str]) -> bool {
        folders.len() <= 3
    }

    fn session_id(&self, _folders: &[&str], stem: &str) -> Option<String> {
        Some(uuid_at_end(stem).unwrap_or(stem).to_owned())
    }

    // After a revert, a thread goes on in `rollout-<time>-<thread>_<rollout>`.
    fn other_ids<'s>(&self, stem: &'s str) -> Vec<&'s str> {
        Vec::from_iter(stem.rsplit_once('_').and_then(|(start, _)| uuid_at_end(start)))
    }
}

fn uuid_at_end(text: &str) -> Option<&str> {
    text.get(text.len().checked_sub(36)?..).filter(|tail| is_uuid(tail))
}
