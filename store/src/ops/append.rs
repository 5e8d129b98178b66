//! Appending turns to an owned stream, each id once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use turnrecord_core::messages::rows::Failure;
use turnrecord_core::trust::tombstone::Tombstones;
use turnrecord_core::turn::{Prepared, journal};
use turnrecord_core::{Json, Owner, Result, StreamId, Turn, TurnId, bail, json, turn};

use crate::Progress;
use crate::fs::Unsynced;
use crate::parallel::parallel_map;
use crate::storage::journal::{Journal, Position, pieces};
use crate::storage::lock::StreamLock;
use crate::storage::objects;
use crate::store::Store;
use crate::transaction::Appender;

/// What became of a batch.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Appended {
    /// Each item's id, or null where it was refused.
    pub ids: Vec<Option<TurnId>>,
    pub appended: usize,
    /// Turns that the stream has, or that were forgotten.
    pub duplicates: usize,
    pub errors: Vec<Failure>,
}

/// Where each claimed id stands in one journal. The line is checked only when the id comes again.
#[derive(Default)]
struct KnownIds {
    position: Position,
    offsets: HashMap<TurnId, u64>,
}

/// Spares a long-lived handle from reading a stream again for each append.
#[derive(Clone, Default)]
pub struct KnownStreams(Arc<Mutex<HashMap<StreamId, KnownIds>>>);

// These never wait: a forked child could inherit the mutex locked.
impl KnownStreams {
    fn take(&self, stream: &StreamId) -> KnownIds {
        self.0.try_lock().ok().and_then(|mut known| known.remove(stream)).unwrap_or_default()
    }

    fn put(&self, stream: StreamId, ids: KnownIds) {
        if let Ok(mut known) = self.0.try_lock() {
            known.insert(stream, ids);
        }
    }
}

impl KnownIds {
    /// Reads what is new in `journal`, and fails on interior damage.
    fn catch_up(&mut self, journal: &Journal, progress: &Progress) -> Result<()> {
        if !journal.continues(&self.position)? {
            *self = Self::default();
        }
        let pieces: Vec<_> = pieces(self.position.end..journal.end).collect();
        let scans = parallel_map(&pieces, |piece| {
            progress.check()?;
            let (mut lines, mut found) = (journal.lines_in(piece)?, Vec::new());
            while let Some(line) = lines.next()? {
                let turn = json::text_of(line.bytes)
                    .and_then(|text| Json::parse_leniently(text, |key| key == "id"));
                match turn {
                    Ok(turn) if turn.is_object() => {
                        found.extend(journal::claimed_id(&turn).map(|id| (id, line.offset)))
                    }
                    _ => return Err(journal.damage(line.offset)),
                }
            }
            Ok(found)
        });
        scans.into_iter().try_for_each(|found| found.map(|found| self.offsets.extend(found)))
    }
}

/// Appends `turns` durably to the newest generation of `stream`, which this machine must own.
/// A turn with no id gets one. An item may be the error that kept a caller from reading it.
pub fn append(
    store: &Store,
    stream: &str,
    turns: &[Result<Json<'_>>],
    progress: &Progress,
) -> Result<Appended> {
    let stream: StreamId = stream.parse()?;
    check_owner(&store.settings.owner()?, &stream)?;
    let key = store.settings.writer()?.key;
    progress.begin("append", turns.len() as u64);
    let prepared = progress
        .map(turns, |turn| turn::prepare(turn.as_ref().map_err(Clone::clone)?, key.as_ref()))?;
    let unsynced = Unsynced::default();
    let appended =
        crate::ops::append::append_prepared(&store, &stream, prepared, None, &unsynced, progress)?;
    unsynced.sync().map(|()| appended)
}

/// Appends the turns that the stream lacks and `tombstones` do not hide.
pub(crate) fn append_prepared(
    store: &Store,
    name: &StreamId,
    turns: Vec<Result<Prepared>>,
    tombstones: Option<&Tombstones>,
    unsynced: &Unsynced,
    progress: &Progress,
) -> Result<Appended> {
    let mut report = Appended::default();
    let mut accepted = Vec::with_capacity(turns.len());
    for (index, turn) in turns.into_iter().enumerate() {
        let turn = turn.and_then(|turn| {
            match turn.object.filter(|object| !store.storage.has_object(*object)) {
                Some(object) => Err(objects::missing(object).under("ref").under("body")),
                None => Ok(turn),
            }
        });
        report.ids.push(turn.as_ref().ok().map(|turn| turn.id));
        turn.map_or_else(
            |error| report.errors.push(Failure { index, error }),
            |turn| accepted.push(turn),
        );
    }
    if !accepted.is_empty() {
        let lock = crate::ops::append::lock_newest(&store, name)?;
        // Only compaction takes a turn out of a stream, and then its tombstone must keep it out.
        let erased = (tombstones.is_none() && lock.stream.generation().1 > 0)
            .then(|| crate::snapshot::streams::tombstones(&store, progress))
            .transpose()?;
        let tombstones = tombstones.or(erased.as_ref());
        let is_forgotten =
            |turn: &&Prepared| tombstones.is_some_and(|all| all.hides_id(turn.id, &turn.from));
        report.appended = crate::ops::append::append_new(
            &store,
            lock,
            accepted.iter().filter(|turn| !is_forgotten(turn)),
            unsynced,
            progress,
        )?;
        report.duplicates = accepted.len() - report.appended;
    }
    Ok(report)
}

fn append_new<'p>(
    store: &Store,
    lock: StreamLock,
    turns: impl Iterator<Item = &'p Prepared>,
    unsynced: &Unsynced,
    progress: &Progress,
) -> Result<usize> {
    let stream = lock.stream.clone();
    let journal = store.storage.journal(&stream)?;
    let mut known = journal.as_ref().map(|_| store.known.take(&stream)).unwrap_or_default();
    journal.as_ref().map(|journal| known.catch_up(journal, progress)).transpose()?;
    let mut stored = journal.as_ref().map(|journal| (journal.end, journal.lines()));
    let mut appender = Appender::new(lock, journal.as_ref(), unsynced)?;
    let mut appended = 0;
    for turn in turns {
        let line = turn.line.strip_suffix(b"\n").unwrap_or(&turn.line);
        let is_held = match (known.offsets.get(&turn.id), &mut stored) {
            (None, _) => false,
            // A forged line with this id must not keep the real turn out.
            (Some(&offset), Some((end, lines))) if offset < *end => {
                lines.at(offset)?.is_some_and(|held| {
                    held.bytes == line
                        || Turn::parse(held.bytes).is_ok_and(|held| held.id() == turn.id)
                })
            }
            (Some(_), _) => true,
        };
        if !is_held {
            known.offsets.insert(turn.id, appender.offset());
            appender.append_line(line)?;
            appended += 1;
        }
    }
    let (_, _lock) = appender.finish()?;
    if let Some(journal) = store.storage.journal(&stream)? {
        known.position = journal.position()?;
        store.known.put(stream, known);
    }
    Ok(appended)
}

/// Locks the newest generation of `name`, which a compaction may replace while we wait.
fn lock_newest(store: &Store, name: &StreamId) -> Result<StreamLock> {
    let mut stream = name.clone();
    loop {
        let lock = store.storage.lock_stream(&stream)?;
        stream = crate::snapshot::streams::resolve(&store, name)?;
        if stream == lock.stream {
            return Ok(lock);
        }
    }
}

fn check_owner(owner: &Owner, stream: &StreamId) -> Result<()> {
    if !owner.owns(stream) {
        bail!(NotOwner, "stream {stream} is not owned by {owner}; appends are owner-only");
    }
    Ok(())
}
