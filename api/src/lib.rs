//! The calls that the command and every binding share.

pub mod calls;
pub mod compat;
