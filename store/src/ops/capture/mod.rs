//! Capture: one pass that reconciles transcripts and aw logs with the record. Hooks and the
//! watcher only decide when to run it.

mod options;

mod report;

mod session;

mod transcripts;

mod logs;

mod pass;

mod queue;

pub use self::logs::capture_log;
pub use self::options::{CaptureOptions, Sources};
pub use self::queue::{capture, request_capture};
pub use self::report::{Captured, LogCounts, SourceCounts};
pub use self::transcripts::Chooser;
