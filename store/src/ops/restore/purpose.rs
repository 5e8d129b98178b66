//! Why a conversation is given back, which decides how much may be changed for it.

use std::collections::BTreeSet;

/// Why a conversation is given back.
#[derive(Clone, Copy)]
pub enum Purpose<'p> {
    /// The user asked for these very lines, whoever wrote them.
    Restore,
    /// An agent is about to act on it. A transcript that went another way is set aside.
    Resume,
    /// Its harness deleted some of it. What is still there stays as it is, unless it is broken.
    Missing { ignored: &'p BTreeSet<String>, is_dry_run: bool },
}

impl Purpose<'_> {
    pub fn is_missing(self) -> bool {
        matches!(self, Self::Missing { .. })
    }

    pub fn is_dry_run(self) -> bool {
        matches!(self, Self::Missing { is_dry_run: true, .. })
    }

    /// Whether `thread` is left out because a rule ignores it.
    pub fn leaves_out(self, thread: &str) -> bool {
        matches!(self, Self::Missing { ignored, .. } if ignored.contains(thread))
    }
}
