//! Caches and the index.

pub mod cache;
pub mod cursors;
pub mod index;
pub mod tombstones;
