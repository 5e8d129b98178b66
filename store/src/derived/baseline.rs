//! What a pass over a few sessions needs to know of the rest of the record, without listing it.
//!
//! Such a pass must see every stream of its sessions, and every tombstone. The names of the streams
//! stay as they are while their folder does, and tombstones arrive in streams that are no session's.
//! So a full pass notes both, and the next passes check them with a handful of `stat`s.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use turnrecord_core::harness::{Session, is_files_stream, is_session_stream};
use turnrecord_core::{Result, StreamId};

use super::cache::{self, Cached};
use super::tombstones::TombstoneCache;
use crate::fs::{At as _, remove_file};
use crate::progress::Progress;
use crate::storage::{Catalog, FileState, Storage};

/// After this long, the next pass is a full one. That bounds how late a change is captured of which
/// no hook has told, and how late a tombstone bars that another program put in a session's stream.
const LIFETIME: Duration = Duration::from_secs(5 * 60);

/// The record as a recent full pass left it. That pass's time is this file's own.
#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    streams_folder: Option<FileState>,
    owners: BTreeSet<String>,
    /// The streams of files, which capture itself extends.
    of_files: Vec<StreamId>,
    /// The sessions' streams that are a later revision or generation, and so cannot be guessed.
    numbered: Vec<StreamId>,
    /// The streams that hold tombstones or may come to, each with the state of its journal.
    watched: Vec<(StreamId, Option<FileState>)>,
    /// What is known of the tombstones in those.
    tombstones: TombstoneCache,
}

impl Cached for Baseline {
    const VERSION: u64 = 1;
}

fn path(storage: &Storage) -> PathBuf {
    storage.layout.derived("baseline")
}

fn age(storage: &Storage) -> Option<Duration> {
    path(storage).metadata().ok()?.modified().ok()?.elapsed().ok()
}

fn current_tombstones(
    storage: &Storage,
    catalog: &Catalog,
    progress: &Progress,
) -> Result<TombstoneCache> {
    let mut tombstones = TombstoneCache::load(storage);
    tombstones.catch_up(storage, catalog, progress)?;
    tombstones.save(storage);
    Ok(tombstones)
}

impl Baseline {
    /// Notes that a full pass has just ended with `catalog`. If this fails, the next pass is a full
    /// one too.
    pub fn renew(storage: &Storage, catalog: &Catalog, progress: &Progress) -> Result<()> {
        let path = path(storage);
        if let Some(known) = cache::load::<Self>(&path)
            && known.watched_journals(storage)?.is_some()
        {
            if age(storage).is_some_and(|age| age < LIFETIME / 10) {
                return Ok(());
            }
            // Any session's stream may have gained a tombstone meanwhile.
            if current_tombstones(storage, catalog, progress)?.has_same_claims(&known.tombstones) {
                return File::open(&path)
                    .and_then(|it| it.set_modified(SystemTime::now()))
                    .at(&path);
            }
        }
        remove_file(&path)?;
        Self::take(storage, progress)?.map_or(Ok(()), |baseline| cache::save(&path, &baseline))
    }

    /// `None` while some stream cannot be read, since only a full pass reports that.
    fn take(storage: &Storage, progress: &Progress) -> Result<Option<Self>> {
        let mut baseline =
            Self { streams_folder: storage.streams_folder_state()?, ..Self::default() };
        let (names, catalog) = (storage.stream_names()?, storage.catalog()?);
        let tombstones = current_tombstones(storage, &catalog, progress)?;
        if catalog.left_out().next().is_some() || !tombstones.is_saved() {
            return Ok(None);
        }
        for stream in names {
            if !baseline.owners.contains(stream.owner()) {
                baseline.owners.insert(stream.owner().to_owned());
            }
            if tombstones.has_claims_in(&stream)
                || !(is_session_stream(&stream) || is_files_stream(&stream))
            {
                let state = catalog.journals.get(&stream).copied();
                baseline.watched.push((stream, state));
            } else if is_files_stream(&stream) {
                baseline.of_files.push(stream);
            } else if stream.ends_in_counter() {
                baseline.numbered.push(stream);
            }
        }
        baseline.tombstones = tombstones.without_clean_journals();
        Ok(Some(baseline))
    }

    /// The baseline, if the last full pass is recent.
    pub fn recent(storage: &Storage) -> Option<Self> {
        age(storage).filter(|age| *age < LIFETIME).and_then(|_| cache::load(&path(storage)))
    }

    /// The watched journals, unless one of them, or the list of streams, has changed.
    fn watched_journals(&self, storage: &Storage) -> Result<Option<Catalog>> {
        let has_claims = self.tombstones.saved().is_none_or(|claims| claims.are_latest(storage));
        if !has_claims || storage.streams_folder_state()? != self.streams_folder {
            return Ok(None);
        }
        let mut catalog = Catalog::default();
        storage
            .refresh_states(&mut catalog, self.watched.iter().map(|it| it.0.clone()).collect())?;
        let is_as_it_was =
            |(stream, state): &(_, _)| catalog.journals.get(stream).copied() == *state;
        Ok(self.watched.iter().all(is_as_it_was).then_some(catalog))
    }

    /// Every journal that bears on capturing `sessions`, and the record's tombstones. `None` if the
    /// record has changed in a way that only a full listing shows.
    pub fn for_sessions(
        self,
        storage: &Storage,
        sessions: &[Session],
    ) -> Result<Option<(Catalog, TombstoneCache)>> {
        let Some(mut catalog) = self.watched_journals(storage)? else { return Ok(None) };
        let mut streams = self.of_files;
        for Session { stream_source, .. } in sessions {
            let first_names = self.owners.iter().map(|owner| format!("{owner}~{stream_source}"));
            streams.extend(first_names.filter_map(|name| name.parse().ok()));
            let later = self.numbered.iter().filter(|it| it.place_under(stream_source).is_some());
            streams.extend(later.cloned());
        }
        storage.refresh_states(&mut catalog, streams)?;
        let is_whole = catalog.left_out().next().is_none();
        Ok(is_whole.then_some((catalog, self.tombstones)))
    }
}
