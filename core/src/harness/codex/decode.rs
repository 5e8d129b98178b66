//! What Codex's records say.

use super::Codex;
use crate::conversation::shapes::{
    add_call, add_content, add_result, add_text, add_unknown, flatten,
};
use crate::conversation::{Parts, Role};
use crate::harness::{Decode, Trail};
use crate::json::View;

/// Starts the message in which Codex tells the model where it works.
const ENVIRONMENT: &str = "<environment_context>";

impl Decode for Codex {
    fn trail_markers(&self) -> &'static [&'static str] {
        &[r#""cwd""#, r#""session_meta""#, ENVIRONMENT]
    }

    fn add_to_trail(&self, record: View<'_>, is_first_line: bool, trail: &mut Trail) {
        let payload = record.get("payload");
        match record.get("type").as_str().as_deref() {
            Some("session_meta") => {
                trail.add_folder(payload.get("cwd"));
                trail.add_header(payload.get("id"), is_first_line);
                let spawn = payload.get("source").get("subagent").get("thread_spawn");
                trail.add_parent(spawn.get("parent_thread_id"));
                trail.add_parent(payload.get("parent_thread_id"));
                trail.add_parent(payload.get("forked_from_id"));
                trail.add_parent(payload.get("history_base").get("thread_id"));
            }
            Some("turn_context") => trail.add_folder(payload.get("cwd")),
            // Before September 2025, only the model was told the folder.
            Some("message") if record.get("role").is("user") => {
                for part in record.get("content").items().into_iter().flatten() {
                    let text = part.get("text").as_str().unwrap_or_default();
                    trail.folders.extend(folder_told(&text).map(str::to_owned));
                }
            }
            _ => {}
        }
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
        // Each turn repeats the folder, which counts once the header has been forgotten.
        if record.get("type").is("session_meta") || record.get("type").is("turn_context") {
            record.get("payload").get("cwd")
        } else {
            View::NULL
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

fn folder_told(message: &str) -> Option<&str> {
    let context = message.strip_prefix(ENVIRONMENT)?;
    let between = |start: &str, end: &str| Some(context.split_once(start)?.1.split_once(end)?.0);
    between("<cwd>", "</cwd>").or_else(|| between("Current working directory: ", "\n"))
}
