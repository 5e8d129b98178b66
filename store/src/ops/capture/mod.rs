//! Capture: one pass that reconciles transcripts and aw logs with the record. Hooks and the
//! watcher only decide when to run it.

mod options;

mod report;

mod scope;

mod following;

mod session;

mod transcripts;

mod records;

mod keyed;

mod left_out;

mod keeping;

mod beside;

mod logs;

mod unmatched;

mod quick;

mod pass;

mod queue;

mod backlog;

mod reset;

mod lost_objects;

pub use self::backlog::{Backlog, LOG_SOURCE, backlog, unmatched_rules};
pub use self::following::Following;
pub use self::logs::{capture_log, logs_matching};
pub use self::lost_objects::store_objects_again;
pub use self::options::{CaptureOptions, Sources};
pub use self::queue::{capture, request_capture};
pub use self::report::{Captured, LogCounts, SourceCounts};
pub use self::reset::reset_cursors;
pub use self::transcripts::Chooser;
