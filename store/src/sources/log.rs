//! Reads an aw log's finished lines, from where the last pass stopped.

use std::path::Path;

use turnrecord_core::Result;
use turnrecord_core::turn::journal;
use turnrecord_core::turn::line::is_complete;
use xxhash_rust::xxh3::Xxh3;

use super::file::SourceFile;
use crate::derived::cursors::{LogCursor, SourceState};
use crate::storage::LineReader;

/// New lines are given this many bytes at a time.
const BATCH_BYTES: usize = 16 << 20;

/// A log being read, with a hash of the terminated lines so far.
pub struct Log {
    reader: LineReader<SourceFile>,
    state: SourceState,
    offset: u64,
    lines: usize,
    hash: Xxh3,
}

impl Log {
    pub fn open(path: &Path, state: SourceState) -> Result<Self> {
        let reader = SourceFile::lines(path, state.length())?;
        Ok(Self { reader, state, offset: 0, lines: 0, hash: Xxh3::new() })
    }

    /// The cursor for all that has been read.
    pub fn cursor(&self) -> LogCursor {
        LogCursor {
            file: self.state,
            offset: self.offset,
            lines: self.lines,
            hash: self.hash.digest(),
        }
    }

    /// The next finished line, with its number.
    fn next(&mut self) -> Result<Option<(usize, &[u8])>> {
        let Some(line) = self.reader.next()? else { return Ok(None) };
        if !line.is_terminated {
            // It is read again once it has its newline, and its id keeps it from doubling.
            return Ok(is_complete(line.bytes).then_some((self.lines + 1, line.bytes)));
        }
        self.hash.update(line.bytes);
        self.offset += line.length();
        self.lines += 1;
        Ok(Some((self.lines, line.bytes)))
    }

    /// Moves past what `cursor` has read, or stays at the start if any of that was rewritten.
    pub fn skip_unchanged(&mut self, cursor: &LogCursor) -> Result<()> {
        while self.lines < cursor.lines && self.next()?.is_some() {}
        if (self.offset, self.hash.digest()) != (cursor.offset, cursor.hash) {
            self.reader.seek(0);
            (self.offset, self.lines, self.hash) = (0, 0, Xxh3::new());
        }
        Ok(())
    }

    /// The next lines that are not blank, each with its number. None at the end.
    pub fn next_batch(&mut self) -> Result<Vec<(usize, String)>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some((number, line)) = self.next()?
        {
            if !journal::is_blank(line) {
                bytes += line.len();
                batch.push((number, String::from_utf8_lossy(line).into_owned()));
            }
        }
        Ok(batch)
    }
}
