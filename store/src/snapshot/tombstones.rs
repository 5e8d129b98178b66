//! A snapshot's tombstones. They are loaded only where one may apply.

use std::borrow::Cow;
use std::iter;
use std::ops::RangeInclusive;
use std::sync::Arc;

use turnrecord_core::trust::{Tombstones, digests_of, is_tombstone_stream};
use turnrecord_core::{Digest, Result, StreamId, Turn};

use super::{Snapshot, take};
use crate::derived::TombstoneCache;
use crate::storage::Catalog;

impl Snapshot<'_> {
    /// A tombstone may stand in any stream.
    pub(super) fn whole_catalog(&self) -> Result<Cow<'_, Catalog>> {
        if self.is_partial {
            return self.store.storage.catalog().map(Cow::Owned);
        }
        Ok(Cow::Borrowed(&self.catalog))
    }

    pub fn tombstone_cache(&self) -> Result<&TombstoneCache> {
        let load = || {
            let storage = &self.store.storage;
            let mut cache =
                take(&self.loaded_cache).unwrap_or_else(|| TombstoneCache::load(storage));
            cache.catch_up(storage, &*self.whole_catalog()?, self.progress)?;
            cache.save(storage);
            Ok(cache)
        };
        self.tombstone_cache.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    pub fn tombstones(&self) -> Result<&Tombstones> {
        self.shared_tombstones().map(Arc::as_ref)
    }

    /// The tombstones, for a writer that needs them for longer than a snapshot lasts.
    pub fn shared_tombstones(&self) -> Result<&Arc<Tombstones>> {
        let load = || {
            let (cache, policy) = (self.tombstone_cache()?, self.store.settings.policy()?);
            let memory = self.store.memory.get();
            if let Some(known) = cache.saved().and_then(|saved| memory.tombstones(saved, &policy)) {
                return Ok(known);
            }
            let record = (&self.store.storage, &*self.whole_catalog()?);
            let tombstones = Arc::new(cache.tombstones(record, policy, self.progress)?);
            if let Some(saved) = cache.saved() {
                memory.remember_tombstones(saved, tombstones.clone());
            }
            Ok(tombstones)
        };
        self.tombstones.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    /// The tombstones, unless none of them names a digest within any of `digests`.
    pub fn tombstones_naming(
        &self,
        digests: impl IntoIterator<Item = RangeInclusive<Digest>>,
    ) -> Result<Option<&Tombstones>> {
        if self.tombstones.get().is_none()
            && let Some(saved) = self.tombstone_cache()?.saved()
            && saved.may_name(&self.store.storage, digests) == Ok(false)
        {
            return Ok(None);
        }
        self.tombstones().map(Some)
    }

    /// Whether a tombstone hides `turn`.
    pub fn hides(&self, turn: &Turn<'_>) -> Result<bool> {
        // The digests take a hash of the turn's line, which only a table of tombstones needs.
        let digests = iter::once_with(|| digests_of(turn)).flatten();
        let tombstones = self.tombstones_naming(digests.map(|digest| digest..=digest))?;
        Ok(tombstones.is_some_and(|tombstones| tombstones.hides(turn)))
    }

    /// Fails while one of this machine's tombstones is damaged, or was sealed and is missing.
    pub fn require_sound_tombstones(&self) -> Result<()> {
        let policy = self.store.settings.policy()?;
        let is_own = |stream: &StreamId| is_tombstone_stream(stream) && policy.owns(stream);
        let mut faults = self.broken_tombstones()?;
        // Most records have none, and a pass with nothing new need then not load their cache.
        if self.catalog.journals.keys().any(is_own) {
            faults.extend(self.tombstone_cache()?.problems());
        }
        faults.retain(|problem| problem.subject.parse().is_ok_and(|stream| is_own(&stream)));
        faults.first().map_or(Ok(()), |problem| Err(problem.to_error()))
    }

    /// Fails unless all of this machine's tombstones are here and sound. A new stream could
    /// otherwise hold again what one of them has erased.
    pub fn require_own_tombstones(&self) -> Result<()> {
        let check = || {
            self.require_sound_tombstones().map_err(|error| error.about("no new stream is begun"))
        };
        self.own_tombstones.get_or_init(check).clone()
    }

    /// The revisions that have lost lines from their end, each with its thread.
    pub fn cut_short(&self) -> Result<&[(StreamId, String)]> {
        if self.tombstone_cache()?.saved().is_some_and(|saved| !saved.has_cut_short) {
            return Ok(&[]);
        }
        Ok(self.tombstones()?.cut_short())
    }
}
