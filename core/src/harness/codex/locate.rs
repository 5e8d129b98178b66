//! Where Codex keeps its files.

use super::Codex;
use crate::harness::trail::is_uuid;
use crate::harness::{Locate, Root, TitleList};
use crate::json::Document;
use crate::time;
use crate::turn::line::MAX_STAMP;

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

    // The line is stamped a moment after the thread starts, which may be in the next second.
    fn time_in_header(&self, header: &str) -> Option<String> {
        let header = Document::read(header.trim_start_matches('\u{feff}'), |_| true)?;
        let begun = header.view().get("payload").get("timestamp").as_short_str(MAX_STAMP)?;
        time::instant(&begun).map(|_| begun.into_owned())
    }

    fn has_own_names(&self) -> bool {
        true
    }

    // An archived transcript has left the folder of its day, which its name still tells.
    fn lasting_name(&self, path: &str) -> Option<String> {
        let name = path.rsplit('/').next()?;
        let day = name.strip_prefix("rollout-").and_then(|rest| rest.get(..10));
        match day.and_then(|day| day.parse::<jiff::civil::Date>().ok()) {
            Some(day) => Some(format!("{}/{name}", day.strftime("%Y/%m/%d"))),
            None => Some(path.to_owned()),
        }
    }

    fn title_list(&self, root: &str) -> Option<&'static TitleList> {
        matches!(root, "sessions" | "archived_sessions").then_some(&TitleList {
            file: "session_index.jsonl",
            id: "id",
            title: "thread_name",
            time: "updated_at",
        })
    }

    fn kept_beside_root(&self, root: &str, name: &str) -> bool {
        const NAMES: [&str; 4] = ["history.jsonl", "session_index.jsonl", "log", "shell_snapshots"];
        // Its databases have a version in their names, and each has a write-ahead log.
        root == "sessions" && (NAMES.contains(&name) || name.contains(".sqlite"))
    }

    // After a revert, a thread goes on in `rollout-<time>-<thread>_<rollout>`.
    fn other_ids<'s>(&self, stem: &'s str) -> Vec<&'s str> {
        Vec::from_iter(stem.rsplit_once('_').and_then(|(start, _)| uuid_at_end(start)))
    }
}

fn uuid_at_end(text: &str) -> Option<&str> {
    text.get(text.len().checked_sub(36)?..).filter(|tail| is_uuid(tail))
}
