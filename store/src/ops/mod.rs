//! One file for each operation.

pub mod append;
pub mod capture;
pub mod compact;
pub mod forget;
pub mod import;
pub mod lookup;
pub mod raw;
pub mod repair;
pub mod restore;
pub mod search;
pub mod sessions;
pub mod status;
pub mod sync;
pub mod thread;
pub mod verify;
pub mod window;

pub use thread::{Order, Thread};
