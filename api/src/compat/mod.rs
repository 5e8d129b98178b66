//! What exists only for programs written against the JS reference, and for oats.

pub mod formats;
