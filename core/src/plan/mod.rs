//! Decisions that change a record. Each is a pure function, and the store carries it out.

pub mod capture;
pub mod repair;
pub mod sync;
