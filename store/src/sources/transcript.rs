//! Reads a transcript's finished lines, with the number and timestamp that each turn gets.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt as _;
use std::sync::Arc;

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};
use turnrecord_core::Result;
use turnrecord_core::turn::journal::Lines;
use turnrecord_core::turn::line::{MAX_TRANSCRIPT_LINE, RawLine};
use xxhash_rust::xxh3::xxh3_64;

use crate::Progress;
use crate::fs::At as _;
use crate::sources::discover::TranscriptFile;
use crate::storage::lines::{LineReader, Source};

/// How far a transcript was read, with enough to notice that what was read has changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Place {
    pub lines: u64,
    /// The stamp that the next line takes if it has none.
    pub ts: Option<String>,
    first_hash: u64,
    last_hash: u64,
    last_offset: u64,
}

/// A line as its turn needs it.
pub struct Stamped<'t> {
    pub number: u64,
    pub ts: &'t str,
    pub line: RawLine<'t>,
    pub bytes: &'t [u8],
}

pub struct Transcript<'j> {
    reader: LineReader,
    pub place: Place,
    /// A last line was left for its writer to finish.
    pub waits: bool,
    /// The furthest offset counted as progress.
    counted: u64,
    progress: &'j Progress,
}

impl<'j> Transcript<'j> {
    pub fn open(file: &TranscriptFile, progress: &'j Progress) -> Result<Self> {
        // Non-blocking, in case a FIFO has taken the file's place since it was found.
        let handle = OpenOptions::new()
            .read(true)
            .custom_flags(OFlags::NONBLOCK.bits() as i32)
            .open(&file.path);
        let handle = Arc::new(handle.at(&file.path)?);
        let (source, end) = match file.path.extension() {
            Some(extension) if extension == "zst" => (Source::Compressed(handle, None), u64::MAX),
            _ => (Source::Plain(handle), file.state.length()),
        };
        let reader = LineReader::new(source, &file.path, 0..end, MAX_TRANSCRIPT_LINE);
        Ok(Self { reader, place: Place::default(), waits: false, counted: 0, progress })
    }

    pub fn rewind(&mut self) {
        self.reader.seek(0);
        self.place = Place::default();
    }

    /// Goes on from `place`. False if its first or last line is no longer what it was.
    pub fn resume(&mut self, place: &Place) -> Result<bool> {
        self.rewind();
        for (offset, hash) in [(0, place.first_hash), (place.last_offset, place.last_hash)]
            .into_iter()
            .filter(|_| place.lines > 0)
        {
            self.reader.seek(offset);
            if self.next_line()?.map(xxh3_64) != Some(hash) {
                return Ok(false);
            }
        }
        self.place = place.clone();
        Ok(true)
    }

    /// Looks ahead for the first stamp, which the lines before it take. False if there is none.
    pub fn find_first_stamp(&mut self) -> Result<bool> {
        let mut place = self.place.clone();
        while place.ts.is_none() {
            let Some(line) = self.next_line()? else { return Ok(false) };
            place.ts = RawLine::new(line).stamp();
        }
        Ok(place.lines == self.place.lines || self.resume(&place)?)
    }

    /// The next line, once [`Self::find_first_stamp`] has succeeded.
    pub fn next_stamped(&mut self) -> Result<Option<Stamped<'_>>> {
        if self.next_line()?.is_none() {
            return Ok(None);
        }
        let bytes = self.reader.current().bytes;
        let line = RawLine::new(bytes);
        self.place.ts = line.stamp().or(self.place.ts.take());
        Ok(Some(Stamped {
            number: self.place.lines,
            ts: self.place.ts.as_deref().unwrap_or_default(),
            line,
            bytes,
        }))
    }
}

impl Lines for Transcript<'_> {
    fn next_line(&mut self) -> Result<Option<&[u8]>> {
        let Some(line) = self.reader.next()? else { return Ok(None) };
        if !line.is_terminated && !turnrecord_core::turn::line::is_complete(line.bytes) {
            self.waits = true;
            return Ok(None);
        }
        let end = line.offset + line.length();
        self.progress.advance(end.saturating_sub(self.counted))?;
        self.counted = self.counted.max(end);
        self.place.lines += 1;
        self.place.last_offset = line.offset;
        self.place.last_hash = xxh3_64(line.bytes);
        if line.offset == 0 {
            self.place.first_hash = self.place.last_hash;
        }
        Ok(Some(line.bytes))
    }
}
