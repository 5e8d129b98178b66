//! What the command and every binding share.
//!
//! [`open`] gives a record as each of them chooses one. [`calls`] reaches its operations by name,
//! with JSON in and out, so that an option or a field exists in every language as soon as it exists
//! in one. [`compat`] gathers what is here only for programs written against the JS reference, and
//! for oats.

// Each module uses only those above it.
mod reply;

mod requests;

pub mod compat;

pub mod calls;

use std::path::Path;

pub use reply::Reply;
pub use requests::sources;
use turnrecord_core::{Result, bail};
use turnrecord_store::{Environment, Record};

/// The record in `root`, written as `owner`. With no `root` it is `$TURN_RECORD_ROOT`, or else
/// `~/.turn-record`.
///
/// An empty `root` is refused. It is most often a variable that was never set, and the caller who
/// meant to name a scratch folder must not get the real record.
pub fn open(root: Option<&Path>, owner: Option<&str>) -> Result<Record> {
    let record = match root {
        Some(root) if root.as_os_str().is_empty() => {
            bail!(
                InvalidArgument,
                "the root is empty; give a folder, or none at all for the usual one"
            )
        }
        Some(root) => Record::open(root),
        None => Record::open(Environment::default().default_root()?),
    };
    Ok(record.with_owner(owner))
}
