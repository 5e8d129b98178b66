//! Projects an exported file into the record.

use serde::{Deserialize, Serialize};
use turnrecord_core::messages::rows::{self, Failure};
use turnrecord_core::messages::{aweb, awlog, c2c};
use turnrecord_core::trust::Tombstones;
use turnrecord_core::turn::{self, Prepared, Projection};
use turnrecord_core::{Json, Owner, Result, StreamId, error};

use crate::progress::Progress;
use crate::snapshot::{self};
use crate::store::Store;
use crate::transaction::Transaction;

/// Rows are projected and appended this many at a time, which bounds the memory beyond the file.
const BATCH_ROWS: usize = 8192;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ImportKind {
    /// Mail and chat rows of an aweb server.
    Aweb,
    /// What the c2c command prints.
    C2c,
    /// An aw client's comm log.
    AwLog,
    /// A workspace's interaction log.
    InteractionLog,
}

/// How to read a file of rows.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImportOptions {
    /// What the file holds.
    pub kind: ImportKind,
    /// Whose aw log this is. It is part of each turn, and so of its id.
    pub account: Option<String>,
    /// The workspace of an interaction log.
    pub workspace: Option<String>,
}

/// What became of a file's rows.
#[derive(Clone, Debug, Serialize)]
pub struct Imported {
    /// Where they went.
    pub stream: StreamId,
    /// How many the file has.
    pub rows: usize,
    /// How many were new.
    pub appended: usize,
    /// Rows that the stream has, or that were forgotten.
    pub duplicates: usize,
    /// Sealed log lines, and monitor events that are not messages.
    pub skipped: usize,
    /// The rows that were refused.
    pub errors: Vec<Failure>,
}

impl ImportKind {
    pub(crate) fn stream(self, owner: &Owner) -> Result<StreamId> {
        owner.stream(match self {
            Self::Aweb => "aweb",
            Self::C2c => "c2c",
            Self::AwLog | Self::InteractionLog => "aw",
        })
    }
}

impl ImportOptions {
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

pub fn import(
    store: &Store,
    file: &[u8],
    options: &ImportOptions,
    progress: &Progress,
) -> Result<Imported> {
    let transaction = Transaction::begin(store, progress)?;
    transaction.writer()?;
    let tombstones = snapshot::read(store, progress, |snapshot| snapshot.shared_tombstones())?;
    progress.begin("import", file.len() as u64);
    let outcome = import_rows(&transaction, rows::split(file), options, &tombstones);
    transaction.commit(outcome)
}

/// One row, ready for its stream.
enum Row {
    Turn(Prepared),
    Forgotten,
    NoMessage,
}

pub fn import_rows<'f>(
    transaction: &Transaction<'_>,
    mut rows: impl Iterator<Item = Result<&'f str>>,
    options: &ImportOptions,
    tombstones: &Tombstones,
) -> Result<Imported> {
    let writer = transaction.writer()?;
    let prepare = |row: &Result<&str>| {
        let Some(Projection { turn, objects }) = options.project(row.clone()?)? else {
            return Ok(Row::NoMessage);
        };
        if tombstones.hides(&turn) {
            return Ok(Row::Forgotten);
        }
        let prepared = turn::prepare(turn.json(), writer.key.as_ref())?;
        for object in objects {
            transaction.put_object(object.as_bytes())?;
        }
        Ok(Row::Turn(prepared))
    };
    let stream = options.kind.stream(&writer.owner)?;
    let mut report =
        Imported { stream, rows: 0, appended: 0, duplicates: 0, skipped: 0, errors: Vec::new() };
    loop {
        let batch: Vec<_> = rows.by_ref().take(BATCH_ROWS).collect();
        if batch.is_empty() {
            return Ok(report);
        }
        let (mut row_numbers, mut turns) = (Vec::new(), Vec::new());
        // Progress is counted in bytes below, so the rows are counted on one of their own.
        for (number, row) in (report.rows..).zip(Progress::default().map(&batch, prepare)?) {
            match row {
                Ok(Row::NoMessage) => report.skipped += 1,
                Ok(Row::Forgotten) => report.duplicates += 1,
                Ok(Row::Turn(turn)) => turns.push(Ok(turn)),
                Err(error) => turns.push(Err(error)),
            }
            row_numbers.resize(turns.len(), number);
        }
        let appended = transaction.append_turns(&report.stream, turns)?;
        report.rows += batch.len();
        report.appended += appended.appended;
        report.duplicates += appended.duplicates;
        for failure in appended.errors {
            report.errors.push(Failure { index: row_numbers[failure.index], ..failure });
        }
        transaction.progress.advance(batch.iter().flatten().map(|row| row.len() as u64).sum())?;
    }
}
