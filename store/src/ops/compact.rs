//! Physical removal of what this machine has forgotten.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use turnrecord_core::trust::tombstone::{Claim, Tombstones};
use turnrecord_core::turn::journal::Entry;
use turnrecord_core::{Problem, Result, StreamId, TurnId, set_aside};

use crate::Progress;
use crate::config::Writer;
use crate::fs::{Unsynced, remove_file};
use crate::snapshot::hidden_turn;
use crate::storage::objects::named_object;
use crate::store::Store;
use crate::transaction::Appender;
use crate::transaction::generations::Erasers;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Compacted {
    /// Turns removed from this machine's streams.
    pub erased: usize,
    /// Each rewritten stream, and its new generation.
    pub streams: BTreeMap<StreamId, StreamId>,
    /// Old generations that another tool, or a crash, had left or brought back.
    pub retired: Vec<StreamId>,
    pub objects_removed: usize,
    /// Quarantine files and conflict copies that were cleaned.
    pub files_scrubbed: usize,
    /// This machine's turns that only another machine's tombstone hides. `forget` adopts them.
    pub unadopted: Vec<TurnId>,
    /// Where forgotten text may remain.
    pub unreachable: Vec<String>,
    pub problems: Vec<Problem>,
}

/// What the journals hold that is hidden.
#[derive(Default)]
struct Survey {
    erasable: BTreeMap<StreamId, Vec<Claim>>,
    unadopted: BTreeSet<TurnId>,
    in_foreign_streams: BTreeMap<StreamId, usize>,
    problems: Vec<Problem>,
}

pub fn compact(store: &Store, progress: &Progress) -> Result<Compacted> {
    store.layout.require_root()?;
    let _exclusive = store.storage.lock_root(progress)?;
    let writer = store.settings.writer()?;
    let mut report = Compacted::default();
    let mut erasers = crate::ops::compact::erasers(&store, progress)?;
    crate::ops::compact::retire_old_generations(&store, &erasers, &mut report, progress)?;

    let mut survey = crate::ops::compact::survey(&store, &erasers, &writer, progress)?;
    // A line's digest must be on record before the line is gone, or capture would bring it back.
    let lacks = |claim: &&Claim| {
        (claim.line.is_some() || !claim.objects.is_empty()) && !erasers.own.includes(claim)
    };
    if let missing @ [_, ..] =
        &survey.erasable.values().flatten().filter(lacks).cloned().collect::<Vec<_>>()[..]
    {
        crate::ops::forget::write_tombstones(&store, missing, None, &writer, progress)?;
        erasers = crate::ops::compact::erasers(&store, progress)?;
        survey = crate::ops::compact::survey(&store, &erasers, &writer, progress)?;
    }
    let catalog = store.storage.catalog()?;
    progress.begin(
        "compact",
        survey
            .erasable
            .keys()
            .filter_map(|stream| Some(catalog.journals.get(stream)?.length))
            .sum(),
    );
    for (stream, claims) in &survey.erasable {
        if let Some(next) = set_aside(
            crate::ops::compact::erase_from(&store, stream, &erasers.own, progress),
            stream,
            &mut report.problems,
        )?
        .flatten()
        {
            report.erased += claims.len();
            report.streams.insert(stream.clone(), next);
        }
    }
    crate::ops::compact::retire_old_generations(&store, &erasers, &mut report, progress)?;
    crate::ops::compact::cut_torn_tails(&store, &writer, &erasers.own, &mut report.problems)?;

    report.files_scrubbed =
        crate::transaction::generations::scrub_side_files(&store, &erasers, &mut report.problems)?;
    report.objects_removed = set_aside(
        crate::ops::compact::remove_unmentioned_objects(&store, progress),
        "objects",
        &mut report.problems,
    )?
    .unwrap_or(0);
    if !erasers.all.is_empty() && store.derived.purge_index(progress)? {
        set_aside(store.derived.update_index(progress), "index", &mut report.problems)?;
    }
    report.unreachable = crate::ops::compact::unreachable(&store, &survey, &erasers.own);
    report.unadopted = survey.unadopted.into_iter().collect();
    report.problems.extend(survey.problems.into_iter().chain(catalog.problems));
    Ok(report)
}

pub(crate) fn erasers(store: &Store, progress: &Progress) -> Result<Erasers> {
    Ok(Erasers::new(
        &store.derived.ledger(&store.storage.catalog()?, progress)?,
        store.settings.authority()?,
    ))
}

fn retire_old_generations(
    store: &Store,
    erasers: &Erasers,
    report: &mut Compacted,
    progress: &Progress,
) -> Result<()> {
    let catalog = store.storage.catalog()?;
    for old in catalog.journals.keys() {
        if let later @ [_, ..] = &catalog.successors(old)[..] {
            let retired = set_aside(
                crate::transaction::generations::retire(
                    &store,
                    old,
                    later,
                    erasers.of(old),
                    progress,
                ),
                old,
                &mut report.problems,
            )?;
            report.retired.extend(retired.flatten().map(|_| old.clone()));
        }
    }
    Ok(())
}

fn survey(
    store: &Store,
    erasers: &Erasers,
    writer: &Writer,
    progress: &Progress,
) -> Result<Survey> {
    let files = if erasers.all.is_empty() {
        Vec::new()
    } else {
        store.storage.journal_files(&store.storage.catalog()?)
    };
    let scan = store.storage.scan(&files, "survey", progress, |file, line| {
        let turn = hidden_turn(line.bytes, &erasers.all)
            .filter(|turn| turnrecord_core::trust::is_erasable(turn, &erasers.all))?;
        let adopted = erasers
            .own
            .hides(&turn)
            .then(|| Claim::against(&turn, &writer.owner, &writer.record_owner));
        Some((&file.stream, turn.id(), adopted))
    })?;
    let mut survey = Survey { problems: scan.problems, ..Survey::default() };
    for (stream, id, adopted) in scan.found {
        match adopted {
            _ if !writer.owner.owns(stream) => {
                *survey.in_foreign_streams.entry(stream.clone()).or_default() += 1
            }
            Some(claim) => survey.erasable.entry(stream.clone()).or_default().push(claim),
            None => drop(survey.unadopted.insert(id)),
        }
    }
    Ok(survey)
}

fn erase_from(
    store: &Store,
    stream: &StreamId,
    own: &Tombstones,
    progress: &Progress,
) -> Result<Option<StreamId>> {
    let lock = store.storage.lock_stream(stream)?;
    let Some(journal) = store.storage.journal(stream)? else { return Ok(None) };
    let keep = |line: crate::storage::lines::Line<'_>| match Entry::read(line.bytes) {
        Entry::Turn(turn) => Ok(!turnrecord_core::trust::is_erasable(&turn, own)),
        Entry::Opaque => Ok(true),
        Entry::Rejected(_) | Entry::Garbage => Err(journal.damage(line.offset)),
    };
    crate::transaction::generations::write_next_generation(&store, lock, &journal, keep, progress)
        .map(Some)
}

/// A torn tail is no turn, so no tombstone can name it, yet it may hold forgotten text.
fn cut_torn_tails(
    store: &Store,
    writer: &Writer,
    own: &Tombstones,
    problems: &mut Vec<Problem>,
) -> Result<()> {
    let unsynced = Unsynced::default();
    let cut = |stream: &StreamId| {
        if store.storage.journal(stream)?.is_some_and(|journal| journal.is_torn()) {
            let lock = store.storage.lock_stream(stream)?;
            Appender::new(lock, store.storage.journal(stream)?.as_ref(), &unsynced)?.finish()?;
        }
        Ok(())
    };
    for stream in store
        .storage
        .streams()?
        .iter()
        .filter(|stream| !own.is_empty() && writer.owner.owns(stream))
    {
        set_aside(cut(stream), stream, problems)?;
    }
    unsynced.sync()
}

/// Copies of an object that another program left beside it go with it.
fn remove_unmentioned_objects(store: &Store, progress: &Progress) -> Result<usize> {
    let mut files = store.storage.object_files()?;
    if !files.is_empty() {
        let mentioned = crate::transaction::generations::mentioned_objects(&store, progress)?;
        files.retain(|(path, _)| {
            named_object(path).is_none_or(|object| !mentioned.contains(&object))
        });
    }
    files.iter().try_for_each(|(path, _)| remove_file(path)).map(|()| files.len())
}

fn unreachable(store: &Store, survey: &Survey, own: &Tombstones) -> Vec<String> {
    let foreign = survey.in_foreign_streams.iter().map(|(stream, turns)| {
        format!(
            "{stream} holds {turns} hidden turns: only {} can erase them, with forget and compact",
            stream.owner()
        )
    });
    let threads: BTreeSet<_> = survey
        .erasable
        .values()
        .flatten()
        .filter_map(|claim| Some(&claim.line.as_ref()?.0))
        .collect();
    let transcripts = threads
        .into_iter()
        .map(|thread| format!("the source transcript of {thread}, if its harness still has it"));
    let histories = [store.layout.root().to_owned(), store.layout.streams_folder()]
        .into_iter()
        .flat_map(|folder| [folder.join(".git"), folder.join(".stversions")]);
    let histories = histories
        .filter(|path| !own.is_empty() && path.exists())
        .map(|path| format!("{} keeps old versions", path.display()));
    foreign.chain(transcripts).chain(histories).collect()
}
