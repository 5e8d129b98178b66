//! Whether a record follows a home folder, so that `forget` may capture from it unasked.
//!
//! A server's record, or one that was only ever given files by name, must not begin to hold the
//! sessions of whoever runs `forget` on it. So a pass over all of a home leaves an empty file.

use std::path::PathBuf;

use turnrecord_core::{Digest, Owner};

use super::options::Sources;
use super::scope::{Folders, Scope};
use crate::fs::{create_folder, folder_of, private};
use crate::store::Store;

/// What a pass has captured all of, from the usual places in this home.
#[derive(Clone, Copy)]
pub struct Following {
    pub sessions: bool,
    pub logs: bool,
}

fn mark(store: &Store, owner: &Owner, what: &str) -> PathBuf {
    let home = store.settings.environment().home().unwrap_or_default();
    let whose = Digest::of(format!("{owner} {}", home.display()).as_bytes()).to_string();
    store.layout.derived(&format!("follows-{what}-{}", &whose[..16]))
}

impl Following {
    pub fn of(store: &Store, owner: &Owner) -> Self {
        let [sessions, logs] = ["sessions", "logs"].map(|what| mark(store, owner, what).exists());
        Self { sessions, logs }
    }

    /// Notes what the pass that had `scope` followed. If that fails, the next pass tries again.
    pub(super) fn note(store: &Store, scope: &Scope<'_>, owner: &Owner) {
        let Scope { options, folders, chosen, named, .. } = scope;
        if chosen.is_some() || named.is_some() || options.ignore.is_some() {
            return;
        }
        let sessions = options.sources != Sources::AwLogs && !matches!(folders, Folders::Only(_));
        let logs = options.sources != Sources::Sessions && options.comm_log_dir.is_none();
        for (what, is_followed) in [("sessions", sessions), ("logs", logs)] {
            let path = mark(store, owner, what);
            if is_followed && !path.exists() && create_folder(folder_of(&path)).is_ok() {
                let _ = private().write(true).create_new(true).open(path);
            }
        }
    }
}
