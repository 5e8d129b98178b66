//! Canonical JSON: keys sorted by code point, no white space, integers only, and no escapes
//! beyond those that JSON requires. This module holds a value to those limits, and [`writer`] spells it.

pub(crate) use super::output::{Output, STRING_PIECE, Streamed};
use super::value::Members;
use crate::json::{Keep, Shape, Value, descend, writer};
use crate::{Error, Result, error};

/// The largest magnitude that every language holds exactly.
pub const MAX_INTEGER: i64 = (1 << 53) - 1;

/// The canonical bytes of `value`.
///
/// ```
/// # use turnrecord_core::{Json, canonical};
/// let value = Json::parse(r#"{"b": "<\u00e9>", "a": [1, null]}"#)?;
/// assert_eq!(canonical::to_vec(&value)?, r#"{"a":[1,null],"b":"<é>"}"#.as_bytes());
/// assert_eq!(canonical::to_vec(&Json::parse("[1.0]")?).unwrap_err().pointer(), "/0");
/// # Ok::<(), turnrecord_core::Error>(())
/// ```
pub fn to_vec<'a>(value: impl Value<'a>) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    write(value, 0, &mut out)?;
    Ok(out)
}

/// [`to_vec`] as text.
pub fn to_string<'a>(value: impl Value<'a>) -> Result<String> {
    to_vec(value).map(into_text)
}

/// Canonical bytes, which are always UTF-8, as text.
pub fn into_text(canonical: Vec<u8>) -> String {
    String::from_utf8(canonical).expect("canonical JSON is UTF-8")
}

/// The error for a number that a core cannot hold.
pub fn invalid_number() -> Error {
    error!(InvalidNumber, "a number must be an integer below 2^53, with no fraction or exponent")
}

/// Writes `value`, which lies within `depth` containers.
pub(crate) fn write<'a>(value: impl Value<'a>, depth: usize, out: &mut impl Output) -> Result<()> {
    match value.shape()? {
        Shape::Null => writer::null(out),
        Shape::Bool(value) => writer::boolean(value, out),
        Shape::Int(number) if (-MAX_INTEGER..=MAX_INTEGER).contains(&number) => {
            writer::integer(number, out);
        }
        Shape::Int(_) | Shape::Float(_) => return Err(invalid_number()),
        Shape::Str(text) => writer::string(text, out),
        Shape::Array => {
            let depth = descend(depth)?;
            writer::array(value.items().enumerate(), out, |(position, item), out| {
                write(item, depth, out).map_err(|error| error.under(position))
            })?;
        }
        Shape::Object => write_object(value, |_| true, depth, out)?,
    }
    Ok(())
}

/// Writes the object that has only those members of `value` whose key passes `keep`.
#[inline]
pub(crate) fn write_object<'a>(
    value: impl Value<'a>,
    keep: Keep,
    depth: usize,
    out: &mut impl Output,
) -> Result<()> {
    let (depth, mut sorted) = (descend(depth)?, Members::new());
    value.members(|key, member| {
        if keep(key) {
            sorted.push((key, member));
        }
    })?;
    sorted.sort_unstable_by(|(a, _), (b, _)| writer::key_order(a, b));
    let mut previous = None;
    writer::object(sorted.iter().copied(), out, |key, member, out| {
        if previous.replace(key) == Some(key) {
            return Err(error!(DuplicateKey, "an object has a key twice").under(key));
        }
        write(member, depth, out).map_err(|error| error.under(key))
    })
}
