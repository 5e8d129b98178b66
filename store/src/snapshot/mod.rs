//! A consistent view of the record, for reading.
//!
//! A [`Snapshot`] fixes which journals exist, and loads the tombstones and the index for exactly
//! those, when first asked. It takes no lock. If a compaction or a repair takes a journal away
//! meanwhile, whatever touches it fails with `Code::Changed`, and [`read`] starts again on a new
//! snapshot. So a read never gives half of one state and half of another.
//!
//! A snapshot is also what core's `lineage` reads journals through, and the one way to it.

mod damage;
mod families;
mod files;
mod filters;
mod labels;
mod lookup;
mod overviews;
mod seals;
mod threads;
mod tombstones;
mod turns;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use turnrecord_core::harness::{Families, Session};
use turnrecord_core::lineage::{self, Journals, Outline, Versions};
use turnrecord_core::trust::{Seals, Tombstones};
use turnrecord_core::turn::journal::Lines;
use turnrecord_core::{Code, Error, Result, StreamId, error};

pub use self::damage::add_new_subjects;
use self::files::KeptFiles;
use self::labels::Labels;
pub use self::lookup::id_range;
pub use self::overviews::{Overview, Overviews};
pub use self::seals::{seal_log, seal_streams};
pub use self::threads::select_version;
pub use self::turns::{HeldJournals, TurnReader, output_of, source_status, source_verdict};
use crate::derived::TombstoneCache;
use crate::derived::index::{Index, IndexReader, Indexed, Manifest, Start};
use crate::derived::synced::LeftOutStreams;
use crate::parallel::{join, parallel_map};
use crate::progress::Progress;
use crate::storage::{Catalog, FileState, Journal, pieces_of};
use crate::store::Store;

/// A read starts again at most this often. Each time, some journal was really replaced.
const MAX_ATTEMPTS: u32 = 50;
/// The pause grows with each attempt, so that a read outlasts a compaction of many streams.
const PAUSE_STEP: Duration = Duration::from_millis(10);

/// Runs `work` on a fresh snapshot, and again for as long as the record changes under it. If the
/// index fails it, the index is built anew.
pub fn read<T>(
    store: &Store,
    progress: &Progress,
    work: impl FnMut(&Snapshot<'_>) -> Result<T>,
) -> Result<T> {
    read_again(progress, |start| Snapshot::with_caches(store, start, progress), work)
}

/// As [`read`], for `work` that has no use for the index.
pub fn read_without_index<T>(
    store: &Store,
    progress: &Progress,
    work: impl FnMut(&Snapshot<'_>) -> Result<T>,
) -> Result<T> {
    read_again(progress, |_| Snapshot::take(store, progress), work)
}

/// As [`read`], on a snapshot of only the generations of `name`.
pub fn read_generations<T>(
    store: &Store,
    name: &StreamId,
    work: impl FnMut(&Snapshot<'_>) -> Result<T>,
) -> Result<T> {
    let progress = Progress::default();
    read_again(&progress, |_| Snapshot::of_generations(store, name, &progress), work)
}

fn read_again<'s, T>(
    progress: &Progress,
    take_snapshot: impl Fn(Start) -> Result<Snapshot<'s>>,
    mut work: impl FnMut(&Snapshot<'_>) -> Result<T>,
) -> Result<T> {
    let (mut attempts, mut index_failures) = (0, 0);
    loop {
        // The first failure may only be a merge that took a segment from under us.
        let start = if index_failures < 2 { Start::Committed } else { Start::Scratch };
        let snapshot = take_snapshot(start)?;
        let outcome =
            work(&snapshot).and_then(|value| snapshot.confirm_missing_lines().map(|()| value));
        match outcome.as_ref().map_err(Error::code) {
            Err(Code::Changed) if attempts < MAX_ATTEMPTS => {
                progress.check()?;
                thread::sleep(PAUSE_STEP * attempts);
                attempts += 1;
            }
            Err(Code::Index) if start == Start::Committed => index_failures += 1,
            _ => return outcome,
        }
    }
}

/// The record at one moment.
pub struct Snapshot<'s> {
    pub store: &'s Store,
    pub catalog: Catalog,
    pub progress: &'s Progress,
    /// The catalog has only one stream's generations, so tombstones need a full one.
    is_partial: bool,
    loaded_cache: Mutex<Option<TombstoneCache>>,
    loaded_manifest: Mutex<Option<(Start, Manifest)>>,
    tombstone_cache: OnceLock<Result<TombstoneCache>>,
    tombstones: OnceLock<Result<Arc<Tombstones>>>,
    own_tombstones: OnceLock<Result<()>>,
    seals: OnceLock<Result<Arc<Seals>>>,
    index: OnceLock<Result<IndexReader>>,
    families: OnceLock<Result<Families>>,
    kept_files: OnceLock<Result<KeptFiles>>,
    labels: OnceLock<Result<Labels>>,
    left_out: OnceLock<LeftOutStreams>,
    /// Which file each journal was when it was first opened.
    inodes: Mutex<HashMap<StreamId, u64>>,
    found_missing_lines: AtomicBool,
}

fn take<T>(slot: &Mutex<Option<T>>) -> Option<T> {
    slot.lock().unwrap_or_else(PoisonError::into_inner).take()
}

impl<'s> Snapshot<'s> {
    /// The record as it is now. For a transaction, under whose lock no journal is taken away.
    pub fn take(store: &'s Store, progress: &'s Progress) -> Result<Self> {
        Ok(Self::of(store, store.storage.catalog()?, progress))
    }

    /// Only the generations of `name`, which is quicker in a large record.
    pub fn of_generations(
        store: &'s Store,
        name: &StreamId,
        progress: &'s Progress,
    ) -> Result<Self> {
        let catalog = store.storage.catalog_of(name.generation().0)?;
        Ok(Self { is_partial: true, ..Self::of(store, catalog, progress) })
    }

    /// For a caller that has found the tombstones and seals itself, since caches are not to be trusted.
    pub fn judged_by(
        store: &'s Store,
        catalog: Catalog,
        (tombstones, seals): (Arc<Tombstones>, Arc<Seals>),
        progress: &'s Progress,
    ) -> Self {
        Self {
            tombstone_cache: Ok(TombstoneCache::default()).into(),
            tombstones: Ok(tombstones).into(),
            seals: Ok(seals).into(),
            ..Self::of(store, catalog, progress)
        }
    }

    /// Only the journals of `catalog`, with the `tombstones` of the whole record. It must not be
    /// asked for the index.
    pub fn of_some_journals(
        store: &'s Store,
        (catalog, tombstones): (Catalog, TombstoneCache),
        progress: &'s Progress,
    ) -> Self {
        Self { tombstone_cache: Ok(tombstones).into(), ..Self::of(store, catalog, progress) }
    }

    fn with_caches(store: &'s Store, start: Start, progress: &'s Progress) -> Result<Self> {
        let caches = || {
            let manifest = match start {
                Start::Committed => Index::of(&store.storage).manifest(),
                Start::Scratch => Manifest::default(),
            };
            (TombstoneCache::load(&store.storage), manifest)
        };
        // Listing the journals takes most of a search, so the caches load meanwhile.
        let ((cache, manifest), snapshot) = join(caches, || Self::take(store, progress));
        Ok(Self {
            loaded_cache: Some(cache).into(),
            loaded_manifest: Some((start, manifest)).into(),
            ..snapshot?
        })
    }

    /// The record with the journals of `catalog`.
    pub fn of(store: &'s Store, catalog: Catalog, progress: &'s Progress) -> Self {
        Self {
            store,
            catalog,
            progress,
            is_partial: false,
            loaded_cache: Mutex::default(),
            loaded_manifest: Mutex::default(),
            tombstone_cache: OnceLock::new(),
            tombstones: OnceLock::new(),
            own_tombstones: OnceLock::new(),
            seals: OnceLock::new(),
            index: OnceLock::new(),
            families: OnceLock::new(),
            kept_files: OnceLock::new(),
            labels: OnceLock::new(),
            left_out: OnceLock::new(),
            inodes: Mutex::default(),
            found_missing_lines: AtomicBool::new(false),
        }
    }

    pub fn index(&self) -> Result<&IndexReader> {
        let open = || {
            let index = Index::of(&self.store.storage);
            let loaded =
                take(&self.loaded_manifest).unwrap_or_else(|| (Start::Committed, index.manifest()));
            index.reader(&self.catalog, loaded, self.progress)
        };
        self.index.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// Opens the journal of `stream`, which may since have grown but must not have been replaced.
    pub fn journal(&self, stream: &StreamId) -> Result<Journal> {
        self.as_it_was(stream, self.store.storage.journal(stream)?)
    }

    /// As [`Self::journal`], for a reader of single lines. Where the index knows the journal's
    /// end, its last line is not read.
    fn indexed_journal(&self, stream: &StreamId) -> Result<Journal> {
        if let Some(Ok(index)) = self.index.get()
            && let Some(Indexed { position, .. }) = index.manifest.journals.get(stream)
            && let Some(journal) = self.store.storage.journal_up_to(stream, position.end)?
            && journal.state == position.state
        {
            return self.as_it_was(stream, Some(journal));
        }
        self.journal(stream)
    }

    /// `journal`, unless it is another than this snapshot has seen of `stream`.
    fn as_it_was(&self, stream: &StreamId, journal: Option<Journal>) -> Result<Journal> {
        let changed =
            || error!(Changed, "stream {stream} was compacted or mended while it was being read");
        let journal = journal.ok_or_else(changed)?;
        let mut inodes = self.inodes.lock().unwrap_or_else(PoisonError::into_inner);
        if *inodes.entry(stream.clone()).or_insert(journal.inode) != journal.inode {
            return Err(changed());
        }
        drop(inodes);
        if let Some(Ok(index)) = self.index.get()
            && let Some(indexed) = index.manifest.journals.get(stream)
            && !index.manifest.unreadable.iter().any(|problem| problem.subject == stream.as_str())
            && !journal.continues(&indexed.position)?
        {
            return Err(changed());
        }
        Ok(journal)
    }

    /// The stream that `name` means.
    pub fn current_generation(&self, name: &StreamId) -> Result<StreamId> {
        // With one generation out of sight, another would pass for the only one.
        let is_related = |other: &StreamId| other == name || other.may_succeed(name);
        if let Some((_, problem)) =
            self.catalog.unreadable.iter().find(|(other, _)| is_related(other))
        {
            return Err(problem.to_error());
        }
        lineage::current_generation(self, name)
    }

    /// As [`Self::current_generation`], for the name in a caller's filter, if there is one.
    pub fn stream_named(&self, name: Option<&str>) -> Result<Option<StreamId>> {
        name.map(|name| self.current_generation(&name.parse()?)).transpose()
    }

    /// The versions of `session`, if it has any.
    pub fn versions(&self, session: &Session) -> Result<Option<Versions>> {
        let versions = Versions::read(self, session)?;
        if versions.iter().flat_map(Versions::all).any(|version| !version.missing.is_empty()) {
            self.found_missing_lines.store(true, Ordering::Relaxed);
        }
        Ok(versions)
    }

    /// A writer notes a gap in a tombstone before it makes one. A read that overlaps it can see
    /// the gap and not the tombstone, so missing lines count only if no tombstone has come since.
    fn confirm_missing_lines(&self) -> Result<()> {
        if self.found_missing_lines.load(Ordering::Relaxed) {
            let now = Self::take(self.store, self.progress)?;
            if now.tombstones()?.claims().len() != self.tombstones()?.claims().len() {
                return Err(error!(
                    Changed,
                    "tombstones were written while the record was being read"
                ));
            }
        }
        Ok(())
    }
}

impl Journals for Snapshot<'_> {
    type State = FileState;

    fn streams(&self) -> &BTreeMap<StreamId, FileState> {
        &self.catalog.journals
    }

    fn lines(&self, stream: &StreamId) -> Result<impl Lines> {
        self.journal(stream)?.stored_lines()
    }

    fn tombstones(&self) -> Result<&Tombstones> {
        Snapshot::tombstones(self)
    }

    fn seals(&self) -> Result<&Seals> {
        Snapshot::seals(self).map(Arc::as_ref)
    }

    fn outline(&self, stream: &StreamId, thread: &str) -> Result<Outline> {
        /// Small enough that both cores share an ordinary session.
        const PIECE_BYTES: u64 = 512 << 10;
        let (journal, tombstones) = (self.journal(stream)?, self.tombstones()?);
        let stream = Arc::new(stream.clone());
        let pieces: Vec<_> = pieces_of(0..journal.end, PIECE_BYTES).collect();
        let parts = parallel_map(&pieces, |piece| {
            let (mut lines, mut outline) = (journal.lines_in(piece)?, Outline::default());
            while let Some(line) = lines.next()? {
                self.progress.check()?;
                outline.add((&stream, line.offset), line.bytes, thread, tombstones);
            }
            Ok::<_, Error>(outline)
        });
        let mut outline =
            Outline { tail: journal.tail()?.map(|tail| (journal.end, tail)), ..Outline::default() };
        for part in parts {
            outline.extend(part?);
        }
        Ok(outline)
    }
}
