//! How far each source file has been captured. This only saves work: a cursor counts while both
//! its file and its journal are as it saw them, and otherwise the two are compared.

use std::cmp::Reverse;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt as _;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use turnrecord_core::plan::capture::is_quiet;
use turnrecord_core::{Owner, Result, StreamId};

use super::cache::{self, Cached};
use crate::storage::{Catalog, FileState, Position, Storage};

/// Two writes this close together can leave a file the same times.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// A source file's identity and change times. Unlike mtime, ctime cannot be set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// For a database's log. When root reads a database, SQLite gives the log its owner again,
    /// which would pass for a change.
    pub fn of_log(metadata: &Metadata) -> Self {
        Self { changed: (metadata.mtime(), metadata.mtime_nsec()), ..metadata.into() }
    }

    pub fn length(&self) -> u64 {
        self.state.length
    }

    /// Whether the file may only have been appended to since `earlier`.
    pub fn grew_from(&self, earlier: &Self) -> bool {
        self.inode == earlier.inode && self.length() > earlier.length()
    }

    /// When the file was last written, which a copy of it may keep.
    pub fn modified(&self) -> Timestamp {
        self.state.modified()
    }

    /// How long ago the file last changed. A time in the future counts as long ago.
    pub fn age(&self) -> Duration {
        let changed = Duration::new(self.changed.0.max(0) as u64, self.changed.1 as u32);
        (SystemTime::UNIX_EPOCH + changed).elapsed().unwrap_or(Duration::MAX)
    }

    /// Waits until a further write is sure to change this state, so that reading may begin.
    pub fn wait_for_next_tick(&self) {
        std::thread::sleep(CLOCK_TICK.saturating_sub(self.age()));
    }
}

/// How far a transcript was read, with enough to notice that what was read has changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Place {
    pub lines: u64,
    /// The stamp that the next line takes if it has none.
    pub ts: Option<String>,
    /// A running hash of all the lines.
    pub hash: u64,
    pub first_hash: u64,
    pub last_hash: u64,
    /// Where the last line starts.
    pub last_offset: u64,
}

/// A stream of ours that ends where its transcript was read to.
#[derive(Clone, Serialize, Deserialize)]
pub struct StreamEnd {
    pub stream: StreamId,
    pub journal: FileState,
    pub place: Place,
    /// The number of the stream's last line. Forgotten lines after it were left out.
    pub last_stored: u64,
    /// Whether all of `place` has been hashed since the transcript last grew.
    pub is_checked: bool,
}

/// What became of a transcript.
#[derive(Clone, Serialize, Deserialize)]
pub enum Outcome {
    /// There is nothing to capture: no whole line, or only forgotten ones.
    Empty,
    /// No line has a timestamp yet.
    Held,
    /// A stream that is not ours to extend from here holds all of it.
    Within(StreamId, FileState),
    /// It is in this stream, which its next lines will extend.
    At(StreamEnd),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cursor {
    pub file: SourceState,
    pub outcome: Outcome,
    /// The last line is still being written.
    pub waits: bool,
}

impl Cursor {
    /// The stream that holds the transcript, and the state of its journal then.
    pub fn stream(&self) -> Option<(&StreamId, &FileState)> {
        match &self.outcome {
            Outcome::Within(stream, journal) | Outcome::At(StreamEnd { stream, journal, .. }) => {
                Some((stream, journal))
            }
            Outcome::Empty | Outcome::Held => None,
        }
    }

    /// Whether a pass may leave the transcript alone, now that it is in the state `file`.
    pub fn is_current(&self, file: &SourceState, catalog: &Catalog) -> bool {
        let awaits_check = matches!(&self.outcome, Outcome::At(end) if !end.is_checked);
        self.file == *file
            && self
                .stream()
                .is_none_or(|(stream, state)| catalog.journals.get(stream) == Some(state))
            && !(awaits_check && is_quiet(file.length(), file.age()))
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

/// By path. Two paths that differ only in bytes that are not UTF-8 share a key, but never a state.
#[derive(Default, Serialize, Deserialize)]
pub struct Cursors {
    pub transcripts: HashMap<String, Cursor>,
    pub logs: HashMap<String, LogCursor>,
    /// The aw stream's end when the log cursors were saved.
    pub log_journal: Option<(StreamId, Position)>,
    #[serde(skip)]
    pub is_changed: bool,
}

impl Cached for Cursors {
    const VERSION: u64 = 2;
}

/// How many of the transcripts that changed last have their cursors in a small file of their own.
const RECENT_CURSORS: usize = 64;

fn path(storage: &Storage, owner: &Owner) -> PathBuf {
    storage.layout.derived(&format!("cursors-{owner}"))
}

fn recent_path(storage: &Storage, owner: &Owner) -> PathBuf {
    storage.layout.derived(&format!("recent-cursors-{owner}"))
}

impl Cursors {
    pub fn load(storage: &Storage, owner: &Owner) -> Self {
        let mut all: Self = cache::load(&path(storage, owner)).unwrap_or_default();
        all.transcripts.extend(Self::load_recent(storage, owner).transcripts);
        all
    }

    /// Only those of the transcripts that changed last. They are newer than those in the full list.
    pub fn load_recent(storage: &Storage, owner: &Owner) -> Self {
        cache::load(&recent_path(storage, owner)).unwrap_or_default()
    }

    /// Saves what has changed. If that fails, the next pass compares again, and that is all.
    pub fn save(&self, storage: &Storage, owner: &Owner) {
        if self.is_changed {
            let _ = self.write(storage, owner);
        }
    }

    pub fn write(&self, storage: &Storage, owner: &Owner) -> Result<()> {
        self.write_recent(storage, owner)?;
        cache::save(&path(storage, owner), self)
    }

    pub fn write_recent(&self, storage: &Storage, owner: &Owner) -> Result<()> {
        let mut latest = Vec::from_iter(&self.transcripts);
        if latest.len() > RECENT_CURSORS {
            latest.select_nth_unstable_by_key(RECENT_CURSORS, |(_, it)| Reverse(it.file.changed));
            latest.truncate(RECENT_CURSORS);
        }
        let transcripts = latest.into_iter().map(|(key, it)| (key.clone(), it.clone())).collect();
        cache::save(&recent_path(storage, owner), &Self { transcripts, ..Self::default() })
    }
}
