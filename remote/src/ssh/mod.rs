//! Sync with another machine, over one run of the system's `ssh` with `turn-record serve` at the
//! far end. `docs/sync.md` describes the protocol.
//!
//! Once the two have greeted each other, each is a `Sender` to the other. Neither trusts what the
//! other says: every size and every wait has a limit.

// Each module uses only those above it.
mod frames;

mod link;

mod groups;

mod messages;

mod asking;

mod answering;

mod trusting;

mod server;

mod diagnosis;

mod process;

mod connection;

#[cfg(test)]
mod tests;

pub use self::connection::Connection;
pub use self::link::Patience;
pub use self::messages::Place;
pub use self::process::{Dialling, check_program};
pub use self::server::{Server, serve};
pub(crate) use self::trusting::check_distinct;
