//! The handle on a record, and where things lie in it.

use std::path::{Path, PathBuf};

use turnrecord_core::{Result, StreamId, bail};

use crate::fs::{At as _, create_folder};
use crate::layout::JOURNAL_FILE;
use crate::ops::append::KnownStreams;
use crate::storage::lock::{FolderLock, LockPatience};
use crate::{Environment, Progress};

/// A record on disk. Opening one touches nothing, and it is safe to share between threads.
#[derive(Clone)]
pub struct Record {
    root: PathBuf,
    pub(crate) given_owner: Option<String>,
    pub(crate) environment: Environment,
    pub(crate) patience: LockPatience,
    pub(crate) known: KnownStreams,
}

impl Record {
    pub fn open(root: impl Into<PathBuf>) -> Self {
        let environment = Environment::default();
        Self {
            root: environment.resolve(root.into()),
            given_owner: None,
            environment,
            patience: LockPatience::default(),
            known: KnownStreams::default(),
        }
    }

    /// Writes as `owner`, whatever the environment and the saved settings say.
    #[must_use]
    pub fn with_owner(self, owner: Option<&str>) -> Self {
        Self { given_owner: owner.map(str::to_owned).or(self.given_owner), ..self }
    }

    #[must_use]
    pub fn with_environment(self, environment: Environment) -> Self {
        Self { environment, ..self }
    }

    #[must_use]
    pub fn with_patience(self, patience: LockPatience) -> Self {
        Self { patience, ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// For work that would otherwise report a mistyped root as sound, or as clean of a secret.
    pub(crate) fn require_root(&self) -> Result<()> {
        if !self.root.try_exists().at(&self.root)? {
            bail!(NotFound, "there is no record at {}", self.root.display());
        }
        Ok(())
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn streams_folder(&self) -> PathBuf {
        self.root.join("streams")
    }

    pub fn journal_path(&self, stream: &StreamId) -> PathBuf {
        self.stream_folder(stream).join(JOURNAL_FILE)
    }

    pub(crate) fn stream_folder(&self, stream: &StreamId) -> PathBuf {
        self.streams_folder().join(stream.as_str())
    }

    /// Everything derived, ours and the JS reference's.
    pub(crate) fn index_folder(&self) -> PathBuf {
        self.root.join("index")
    }

    /// A path among what we derive, any of which may be deleted at any time.
    pub(crate) fn derived(&self, name: &str) -> PathBuf {
        self.index_folder().join("turnrecord").join(name)
    }

    /// Waits to be the only one that captures, syncs, forgets, compacts or repairs here.
    pub(crate) fn lock_root(&self, progress: &Progress) -> Result<FolderLock> {
        create_folder(&self.root)?;
        FolderLock::wait(&self.root, progress)
    }
}
