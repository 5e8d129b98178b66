//! The store, driven through `Record` on scratch folders.

mod appending;
mod capturing;
mod erasing;
#[path = "../common/machine.rs"]
mod machine;
mod reading;
mod restoring;
mod syncing;
mod verifying;
