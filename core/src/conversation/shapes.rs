//! The shapes of content that harnesses share, and the text that each gives.
//!
//! A value may be as large as its line, so text is borrowed where it can be, and otherwise written
//! once, straight into the part that keeps it.

use std::borrow::Cow;
use std::fmt::Write as _;

use super::{Parts, Role};
use crate::json::{View, unescape_if_json};
use crate::{Json, Kind};

/// How much of a part of unknown type is shown and indexed.
const UNKNOWN_PART_CHARS: usize = 2000;

/// Adds `text` if it is a string.
pub(crate) fn add_text<'r>(role: Role<'r>, text: View<'r>, parts: &mut Parts<'r>) {
    parts.add(role, text.as_str().unwrap_or_default());
}

/// The subject and text of a turn that is not a session's.
pub(crate) fn add_message<'r>(turn: &'r Json<'_>, parts: &mut Parts<'r>) {
    let role = Role::Other(Kind::of(turn).name());
    match ["subject", "text"].map(|key| turn["body"][key].as_filled_str()) {
        [Some(subject), Some(text)] => parts.add(role, [subject, text].join("\n")),
        [Some(only), None] | [None, Some(only)] => parts.add(role, only),
        [None, None] => {}
    }
}

/// A message's content: a string, or an array of typed parts.
pub(crate) fn add_content<'r>(role: Role<'r>, content: View<'r>, parts: &mut Parts<'r>) {
    let Some(items) = content.items() else { return parts.add(role, unescaped(content)) };
    for item in items {
        let kind = item.get("type");
        match kind.as_str().as_deref() {
            Some("thinking") => add_text(Role::Thinking, item.get("thinking"), parts),
            Some("redacted_thinking") => {}
            Some("tool_use" | "server_tool_use") => {
                add_call(item.get("name").as_str().as_deref(), item.get("input"), parts);
            }
            Some("toolCall") => {
                add_call(item.get("name").as_str().as_deref(), item.get("arguments"), parts);
            }
            Some("tool_result") => add_result(item.get("content"), parts),
            _ => {
                if let Some(text) = plain_text(item) {
                    add_text(role, text, parts);
                } else if let Some(description) = placeholder(item) {
                    parts.add_placeholder(role, description);
                } else {
                    add_unknown(kind.as_spelt().map_or(role, Role::Other), item, parts);
                }
            }
        }
    }
}

/// A tool's name, followed by its input.
pub(crate) fn add_call(name: Option<&str>, input: View<'_>, parts: &mut Parts<'_>) {
    let name = name.unwrap_or("tool");
    let mut text = String::with_capacity(name.len() + 1 + input.length_hint());
    text.extend([name, " "]);
    write_unescaped(input, &mut text);
    parts.add(Role::ToolUse, text);
}

/// What a tool gave back.
pub(crate) fn add_result<'r>(output: View<'r>, parts: &mut Parts<'r>) {
    parts.add(Role::ToolResult, flatten(output));
}

/// The start of a part whose type we do not know.
pub(crate) fn add_unknown<'r>(role: Role<'r>, part: View<'_>, parts: &mut Parts<'r>) {
    let mut text = String::new();
    write_start(part, &mut text);
    text.shrink_to_fit();
    parts.add(role, text);
}

/// The text of a string or of an array of parts, as one piece.
pub(crate) fn flatten(content: View<'_>) -> Cow<'_, str> {
    let Some(items) = content.items() else { return unescaped(content) };
    let mut items = items.enumerate().peekable();
    let mut joined = String::new();
    while let Some((position, item)) = items.next() {
        let text = plain_text(item);
        if position > 0 {
            joined.push('\n');
        } else if let (Some(only), None) = (text, items.peek()) {
            return only.as_str().unwrap_or_default();
        } else {
            joined.reserve(content.length_hint());
        }
        if let Some(text) = text {
            text.write_text(&mut joined);
        } else if let Some(description) = placeholder(item) {
            joined.push_str(&description);
        } else {
            write_start(item, &mut joined);
        }
    }
    joined.into()
}

/// The string that a part is, or has as its `text`.
fn plain_text(part: View<'_>) -> Option<View<'_>> {
    let text = if part.as_spelt().is_some() { part } else { part.get("text") };
    text.as_spelt().map(|_| text)
}

/// A short description in place of a base64 payload, in each harness's shape.
fn placeholder(part: View<'_>) -> Option<String> {
    let in_source = || {
        let source = part.present("source").filter(|source| !source.get("type").is("text"))?;
        Some((source.get("media_type").as_str()?, source.get("data").as_str()?.len()))
    };
    let inline = || Some((part.get("mimeType").as_str()?, part.get("data").as_str()?.len()));
    let in_url = || {
        let url = part.get("image_url").as_str()?;
        let (media_type, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
        Some((Cow::Owned(media_type.to_owned()), data.len()))
    };
    let (media_type, length) = in_source().or_else(inline).or_else(in_url)?;
    let kind = part.get("type").as_str().unwrap_or("data".into());
    Some(format!("[{kind}: {media_type}, {length} base64 chars]"))
}

/// Adds the start of `part`'s text to `out`, and says how much is left out.
fn write_start(part: View<'_>, out: &mut String) {
    let start = out.len();
    write_unescaped(part, out);
    if let Some((cut, _)) = out[start..].char_indices().nth(UNKNOWN_PART_CHARS) {
        let dropped = out[start + cut..].chars().count();
        out.truncate(start + cut);
        let _ = write!(out, " [+{dropped} chars; full content in session blob]");
    }
}

/// A value laid out as JSON with its strings left raw, so that `\n` does not swallow the next
/// word. A string that is itself a JSON object, as Codex's arguments are, is opened first.
pub(crate) fn unescaped(value: View<'_>) -> Cow<'_, str> {
    let Some(mut text) = value.as_str() else {
        let mut text = String::new();
        write_unescaped(value, &mut text);
        return text.into();
    };
    if may_be_escaped_object(&text) {
        unescape_if_json(text.to_mut(), 0);
    }
    text
}

/// Adds to `out` what [`unescaped`] gives.
fn write_unescaped(value: View<'_>, out: &mut String) {
    if value.is_null() {
        return;
    }
    let start = out.len();
    value.write_text(out);
    if value.as_spelt().is_some() && may_be_escaped_object(&out[start..]) {
        unescape_if_json(out, start);
    }
}

fn may_be_escaped_object(text: &str) -> bool {
    text.starts_with("{\"") && text.contains('\\')
}
