//! Finds the side files that a rule names by their own paths, on disk and in the record.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use turnrecord_core::harness::{Kept, Session};
use turnrecord_core::trust::ignore::Ignore;
use turnrecord_core::{Result, TurnId};

use crate::ops::sessions::SessionSummary;
use crate::snapshot::Snapshot;
use crate::sources::{Discovery, SideFileOnDisk, titles_file};

/// Those on disk, and the lists of titles. An ignored transcript stands for all its own.
pub fn on_disk(found: &Discovery, ignore: &Ignore) -> BTreeSet<PathBuf> {
    let kept_out: HashSet<_> = found.ignored.iter().map(|file| &file.id).collect();
    let files = found.ignored_side_files.iter().filter(|file| !kept_out.contains(&file.id));
    let titles = found.files.iter().filter_map(|file| titles_file(file.harness, file.root()));
    let mut titles = BTreeSet::from_iter(titles);
    titles.retain(|it| it.exists() && !ignore.matching_file(&it.to_string_lossy()).is_empty());
    files.map(|file| file.path.clone()).chain(titles).collect()
}

/// The visible turns that keep such a file of one of `sessions`, each with the file's path.
pub fn in_record<'s>(
    snapshot: &Snapshot<'_>,
    (found, ignore): (&Discovery, &Ignore),
    sessions: impl Iterator<Item = &'s SessionSummary>,
) -> Result<BTreeSet<(String, TurnId)>> {
    let places = |files: &[SideFileOnDisk]| -> HashSet<_> {
        files.iter().map(|file| (file.session().thread, file.relative.clone())).collect()
    };
    let (kept_out, let_in) = (places(&found.ignored_side_files), places(&found.side_files));
    let mut covered = BTreeSet::new();
    for summary in sessions {
        let Some(session) = Session::from_thread(&summary.thread) else { continue };
        let turns = snapshot.kept_files()?.turns.get(&session.thread).into_iter().flatten();
        for turn in turns.filter(|turn| !turn.is_hidden) {
            let Kept::File { path, .. } = &turn.kept else { continue };
            let (place, folder) = ((session.thread.clone(), path.clone()), summary.cwd.as_deref());
            // Where the file is still there, there is no need to guess its place.
            if kept_out.contains(&place)
                || (!let_in.contains(&place)
                    && !ignore
                        .matching_usual_side_file(&session, folder.unwrap_or(""), path)
                        .is_empty())
            {
                covered.insert((path.clone(), turn.id));
            }
        }
    }
    Ok(covered)
}
