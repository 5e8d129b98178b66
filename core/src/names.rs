//! The names of owners and streams.
//!
//! A name only hints at what a stream holds: `.2` may be a generation or part of a session id.
//! Callers confirm a hint against the journal's content.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Digest, Error, Result, bail};

/// What a file name holds on every file system that we run on.
const MAX_STREAM_ID: usize = 255;
const MAX_OWNER: usize = 100;
/// Leaves room for an owner, a source, a revision and a generation.
const MAX_SPELLING: usize = 128;

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | matches!(byte, b'.' | b'_' | b'-')
}

fn is_name(text: &str) -> bool {
    // With no early exit this vectorises, and every command checks thousands of names.
    text.bytes().fold(!text.is_empty(), |all, byte| all & is_name_byte(byte))
}

/// A counter as we write one: no sign, no leading zero, not zero.
fn counter(digits: &str) -> Option<u32> {
    digits.starts_with(|first| matches!(first, '1'..='9')).then(|| digits.parse().ok())?
}

/// The one writer of a set of streams, usually a machine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Owner(String);

impl Owner {
    /// This owner's stream for `source`, such as `aw` or `notes`.
    pub fn stream(&self, source: &str) -> Result<StreamId> {
        format!("{self}~{source}").parse()
    }

    /// Whether `stream` is one that this owner writes.
    pub fn owns(&self, stream: &StreamId) -> bool {
        stream.owner() == self.0
    }
}

impl FromStr for Owner {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if !is_name(name) || name.len() > MAX_OWNER {
            bail!(
                InvalidName,
                "invalid owner {name:?}: use up to {MAX_OWNER} of A-Z a-z 0-9 . _ -"
            );
        }
        Ok(Self(name.to_owned()))
    }
}

/// `<owner>~<source>`, safe as one component of a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct StreamId(String);

impl StreamId {
    /// The part before `~`: who writes it.
    pub fn owner(&self) -> &str {
        self.halves().0
    }

    /// The part after `~`: what it holds.
    pub fn source(&self) -> &str {
        self.halves().1
    }

    fn halves(&self) -> (&str, &str) {
        self.0.split_once('~').expect("checked when parsed")
    }

    /// The name before any compaction, and the generation: 0 until the first.
    pub fn generation(&self) -> (&str, u32) {
        let split = self.0.rsplit_once('.').filter(|(base, _)| base.len() > self.owner().len() + 1);
        split.and_then(|(base, digits)| Some((base, counter(digits)?))).unwrap_or((&self.0, 0))
    }

    /// The name without any number at its end, which all generations of a stream share. Streams of
    /// their own, such as `log.2025` and `log.2026`, share it too.
    pub fn stem(&self) -> &str {
        let mut stem = self.as_str();
        while let Some((rest, digits)) = stem.rsplit_once('.')
            && rest.len() > self.owner().len() + 1
            && counter(digits).is_some()
        {
            stem = rest;
        }
        stem
    }

    /// Whether the name ends as that of a later revision or generation does.
    pub fn ends_in_counter(&self) -> bool {
        let last = self.source().rsplit_once('.').map(|(_, last)| last);
        last.is_some_and(|last| counter(last.strip_prefix('r').unwrap_or(last)).is_some())
    }

    /// Whether the name is that of a later generation of `earlier`.
    pub fn may_succeed(&self, earlier: &Self) -> bool {
        let ((base, generation), (earlier_base, earlier_generation)) =
            (self.generation(), earlier.generation());
        generation > 0
            && (base == earlier.0 || (base == earlier_base && generation > earlier_generation))
    }

    /// The revision and generation, if the name is one that a stream of `source` may have.
    pub fn place_under(&self, source: &str) -> Option<(u32, u32)> {
        let mut suffixes = self.source().strip_prefix(source)?.split('.').peekable();
        suffixes.next_if_eq(&"")?;
        let revision = match suffixes.next_if(|suffix| suffix.starts_with('r')) {
            Some(suffix) => counter(&suffix[1..])?,
            None => 1,
        };
        let generation = suffixes.next().map_or(Some(0), counter)?;
        suffixes.next().is_none().then_some((revision, generation))
    }
}

impl TryFrom<String> for StreamId {
    type Error = Error;

    fn try_from(id: String) -> Result<Self> {
        let valid =
            id.split_once('~').is_some_and(|(owner, source)| is_name(owner) && is_name(source));
        if !valid || id.len() > MAX_STREAM_ID {
            bail!(
                InvalidName,
                "invalid stream id {id:?}: use <owner>~<source>, of A-Z a-z 0-9 . _ -"
            );
        }
        Ok(Self(id))
    }
}

impl FromStr for StreamId {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        id.to_owned().try_into()
    }
}

/// `text` itself if a stream id can hold it; otherwise a safe spelling that no other text shares.
pub fn safe_spelling(text: &str) -> String {
    if is_name(text) && text.len() <= MAX_SPELLING {
        return text.to_owned();
    }
    let readable: String = text
        .bytes()
        .take(64)
        .map(|byte| if is_name_byte(byte) { byte.into() } else { '_' })
        .collect();
    format!("{readable}-{}", &Digest::of(text.as_bytes()).to_string()[..16])
}

macro_rules! name_as_text {
    ($($type:ty),+) => {$(
        impl $type {
            /// The name as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $type {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )+};
}

name_as_text!(Owner, StreamId);
