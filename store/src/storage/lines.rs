//! Splits a file into lines without copying them, in memory bounded by the longest.

use std::ops::Range;
use std::path::Path;

use turnrecord_core::{Result, bail};

/// Reads start small, for a reader that wants one line, and double while it goes on.
const FIRST_READ: usize = 16 << 10;
const LARGEST_READ: usize = 256 << 10;

/// A file that can be read from any offset.
pub trait ReadAt {
    /// The path to name in errors.
    fn path(&self) -> &Path;

    /// Reads into `buffer`, and returns how much. Nothing means the end.
    fn read_at(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize>;

    /// Whether going back is as cheap as reading on.
    fn can_go_back(&self) -> bool {
        true
    }
}

/// A line without its newline.
#[derive(Clone, Copy)]
pub struct Line<'b> {
    pub offset: u64,
    pub bytes: &'b [u8],
    pub is_terminated: bool,
}

impl Line<'_> {
    /// Its length in the file.
    pub fn length(&self) -> u64 {
        self.bytes.len() as u64 + u64::from(self.is_terminated)
    }
}

pub struct LineReader<S> {
    source: S,
    end: u64,
    longest: usize,
    /// `buffer[..filled]` holds the file from `base` on.
    buffer: Vec<u8>,
    base: u64,
    filled: usize,
    read_size: usize,
    /// The current line in the buffer, and where the next one starts.
    line: Range<usize>,
    next: usize,
}

impl<S: ReadAt> LineReader<S> {
    /// Reads the lines in `range`, and refuses one longer than `longest`.
    pub fn new(source: S, range: Range<u64>, longest: usize) -> Self {
        Self {
            source,
            end: range.end,
            longest,
            buffer: Vec::new(),
            base: range.start,
            filled: 0,
            read_size: FIRST_READ,
            line: 0..0,
            next: 0,
        }
    }

    pub fn seek(&mut self, offset: u64) {
        match offset.checked_sub(self.base).filter(|ahead| *ahead <= self.filled as u64) {
            Some(ahead) => self.next = ahead as usize,
            None => {
                (self.base, self.filled, self.next, self.read_size) = (offset, 0, 0, FIRST_READ)
            }
        }
    }

    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        Ok(self.advance()?.then(|| self.current()))
    }

    /// Where the current line starts.
    fn offset(&self) -> u64 {
        self.base + self.line.start as u64
    }

    pub fn current(&self) -> Line<'_> {
        Line {
            offset: self.offset(),
            bytes: &self.buffer[self.line.clone()],
            is_terminated: self.next > self.line.end,
        }
    }

    /// Moves to the next line. False at the end.
    pub fn advance(&mut self) -> Result<bool> {
        let mut searched = 0;
        loop {
            let newline = memchr::memchr(b'\n', &self.buffer[self.next + searched..self.filled]);
            let length = newline.map_or(self.filled - self.next, |newline| searched + newline);
            if length > self.longest {
                let (path, offset, limit) = (
                    self.source.path().display(),
                    self.base + self.next as u64,
                    self.longest >> 20,
                );
                bail!(
                    TooLarge,
                    "{path}: the line at byte {offset} is past the limit of {limit} MiB"
                );
            }
            if newline.is_some() || !self.fill()? {
                self.line = self.next..self.next + length;
                self.next = self.line.end + usize::from(newline.is_some());
                return Ok(newline.is_some() || length > 0);
            }
            searched = length;
        }
    }

    /// Frees the memory of the lines that were read. There is then no current line.
    pub fn release(&mut self) {
        self.buffer = self.buffer[self.next..self.filled].to_vec();
        self.base += self.next as u64;
        (self.filled, self.next, self.line) = (self.buffer.len(), 0, 0..0);
    }

    /// About how much of the unfinished line is still unread.
    fn rest_of_line(&mut self) -> Result<usize> {
        let (mut ahead, mut block) = (0, vec![0; LARGEST_READ]);
        loop {
            let read = self.source.read_at(&mut block, self.base + (self.filled + ahead) as u64)?;
            ahead += read;
            if read == 0 || ahead > self.longest || memchr::memchr(b'\n', &block[..read]).is_some()
            {
                return Ok(ahead);
            }
        }
    }

    /// Reads more behind the unfinished line. False at the end.
    fn fill(&mut self) -> Result<bool> {
        let left = self.end.saturating_sub(self.base + self.filled as u64);
        let wanted = left.min(self.read_size as u64) as usize;
        if wanted == 0 {
            return Ok(false);
        }
        if self.next > 0 {
            self.buffer.copy_within(self.next..self.filled, 0);
            (self.base, self.filled, self.next) =
                (self.base + self.next as u64, self.filled - self.next, 0);
        }
        let is_outgrown =
            self.filled > LARGEST_READ && self.buffer.capacity() < self.filled + wanted;
        if is_outgrown && self.source.can_go_back() {
            // Doubling would copy a huge line several times, and hold two copies while it does.
            let room = self.filled + self.rest_of_line()? + 2 * LARGEST_READ;
            self.buffer.reserve(room - self.buffer.len());
        }
        if self.buffer.len() < self.filled + wanted {
            self.buffer.resize(self.filled + wanted, 0);
        }
        self.read_size = LARGEST_READ.min(self.read_size * 2);
        let space = &mut self.buffer[self.filled..self.filled + wanted];
        let read = self.source.read_at(space, self.base + self.filled as u64)?;
        self.filled += read;
        Ok(read > 0)
    }
}
