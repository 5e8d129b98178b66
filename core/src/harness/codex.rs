//! Codex.

use super::{Harness, Placement, Root};
use crate::conversation::shapes::{
    add_call, add_content, add_result, add_text, add_unknown, flatten,
};
use crate::conversation::{Parts, Role};
use crate::json::View;
use crate::time;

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

    fn add_parts<'r>(&self, record: View<'r>, parts: &mut Parts<'r>) {
        let payload = record.get("payload");
        match record.get("type").as_str().as_deref() {
            Some("response_item") => add_item(payload, parts),
            Some("compacted") => add_text(Role::System, payload.get("message"), parts),
            Some("session_meta") => {
                add_text(Role::System, payload.get("base_instructions").get("text"), parts)
            }
            // Before September 2025, items had no envelope.
            Some(_) if payload.is_null() => add_item(record, parts),
            _ => {}
        }
    }

    fn folder_in<'r>(&self, record: View<'r>) -> View<'r> {
        if record.get("type").is("session_meta") {
            record.get("payload").get("cwd")
        } else {
            View::NULL
        }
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

fn add_item<'r>(item: View<'r>, parts: &mut Parts<'r>) {
    let first_of =
        |keys: &[&str]| keys.iter().find_map(|key| item.present(key)).unwrap_or(View::NULL);
    let kind = item.get("type");
    match kind.as_str().as_deref() {
        Some("message") => {
            let role = item.get("role").as_str().and_then(|name| Role::of_speaker(&name));
            add_content(role.unwrap_or(Role::System), item.get("content"), parts);
        }
        Some("reasoning") => {
            parts.add(Role::Thinking, flatten(item.get("summary")));
            parts.add(Role::Thinking, flatten(item.get("content")));
        }
        Some(kind) if kind.ends_with("_call") => {
            let name = item.get("name").as_str();
            let input = first_of(&["arguments", "input", "action", "revised_prompt"]);
            add_call(name.as_deref().or(kind.strip_suffix("_call")), input, parts);
        }
        Some(kind) if kind.ends_with("_output") => {
            add_result(first_of(&["output", "tools"]), parts)
        }
        // Snapshots are bookkeeping, and a compaction item is encrypted.
        Some("ghost_snapshot" | "compaction" | "compaction_summary") | None => {}
        Some(_) => add_unknown(Role::Other(kind.as_spelt().unwrap_or_default()), item, parts),
    }
}

fn is_uuid(text: &str) -> bool {
    let groups = text.split('-');
    groups.clone().map(str::len).eq([8, 4, 4, 4, 12])
        && groups.flat_map(str::bytes).all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}
