//! Notices appends to transcripts that their harness keeps open. macOS reports those only when the
//! file is closed, which for Codex is at the end of the session.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use turnrecord_store::{Environment, TranscriptRoot, list_transcripts};

const KEEPS_FILES_OPEN: &str = "codex";
/// Only the latest are looked at. An older one that is resumed is among them after the next pass.
const MOST_FILES: usize = 64;

type State = Option<(SystemTime, u64)>;

fn state_of(path: &Path) -> State {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// The transcripts that may be open, each as it was last seen.
#[derive(Default)]
pub struct OpenFiles(Vec<(PathBuf, State)>);

impl OpenFiles {
    /// Call this before a pass, so that what is written during the pass counts as a change.
    pub fn under(roots: &[TranscriptRoot], environment: &Environment) -> Self {
        let roots: Vec<_> =
            roots.iter().filter(|root| root.source == KEEPS_FILES_OPEN).cloned().collect();
        let paths = list_transcripts(environment, &roots).unwrap_or_default();
        let mut files: Vec<_> = paths.into_iter().map(|path| (state_of(&path), path)).collect();
        files.sort_unstable_by_key(|(state, _)| Reverse(*state));
        Self(files.into_iter().take(MOST_FILES).map(|(state, path)| (path, state)).collect())
    }

    /// Those that have changed since the last look.
    pub fn changed(&mut self) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        for (path, seen) in &mut self.0 {
            let now = state_of(path);
            if std::mem::replace(seen, now) != now {
                changed.push(path.clone());
            }
        }
        changed
    }
}
