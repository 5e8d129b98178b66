//! What is worked out from the journals and kept to save time, under `index/turnrecord/`.
//!
//! | Cache | Holds | Catches up by |
//! |---|---|---|
//! | [`TombstoneCache`] | every tombstone's claim, in [`claims`] | reading what each journal has gained |
//! | [`seals`] | what each owner's seals say, and how far our journals were sealed | reading what each has gained |
//! | [`index`] | words, and where their turns stand | indexing what each journal has gained |
//! | [`cursors`] | how far each source file was captured | a full comparison with its streams |
//! | [`baseline`] | what a pass over a few sessions needs of the rest | a full pass |
//! | [`KnownIds`] | the ids in a stream | reading what the journal has gained |
//! | [`served`] | the order in which a thread was paged, under `paging/` | adding new turns at its end |
//! | [`erased`] | where erased turns stood, under `paging/` | each compaction |
//! | [`passes`] | how the last capture went | the next pass |
//! | [`screened`] | what the ignore rules made of each transcript and journal | reading those that changed |
//! | [`unrequested`] | the journals that hold nothing which another owner asks to forget | reading those that changed |
//! | [`heads`] | the head of each journal, and which objects are sound | reading what has changed |
//! | [`mentions`] | which lines mention which objects | reading what each journal has gained |
//! | [`synced`] | what earlier syncs came to | the next sync |
//!
//! Each remembers the state of the journals that it was made from, so none is ever stale. Each
//! file has a checksum and a version of its own, and one that fails either is as good as absent.

pub mod cache;

pub mod table;

pub mod claims;
mod tombstones;

pub mod baseline;

pub mod seals;

mod known_ids;
pub mod memory;

pub mod cursors;
pub mod keyed_cursors;
pub mod side_files;

pub mod passes;
pub mod screened;

pub mod unrequested;
pub mod verdicts;

pub mod heads;
pub mod mentions;
pub mod synced;

pub mod erased;
pub mod served;

pub mod index;

use std::fs;

use turnrecord_core::{Result, StreamId};

pub use self::known_ids::KnownIds;
#[cfg(test)]
pub use self::known_ids::SavedIds;
pub use self::tombstones::TombstoneCache;
use crate::fs::At as _;
use crate::progress::Progress;
use crate::storage::Storage;

/// Has every cache read `stream` again from its start, after its journal was replaced.
pub fn invalidate(storage: &Storage, stream: &StreamId, progress: &Progress) -> Result<()> {
    TombstoneCache::purge(storage)?;
    KnownIds::purge(storage, stream)?;
    index::Index::of(storage).forget_stream(stream, progress)
}

/// Deletes `index/`, the JS reference's part too.
pub fn purge_all(storage: &Storage) -> Result<()> {
    let folder = storage.layout.index_folder();
    fs::remove_dir_all(&folder).if_found(&folder).map(drop)
}
