//! Appending turns to a stream of this machine's, each id once.

use serde::Serialize;
use turnrecord_core::messages::rows::Failure;
use turnrecord_core::trust::{Claim, TOMBSTONE_SOURCE};
use turnrecord_core::turn::{self, Prepared};
use turnrecord_core::{Result, StreamId, Turn, TurnId};

use super::Transaction;
use crate::snapshot;
use crate::storage::{JournalLines, StreamLock, missing_object};

/// What became of a batch.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Appended {
    /// Each item's id, or null where it was refused.
    pub ids: Vec<Option<TurnId>>,
    /// How many were new.
    pub appended: usize,
    /// Turns that the stream has, or that were forgotten.
    pub duplicates: usize,
    /// The items that were refused.
    pub errors: Vec<Failure>,
}

impl Transaction<'_> {
    /// Appends to the current generation of `name` the turns that it lacks and never had erased.
    pub fn append_turns(&self, name: &StreamId, turns: Vec<Result<Prepared>>) -> Result<Appended> {
        if turns.iter().flatten().any(|turn| turn.object.is_some()) {
            self.keep_objects()?;
        }
        let mut report = Appended::default();
        let mut accepted = Vec::with_capacity(turns.len());
        for (index, turn) in turns.into_iter().enumerate() {
            match turn.and_then(|turn| self.with_its_object(turn)) {
                Ok(turn) => {
                    report.ids.push(Some(turn.id));
                    accepted.push(turn);
                }
                Err(error) => {
                    report.ids.push(None);
                    report.errors.push(Failure { index, error });
                }
            }
        }
        let offered = accepted.len();
        if offered > 0 {
            let lock = self.lock_current_generation(name)?;
            // Only compaction takes a turn out of a stream, and then its tombstone must keep it out.
            if lock.stream.generation().1 > 0 {
                let tombstones = snapshot::read(self.store, self.progress, |snapshot| {
                    snapshot.shared_tombstones()
                })?;
                accepted.retain(|turn| !tombstones.hides_id(turn.id, &turn.from));
            }
            report.appended = self.append_new(lock, &accepted)?;
            report.duplicates = offered - report.appended;
        }
        Ok(report)
    }

    fn with_its_object(&self, turn: Prepared) -> Result<Prepared> {
        match turn.object {
            Some(object) if !self.storage().has_object(object) => {
                Err(missing_object(object).under("ref").under("body"))
            }
            _ => Ok(turn),
        }
    }

    /// Locks the current generation of `name`, which a compaction may replace while we wait.
    fn lock_current_generation(&self, name: &StreamId) -> Result<StreamLock> {
        let mut stream = name.clone();
        loop {
            let lock = self.storage().lock_stream(&stream)?;
            stream = snapshot::read_generations(self.store, name, |snapshot| {
                snapshot.current_generation(name)
            })?;
            if stream == lock.stream {
                return Ok(lock);
            }
        }
    }

    fn append_new(&self, lock: StreamLock, turns: &[Prepared]) -> Result<usize> {
        let stream = lock.stream.clone();
        let journal = self.storage().journal(&stream)?;
        let mut known = self.store.known_ids.take(&stream);
        match &journal {
            Some(journal) => known.catch_up(journal, self.progress)?,
            None => known.offsets.clear(),
        }
        let (stored_end, mut stored) =
            (journal.as_ref().map_or(0, |it| it.end), journal.as_ref().map(|it| it.lines()));
        let mut appender = self.appender(lock, journal.as_ref())?;
        for turn in turns {
            let line = turn.line.strip_suffix(b"\n").unwrap_or(&turn.line);
            let is_held = match (known.offsets.get(&turn.id), &mut stored) {
                (None, _) => false,
                (Some(offset), Some(stored)) if *offset < stored_end => {
                    holds(stored, *offset, line, turn.id)?
                }
                (Some(_), _) => true,
            };
            if !is_held {
                known.offsets.insert(turn.id, appender.offset());
                appender.append_line(line)?;
            }
        }
        appender.flush()?;
        // The turns are in, so failing to remember them is no failure of the append.
        if let Ok(Some(journal)) = self.storage().journal(&stream)
            && let Ok(position) = journal.position()
        {
            known.position = position;
            self.store.known_ids.put(stream, known);
        }
        Ok(appender.stored_lines() as usize)
    }

    /// Writes `claims` as tombstones, and puts them on disk before anything that relies on them.
    pub fn write_tombstones(&self, claims: &[Claim], reason: Option<&str>) -> Result<()> {
        if claims.is_empty() {
            return Ok(());
        }
        let (writer, ts) = (self.writer()?, format!("{:.3}", jiff::Timestamp::now()));
        let tombstones = self
            .progress
            .map(claims, |claim| turn::prepare(&claim.to_core(&ts, reason), writer.key.as_ref()))?;
        let appended = self.append_turns(&writer.owner.stream(TOMBSTONE_SOURCE)?, tombstones)?;
        self.sync()?;
        match appended.errors.into_iter().next() {
            Some(failure) => Err(failure.error),
            None => Ok(()),
        }
    }
}

/// Whether the line at `offset` really is the turn `id`. A forged one must not keep it out.
fn holds(stored: &mut JournalLines, offset: u64, line: &[u8], id: TurnId) -> Result<bool> {
    let Some(held) = stored.at(offset)? else { return Ok(false) };
    Ok(held.bytes == line || Turn::parse(held.bytes).is_ok_and(|held| held.id() == id))
}
