//! Keeping a record whole and private across machines and crashes.

mod compact;
mod forget;
mod repair;
mod retire;
mod scan;
mod sync;
mod verify;

pub use compact::Compacted;
pub use forget::{ForgetOptions, Forgotten, ForgottenTurn};
pub use sync::{Synced, Transfer};
pub use verify::Verified;
