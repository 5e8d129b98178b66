//! The order in which each thread has been given out here, for readers who page through it.

use std::path::PathBuf;

use turnrecord_core::Digest;
use turnrecord_core::lineage::Served;

use super::cache::{self, Cached};
use crate::storage::Storage;

impl Cached for Served {
    const VERSION: u64 = 1;
}

fn path(storage: &Storage, thread: &str) -> PathBuf {
    storage.layout.derived("served").join(Digest::of(thread.as_bytes()).to_string())
}

pub fn load(storage: &Storage, thread: &str) -> Served {
    cache::load(&path(storage, thread)).unwrap_or_default()
}

/// A read-only record cannot remember, and its threads keep their order by time.
pub fn save(storage: &Storage, thread: &str, served: &Served) {
    let _ = cache::save(&path(storage, thread), served);
}
