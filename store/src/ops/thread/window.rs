//! Which part of a thread a reader asks for, and which it gets.

use schemars::JsonSchema;
use serde::Deserialize;

/// The order of a thread's turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// As a conversation: messages by their times, and a session by its lines.
    #[default]
    Reading,
    /// As they were recorded, so that a reader who pages misses nothing that arrives late.
    Paging,
}

/// Which part of a thread to read. The default is all of it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ThreadOptions {
    /// Start after this turn, or any copy of it. Turns then come in the order in which this machine
    /// first gave them out, so that none that arrives late is missed.
    pub after: Option<String>,
    /// Stop with this turn, likewise.
    pub until: Option<String>,
    /// At most this many turns.
    pub limit: Option<usize>,
    /// Only what this stream holds. For a session, that is one version.
    pub stream: Option<String>,
    /// The order, where neither `after` nor `until` is given.
    #[serde(skip)]
    pub order: Order,
}

/// Where a stretch of turns lies in its thread. Positions count visible turns from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    /// How many the thread has.
    pub total: usize,
    /// The position of the first.
    pub from: usize,
    /// The position after the last.
    pub to: usize,
    /// How many follow, up to `until` or the end.
    pub remaining: usize,
}

impl Window {
    /// The first `limit` of the turns that come `after` and `until` so many, among `total`.
    pub(super) fn new(
        total: usize,
        [after, until]: [Option<usize>; 2],
        limit: Option<usize>,
    ) -> Self {
        let from = after.unwrap_or(0);
        let end = until.unwrap_or(total).max(from);
        let to = end.min(from.saturating_add(limit.unwrap_or(usize::MAX)));
        Self { total, from, to, remaining: end - to }
    }
}
