//! Journals, objects and locks.

pub mod catalog;
pub mod journal;
pub mod lines;
pub mod lock;
pub mod objects;
pub mod scan;

use turnrecord_core::Result;

use self::lock::{FolderLock, LockPatience};
use crate::fs::create_folder;
use crate::layout::Layout;
use crate::progress::Progress;

/// The journals and objects of one record.
#[derive(Clone)]
pub struct Storage {
    pub layout: Layout,
    pub patience: LockPatience,
}

impl Storage {
    /// Waits to be the only one that captures, syncs, forgets, compacts or repairs here.
    pub(crate) fn lock_root(&self, progress: &Progress) -> Result<FolderLock> {
        create_folder(self.layout.root())?;
        FolderLock::wait(self.layout.root(), progress)
    }
}
