//! Reading the record as it is now: verified, each turn once, and with tombstones applied.

pub mod streams;

use turnrecord_core::keys::Status;
use turnrecord_core::messages::aweb;
use turnrecord_core::trust::tombstone::Tombstones;
use turnrecord_core::{Code, Json, Problem, Result, StreamId, Turn, catch_panic, turn};

use crate::Progress;
use crate::derived::index::{IndexReader, is_index_fault};
use crate::parallel::join;
use crate::storage::catalog::Catalog;
use crate::storage::journal::JournalLines;
use crate::store::Store;

/// One consistent look at the record.
pub(crate) struct Snapshot<'r> {
    pub record: &'r Store,
    pub catalog: Catalog,
    pub tombstones: Tombstones,
    pub index: IndexReader,
}

/// Runs `read` on a fresh view. If the index fails it, the index is rebuilt and it runs again.
pub(crate) fn read<T>(
    store: &Store,
    progress: &Progress,
    read: impl Fn(&Snapshot<'_>) -> Result<T>,
) -> Result<T> {
    let attempt = |trust_index: bool| {
        // Listing the journals takes most of a search, so the caches load meanwhile.
        let caches = || {
            (store.derived.cached_ledger(), trust_index.then(|| store.derived.committed_index()))
        };
        let ((ledger, manifest), catalog) = join(caches, || store.storage.catalog());
        let catalog = catalog?;
        let tombstones = store
            .derived
            .refresh_ledger(ledger, &catalog, progress)?
            .into_tombstones(store.settings.authority()?);
        catch_panic(|| {
            read(&Snapshot {
                record: store,
                index: store.derived.index_snapshot(&catalog, manifest, progress)?,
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
pub fn source_status(store: &Store, turn: &Turn<'_>) -> Option<Status> {
    aweb::is_signed(turn.json()).then(|| crate::snapshot::source_verdict(&store, turn).status)
}

pub(crate) fn source_verdict(store: &Store, turn: &Turn<'_>) -> aweb::Verdict {
    let envelope = turn::body_ref(turn.json()).filter(|_| aweb::is_signed(turn.json()));
    aweb::turn_verdict(
        turn.json(),
        envelope.and_then(|object| store.storage.get_object(object).ok()).as_deref(),
    )
}

impl Snapshot<'_> {
    pub fn problems(&self) -> Vec<Problem> {
        self.index.manifest.problems(&self.record.derived, &self.catalog)
    }
}

/// Reads turns by offset, keeping the last journal open.
pub(crate) struct TurnReader {
    record: Store,
    open: Option<(StreamId, Option<JournalLines>)>,
}

impl TurnReader {
    pub fn new(record: &Store) -> Self {
        Self { record: record.clone(), open: None }
    }

    /// The turn at `offset`, if it is sound and the object that it refers to is not damaged.
    /// It may still be hidden.
    pub fn sound_at(&mut self, stream: &StreamId, offset: u64) -> Result<Option<Turn<'_>>> {
        let (_, lines) = match self.open.take().filter(|(open, _)| open == stream) {
            Some(open) => self.open.insert(open),
            None => self.open.insert((
                stream.clone(),
                self.record.storage.journal(stream)?.map(|journal| journal.lines()),
            )),
        };
        let line = lines.as_mut().map(|lines| lines.at(offset)).transpose()?.flatten();
        let is_damaged = |object| {
            self.record
                .storage
                .check_object(object)
                .is_err_and(|error| error.code() == Code::CorruptObject)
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
