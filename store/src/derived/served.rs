//! The order in which each thread has been given out here, for readers who page through it.
//!
//! The journals do not say when a turn arrived, so this cannot be worked out again. That is why it
//! lies outside `index/`, which people delete.
//!
//! A thread's order is its [`Served`] ids, and then those of its [`ByLines`] that they lack.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use turnrecord_core::Digest;
use turnrecord_core::lineage::{Served, ServedLines};
use turnrecord_core::trust::Head;

use super::cache::{self, Cached};
use crate::progress::Progress;
use crate::storage::{FileState, FolderLock, Position, Storage};

impl Cached for Served {
    const VERSION: u64 = 2;
}

/// How far a long session was given out straight from its journal, and what allowed that.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ByLines {
    pub lines: ServedLines,
    /// The journal as it was then.
    pub journal: Position,
    /// The sealed heads that it was found to reach.
    pub sealed: Vec<Head>,
    /// The file of the [`Served`] ids that it was found to start with.
    pub ids_file: Option<FileState>,
}

impl Cached for ByLines {
    const VERSION: u64 = 1;
}

/// The files that hold one thread's order. A record that cannot be written remembers nothing, and
/// its threads keep their order by time.
pub struct ServedFiles {
    folder: PathBuf,
    ids: PathBuf,
    by_lines: PathBuf,
}

impl ServedFiles {
    pub fn of(storage: &Storage, thread: &str) -> Self {
        let (folder, name) = (storage.layout.paging_folder(), Digest::of(thread.as_bytes()));
        let (ids, by_lines) = (folder.join(name.to_string()), folder.join(format!("lines-{name}")));
        Self { folder, ids, by_lines }
    }

    pub fn ids(&self) -> Served {
        cache::load(&self.ids).unwrap_or_default()
    }

    pub fn ids_file(&self) -> Option<FileState> {
        self.ids.metadata().as_ref().ok().map(FileState::from)
    }

    pub fn by_lines(&self) -> Option<ByLines> {
        cache::load(&self.by_lines)
    }

    /// The ids, after `note` has added to them. That returns whether it changed anything.
    pub fn update_ids(
        &self,
        progress: &Progress,
        mut note: impl FnMut(&mut Served, Option<&ServedLines>) -> bool,
    ) -> Served {
        let load = || (self.ids(), self.by_lines().map(|it| it.lines));
        let before = load();
        let mut served = before.0.clone();
        if note(&mut served, before.1.as_ref())
            && let Ok(_lock) = FolderLock::wait(&self.folder, progress)
        {
            // Another reader may have given out turns that this one's snapshot lacks.
            let now = load();
            if now != before {
                served = now.0;
                note(&mut served, now.1.as_ref());
            }
            let _ = cache::save(&self.ids, &served);
        }
        served
    }

    /// Saves `later` in place of `earlier`. False if another reader has changed the order meanwhile.
    pub fn update_by_lines(
        &self,
        earlier: Option<&ByLines>,
        later: &ByLines,
        progress: &Progress,
    ) -> bool {
        if earlier == Some(later) {
            return true;
        }
        let Ok(_lock) = FolderLock::wait(&self.folder, progress) else { return true };
        let is_unchanged = self.ids_file() == later.ids_file && self.by_lines().as_ref() == earlier;
        if is_unchanged {
            let _ = cache::save(&self.by_lines, later);
        }
        is_unchanged
    }
}
