//! The store, driven through `Record` on scratch folders.

mod appending;
mod bundles;
mod capturing;
mod conversations;
mod damage;
mod erasing;
mod finding;
mod forgetting;
mod ignoring;
mod layers;
mod listing;
mod long_sessions;
#[path = "../common/machine.rs"]
mod machine;
mod messages;
mod mishaps;
mod quick_passes;
mod reading;
mod restoring;
mod sealing;
mod secrets;
mod serving;
mod side_files;
mod syncing;
mod trusting;
mod verifying;
mod versions;
