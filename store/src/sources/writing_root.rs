//! Where a harness writes its transcripts now, which its settings may have moved.

use std::fs;
use std::path::{Path, PathBuf};

use turnrecord_core::harness::{FlatRoot, Harness, Root};
use turnrecord_core::{Result, bail};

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
                let path = if named.starts_with("~") { named } else { working_folder.join(named) };
                return Ok(WritingRoot { path: self.resolve(path), is_flat: true });
            }
        }
        match self.first_of(harness.roots())? {
            Some(path) => Ok(WritingRoot { path, is_flat: false }),
            None => bail!(InvalidConfig, "{} has no folder for sessions here", harness.program()),
        }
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
pub(super) fn folder_in(flat: &FlatRoot, path: &Path) -> Result<Option<PathBuf>> {
    let Some(metadata) = fs::metadata(path).if_found(path)? else { return Ok(None) };
    if !metadata.is_file() {
        return Err(not_regular(path));
    }
    let folder = flat.folder_in(&fs::read(path).at(path)?);
    Ok(folder.map_err(|error| error.about(path.display()))?.map(PathBuf::from))
}
