//! The search index: tantivy segments, and a manifest that commits them together with the
//! journal positions that they cover.
//!
//! The index holds no text and decides nothing. It points at journal lines, which are read,
//! verified and checked against the tombstones before anything is shown.

mod build;
mod manifest;
mod merging;
mod query;
mod schema;
mod segment_directory;

use std::fs;
use std::time::{Duration, Instant};

pub use manifest::{Manifest, Summary};
pub use query::{Filter, IndexReader, Location, Rank};
use serde::Serialize;
use turnrecord_core::{Code, Error, Problem, Result, catch_panic, error};

use self::segment_directory::SegmentDirectory;
use crate::Progress;
use crate::derived::Derived;
use crate::fs::{At as _, create_folder, files_in, remove_file};
use crate::storage::catalog::Catalog;
use crate::storage::lock::FolderLock;

/// While another process indexes, a reader indexes up to this much for itself, in memory.
const PRIVATE_BACKLOG: u64 = 16 << 20;
/// With more than that to do it waits, but not for ever: the other process may be stopped.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// What `recall --reindex` prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Distinct turns, hidden ones included.
    pub turns: u64,
    pub hidden: u64,
    /// Always 0; programs written for the JS reference read it.
    pub superseded: u64,
    /// Searchable pieces of text in visible turns.
    pub docs: u64,
}

fn failure(cause: impl std::fmt::Display) -> Error {
    error!(Index, "search index: {cause}")
}

impl Derived {
    pub(crate) fn committed_index(&self) -> Manifest {
        Manifest::load(&self.layout.search_folder())
    }

    /// Indexes what is new. Returns the journals that are damaged or unreadable.
    pub fn update_index(&self, progress: &Progress) -> Result<Vec<Problem>> {
        self.index_catalog(&self.storage.catalog()?, self.committed_index(), progress)
    }

    pub(crate) fn index_catalog(
        &self,
        catalog: &Catalog,
        mut manifest: Manifest,
        progress: &Progress,
    ) -> Result<Vec<Problem>> {
        if !manifest.covers(catalog) {
            manifest = self.catch_up_on_disk(
                FolderLock::wait(&self.layout.search_folder(), progress)?,
                catalog,
                false,
                progress,
            )?;
            // The next search needs the tombstones too, and indexing has seen where there are none.
            let without =
                manifest.journals.iter().filter(|(_, indexed)| !indexed.summary.has_tombstones);
            self.refresh_ledger(
                self.cached_ledger()
                    .knowing_none_in(without.map(|(stream, indexed)| (stream, indexed.position))),
                catalog,
                progress,
            )?;
        }
        Ok(manifest.problems(self, catalog))
    }

    pub(crate) fn rebuild_index(&self, progress: &Progress) -> Result<()> {
        self.drop_ledger()?;
        self.catch_up_on_disk(
            FolderLock::wait(&self.layout.search_folder(), progress)?,
            &self.storage.catalog()?,
            true,
            progress,
        )
        .map(drop)
    }

    /// Deletes `index/`, the JS reference's part too. That loses nothing.
    pub fn drop_index(&self) -> Result<()> {
        fs::remove_dir_all(self.layout.index_folder())
            .if_found(&self.layout.index_folder())
            .map(drop)
    }

    /// Removes every trace of turns that are no longer in a journal, from the JS reference's
    /// index as well. Returns whether there was an index of ours.
    pub(crate) fn purge_index(&self, progress: &Progress) -> Result<bool> {
        let is_reference_index = |path: &std::path::PathBuf| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"turns.db"))
        };
        files_in(&self.layout.index_folder())?
            .into_iter()
            .filter(is_reference_index)
            .try_for_each(|path| remove_file(&path))?;
        let folder = self.layout.search_folder();
        if !folder.exists() {
            return Ok(false);
        }
        let _lock = FolderLock::wait(&folder, progress)?;
        let mut manifest = Manifest::load(&folder);
        let catalog = self.storage.catalog()?;
        manifest.journals.retain(|stream, _| catalog.journals.contains_key(stream));
        let directory = SegmentDirectory::on_disk(&folder);
        if catch_panic(|| {
            merging::drop_dead_docs(&directory, &mut manifest).and_then(|()| directory.sync())
        })
        .is_err()
        {
            manifest = Manifest::default();
        }
        manifest.commit(&folder).map(|()| true)
    }

    /// Has `stream` indexed again from its start, after its journal was replaced.
    pub(crate) fn forget_indexed(
        &self,
        stream: &turnrecord_core::StreamId,
        progress: &Progress,
    ) -> Result<()> {
        let folder = self.layout.search_folder();
        if !folder.exists() {
            return Ok(());
        }
        let _lock = FolderLock::wait(&folder, progress)?;
        let mut manifest = Manifest::load(&folder);
        manifest.journals.remove(stream);
        manifest.commit(&folder)
    }

    /// The index, fresh for `catalog`. What cannot be written to disk is indexed in memory.
    /// With no `committed` manifest, it is built anew.
    pub(crate) fn index_snapshot(
        &self,
        catalog: &Catalog,
        committed: Option<Manifest>,
        progress: &Progress,
    ) -> Result<IndexReader> {
        let (folder, started) = (self.layout.search_folder(), Instant::now());
        let (distrust, mut manifest) = (committed.is_none(), committed.unwrap_or_default());
        while !manifest.covers(catalog) {
            let lock = create_folder(&folder).and_then(|()| FolderLock::try_take(&folder));
            match lock.and_then(|lock| {
                lock.map(|lock| self.catch_up_on_disk(lock, catalog, distrust, progress))
                    .transpose()
            }) {
                Ok(Some(updated)) => {
                    return IndexReader::open(SegmentDirectory::in_memory(&folder), updated);
                }
                Ok(None)
                    if manifest.backlog(catalog) > PRIVATE_BACKLOG
                        && started.elapsed() < LONGEST_WAIT =>
                {
                    progress.check()?;
                    std::thread::sleep(Duration::from_millis(50));
                    manifest = if distrust { manifest } else { Manifest::load(&folder) };
                }
                Err(error) if error.code() == Code::Cancelled => return Err(error),
                Ok(None) | Err(_) => break,
            }
        }
        let directory = SegmentDirectory::in_memory(&folder);
        build::catch_up(self, catalog, &directory, &mut manifest, |_| Ok(()), progress)?;
        IndexReader::open(directory, manifest)
    }

    fn catch_up_on_disk(
        &self,
        _lock: FolderLock,
        catalog: &Catalog,
        from_scratch: bool,
        progress: &Progress,
    ) -> Result<Manifest> {
        let folder = self.layout.search_folder();
        let attempt = |mut manifest: Manifest| {
            let directory = SegmentDirectory::on_disk(&folder);
            let commit = |manifest: &mut Manifest| {
                merging::tidy(&directory, manifest)?;
                directory.sync()?;
                manifest.commit(&folder)
            };
            catch_panic(|| {
                build::catch_up(self, catalog, &directory, &mut manifest, commit, progress)
            })
            .map(|()| manifest)
        };
        match attempt(if from_scratch { Manifest::default() } else { Manifest::load(&folder) }) {
            Err(error) if is_index_fault(&error) && !from_scratch => attempt(Manifest::default()),
            outcome => outcome,
        }
    }
}

/// Whether a damaged index may be the cause. Tantivy panics on some damage.
pub fn is_index_fault(error: &Error) -> bool {
    matches!(error.code(), Code::Index | Code::Internal)
}
