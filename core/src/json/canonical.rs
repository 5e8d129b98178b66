//! Canonical JSON: keys sorted by code point, no white space, integers only, and no escapes
//! beyond those that JSON requires.

use crate::json::{Member, descend};
use crate::{Error, Json, Result, error};

/// The largest magnitude that every language holds exactly.
pub const MAX_INTEGER: i64 = (1 << 53) - 1;

const SHORT_STRING: usize = 96;

/// The canonical bytes of `value`.
///
/// ```
/// # use turnrecord_core::{Json, canonical};
/// let value = Json::parse(r#"{"b": "<\u00e9>", "a": [1, null]}"#)?;
/// assert_eq!(canonical::to_vec(&value)?, r#"{"a":[1,null],"b":"<é>"}"#.as_bytes());
/// assert_eq!(canonical::to_vec(&Json::parse("[1.0]")?).unwrap_err().pointer(), "/0");
/// # Ok::<(), turnrecord_core::Error>(())
/// ```
pub fn to_vec(value: &Json<'_>) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    write(value, 0, &mut out)?;
    Ok(out)
}

/// [`to_vec`] as text.
pub fn to_string(value: &Json<'_>) -> Result<String> {
    to_vec(value).map(into_text)
}

/// Canonical bytes, which are always UTF-8, as text.
pub fn into_text(canonical: Vec<u8>) -> String {
    String::from_utf8(canonical).expect("canonical JSON is UTF-8")
}

/// The canonical bytes of the object made of `value`'s members whose key passes `keep`.
pub(crate) fn write_members(
    value: &Json<'_>,
    keep: fn(&str) -> bool,
    out: &mut Vec<u8>,
) -> Result<()> {
    write_object(value.members().iter().filter(|(key, _)| keep(key)), 0, out)
}

/// The error for a number that a core cannot hold.
pub fn invalid_number() -> Error {
    error!(InvalidNumber, "a number must be an integer below 2^53, with no fraction or exponent")
}

pub(crate) fn write(value: &Json<'_>, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    match value {
        Json::Null => out.extend_from_slice(b"null"),
        Json::Bool(true) => out.extend_from_slice(b"true"),
        Json::Bool(false) => out.extend_from_slice(b"false"),
        Json::Int(number) if (-MAX_INTEGER..=MAX_INTEGER).contains(number) => {
            out.extend_from_slice(itoa::Buffer::new().format(*number).as_bytes());
        }
        Json::Int(_) | Json::Float(_) => return Err(invalid_number()),
        Json::Str(text) => write_string(text, out),
        Json::Array(items) => {
            let depth = descend(depth)?;
            out.push(b'[');
            for (position, item) in items.iter().enumerate() {
                if position > 0 {
                    out.push(b',');
                }
                write(item, depth, out).map_err(|error| error.under(position))?;
            }
            out.push(b']');
        }
        Json::Object(members) => write_object(members.iter(), depth, out)?,
    }
    Ok(())
}

#[inline]
fn write_string(text: &str, out: &mut Vec<u8>) {
    // Most strings are short and plain, and the vector escaper costs more to start than they to copy.
    if text.len() > SHORT_STRING || needs_escapes(text.as_bytes()) {
        return json_escape_simd::escape_into(text, out);
    }
    out.reserve(text.len() + 2);
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

/// Tests eight bytes at a time, the last word overlapping the one before it.
fn needs_escapes(bytes: &[u8]) -> bool {
    const ONES: u64 = u64::MAX / 0xff;
    let has_byte_below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let flags = |word: &[u8; 8]| {
        let word = u64::from_le_bytes(*word);
        let has = |byte: u8| has_byte_below(word ^ (ONES * u64::from(byte)), 1);
        (has_byte_below(word, 0x20) | has(b'"') | has(b'\\')) & (ONES << 7)
    };
    match bytes.last_chunk() {
        Some(last) => {
            bytes.as_chunks().0.iter().fold(flags(last), |all, word| all | flags(word)) != 0
        }
        None => bytes.iter().any(|byte| matches!(byte, ..0x20 | b'"' | b'\\')),
    }
}

fn write_object<'m>(
    members: impl Iterator<Item = &'m Member<'m>>,
    depth: usize,
    out: &mut Vec<u8>,
) -> Result<()> {
    let depth = descend(depth)?;
    let mut sorted: smallvec::SmallVec<[&Member<'_>; 16]> = members.collect();
    // UTF-8 byte order is code point order. Most keys differ at once, where a loop beats memcmp.
    sorted.sort_unstable_by(|(a, _), (b, _)| a.bytes().cmp(b.bytes()));
    out.push(b'{');
    let mut previous = None;
    for (key, value) in sorted {
        match previous.replace(key) {
            Some(previous) if previous == key => {
                return Err(error!(DuplicateKey, "an object has a key twice").under(key));
            }
            Some(_) => out.push(b','),
            None => {}
        }
        write_string(key, out);
        out.push(b':');
        write(value, depth, out).map_err(|error| error.under(key))?;
    }
    out.push(b'}');
    Ok(())
}
