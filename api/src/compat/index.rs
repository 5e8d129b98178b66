//! The counts that the JS reference's index gives.

use serde::Serialize;
use turnrecord_store::Counts;

use crate::reply::Reply;

/// What `recall --reindex` prints.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct IndexCounts {
    turns: u64,
    hidden: u64,
    /// Always 0; programs written for the JS reference read it.
    superseded: u64,
    docs: u64,
}

impl From<&Counts> for IndexCounts {
    fn from(counts: &Counts) -> Self {
        Self { turns: counts.turns, hidden: counts.hidden, superseded: 0, docs: counts.docs }
    }
}

pub(crate) fn counts_reply(counts: Counts) -> Reply {
    Reply::json(IndexCounts::from(&counts)).despite(counts.problems)
}
