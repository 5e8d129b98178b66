//! What `find` takes, and what it gives.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnrecord_core::keys::Status;
use turnrecord_core::{Problem, TurnId};

use crate::choices::Choices;
use crate::ops::search::Sort;

/// Which sessions and conversations may be found.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[schemars(rename = "FindFilters")]
#[serde(default, deny_unknown_fields)]
pub struct FindOptions {
    /// Only this stream.
    pub stream: Option<String>,
    /// Only turns of this kind.
    pub kind: Option<String>,
    /// Only this thread, with its subagents.
    pub thread: Option<String>,
    /// Only this speaker.
    pub from: Option<String>,
    /// Only turns that are addressed to this name, alone or among others.
    pub to: Option<String>,
    /// Only text of these roles. `instructions` are searched only if they are named.
    pub role: Option<Choices>,
    /// Only these harnesses or messengers.
    pub source: Option<Choices>,
    /// Only from this time on: an age such as `7d`, a date or time, or `last month`.
    #[schemars(extend("format" = "moment"))]
    pub since: Option<String>,
    /// Only before this time, given likewise.
    #[schemars(extend("format" = "moment"))]
    pub before: Option<String>,
    /// Only sessions that worked in this folder or below it, or in a project of this name.
    #[schemars(extend("format" = "path"))]
    pub cwd: Option<PathBuf>,
    /// Only sessions whose tools changed this file. Its last names will do.
    #[schemars(extend("format" = "path"))]
    pub file: Option<PathBuf>,
    /// Not these threads, nor any session that one of them is part of.
    pub exclude: Vec<String>,
    /// At most this many; 10 unless given.
    pub limit: Option<usize>,
    /// Their order.
    pub sort: Sort,
    /// Leave credentials as they are, rather than mask them.
    pub reveal: bool,
    /// If given, only the transcripts of these threads, and no messages. A subagent that is not
    /// among them does not count for its parent.
    #[serde(skip)]
    pub within: Option<BTreeSet<String>>,
    /// Never these transcripts.
    #[serde(skip)]
    pub withheld: BTreeSet<String>,
    /// Leave out what harnesses injected, and any output that may quote the record. Both can tell of
    /// sessions that are withheld.
    #[serde(skip)]
    pub is_for_agent: bool,
}

/// What a question found.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Found {
    /// How many sessions and conversations fit, those beyond the limit included.
    pub total: usize,
    /// The best of them first. For a question with no words, the newest first.
    pub sessions: Vec<FoundSession>,
    /// The words of the question that the record lacks, and for which words like them were taken.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub respelt: Vec<String>,
    /// Whether even the best has only a part of the question, so that the record may have no answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub weak: bool,
    /// What could not be searched.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

/// A session with its subagents, or a thread of messages.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FoundSession {
    /// Its thread. A message may have none.
    pub thread: Option<String>,
    /// Its title, or the start of the message that fits best.
    pub title: Option<String>,
    /// Its harness or messenger.
    pub source: String,
    /// The first folder that it worked in.
    pub cwd: Option<String>,
    /// The latest time in it, or that of the message that fits best.
    #[schemars(with = "String")]
    pub ts: Timestamp,
    /// Higher is better. It compares only within one question.
    pub score: f64,
    /// The words of the question that it lacks.
    pub missing: Vec<String>,
    /// Up to two pieces of text that show why it fits, prose before a tool's output.
    pub hits: Vec<FoundHit>,
}

/// A piece of text that shows why a session fits.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FoundHit {
    /// Its turn's id.
    pub id: TurnId,
    /// The text's role.
    pub role: String,
    /// The text around the match, on one line.
    pub snip: String,
    /// Its turn's thread, where that is a subagent's or a continuation's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    /// Who sent a message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_name: Option<String>,
    /// For signed mail, what its signature is worth.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The byte ranges of `snip` that matched.
    #[serde(skip)]
    pub highlights: Vec<Range<usize>>,
}
