//! How far each source file has been captured. This only saves work: a cursor counts while both
//! its file and its journal are as it saw them, and otherwise the two are compared.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use turnrecord_core::{Owner, StreamId};

use crate::derived::{Derived, cache};
use crate::sources::discover::TranscriptFile;
use crate::sources::transcript::Place;
use crate::storage::catalog::Catalog;
use crate::storage::journal::{FileState, Position};

/// Two writes this close together can leave a file the same times.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// A source file's identity and change times. Unlike mtime, ctime cannot be set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceState {
    state: FileState,
    inode: u64,
    changed: (i64, i64),
}

impl From<&Metadata> for SourceState {
    fn from(metadata: &Metadata) -> Self {
        Self {
            state: metadata.into(),
            inode: metadata.ino(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

impl SourceState {
    pub fn length(&self) -> u64 {
        self.state.length
    }

    /// Whether the file may only have been appended to since `earlier`.
    pub fn grew_from(&self, earlier: &Self) -> bool {
        self.inode == earlier.inode && self.length() > earlier.length()
    }

    /// Waits until a further write is sure to change this state, so that reading may begin.
    pub fn wait_for_next_tick(&self) {
        let changed = Duration::new(self.changed.0.max(0) as u64, self.changed.1 as u32);
        if let Ok(age) = (SystemTime::UNIX_EPOCH + changed).elapsed() {
            std::thread::sleep(CLOCK_TICK.saturating_sub(age));
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub enum State {
    /// There is nothing to capture: no whole line, or only forgotten ones.
    Empty,
    /// No line has a timestamp yet.
    Held,
    /// A stream that is not ours to extend from here holds all of it.
    Within(StreamId, FileState),
    /// The stream ends where the transcript was read to.
    At(StreamId, FileState, Place),
    /// Never saved: the next pass tries again.
    Failed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cursor {
    pub file: SourceState,
    pub state: State,
    /// The last line is still being written.
    pub waits: bool,
}

impl Cursor {
    pub fn stream(&self) -> Option<(&StreamId, &FileState)> {
        match &self.state {
            State::Within(stream, state) | State::At(stream, state, _) => Some((stream, state)),
            State::Empty | State::Held | State::Failed => None,
        }
    }

    pub fn is_current(&self, file: &TranscriptFile, catalog: &Catalog) -> bool {
        self.file == file.state
            && self
                .stream()
                .is_none_or(|(stream, state)| catalog.journals.get(stream) == Some(state))
    }
}

/// An aw log's old lines can be rewritten, so its cursor holds a hash of all that was read.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LogCursor {
    pub file: SourceState,
    pub offset: u64,
    pub lines: usize,
    pub hash: u64,
}

/// By path. Two that differ only in bytes that are not UTF-8 share a key, but never a state.
#[derive(Default, Serialize, Deserialize)]
pub struct Cursors {
    pub transcripts: HashMap<String, Cursor>,
    pub logs: HashMap<String, LogCursor>,
    /// The aw stream's end when the log cursors were saved.
    pub log_journal: Option<(StreamId, Position)>,
    #[serde(skip)]
    pub changed: bool,
    #[serde(skip)]
    path: PathBuf,
}

impl Cursors {
    pub fn load(record: &Derived, owner: &Owner) -> Self {
        let path = record.layout.derived(&format!("cursors-{owner}"));
        Self { path: path.clone(), ..cache::load(&path).unwrap_or_default() }
    }

    pub fn remove_transcript(&mut self, key: &str) {
        self.transcripts.remove(key);
        self.changed = true;
    }

    /// Drops the cursors of files under `roots` that are no longer among `files`.
    pub fn forget_transcripts_gone_from(&mut self, roots: &[PathBuf], files: &[TranscriptFile]) {
        let known = self.transcripts.len();
        if files.iter().filter(|file| self.transcripts.contains_key(&*file.key())).count() < known {
            let present: HashSet<_> = files.iter().map(TranscriptFile::key).collect();
            let is_under = |key: &str| roots.iter().any(|root| Path::new(key).starts_with(root));
            self.transcripts.retain(|key, _| present.contains(&key[..]) || !is_under(key));
            self.changed |= self.transcripts.len() < known;
        }
    }

    pub fn save(&self) {
        if self.changed {
            // Without them the next pass compares again, and that is all.
            let _ = cache::save(&self.path, self);
        }
    }
}
