//! Caches and the index.

pub mod cache;
pub mod cursors;
pub mod index;
pub mod tombstones;

use crate::layout::Layout;
use crate::storage::Storage;

/// All that can be rebuilt from the journals.
#[derive(Clone)]
pub struct Derived {
    pub layout: Layout,
    pub storage: Storage,
}
