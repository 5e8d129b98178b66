//! Appending to a journal.

use std::sync::PoisonError;

use turnrecord_core::{Error, Result};

use super::Transaction;
use crate::storage::{DiskFile, FileState, Journal, StreamLock};

const WRITE_BYTES: usize = 256 << 10;

/// Appends whole lines under a stream's lock. A crash leaves at most an unfinished last line, and
/// a failed write leaves nothing.
pub struct Appender<'a> {
    transaction: &'a Transaction<'a>,
    lock: StreamLock,
    file: DiskFile,
    /// What stands behind the last whole line, until the first write replaces it.
    tail: Vec<u8>,
    /// The length of the journal's whole lines.
    good_length: u64,
    buffer: Vec<u8>,
    buffered_lines: u64,
    stored_lines: u64,
    /// Once a write has failed, no later line may follow: it would leave a gap.
    failure: Option<Error>,
}

impl Transaction<'_> {
    /// `journal` is the stream as it was opened under `lock`.
    pub fn appender(&self, lock: StreamLock, journal: Option<&Journal>) -> Result<Appender<'_>> {
        let path = self.store.layout.journal_path(&lock.stream);
        let tail = journal.map(Journal::tail_bytes).transpose()?.unwrap_or_default();
        let file = self.storage().disk.open_to_append(&path)?;
        self.unsynced.add(&path);
        if journal.is_none_or(|journal| journal.end == 0) {
            // The stream's folder, `streams/` and the root may each have a new entry.
            lock.folder().ancestors().take(3).for_each(|folder| self.unsynced.add(folder));
        }
        self.appended_to.lock().unwrap_or_else(PoisonError::into_inner).push(lock.stream.clone());
        Ok(Appender {
            transaction: self,
            lock,
            file,
            tail,
            good_length: journal.map_or(0, |journal| journal.end),
            buffer: Vec::new(),
            buffered_lines: 0,
            stored_lines: 0,
            failure: None,
        })
    }

    /// Cuts the tail off `journal`, and puts `kept`, all or part of it, in quarantine.
    pub fn cut_tail(&self, lock: &StreamLock, journal: &Journal, kept: &[u8]) -> Result<()> {
        self.quarantine_tail(&lock.stream, journal.end, kept)?;
        self.storage().disk.open_to_append(journal.path())?.truncate(journal.end)?;
        self.unsynced.add(journal.path());
        Ok(())
    }
}

impl Appender<'_> {
    /// Where the next line will start.
    pub fn offset(&self) -> u64 {
        self.good_length + self.buffer.len() as u64
    }

    /// How many of the lines given to it are in the journal.
    pub fn stored_lines(&self) -> u64 {
        self.stored_lines
    }

    /// Lets `write` add one whole line straight to the buffer.
    pub fn append<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<T>) -> Result<T> {
        let outcome = write(&mut self.buffer)?;
        self.buffered_lines += 1;
        if self.buffer.len() >= WRITE_BYTES {
            self.flush()?;
        }
        Ok(outcome)
    }

    pub fn append_line(&mut self, line: &[u8]) -> Result<()> {
        self.append(|buffer| {
            buffer.extend_from_slice(line);
            buffer.push(b'\n');
            Ok(())
        })
    }

    /// Writes the lines that are waiting, and returns the journal's new state.
    pub fn flush(&mut self) -> Result<FileState> {
        if self.failure.is_none() && !self.buffer.is_empty() {
            self.failure = self.write_buffer().err();
        }
        match &self.failure {
            Some(failure) => Err(failure.clone()),
            None => Ok(FileState::from(&self.file.metadata()?)),
        }
    }

    fn write_buffer(&mut self) -> Result<()> {
        self.lock.refresh()?;
        if !self.tail.is_empty() {
            // Most often it is the start of the very line that is written now.
            if !self.buffer.starts_with(&self.tail) {
                self.transaction.quarantine_tail(
                    &self.lock.stream,
                    self.good_length,
                    &self.tail,
                )?;
            }
            self.file.truncate(self.good_length)?;
            self.tail.clear();
        }
        if let Err(failure) = self.file.append(&self.buffer) {
            // If this fails too, what is left is what a crash would leave.
            let _ = self.file.truncate(self.good_length);
            return Err(failure);
        }
        self.good_length = self.offset();
        self.stored_lines += std::mem::take(&mut self.buffered_lines);
        self.buffer.clear();
        Ok(())
    }
}
