//! Sorts the transcripts that were found into those that the ignore rules cover, and the rest.

use std::collections::{HashMap, HashSet};
use std::hash::Hash as _;
use std::path::PathBuf;
use std::time::Duration;

use turnrecord_core::harness::{Harness, SideFile};
use turnrecord_core::trust::ignore::{Ignore, Matches, covering_rules};
use turnrecord_core::{Problem, Result};
use xxhash_rust::xxh3::Xxh3Default;

use super::listed::{Listed, Listing, TranscriptFile};
use super::marking::{Keyed, hash_names, key_of_root, mark_all, with_key};
use super::side_file::SideFileOnDisk;
use crate::derived::screened::{Marks, Screened, Verdict};
use crate::fs::folder_of;
use crate::progress::Progress;

/// How long a transcript that is about to name its folder is given to do so.
const WAIT_FOR_FOLDER: Duration = Duration::from_secs(600);

/// A transcript that a rule covers.
pub struct IgnoredFile {
    pub harness: &'static dyn Harness,
    pub id: String,
    pub path: PathBuf,
}

/// The transcripts under some roots, sorted by what the rules say.
#[derive(Default)]
pub struct Discovery {
    pub roots: Vec<PathBuf>,
    /// Those that may be captured.
    pub files: Vec<TranscriptFile>,
    /// Those of which it is too early to say, as they have yet to name their working folder.
    pub waiting: Vec<TranscriptFile>,
    pub ignored: Vec<IgnoredFile>,
    /// The side files that no rule names by their own path. Each may be captured if its transcript is.
    pub side_files: Vec<SideFileOnDisk>,
    /// Those that a rule does name.
    pub ignored_side_files: Vec<SideFileOnDisk>,
    /// The rules that match something.
    pub matched: Matches,
    /// Whether one of `files` came from a session that was not seen.
    pub has_orphans: bool,
    pub problems: Vec<Problem>,
}

/// The positions in a listing of the transcripts that are neither ignored nor let in.
#[derive(Default)]
struct Undecided {
    waiting: HashSet<usize>,
    unread: HashSet<usize>,
}

/// Sorts `listing`, and brings `screened` up to date with it.
pub fn screen(
    listing: Listing,
    ignore: &Ignore,
    screened: &mut Screened,
    progress: &Progress,
) -> Result<Discovery> {
    let Listing { roots, mut transcripts, side_files, problems } = listing;
    let mut found = Discovery { roots, side_files, problems, ..Discovery::default() };
    if ignore.is_empty() {
        found.files.extend(transcripts.into_iter().filter_map(Listed::into_file));
        return Ok(found);
    }
    let (mut matched, mut side_files) = (Matches::new(), std::mem::take(&mut found.side_files));
    found.ignored_side_files.extend(side_files.extract_if(.., |file| {
        let paths = file.real.iter().chain([&file.path]);
        let rules =
            Vec::from_iter(paths.flat_map(|it| ignore.matching_file(&it.to_string_lossy())));
        matched.extend(&rules);
        !rules.is_empty()
    }));
    let first_copy = transcripts.len();
    transcripts.extend(earlier_copies(&transcripts, &side_files));
    let listing = hash_of(&transcripts, ignore);
    let (verdict, undecided) = match &screened.latest.verdict {
        Some(verdict) if verdict.listing == listing => (verdict.clone(), Undecided::default()),
        _ => {
            let keyed = Vec::from_iter(transcripts.iter().map(with_key));
            let marks = screened.marks(ignore);
            found.problems.extend(mark_all(&keyed, ignore, marks, progress)?);
            let (verdict, undecided) = judge(&keyed, &found.roots, marks);
            let verdict = Verdict { listing, rules: Some(ignore.meaning()), ..verdict };
            let is_final = undecided.waiting.is_empty() && undecided.unread.is_empty();
            screened.latest.verdict = is_final.then(|| verdict.clone());
            (verdict, undecided)
        }
    };
    let mut ignored = verdict.ignored.iter().peekable();
    for (position, listed) in transcripts.into_iter().enumerate() {
        let is_ignored = ignored.next_if_eq(&&position).is_some();
        if position >= first_copy {
            if is_ignored || undecided.unread.contains(&position) {
                side_files.retain(|file| file.path != listed.path);
            }
        } else if is_ignored {
            let Listed { harness, id, path, .. } = listed;
            found.ignored.push(IgnoredFile { harness, id, path });
        } else if undecided.waiting.contains(&position) {
            found.waiting.extend(listed.into_file());
        } else if !undecided.unread.contains(&position) {
            found.files.extend(listed.into_file());
        }
    }
    matched.extend(verdict.matched);
    (found.matched, found.has_orphans, found.side_files) =
        (matched, verdict.has_orphans, side_files);
    drop_ignored_problems(&mut found, ignore);
    Ok(found)
}

/// The earlier copies of `transcripts`, as further transcripts of their sessions. Only a copy may
/// still show that its session has worked in an ignored folder.
fn earlier_copies(transcripts: &[Listed], side_files: &[SideFileOnDisk]) -> Vec<Listed> {
    let is_copy = |file: &&SideFileOnDisk| {
        file.harness.side_file(&file.id, &file.relative) == Some(SideFile::EarlierCopy)
    };
    let (mut by_place, mut copies) = (None, Vec::new());
    for file in side_files.iter().filter(is_copy) {
        let by_place: &HashMap<_, _> = by_place.get_or_insert_with(|| {
            transcripts.iter().map(|it| ((folder_of(&it.path), &it.id), it)).collect()
        });
        if let Some(&transcript) = by_place.get(&(file.transcript_folder(), &file.id)) {
            let (path, state) = (file.path.clone(), Some(file.state));
            copies.push(Listed { path, state, links: Vec::new(), ..transcript.clone() });
        }
    }
    copies
}

fn hash_of(transcripts: &[Listed], ignore: &Ignore) -> u64 {
    let mut hasher = Xxh3Default::new();
    ignore.meaning().hash(&mut hasher);
    for listed in transcripts {
        hash_names(listed, &mut hasher);
        listed.state.hash(&mut hasher);
    }
    hasher.digest()
}

/// Says what is to become of each of `transcripts`, which are all that there are under `roots`.
fn judge(transcripts: &[Keyed<'_>], roots: &[PathBuf], marks: &mut Marks) -> (Verdict, Undecided) {
    let covering = covering_rules(&Vec::from_iter(marks.by_path.values().map(|it| &it.findings)));
    let covered = marks.by_path.keys().zip(&covering).filter(|(_, rules)| !rules.is_empty());
    let covered: HashSet<u64> = covered.map(|(key, _)| *key).collect();
    drop_marks_of_deleted_files(marks, transcripts, roots, &covered);

    let matched = covering.into_iter().flatten().collect();
    let (mut verdict, mut undecided) =
        (Verdict { matched, ..Verdict::default() }, Undecided::default());
    let threads_of = |key| &marks.by_path[key].findings.threads;
    verdict.covered = covered.iter().flat_map(threads_of).copied().collect();
    let seen: HashSet<_> = marks.by_path.values().flat_map(|it| &it.findings.threads).collect();
    for (position, (key, listed)) in transcripts.iter().enumerate() {
        let mark = &marks.by_path[key];
        let reading = mark.reading.as_ref().filter(|reading| Some(reading.file) == listed.state);
        if covered.contains(key) {
            verdict.ignored.push(position);
            continue;
        }
        let Some(reading) = reading else {
            undecided.unread.insert(position);
            continue;
        };
        if !reading.names_folder && !mark.guessed.is_empty() {
            verdict.ignored.push(position);
            verdict.matched.extend(&mark.guessed);
            continue;
        }
        if !reading.names_folder && reading.expects_folder && reading.file.age() < WAIT_FOR_FOLDER {
            undecided.waiting.insert(position);
        }
        verdict.has_orphans |= mark.findings.parents.iter().any(|parent| !seen.contains(parent));
    }
    (verdict, undecided)
}

/// A covered transcript still counts after it has gone, or its continuations would be let in.
fn drop_marks_of_deleted_files(
    marks: &mut Marks,
    transcripts: &[Keyed<'_>],
    roots: &[PathBuf],
    covered: &HashSet<u64>,
) {
    let known = marks.by_path.len();
    if known == transcripts.len() {
        return;
    }
    let present: HashSet<_> = transcripts.iter().map(|(key, _)| key).collect();
    let walked: HashSet<_> = roots.iter().map(|root| key_of_root(root)).collect();
    marks.by_path.retain(|key, mark| {
        present.contains(key) || covered.contains(key) || !walked.contains(&mark.root)
    });
    marks.is_changed |= marks.by_path.len() < known;
}

/// A file or folder that cannot be read is no problem if it is ignored.
fn drop_ignored_problems(found: &mut Discovery, ignore: &Ignore) {
    found.problems.retain(|problem| {
        let rules = ignore.matching_folder(&problem.subject);
        found.matched.extend(&rules);
        rules.is_empty()
            && !found.ignored.iter().any(|file| file.path.to_string_lossy() == problem.subject)
    });
}
