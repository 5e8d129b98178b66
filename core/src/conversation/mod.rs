//! What was said, whichever harness or messenger recorded it.

pub(crate) mod parts;
mod role;

pub use parts::Part;
pub use role::Role;
