//! Every tombstone in the record, found once and remembered with each journal's position.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use turnrecord_core::trust::tombstone;
use turnrecord_core::trust::tombstone::{Authority, Claim, Tombstones};
use turnrecord_core::{Result, StreamId, Turn};

use crate::Progress;
use crate::derived::{Derived, cache};
use crate::parallel::parallel_map;
use crate::storage::catalog::Catalog;
use crate::storage::journal::Position;

const CACHE: &str = "tombstones";

#[derive(Default, Serialize, Deserialize)]
pub struct TombstoneCache {
    streams: BTreeMap<StreamId, (Position, Vec<Claim>)>,
    #[serde(skip)]
    changed: bool,
}

impl TombstoneCache {
    pub fn into_tombstones(self, authority: Authority) -> Tombstones {
        Tombstones::new(
            authority,
            self.streams.into_iter().map(|(stream, (_, claims))| (stream, claims)),
        )
    }

    /// The tombstones in the streams that `count`.
    pub fn tombstones_in(
        &self,
        authority: Authority,
        count: impl Fn(&StreamId) -> bool,
    ) -> Tombstones {
        let streams =
            self.streams.iter().filter(|(stream, (_, claims))| !claims.is_empty() && count(stream));
        Tombstones::new(
            authority,
            streams.map(|(stream, (_, claims))| (stream.clone(), claims.clone())),
        )
    }

    /// Only what this machine wrote itself. `from` is a claim, and these alone may erase.
    pub fn own_tombstones(&self, authority: Authority) -> Tombstones {
        let owner = authority.owner.clone();
        self.tombstones_in(authority, |stream| Some(stream.owner()) == owner.as_deref())
    }

    /// Takes it as known that these journals hold no tombstone up to these positions.
    pub fn knowing_none_in<'s>(
        mut self,
        journals: impl Iterator<Item = (&'s StreamId, Position)>,
    ) -> Self {
        for (stream, position) in journals {
            if self.streams.get(stream).is_none_or(|(seen, _)| *seen != position) {
                self.streams.insert(stream.clone(), (position, Vec::new()));
                self.changed = true;
            }
        }
        self
    }

    /// Reads what `catalog` has that is new. A journal that cannot be read keeps the claims that
    /// it had, and is named by whatever reads it next.
    pub fn catch_up(
        &mut self,
        record: &Derived,
        catalog: &Catalog,
        progress: &Progress,
    ) -> Result<()> {
        if self
            .streams
            .iter()
            .map(|(stream, (seen, _))| (stream, &seen.state))
            .eq(&catalog.journals)
        {
            return Ok(());
        }
        self.changed = true;
        self.streams.retain(|stream, _| catalog.journals.contains_key(stream));
        let is_current = |stream: &StreamId, state| {
            self.streams.get(stream).is_some_and(|(seen, _)| seen.state == state)
        };
        let stale: Vec<_> = catalog
            .journals
            .iter()
            .filter(|(stream, state)| !is_current(stream, **state))
            .collect();
        let scans = parallel_map(&stale, |(stream, _)| {
            Some(((*stream).clone(), self.scan(record, stream, progress).ok()??))
        });
        self.streams.extend(scans.into_iter().flatten());
        progress.check()
    }

    fn scan(
        &self,
        record: &Derived,
        stream: &StreamId,
        progress: &Progress,
    ) -> Result<Option<(Position, Vec<Claim>)>> {
        let Some(journal) = record.storage.journal(stream)? else { return Ok(None) };
        let (start, mut claims) = match self.streams.get(stream) {
            Some((seen, claims)) if journal.continues(seen)? => (seen.end, claims.clone()),
            _ => (0, Vec::new()),
        };
        let mut lines = journal.lines_from(start);
        while let Some(line) = lines.next()? {
            progress.check()?;
            if tombstone::may_be_in(line.bytes) {
                claims.extend(Turn::parse(line.bytes).ok().as_ref().and_then(Claim::of));
            }
        }
        Ok(Some((journal.position()?, claims)))
    }
}

impl Derived {
    pub(crate) fn ledger(&self, catalog: &Catalog, progress: &Progress) -> Result<TombstoneCache> {
        self.refresh_ledger(self.cached_ledger(), catalog, progress)
    }

    pub(crate) fn cached_ledger(&self) -> TombstoneCache {
        cache::load(&self.layout.derived(CACHE)).unwrap_or_default()
    }

    pub(crate) fn refresh_ledger(
        &self,
        mut ledger: TombstoneCache,
        catalog: &Catalog,
        progress: &Progress,
    ) -> Result<TombstoneCache> {
        ledger.catch_up(self, catalog, progress)?;
        if ledger.changed {
            // A read-only record is searched again each time.
            let _ = cache::save(&self.layout.derived(CACHE), &ledger);
        }
        Ok(ledger)
    }

    pub(crate) fn drop_ledger(&self) -> Result<()> {
        crate::fs::remove_file(&self.layout.derived(CACHE))
    }
}
