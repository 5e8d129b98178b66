//! Shares the transcripts that have changed among the cores.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use turnrecord_core::harness::Session;
use turnrecord_core::{Result, set_aside};

use super::report::Captured;
use super::session::{Changed, capture_session};
use crate::derived::cursors::Cursors;
use crate::layout::Layout;
use crate::parallel::parallel_map;
use crate::snapshot::Snapshot;
use crate::sources::{Discovery, FormerRoots, TranscriptFile, WritingRoot, keep_earlier_ids};
use crate::transaction::Transaction;

/// Says of each transcript whether a pass is to capture it.
pub type Chooser<'c> = &'c mut dyn FnMut(&TranscriptFile) -> Result<bool>;

/// Leaves in `found` only the transcripts that `chooser` takes. Returns the positions of those whose
/// streams were not as the last pass left them.
pub fn capture_transcripts(
    (transaction, snapshot): (&Transaction<'_>, &Snapshot<'_>),
    found: &mut Discovery,
    chooser: Option<Chooser<'_>>,
    cursors: &mut Cursors,
    report: &mut Captured,
) -> Result<HashSet<usize>> {
    let dropped = drop_cursors_of_deleted_files(&snapshot.store.layout, cursors, found);
    set_aside(dropped, "capture", &mut report.failed)?;
    let Discovery { files, waiting, ignored, problems, .. } = found;
    keep_earlier_ids(snapshot, files, &mut report.failed)?;
    report.failed.append(problems);
    ignored.iter().for_each(|file| report.count_ignored(file.harness.source()));
    let is_chosen_by_caller = chooser.is_some();
    if let Some(choose) = chooser {
        for list in [&mut *files, &mut *waiting] {
            for file in std::mem::take(list) {
                if set_aside(choose(&file), file.path.display(), &mut report.failed)? == Some(true)
                {
                    list.push(file);
                }
            }
        }
    }
    waiting.iter().for_each(|file| report.count_waiting(file));

    // Files that share a session go to one worker, in order, so that revisions are numbered the
    // same on every run. Case is folded as some file systems fold it.
    let mut by_session = BTreeMap::<String, Vec<Changed<'_>>>::new();
    let mut unsettled = HashSet::new();
    for (position, file) in files.iter().enumerate() {
        match cursors.transcripts.get(&*file.key()) {
            Some(cursor) if cursor.is_current(&file.state, &snapshot.catalog) => {
                report.count(file, Some(cursor), 0)
            }
            cursor => {
                let journal = cursor.and_then(|cursor| cursor.stream());
                if journal
                    .is_none_or(|(it, state)| snapshot.catalog.journals.get(it) != Some(state))
                {
                    unsettled.insert(position);
                }
                let session = file.session().stream_source.to_lowercase();
                by_session.entry(session).or_default().push((file, cursor.cloned()));
            }
        }
    }
    let mut sessions: Vec<_> = by_session.into_values().collect();
    let bytes =
        |files: &[Changed<'_>]| files.iter().map(|(file, _)| file.state.length()).sum::<u64>();
    sessions.sort_by_key(|files| Reverse(bytes(files)));
    snapshot.progress.begin("capture", sessions.iter().map(|files| bytes(files)).sum());
    let outcomes = parallel_map(&sessions, |files| capture_session(transaction, snapshot, files));

    let mut stopped = Ok(());
    for ((file, _), (appended, cursor)) in
        sessions.iter().flatten().zip(outcomes.into_iter().flatten())
    {
        cursors.is_changed = true;
        cursors.transcripts.remove(&*file.key());
        match set_aside(cursor, file.path.display(), &mut report.failed) {
            Ok(cursor) => {
                report.count(file, cursor.as_ref(), appended);
                cursors.transcripts.extend(cursor.map(|cursor| (file.key().into_owned(), cursor)));
            }
            Err(error) => stopped = Err(error),
        }
    }
    report.failed.sort_by(|a, b| a.subject.cmp(&b.subject));
    for file in files.iter().filter(|_| is_chosen_by_caller) {
        if let Some((stream, _)) =
            cursors.transcripts.get(&*file.key()).and_then(|cursor| cursor.stream())
        {
            report.chosen.insert(file.path.clone(), stream.clone());
        }
    }
    stopped.map(|()| unsettled)
}

/// Only the root of each is remembered.
fn drop_cursors_of_deleted_files(
    layout: &Layout,
    cursors: &mut Cursors,
    found: &Discovery,
) -> Result<()> {
    let known = cursors.transcripts.len();
    let still_there =
        found.files.iter().filter(|file| cursors.transcripts.contains_key(&*file.key()));
    if still_there.count() == known {
        return Ok(());
    }
    let present: HashSet<_> = found.files.iter().map(TranscriptFile::key).collect();
    let was_looked_for =
        |key: &str| found.roots.iter().any(|root| Path::new(key).starts_with(root));
    let is_dropped = |key: &str| !present.contains(key) && was_looked_for(key);
    let mut dropped = Vec::from_iter(cursors.transcripts.iter().filter(|(key, _)| is_dropped(key)));
    dropped.sort_by_cached_key(|(_, cursor)| cursor.file.age());
    // A file that is ignored now is still there.
    let deleted = dropped.into_iter().filter(|(key, _)| !Path::new(key).exists());
    let roots = deleted.filter_map(|(key, cursor)| {
        let session = Session::named_by(cursor.stream()?.0)?;
        let root = WritingRoot::holding(session.harness, Path::new(key), &found.roots)?;
        Some((session, root))
    });
    FormerRoots::note(layout, roots.collect())?;
    cursors.transcripts.retain(|key, _| !is_dropped(key));
    cursors.is_changed |= cursors.transcripts.len() < known;
    Ok(())
}
