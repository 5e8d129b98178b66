//! Appending to a journal.

use std::fs::File;
use std::io::Write as _;
use std::path::PathBuf;

use turnrecord_core::Result;

use crate::fs::{At as _, Unsynced, private};
use crate::layout::JOURNAL_FILE;
use crate::storage::journal::{FileState, Journal};
use crate::storage::lock::StreamLock;

const WRITE_BYTES: usize = 256 << 10;

/// Appends whole lines under a stream's lock. A crash leaves at most a torn tail.
pub struct Appender {
    lock: StreamLock,
    file: File,
    path: PathBuf,
    buffer: Vec<u8>,
    written: u64,
}

impl Appender {
    /// `journal` is the stream as it was opened under `lock`. Its torn tail is cut away.
    pub fn new(lock: StreamLock, journal: Option<&Journal>, unsynced: &Unsynced) -> Result<Self> {
        let path = lock.folder().join(JOURNAL_FILE);
        let file = private().append(true).create(true).open(&path).at(&path)?;
        unsynced.add(&path);
        match journal {
            Some(journal) if journal.is_torn() => file.set_len(journal.end).at(&path)?,
            Some(_) => {}
            // The stream's folder, `streams/` and the root may each have a new entry.
            None => lock.folder().ancestors().take(3).for_each(|folder| unsynced.add(folder)),
        }
        Ok(Self {
            lock,
            file,
            path,
            buffer: Vec::new(),
            written: journal.map_or(0, |journal| journal.end),
        })
    }

    /// Where the next line will start.
    pub fn offset(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    /// Lets `write` add whole lines straight to the buffer.
    pub fn append<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<T>) -> Result<T> {
        let outcome = write(&mut self.buffer)?;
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

    fn flush(&mut self) -> Result<()> {
        self.lock.refresh()?;
        self.file.write_all(&self.buffer).at(&self.path)?;
        self.written = self.offset();
        self.buffer.clear();
        Ok(())
    }

    /// Writes what is left, and returns the journal's new state with the lock.
    pub fn finish(mut self) -> Result<(FileState, StreamLock)> {
        self.flush()?;
        Ok((FileState::from(&self.file.metadata().at(&self.path)?), self.lock))
    }
}
