//! Where Claude Code keeps its files.

use super::Claude;
use crate::harness::{Locate, Root};

impl Locate for Claude {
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

    fn has_project_folders(&self) -> bool {
        true
    }
}
