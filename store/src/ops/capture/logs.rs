//! Captures the aw client's comm logs.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use turnrecord_core::trust::ignore::Ignore;
use turnrecord_core::turn::journal;
use turnrecord_core::turn::line::MAX_TRANSCRIPT_LINE;
use turnrecord_core::{Code, Problem, Result, set_aside};
use xxhash_rust::xxh3::Xxh3;

use super::{Captured, LogCounts, Pass};
use crate::derived::cursors::{Cursors, LogCursor, SourceState};
use crate::fs::{At as _, entries, not_regular};
use crate::storage::lines::{LineReader, Source};
use crate::store::Store;
use crate::{ImportKind, ImportOptions, Progress};

/// New lines are imported this many bytes at a time.
const BATCH_BYTES: usize = 16 << 20;

impl Pass<'_> {
    pub(crate) fn capture_logs(
        &self,
        folder: &Path,
        ignore: &Ignore,
        cursors: &mut Cursors,
        report: &mut Captured,
    ) -> Result<()> {
        let folder = self.record.settings.environment.resolve(folder.to_owned());
        if !self.log_journal_continues(cursors) {
            cursors.logs.clear();
        }
        let mut read_any = false;
        for entry in
            set_aside(entries(&folder), folder.display(), &mut report.failed)?.unwrap_or_default()
        {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let Some(account) = name.strip_suffix(".jsonl") else { continue };
            let mut counts = LogCounts::of(&path, account);
            let mut spellings = [path.clone()].into_iter().chain(fs::canonicalize(&path));
            counts.ignored = spellings
                .any(|path| ignore.ignores(&path.to_string_lossy(), [name.as_str(), account]));
            if !counts.ignored {
                let import = ImportOptions {
                    kind: ImportKind::AwLog,
                    account: Some(account.to_owned()),
                    workspace: None,
                };
                let outcome = self.read_log(
                    &path,
                    &import,
                    cursors.logs.get(&counts.path),
                    &mut counts,
                    &mut report.failed,
                );
                let Some(cursor) =
                    set_aside(outcome, path.display(), &mut report.failed)?.flatten()
                else {
                    continue;
                };
                cursors.logs.insert(counts.path.clone(), cursor);
                read_any = true;
            }
            report.ignored += u64::from(counts.ignored);
            report.appended += counts.appended as u64;
            report.logs.push(counts);
        }
        if read_any {
            let stream =
                crate::snapshot::streams::resolve(&self.record, &self.writer.owner.stream("aw")?)?;
            let position = self
                .record
                .storage
                .journal(&stream)?
                .map(|journal| journal.position())
                .transpose()?;
            cursors.log_journal = position.map(|position| (stream, position));
            cursors.changed = true;
        }
        Ok(())
    }

    /// Whether all that the cursors count as captured is still in the aw stream.
    fn log_journal_continues(&self, cursors: &Cursors) -> bool {
        cursors.log_journal.as_ref().is_none_or(|(stream, seen)| {
            let journal = self.record.storage.journal(stream).ok().flatten();
            journal.is_some_and(|journal| journal.continues(seen) == Ok(true))
        })
    }

    /// Returns the log's new cursor, or `None` if the file has not changed.
    fn read_log(
        &self,
        path: &Path,
        import: &ImportOptions,
        cursor: Option<&LogCursor>,
        counts: &mut LogCounts,
        failed: &mut Vec<Problem>,
    ) -> Result<Option<LogCursor>> {
        let metadata = fs::metadata(path).at(path)?;
        let state = SourceState::from(&metadata);
        if !metadata.is_file() {
            return Err(not_regular(path));
        } else if cursor.is_some_and(|cursor| cursor.file == state) {
            return Ok(None);
        }
        state.wait_for_next_tick();
        let source = Source::Plain(Arc::new(File::open(path).at(path)?));
        let mut log =
            Log::new(LineReader::new(source, path, 0..state.length(), MAX_TRANSCRIPT_LINE));
        cursor.map(|cursor| log.skip_unchanged(cursor)).transpose()?;
        counts.stream = import.stream(&self.writer)?.to_string();
        while let batch @ [_, ..] = &log.next_batch()?[..] {
            let rows = batch.iter().map(|(_, text)| Ok(text.trim_start_matches('\u{feff}')));
            let imported = crate::ops::import::import_rows(
                &self.record,
                rows,
                import,
                &self.writer,
                &self.unsynced,
                self.progress,
            )?;
            let not_json = imported
                .errors
                .iter()
                .filter(|failure| failure.error.code() == Code::InvalidJson)
                .count();
            counts.entries += imported.rows - not_json;
            counts.appended += imported.appended;
            counts.skipped += imported.skipped + not_json;
            counts.failed += imported.errors.len() - not_json;
            let name = |index: usize| format!("{}, line {}", path.display(), batch[index].0);
            failed.extend(
                imported
                    .errors
                    .iter()
                    .map(|failure| Problem::new(name(failure.index), &failure.error)),
            );
        }
        Ok(Some(LogCursor {
            file: state,
            offset: log.offset,
            lines: log.lines,
            hash: log.hash.digest(),
        }))
    }
}

/// Captures one named log, whatever the ignore list says. Its last line may be unfinished.
pub fn capture_log(
    store: &Store,
    path: &Path,
    import: &ImportOptions,
    progress: &Progress,
) -> Result<LogCounts> {
    let pass = Pass::begin(store, store.storage.lock_root(progress)?, progress)?;
    let mut counts = LogCounts::of(path, import.account.as_deref().unwrap_or_default());
    pass.read_log(path, import, None, &mut counts, &mut Vec::new())?;
    pass.unsynced.sync().map(|()| counts)
}

/// A log being read, with a hash of the terminated lines so far.
struct Log {
    reader: LineReader,
    offset: u64,
    lines: usize,
    hash: Xxh3,
}

impl Log {
    fn new(reader: LineReader) -> Self {
        Self { reader, offset: 0, lines: 0, hash: Xxh3::new() }
    }

    /// The next finished line, with its number.
    fn next(&mut self) -> Result<Option<(usize, &[u8])>> {
        let Some(line) = self.reader.next()? else { return Ok(None) };
        if !line.is_terminated {
            // It is read again once it has its newline, and its id keeps it from doubling.
            return Ok(turnrecord_core::turn::line::is_complete(line.bytes)
                .then_some((self.lines + 1, line.bytes)));
        }
        self.hash.update(line.bytes);
        self.offset += line.length();
        self.lines += 1;
        Ok(Some((self.lines, line.bytes)))
    }

    /// Moves past what `cursor` has read, or stays at the start if any of that was rewritten.
    fn skip_unchanged(&mut self, cursor: &LogCursor) -> Result<()> {
        while self.lines < cursor.lines && self.next()?.is_some() {}
        if (self.offset, self.hash.digest()) != (cursor.offset, cursor.hash) {
            self.reader.seek(0);
            (self.offset, self.lines, self.hash) = (0, 0, Xxh3::new());
        }
        Ok(())
    }

    fn next_batch(&mut self) -> Result<Vec<(usize, String)>> {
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
