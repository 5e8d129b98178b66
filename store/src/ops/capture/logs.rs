//! Captures the aw client's comm logs.

use std::fs;
use std::path::{Path, PathBuf};

use turnrecord_core::trust::ignore::{Ignore, Matches};
use turnrecord_core::{Code, Problem, Result, set_aside};

use super::report::{Captured, LogCounts};
use crate::derived::cursors::{Cursors, LogCursor, SourceState};
use crate::fs::{At as _, entries, is_apple_double, not_regular};
use crate::ops::import::{ImportKind, ImportOptions, import_rows};
use crate::progress::Progress;
use crate::snapshot::Snapshot;
use crate::sources::Log;
use crate::store::Store;
use crate::transaction::Transaction;

pub fn capture_logs(
    (transaction, snapshot): (&Transaction<'_>, &Snapshot<'_>),
    folder: &Path,
    ignore: &Ignore,
    cursors: &mut Cursors,
    report: &mut Captured,
) -> Result<()> {
    let storage = transaction.storage();
    // The cursors count only while all that they say was captured is still in the stream.
    if let Some((stream, seen)) = &cursors.log_journal
        && !storage
            .journal(stream)
            .ok()
            .flatten()
            .is_some_and(|journal| journal.continues(seen) == Ok(true))
    {
        cursors.logs.clear();
    }
    let mut read_any = false;
    for entry in
        set_aside(entries(folder), folder.display(), &mut report.failed)?.unwrap_or_default()
    {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        let Some(account) = name.strip_suffix(".jsonl") else { continue };
        if is_apple_double(&entry, &name) {
            continue;
        }
        let mut counts = LogCounts::of(&path, account);
        if !rules_matching(&path, ignore).is_empty() {
            report.ignored += 1;
            report.logs.push(LogCounts { ignored: true, ..counts });
            continue;
        }
        let options = ImportOptions {
            kind: ImportKind::AwLog,
            account: Some(account.to_owned()),
            workspace: None,
        };
        let reader = LogCapture { transaction, snapshot, path: &path, options: &options };
        let outcome = reader.read(cursors.logs.get(&counts.path), &mut counts, &mut report.failed);
        if let Some(cursor) = set_aside(outcome, path.display(), &mut report.failed)?.flatten() {
            cursors.logs.insert(counts.path.clone(), cursor);
            report.appended += counts.appended as u64;
            report.logs.push(counts);
            read_any = true;
        }
    }
    if read_any {
        let name = ImportKind::AwLog.stream(&transaction.writer()?.owner)?;
        let stream = snapshot.current_generation(&name)?;
        cursors.log_journal = match storage.journal(&stream)? {
            Some(journal) => Some((stream, journal.position()?)),
            None => None,
        };
        cursors.is_changed = true;
    }
    Ok(())
}

fn rules_matching(log: &Path, ignore: &Ignore) -> Matches {
    if ignore.is_empty() {
        return Matches::new();
    }
    let spellings = [log.to_owned()].into_iter().chain(fs::canonicalize(log));
    spellings.flat_map(|path| ignore.matching_file(&path.to_string_lossy())).collect()
}

/// The logs in `folder` that are ignored, each with the rules that match it.
pub fn logs_matching(folder: &Path, ignore: &Ignore) -> Vec<(PathBuf, Matches)> {
    let paths = entries(folder).unwrap_or_default().into_iter().map(|entry| entry.path());
    let logs = paths.filter(|path| path.extension().is_some_and(|end| end == "jsonl"));
    let with_rules = logs.map(|path| (path.clone(), rules_matching(&path, ignore)));
    with_rules.filter(|(_, rules)| !rules.is_empty()).collect()
}

pub fn capture_log(
    store: &Store,
    path: &Path,
    options: &ImportOptions,
    progress: &Progress,
) -> Result<LogCounts> {
    let transaction = Transaction::begin_exclusive(store, progress)?;
    let snapshot = Snapshot::take(store, progress)?;
    let mut counts = LogCounts::of(path, options.account.as_deref().unwrap_or_default());
    let reader = LogCapture { transaction: &transaction, snapshot: &snapshot, path, options };
    let outcome = reader.read(None, &mut counts, &mut Vec::new());
    transaction.commit(outcome.map(|_| counts))
}

struct LogCapture<'c> {
    transaction: &'c Transaction<'c>,
    snapshot: &'c Snapshot<'c>,
    path: &'c Path,
    options: &'c ImportOptions,
}

impl LogCapture<'_> {
    /// Returns the log's new cursor, or `None` if the file has not changed.
    fn read(
        &self,
        cursor: Option<&LogCursor>,
        counts: &mut LogCounts,
        failed: &mut Vec<Problem>,
    ) -> Result<Option<LogCursor>> {
        let metadata = fs::metadata(self.path).at(self.path)?;
        let state = SourceState::from(&metadata);
        if !metadata.is_file() {
            return Err(not_regular(self.path));
        }
        if cursor.is_some_and(|cursor| cursor.file == state) {
            return Ok(None);
        }
        state.wait_for_next_tick();
        let mut log = Log::open(self.path, state)?;
        if let Some(cursor) = cursor {
            log.skip_unchanged(cursor)?;
        }
        let name = self.options.kind.stream(&self.transaction.writer()?.owner)?;
        counts.stream = name.to_string();
        if !self.snapshot.catalog.journals.contains_key(&self.snapshot.current_generation(&name)?) {
            self.snapshot.require_own_tombstones()?;
        }
        loop {
            let batch = log.next_batch()?;
            if batch.is_empty() {
                return Ok(Some(log.cursor()));
            }
            let rows = batch.iter().map(|(_, text)| Ok(text.trim_start_matches('\u{feff}')));
            let imported =
                import_rows(self.transaction, rows, self.options, self.snapshot.tombstones()?)?;
            let not_json = imported
                .errors
                .iter()
                .filter(|failure| failure.error.code() == Code::InvalidJson)
                .count();
            counts.entries += imported.rows - not_json;
            counts.appended += imported.appended;
            counts.skipped += imported.skipped + not_json;
            counts.failed += imported.errors.len() - not_json;
            for failure in &imported.errors {
                let line = format!("{}, line {}", self.path.display(), batch[failure.index].0);
                failed.push(Problem::new(line, &failure.error));
            }
        }
    }
}
