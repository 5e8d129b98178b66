//! Every tombstone in the record, found once and remembered with each journal's position.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use turnrecord_core::tombstone::{self, Authority, Claim, Tombstones};
use turnrecord_core::{Result, StreamId, Turn};

use crate::catalog::Catalog;
use crate::files::{Problem, set_aside};
use crate::journal::Position;
use crate::{Job, Record, cache, parallel_map};

const CACHE: &str = "tombstones";

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    streams: BTreeMap<StreamId, (Position, Vec<Claim>)>,
    /// Journals that could not be searched for tombstones.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

impl Ledger {
    pub fn tombstones(&self, authority: Authority) -> Tombstones {
        self.tombstones_in(authority, |_| true)
    }

    /// Only what this machine wrote itself. `from` is a claim, and these alone may erase.
    pub fn own_tombstones(&self, authority: Authority) -> Tombstones {
        let owner = authority.owner.clone();
        self.tombstones_in(authority, |stream| Some(stream.owner()) == owner.as_deref())
    }

    fn tombstones_in(
        &self,
        authority: Authority,
        counts: impl Fn(&StreamId) -> bool,
    ) -> Tombstones {
        let mut tombstones = Tombstones::new(authority);
        for (stream, (_, claims)) in self.streams.iter().filter(|(stream, _)| counts(stream)) {
            claims.iter().for_each(|claim| tombstones.add(claim.clone(), stream));
        }
        tombstones
    }

    /// Reads what `catalog` has that is new. Returns whether there was any.
    pub fn catch_up(&mut self, record: &Record, catalog: &Catalog, job: &Job) -> Result<bool> {
        let known = self.streams.len();
        self.streams.retain(|stream, _| catalog.journals.contains_key(stream));
        let is_current = |stream: &StreamId, stamp| {
            self.streams.get(stream).is_some_and(|(seen, _)| seen.stamp == stamp)
        };
        let stale: Vec<_> = catalog
            .journals
            .iter()
            .filter(|(stream, stamp)| !is_current(stream, **stamp))
            .collect();
        let changed = known != self.streams.len() || !stale.is_empty();
        let scans = parallel_map(&stale, |(stream, _)| self.scan(record, stream, job));
        for ((stream, _), scan) in stale.into_iter().zip(scans) {
            if let Some(scanned) = set_aside(scan, stream, &mut self.problems)?.flatten() {
                self.streams.insert(stream.clone(), scanned);
            }
        }
        Ok(changed)
    }

    fn scan(
        &self,
        record: &Record,
        stream: &StreamId,
        job: &Job,
    ) -> Result<Option<(Position, Vec<Claim>)>> {
        let Some(journal) = record.journal(stream)? else { return Ok(None) };
        let (start, mut claims) = match self.streams.get(stream) {
            Some((seen, claims)) if journal.continues(seen)? => (seen.end, claims.clone()),
            _ => (0, Vec::new()),
        };
        let mut lines = journal.lines_from(start);
        while let Some(line) = lines.next()? {
            job.check()?;
            if tombstone::may_be_in(line.bytes) {
                claims.extend(Turn::parse(line.bytes).ok().as_ref().and_then(Claim::of));
            }
        }
        Ok(Some((journal.position()?, claims)))
    }
}

impl Record {
    pub(crate) fn ledger(&self, catalog: &Catalog, job: &Job) -> Result<Ledger> {
        let mut ledger: Ledger = cache::load(&self.derived(CACHE)).unwrap_or_default();
        if ledger.catch_up(self, catalog, job)? {
            // A read-only record is searched again each time.
            let _ = cache::save(&self.derived(CACHE), &ledger);
        }
        Ok(ledger)
    }

    /// The tombstones of the record as it is now.
    pub(crate) fn tombstones(&self, job: &Job) -> Result<Tombstones> {
        Ok(self.ledger(&self.catalog()?, job)?.tombstones(self.authority()?))
    }

    pub(crate) fn drop_ledger(&self) -> Result<()> {
        crate::files::remove_file(&self.derived(CACHE))
    }
}
