//! Goes through whole files of journal lines on all cores, in flat memory.

use std::path::PathBuf;

use turnrecord_core::{Problem, Result, StreamId, set_aside};

use crate::Progress;
use crate::fs::{entries, files_in};
use crate::layout::JOURNAL_FILE;
use crate::parallel::parallel_map;
use crate::storage::Storage;
use crate::storage::catalog::Catalog;
use crate::storage::journal::{Journal, pieces};
use crate::storage::lines::Line;
use crate::storage::lock::StreamLock;

/// A stream's journal, or another file that holds its lines.
#[derive(Clone)]
pub struct JournalFile {
    pub stream: StreamId,
    pub path: PathBuf,
    pub length: u64,
}

pub struct Scan<T> {
    /// In order of file and line.
    pub found: Vec<T>,
    pub lines: u64,
    /// The files that end in a torn tail.
    pub torn: Vec<PathBuf>,
    pub problems: Vec<Problem>,
}

impl Storage {
    pub(crate) fn journal_files(&self, catalog: &Catalog) -> Vec<JournalFile> {
        let file =
            |(stream, state): (&StreamId, &crate::storage::journal::FileState)| JournalFile {
                stream: stream.clone(),
                path: self.layout.journal_path(stream),
                length: state.length,
            };
        catalog.journals.iter().map(file).collect()
    }

    /// The other files that hold journal lines: those in quarantine, and whatever a sync tool or
    /// a killed process left beside a journal.
    pub(crate) fn side_files(&self) -> Result<Vec<JournalFile>> {
        let mut files = Vec::new();
        for folder in [self.layout.streams_folder(), self.layout.quarantine_folder()] {
            for entry in entries(&folder)?
                .into_iter()
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            {
                let Ok(stream) = entry.file_name().to_string_lossy().parse::<StreamId>() else {
                    continue;
                };
                // A folder that cannot be listed is in the catalog's problems.
                for path in files_in(&entry.path()).unwrap_or_default() {
                    if !StreamLock::is_lock_file(&path) && !path.ends_with(JOURNAL_FILE) {
                        let length = path.metadata().map_or(0, |metadata| metadata.len());
                        files.push(JournalFile { stream: stream.clone(), path, length });
                    }
                }
            }
        }
        Ok(files)
    }

    /// Collects what `visit` makes of each whole line of `files`.
    pub(crate) fn scan<'f, I>(
        &self,
        files: &'f [JournalFile],
        stage: &'static str,
        progress: &Progress,
        visit: impl Fn(&'f JournalFile, Line<'_>) -> I + Sync,
    ) -> Result<Scan<I::Item>>
    where
        I: IntoIterator<Item: Send>,
    {
        progress.begin(stage, files.iter().map(|file| file.length).sum());
        let work: Vec<_> = files
            .iter()
            .flat_map(|file| pieces(0..file.length).map(move |piece| (file, piece)))
            .collect();
        let outcomes = parallel_map(&work, |(file, piece)| {
            let (mut found, mut count) = (Vec::new(), 0);
            let Some(journal) = Journal::open(&file.path)? else {
                return Ok((found, count, false));
            };
            let mut lines = journal.lines_in(piece)?;
            while let Some(line) = lines.next()? {
                progress.advance(line.length())?;
                found.extend(visit(file, line));
                count += 1;
            }
            Ok((found, count, journal.is_torn() && piece.start == 0))
        });
        let mut scan = Scan { found: Vec::new(), lines: 0, torn: Vec::new(), problems: Vec::new() };
        for ((file, _), outcome) in work.iter().zip(outcomes) {
            if let Some((found, lines, is_torn)) =
                set_aside(outcome, &file.stream, &mut scan.problems)?
            {
                scan.found.extend(found);
                scan.lines += lines;
                scan.torn.extend(is_torn.then(|| file.path.clone()));
            }
        }
        scan.problems.dedup();
        Ok(scan)
    }
}
