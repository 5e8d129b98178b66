//! Which side files, names and titles capture has dealt with. This only saves work: whatever is
//! not noted here is compared with the record.

use std::collections::HashSet;
use std::hash::{Hash, Hasher as _};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use turnrecord_core::{Owner, Result, StreamId};
use xxhash_rust::xxh3::Xxh3Default;

use super::cache::{self, Cached};
use crate::fs::remove_file;
use crate::storage::{Catalog, Position, Storage};

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct FilesSeen {
    /// A [`key_of`] each thing, as it was when it was dealt with.
    pub keys: HashSet<u64>,
    /// How far the streams of files went then.
    pub journals: Vec<(StreamId, Position)>,
}

impl Cached for FilesSeen {
    const VERSION: u64 = 1;
}

pub fn key_of(thing: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    thing.hash(&mut hasher);
    hasher.finish()
}

fn path(storage: &Storage, owner: &Owner) -> PathBuf {
    storage.layout.derived(&format!("files-{owner}"))
}

impl FilesSeen {
    /// What was saved, if the journals still hold all that they held then.
    pub fn load(storage: &Storage, owner: &Owner, catalog: &Catalog) -> Self {
        let has_only_grown = |(stream, seen): &(StreamId, Position)| {
            catalog.journals.get(stream) == Some(&seen.state)
                || matches!(storage.journal(stream), Ok(Some(it)) if it.continues(seen) == Ok(true))
        };
        let saved = cache::load::<Self>(&path(storage, owner));
        saved.filter(|saved| saved.journals.iter().all(has_only_grown)).unwrap_or_default()
    }

    /// If this fails, the next pass compares again, and that is all.
    pub fn save(&self, storage: &Storage, owner: &Owner) {
        let _ = cache::save(&path(storage, owner), self);
    }

    /// Has the next pass compare everything.
    pub fn reset(storage: &Storage, owner: &Owner) -> Result<()> {
        remove_file(&path(storage, owner))
    }
}
