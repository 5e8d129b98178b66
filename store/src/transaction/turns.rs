//! Appending turns to a stream of this machine's, each id once.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;
use turnrecord_core::messages::rows::Failure;
use turnrecord_core::plan::forget::in_bulk;
use turnrecord_core::trust::{Claim, TOMBSTONE_SOURCE};
use turnrecord_core::turn::{self, Prepared};
use turnrecord_core::{ObjectRef, Result, StreamId, TurnId};

use super::Transaction;
use super::unique::barred_among;
use crate::snapshot;
use crate::storage::missing_object;

/// What became of a batch.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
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
    /// Appends to the current generation of `name` the turns that it lacks and never had erased,
    /// and puts them on disk. Those of `objects` that one of them refers to are stored first.
    pub fn append_turns(
        &self,
        name: &StreamId,
        turns: Vec<Result<Prepared>>,
        objects: &[impl AsRef<[u8]>],
    ) -> Result<Appended> {
        let with_objects: Vec<_> =
            turns.iter().flatten().filter(|turn| turn.object.is_some()).collect();
        let forgotten = self.store_objects(&with_objects, objects)?;
        let (mut report, mut accepted) = (Appended::default(), Vec::with_capacity(turns.len()));
        for (index, turn) in turns.into_iter().enumerate() {
            let id = turn.and_then(|turn| {
                let id = turn.id;
                if !forgotten.contains(&id) {
                    accepted.push(self.with_its_object(turn)?);
                }
                Ok(id)
            });
            report.ids.push(id.as_ref().ok().copied());
            report.errors.extend(id.err().map(|error| Failure { index, error }));
        }
        if !accepted.is_empty() {
            report.appended = self.append_in_group(name, accepted)?;
        }
        report.duplicates = report.ids.len() - report.errors.len() - report.appended;
        Ok(report)
    }

    /// Stores those of `objects` that `turns` refer to. A forgotten turn may be offered again, and
    /// must not bring its object back: the ids of such turns are returned.
    fn store_objects(
        &self,
        turns: &[&Prepared],
        objects: &[impl AsRef<[u8]>],
    ) -> Result<HashSet<TurnId>> {
        if turns.is_empty() {
            return Ok(HashSet::new());
        }
        self.keep_objects()?;
        let mut wanted: HashSet<_> = turns.iter().filter_map(|turn| turn.object).collect();
        let named = objects.iter().map(|bytes| (ObjectRef::of(bytes.as_ref()), bytes.as_ref()));
        let mut named =
            self.without_forgotten(named.filter(|(object, _)| wanted.remove(object)).collect())?;
        let forgotten = snapshot::read_without_index(self.store, self.progress, |snapshot| {
            barred_among(snapshot, turns)
        })?;
        let kept = turns.iter().filter(|turn| !forgotten.contains(&turn.id));
        wanted = kept.filter_map(|turn| turn.object).collect();
        named.retain(|(object, _)| wanted.contains(object));
        self.put_objects(&named)?;
        Ok(forgotten)
    }

    /// `objects` without those that were forgotten, or hold a credential that was. A tombstone then
    /// names each of those, so that a turn whose body it is counts as forgotten and not as broken.
    pub fn without_forgotten<'o>(
        &self,
        mut objects: Vec<(ObjectRef, &'o [u8])>,
    ) -> Result<Vec<(ObjectRef, &'o [u8])>> {
        if objects.is_empty() {
            return Ok(objects);
        }
        let tombstones = snapshot::read_without_index(self.store, self.progress, |snapshot| {
            let digests = objects.iter().map(|(object, _)| object.0..=object.0);
            snapshot
                .tombstones_naming(digests)?
                .map(|_| snapshot.shared_tombstones().cloned())
                .transpose()
        })?;
        let Some(tombstones) = tombstones else { return Ok(objects) };
        let mut claims = Vec::new();
        for (object, _) in
            objects.extract_if(.., |(object, bytes)| tombstones.bars_object(*object, bytes))
        {
            claims.push(Claim::against_object(object, &self.writer()?.owner));
        }
        claims.retain(|claim| !tombstones.has_claimed(claim));
        self.write_tombstones(&in_bulk(claims), None)?;
        Ok(objects)
    }

    fn with_its_object(&self, turn: Prepared) -> Result<Prepared> {
        match turn.object {
            Some(object) if !self.storage().has_object(object) => {
                Err(missing_object(object).under("ref").under("body"))
            }
            _ => Ok(turn),
        }
    }

    /// Writes `claims` as tombstones, and puts them on disk before anything that relies on them.
    pub fn write_tombstones(&self, claims: &[Claim], reason: Option<&str>) -> Result<()> {
        if claims.is_empty() {
            return Ok(());
        }
        let (writer, ts) = (self.writer()?, format!("{:.3}", jiff::Timestamp::now()));
        let key = self.store.settings.machine_key()?;
        let stream = writer.owner.stream(TOMBSTONE_SOURCE)?;
        let mut rest = claims;
        while !rest.is_empty() {
            let batch;
            (batch, rest) = rest.split_at(first_batch(rest));
            let prepare = |claim: &Claim| turn::prepare(&claim.to_core(&ts, reason), Some(&key));
            let appended =
                self.append_turns(&stream, self.progress.map(batch, prepare)?, &[""; 0])?;
            if let Some(failure) = appended.errors.into_iter().next() {
                return Err(failure.error);
            }
        }
        Ok(())
    }
}

/// How many of `claims` to write at once. A link takes a hundred bytes in a tombstone's line.
fn first_batch(claims: &[Claim]) -> usize {
    const MOST_LINKS: usize = 40_000;
    let mut links = 0;
    let is_full = |claim: &Claim| {
        links += claim.targets.len();
        links >= MOST_LINKS
    };
    claims.iter().position(is_full).map_or(claims.len(), |last| last + 1)
}
