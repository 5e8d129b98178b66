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

mod append;
mod cache;
pub mod calls;
mod capture;
mod catalog;
mod config;
mod environment;
mod files;
mod import;
mod index;
mod job;
mod journal;
mod ledger;
mod maintain;
mod objects;
mod read;
mod record;

pub use append::Appended;
pub use capture::{
    CaptureOptions, CaptureStatus, Captured, HomeCapture, HomeSession, HomeStatus, LogCounts,
    SourceCounts, Span, StreamCount, TranscriptRoot, Unattributed, list_transcripts,
};
pub use config::{Config, generate_key};
pub use environment::Environment;
pub use files::{At, Problem, replace_file};
pub use import::{ImportKind, ImportOptions, Imported};
pub use index::Counts;
pub use job::{Progress, Stage, parallel_map};
pub use journal::{LockPatience, StreamLines};
pub use maintain::{
    Compacted, ForgetOptions, Forgotten, ForgottenTurn, Synced, Transfer, Verified,
};
pub use read::{
    Hit, Order, RestoreOptions, Restored, SearchOptions, SearchResults, SessionOptions,
    SessionSummary, Sort, StoredLine, Thread, Window, WindowBounds, WindowTurn,
};
pub use record::Record;
