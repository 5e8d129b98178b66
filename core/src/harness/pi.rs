//! pi.

use super::{Harness, Placement, Root};
use crate::conversation::parts::{add_call, add_content, add_result, add_text};
use crate::conversation::{Part, Role};
use crate::{Json, time};

pub struct Pi;

impl Harness for Pi {
    fn source(&self) -> &'static str {
        "pi"
    }

    fn program(&self) -> &'static str {
        "pi"
    }

    fn roots(&self) -> &'static [Root] {
        &[
            Root::Variable { name: "PI_CODING_AGENT_DIR", path: "sessions" },
            Root::Home(".pi/agent/sessions"),
            Root::Variable { name: "PI_CODING_AGENT_SESSION_DIR", path: "" },
        ]
    }

    fn descends(&self, folders: &[&str]) -> bool {
        folders.len() == 1
    }

    fn session_id(&self, _folders: &[&str], stem: &str) -> Option<String> {
        stem.rsplit('_').next().map(str::to_owned)
    }

    fn extract<'r>(&self, record: &'r Json<'_>, parts: &mut Vec<Part<'r>>) {
        match record["type"].as_str() {
            Some("message") => add_message(&record["message"], parts),
            Some("custom_message") => add_content(Role::System, &record["content"], parts),
            Some("compaction" | "branch_summary") => {
                add_text(Role::System, &record["summary"], parts)
            }
            Some("session_info") => add_text(Role::System, &record["name"], parts),
            _ => {}
        }
    }

    fn working_folder<'r>(&self, record: &'r Json<'_>) -> Option<&'r str> {
        record["cwd"].as_filled_str().filter(|_| record["type"] == "session")
    }

    fn title<'r>(&self, record: &'r Json<'_>) -> Option<&'r str> {
        record["name"].as_filled_str().filter(|_| record["type"] == "session_info")
    }

    fn place(&self, id: &str, ts: &str, folder: &str) -> Placement {
        let project =
            folder.strip_prefix(['/', '\\']).unwrap_or(folder).replace(['/', '\\', ':'], "-");
        let begun = time::instant(ts).unwrap_or_default().strftime("%Y-%m-%dT%H-%M-%S-%3fZ");
        Placement {
            path: format!("--{project}--/{begun}_{id}.jsonl"),
            resume: ["pi", "--session", id].map(str::to_owned).into(),
        }
    }
}

fn add_message<'r>(message: &'r Json<'_>, parts: &mut Vec<Part<'r>>) {
    match message["role"].as_str() {
        Some("user") => add_content(Role::User, &message["content"], parts),
        Some("assistant") => add_content(Role::Assistant, &message["content"], parts),
        Some("toolResult") => add_result(&message["content"], parts),
        Some("bashExecution") => {
            add_call(Some("bash"), &message["command"], parts);
            add_result(&message["output"], parts);
        }
        _ => add_content(
            Role::System,
            message.present("content").unwrap_or(&message["summary"]),
            parts,
        ),
    }
    add_text(Role::System, &message["errorMessage"], parts);
}
