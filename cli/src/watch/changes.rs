//! Which files have changed since the last pass began.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// With more files than this, the next pass looks at everything.
const MOST_FILES: usize = 32;

/// The changed files, or `None` where anything may have changed, as at the start.
#[derive(Clone, Default)]
pub struct Changes(Arc<Mutex<Option<BTreeSet<PathBuf>>>>);

impl Changes {
    fn files(&self) -> MutexGuard<'_, Option<BTreeSet<PathBuf>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, paths: Vec<PathBuf>) {
        let mut files = self.files();
        files.iter_mut().for_each(|files| files.extend(paths.iter().cloned()));
        files.take_if(|files| files.len() > MOST_FILES);
    }

    pub fn add_unknown(&self) {
        *self.files() = None;
    }

    /// The files for a pass that begins now. With none, it is to look at everything.
    pub fn take(&self) -> BTreeSet<PathBuf> {
        self.files().replace(BTreeSet::new()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_named_only_while_they_are_all_that_has_changed() {
        let changes = Changes::default();
        let add = |count: usize| changes.add((0..count).map(|it| it.to_string().into()).collect());
        add(1);
        assert_eq!(changes.take().len(), 0, "the first pass is a full one");
        add(2);
        add(1);
        assert_eq!(changes.take().len(), 2);
        add(MOST_FILES + 1);
        add(1);
        assert_eq!(changes.take().len(), 0);
        add(1);
        changes.add_unknown();
        add(1);
        assert_eq!(changes.take().len(), 0);
    }
}
