//! The lower layers of one record, which every operation works with.

use std::path::PathBuf;

use crate::config::Settings;
use crate::config::environment::Environment;
use crate::derived::Derived;
use crate::layout::Layout;
use crate::ops::append::KnownStreams;
use crate::storage::Storage;
use crate::storage::lock::LockPatience;

#[derive(Clone)]
pub struct Store {
    pub layout: Layout,
    pub settings: Settings,
    pub storage: Storage,
    pub derived: Derived,
    pub known: KnownStreams,
}

impl Store {
    pub fn open(root: impl Into<PathBuf>) -> Self {
        let environment = Environment::default();
        let layout = Layout::new(environment.resolve(root.into()));
        let storage = Storage { layout: layout.clone(), patience: LockPatience::default() };
        Self {
            settings: Settings { layout: layout.clone(), environment, given_owner: None },
            derived: Derived { layout: layout.clone(), storage: storage.clone() },
            known: KnownStreams::default(),
            layout,
            storage,
        }
    }

    pub fn with_environment(mut self, environment: Environment) -> Self {
        self.settings.environment = environment;
        self
    }

    pub fn with_patience(mut self, patience: LockPatience) -> Self {
        self.storage.patience = patience;
        self
    }
}
