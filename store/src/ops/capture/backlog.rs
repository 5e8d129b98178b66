//! What capture has left undone, as far as the last passes tell. No transcript or journal is read.

use std::path::Path;

use turnrecord_core::Problem;

use crate::derived::cursors::Cursors;
use crate::derived::passes::LastPass;
use crate::derived::screened::{RulesOf, Screened};
use crate::store::Store;

/// The source name of the aw client's logs.
pub const LOG_SOURCE: &str = "aw";

/// What capture has left undone.
#[derive(Clone, Debug, Default)]
pub struct Backlog {
    /// The transcripts and logs that failed, each with its source, in the order of those.
    pub failed_files: Vec<(String, Problem)>,
    /// Why some registered folders cannot be captured now.
    pub bad_registrations: Vec<Problem>,
    /// Whatever else failed in the last pass.
    pub other_failures: Vec<Problem>,
    /// Whether a transcript waits for a timestamp, or for the end of its last line.
    pub has_waiting_lines: bool,
    /// The ignore rules that matched nothing in the last pass.
    pub unmatched_rules: Vec<String>,
}

pub fn backlog(store: &Store) -> Backlog {
    let (settings, last) = (&store.settings, LastPass::load(&store.storage));
    let folders = settings.transcript_roots().unwrap_or_else(|_| settings.registered_roots());
    let logs = settings.environment().comm_log_folder().ok();
    let source_of = |path: &Path| {
        if logs.as_ref().is_some_and(|folder| path.starts_with(folder)) {
            return Some(LOG_SOURCE.to_owned());
        }
        let root = folders.roots.iter().find(|root| path.starts_with(&root.path))?;
        Some(root.source.clone())
    };
    let mut backlog = Backlog::default();
    for problem in last.failed {
        let path = Path::new(&problem.subject);
        // These have just been read again, and may have been corrected since the pass.
        if path.starts_with(store.layout.registrations_folder())
            || path == store.layout.config_path()
        {
            continue;
        }
        match source_of(path) {
            Some(source) => backlog.failed_files.push((source, problem)),
            None => backlog.other_failures.push(problem),
        }
    }
    backlog.failed_files.sort_by(|a, b| (&a.0, &a.1.subject).cmp(&(&b.0, &b.1.subject)));
    backlog.bad_registrations = folders.problems;
    let cursors = settings.owner().map(|owner| Cursors::load(&store.storage, &owner));
    backlog.has_waiting_lines = !last.held.is_empty()
        || cursors.is_ok_and(|cursors| cursors.transcripts.values().any(|cursor| cursor.waits));
    backlog.unmatched_rules = unmatched_rules(store);
    backlog
}

/// The ignore rules that matched nothing in the last pass.
pub fn unmatched_rules(store: &Store) -> Vec<String> {
    let Ok(ignore) = store.settings.ignore() else { return Vec::new() };
    Screened::load(&store.storage, RulesOf::File).unmatched_among(&ignore)
}
