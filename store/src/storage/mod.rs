//! A record's journals, objects and locks, as files.
//!
//! [`Storage`] lists journals into a [`Catalog`], opens one as a [`Journal`], reads objects, and
//! takes locks. It knows nothing of tombstones or generations, and it changes no journal: that is
//! for a transaction.
//!
//! Every access to a journal or an object goes through one [`Disk`]. Tests hook into it to fail a
//! call, cut a write short, or run a compaction in the middle of a read.

mod lines;

mod disk;

mod content;

mod journal;

mod stand_in_lock;

mod lock;

mod catalog;

mod objects;

mod scan;

use std::time::Duration;

use turnrecord_core::{Result, StreamId};

pub use self::catalog::Catalog;
pub use self::content::Stretch;
pub use self::disk::{Access, Disk, DiskFile, NewFile};
pub use self::journal::{FileState, Journal, JournalLines, Position, pieces, pieces_of};
pub use self::lines::{Line, LineReader, ReadAt};
pub use self::lock::{FolderLock, LockPatience, StreamLock, deadline_after};
pub use self::objects::missing_object;
pub use self::scan::{JournalFile, Piece, begin_scan};
use crate::layout::Layout;

/// The journals and objects of one record.
#[derive(Clone)]
pub struct Storage {
    pub layout: Layout,
    pub disk: Disk,
    pub patience: LockPatience,
    /// How long to wait for a capture, sync or compaction to end. With none, until it does.
    pub root_timeout: Option<Duration>,
}

impl Storage {
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            disk: Disk::default(),
            patience: LockPatience::default(),
            root_timeout: None,
        }
    }

    /// Opens the journal of exactly this generation, if there is one.
    pub fn journal(&self, stream: &StreamId) -> Result<Option<Journal>> {
        Journal::open(&self.disk, &self.layout.journal_path(stream))
    }

    /// As [`Self::journal`], where its whole lines are known to reach `end`.
    pub fn journal_up_to(&self, stream: &StreamId, end: u64) -> Result<Option<Journal>> {
        Journal::open_up_to(&self.disk, &self.layout.journal_path(stream), end)
    }

    /// Whether anything at all stands where the journal of `stream` would.
    pub fn is_taken(&self, stream: &StreamId) -> bool {
        self.layout.journal_path(stream).symlink_metadata().is_ok()
    }
}
