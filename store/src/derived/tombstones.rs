//! Every tombstone in the record, found once and remembered with each journal's position.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use turnrecord_core::trust::{Claim, Policy, Tombstones, is_tombstone_stream, may_hold_tombstone};
use turnrecord_core::turn::damage::Tail;
use turnrecord_core::turn::journal::Entry;
use turnrecord_core::{Code, Problem, Result, StreamId, bail, error};

use super::cache::{self, Cached};
use super::claims::{self, Claims, SavedClaims};
use crate::fs::{create_folder, remove_file};
use crate::parallel::parallel_map;
use crate::progress::Progress;
use crate::storage::{Catalog, FolderLock, Position, Storage};

/// How far each journal has been searched for tombstones, and what was found.
#[derive(Default, Serialize, Deserialize)]
pub struct TombstoneCache {
    streams: BTreeMap<StreamId, Scanned>,
    /// The claims, unless there are none or they are `unsaved`.
    saved: Option<SavedClaims>,
    #[serde(skip)]
    unsaved: Option<Claims>,
    #[serde(skip)]
    is_changed: bool,
}

impl Cached for TombstoneCache {
    const VERSION: u64 = 8;
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Scanned {
    position: Position,
    has_claims: bool,
    /// In a stream of tombstones, where the first line starts that cannot be read.
    damage: Option<u64>,
}

/// What one journal has gained.
struct Scan {
    scanned: Scanned,
    claims: Vec<Claim>,
    /// Whether the claims that were known of it still hold.
    continues: bool,
}

const FILE: &str = "journals";

impl TombstoneCache {
    pub fn load(storage: &Storage) -> Self {
        cache::load(&claims::folder(storage).join(FILE)).unwrap_or_default()
    }

    /// Saves what has changed, unless another process is doing so. A read-only record is only
    /// searched again each time.
    pub fn save(&mut self, storage: &Storage) {
        if self.is_changed {
            let _ = self.write(&claims::folder(storage));
        }
    }

    fn write(&mut self, folder: &Path) -> Result<()> {
        create_folder(folder)?;
        let Some(_lock) = FolderLock::try_take(folder)? else { return Ok(()) };
        if let Some(claims) = self.unsaved.as_ref().filter(|claims| !claims.0.is_empty()) {
            self.saved = Some(SavedClaims::write(folder, claims)?);
        }
        (self.unsaved, self.is_changed) = (None, false);
        let needed = self.saved.iter().flat_map(SavedClaims::file_names);
        // Another process has saved newer claims in place of those that we loaded.
        if needed.clone().any(|name| !folder.join(name).exists()) {
            return Ok(());
        }
        cache::save(&folder.join(FILE), self)?;
        cache::keep_only(folder, needed.chain([FILE]))
    }

    pub fn purge(storage: &Storage) -> Result<()> {
        remove_file(&claims::folder(storage).join(FILE))
    }

    /// The claims on disk, if that is where they are.
    pub fn saved(&self) -> Option<&SavedClaims> {
        self.saved.as_ref()
    }

    /// Whether the claims, if there are any, are on disk.
    pub fn is_saved(&self) -> bool {
        self.unsaved.is_none()
    }

    /// Whether its claims are on disk, and are those of `earlier`.
    pub fn has_same_claims(&self, earlier: &Self) -> bool {
        let [now, then] = [self, earlier].map(|it| it.saved.as_ref().map(|saved| &saved.file_name));
        self.is_saved() && now == then
    }

    pub fn has_claims_in(&self, stream: &StreamId) -> bool {
        self.streams.get(stream).is_some_and(|seen| seen.has_claims)
    }

    /// The same claims and damage, for a reader that will not catch up.
    pub fn without_clean_journals(mut self) -> Self {
        self.streams.retain(|_, seen| seen.has_claims || seen.damage.is_some());
        self
    }

    /// The damaged streams of tombstones. Any read may be wrong while there is one.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (stream, offset) in
            self.streams.iter().filter_map(|(stream, seen)| Some((stream, seen.damage?)))
        {
            let damage = error!(
                CorruptJournal,
                "the tombstone at byte {offset} is damaged, and whatever it may name is hidden; \
                 `turn-record sync` mends it from a sound replica, or else `verify --repair`"
            );
            problems.push(Problem::new(stream, &damage));
        }
        problems
    }

    fn claims(&self, storage: &Storage) -> Option<Claims> {
        match &self.saved {
            Some(saved) => saved.load(storage),
            None => Some(self.unsaved.clone().unwrap_or_default()),
        }
    }

    /// Every claim, ready to be asked. The cache must have caught up with `catalog`.
    pub fn tombstones(
        &self,
        (storage, catalog): (&Storage, &Catalog),
        policy: Policy,
        progress: &Progress,
    ) -> Result<Tombstones> {
        let claims = match self.claims(storage) {
            Some(claims) => claims,
            None => {
                let (mut cache, claims) = Self::recover(storage, catalog, progress)?;
                cache.save(storage);
                claims
            }
        };
        Ok(Tombstones::new(policy, claims.0))
    }

    /// For a cache whose claims cannot be loaded. Most often another process has saved newer ones.
    /// If not, every journal is searched again.
    fn recover(
        storage: &Storage,
        catalog: &Catalog,
        progress: &Progress,
    ) -> Result<(Self, Claims)> {
        let mut cache = Self::load(storage);
        match cache.claims(storage) {
            Some(claims) => cache.replace_claims(claims),
            None => cache = Self::default(),
        }
        cache.catch_up(storage, catalog, progress)?;
        let claims = cache.unsaved.clone().unwrap_or_default();
        Ok((cache, claims))
    }

    fn replace_claims(&mut self, claims: Claims) {
        (self.saved, self.unsaved) = (None, Some(claims));
    }

    /// Takes it as known that the journal of `stream` holds no tombstone up to `position`.
    pub fn note_none_in(&mut self, stream: &StreamId, position: Position) {
        let is_known = self
            .streams
            .get(stream)
            .is_some_and(|seen| seen.position == position || seen.has_claims);
        if !is_known && !is_tombstone_stream(stream) {
            self.streams.insert(stream.clone(), Scanned { position, ..Scanned::default() });
            self.is_changed = true;
        }
    }

    /// Reads what `catalog` has that is new.
    ///
    /// A stream of tombstones that cannot be read is an error, since going on would show what was
    /// forgotten. Any other keeps the claims that it had, and is named by whatever reads it next.
    pub fn catch_up(
        &mut self,
        storage: &Storage,
        catalog: &Catalog,
        progress: &Progress,
    ) -> Result<()> {
        if let Some((_, problem)) =
            catalog.unreadable.iter().find(|(stream, _)| is_tombstone_stream(stream))
        {
            return Err(problem.to_error());
        }
        if self
            .streams
            .iter()
            .map(|(stream, seen)| (stream, &seen.position.state))
            .eq(&catalog.journals)
        {
            return Ok(());
        }
        self.is_changed = true;
        let mut stale = Vec::new();
        for (stream, state) in &catalog.journals {
            if self.streams.get(stream).is_none_or(|seen| seen.position.state != *state) {
                stale.push(stream);
            }
        }
        let scans = parallel_map(&stale, |stream| self.scan(storage, stream, progress));
        let mut found = Vec::new();
        for (stream, scan) in stale.into_iter().zip(scans) {
            match scan {
                Ok(scan) => found.push((stream, scan)),
                Err(error)
                    if is_tombstone_stream(stream)
                        || matches!(error.code(), Code::Cancelled | Code::Changed) =>
                {
                    return Err(error);
                }
                Err(_) => {}
            }
        }
        let exists = |stream: &StreamId| {
            catalog.journals.contains_key(stream) || catalog.unreadable.contains_key(stream)
        };
        let had_claims = |stream| self.has_claims_in(stream);
        let changes_claims =
            self.streams.iter().any(|(stream, seen)| seen.has_claims && !exists(stream))
                || found.iter().any(|(stream, scan)| {
                    !scan.claims.is_empty() || (!scan.continues && had_claims(*stream))
                });
        if changes_claims {
            let Some(mut claims) = self.unsaved.take().or_else(|| self.claims(storage)) else {
                (*self, _) = Self::recover(storage, catalog, progress)?;
                return Ok(());
            };
            for (stream, scan) in &mut found {
                let mut kept =
                    claims.0.remove(*stream).filter(|_| scan.continues).unwrap_or_default();
                kept.append(&mut scan.claims);
                claims.0.insert((*stream).clone(), kept);
            }
            claims.0.retain(|stream, claims| exists(stream) && !claims.is_empty());
            self.replace_claims(claims);
        }
        self.streams.retain(|stream, _| exists(stream));
        self.streams.extend(found.into_iter().map(|(stream, scan)| (stream.clone(), scan.scanned)));
        Ok(())
    }

    fn scan(&self, storage: &Storage, stream: &StreamId, progress: &Progress) -> Result<Scan> {
        let Some(journal) = storage.journal(stream)? else {
            bail!(Changed, "stream {stream} was compacted while it was being read");
        };
        let (mut scanned, continues) = match self.streams.get(stream) {
            Some(seen) if seen.damage.is_none() && journal.continues(&seen.position)? => {
                (seen.clone(), true)
            }
            _ => (Scanned::default(), false),
        };
        let mut claims = Vec::new();
        let holds_only_tombstones = is_tombstone_stream(stream);
        let mut lines = journal.lines_from(scanned.position.end);
        while let Some(line) = lines.next()? {
            progress.check()?;
            if !holds_only_tombstones && !may_hold_tombstone(line.bytes) {
                continue;
            }
            match Entry::read(line.bytes) {
                Entry::Turn(turn) => claims.extend(Claim::of(&turn)),
                Entry::Rejected(_) | Entry::Garbage if holds_only_tombstones => {
                    scanned.damage.get_or_insert(line.offset);
                    claims.push(Claim::salvaged(line.bytes, stream.owner()));
                }
                _ => {}
            }
        }
        if holds_only_tombstones && journal.tail()? == Some(Tail::Damaged) {
            scanned.damage.get_or_insert(journal.end);
            claims.push(Claim::salvaged(&journal.tail_bytes()?, stream.owner()));
        }
        scanned.position = journal.position()?;
        scanned.has_claims |= !claims.is_empty();
        Ok(Scan { scanned, claims, continues })
    }
}
