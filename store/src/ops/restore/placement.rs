//! Where a harness looks for a session and its subagents.

use std::collections::BTreeMap;
use std::path::{Component, PathBuf};

use turnrecord_core::harness::{Root, Session};
use turnrecord_core::lineage::{owners, session_of, starting_with};
use turnrecord_core::trust::ignore::Ignore;
use turnrecord_core::{Result, bail};

use super::transcript::{OpenVersion, in_the_way};
use crate::config::{Environment, Settings};
use crate::fs::real_path;
use crate::snapshot::Snapshot;
use crate::sources::{TranscriptRoot, discover};
use crate::store::Store;

/// An id that a stream's name cannot hold is spelt with its first 64 bytes, so this many are the
/// same in a session's name and its subagents'.
const SHARED_START: usize = 32;

/// What decides the paths of one session's files.
pub struct Placement {
    root: PathBuf,
    begun: String,
    pub cwd: String,
}

impl Placement {
    /// For `version`, to be resumed in `folder` or else where it worked.
    pub fn of(store: &Store, version: &mut OpenVersion, folder: Option<PathBuf>) -> Result<Self> {
        let environment = store.settings.environment();
        let (begun, recorded) = version.beginning()?;
        let (session, root) = (&version.session, harness_root(environment, &version.session)?);
        let cwd = match (folder, recorded) {
            (Some(folder), _) => real_path(&environment.resolve(folder)).display().to_string(),
            (None, Some(recorded)) => {
                check_harness_lacks(&store.settings, session, root.clone())?;
                recorded
            }
            (None, None) => {
                bail!(Missing, "{} records no working folder: give one with --cwd", session.thread)
            }
        };
        Ok(Self { root, begun, cwd })
    }

    /// The path of `session`, and the command that resumes it.
    pub fn place(&self, session: &Session) -> Result<(PathBuf, Vec<String>)> {
        let placed = session.harness.place(&session.id, &self.begun, &self.cwd);
        // The id comes from the record, which may have been synced from anywhere.
        let path = PathBuf::from(placed.path);
        if session.id.contains('/')
            || !path.components().all(|part| matches!(part, Component::Normal(_)))
        {
            bail!(InvalidName, "{} cannot be a file's name; use --output", session.thread);
        }
        Ok((self.root.join(path), placed.resume))
    }
}

fn harness_root(environment: &Environment, session: &Session) -> Result<PathBuf> {
    for root in session.harness.roots().iter().filter(|root| !matches!(root, Root::Pattern { .. }))
    {
        if let Some(folder) = environment.folders_of(*root)?.pop() {
            return Ok(folder);
        }
    }
    bail!(InvalidConfig, "{} has no folder for sessions here", session.harness.program())
}

/// A harness may have the session under another name than the one we would give it, or in a
/// registered folder.
fn check_harness_lacks(settings: &Settings, session: &Session, path: PathBuf) -> Result<()> {
    let source = session.harness.source();
    let usual = TranscriptRoot { source: source.to_owned(), path };
    let mut roots = settings.registered_roots().after(vec![usual]).roots;
    roots.retain(|root| root.source == source);
    let found = discover(settings.environment(), &roots, &Ignore::new(Vec::new(), "")?)?;
    match found.files.iter().find(|file| file.id == session.id) {
        Some(file) => Err(in_the_way(&file.path)),
        None => Ok(()),
    }
}

/// The sessions that `parent` started.
pub fn subagents(snapshot: &Snapshot<'_>, parent: &Session) -> Result<Vec<Session>> {
    let (streams, mut children) = (&snapshot.catalog.journals, BTreeMap::new());
    let start: String = parent.stream_source.chars().take(SHARED_START).collect();
    for owner in owners(streams) {
        for stream in starting_with(streams, &format!("{owner}~{start}")) {
            if let Some(child) = session_of(snapshot, stream)?
                && child.parent().is_some_and(|its| its.thread == parent.thread)
            {
                children.insert(child.thread.clone(), child);
            }
        }
    }
    Ok(children.into_values().collect())
}
