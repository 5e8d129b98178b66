//! A page of a thread, as oats reads one.

use serde::Serialize;
use turnrecord_core::conversation::Part;
use turnrecord_core::harness::Content;
use turnrecord_core::keys::Status;
use turnrecord_core::{Kind, StreamId, Turn, TurnId};
use turnrecord_store::{Thread, Window};

/// oats' allowance for the separators around an entry.
const SEPARATOR_BYTES: usize = 8;

/// A stretch of a thread, around its `turns`.
#[derive(Serialize)]
pub struct Page<T> {
    thread: String,
    total: usize,
    from: usize,
    to: usize,
    remaining: usize,
    /// These two are given only for a session whose versions differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    stream: Option<StreamId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_versions: Vec<StreamId>,
    turns: T,
}

impl<T> Page<T> {
    /// The page for `thread`, whose turns `list` makes into something that writes them.
    pub fn of(thread: Thread, list: impl FnOnce(Thread) -> T) -> Self {
        let Window { total, from, to, remaining } = thread.window;
        Self {
            thread: thread.name.clone(),
            total,
            from,
            to,
            remaining,
            stream: thread.stream.clone().filter(|_| !thread.other_versions.is_empty()),
            other_versions: thread.other_versions.clone(),
            turns: list(thread),
        }
    }
}

/// A turn as a page shows it: with its text, or with the size that it would take with its text.
#[derive(Serialize)]
pub struct PageEntry<'t> {
    id: TurnId,
    ts: &'t str,
    thread: Option<&'t str>,
    kind: Kind<'t>,
    source: &'t str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Vec<Part<'t>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<usize>,
}

impl<'t> PageEntry<'t> {
    /// The entry for `turn`, with its text.
    pub fn new(turn: &'t Turn<'_>, content: &'t Content<'_>, status: Option<Status>) -> Self {
        let (id, ts, thread, kind, source) =
            (turn.id(), turn.ts(), turn.thread(), turn.kind(), turn.source());
        Self { id, ts, thread, kind, source, status, text: Some(content.parts()), bytes: None }
    }

    /// The same entry, with its size in place of its text.
    #[must_use]
    pub fn sized(self) -> Self {
        let bytes =
            serde_json::to_vec_pretty(&self).ok().map(|pretty| pretty.len() + SEPARATOR_BYTES);
        Self { text: None, bytes, ..self }
    }
}
