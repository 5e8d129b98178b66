//! The pieces of text in a record, and the content shapes that harnesses share.

use std::borrow::Cow;
use std::fmt::Write as _;

use serde::Serialize;

use super::Role;
use crate::{Json, Kind};

/// How much of a part of unknown type is shown and indexed.
const UNKNOWN_PART_CHARS: usize = 2000;

/// Text with the role of whoever produced it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Part<'r> {
    pub role: Role<'r>,
    pub text: Cow<'r, str>,
    /// The text stands for an image or a document.
    #[serde(skip)]
    pub is_placeholder: bool,
}

pub(crate) fn add<'r>(role: Role<'r>, text: impl Into<Cow<'r, str>>, parts: &mut Vec<Part<'r>>) {
    let text = text.into();
    if !text.trim_start().is_empty() {
        parts.push(Part { role, text, is_placeholder: false });
    }
}

pub(crate) fn add_text<'r>(role: Role<'r>, text: &'r Json<'_>, parts: &mut Vec<Part<'r>>) {
    add(role, text.as_str().unwrap_or_default(), parts);
}

/// The subject and text of a turn that is not a session's.
pub(crate) fn add_message<'r>(turn: &'r Json<'_>, parts: &mut Vec<Part<'r>>) {
    let fields =
        ["subject", "text"].map(|key| turn["body"][key].as_filled_str().map(Cow::Borrowed));
    add(Role::Other(Kind::of(turn).name()), join(fields.into_iter().flatten()), parts);
}

/// A message's content: a string, or an array of typed parts.
pub(crate) fn add_content<'r>(role: Role<'r>, content: &'r Json<'_>, parts: &mut Vec<Part<'r>>) {
    let Json::Array(items) = content else { return add(role, flatten(content), parts) };
    for item in items {
        let kind = item["type"].as_str();
        match kind {
            Some("thinking") => add_text(Role::Thinking, &item["thinking"], parts),
            Some("redacted_thinking") => {}
            Some("tool_use" | "server_tool_use") => {
                add_call(item["name"].as_str(), &item["input"], parts)
            }
            Some("toolCall") => add_call(item["name"].as_str(), &item["arguments"], parts),
            Some("tool_result") => add_result(&item["content"], parts),
            _ => match (plain_text(item), placeholder(item)) {
                (Some(text), _) => add(role, text, parts),
                (_, Some(text)) => {
                    parts.push(Part { role, text: text.into(), is_placeholder: true })
                }
                _ => add_unknown(kind.map_or(role, Role::Other), item, parts),
            },
        }
    }
}

pub(crate) fn add_call<'r>(name: Option<&str>, input: &Json<'_>, parts: &mut Vec<Part<'r>>) {
    add(Role::ToolUse, format!("{} {}", name.unwrap_or("tool"), unescaped(input)), parts);
}

pub(crate) fn add_result<'r>(output: &'r Json<'_>, parts: &mut Vec<Part<'r>>) {
    add(Role::ToolResult, flatten(output), parts);
}

pub(crate) fn add_unknown<'r>(role: Role<'r>, part: &Json<'_>, parts: &mut Vec<Part<'r>>) {
    add(role, capped(part), parts);
}

/// The text of a string or of an array of parts, as one piece.
pub(crate) fn flatten<'r>(content: &'r Json<'_>) -> Cow<'r, str> {
    let Json::Array(items) = content else { return unescaped(content) };
    join(items.iter().map(|item| match plain_text(item) {
        Some(text) => Cow::Borrowed(text),
        None => placeholder(item).unwrap_or_else(|| capped(item)).into(),
    }))
}

fn join<'r>(pieces: impl Iterator<Item = Cow<'r, str>>) -> Cow<'r, str> {
    pieces.reduce(|text, next| (text.into_owned() + "\n" + &next).into()).unwrap_or_default()
}

fn plain_text<'r>(part: &'r Json<'_>) -> Option<&'r str> {
    part.as_str().or_else(|| part["text"].as_str())
}

/// A short description in place of a base64 payload, in each harness's shape.
fn placeholder(part: &Json<'_>) -> Option<String> {
    let in_source = || {
        let source = Some(&part["source"]).filter(|source| source["type"] != "text")?;
        Some((source["media_type"].as_str()?, source["data"].as_str()?))
    };
    let inline = || Some((part["mimeType"].as_str()?, part["data"].as_str()?));
    let in_url = || part["image_url"].as_str()?.strip_prefix("data:")?.split_once(";base64,");
    let (media_type, data) = in_source().or_else(inline).or_else(in_url)?;
    Some(format!(
        "[{}: {media_type}, {} base64 chars]",
        part["type"].as_str().unwrap_or("data"),
        data.len()
    ))
}

fn capped(part: &Json<'_>) -> String {
    let mut text = unescaped(part).into_owned();
    if let Some((cut, _)) = text.char_indices().nth(UNKNOWN_PART_CHARS) {
        let dropped = text[cut..].chars().count();
        text.truncate(cut);
        let _ = write!(text, " [+{dropped} chars; full content in session blob]");
    }
    text
}

/// A value laid out as JSON with its strings left raw, so that `\n` does not swallow the next
/// word. A string that is itself a JSON object, as Codex's arguments are, is opened first.
pub(crate) fn unescaped<'r>(value: &'r Json<'_>) -> Cow<'r, str> {
    let mut out = String::new();
    match value {
        Json::Null => {}
        Json::Str(text) => {
            let escaped_object = text.starts_with("{\"") && text.contains('\\');
            match escaped_object.then(|| Json::parse_leniently(text, |_| true)) {
                Some(Ok(inner)) => write_unescaped(&inner, &mut out),
                _ => return Cow::Borrowed(text),
            }
        }
        _ => write_unescaped(value, &mut out),
    }
    out.into()
}

fn write_unescaped(value: &Json<'_>, out: &mut String) {
    match value {
        Json::Str(text) => out.extend(["\"", text, "\""]),
        Json::Array(items) => {
            out.push('[');
            for (position, item) in items.iter().enumerate() {
                out.push_str(if position > 0 { "," } else { "" });
                write_unescaped(item, out);
            }
            out.push(']');
        }
        Json::Object(members) => {
            out.push('{');
            for (position, (key, value)) in members.iter().enumerate() {
                out.extend([if position > 0 { ",\"" } else { "\"" }, key, "\":"]);
                write_unescaped(value, out);
            }
            out.push('}');
        }
        scalar => out.push_str(&scalar.to_string()),
    }
}
