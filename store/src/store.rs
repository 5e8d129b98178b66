//! The lower layers of one record, which snapshots, transactions and operations work with.

use std::path::PathBuf;

use crate::config::{Environment, Settings};
use crate::derived::KnownStreams;
use crate::layout::Layout;
use crate::storage::Storage;

/// What a [`Record`](crate::Record) is made of. It has no behaviour of its own.
#[derive(Clone)]
pub struct Store {
    pub layout: Layout,
    pub settings: Settings,
    pub storage: Storage,
    pub known_ids: KnownStreams,
}

impl Store {
    pub fn open(root: PathBuf) -> Self {
        let layout = Layout::new(Environment::default().resolve(root));
        Self {
            settings: Settings::new(layout.clone()),
            storage: Storage::new(layout.clone()),
            known_ids: KnownStreams::default(),
            layout,
        }
    }

    /// The record in `root`, opened with this one's environment, disk and patience.
    pub fn sibling(&self, root: PathBuf) -> Self {
        let mut other = Self::open(self.settings.environment.resolve(root));
        other.settings.environment = self.settings.environment.clone();
        other.storage = Storage { layout: other.layout.clone(), ..self.storage.clone() };
        other
    }
}
