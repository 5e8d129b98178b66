//! What pi's records say.

use super::Pi;
use crate::conversation::shapes::{add_call, add_content, add_result, add_text};
use crate::conversation::{Parts, Role};
use crate::harness::transcript_stem;
use crate::harness::{Decode, Trail};
use crate::json::View;

impl Decode for Pi {
    fn trail_markers(&self) -> &'static [&'static str] {
        &[r#""session""#]
    }

    fn add_to_trail(&self, record: View<'_>, is_first_line: bool, trail: &mut Trail) {
        if record.get("type").is("session") {
            trail.add_folder(record.get("cwd"));
            trail.add_header(record.get("id"), is_first_line);
            // The parent is named by the path of its transcript.
            if let Some(path) = record.get("parentSession").as_str().filter(|it| !it.is_empty()) {
                let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
                let stem = transcript_stem(name).unwrap_or(name);
                trail.parents.insert(stem.split_once('_').map_or(stem, |(_, id)| id).to_owned());
            }
        }
    }

    fn add_parts<'r>(&self, record: View<'r>, parts: &mut Parts<'r>) {
        match record.get("type").as_str().as_deref() {
            Some("message") => add_message(record.get("message"), parts),
            Some("custom_message") => add_content(Role::System, record.get("content"), parts),
            Some("compaction" | "branch_summary") => {
                add_text(Role::System, record.get("summary"), parts)
            }
            Some("session_info") => add_text(Role::System, record.get("name"), parts),
            _ => {}
        }
    }

    fn folder_in<'r>(&self, record: View<'r>) -> View<'r> {
        if record.get("type").is("session") { record.get("cwd") } else { View::NULL }
    }

    fn title_in<'r>(&self, record: View<'r>) -> View<'r> {
        if record.get("type").is("session_info") { record.get("name") } else { View::NULL }
    }
}

fn add_message<'r>(message: View<'r>, parts: &mut Parts<'r>) {
    match message.get("role").as_str().as_deref() {
        Some("user") => add_content(Role::User, message.get("content"), parts),
        Some("assistant") => add_content(Role::Assistant, message.get("content"), parts),
        Some("toolResult") => add_result(message.get("content"), parts),
        Some("bashExecution") => {
            add_call(Some("bash"), message.get("command"), parts);
            add_result(message.get("output"), parts);
        }
        _ => {
            let content = message.present("content").unwrap_or_else(|| message.get("summary"));
            add_content(Role::System, content, parts);
        }
    }
    add_text(Role::System, message.get("errorMessage"), parts);
}
