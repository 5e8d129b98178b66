//! A transcript's line, as it is read from its file and as a session turn holds it.

use std::borrow::Cow;

use super::body_ref;
use crate::json::{Document, is_object};
use crate::{Digest, Json, Kind, ObjectRef};

/// The longest line that capture takes, in bytes.
pub const MAX_TRANSCRIPT_LINE: usize = 256 << 20;

/// The longest text that counts as a timestamp, in bytes. Every later line without one repeats it.
pub const MAX_STAMP: usize = 64;

/// A line of a transcript, without its LF.
pub struct RawLine<'a> {
    bytes: &'a [u8],
    text: Cow<'a, str>,
}

impl<'a> RawLine<'a> {
    /// Takes any bytes, UTF-8 or not.
    pub fn new(bytes: &'a [u8]) -> Self {
        let text = simdutf8::basic::from_utf8(bytes)
            .map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
        Self { bytes, text }
    }

    /// The line as text, with U+FFFD for what is not UTF-8.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The bytes to keep as an object, where text cannot hold them.
    pub fn object(&self) -> Option<&'a [u8]> {
        matches!(self.text, Cow::Owned(_)).then_some(self.bytes)
    }

    /// The line's own stamp: its top-level `timestamp`, if the whole line is JSON and that is a
    /// string of 1 to [`MAX_STAMP`] bytes.
    pub fn stamp(&self) -> Option<String> {
        let record = Document::read(&self.text, |key| key == "timestamp")?;
        let stamp = record.view().get("timestamp").as_short_str(MAX_STAMP)?;
        if stamp.is_empty() { None } else { Some(stamp.into_owned()) }
    }
}

/// Whether a last line with no newline is captured now, or waits for its writer to finish.
pub fn is_complete(unterminated: &[u8]) -> bool {
    is_object(unterminated)
}

/// The transcript line that a session turn holds.
pub struct SessionLine<'t> {
    /// The line's number in its transcript, counted from 1, or 0 if the turn gives none.
    pub number: u64,
    /// The line, without its LF.
    pub text: &'t str,
    /// The exact bytes, where `text` is lossy.
    pub object: Option<ObjectRef>,
}

impl<'t> SessionLine<'t> {
    /// `None` unless `turn` is of kind `session` and has a line.
    pub fn of(turn: &'t Json<'_>) -> Option<Self> {
        let text = turn["body"]["line"].as_str().filter(|_| Kind::of(turn) == Kind::Session)?;
        let number =
            turn["provenance"]["origin"]["line"].as_int().and_then(|number| number.try_into().ok());
        Some(Self { number: number.unwrap_or(0), text, object: body_ref(turn) })
    }

    /// The digest of the line's exact bytes.
    pub fn digest(&self) -> Digest {
        self.object.map_or_else(|| Digest::of(self.text.as_bytes()), |object| object.0)
    }

    /// Whether this is the line `bytes`. The JS reference kept only the lossy text of a line
    /// that is not UTF-8, which must do for its turns.
    pub fn is(&self, bytes: &[u8]) -> bool {
        match self.object {
            Some(object) => object == ObjectRef::of(bytes),
            None => self.text.as_bytes() == bytes || self.text == String::from_utf8_lossy(bytes),
        }
    }
}
