//! Codex.

use super::{Harness, Placement, Root};
use crate::conversation::parts::{
    add, add_call, add_content, add_result, add_text, add_unknown, flatten,
};
use crate::conversation::{Part, Role};
use crate::{Json, time};

pub struct Codex;

impl Harness for Codex {
    fn source(&self) -> &'static str {
        "codex"
    }

    fn program(&self) -> &'static str {
        "codex"
    }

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
        let tail = stem.len().checked_sub(36).and_then(|start| stem.get(start..));
        Some(tail.filter(|tail| is_uuid(tail)).unwrap_or(stem).to_owned())
    }

    fn extract<'r>(&self, record: &'r Json<'_>, parts: &mut Vec<Part<'r>>) {
        let payload = &record["payload"];
        match record["type"].as_str() {
            Some("response_item") => add_item(payload, parts),
            Some("compacted") => add_text(Role::System, &payload["message"], parts),
            Some("session_meta") => {
                add_text(Role::System, &payload["base_instructions"]["text"], parts)
            }
            // Before September 2025, items had no envelope.
            Some(_) if payload.is_null() => add_item(record, parts),
            _ => {}
        }
    }

    fn working_folder<'r>(&self, record: &'r Json<'_>) -> Option<&'r str> {
        record["payload"]["cwd"].as_filled_str().filter(|_| record["type"] == "session_meta")
    }

    fn place(&self, id: &str, ts: &str, _folder: &str) -> Placement {
        let begun = time::instant(ts).unwrap_or_default();
        let name = if is_uuid(id) {
            format!("{}{id}", begun.strftime("rollout-%Y-%m-%dT%H-%M-%S-"))
        } else {
            id.to_owned()
        };
        Placement {
            path: format!("{}/{name}.jsonl", begun.strftime("%Y/%m/%d")),
            resume: ["codex", "resume", id].map(str::to_owned).into(),
        }
    }
}

fn add_item<'r>(item: &'r Json<'_>, parts: &mut Vec<Part<'r>>) {
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| item.present(key));
    match item["type"].as_str() {
        Some("message") => {
            let role = item["role"].as_str().and_then(Role::of_speaker);
            add_content(role.unwrap_or(Role::System), &item["content"], parts);
        }
        Some("reasoning") => ["summary", "content"]
            .iter()
            .for_each(|key| add(Role::Thinking, flatten(&item[key]), parts)),
        Some(kind) if kind.ends_with("_call") => {
            let name = item["name"].as_str().or(kind.strip_suffix("_call"));
            add_call(
                name,
                first_of(&["arguments", "input", "action", "revised_prompt"])
                    .unwrap_or(&Json::Null),
                parts,
            );
        }
        Some(kind) if kind.ends_with("_output") => {
            add_result(first_of(&["output", "tools"]).unwrap_or(&Json::Null), parts)
        }
        // Snapshots are bookkeeping, and a compaction item is encrypted.
        Some("ghost_snapshot" | "compaction" | "compaction_summary") | None => {}
        Some(kind) => add_unknown(Role::Other(kind), item, parts),
    }
}

fn is_uuid(text: &str) -> bool {
    let groups = text.split('-');
    groups.clone().map(str::len).eq([8, 4, 4, 4, 12])
        && groups.flat_map(str::bytes).all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}
