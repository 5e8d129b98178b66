//! Tells what a user typed from what a harness writes in the user's name.

use std::borrow::Cow;

use super::event::{Event, Events};
use super::role::Role;

/// How the names of the tags start in which harnesses put text before a prompt, or in place of one.
const TAGS: [&str; 14] = [
    "bash-",
    "command-",
    "environment_context",
    "file name=",
    "ide_",
    "image name=",
    "local-command-",
    "skill",
    "subagent_notification",
    "system-reminder",
    "task-notification",
    "teammate-message",
    "turn_aborted",
    "user_instructions",
];

/// How the texts start that are a harness's from end to end.
const NOTICES: [&str; 4] = ["Caveat:", "# AGENTS.md", INTERRUPTED, "</image>"];

const INTERRUPTED: &str = "[Request interrupted";

const SUMMARY: &str = "This session is being continued";

/// An editor describes its open files, and then gives the prompt under this heading.
const END_OF_PREAMBLE: &str = "## My request for Codex:";

impl<'r> Events<'_, 'r> {
    /// Adds `text`, which stands in the user's name: first what was injected, then the prompt.
    pub(crate) fn add_user_text(&mut self, text: Cow<'r, str>) {
        if text.starts_with(SUMMARY) {
            return self.add(Event::Summary(Role::User, text));
        }
        let typed = typed_part(&text);
        if typed.trim().is_empty() {
            if let Some(command) = command_in(&text) {
                self.add(Event::Command(command));
            }
            if text.trim_start().starts_with(INTERRUPTED) {
                self.add(Event::Failure(text.clone()));
            }
            return self.add(Event::Injected(Role::User, text));
        }
        let end = text.len() - typed.len();
        if end == 0 {
            return self.add(Event::Prompt(text));
        }
        // A turn's text has a newline between its parts.
        let start = end + usize::from(typed.starts_with('\n'));
        self.add(Event::Injected(Role::User, text[..end].to_owned().into()));
        self.add(Event::Prompt(text[start..].to_owned().into()));
    }
}

/// The end of `text` that follows all which a harness has put there.
fn typed_part(text: &str) -> &str {
    let whole = text.trim();
    if whole == "Warmup"
        || NOTICES.iter().any(|start| whole.starts_with(start))
        || is_one_tag(whole)
    {
        return "";
    }
    if whole.starts_with('#')
        && let Some((_, request)) = text.split_once(END_OF_PREAMBLE)
    {
        return request;
    }
    let mut rest = text;
    while let Some(tag) = rest.trim_start().strip_prefix('<')
        && TAGS.iter().any(|start| tag.starts_with(start))
    {
        let end = format!("</{}>", name_of(tag));
        rest = tag.split_once(&end).map_or("", |(_, after)| after);
    }
    rest
}

/// Harnesses keep adding tags. Their names have a dash or an underscore, and those of HTML do not.
fn is_one_tag(text: &str) -> bool {
    let Some(name) = text.strip_prefix('<').map(name_of) else { return false };
    let end = text.strip_suffix('>').and_then(|rest| rest.strip_suffix(name));
    name.contains(['-', '_']) && end.is_some_and(|rest| rest.ends_with("</"))
}

fn name_of(tag: &str) -> &str {
    &tag[..tag.find(['>', ' ', '\n']).unwrap_or(tag.len())]
}

/// The command as it was typed, where `text` is Claude Code's record of one.
fn command_in(text: &str) -> Option<String> {
    let inside = |tag: &str| {
        let after = text.split_once(&format!("<{tag}>"))?.1;
        Some(after.split_once(&format!("</{tag}>"))?.0.trim())
    };
    if text.starts_with("<bash-input>") {
        return Some(format!("!{}", inside("bash-input")?));
    }
    let name = text.starts_with("<command-").then(|| inside("command-name"))??;
    let arguments = inside("command-args").unwrap_or_default();
    Some(format!("/{} {arguments}", name.trim_start_matches('/')).trim_end().to_owned())
}
