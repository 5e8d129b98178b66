//! What was said, whichever harness or messenger recorded it.

pub(crate) mod parts;

pub use parts::Part;
