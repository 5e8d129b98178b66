//! What a request to forget reaches, and the claims that it makes.
//!
//! The store goes through the journals, and asks of each line what it has [`Reached`]: by
//! [`matching`] a secret, by a [`Scope`] of threads and age, or as a copy of what is already
//! [`Chosen`]. Each turn gives one claim, and [`in_bulk`] joins those into few tombstones.

// Each module uses only those above it.
mod reach;

mod copies;

mod reason;

mod bulk;

pub use self::bulk::{Bulk, in_bulk};
pub use self::copies::{Chosen, earlier_attempts};
pub use self::reach::{Breadth, Reached, Scope, Threads, claim_for, matching};
pub use self::reason::Reason;
