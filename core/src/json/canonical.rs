//! Canonical JSON: keys sorted by code point, no white space, integers only, and no escapes
//! beyond those that JSON requires.

use crate::json::{Member, descend};
use crate::{Error, Json, Result, error};

/// The largest magnitude that every language holds exactly.
pub const MAX_INTEGER: i64 = (1 << 53) - 1;

const SHORT_STRING: usize = 96;
/// A longer string is escaped in pieces of this size, since the escaper asks for six times the
/// room of whatever it is given.
pub(crate) const STRING_PIECE: usize = 64 << 10;

/// Where canonical bytes go.
pub(crate) trait Output {
    fn put(&mut self, bytes: &[u8]);

    /// Puts `text` as a JSON string.
    fn put_string(&mut self, text: &str);
}

impl Output for Vec<u8> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    #[inline]
    fn put_string(&mut self, text: &str) {
        if text.len() <= STRING_PIECE {
            return write_string(text, self);
        }
        // Growing by steps would copy the buffer. The extra piece is for what follows the string.
        self.reserve(escaped_length(text) + STRING_PIECE);
        write_in_pieces(text, self);
    }
}

/// Hands canonical bytes to a function as they are made, and keeps none.
pub(crate) struct Streamed<F>(pub F);

impl<F: FnMut(&[u8])> Output for Streamed<F> {
    fn put(&mut self, bytes: &[u8]) {
        (self.0)(bytes);
    }

    fn put_string(&mut self, text: &str) {
        write_in_pieces(text, self);
    }
}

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
    out: &mut impl Output,
) -> Result<()> {
    write_object(value.members().iter().filter(|(key, _)| keep(key)), 0, out)
}

/// The error for a number that a core cannot hold.
pub fn invalid_number() -> Error {
    error!(InvalidNumber, "a number must be an integer below 2^53, with no fraction or exponent")
}

pub(crate) fn write(value: &Json<'_>, depth: usize, out: &mut impl Output) -> Result<()> {
    match value {
        Json::Null => out.put(b"null"),
        Json::Bool(true) => out.put(b"true"),
        Json::Bool(false) => out.put(b"false"),
        Json::Int(number) if (-MAX_INTEGER..=MAX_INTEGER).contains(number) => {
            out.put(itoa::Buffer::new().format(*number).as_bytes());
        }
        Json::Int(_) | Json::Float(_) => return Err(invalid_number()),
        Json::Str(text) => out.put_string(text),
        Json::Array(items) => {
            let depth = descend(depth)?;
            out.put(b"[");
            for (position, item) in items.iter().enumerate() {
                if position > 0 {
                    out.put(b",");
                }
                write(item, depth, out).map_err(|error| error.under(position))?;
            }
            out.put(b"]");
        }
        Json::Object(members) => write_object(members.iter(), depth, out)?,
    }
    Ok(())
}

fn write_in_pieces(text: &str, out: &mut impl Output) {
    let (mut rest, mut quoted) = (text, Vec::new());
    out.put(b"\"");
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(STRING_PIECE));
        quoted.clear();
        write_string(piece, &mut quoted);
        out.put(&quoted[1..quoted.len() - 1]);
        rest = after;
    }
    out.put(b"\"");
}

/// At least the length of `text` once escaped. Every control character counts as `\u00XX`.
fn escaped_length(text: &str) -> usize {
    let added = |byte: u8| u32::from(byte == b'"' || byte == b'\\') + 5 * u32::from(byte < 0x20);
    let added_in = |piece: &[u8]| piece.iter().copied().map(added).sum::<u32>() as usize;
    text.len() + text.as_bytes().chunks(STRING_PIECE).map(added_in).sum::<usize>()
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
    out: &mut impl Output,
) -> Result<()> {
    let depth = descend(depth)?;
    let mut sorted: smallvec::SmallVec<[&Member<'_>; 16]> = members.collect();
    // UTF-8 byte order is code point order. Most keys differ at once, where a loop beats memcmp.
    sorted.sort_unstable_by(|(a, _), (b, _)| a.bytes().cmp(b.bytes()));
    out.put(b"{");
    let mut previous = None;
    for (key, value) in sorted {
        match previous.replace(key) {
            Some(previous) if previous == key => {
                return Err(error!(DuplicateKey, "an object has a key twice").under(key));
            }
            Some(_) => out.put(b","),
            None => {}
        }
        out.put_string(key);
        out.put(b":");
        write(value, depth, out).map_err(|error| error.under(key))?;
    }
    out.put(b"}");
    Ok(())
}
