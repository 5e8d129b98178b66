//! One journal on disk: its whole lines, its tail, and how far a reader has come.

use std::fs::Metadata;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;

use serde::{Deserialize, Serialize};
use turnrecord_core::turn::damage::Tail;
use turnrecord_core::turn::journal::{self, Lines, MAX_JOURNAL_LINE};
use turnrecord_core::{Error, Result, bail};
use xxhash_rust::xxh3::xxh3_64;

use super::content::{self, Content, Stretch};
use super::disk::{Disk, DiskFile};
use super::lines::{Line, LineReader, ReadAt as _};
use crate::fs::At as _;

/// A large journal is shared among threads in pieces of about this size.
pub(super) const PIECE_BYTES: u64 = 8 << 20;
/// How much is read at a time while looking for a newline.
const BLOCK_BYTES: usize = 8 << 10;

/// Enough of a file's metadata to tell that it has not changed. A copy that keeps times keeps it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileState {
    pub length: u64,
    modified: (i64, i64),
}

impl FileState {
    /// Its mtime.
    pub fn modified(&self) -> jiff::Timestamp {
        jiff::Timestamp::new(self.modified.0, self.modified.1 as i32).unwrap_or_default()
    }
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
    end_hash: u64,
    /// Mending replaces the file, and may leave its end as it was.
    inode: u64,
}

/// An open journal, fixed at the length that it had then. It stays readable after it is deleted.
#[derive(Clone)]
pub struct Journal {
    file: Content,
    pub inode: u64,
    pub state: FileState,
    /// Where its whole lines end, and its tail, if any, starts.
    pub end: u64,
}

impl Journal {
    pub fn open(disk: &Disk, path: &Path) -> Result<Option<Self>> {
        let Some((file, metadata)) = disk.open(path)? else { return Ok(None) };
        Self::of(file, &metadata).map(Some)
    }

    /// Opens a journal whose whole lines are known to reach `end`, without reading its last line.
    pub fn open_up_to(disk: &Disk, path: &Path, end: u64) -> Result<Option<Self>> {
        let Some((file, metadata)) = disk.open(path)? else { return Ok(None) };
        Ok(Some(Self {
            file: Content::File(file),
            inode: metadata.ino(),
            state: (&metadata).into(),
            end: end.min(metadata.len()),
        }))
    }

    /// A journal of what `write` writes, in a file that has no name and so leaves no trace.
    pub fn temporary(
        folder: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Self> {
        let mut out = BufWriter::new(tempfile::tempfile_in(folder).at(folder)?);
        write(&mut out)?;
        let file = Disk::default().wrap(out.into_inner().at(folder)?, folder);
        let metadata = file.metadata()?;
        Self::of(file, &metadata)
    }

    /// The journal that has the first `length` bytes of `start`, if any, and then `rest`.
    pub fn joined(path: &Path, start: Option<(&Self, u64)>, rest: Stretch) -> Result<Self> {
        let start = start.map(|(journal, length)| match &journal.file {
            Content::File(file) => Stretch { file: file.clone(), range: 0..length },
            Content::Joined(..) => unreachable!("only a record's own journal is gone on from"),
        });
        let stretches: Vec<_> = start.into_iter().chain([rest]).collect();
        let length = stretches.iter().map(Stretch::length).sum();
        let state = FileState { length, ..FileState::default() };
        Self::with(Content::Joined(path.into(), stretches.into()), 0, state)
    }

    fn of(file: DiskFile, metadata: &Metadata) -> Result<Self> {
        Self::with(Content::File(file), metadata.ino(), metadata.into())
    }

    fn with(file: Content, inode: u64, state: FileState) -> Result<Self> {
        let mut journal = Self { file, inode, state, end: 0 };
        journal.end = journal.line_start_before(journal.state.length)?;
        if journal.end == journal.state.length && journal.end > 0 {
            let last = journal.line_start_before(journal.end - 1)?;
            let mut reader = journal.reader(last..journal.end);
            if !reader.next()?.is_some_and(|line| journal::is_whole(line.bytes)) {
                journal.end = last;
            }
        }
        Ok(journal)
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        self.file.clone().read_at(buffer, offset)
    }

    /// Gives `take` the bytes from `start` on, tail and all, a block at a time.
    pub fn copy_from(&self, start: u64, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.copy(start..self.state.length, take)
    }

    /// Gives `take` the bytes of `range`, a block at a time.
    pub fn copy(&self, range: Range<u64>, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        content::copy(self.file.clone(), range, take)
    }

    pub fn has_tail(&self) -> bool {
        self.end < self.state.length
    }

    /// The bytes behind the last whole line.
    pub fn tail_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if self.state.length - self.end > MAX_JOURNAL_LINE as u64 {
            bail!(
                TooLarge,
                "{}: the line at byte {} is past the limit",
                self.path().display(),
                self.end
            );
        }
        if self.has_tail() {
            self.copy_from(self.end, |block| {
                bytes.extend_from_slice(block);
                Ok(())
            })?;
        }
        Ok(bytes)
    }

    /// What stands behind the last whole line, if anything does.
    pub fn tail(&self) -> Result<Option<Tail>> {
        if !self.has_tail() {
            return Ok(None);
        }
        Ok(Some(Tail::of(&self.tail_bytes()?)))
    }

    /// The journal as if a line that was never finished were not there.
    pub fn without_unfinished_line(&self) -> Result<Self> {
        let mut journal = self.clone();
        if self.tail()? == Some(Tail::Unfinished) {
            journal.state.length = self.end;
        }
        Ok(journal)
    }

    /// The offset after the last newline before `offset`.
    pub fn line_start_before(&self, mut offset: u64) -> Result<u64> {
        let mut block = [0; BLOCK_BYTES];
        while offset > 0 {
            let start = offset.saturating_sub(block.len() as u64);
            // A short read means that the owner has just cut the tail away.
            let read = self.read_at(&mut block[..(offset - start) as usize], start)?;
            match memchr::memrchr(b'\n', &block[..read]) {
                Some(newline) => return Ok(start + newline as u64 + 1),
                None => offset = start,
            }
        }
        Ok(0)
    }

    /// The first line start at or after `offset`, or `limit` if none comes before that.
    fn line_start_from(&self, offset: u64, limit: u64) -> Result<u64> {
        let mut block = [0; BLOCK_BYTES];
        let Some(mut at) = offset.checked_sub(1) else { return Ok(0) };
        while at + 1 < limit {
            let read = self.read_at(&mut block, at)?;
            match memchr::memchr(b'\n', &block[..read]) {
                Some(newline) => return Ok(at + newline as u64 + 1),
                None if read == 0 => break,
                None => at += read as u64,
            }
        }
        Ok(limit)
    }

    fn reader(&self, range: Range<u64>) -> LineReader<Content> {
        LineReader::new(self.file.clone(), range, MAX_JOURNAL_LINE)
    }

    /// Its whole lines.
    pub fn lines(&self) -> JournalLines {
        self.lines_from(0)
    }

    pub fn lines_from(&self, offset: u64) -> JournalLines {
        JournalLines(self.reader(offset..self.end))
    }

    /// Its whole lines, and then its tail as one more.
    pub fn lines_and_tail(&self) -> JournalLines {
        self.lines_within(0..self.state.length)
    }

    /// The lines of `range`, whole or not.
    pub fn lines_within(&self, range: Range<u64>) -> JournalLines {
        JournalLines(self.reader(range))
    }

    /// Every line that may have been a stored turn: the whole ones, and a damaged tail.
    pub fn stored_lines(&self) -> Result<JournalLines> {
        Ok(self.lines_within(0..self.stored_length()?))
    }

    /// Where [`Self::stored_lines`] end.
    pub fn stored_length(&self) -> Result<u64> {
        Ok(if self.tail()? == Some(Tail::Damaged) { self.state.length } else { self.end })
    }

    /// The whole lines that start within `range`, whose ends may fall anywhere.
    pub fn lines_in(&self, range: &Range<u64>) -> Result<JournalLines> {
        let start = self.line_start_from(range.start, range.end)?;
        let end =
            if start < range.end { self.line_start_from(range.end, self.end)? } else { start };
        Ok(JournalLines(self.reader(start.min(self.end)..end.min(self.end))))
    }

    fn hash_before(&self, end: u64) -> Result<u64> {
        let mut block = [0; 512];
        let start = end.saturating_sub(block.len() as u64);
        let read = self.read_at(&mut block[..(end - start) as usize], start)?;
        Ok(xxh3_64(&block[..read]))
    }

    pub fn position(&self) -> Result<Position> {
        let end_hash = self.hash_before(self.end)?;
        Ok(Position { state: self.state, end: self.end, end_hash, inode: self.inode })
    }

    /// Whether the journal has at most been appended to since `seen`.
    pub fn continues(&self, seen: &Position) -> Result<bool> {
        if self.state == seen.state {
            return Ok(true);
        }
        let grew = self.inode == seen.inode && self.state.length > seen.end && self.end >= seen.end;
        Ok(grew && self.hash_before(seen.end)? == seen.end_hash)
    }

    /// Where the first whole line from `start` on is that is not JSON. Nothing may be appended behind one.
    pub fn first_garbage(&self, start: u64) -> Result<Option<u64>> {
        let mut lines = self.lines_from(start);
        while let Some(line) = lines.next()? {
            if !journal::is_whole(line.bytes) {
                return Ok(Some(line.offset));
            }
        }
        Ok(None)
    }

    /// The error for the damaged line at `offset`.
    pub fn damage(&self, offset: u64) -> Error {
        let damage =
            if offset < self.end { journal::interior_damage } else { journal::damaged_last_line };
        damage(offset).about(self.path().display())
    }
}

/// `range` of a journal in pieces for [`Journal::lines_in`].
pub fn pieces(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    pieces_of(range, PIECE_BYTES)
}

/// As [`pieces`], each of `bytes`.
pub fn pieces_of(range: Range<u64>, bytes: u64) -> impl Iterator<Item = Range<u64>> {
    let end = range.end;
    range.step_by(bytes as usize).map(move |start| start..end.min(start + bytes))
}

/// The non-blank lines of a journal.
pub struct JournalLines(LineReader<Content>);

impl JournalLines {
    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        while self.0.advance()? {
            if !journal::is_blank(self.0.current().bytes) {
                return Ok(Some(self.0.current()));
            }
        }
        Ok(None)
    }

    /// The line that starts at `offset`.
    pub fn at(&mut self, offset: u64) -> Result<Option<Line<'_>>> {
        self.0.seek(offset);
        self.next()
    }

    /// Frees the memory of the line last returned.
    pub fn release(&mut self) {
        self.0.release();
    }

    /// Moves past the next `count` lines.
    pub fn skip(&mut self, count: u64) -> Result<()> {
        (0..count).try_for_each(|_| self.next().map(drop))
    }
}

impl Lines for JournalLines {
    fn next_line(&mut self) -> Result<Option<&[u8]>> {
        Ok(self.next()?.map(|line| line.bytes))
    }
}
