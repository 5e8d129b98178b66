//! Reads a transcript's finished lines, with the number and timestamp that each turn gets.

use turnrecord_core::Result;
use turnrecord_core::harness::{Content, recorded_header};
use turnrecord_core::plan::capture::Recheck;
use turnrecord_core::turn::journal::Lines;
use turnrecord_core::turn::line::{RawLine, is_complete};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::file::SourceFile;
use super::listed::TranscriptFile;
use crate::derived::cursors::Place;
use crate::progress::Progress;
use crate::storage::LineReader;

/// A line as its turn needs it.
pub struct Stamped<'t> {
    pub number: u64,
    pub ts: &'t str,
    pub line: RawLine<'t>,
    pub bytes: &'t [u8],
}

pub struct Transcript<'p> {
    reader: LineReader<SourceFile>,
    pub place: Place,
    /// A last line was left for its writer to finish.
    pub waits: bool,
    /// The furthest offset counted as progress.
    counted: u64,
    /// The line that was last read as the record has it, if it is a header that `restore` changed.
    header: Option<String>,
    progress: &'p Progress,
}

impl TranscriptFile {
    /// Opens the file and reads it as far as the first working folder that it records.
    pub fn working_folder(&self, progress: &Progress) -> Result<Option<String>> {
        let mut transcript = Transcript::open(self, progress)?;
        while let Some(line) = transcript.next_line()? {
            let line = RawLine::new(line);
            if let Some(folder) = Content::of_line(self.harness, line.text()).working_folder() {
                return Ok(Some(folder.to_owned()));
            }
        }
        Ok(None)
    }

    /// Opens the file, and gives each of its finished lines to `visit`.
    pub fn read_lines(&self, progress: &Progress, mut visit: impl FnMut(&str)) -> Result<()> {
        let mut transcript = Transcript::open(self, progress)?;
        while let Some(line) = transcript.next_line()? {
            visit(RawLine::new(line).text());
        }
        Ok(())
    }

    /// Whether the file is still as it was when it was found, which is what capture reads.
    pub fn is_unchanged(&self) -> bool {
        self.path.metadata().is_ok_and(|metadata| self.state == (&metadata).into())
    }
}

impl<'p> Transcript<'p> {
    pub fn open(file: &TranscriptFile, progress: &'p Progress) -> Result<Self> {
        let reader = SourceFile::lines(&file.path, file.state.length())?;
        Ok(Self {
            reader,
            place: Place::default(),
            waits: false,
            counted: 0,
            header: None,
            progress,
        })
    }

    pub fn rewind(&mut self) {
        self.reader.seek(0);
        self.place = Place::default();
    }

    /// Goes on from `place`. False if `recheck` finds that what came before it has changed.
    pub fn resume(&mut self, place: &Place, recheck: Recheck) -> Result<bool> {
        self.rewind();
        let is_unchanged = match recheck {
            _ if place.lines == 0 => true,
            Recheck::Everything => {
                while self.place.lines < place.lines && self.next_line()?.is_some() {}
                (self.place.lines, self.place.hash) == (place.lines, place.hash)
            }
            Recheck::Ends => {
                self.line_hashes_to(0, place.first_hash)?
                    && self.line_hashes_to(place.last_offset, place.last_hash)?
            }
        };
        self.place = place.clone();
        Ok(is_unchanged)
    }

    fn line_hashes_to(&mut self, offset: u64, hash: u64) -> Result<bool> {
        self.reader.seek(offset);
        Ok(self.next_line()?.is_some() && self.place.last_hash == hash)
    }

    /// Looks ahead for the first stamp, which the lines before it take. False if there is none.
    pub fn find_first_stamp(&mut self) -> Result<bool> {
        let mut place = self.place.clone();
        while place.ts.is_none() {
            let Some(line) = self.next_line()? else { return Ok(false) };
            place.ts = RawLine::new(line).stamp();
        }
        Ok(place.lines == self.place.lines || self.resume(&place, Recheck::Ends)?)
    }

    /// The next line, once [`Self::find_first_stamp`] has succeeded.
    pub fn next_stamped(&mut self) -> Result<Option<Stamped<'_>>> {
        if self.next_line()?.is_none() {
            return Ok(None);
        }
        let bytes = self.header.as_ref().map_or(self.reader.current().bytes, String::as_bytes);
        let line = RawLine::new(bytes);
        if let Some(stamp) = line.stamp() {
            self.place.ts = Some(stamp);
        }
        let ts = self.place.ts.as_deref().unwrap_or_default();
        Ok(Some(Stamped { number: self.place.lines, ts, line, bytes }))
    }
}

impl Lines for Transcript<'_> {
    fn next_line(&mut self) -> Result<Option<&[u8]>> {
        let Some(line) = self.reader.next()? else { return Ok(None) };
        if !line.is_terminated && !is_complete(line.bytes) {
            self.waits = true;
            return Ok(None);
        }
        let end = line.offset + line.length();
        self.progress.advance(end.saturating_sub(self.counted))?;
        self.counted = self.counted.max(end);
        let place = &mut self.place;
        place.lines += 1;
        place.last_offset = line.offset;
        place.last_hash = xxh3_64(line.bytes);
        place.hash = xxh3_64_with_seed(&place.last_hash.to_le_bytes(), place.hash);
        if line.offset == 0 {
            place.first_hash = place.last_hash;
        }
        self.header = recorded_header(line.bytes);
        Ok(Some(self.header.as_ref().map_or(line.bytes, String::as_bytes)))
    }
}
