//! The files that capture reads.

pub mod discover;
pub mod transcript;
