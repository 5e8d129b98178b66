//! Writing a stream again as its next generation, and removing the old one.

use turnrecord_core::lineage::next_generation;
use turnrecord_core::{Result, StreamId};

use super::Transaction;
use crate::fs::files_in;
use crate::snapshot::Snapshot;
use crate::storage::{Journal, Line, NewFile, StreamLock};

impl Transaction<'_> {
    /// Writes the whole lines of `journal` that `keep` accepts as the next generation, and removes
    /// it. Its tail goes to quarantine.
    pub fn rewrite_as_next_generation(
        &self,
        lock: StreamLock,
        journal: &Journal,
        keep: impl Fn(Line<'_>) -> Result<bool>,
    ) -> Result<StreamId> {
        let stream = lock.stream.clone();
        self.replace_with_next_generation(lock, |lock, file| {
            let mut lines = journal.lines();
            while let Some(line) = lines.next()? {
                self.progress.advance(line.length())?;
                lock.refresh()?;
                if keep(line)? {
                    file.write_line(line.bytes)?;
                }
            }
            self.quarantine_lines(&stream, &journal.tail_bytes()?)
        })
    }

    /// Has `write` write the next generation of the locked stream, and then removes that.
    pub(super) fn replace_with_next_generation(
        &self,
        mut lock: StreamLock,
        write: impl FnOnce(&mut StreamLock, &mut NewFile) -> Result<()>,
    ) -> Result<StreamId> {
        let storage = self.storage();
        let generations = Snapshot::of_generations(self.store, &lock.stream, self.progress)?;
        let next = next_generation(&generations, &lock.stream, |name| storage.is_taken(name))?;
        let _next_lock = storage.lock_stream(&next)?;
        let mut file = storage.disk.new_file(&storage.layout.journal_path(&next))?;
        write(&mut lock, &mut file)?;
        file.create()?;
        storage.disk.sync(&storage.layout.streams_folder())?;
        self.remove_stream(lock)?;
        Ok(next)
    }

    /// Deletes the journal. Its folder goes with the lock, so other files in it go to quarantine.
    pub(super) fn remove_stream(&self, lock: StreamLock) -> Result<()> {
        let journal = self.store.layout.journal_path(&lock.stream);
        for path in files_in(lock.folder())? {
            if path != journal && !StreamLock::is_lock_file(&path) {
                self.quarantine_stray(&lock.stream, &path)?;
            }
        }
        self.storage().disk.remove(&journal)?;
        self.storage().disk.sync(lock.folder())
    }
}
