//! Whole-record reads that go through every journal.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use serde::Serialize;
use turnrecord_core::harness::Content;
use turnrecord_core::{Problem, Result, StreamId, Turn, TurnId};

use crate::Progress;
use crate::derived::index::Counts;
use crate::store::Store;

/// A journal line as stored, and the first stream that has its turn.
#[derive(Clone, Debug, Serialize)]
pub struct StoredLine {
    pub stream: StreamId,
    pub line: String,
}

/// The union by id of all streams, with nothing hidden. Sessions are large, and are left out
/// unless asked for.
pub fn read_all(store: &Store, with_sessions: bool) -> Result<Vec<StoredLine>> {
    let mut union = Vec::<StoredLine>::new();
    let mut places = HashMap::<TurnId, usize>::new();
    for stream in store
        .storage
        .streams()?
        .into_iter()
        .filter(|stream| with_sessions || !turnrecord_core::harness::is_session_stream(&stream))
    {
        for line in store.storage.read_generation(&stream)? {
            let line = line?;
            let Ok(turn) = Turn::parse(line.as_bytes()) else { continue };
            match places.entry(turn.id()) {
                Entry::Vacant(place) => {
                    place.insert(union.len());
                    union.push(StoredLine { stream: stream.clone(), line });
                }
                Entry::Occupied(place) => {
                    let kept = &mut union[*place.get()].line;
                    if turn.is_signed()
                        && turnrecord_core::trust::is_better_copy(
                            &turn,
                            &Turn::parse(kept.as_bytes())?,
                        )
                    {
                        *kept = line;
                    }
                }
            }
        }
    }
    Ok(union)
}

/// Builds the index anew. Returns the counts, and the journals that are damaged.
pub fn reindex(store: &Store, progress: &Progress) -> Result<(Counts, Vec<Problem>)> {
    store.derived.rebuild_index(progress)?;
    Ok((crate::ops::raw::counts(&store, progress)?, store.derived.update_index(progress)?))
}

pub fn counts(store: &Store, progress: &Progress) -> Result<Counts> {
    let catalog = store.storage.catalog()?;
    let tombstones =
        store.derived.ledger(&catalog, progress)?.into_tombstones(store.settings.authority()?);
    let scan = store.storage.scan(
        &store.storage.journal_files(&catalog),
        "count",
        progress,
        |_, line| {
            let turn = Turn::parse(line.bytes).ok()?;
            let docs =
                (!tombstones.hides(&turn)).then(|| Content::of(turn.json()).parts().len() as u32);
            Some((turn.id(), docs))
        },
    )?;
    let mut turns = scan.found;
    turns.sort_unstable();
    turns.dedup();
    Ok(Counts {
        turns: turns.len() as u64,
        hidden: turns.iter().filter(|(_, docs)| docs.is_none()).count() as u64,
        superseded: 0,
        docs: turns.iter().filter_map(|(_, docs)| docs.map(u64::from)).sum(),
    })
}
