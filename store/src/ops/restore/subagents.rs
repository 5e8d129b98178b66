//! The subagents that a session's name leads to, with no index.

use std::collections::BTreeMap;

use turnrecord_core::Result;
use turnrecord_core::harness::Session;
use turnrecord_core::lineage::{owners, session_of, starting_with};

use crate::snapshot::Snapshot;

/// An id that a stream's name cannot hold is spelt with its first 64 bytes, so this many are the
/// same in a session's name and its subagents'.
const SHARED_START: usize = 32;

/// The sessions that `parent` started.
pub fn subagents(snapshot: &Snapshot<'_>, parent: &Session) -> Result<Vec<Session>> {
    let (streams, mut children) = (&snapshot.catalog.journals, BTreeMap::new());
    let start: String = parent.stream_source.chars().take(SHARED_START).collect();
    for owner in owners(streams) {
        for stream in starting_with(streams, &format!("{owner}~{start}")) {
            if let Some(child) = session_of(snapshot, stream)?
                && child.parent().is_some_and(|its| its.thread == parent.thread)
            {
                children.insert(child.thread.clone(), child);
            }
        }
    }
    Ok(children.into_values().collect())
}
