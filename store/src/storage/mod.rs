//! Journals, objects and locks.

pub mod catalog;
pub mod journal;
pub mod lines;
pub mod lock;
pub mod objects;
pub mod scan;
