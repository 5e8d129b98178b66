//! The two sorts of line that we write into a harness's transcript, and how capture knows them.
//!
//! A *stand-in* takes the place of a forgotten line. Capture leaves it out, as it would that line.
//! A *changed header* has one value that suits this machine, and carries the recorded one. Capture
//! reads it as it was recorded. So every line keeps its number and its bytes in the record, and a
//! session that goes on in such a file continues the version that it was restored from.

use serde::de::IgnoredAny;

use crate::{Json, object};

const STAND_IN: &str = r#"{"turnRecord":"forgotten","#;
const CHANGED: &str = r#"{"turnRecord":{"#;
const BEFORE_CHANGE: &str = r#"{"turnRecord":"#;

/// The line for `record`, which is an object with some member, marked as a stand-in.
pub fn as_stand_in(record: &Json<'_>) -> String {
    format!("{STAND_IN}{}", &record.to_string()[1..])
}

/// Whether `line` only holds the place of a forgotten one.
pub fn is_stand_in(line: &[u8]) -> bool {
    // A line that was cut short may have a real one joined to it.
    line.starts_with(STAND_IN.as_bytes()) && crate::json::is_object(line)
}

/// `header` with `value` for its member `key`, if [`recorded_header`] can undo that.
pub fn changed_header(header: &str, key: &str, value: &Json<'_>) -> Option<String> {
    let (changed, was) = replace_value(header, key, &value.to_string())?;
    let change = object! { "key" => key, "was" => was };
    let line = format!("{BEFORE_CHANGE}{change},{}", changed.strip_prefix('{')?);
    (recorded_header(line.as_bytes())? == header).then_some(line)
}

/// The header as it was recorded, if `line` is a changed one.
pub fn recorded_header(line: &[u8]) -> Option<String> {
    if !line.starts_with(CHANGED.as_bytes()) {
        return None;
    }
    let (change, rest) = split_value(&str::from_utf8(line).ok()?[BEFORE_CHANGE.len()..])?;
    let change = Json::parse(change).ok()?;
    let header = format!("{{{}", rest.strip_prefix(',')?);
    Some(replace_value(&header, change["key"].as_str()?, change["was"].as_str()?)?.0)
}

/// `record` with `spelling` after the first `"key":`, and the spelling that was there. All other
/// bytes stay as they are, which parsing and writing it again would not ensure.
fn replace_value<'r>(record: &'r str, key: &str, spelling: &str) -> Option<(String, &'r str)> {
    let (_, after_key) = record.split_once(&format!("\"{key}\":"))?;
    let from_value = after_key.trim_ascii_start();
    let (was, rest) = split_value(from_value)?;
    Some(([&record[..record.len() - from_value.len()], spelling, rest].concat(), was))
}

/// The JSON value that `text` starts with, and the rest.
fn split_value(text: &str) -> Option<(&str, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(text.split_at(values.byte_offset()))
}
