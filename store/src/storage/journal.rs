//! One journal on disk: its whole lines, and how far a reader has come.

use std::fs::{File, Metadata};
use std::io::{self, BufWriter, Seek as _, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt as _, MetadataExt as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use turnrecord_core::turn::journal;
use turnrecord_core::turn::journal::{Lines, MAX_JOURNAL_LINE};
use turnrecord_core::{Error, Result, StreamId, json};
use xxhash_rust::xxh3::xxh3_64;

use super::lines::{Line, LineReader, Source};
use crate::fs::{At as _, open_regular};
use crate::storage::Storage;

/// A large journal is shared among threads in pieces of about this size.
const PIECE_BYTES: u64 = 8 << 20;

/// Enough of a file's metadata to tell that it has not changed. A copy that keeps times keeps it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileState {
    pub length: u64,
    modified: (i64, i64),
}

impl From<&Metadata> for FileState {
    fn from(metadata: &Metadata) -> Self {
        Self { length: metadata.len(), modified: (metadata.mtime(), metadata.mtime_nsec()) }
    }
}

impl From<&rustix::fs::Stat> for FileState {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ by platform")]
    fn from(stat: &rustix::fs::Stat) -> Self {
        Self {
            length: stat.st_size as u64,
            modified: (stat.st_mtime as i64, stat.st_mtime_nsec as i64),
        }
    }
}

/// The end of a journal as a reader last saw it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub state: FileState,
    pub end: u64,
    /// A hash of the bytes before `end`, which hold the last turn's id.
    tail: u64,
}

/// An open journal, fixed at the length that it had then, less any torn tail.
#[derive(Clone)]
pub struct Journal {
    file: Arc<File>,
    path: PathBuf,
    pub state: FileState,
    pub end: u64,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Option<Self>> {
        open_regular(path)?
            .map(|(file, metadata)| Self::of(file, FileState::from(&metadata), path))
            .transpose()
    }

    /// A journal of what `write` writes, in a file that has no name and so leaves no trace.
    pub fn temporary(
        folder: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Self> {
        let mut out = BufWriter::new(tempfile::tempfile_in(folder).at(folder)?);
        write(&mut out)?;
        let file = out.into_inner().at(folder)?;
        let state = FileState::from(&file.metadata().at(folder)?);
        Self::of(file, state, folder)
    }

    fn of(file: File, state: FileState, path: &Path) -> Result<Self> {
        let mut journal = Self { file: Arc::new(file), path: path.to_owned(), state, end: 0 };
        journal.end = journal.line_start_before(state.length)?;
        if journal.end == state.length && journal.end > 0 {
            let last = journal.line_start_before(journal.end - 1)?;
            let mut reader = journal.reader(last..journal.end);
            if !reader.next()?.is_some_and(|line| journal::is_whole(line.bytes)) {
                journal.end = last;
            }
        }
        Ok(journal)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Copies the whole file, torn tail and all.
    pub fn copy_to(&self, out: &mut impl Write) -> io::Result<u64> {
        let mut file = &*self.file;
        file.rewind().and_then(|()| io::copy(&mut file, out))
    }

    pub fn is_torn(&self) -> bool {
        self.end < self.state.length
    }

    /// The offset after the last newline before `offset`.
    fn line_start_before(&self, mut offset: u64) -> Result<u64> {
        let mut block = [0; 8 << 10];
        while offset > 0 {
            let start = offset.saturating_sub(block.len() as u64);
            // A short read means that the owner has just cut a torn tail away.
            let read =
                self.file.read_at(&mut block[..(offset - start) as usize], start).at(&self.path)?;
            match memchr::memrchr(b'\n', &block[..read]) {
                Some(newline) => return Ok(start + newline as u64 + 1),
                None => offset = start,
            }
        }
        Ok(0)
    }

    fn reader(&self, range: Range<u64>) -> LineReader {
        LineReader::new(Source::Plain(self.file.clone()), &self.path, range, MAX_JOURNAL_LINE)
    }

    pub fn lines(&self) -> JournalLines {
        self.lines_from(0)
    }

    pub fn lines_from(&self, offset: u64) -> JournalLines {
        JournalLines(self.reader(offset..self.end))
    }

    /// The lines that start within `range`, whose ends may fall anywhere.
    pub fn lines_in(&self, range: &Range<u64>) -> Result<JournalLines> {
        let start = self.line_start_from(range.start, range.end)?;
        let end =
            if start < range.end { self.line_start_from(range.end, self.end)? } else { start };
        Ok(JournalLines(self.reader(start.min(self.end)..end.min(self.end))))
    }

    /// The first line start at or after `offset`, or `limit` if none comes before that.
    fn line_start_from(&self, offset: u64, limit: u64) -> Result<u64> {
        let mut block = [0; 8 << 10];
        let Some(mut at) = offset.checked_sub(1) else { return Ok(0) };
        while at + 1 < limit {
            let read = self.file.read_at(&mut block, at).at(&self.path)?;
            match memchr::memchr(b'\n', &block[..read]) {
                Some(newline) => return Ok(at + newline as u64 + 1),
                None if read == 0 => break,
                None => at += read as u64,
            }
        }
        Ok(limit)
    }

    pub fn last_line(&self) -> Result<Option<Vec<u8>>> {
        let mut end = self.end;
        while end > 0 {
            let start = self.line_start_before(end - 1)?;
            if let Some(line) = JournalLines(self.reader(start..end)).next()? {
                return Ok(Some(line.bytes.to_vec()));
            }
            end = start;
        }
        Ok(None)
    }

    fn tail_hash(&self, end: u64) -> Result<u64> {
        let mut block = [0; 512];
        let start = end.saturating_sub(block.len() as u64);
        let read = self.file.read_at(&mut block[..(end - start) as usize], start).at(&self.path)?;
        Ok(xxh3_64(&block[..read]))
    }

    pub fn position(&self) -> Result<Position> {
        Ok(Position { state: self.state, end: self.end, tail: self.tail_hash(self.end)? })
    }

    /// Whether the journal has at most been appended to since `seen`.
    pub fn continues(&self, seen: &Position) -> Result<bool> {
        let grew = self.state.length > seen.end && self.end >= seen.end;
        Ok(self.state == seen.state || (grew && self.tail_hash(seen.end)? == seen.tail))
    }

    /// Fails on interior damage, behind which nothing may be appended.
    pub fn check_framing(&self) -> Result<()> {
        let mut lines = self.lines();
        while let Some(line) = lines.next()? {
            if !journal::is_whole(line.bytes) {
                return Err(self.damage(line.offset));
            }
        }
        Ok(())
    }

    pub fn damage(&self, offset: u64) -> Error {
        journal::interior_damage(offset).about(self.path.display())
    }
}

/// `range` of a journal in pieces for [`Journal::lines_in`].
pub fn pieces(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    range
        .clone()
        .step_by(PIECE_BYTES as usize)
        .map(move |start| start..range.end.min(start + PIECE_BYTES))
}

/// The non-blank lines of a journal.
pub struct JournalLines(LineReader);

impl JournalLines {
    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        while self.0.advance()? {
            if !journal::is_blank(self.0.current().bytes) {
                return Ok(Some(self.0.current()));
            }
        }
        Ok(None)
    }

    /// Where the line last returned starts.
    pub fn offset(&self) -> u64 {
        self.0.offset()
    }

    /// The line that starts at `offset`.
    pub fn at(&mut self, offset: u64) -> Result<Option<Line<'_>>> {
        self.0.seek(offset);
        self.next()
    }
}

impl Lines for JournalLines {
    fn next_line(&mut self) -> Result<Option<&[u8]>> {
        Ok(self.next()?.map(|line| line.bytes))
    }
}

/// A stream's lines as stored: nothing is hidden, and no id is checked.
pub struct StreamLines(Option<(Journal, JournalLines)>);

impl Iterator for StreamLines {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Result<String>> {
        let (journal, lines) = self.0.as_mut()?;
        let text = lines.next().transpose()?.and_then(|line| match json::text_of(line.bytes) {
            Ok(text) if journal::is_whole(line.bytes) => Ok(text.to_owned()),
            _ => Err(journal.damage(line.offset)),
        });
        if text.is_err() {
            self.0 = None;
        }
        Some(text)
    }
}

impl Storage {
    pub(crate) fn journal(&self, stream: &StreamId) -> Result<Option<Journal>> {
        Journal::open(&self.layout.journal_path(stream))
    }

    pub(crate) fn read_generation(&self, stream: &StreamId) -> Result<StreamLines> {
        Ok(StreamLines(self.journal(stream)?.map(|journal| (journal.clone(), journal.lines()))))
    }
}
