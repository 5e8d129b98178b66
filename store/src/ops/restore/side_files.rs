//! Puts back the files that lay beside a transcript.

use std::path::{Path, PathBuf};

use turnrecord_core::harness::Session;
use turnrecord_core::lineage::{CurrentFile, FileTurn};
use turnrecord_core::{Code, Result};

use crate::fs::{Draft, folder_of};
use crate::snapshot::Snapshot;

/// The side files of `session`, each with its place beside the transcript at `transcript`.
pub fn placed(
    snapshot: &Snapshot<'_>,
    session: &Session,
    transcript: &Path,
) -> Result<Vec<(PathBuf, CurrentFile)>> {
    let files = snapshot.files_of(session)?.files.into_iter();
    Ok(files.map(|file| (folder_of(transcript).join(&file.path), file)).collect())
}

/// Whether an agent may be given the file that `turn` names: it is this machine's, or a trusted
/// one's under that one's seal.
pub fn is_vouched_for(snapshot: &Snapshot<'_>, turn: &FileTurn) -> Result<bool> {
    let policy = snapshot.tombstones()?.policy();
    if !turn.is_trusted
        || policy.owns(&turn.stream)
        || policy.keys_of(turn.stream.owner()).is_empty()
    {
        return Ok(turn.is_trusted);
    }
    let (journal, sealed) = (snapshot.journal(&turn.stream)?, snapshot.standing(&turn.stream)?);
    let mut lines = journal.lines();
    for _ in 0..sealed.proved() {
        if lines.next()?.is_some_and(|line| line.offset == turn.offset) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Writes `file` to `path`. False if another took that name meanwhile.
pub fn write(snapshot: &Snapshot<'_>, file: &CurrentFile, path: &Path) -> Result<bool> {
    let bytes = snapshot.store.storage.get_object(file.object)?;
    let mut draft = Draft::of(path)?;
    draft.write(&bytes)?;
    match draft.create() {
        Err(error) if error.code() == Code::AlreadyExists => Ok(false),
        outcome => outcome.map(|()| true),
    }
}
