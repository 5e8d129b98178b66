//! Generations: writing the next one, removing an old one, and erasing what it leaves behind.

use std::collections::HashSet;
use std::fs;

use turnrecord_core::trust::tombstone::Tombstones;
use turnrecord_core::turn::journal::Entry;
use turnrecord_core::{ObjectRef, Problem, Result, StreamId, set_aside};

use crate::Progress;
use crate::derived::tombstones::TombstoneCache;
use crate::fs::{At as _, DRAFT_PREFIX, Draft, create_folder, files_in, remove_file, sync};
use crate::storage::journal::Journal;
use crate::storage::lines::Line;
use crate::storage::lock::StreamLock;
use crate::storage::scan::JournalFile;
use crate::store::Store;

/// Which tombstones may erase from which stream. Another machine's never erase from ours.
pub struct Erasers {
    pub all: Tombstones,
    pub own: Tombstones,
    owner: Option<String>,
}

impl Erasers {
    pub fn new(
        ledger: &TombstoneCache,
        authority: turnrecord_core::trust::tombstone::Authority,
    ) -> Self {
        Self {
            owner: authority.owner.clone(),
            all: ledger.tombstones_in(authority.clone(), |_| true),
            own: ledger.own_tombstones(authority),
        }
    }

    pub fn owns(&self, stream: &StreamId) -> bool {
        self.owner.as_deref() == Some(stream.owner())
    }

    pub fn of(&self, stream: &StreamId) -> &Tombstones {
        if self.owns(stream) { &self.own } else { &self.all }
    }
}

/// Writes the lines of `journal` that `keep` accepts as the next generation, and removes it.
pub(crate) fn write_next_generation(
    store: &Store,
    mut lock: StreamLock,
    journal: &Journal,
    keep: impl Fn(Line<'_>) -> Result<bool>,
    progress: &Progress,
) -> Result<StreamId> {
    let old = lock.stream.clone();
    let (base, generation) = if crate::snapshot::streams::is_named_for_its_session(&store, &old)? {
        (old.as_str(), 0)
    } else {
        old.generation()
    };
    let name = |number: u32| format!("{base}.{number}").parse::<StreamId>();
    let mut number = generation + 1;
    while store.layout.journal_path(&name(number)?).symlink_metadata().is_ok() {
        number += 1;
    }
    let next = store.storage.lock_stream(&name(number)?)?;
    let mut draft = Draft::of(&store.layout.journal_path(&next.stream))?;
    let mut lines = journal.lines();
    while let Some(line) = lines.next()? {
        progress.advance(line.length())?;
        lock.refresh()?;
        if keep(line)? {
            draft.write_line(line.bytes)?;
        }
    }
    draft.create()?;
    sync(&store.layout.streams_folder())?;
    crate::transaction::generations::remove_stream(&store, lock).map(|()| next.stream.clone())
}

/// Removes `old` if a later generation here supersedes it. Returns the objects it mentioned.
pub(crate) fn retire(
    store: &Store,
    old: &StreamId,
    later: &[&StreamId],
    tombstones: &Tombstones,
    progress: &Progress,
) -> Result<Option<HashSet<ObjectRef>>> {
    let lock = store.storage.lock_stream(old)?;
    for new in later {
        if crate::snapshot::streams::is_superseded(&store, old, store, new, tombstones)? {
            let file = JournalFile {
                stream: old.clone(),
                path: store.layout.journal_path(old),
                length: store.storage.journal(old)?.map_or(0, |journal| journal.end),
            };
            let mentioned =
                crate::transaction::generations::mentioned_in(&store, &[file], progress)?;
            sync(&store.layout.journal_path(new))?;
            return crate::transaction::generations::remove_stream(&store, lock)
                .map(|()| Some(mentioned));
        }
    }
    Ok(None)
}

/// The folder goes with the lock, once it is empty.
fn remove_stream(store: &Store, lock: StreamLock) -> Result<()> {
    let (journal, quarantine) = (
        store.layout.journal_path(&lock.stream),
        store.layout.quarantine_folder().join(lock.stream.as_str()),
    );
    for stray in files_in(lock.folder())?
        .into_iter()
        .filter(|path| *path != journal && !StreamLock::is_lock_file(path))
    {
        create_folder(&quarantine)?;
        fs::rename(&stray, quarantine.join(stray.file_name().unwrap_or_default())).at(&stray)?;
    }
    remove_file(&journal)?;
    sync(lock.folder())
}

/// The objects that `files` mention. A file that cannot be read might mention any, so it fails.
pub(crate) fn mentioned_in(
    store: &Store,
    files: &[JournalFile],
    progress: &Progress,
) -> Result<HashSet<ObjectRef>> {
    let scan = store.storage.scan(files, "objects", progress, |_, line| {
        ObjectRef::mentioned_in(line.bytes).collect::<Vec<_>>()
    })?;
    match scan.problems.first() {
        Some(problem) => {
            Err(turnrecord_core::error!(Io, "no object was removed, because {}", problem.message))
        }
        None => Ok(scan.found.into_iter().collect()),
    }
}

pub(crate) fn mentioned_objects(store: &Store, progress: &Progress) -> Result<HashSet<ObjectRef>> {
    let catalog = store.storage.catalog()?;
    if let Some(problem) = catalog.problems.first() {
        turnrecord_core::bail!(Io, "no object was removed, because {}", problem.message);
    }
    let mut files = store.storage.journal_files(&catalog);
    files.extend(store.storage.side_files()?);
    crate::transaction::generations::mentioned_in(&store, &files, progress)
}

/// Erases forgotten turns from quarantine files and conflict copies. Returns how many changed.
pub(crate) fn scrub_side_files(
    store: &Store,
    erasers: &Erasers,
    problems: &mut Vec<Problem>,
) -> Result<usize> {
    let mut scrubbed = 0;
    for file in store.storage.side_files()? {
        let outcome =
            crate::transaction::generations::scrub(&store, &file, erasers.of(&file.stream));
        scrubbed += usize::from(set_aside(outcome, file.path.display(), problems)? == Some(true));
    }
    Ok(scrubbed)
}

fn scrub(store: &Store, file: &JournalFile, tombstones: &Tombstones) -> Result<bool> {
    if file
        .path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()))
    {
        remove_file(&file.path)?;
        // A generation that was never finished leaves an empty folder.
        let _ = fs::remove_dir(crate::fs::folder_of(&file.path));
        return Ok(true);
    }
    let Some(journal) = Journal::open(&file.path)?.filter(|_| !tombstones.is_empty()) else {
        return Ok(false);
    };
    // Nothing tells what a damaged line held, so it goes once its stream has had an erasure.
    let was_compacted = || {
        Ok::<_, turnrecord_core::Error>(
            crate::snapshot::streams::resolve(&store, &file.stream)?.generation().1 > 0,
        )
    };
    let (mut has_forgotten, mut has_damage) = (false, journal.is_torn());
    let mut draft = Draft::of(&file.path)?;
    let mut lines = journal.lines();
    while let Some(line) = lines.next()? {
        match Entry::read(line.bytes) {
            Entry::Turn(turn) if turnrecord_core::trust::is_erasable(&turn, tombstones) => {
                has_forgotten = true
            }
            Entry::Turn(_) | Entry::Opaque => draft.write_line(line.bytes)?,
            Entry::Rejected(_) | Entry::Garbage => has_damage = true,
        }
    }
    let changes = has_forgotten || (has_damage && was_compacted()?);
    changes.then(|| draft.replace()).transpose().map(|_| changes)
}
