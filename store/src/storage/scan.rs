//! Goes through whole files of journal lines on all cores, in flat memory.

use std::ops::Range;
use std::path::PathBuf;

use turnrecord_core::{Problem, Result, StreamId, bail, set_aside};

use super::Storage;
use super::catalog::Catalog;
use super::journal::{Journal, PIECE_BYTES, pieces_of};
use super::lines::Line;
use super::lock::StreamLock;
use crate::fs::{entries, files_in};
use crate::layout::JOURNAL_FILE;
use crate::parallel::parallel_map;
use crate::progress::Progress;

/// A stream's journal, or a stray copy: one in quarantine, or left beside a journal by a sync tool
/// or a killed process.
#[derive(Clone)]
pub struct JournalFile {
    pub stream: StreamId,
    pub path: PathBuf,
    /// Lines that start before this are not read.
    pub start: u64,
    pub length: u64,
    pub is_stray_copy: bool,
}

/// A stretch of one file, for one thread to go through.
pub struct Piece<'p> {
    pub file: &'p JournalFile,
    pub journal: Journal,
    range: Range<u64>,
    progress: &'p Progress,
}

impl Piece<'_> {
    /// Whether the file ends with this piece.
    pub fn is_last(&self) -> bool {
        self.range.end == self.file.length
    }

    /// Whether the piece is all of the file.
    pub fn is_whole(&self) -> bool {
        self.range.start == 0 && self.is_last()
    }

    /// Calls `visit` on each whole line that starts in the piece.
    pub fn each_line(&self, mut visit: impl FnMut(Line<'_>)) -> Result<()> {
        let mut lines = self.journal.lines_in(&self.range)?;
        while let Some(line) = lines.next()? {
            self.progress.advance(line.length())?;
            visit(line);
        }
        Ok(())
    }

    /// As [`Self::each_line`], and then on the file's tail, if this is the last piece.
    pub fn each_line_and_tail(&self, mut visit: impl FnMut(Line<'_>)) -> Result<()> {
        self.each_line(&mut visit)?;
        if self.is_last() && self.journal.has_tail() {
            let mut lines = self.journal.lines_and_tail();
            if let Some(tail) = lines.at(self.journal.end)? {
                visit(tail);
            }
        }
        Ok(())
    }
}

impl Storage {
    pub fn journal_files(&self, catalog: &Catalog) -> Vec<JournalFile> {
        let mut files = Vec::with_capacity(catalog.journals.len());
        for (stream, state) in &catalog.journals {
            let path = self.layout.journal_path(stream);
            files.push(JournalFile {
                stream: stream.clone(),
                path,
                start: 0,
                length: state.length,
                is_stray_copy: false,
            });
        }
        files
    }

    /// The stray copies of the streams that are `wanted`.
    pub fn stray_copies(&self, wanted: impl Fn(&StreamId) -> bool) -> Result<Vec<JournalFile>> {
        let mut folders = Vec::new();
        for (folder, is_quarantine) in
            [(self.layout.streams_folder(), false), (self.layout.quarantine_folder(), true)]
        {
            for entry in entries(&folder)? {
                let stream = entry.file_name().to_string_lossy().parse::<StreamId>().ok();
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                if let Some(stream) = stream.filter(|stream| is_folder && wanted(stream)) {
                    folders.push((stream, entry.path(), is_quarantine));
                }
            }
        }
        let listings = parallel_map(&folders, |(_, folder, _)| files_in(folder));
        let mut files = Vec::new();
        for ((stream, _, is_quarantine), listing) in folders.into_iter().zip(listings) {
            let paths = match listing {
                Err(error) if is_quarantine => return Err(error),
                // A stream's folder that cannot be listed is among the catalog's problems.
                listed => listed.unwrap_or_default(),
            };
            for path in paths {
                if is_quarantine
                    || !(StreamLock::is_lock_file(&path) || path.ends_with(JOURNAL_FILE))
                {
                    let (stream, length) =
                        (stream.clone(), path.metadata().map_or(0, |metadata| metadata.len()));
                    files.push(JournalFile { stream, path, start: 0, length, is_stray_copy: true });
                }
            }
        }
        Ok(files)
    }

    /// What `read` makes of each piece of `files`, in order. A piece that cannot be read adds to
    /// `problems`.
    pub fn scan<'f, T: Send>(
        &self,
        files: &'f [JournalFile],
        stage: (&'static str, &'f Progress),
        problems: &mut Vec<Problem>,
        read: impl Fn(&Piece<'f>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let pieces = begin_scan(files, stage, PIECE_BYTES);
        self.read_pieces(&pieces, stage.1, problems, read)
    }

    /// What `read` makes of each of `pieces`, on all cores.
    pub fn read_pieces<'f, T: Send>(
        &self,
        pieces: &[(&'f JournalFile, Range<u64>)],
        progress: &'f Progress,
        problems: &mut Vec<Problem>,
        read: impl Fn(&Piece<'f>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let outcomes =
            parallel_map(pieces, |(file, range)| match Journal::open(&self.disk, &file.path)? {
                Some(journal) => {
                    read(&Piece { file, journal, range: range.clone(), progress }).map(Some)
                }
                None if file.is_stray_copy => Ok(None),
                None => {
                    bail!(Changed, "stream {} was compacted while it was being read", file.stream)
                }
            });
        let mut results = Vec::with_capacity(pieces.len());
        for ((file, _), outcome) in pieces.iter().zip(outcomes) {
            results.extend(set_aside(outcome, &file.stream, problems)?.flatten());
        }
        problems.dedup();
        Ok(results)
    }
}

/// Begins a `stage` of `progress` for `files`, and cuts them into pieces of about `bytes`.
pub fn begin_scan<'f>(
    files: &'f [JournalFile],
    (stage, progress): (&'static str, &Progress),
    bytes: u64,
) -> Vec<(&'f JournalFile, Range<u64>)> {
    progress.begin(stage, files.iter().map(|file| file.length.saturating_sub(file.start)).sum());
    let of_file = |file: &'f JournalFile| {
        pieces_of(file.start..file.length, bytes).map(move |range| (file, range))
    };
    files.iter().flat_map(of_file).collect()
}
