//! The store, driven through `Record` on scratch folders.

mod appending;
mod capturing;
mod corpus;
mod erasing;
mod machine;
mod reading;
mod restoring;
mod simulation;
mod syncing;
mod verifying;
