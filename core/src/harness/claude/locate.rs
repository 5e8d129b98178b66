//! Where Claude Code keeps its files.

use super::Claude;
use crate::harness::{Locate, Root, SideFile};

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

    fn side_file(&self, id: &str, path: &str) -> Option<SideFile> {
        let stem = id.splitn(3, '.').last()?;
        let rest = path.strip_prefix(stem)?;
        match rest.split('/').collect::<Vec<_>>()[..] {
            ["", "tool-results", _, ..] => Some(SideFile::ToolOutput),
            [".meta.json"] => Some(SideFile::Other),
            [end] if end.starts_with(".jsonl.superseded-") => Some(SideFile::Other),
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
