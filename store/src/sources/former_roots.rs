//! The roots under which deleted transcripts lay, so that each can go back to its own.
//!
//! A second root is often a second account. The paths are this machine's, so they are never synced.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use turnrecord_core::harness::{Harness, Root, Session};
use turnrecord_core::plan::restore::is_project_folder;
use turnrecord_core::{Digest, Result, error};

use super::writing_root::WritingRoot;
use crate::fs::{At as _, replace_file};
use crate::layout::Layout;

#[derive(Default, Serialize, Deserialize)]
pub struct FormerRoots(Vec<FormerRoot>);

#[derive(Serialize, Deserialize)]
struct FormerRoot {
    path: PathBuf,
    is_flat: bool,
    /// Digests, so that nothing here names a session that is forgotten.
    sessions: BTreeSet<String>,
}

fn key_of(session: &Session) -> String {
    Digest::of(session.stream_source.as_bytes()).to_string()[..16].to_owned()
}

impl FormerRoots {
    pub fn load(layout: &Layout) -> Result<Self> {
        let path = layout.former_roots_path();
        let Some(bytes) = fs::read(&path).if_found(&path)? else { return Ok(Self::default()) };
        serde_json::from_slice(&bytes).map_err(|cause| {
            error!(
                InvalidConfig,
                "{}: {cause}; if you delete it, sessions go back to their harness's usual folder",
                path.display()
            )
        })
    }

    pub fn root_of(&self, session: &Session) -> Option<WritingRoot> {
        let key = key_of(session);
        let root = self.0.iter().find(|root| root.sessions.contains(&key))?;
        Some(WritingRoot { path: root.path.clone(), is_flat: root.is_flat })
    }

    /// Notes where each of `deleted` lay. Of two for one session, the first counts.
    pub fn note(layout: &Layout, deleted: Vec<(Session, WritingRoot)>) -> Result<()> {
        if deleted.is_empty() {
            return Ok(());
        }
        let (Self(mut roots), mut seen) = (Self::load(layout)?, HashSet::new());
        for (session, WritingRoot { path, is_flat }) in deleted {
            let key = key_of(&session);
            if !seen.insert(key.clone()) {
                continue;
            }
            for root in &mut roots {
                root.sessions.remove(&key);
            }
            match roots.iter_mut().find(|root| root.path == path && root.is_flat == is_flat) {
                Some(root) => drop(root.sessions.insert(key)),
                None => roots.push(FormerRoot { path, is_flat, sessions: [key].into() }),
            }
        }
        roots.retain(|root| !root.sessions.is_empty());
        let bytes = serde_json::to_vec(&roots).map_err(|cause| error!(Internal, "{cause}"))?;
        replace_file(&layout.former_roots_path(), &bytes)
    }
}

impl WritingRoot {
    /// The root of the transcript at `path`: the nearest of the `known` ones, or else the nearest
    /// folder that is named as a root of `harness` is.
    pub(crate) fn holding(harness: &dyn Harness, path: &Path, known: &[PathBuf]) -> Option<Self> {
        let is_named_so = |folder: &&Path| {
            harness.roots().iter().any(|root| {
                matches!(root, Root::Variable { path, .. } if !path.is_empty() && folder.ends_with(path))
            })
        };
        let mut folders = path.ancestors().skip(1);
        let root = folders.clone().find(|folder| known.iter().any(|root| root == folder));
        let root = root.or_else(|| folders.find(is_named_so))?;
        let first = path.parent()?.strip_prefix(root).ok()?.iter().next();
        let is_in_project =
            first.is_some_and(|it| is_project_folder(harness, &it.to_string_lossy()));
        Some(Self { path: root.into(), is_flat: harness.has_project_folders() && !is_in_project })
    }
}
