//! Finds the transcripts that may be captured.

use std::path::PathBuf;

use turnrecord_core::Result;
use turnrecord_core::trust::ignore::Ignore;

use super::roots::TranscriptRoot;
use super::screening::{Discovery, screen};
use super::walk::list;
use crate::config::Environment;
use crate::derived::screened::Screened;
use crate::progress::Progress;

/// The transcripts under `roots`, whatever any ignore list says.
pub fn list_transcripts(
    environment: &Environment,
    roots: &[TranscriptRoot],
) -> Result<Vec<PathBuf>> {
    let found = discover(environment, roots, &Ignore::new(Vec::new(), "")?)?;
    Ok(found.files.into_iter().map(|file| file.path).collect())
}

/// The transcripts under `roots`, with those that `ignore` covers set apart. Where there are no
/// rules, none is opened.
pub fn discover(
    environment: &Environment,
    roots: &[TranscriptRoot],
    ignore: &Ignore,
) -> Result<Discovery> {
    discover_again(environment, roots, ignore, &mut Screened::default(), &Progress::default())
}

/// As [`discover`], reading only what has changed since `screened` was last brought up to date.
pub fn discover_again(
    environment: &Environment,
    roots: &[TranscriptRoot],
    ignore: &Ignore,
    screened: &mut Screened,
    progress: &Progress,
) -> Result<Discovery> {
    screen(list(environment, roots, ignore)?, ignore, screened, progress)
}
