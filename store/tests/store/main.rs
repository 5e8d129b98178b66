//! The store, driven through `Record` on scratch folders.

mod appending;
mod capturing;
mod damage;
mod erasing;
mod layers;
#[path = "../common/machine.rs"]
mod machine;
mod mishaps;
mod reading;
mod restoring;
mod syncing;
mod verifying;
mod versions;
