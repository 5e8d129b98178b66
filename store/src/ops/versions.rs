//! The versions of sessions, in brief.

use turnrecord_core::harness::Session;
use turnrecord_core::lineage::Version;
use turnrecord_core::{Problem, Result, StreamId, TurnId};

use crate::progress::Progress;
use crate::snapshot::{self, Snapshot};
use crate::store::Store;

/// One version of a session that has a visible turn.
#[derive(Clone, Debug)]
pub struct VersionSummary {
    /// Its live generations. There is more than one only while a copy is incomplete.
    pub streams: Vec<StreamId>,
    /// How many visible turns it has.
    pub turns: u64,
    /// The id of the first of them.
    pub first_id: TurnId,
    /// The id of the last.
    pub last_id: TurnId,
    /// The `ts` of the last.
    pub last_ts: String,
    /// Its damage and missing lines.
    pub problems: Vec<Problem>,
}

pub fn versions(
    store: &Store,
    sessions: &[Session],
    progress: &Progress,
) -> Result<Vec<VersionSummary>> {
    snapshot::read(store, progress, |snapshot| {
        let mut summaries = Vec::new();
        for session in sessions {
            for version in snapshot.versions(session)?.into_iter().flatten() {
                summaries.extend(summarize(snapshot, version)?);
            }
        }
        Ok(summaries)
    })
}

fn summarize(snapshot: &Snapshot<'_>, version: Version) -> Result<Option<VersionSummary>> {
    let (Some(first), Some(last)) =
        (version.visible_lines().next(), version.visible_lines().next_back())
    else {
        return Ok(None);
    };
    Ok(Some(VersionSummary {
        turns: version.visible_lines().count() as u64,
        first_id: first.id,
        last_id: last.id,
        last_ts: snapshot.hold([last])?.load(last)?.ts().to_owned(),
        streams: version.generations,
        problems: version.problems,
    }))
}
