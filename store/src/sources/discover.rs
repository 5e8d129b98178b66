//! Finds the transcripts that may be captured.

use std::path::PathBuf;

use turnrecord_core::Result;
use turnrecord_core::trust::ignore::Ignore;

use super::roots::TranscriptRoot;
use super::screening::{Discovery, screen};
use super::walk::{list, list_some};
use crate::config::Environment;
use crate::derived::screened::{Screened, Verdict};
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

/// Where there are rules, [`discover_some`] reads each transcript from its start. Past this size a
/// full pass is quicker, since that knows how far it has read.
const LONGEST_SCREENED: u64 = 16 << 20;

/// As [`discover`], for only the sessions whose transcripts lie at `paths`. `last` is what the last
/// full pass made of the rules.
///
/// It gives `None` unless it is sure that all of them may be captured. A rule may reach a session
/// through any other, and only a full pass looks at those.
pub fn discover_some(
    environment: &Environment,
    places: (&[TranscriptRoot], &[PathBuf]),
    (ignore, last): (&Ignore, Option<&Verdict>),
    progress: &Progress,
) -> Result<Option<Discovery>> {
    let Some(listing) = list_some(environment, places, ignore)? else { return Ok(None) };
    let mut screened = Screened::default();
    if ignore.is_empty() {
        return screen(listing, ignore, &mut screened, progress).map(Some);
    }
    let bytes: u64 = listing.transcripts.iter().filter_map(|it| Some(it.state?.length())).sum();
    let last =
        last.filter(|last| last.rules == Some(ignore.meaning()) && bytes <= LONGEST_SCREENED);
    let Some(last) = last else { return Ok(None) };
    let count = listing.transcripts.len();
    let found = screen(listing, ignore, &mut screened, progress)?;
    let mut marks = screened.marks(ignore).by_path.values();
    let is_tied_to_covered = marks.any(|mark| mark.findings.is_heir_of_any(&last.covered));
    let is_let_in = found.files.len() == count && !found.has_orphans && !is_tied_to_covered;
    Ok(is_let_in.then_some(found))
}
