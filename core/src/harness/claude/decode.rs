//! What Claude Code's records say.

use super::Claude;
use crate::conversation::shapes::{add_content, add_text, unescaped};
use crate::conversation::{Parts, Role};
use crate::harness::trail::is_uuid;
use crate::harness::{Decode, Trail};
use crate::json::View;

impl Decode for Claude {
    fn trail_markers(&self) -> &'static [&'static str] {
        &[
            r#""cwd""#,
            r#""relocatedCwd""#,
            r#""sessionId""#,
            r#""queue-operation""#,
            r#""parentUuid":null"#,
            r#""parentUuid": null"#,
        ]
    }

    fn add_to_trail(&self, record: View<'_>, _is_first_line: bool, trail: &mut Trail) {
        trail.add_folder(record.get("cwd"));
        trail.add_folder(record.get("relocatedCwd"));
        // An older subagent has its parent's id here, and a copied line that of its first session.
        trail.add_parent(record.get("sessionId"));
        trail.add_parent(record.get("forkedFrom").get("sessionId"));
        trail.expects_folder |= record.get("type").is("queue-operation");
        // `--fork-session` copies lines with their `uuid`, and gives them its own `sessionId`.
        if record.present("parentUuid").is_none()
            && record.present("forkedFrom").is_none()
            && let Some(id) = record.get("uuid").as_str().filter(|id| is_uuid(id))
        {
            let mut parts = Parts::default();
            self.add_parts(record, &mut parts);
            trail.add_opening(&id, &parts.into_vec(), record.get("sessionId"));
        }
    }

    fn add_parts<'r>(&self, record: View<'r>, parts: &mut Parts<'r>) {
        let content = || record.get("message").get("content");
        match record.get("type").as_str().as_deref() {
            Some("user") => add_content(Role::User, content(), parts),
            Some("assistant") => add_content(Role::Assistant, content(), parts),
            Some("attachment") => parts.add(Role::Attachment, unescaped(record.get("attachment"))),
            Some("system") => add_content(Role::System, record.get("content"), parts),
            // Taking a prompt off the queue repeats it.
            Some("queue-operation")
                if record.present("operation").is_none_or(|what| what.is("enqueue")) =>
            {
                add_content(Role::User, record.get("content"), parts);
            }
            Some("summary") => add_text(Role::System, record.get("summary"), parts),
            _ => add_text(Role::System, self.title_in(record), parts),
        }
    }

    fn folder_in<'r>(&self, record: View<'r>) -> View<'r> {
        record.get("cwd")
    }

    // A `summary` is no title: Claude Code writes other sessions' summaries into a new file.
    fn title_in<'r>(&self, record: View<'r>) -> View<'r> {
        match record.get("type").as_str().as_deref() {
            Some("ai-title") => record.get("aiTitle"),
            Some("custom-title") => record.get("customTitle"),
            _ => View::NULL,
        }
    }
}
