//! Sync with an S3 bucket. `docs/sync.md` gives the layout and the formats.
//!
//! Each machine has a folder of immutable packs, each with a table of its pieces, and a head that
//! lists them. Pulling reads every head as a sender. Pushing makes this machine's folder mirror its
//! record, by the plan in [`turnrecord_core::plan::packs`].

// Each module uses only those above it.
mod limits;

mod text;

mod objects;

mod memory;

mod s3;

mod key;

mod envelope;

mod format;

mod cache;

mod access;

mod survey;

mod reader;

mod packer;

mod own;

mod upload;

mod publish;

mod transport;

pub use key::BucketKey;
pub use memory::MemoryObjects;
pub use objects::{Fetched, Listed, Objects, Stored};
pub use s3::BucketSettings;
pub use transport::{Bucket, Checked};
