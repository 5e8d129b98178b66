//! The turn record on disk, behind one [`Record`]. This crate moves bytes; `turnrecord-core`
//! makes the decisions.
//!
//! No thread, index writer or lock outlives a call, so a host may fork between calls.
//!
//! ```
//! use turnrecord_core::Json;
//! use turnrecord_store::{Progress, Record, SearchOptions};
//!
//! let folder = tempfile::tempdir().unwrap();
//! let record = Record::open(folder.path()).with_owner(Some("laptop"));
//! let note = Json::parse(r#"{"v": 1, "ts": "2026-02-22T10:00:00Z", "from": "laptop", "kind": "note",
//!     "body": {"text": "Keep prices in cents"}, "provenance": {"source": "doc", "fidelity": "verbatim"}}"#)?;
//! record.append("laptop~notes", &[Ok(note)], &Progress::default())?;
//! let found = record.search("cents", &SearchOptions::default(), &Progress::default())?;
//! assert_eq!(found.hits[0].snip, "Keep prices in cents");
//! # Ok::<(), turnrecord_core::Error>(())
//! ```

mod fs;

mod parallel;

mod progress;

mod layout;

mod config;

mod storage;

mod derived;

mod store;

mod snapshot;

mod transaction;

mod sources;

mod ops;

mod record;

pub use config::environment::Environment;
pub use config::{Config, generate_key};
pub use derived::index::Counts;
pub use fs::{At, replace_file};
pub use ops::append::Appended;
pub use ops::capture::{
    CaptureOptions, Captured, HomeCapture, HomeSession, HomeStatus, LogCounts, SourceCounts, Span,
    TranscriptRoot, Unattributed, list_transcripts,
};
pub use ops::compact::Compacted;
pub use ops::forget::{ForgetOptions, Forgotten, ForgottenTurn};
pub use ops::import::{ImportKind, ImportOptions, Imported};
pub use ops::raw::StoredLine;
pub use ops::restore::{RestoreOptions, Restored};
pub use ops::search::{Hit, SearchOptions, SearchResults, Sort};
pub use ops::sessions::{SessionOptions, SessionSummary};
pub use ops::status::{CaptureStatus, StreamCount};
pub use ops::sync::{Synced, Transfer};
pub use ops::thread::{Order, Thread};
pub use ops::verify::Verified;
pub use ops::window::{Window, WindowBounds, WindowTurn};
pub use progress::{Progress, Stage};
pub use record::Record;
pub use storage::journal::StreamLines;
pub use storage::lock::LockPatience;
