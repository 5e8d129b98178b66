//! Where pi keeps its files.

use super::Pi;
use crate::harness::{FlatRoot, Locate, Root};

impl Locate for Pi {
    fn roots(&self) -> &'static [Root] {
        &[
            Root::Variable { name: "PI_CODING_AGENT_DIR", path: "sessions" },
            Root::Home(".pi/agent/sessions"),
            Root::Variable { name: "PI_CODING_AGENT_SESSION_DIR", path: "" },
        ]
    }

    fn flat_root(&self) -> Option<&'static FlatRoot> {
        Some(&FlatRoot {
            variable: "PI_CODING_AGENT_SESSION_DIR",
            project_settings: ".pi/settings.json",
            user_settings: &[
                Root::Variable { name: "PI_CODING_AGENT_DIR", path: "settings.json" },
                Root::Home(".pi/agent/settings.json"),
            ],
            key: "sessionDir",
        })
    }

    fn descends(&self, folders: &[&str]) -> bool {
        folders.len() == 1
    }

    fn session_id(&self, _folders: &[&str], stem: &str) -> Option<String> {
        stem.rsplit('_').next().map(str::to_owned)
    }

    // An id that the user chose may hold `_`.
    fn other_ids<'s>(&self, stem: &'s str) -> Vec<&'s str> {
        Vec::from_iter(stem.split_once('_').map(|(_, id)| id).filter(|id| id.contains('_')))
    }

    fn has_project_folders(&self) -> bool {
        true
    }
}
