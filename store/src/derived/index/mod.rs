//! The search index: tantivy segments, and a manifest that commits them together with the
//! journal positions that they cover.
//!
//! The index holds no text and decides nothing. It points at journal lines, which are read,
//! verified and checked against the tombstones before anything is shown.
//!
//! [`Index`] brings it up to a catalog, and opens an [`IndexReader`] on it. A reader that cannot
//! write, or will not wait for another process, indexes what is new in memory.

mod segment_directory;

mod schema;

mod summary;

mod manifest;

mod engine;

mod extract;

mod build;

mod merging;

mod filter;

mod reader;

mod listing;
mod marks;
mod query;
mod vocabulary;

mod gathering;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use turnrecord_core::{Code, ObjectRef, Result, StreamId};

#[cfg(test)]
pub use self::extract::describe_extraction;
pub use self::filter::Filter;
pub use self::gathering::{Gathering, Holder, Reach, is_approximate};
pub use self::listing::Upcoming;
pub use self::manifest::{Indexed, Manifest};
pub use self::marks::MarkReader;
pub use self::query::Rank;
pub use self::reader::{IndexReader, Location};
pub use self::schema::Tag;
pub use self::schema::thread_key;
use self::segment_directory::SegmentDirectory;
pub use self::summary::Summary;
use super::tombstones::TombstoneCache;
use crate::fs::{create_folder, files_in, remove_file};
use crate::progress::Progress;
use crate::storage::{Catalog, FolderLock, Storage};

/// While another process indexes, a reader indexes up to this much for itself, in memory.
const PRIVATE_BACKLOG: u64 = 16 << 20;
/// With more than that to do it waits, but not for ever: the other process may be stopped.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Where catching up starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// From what is committed.
    Committed,
    /// From nothing, since what is committed is damaged or not wanted.
    Scratch,
}

/// The index of one record.
pub struct Index<'s> {
    storage: &'s Storage,
    folder: PathBuf,
}

impl<'s> Index<'s> {
    pub fn of(storage: &'s Storage) -> Self {
        Self { storage, folder: storage.layout.derived("search") }
    }

    /// What is committed, or an empty manifest. It lacks each journal that names a tool output which
    /// could not be read, and has changed since.
    pub fn manifest(&self) -> Manifest {
        let mut manifest = Manifest::load(&self.folder);
        manifest.journals.retain(|_, indexed| {
            let mut unread = indexed.summary.unread_outputs.iter();
            unread.all(|(digest, state)| self.storage.object_state(ObjectRef(*digest)) == *state)
        });
        manifest
    }

    /// Indexes on disk what `catalog` has beyond `manifest`, once no other process is indexing.
    pub fn update(
        &self,
        catalog: &Catalog,
        manifest: Manifest,
        progress: &Progress,
    ) -> Result<Manifest> {
        if manifest.covers(catalog) {
            return Ok(manifest);
        }
        let lock = FolderLock::wait(&self.folder, progress)?;
        let manifest = self.catch_up_on_disk(lock, catalog, Start::Committed, progress)?;
        // The next search needs the tombstones too, and indexing has seen where there are none.
        let mut tombstones = TombstoneCache::load(self.storage);
        for (stream, indexed) in &manifest.journals {
            if !indexed.summary.has_tombstones && indexed.summary.damage.is_none() {
                tombstones.note_none_in(stream, indexed.position);
            }
        }
        tombstones.catch_up(self.storage, catalog, progress)?;
        tombstones.save(self.storage);
        Ok(manifest)
    }

    pub fn rebuild(&self, catalog: &Catalog, progress: &Progress) -> Result<()> {
        let lock = FolderLock::wait(&self.folder, progress)?;
        self.catch_up_on_disk(lock, catalog, Start::Scratch, progress).map(drop)
    }

    /// The index, fresh for `catalog`. `manifest` is what was committed a moment ago.
    pub fn reader(
        &self,
        catalog: &Catalog,
        (start, mut manifest): (Start, Manifest),
        progress: &Progress,
    ) -> Result<IndexReader> {
        let started = Instant::now();
        while !manifest.covers(catalog) {
            match self.try_catch_up_on_disk(catalog, start, progress) {
                Ok(Some(updated)) => {
                    return IndexReader::open(SegmentDirectory::in_memory(&self.folder), updated);
                }
                Ok(None)
                    if manifest.backlog(catalog) > PRIVATE_BACKLOG
                        && started.elapsed() < LONGEST_WAIT =>
                {
                    progress.check()?;
                    std::thread::sleep(Duration::from_millis(50));
                    if start == Start::Committed {
                        manifest = self.manifest();
                    }
                }
                Err(error) if matches!(error.code(), Code::Cancelled | Code::Changed) => {
                    return Err(error);
                }
                Ok(None) | Err(_) => break,
            }
        }
        let directory = SegmentDirectory::in_memory(&self.folder);
        build::catch_up(self.storage, catalog, &directory, &mut manifest, |_| Ok(()), progress)?;
        IndexReader::open(directory, manifest)
    }

    /// `None` if another process is indexing.
    fn try_catch_up_on_disk(
        &self,
        catalog: &Catalog,
        start: Start,
        progress: &Progress,
    ) -> Result<Option<Manifest>> {
        create_folder(&self.folder)?;
        let Some(lock) = FolderLock::try_take(&self.folder)? else { return Ok(None) };
        self.catch_up_on_disk(lock, catalog, start, progress).map(Some)
    }

    fn catch_up_on_disk(
        &self,
        _lock: FolderLock,
        catalog: &Catalog,
        start: Start,
        progress: &Progress,
    ) -> Result<Manifest> {
        let attempt = |mut manifest: Manifest| {
            let directory = SegmentDirectory::on_disk(&self.folder);
            let commit = |manifest: &mut Manifest| {
                merging::tidy(&directory, manifest)?;
                directory.sync()?;
                manifest.commit(&self.folder)
            };
            build::catch_up(self.storage, catalog, &directory, &mut manifest, commit, progress)?;
            Ok::<_, turnrecord_core::Error>(manifest)
        };
        if start == Start::Committed {
            match attempt(self.manifest()) {
                Err(error) if error.code() == Code::Index => {}
                outcome => return outcome,
            }
        }
        attempt(Manifest::default())
    }

    /// Changes the committed manifest, if there is an index. Returns whether there was.
    fn amend(
        &self,
        progress: &Progress,
        change: impl FnOnce(&mut Manifest) -> Result<()>,
    ) -> Result<bool> {
        if !self.folder.exists() {
            return Ok(false);
        }
        let _lock = FolderLock::wait(&self.folder, progress)?;
        let mut manifest = self.manifest();
        change(&mut manifest)?;
        manifest.commit(&self.folder)?;
        Ok(true)
    }

    /// Has `stream` indexed again from its start.
    pub(super) fn forget_stream(&self, stream: &StreamId, progress: &Progress) -> Result<()> {
        let forget = |manifest: &mut Manifest| {
            manifest.journals.remove(stream);
            Ok(())
        };
        self.amend(progress, forget).map(drop)
    }

    /// Removes every trace of turns that are no longer in a journal, and the JS reference's index
    /// with them. Returns whether there was an index of ours.
    pub fn purge(&self, progress: &Progress) -> Result<bool> {
        for path in files_in(&self.storage.layout.index_folder())? {
            if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"turns.db"))
            {
                remove_file(&path)?;
            }
        }
        self.amend(progress, |manifest| {
            let catalog = self.storage.catalog()?;
            manifest.journals.retain(|stream, _| catalog.journals.contains_key(stream));
            let directory = SegmentDirectory::on_disk(&self.folder);
            if merging::drop_dead_docs(&directory, manifest)
                .and_then(|()| directory.sync())
                .is_err()
            {
                *manifest = Manifest::default();
            }
            Ok(())
        })
    }

    /// Drops the index if a segment fails its checksum. A search reads too little of one to notice
    /// that, and might only miss a hit.
    pub fn drop_if_damaged(&self, progress: &Progress) -> Result<()> {
        let is_intact = |manifest: &Manifest| {
            engine::is_intact(&SegmentDirectory::in_memory(&self.folder), &manifest.segments)
        };
        if is_intact(&self.manifest()) {
            return Ok(());
        }
        // Under the lock, so that a merge is not taken for damage.
        let drop_all = |manifest: &mut Manifest| {
            if !is_intact(manifest) {
                *manifest = Manifest::default();
            }
            Ok(())
        };
        self.amend(progress, drop_all).map(drop)
    }
}
