//! Reading the record as it is now: verified, each turn once, and with tombstones applied.

use turnrecord_core::keys::Status;
use turnrecord_core::messages::aweb;
use turnrecord_core::trust::tombstone::Tombstones;
use turnrecord_core::{Code, Json, Problem, Result, StreamId, Turn, catch_panic, turn};

use crate::derived::index::{IndexReader, is_index_fault};
use crate::parallel::join;
use crate::storage::catalog::Catalog;
use crate::storage::journal::JournalLines;
use crate::{Progress, Record};

/// One consistent look at the record.
pub(crate) struct Snapshot<'r> {
    pub record: &'r Record,
    pub catalog: Catalog,
    pub tombstones: Tombstones,
    pub index: IndexReader,
}

impl Record {
    /// Runs `read` on a fresh view. If the index fails it, the index is rebuilt and it runs again.
    pub(crate) fn read<T>(
        &self,
        progress: &Progress,
        read: impl Fn(&Snapshot<'_>) -> Result<T>,
    ) -> Result<T> {
        let attempt = |trust_index: bool| {
            // Listing the journals takes most of a search, so the caches load meanwhile.
            let caches = || (self.cached_ledger(), trust_index.then(|| self.committed_index()));
            let ((ledger, manifest), catalog) = join(caches, || self.catalog());
            let catalog = catalog?;
            let tombstones =
                self.refresh_ledger(ledger, &catalog, progress)?.into_tombstones(self.authority()?);
            catch_panic(|| {
                read(&Snapshot {
                    record: self,
                    index: self.index_snapshot(&catalog, manifest, progress)?,
                    catalog,
                    tombstones,
                })
            })
        };
        // The first failure may only be a merge that took a segment from under us.
        let outcome = attempt(true)
            .or_else(|error| if is_index_fault(&error) { attempt(true) } else { Err(error) });
        outcome.or_else(|error| if is_index_fault(&error) { attempt(false) } else { Err(error) })
    }

    /// The status of `turn`'s source signature, if it has one.
    pub fn source_status(&self, turn: &Turn<'_>) -> Option<Status> {
        aweb::is_signed(turn.json()).then(|| self.source_verdict(turn).status)
    }

    pub(crate) fn source_verdict(&self, turn: &Turn<'_>) -> aweb::Verdict {
        let envelope = turn::body_ref(turn.json()).filter(|_| aweb::is_signed(turn.json()));
        aweb::turn_verdict(
            turn.json(),
            envelope.and_then(|object| self.get_object(object).ok()).as_deref(),
        )
    }
}

impl Snapshot<'_> {
    pub fn problems(&self) -> Vec<Problem> {
        self.index.manifest.problems(self.record, &self.catalog)
    }
}

/// Reads turns by offset, keeping the last journal open.
pub(crate) struct TurnReader {
    record: Record,
    open: Option<(StreamId, Option<JournalLines>)>,
}

impl TurnReader {
    pub fn new(record: &Record) -> Self {
        Self { record: record.clone(), open: None }
    }

    /// The turn at `offset`, if it is sound and the object that it refers to is not damaged.
    /// It may still be hidden.
    pub fn sound_at(&mut self, stream: &StreamId, offset: u64) -> Result<Option<Turn<'_>>> {
        let (_, lines) = match self.open.take().filter(|(open, _)| open == stream) {
            Some(open) => self.open.insert(open),
            None => self.open.insert((
                stream.clone(),
                self.record.journal(stream)?.map(|journal| journal.lines()),
            )),
        };
        let line = lines.as_mut().map(|lines| lines.at(offset)).transpose()?.flatten();
        let is_damaged = |object| {
            self.record.check_object(object).is_err_and(|error| error.code() == Code::CorruptObject)
        };
        Ok(line
            .and_then(|line| Turn::parse(line.bytes).ok())
            .filter(|turn| !turn::body_ref(turn.json()).is_some_and(is_damaged)))
    }
}

/// The turn on `line`, if it is sound and `tombstones` hide it.
pub(crate) fn hidden_turn<'l>(line: &'l [u8], tombstones: &Tombstones) -> Option<Turn<'l>> {
    let json = Json::parse_bytes(line).ok().filter(|json| tombstones.may_hide(json))?;
    Turn::accept(json).ok().filter(|turn| tombstones.hides(turn))
}
