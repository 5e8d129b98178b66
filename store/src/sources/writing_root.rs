//! Where a harness writes its transcripts now, which its settings may have moved.

use std::fs;
use std::path::{Path, PathBuf};

use turnrecord_core::harness::{FlatRoot, Harness, Root};
use turnrecord_core::{Problem, Result, bail, set_aside};

use crate::config::Environment;
use crate::fs::{At as _, not_regular};

/// The folder in which a harness looks for the session that it is to resume.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WritingRoot {
    /// The folder, which may not exist yet.
    pub path: PathBuf,
    /// Whether transcripts lie right in it, with no folder for their project.
    pub is_flat: bool,
}

impl Environment {
    /// Where `harness` writes when it is started in `working_folder`.
    pub fn writing_root(
        &self,
        harness: &dyn Harness,
        working_folder: &Path,
    ) -> Result<WritingRoot> {
        if let Some(flat) = harness.flat_root() {
            let mut named = self.get(flat.variable).map(PathBuf::from);
            if named.is_none() {
                named = folder_in(flat, &working_folder.join(flat.project_settings))?;
            }
            if named.is_none()
                && let Some(settings) = self.first_of(flat.user_settings)?
            {
                named = folder_in(flat, &settings)?;
            }
            if let Some(named) = named {
                return Ok(WritingRoot {
                    path: self.folder_from(working_folder, &named),
                    is_flat: true,
                });
            }
        }
        match self.first_of(harness.roots())? {
            Some(path) => Ok(WritingRoot { path, is_flat: false }),
            None => bail!(InvalidConfig, "{} has no folder for sessions here", harness.program()),
        }
    }

    /// The folders that the user's settings name, and those of the projects that the harness lists.
    /// A relative one lies in each working folder, of which only those projects' are known.
    pub(super) fn flat_roots(
        &self,
        flat: &FlatRoot,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<PathBuf>> {
        let mut roots = Vec::new();
        for root in flat.user_settings {
            let Some(settings) = self.folders_of(*root)?.pop() else { continue };
            let users =
                set_aside(folder_in(flat, &settings), settings.display(), problems)?.flatten();
            let list = settings.with_file_name(flat.known_projects);
            let listed = read_if_found(&list).and_then(|bytes| flat.projects_in(&bytes));
            let listed = set_aside(listed, list.display(), problems)?.unwrap_or_default();
            for project in listed.into_iter().map(PathBuf::from).chain([self.home()?]) {
                // A project may be somebody else's, so its broken settings are not this user's problem.
                let own = folder_in(flat, &project.join(flat.project_settings)).ok().flatten();
                for named in own.iter().chain(&users) {
                    roots.push(self.folder_from(&project, named));
                }
            }
        }
        Ok(roots)
    }

    /// What to tell a user whose settings put `harness`'s transcripts into each working folder.
    pub(super) fn notice_of_relative_root(&self, harness: &dyn Harness) -> Option<String> {
        let flat = harness.flat_root().filter(|flat| self.get(flat.variable).is_none())?;
        let settings = self.first_of(flat.user_settings).ok()??;
        let named = folder_in(flat, &settings).ok()??;
        (named.is_relative() && !named.starts_with("~")).then(|| {
            format!(
                "{}: {} is relative, so only the sessions of projects in {} are found; \
                 list each other project's {} under capture_roots in config.json",
                settings.display(),
                flat.key,
                flat.known_projects,
                named.display()
            )
        })
    }

    /// Where the path `named` leads for a harness that runs in `working_folder`.
    fn folder_from(&self, working_folder: &Path, named: &Path) -> PathBuf {
        self.resolve(if named.starts_with("~") { named.into() } else { working_folder.join(named) })
    }

    /// The first of `roots` that is a single path in this environment.
    fn first_of(&self, roots: &[Root]) -> Result<Option<PathBuf>> {
        for root in roots.iter().filter(|it| matches!(it, Root::Home(_) | Root::Variable { .. })) {
            if let Some(path) = self.folders_of(*root)?.pop() {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }
}

/// The folder that the settings file at `path` names, as it is spelt there.
fn folder_in(flat: &FlatRoot, path: &Path) -> Result<Option<PathBuf>> {
    let folder = flat.folder_in(&read_if_found(path)?);
    Ok(folder.map_err(|error| error.about(path.display()))?.map(PathBuf::from))
}

/// The bytes of a file that may be a symlink, as dotfiles often are. One that is not there has none.
fn read_if_found(path: &Path) -> Result<Vec<u8>> {
    match fs::metadata(path).if_found(path)? {
        Some(metadata) if metadata.is_file() => fs::read(path).at(path),
        Some(_) => Err(not_regular(path)),
        None => Ok(Vec::new()),
    }
}
