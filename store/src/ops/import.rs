//! Projects an exported file into the record.

use serde::{Deserialize, Serialize};
use turnrecord_core::messages::rows::Failure;
use turnrecord_core::messages::{aweb, awlog, c2c, rows};
use turnrecord_core::turn::{Prepared, Projection};
use turnrecord_core::{Json, Result, StreamId, error, turn};

use crate::Progress;
use crate::config::Writer;
use crate::fs::Unsynced;
use crate::store::Store;

/// Rows are projected and appended this many at a time, which bounds the memory beyond the file.
const BATCH_ROWS: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ImportKind {
    Aweb,
    C2c,
    AwLog,
    InteractionLog,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImportOptions {
    pub kind: ImportKind,
    /// Whose aw log this is. It is part of each turn, and so of its id.
    pub account: Option<String>,
    /// The workspace of an interaction log.
    pub workspace: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Imported {
    pub stream: StreamId,
    pub rows: usize,
    pub appended: usize,
    pub duplicates: usize,
    /// Sealed log lines, and monitor events that are not messages.
    pub skipped: usize,
    pub errors: Vec<Failure>,
}

impl ImportOptions {
    pub(crate) fn stream(&self, writer: &Writer) -> Result<StreamId> {
        writer.owner.stream(match self.kind {
            ImportKind::Aweb => "aweb",
            ImportKind::C2c => "c2c",
            ImportKind::AwLog | ImportKind::InteractionLog => "aw",
        })
    }

    /// The turn for one row, or `None` for a row that is no message.
    fn project(&self, row: &str) -> Result<Option<Projection<'static>>> {
        let account = || {
            self.account
                .as_deref()
                .ok_or_else(|| error!(InvalidArgument, "an aw log needs its account's name"))
        };
        // aw logs are read as JavaScript reads them; a message row must not be altered.
        let is_log = matches!(self.kind, ImportKind::AwLog | ImportKind::InteractionLog);
        let row = if is_log { Json::parse_leniently(row, |_| true)? } else { Json::parse(row)? };
        Ok(Some(match self.kind {
            _ if is_log && awlog::is_sealed(&row) => return Ok(None),
            ImportKind::C2c if c2c::is_other_event(&row) => return Ok(None),
            ImportKind::Aweb => aweb::project(&row, None)?,
            ImportKind::C2c => c2c::project(&c2c::Message::validate(&row)?)?.into(),
            ImportKind::AwLog => awlog::project_comm(&row, account()?)?.into(),
            ImportKind::InteractionLog => {
                awlog::project_interaction(&row, account()?, self.workspace.as_deref())?.into()
            }
        }))
    }
}

/// Imports the rows of `file`. A bad row is reported by position, and the rest land.
pub fn import(
    store: &Store,
    file: &[u8],
    import: &ImportOptions,
    progress: &Progress,
) -> Result<Imported> {
    let unsynced = Unsynced::default();
    progress.begin("import", file.len() as u64);
    let imported = crate::ops::import::import_rows(
        &store,
        rows::split(file),
        import,
        &store.settings.writer()?,
        &unsynced,
        progress,
    )?;
    unsynced.sync().map(|()| imported)
}

pub(crate) fn import_rows<'f>(
    store: &Store,
    mut rows: impl Iterator<Item = Result<&'f str>>,
    import: &ImportOptions,
    writer: &Writer,
    unsynced: &Unsynced,
    progress: &Progress,
) -> Result<Imported> {
    let stream = import.stream(writer)?;
    let mut report =
        Imported { stream, rows: 0, appended: 0, duplicates: 0, skipped: 0, errors: Vec::new() };
    let tombstones = crate::snapshot::streams::tombstones(&store, progress)?;
    let prepare = |row: &Result<&str>| -> Result<Option<Prepared>> {
        let Some(Projection { turn, objects }) = import.project(row.clone()?)? else {
            return Ok(None);
        };
        let mut prepared = turn::prepare(turn.json(), writer.key.as_ref())?;
        if tombstones.hides(&turn) {
            prepared.object = None;
        } else {
            objects
                .iter()
                .try_for_each(|object| store.storage.put_object(object.as_bytes()).map(drop))?;
        }
        Ok(Some(prepared))
    };
    while let batch @ [_, ..] = &rows.by_ref().take(BATCH_ROWS).collect::<Vec<_>>()[..] {
        let outcomes = Progress::default().map(batch, prepare)?.into_iter().map(Result::transpose);
        let (places, turns): (Vec<_>, Vec<_>) =
            (report.rows..).zip(outcomes).filter_map(|(row, turn)| Some((row, turn?))).unzip();
        let appended = crate::ops::append::append_prepared(
            &store,
            &report.stream,
            turns,
            Some(&tombstones),
            unsynced,
            progress,
        )?;
        report.rows += batch.len();
        report.skipped += batch.len() - places.len();
        report.appended += appended.appended;
        report.duplicates += appended.duplicates;
        report.errors.extend(
            appended
                .errors
                .into_iter()
                .map(|failure| Failure { index: places[failure.index], ..failure }),
        );
        progress.advance(batch.iter().flatten().map(|row| row.len() as u64).sum())?;
    }
    Ok(report)
}
