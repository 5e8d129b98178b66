//! Two-way merge with another replica, which is not trusted.
//!
//! Objects go first, so that no line arrives before them. Then go the newest generations and their
//! tombstones, which decide about the older generations: those are retired, or merged in turn.

mod target;

mod replica;

mod streams;

mod objects;

mod authority;

mod pair;

mod copy;

pub use self::copy::merge_copy;
pub use self::pair::{Synced, sync};
pub use self::replica::Transfer;
