//! The turn record as a library: every operation on a record, as a typed request and reply.
//!
//! [`open`] gives a record, and [`operations`] has what can be done with one. C, Python and Node
//! reach the same operations by name, through [`call`] and [`iterate`], and their types are
//! generated from the same declarations. So an option or a field exists in every language as soon
//! as it exists in one. [`compat`] gathers what is here only for programs written against the JS
//! reference, and for oats.
//!
//! ```
//! use turnrecord::{Batch, Progress, TurnFilters, operations};
//!
//! let (folder, progress) = (tempfile::tempdir().unwrap(), &Progress::default());
//! let record = turnrecord::open(Some(folder.path()), Some("desk"))?;
//! let notes = r#"[{"v": 1, "ts": "2026-02-22T10:00:00Z", "from": "desk", "kind": "note",
//!     "body": {"text": "Keep prices in cents"}, "provenance": {"source": "doc", "fidelity": "verbatim"}}]"#;
//! operations::append(&record, "desk~notes", Batch::parse(notes, progress)?, progress)?;
//!
//! let filters = TurnFilters { kind: Some("note".into()), ..TurnFilters::default() };
//! let page = operations::turns(&record, filters, progress)?;
//! assert_eq!(turnrecord::turn_text(page.turns[0].json()), "Keep prices in cents");
//! # Ok::<(), turnrecord::Error>(())
//! ```

// Each module uses only those above it.
mod reply;

mod reports;

pub mod batches;

mod declare;

mod forgetting;
mod requests;

pub mod compat;

pub mod operations;

mod calls;

use std::path::Path;
use std::time::Duration;

pub use batches::Batch;
pub use calls::{call, iterate};
pub use declare::{ArgumentKind, Declaration, Input};
pub use forgetting::ForgetOptions;
pub use reply::{Answer, Bytes, Form, Output, Reply, Report, Turns, listing};
pub use reports::MaybeTurn;
pub use requests::{
    AroundOptions, CaptureOptions, RestoreOptions, SyncOptions, TranscriptOptions, VerifyOptions,
    sources,
};
use turnrecord_core::bail;
pub use turnrecord_core::harness::turn_text;
pub use turnrecord_core::{Code, Error, Json, Problem, Result, Turn};
use turnrecord_store::Environment;
pub use turnrecord_store::{
    BundleOptions, ImportKind, ImportOptions, MissingOptions, OriginFilters, Progress, Record,
    ResumeOptions, SearchOptions, SessionOptions, Sort, ThreadOptions, TurnFilters,
};

/// The record in `root`, written as `owner`. With no `root` it is `$TURN_RECORD_ROOT`, or else
/// `~/.turn-record`.
///
/// An empty `root` is refused. It is most often a variable that was never set, and the caller who
/// meant to name a scratch folder must not get the real record.
pub fn open(root: Option<&Path>, owner: Option<&str>) -> Result<Record> {
    if root.is_some_and(|root| root.as_os_str().is_empty()) {
        bail!(
            InvalidArgument,
            "the root is empty; give a folder, or none at all for the usual one"
        );
    }
    Ok(Record::open(Environment::default().root(root)?).with_owner(owner))
}

/// A caller's number of seconds, for [`Record::with_lock_timeout`]. Infinity is for ever.
pub fn lock_timeout(seconds: f64) -> Result<Duration> {
    if seconds >= 0.0 {
        return Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    }
    bail!(InvalidArgument, "a lock's timeout is a number that is not negative")
}
