//! The session projection: one turn for each line of a transcript.

mod compare;

use std::borrow::Cow;

pub use compare::{Fit, Hole, compare};

use crate::harness::{self, Harness};
use crate::json::is_object;
use crate::stream::safe_spelling;
use crate::turn::{body_by_reference, body_ref};
use crate::{Digest, Json, ObjectRef, Owner, Result, StreamId, object};

pub const MAX_TRANSCRIPT_LINE: usize = 256 << 20;

/// One conversation of one harness.
#[derive(Clone)]
pub struct Session {
    pub harness: &'static dyn Harness,
    pub id: String,
    pub thread: String,
    /// What follows `~` in the names of its streams, before any revision or generation.
    pub stream_source: String,
}

impl Session {
    pub fn new(harness: &'static dyn Harness, id: &str) -> Self {
        let source = harness.source();
        Self {
            harness,
            id: id.to_owned(),
            thread: format!("{source}:session:{id}"),
            stream_source: format!("{source}.{}", safe_spelling(id)),
        }
    }

    pub fn from_thread(thread: &str) -> Option<Self> {
        let (source, id) = thread.split_once(":session:")?;
        Some(Self::new(harness::by_source(source)?, id))
    }

    /// The stream for `owner`'s nth version of the transcript, counted from 1.
    pub fn stream(&self, owner: &Owner, revision: u32) -> Result<StreamId> {
        match revision {
            1 => owner.stream(&self.stream_source),
            _ => owner.stream(&format!("{}.r{revision}", self.stream_source)),
        }
    }

    /// The core of the turn for `line`, the `number`th of the transcript, counted from 1.
    pub fn core<'a>(
        &'a self,
        owner: &'a str,
        number: u64,
        ts: &'a str,
        line: &'a RawLine<'_>,
    ) -> Json<'a> {
        let mut body = line.object().map_or(Json::Object(Vec::new()), |bytes| {
            body_by_reference(bytes, "application/octet-stream")
        });
        body.set("line", line.text());
        object! {
            "body" => body,
            "from" => owner,
            "kind" => "session",
            "provenance" => object! {
                "fidelity" => "verbatim",
                "origin" => object! { "line" => number, "session_id" => self.id.as_str() },
                "source" => self.harness.source(),
            },
            "thread" => self.thread.as_str(),
            "ts" => ts,
            "v" => 1,
        }
    }
}

/// A line of a transcript, without its LF.
pub struct RawLine<'a> {
    bytes: &'a [u8],
    text: Cow<'a, str>,
}

impl<'a> RawLine<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let text = simdutf8::basic::from_utf8(bytes)
            .map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
        Self { bytes, text }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The bytes to keep as an object, where text cannot hold them.
    pub fn object(&self) -> Option<&'a [u8]> {
        matches!(self.text, Cow::Owned(_)).then_some(self.bytes)
    }

    /// The line's own stamp: its top-level `timestamp`, if the whole line is JSON.
    pub fn stamp(&self) -> Option<String> {
        let record = Json::parse_leniently(&self.text, |key| key == "timestamp").ok()?;
        record["timestamp"].as_filled_str().map(str::to_owned)
    }
}

/// Whether a last line with no newline is captured now, or waits for its writer to finish.
pub fn is_complete(unterminated: &[u8]) -> bool {
    is_object(unterminated)
}

/// The transcript line that a session turn holds.
pub struct SessionLine<'t> {
    pub number: u64,
    pub text: &'t str,
    /// The exact bytes, where `text` is lossy.
    pub object: Option<ObjectRef>,
}

impl<'t> SessionLine<'t> {
    pub fn of(turn: &'t Json<'_>) -> Option<Self> {
        let text = turn["body"]["line"].as_str().filter(|_| turn["kind"] == "session")?;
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
