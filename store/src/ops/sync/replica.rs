//! One side of a sync.

use std::sync::OnceLock;

use turnrecord_core::trust::tombstone::Authority;
use turnrecord_core::{Result, StreamId};

use crate::Progress;
use crate::derived::tombstones::TombstoneCache;
use crate::fs::{Unsynced, not_regular};
use crate::storage::catalog::Catalog;
use crate::store::Store;
use crate::transaction::generations::Erasers;

pub struct Replica {
    pub record: Store,
    pub authority: Authority,
    pub catalog: Catalog,
    pub erasers: Erasers,
    pub unsynced: Unsynced,
    /// Set once a diverged copy has gone to its quarantine.
    pub quarantined: OnceLock<()>,
    /// The owner whose streams no other copy may extend or retire here.
    guarded: Option<String>,
    ledger: TombstoneCache,
}

impl Replica {
    pub fn local(record: &Store, recover: bool, progress: &Progress) -> Result<Self> {
        let authority = record.settings.authority()?;
        let guarded = authority.owner.clone().filter(|_| !recover);
        Self::open(
            record.clone(),
            authority,
            guarded,
            record.derived.ledger(&record.storage.catalog()?, progress)?,
            progress,
        )
    }

    pub fn other(
        record: Store,
        local: &Self,
        local_owner: &str,
        progress: &Progress,
    ) -> Result<Self> {
        let inside = [
            "streams",
            "objects",
            "objects/sha256",
            "quarantine",
            "index",
            "index/turnrecord",
            "index/turnrecord/search",
        ];
        let odd = |name: &str, is_folder| {
            let path = record.layout.root().join(name);
            path.symlink_metadata()
                .is_ok_and(|found| if is_folder { !found.is_dir() } else { !found.is_file() })
                .then_some(path)
        };
        if let Some(path) = inside
            .into_iter()
            .find_map(|name| odd(name, true))
            .or_else(|| odd("config.json", false))
        {
            return Err(not_regular(&path));
        }
        // A folder with no settings only carries the record, and a copy of ours has no say over it.
        let config = record.settings.config()?;
        let guarded = config.owner.clone().filter(|owner| owner != local_owner);
        let authority = match config.owner {
            Some(_) => Authority {
                owner: config.owner,
                record_owner: config.record_owner.or(local.authority.record_owner.clone()),
            },
            None => local.authority.clone(),
        };
        // What it has derived is not trusted either, so its tombstones are found afresh.
        Self::open(record, authority, guarded, TombstoneCache::default(), progress)
    }

    fn open(
        record: Store,
        authority: Authority,
        guarded: Option<String>,
        ledger: TombstoneCache,
        progress: &Progress,
    ) -> Result<Self> {
        let (catalog, unsynced, quarantined) = Default::default();
        let erasers = Erasers::new(&TombstoneCache::default(), authority.clone());
        let mut replica =
            Self { record, authority, catalog, erasers, unsynced, quarantined, guarded, ledger };
        replica.refresh(progress).map(|()| replica)
    }

    /// Puts what has arrived on disk, and takes it into account.
    pub fn refresh(&mut self, progress: &Progress) -> Result<()> {
        self.unsynced.sync()?;
        self.catalog = self.record.storage.catalog()?;
        self.ledger.catch_up(&self.record.derived, &self.catalog, progress)?;
        self.erasers = Erasers::new(&self.ledger, self.authority.clone());
        Ok(())
    }

    pub fn may_change(&self, stream: &StreamId) -> bool {
        self.guarded.as_deref() != Some(stream.owner())
    }

    /// Whether the stream's place is taken by something that is not followed, such as a symlink.
    pub fn refuses(&self, stream: &StreamId) -> bool {
        self.catalog.problems.iter().any(|problem| problem.subject == stream.as_str())
    }
}
