//! What `capture --status` shows, so that capture cannot fail unnoticed.

use jiff::Timestamp;
use serde::Serialize;
use turnrecord_core::{Code, Problem, Result, StreamId, set_aside};

use super::capture::Captured;
use crate::Progress;
use crate::derived::cache;
use crate::parallel::parallel_map;
use crate::store::Store;

// Times are these files' own, so that a pass with nothing new changes no byte.
const LAST_PASS: &str = "last-pass";
const LAST_GOOD_PASS: &str = "last-good-pass";

#[derive(Clone, Debug, Serialize)]
pub struct StreamCount {
    pub stream: StreamId,
    pub turns: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct CaptureStatus {
    pub root: String,
    /// Absent where it cannot be told; `problems` then says why.
    pub owner: Option<String>,
    pub ignore_patterns: usize,
    pub streams: Vec<StreamCount>,
    pub last_pass: Option<Timestamp>,
    /// When a pass last ended with no failure.
    pub last_good_pass: Option<Timestamp>,
    /// What the last pass held back, and what failed in it.
    pub held: Vec<String>,
    pub failed: Vec<Problem>,
    pub problems: Vec<Problem>,
}

pub(crate) fn remember_pass(store: &Store, outcome: &Result<Captured>) {
    let (held, failed) = match outcome {
        Ok(report) => (report.held.clone(), report.failed.clone()),
        Err(error) if error.code() == Code::Cancelled => return,
        Err(error) => (Vec::new(), vec![Problem::new("capture", error)]),
    };
    if failed.is_empty() {
        let _ = cache::save(&store.layout.derived(LAST_GOOD_PASS), &());
    }
    let _ = cache::save(&store.layout.derived(LAST_PASS), &(held, failed));
}

/// Reads the record and writes nothing.
pub fn status(store: &Store, progress: &Progress) -> Result<CaptureStatus> {
    let mut catalog = store.storage.catalog()?;
    progress.begin("count", catalog.bytes());
    let mut problems = std::mem::take(&mut catalog.problems);
    let names: Vec<_> = catalog.journals.keys().collect();
    let counts = parallel_map(&names, |stream| {
        store
            .storage
            .read_generation(stream)?
            .try_fold(0, |turns, line| progress.advance(line?.len() as u64).map(|()| turns + 1))
    });
    let mut streams = Vec::new();
    for (stream, turns) in names.into_iter().zip(counts) {
        streams.extend(
            set_aside(turns, stream, &mut problems)?
                .map(|turns| StreamCount { stream: stream.clone(), turns }),
        );
    }
    let (held, failed) = cache::load(&store.layout.derived(LAST_PASS)).unwrap_or_default();
    let written =
        |name| store.layout.derived(name).metadata().ok()?.modified().ok()?.try_into().ok();
    Ok(CaptureStatus {
        root: store.layout.root().display().to_string(),
        owner: set_aside(store.settings.owner(), "owner", &mut problems)?
            .map(|owner| owner.to_string()),
        ignore_patterns: set_aside(store.settings.ignore(), "ignore", &mut problems)?
            .map_or(0, |ignore| ignore.patterns().len()),
        streams,
        last_pass: written(LAST_PASS),
        last_good_pass: written(LAST_GOOD_PASS),
        held,
        failed,
        problems,
    })
}
