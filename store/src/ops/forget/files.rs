//! Chooses the side files that go with the lines which have been chosen.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use turnrecord_core::harness::{Kept, Session, SideFile};
use turnrecord_core::lineage::FileTurn;
use turnrecord_core::plan::files::{copy_holds, lines_of_copy, old_lines};
use turnrecord_core::plan::forget::{Breadth, Chosen};
use turnrecord_core::trust::Secret;
use turnrecord_core::turn::line::RawLine;
use turnrecord_core::{Code, Digest, Result, set_aside};

use super::chooser::Chooser;

/// Adds the outputs that chosen lines point to, and the earlier copies of a transcript that hold one.
pub fn choose_with_lines(chooser: &mut Chooser<'_>) -> Result<()> {
    let snapshot = chooser.snapshot;
    let mut lines = HashMap::<&str, HashSet<Digest>>::new();
    for (thread, digest) in chooser.choice.turns.iter().filter_map(|(_, it)| it.line.as_ref()) {
        lines.entry(thread).or_default().insert(*digest);
    }
    let (mut chosen, mut problems) = (Vec::new(), Vec::new());
    for (thread, turns) in &snapshot.kept_files()?.turns {
        let Some(session) = Session::from_thread(thread) else { continue };
        for turn in turns.iter().filter(|turn| !chooser.choice.turns.has(&turn.id)) {
            let Kept::File { path, object, .. } = &turn.kept else { continue };
            let mut goes = chooser.choice.outputs.has(&session, path);
            if turn.kept.side_file(&session) == Some(SideFile::EarlierCopy)
                && let Some(lines) = lines.get(thread.as_str())
            {
                goes = match snapshot.store.storage.get_object(*object) {
                    // It may arrive later, and nothing would then look at it.
                    Err(error) if error.code() == Code::MissingObject => true,
                    copy => set_aside(copy, object, &mut problems)?
                        .is_none_or(|copy| copy_holds(&copy, |line| lines.contains(&line))),
                };
            }
            chosen.extend(goes.then_some(turn));
        }
    }
    chooser.choice.problems.extend(problems);
    add(chooser, &chosen)
}

/// Notes the outputs of the lines that hold `secret` in the chosen earlier copies of transcripts.
/// Such a line may be nowhere else.
pub fn note_outputs_in_copies(chooser: &mut Chooser<'_>, secret: &Secret) -> Result<()> {
    let (snapshot, choice) = (chooser.snapshot, &mut chooser.choice);
    for (thread, turns) in &snapshot.kept_files()?.turns {
        let Some(session) = Session::from_thread(thread) else { continue };
        let chosen = turns.iter().filter(|turn| choice.turns.has(&turn.id));
        for object in chosen.filter_map(|turn| turn.kept.earlier_copy(&session)) {
            // A damaged object is forgotten all the same.
            let copy = snapshot.store.storage.get_object(object).unwrap_or_default();
            for (_, line) in lines_of_copy(&copy).filter(|(_, line)| secret.is_in(line)) {
                choice.outputs.add_line(&session, RawLine::new(line).text());
            }
        }
    }
    Ok(())
}

/// Adds those earlier copies of transcripts that are `wanted`, and have a line from `before` then.
/// A copy's turn has the time of its file, which is later than that of any of its lines.
pub fn choose_old_copies(
    chooser: &mut Chooser<'_>,
    before: Timestamp,
    wanted: impl Fn(&str, &FileTurn) -> bool,
) -> Result<()> {
    let (snapshot, choice, mut chosen) = (chooser.snapshot, &mut chooser.choice, Vec::new());
    for (thread, turns) in &snapshot.kept_files()?.turns {
        let Some(session) = Session::from_thread(thread) else { continue };
        for turn in turns.iter().filter(|turn| wanted(thread, turn)) {
            snapshot.progress.check()?;
            let object = turn.kept.earlier_copy(&session);
            // One that has yet to arrive is left to the next expiry.
            if let Some(object) = object.filter(|it| snapshot.store.storage.has_object(*it))
                && let copy = snapshot.store.storage.get_object(object)
                && let Some(copy) = set_aside(copy, object, &mut choice.problems)?
            {
                let mut old = old_lines(&copy, before).peekable();
                chosen.extend(old.peek().map(|_| turn));
                old.for_each(|line| choice.outputs.add_line(&session, line.text()));
            }
        }
    }
    add(chooser, &chosen)
}

/// After turns were chosen by age: a session that has later lines keeps what it needs to resume,
/// and one that has none keeps nothing, however lately its files were written.
pub fn expire(chooser: &mut Chooser<'_>, before: Timestamp) -> Result<()> {
    let snapshot = chooser.snapshot;
    let summaries = snapshot.index()?.manifest.journals.values().map(|indexed| &indexed.summary);
    let recent = summaries.filter(|it| it.latest >= Some(before.as_microsecond()));
    let going_on: HashSet<_> = recent.filter_map(|it| it.session.as_deref()).collect();
    let chosen =
        BTreeSet::from_iter(chooser.choice.turns.iter().filter_map(|it| it.0.thread.as_deref()));
    let sessions = Vec::from_iter(chosen.into_iter().filter_map(Session::from_thread));
    let mut ended = Vec::new();
    for session in sessions {
        if !going_on.contains(session.thread.as_str()) {
            ended.extend(snapshot.file_turns_of(&session)?);
            continue;
        }
        for turn in snapshot.kept_files()?.turns.get(&session.thread).into_iter().flatten() {
            if matches!(turn.kept, Kept::Name(_))
                || turn.kept.side_file(&session) == Some(SideFile::Description)
            {
                chooser.choice.turns.remove(&turn.id);
                if let Kept::File { path, .. } = &turn.kept {
                    chooser.choice.side_files.remove(&(session.thread.clone(), path.clone()));
                }
            }
        }
    }
    add(chooser, &Vec::from_iter(&ended))
}

fn add(chooser: &mut Chooser<'_>, turns: &[&FileTurn]) -> Result<()> {
    if turns.is_empty() {
        return Ok(());
    }
    let mut chosen = Chosen::default();
    turns.iter().for_each(|turn| chosen.add(turn.id, None));
    // A forgotten subagent takes its outputs, but not the parent whose files they are.
    chooser.breadth = Breadth::Line;
    chooser.add_copies(&chosen, &turns.iter().map(|turn| turn.stream.clone()).collect())
}
