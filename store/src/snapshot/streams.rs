//! Which streams a name or a session means.

use std::collections::BTreeMap;

use turnrecord_core::harness::Session;
use turnrecord_core::trust::tombstone::Tombstones;
use turnrecord_core::{Json, Result, StreamId};

use crate::progress::Progress;
use crate::storage::catalog::Catalog;
use crate::storage::journal::StreamLines;
use crate::store::Store;

/// The tombstones of the record as it is now.
pub(crate) fn tombstones(store: &Store, progress: &Progress) -> Result<Tombstones> {
    Ok(store
        .derived
        .ledger(&store.storage.catalog()?, progress)?
        .into_tombstones(store.settings.authority()?))
}

/// Raw access to the newest generation of `stream`. One that does not exist is empty.
pub fn read_stream(store: &Store, stream: &str) -> Result<StreamLines> {
    store.storage.read_generation(&crate::snapshot::streams::resolve(&store, &stream.parse()?)?)
}

/// The newest generation of `name`. Where an older one still stands, content decides.
pub fn resolve(store: &Store, name: &StreamId) -> Result<StreamId> {
    let family = store.storage.catalog_of(name.generation().0)?;
    let mut current = family.journals.contains_key(name).then_some(name);
    let mut tombstones = None;
    for later in family.successors(name) {
        let follows = match current {
            None => !crate::snapshot::streams::is_named_for_its_session(&store, later)?,
            Some(current) => {
                if tombstones.is_none() {
                    tombstones =
                        Some(crate::snapshot::streams::tombstones(&store, &Progress::default())?);
                }
                crate::snapshot::streams::is_superseded(
                    &store,
                    current,
                    store,
                    later,
                    tombstones.as_ref().expect("just loaded"),
                )?
            }
        };
        current = if follows { Some(later) } else { current };
    }
    Ok(current.unwrap_or(name).clone())
}

/// Whether this record's `old` holds nothing that `other`'s `new` lacks, hidden turns aside.
pub(crate) fn is_superseded(
    store: &Store,
    old: &StreamId,
    other: &Store,
    new: &StreamId,
    tombstones: &Tombstones,
) -> Result<bool> {
    let (Some(old), Some(new)) = (store.storage.journal(old)?, other.storage.journal(new)?) else {
        return Ok(false);
    };
    turnrecord_core::lineage::is_superseded(&mut old.lines(), &mut new.lines(), tombstones)
}

/// The session whose turns `stream` holds, by its first readable line.
pub(crate) fn session_of(store: &Store, stream: &StreamId) -> Result<Option<Session>> {
    let Some(journal) = store.storage.journal(stream)? else { return Ok(None) };
    let mut lines = journal.lines();
    while let Some(line) = lines.next()? {
        let turn = Json::parse_bytes(line.bytes).unwrap_or_default();
        let session = turn["thread"].as_str().and_then(Session::from_thread);
        // A name and a thread that disagree mean a damaged line, not another session.
        if let Some(session) =
            session.filter(|session| stream.place_under(&session.stream_source).is_some())
        {
            return Ok(Some(session));
        }
    }
    Ok(None)
}

/// Whether the digits that end `stream`'s name belong to a session id, and are no generation.
pub(crate) fn is_named_for_its_session(store: &Store, stream: &StreamId) -> Result<bool> {
    let session = if turnrecord_core::harness::is_session_stream(&stream) {
        crate::snapshot::streams::session_of(&store, stream)?
    } else {
        None
    };
    Ok(session.is_some_and(|session| session.stream_source == stream.source()))
}

/// The newest generation of each version of `session`, by owner and then revision.
pub(crate) fn streams_of(
    store: &Store,
    session: &Session,
    catalog: &Catalog,
) -> Result<Vec<StreamId>> {
    let mut newest = BTreeMap::new();
    for (stream, (revision, _)) in catalog.named_for(session) {
        if crate::snapshot::streams::session_of(&store, stream)?
            .is_none_or(|held| held.thread == session.thread)
        {
            newest.insert((stream.owner(), revision), stream.clone());
        }
    }
    Ok(newest.into_values().collect())
}

/// The streams that hold the session `thread`.
pub fn session_streams(store: &Store, thread: &str) -> Result<Vec<StreamId>> {
    Session::from_thread(thread).map_or(Ok(Vec::new()), |session| {
        crate::snapshot::streams::streams_of(&store, &session, &store.storage.catalog()?)
    })
}
