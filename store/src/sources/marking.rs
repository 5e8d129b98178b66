//! Finds out what the ignore rules need to know of each transcript: first from its path and id,
//! then from its lines. After the first time, a transcript is read only when it changes.

use std::collections::{BTreeSet, HashSet};
use std::hash::{Hash as _, Hasher as _};
use std::path::Path;

use turnrecord_core::harness::{Trail, transcript_stem};
use turnrecord_core::plan::capture::Recheck;
use turnrecord_core::trust::ignore::{Findings, Ignore};
use turnrecord_core::turn::journal::Lines as _;
use turnrecord_core::{Code, Problem, Result, set_aside};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::listed::{Listed, TranscriptFile};
use super::transcript::Transcript;
use crate::derived::cursors::Place;
use crate::derived::screened::{Mark, Marks, Reading};
use crate::fs::real_path;
use crate::parallel::parallel_map;
use crate::progress::Progress;

/// A transcript with the key of its mark.
pub type Keyed<'l> = (u64, &'l Listed);

/// Feeds `hasher` all that [`findings_by_name`] goes by.
pub fn hash_names(listed: &Listed, hasher: &mut Xxh3Default) {
    for path in [&listed.path].into_iter().chain(&listed.folder.aliases).chain(&listed.links) {
        path.as_os_str().hash(hasher);
    }
    (listed.harness.source(), &listed.id, &listed.folder.project).hash(hasher);
}

pub fn with_key(listed: &Listed) -> Keyed<'_> {
    let mut hasher = Xxh3Default::new();
    hash_names(listed, &mut hasher);
    (hasher.finish(), listed)
}

pub fn key_of_root(root: &Path) -> u64 {
    xxh3_64(root.as_os_str().as_encoded_bytes())
}

/// Gives each transcript a mark, and returns a problem for each that had to be read and could not.
pub fn mark_all(
    transcripts: &[Keyed<'_>],
    ignore: &Ignore,
    marks: &mut Marks,
    progress: &Progress,
) -> Result<Vec<Problem>> {
    for (key, listed) in transcripts {
        if marks.by_path.get(key).is_none_or(|mark| mark.is_stale) {
            marks.by_path.insert(*key, mark_by_name(listed, ignore));
            marks.is_changed = true;
        }
    }
    let (mut named, others): (Vec<Keyed<'_>>, Vec<Keyed<'_>>) =
        transcripts.iter().partition(|(key, _)| marks.by_path[key].is_named);
    let problems = read_changed(&others, ignore, marks, progress)?;

    // One that a rule names stays closed, unless a transcript beside it may be a fork that does not
    // name its original. Only the opening that they share shows that.
    if !named.is_empty() {
        let may_be_fork = |(key, _): &&Keyed<'_>| {
            let Mark { findings, reading, .. } = &marks.by_path[key];
            findings.rules.is_empty() && reading.as_ref().is_some_and(|it| it.has_opening)
        };
        let folders: HashSet<_> =
            others.iter().filter(may_be_fork).map(|(_, listed)| listed.path.parent()).collect();
        named.retain(|(_, listed)| folders.contains(&listed.path.parent()));
        // A file may be ignored just because it cannot be read, so that is no problem.
        read_changed(&named, ignore, marks, progress)?;
    }
    Ok(problems)
}

fn mark_by_name(listed: &Listed, ignore: &Ignore) -> Mark {
    let findings = findings_by_name(listed, ignore);
    let project = listed.folder.project.as_ref();
    Mark {
        root: key_of_root(&listed.folder.root),
        is_named: !findings.rules.is_empty(),
        findings,
        guessed: project.map(|name| ignore.matching_project(name)).unwrap_or_default(),
        reading: None,
        is_stale: false,
    }
}

/// Tries every id and path of the file, since a rule must not fail open.
fn findings_by_name(listed: &Listed, ignore: &Ignore) -> Findings {
    let mut findings = ignore.findings_of_id(listed.harness, &listed.id);
    if let Some(id) = &listed.id_by_name {
        findings.extend(&ignore.findings_of_id(listed.harness, id));
    }
    let name = listed.path.file_name().unwrap_or_default().to_string_lossy();
    for id in listed.harness.other_ids(transcript_stem(&name).unwrap_or(&name)) {
        findings.extend(&ignore.findings_of_id(listed.harness, id));
    }
    for path in listed.paths() {
        let path = path.to_string_lossy();
        findings.rules.extend(ignore.matching_file(&path));
        findings.extend(&ignore.findings_of_place(listed.harness, &path));
    }
    findings
}

/// Reads those of `transcripts` that have changed since they were last read.
fn read_changed(
    transcripts: &[Keyed<'_>],
    ignore: &Ignore,
    marks: &mut Marks,
    progress: &Progress,
) -> Result<Vec<Problem>> {
    let mut changed = Vec::new();
    for (key, listed) in transcripts {
        if marks.by_path[key].reading.as_ref().map(|reading| reading.file) != listed.state {
            changed.extend((*listed).clone().into_file().map(|file| (*key, *listed, file)));
        }
    }
    if !changed.is_empty() {
        progress.begin("ignore", changed.iter().map(|(_, _, file)| file.state.length()).sum());
    }
    let outcomes = parallel_map(&changed, |(key, listed, file)| {
        read(listed, file, &marks.by_path[key], ignore, progress)
    });
    let mut problems = Vec::new();
    for ((key, listed, _), outcome) in changed.iter().zip(outcomes) {
        if let Some(mark) = set_aside(outcome, listed.path.display(), &mut problems)? {
            marks.by_path.insert(*key, mark);
            marks.is_changed = true;
        }
    }
    Ok(problems)
}

/// Reads what `file` has gained since `earlier` was made, or all of it if it was rewritten.
fn read(
    listed: &Listed,
    file: &TranscriptFile,
    earlier: &Mark,
    ignore: &Ignore,
    progress: &Progress,
) -> Result<Mark> {
    file.state.wait_for_next_tick();
    let mut transcript = Transcript::open(file, progress)?;
    let mut mark = earlier.clone();
    if let Some(Reading { file: before, place, .. }) = &earlier.reading {
        let recheck = Recheck::on_growth(place.last_offset);
        if !(file.state.grew_from(before) && transcript.resume(place, recheck)?) {
            transcript.rewind();
            mark = mark_by_name(listed, ignore);
        }
    }
    let trail = follow(file, &mut transcript)?;
    mark.findings.extend(&ignore.findings_of_trail(file.harness, &file.id, &trail));
    let reading = mark.reading.get_or_insert(Reading {
        file: file.state,
        place: Place::default(),
        names_folder: false,
        expects_folder: false,
        has_opening: false,
    });
    (reading.file, reading.place) = (file.state, transcript.place);
    reading.names_folder |= !trail.folders.is_empty();
    reading.expects_folder |= trail.expects_folder;
    reading.has_opening |= !trail.openings.is_empty();
    Ok(mark)
}

/// The trail of the lines that `transcript` has left.
fn follow(file: &TranscriptFile, transcript: &mut Transcript<'_>) -> Result<Trail> {
    let mut trail = Trail::default();
    loop {
        let number = transcript.place.lines + 1;
        match transcript.next_line() {
            Ok(Some(line)) => trail.follow(file.harness, number, line),
            Ok(None) => break,
            // Capture stops at the same line, and says why.
            Err(error) if error.code() == Code::TooLarge => break,
            Err(error) if error.code() == Code::Io && file.is_compressed() => break,
            Err(error) => return Err(error),
        }
    }
    add_real_folders(&mut trail);
    Ok(trail)
}

/// Adds where each of the working folders leads, if it is reached through a symlink.
pub fn add_real_folders(trail: &mut Trail) {
    let absolute = trail.folders.iter().map(Path::new).filter(|folder| folder.is_absolute());
    let real = BTreeSet::from_iter(absolute.map(|it| real_path(it).to_string_lossy().into_owned()));
    trail.folders.extend(real);
}
