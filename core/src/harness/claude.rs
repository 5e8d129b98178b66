//! Claude Code.

use super::{Harness, Placement, Root};
use crate::Json;
use crate::conversation::parts::{add, add_content, add_text, unescaped};
use crate::conversation::{Part, Role};

/// Claude Code cuts a project folder's name here, and adds a hash of the whole path.
const MAX_PROJECT_NAME: usize = 200;

pub struct Claude;

impl Harness for Claude {
    fn source(&self) -> &'static str {
        "cc"
    }

    fn program(&self) -> &'static str {
        "claude"
    }

    fn roots(&self) -> &'static [Root] {
        &[
            Root::Variable { name: "CLAUDE_CONFIG_DIR", path: "projects" },
            Root::Home(".claude/projects"),
            Root::EachInHome { prefix: ".claude", path: "projects" },
        ]
    }

    fn descends(&self, folders: &[&str]) -> bool {
        matches!(
            folders,
            [_] | [_, _]
                | [_, _, "subagents"]
                | [_, _, "subagents", "workflows"]
                | [_, _, "subagents", "workflows", _]
        )
    }

    fn session_id(&self, folders: &[&str], stem: &str) -> Option<String> {
        match folders {
            [] | [_] => Some(stem.to_owned()),
            [_, parent, "subagents"] => Some(format!("{parent}.{stem}")),
            [_, parent, "subagents", "workflows", workflow] if stem.starts_with("agent-") => {
                Some(format!("{parent}.{workflow}.{stem}"))
            }
            _ => None,
        }
    }

    fn parent<'i>(&self, id: &'i str) -> Option<&'i str> {
        id.split_once('.').map(|(parent, _)| parent)
    }

    fn extract<'r>(&self, record: &'r Json<'_>, parts: &mut Vec<Part<'r>>) {
        match record["type"].as_str() {
            Some("user") => add_content(Role::User, &record["message"]["content"], parts),
            Some("assistant") => add_content(Role::Assistant, &record["message"]["content"], parts),
            Some("attachment") => add(Role::Attachment, unescaped(&record["attachment"]), parts),
            Some("system") => add_content(Role::System, &record["content"], parts),
            // Taking a prompt off the queue repeats it.
            Some("queue-operation")
                if record.present("operation").is_none_or(|what| *what == "enqueue") =>
            {
                add_content(Role::User, &record["content"], parts);
            }
            Some("summary") => add_text(Role::System, &record["summary"], parts),
            _ => add(Role::System, self.title(record).unwrap_or_default(), parts),
        }
    }

    fn working_folder<'r>(&self, record: &'r Json<'_>) -> Option<&'r str> {
        record["cwd"].as_filled_str()
    }

    // A `summary` is no title: Claude Code writes other sessions' summaries into a new file.
    fn title<'r>(&self, record: &'r Json<'_>) -> Option<&'r str> {
        match record["type"].as_str()? {
            "ai-title" => record["aiTitle"].as_filled_str(),
            "custom-title" => record["customTitle"].as_filled_str(),
            _ => None,
        }
    }

    fn place(&self, id: &str, _ts: &str, folder: &str) -> Placement {
        let names: Vec<_> = id.splitn(3, '.').collect();
        let file = match names[..] {
            [parent, name] => format!("{parent}/subagents/{name}"),
            [parent, workflow, name] => format!("{parent}/subagents/workflows/{workflow}/{name}"),
            _ => id.to_owned(),
        };
        Placement {
            path: format!("{}/{file}.jsonl", project_name(folder)),
            resume: ["claude", "--resume", names[0]].map(str::to_owned).into(),
        }
    }
}

/// As JavaScript sees the path: one dash for each UTF-16 unit that is not a letter or digit.
fn project_name(folder: &str) -> String {
    let spell = |unit: u16| {
        u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from)
    };
    let name: String = folder.encode_utf16().map(spell).collect();
    if name.len() <= MAX_PROJECT_NAME {
        return name;
    }
    let hash = folder
        .encode_utf16()
        .fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let places = std::iter::successors(Some(hash.unsigned_abs()), |rest| {
        Some(rest / 36).filter(|rest| *rest > 0)
    });
    let digits: Vec<_> = places.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{}-{}", &name[..MAX_PROJECT_NAME], digits.iter().rev().collect::<String>())
}
