//! What a pass did.

use std::collections::BTreeMap;

use serde::Serialize;
use turnrecord_core::{Owner, Problem};

use super::TranscriptFile;
use crate::derived::cursors::{Cursor, State};

#[derive(Clone, Debug, Serialize)]
pub struct Captured {
    pub owner: Owner,
    /// New turns in all.
    pub appended: u64,
    /// Files that the ignore list kept closed.
    pub ignored: u64,
    /// Transcripts with no timestamp yet.
    pub held: Vec<String>,
    /// Transcripts whose last line is still being written.
    pub incomplete: Vec<String>,
    pub failed: Vec<Problem>,
    /// Journals in which the index found damage.
    pub damaged: Vec<Problem>,
    /// By harness.
    pub sources: BTreeMap<&'static str, SourceCounts>,
    /// The aw logs that changed or are ignored.
    pub logs: Vec<LogCounts>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct SourceCounts {
    /// Transcripts found, ignored ones included.
    pub sessions: u64,
    pub appended: u64,
    pub unchanged: u64,
    pub held: u64,
    pub ignored: u64,
    /// Transcripts that added turns.
    pub streams: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct LogCounts {
    pub account: String,
    pub path: String,
    pub stream: String,
    pub ignored: bool,
    pub entries: usize,
    pub appended: usize,
    /// Lines that are sealed, or are not JSON.
    pub skipped: usize,
    pub failed: usize,
}

impl LogCounts {
    pub(crate) fn of(path: &std::path::Path, account: &str) -> Self {
        Self { account: account.to_owned(), path: path.display().to_string(), ..Self::default() }
    }
}

impl Captured {
    pub(crate) fn new(owner: Owner) -> Self {
        let (held, incomplete, failed, damaged, sources, logs) = Default::default();
        Self { owner, appended: 0, ignored: 0, held, incomplete, failed, damaged, sources, logs }
    }

    pub(crate) fn count_ignored(&mut self, source: &'static str) {
        let counts = self.sources.entry(source).or_default();
        counts.sessions += 1;
        counts.ignored += 1;
        self.ignored += 1;
    }

    pub(crate) fn count(&mut self, file: &TranscriptFile, cursor: &Cursor, appended: u64) {
        let counts = self.sources.entry(file.harness.source()).or_default();
        counts.sessions += 1;
        counts.appended += appended;
        self.appended += appended;
        match cursor.state {
            _ if appended > 0 => counts.streams += 1,
            State::Held => {
                counts.held += 1;
                self.held.push(file.path.display().to_string());
            }
            State::Failed => {}
            _ => counts.unchanged += 1,
        }
        if cursor.waits {
            self.incomplete.push(file.path.display().to_string());
        }
    }
}
