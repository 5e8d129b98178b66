//! What may be kept and shown: ignore rules, tombstones, and who has the authority to write one.

mod effective;
pub mod ignore;
mod secret;
pub mod tombstone;

pub use effective::{Effective, effective, is_better_copy, is_erasable};
pub use secret::Secret;
