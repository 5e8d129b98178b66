//! What a walk of the harnesses' folders finds.

use std::borrow::Cow;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use turnrecord_core::Problem;
use turnrecord_core::harness::{Harness, Session};

use super::side_file::SideFileOnDisk;
use crate::derived::cursors::SourceState;

/// A transcript that is not ignored.
#[derive(Clone)]
pub struct TranscriptFile {
    /// The harness that wrote it.
    pub harness: &'static dyn Harness,
    /// Its session's id.
    pub id: String,
    /// Where it lies.
    pub path: PathBuf,
    pub(crate) state: SourceState,
    /// The id that its name gives, if its header gives another.
    pub(crate) id_by_name: Option<String>,
    pub(super) folder: Arc<Folder>,
}

impl TranscriptFile {
    /// The transcript of `session` at `path`, as if that were a root of its own.
    pub(crate) fn new(session: &Session, path: &Path, metadata: &Metadata) -> Self {
        let (harness, id, path) = (session.harness, session.id.clone(), path.to_owned());
        let folder = Arc::new(Folder { root: path.clone(), project: None, aliases: Vec::new() });
        Self { harness, id, path, state: metadata.into(), id_by_name: None, folder }
    }

    /// Its session.
    pub fn session(&self) -> Session {
        Session::new(self.harness, &self.id)
    }

    /// The root that it was found under.
    pub(crate) fn root(&self) -> &Path {
        &self.folder.root
    }

    /// Its path from that root. There is none if it is itself the root.
    pub(crate) fn below_root(&self) -> Option<&str> {
        self.path.strip_prefix(self.root()).ok()?.to_str().filter(|path| !path.is_empty())
    }

    /// The sessions that its place shows it to be a subagent of.
    pub(crate) fn parents_by_path(&self) -> Vec<Session> {
        let key = self.key();
        let ids = self.harness.parents_by_path(&key).into_iter();
        ids.map(|id| Session::new(self.harness, id)).collect()
    }

    /// What its cursor is filed under.
    pub(crate) fn key(&self) -> Cow<'_, str> {
        self.path.to_string_lossy()
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "zst")
    }
}

/// A file that is named as a transcript, before the ignore rules have been asked.
#[derive(Clone)]
pub struct Listed {
    pub harness: &'static dyn Harness,
    pub id: String,
    pub id_by_name: Option<String>,
    pub path: PathBuf,
    /// `None` if it is no regular file, which is among the listing's problems.
    pub state: Option<SourceState>,
    pub folder: Arc<Folder>,
    /// Other names of the file itself, such as where it leads if it is a symlink.
    pub links: Vec<PathBuf>,
}

/// What the transcripts of one folder have in common.
pub struct Folder {
    pub root: PathBuf,
    /// The name of the harness's project folder that this is, or lies in.
    pub project: Option<String>,
    /// The other paths that lead here.
    pub aliases: Vec<PathBuf>,
}

impl Listed {
    pub fn into_file(self) -> Option<TranscriptFile> {
        let Self { harness, id, id_by_name, path, state, folder, .. } = self;
        Some(TranscriptFile { harness, id, path, state: state?, id_by_name, folder })
    }

    /// Every path that is known to lead to it. A rule may name any of them.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let name = self.path.file_name().unwrap_or_default();
        let by_alias = self.folder.aliases.iter().map(move |alias| alias.join(name));
        [self.path.clone()].into_iter().chain(by_alias).chain(self.links.iter().cloned())
    }
}

#[derive(Default)]
pub struct Listing {
    pub roots: Vec<PathBuf>,
    pub transcripts: Vec<Listed>,
    pub side_files: Vec<SideFileOnDisk>,
    pub problems: Vec<Problem>,
}
