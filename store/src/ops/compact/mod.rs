//! Physical removal of what this machine has forgotten.

mod survey;

mod receipt;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use turnrecord_core::harness::is_session_stream;
use turnrecord_core::plan::erase::{self, Fate};
use turnrecord_core::plan::forget::in_bulk;
use turnrecord_core::trust::{Standing, Tombstones};
use turnrecord_core::{Code, Problem, Result, StreamId, TurnId, error, set_aside};

use self::survey::{survey, unreachable};
use super::forget::{against_earlier_copies, forget_latecomers};
use super::reindex::update_index;
use crate::derived::KnownIds;
use crate::derived::index::Index;
use crate::derived::synced::CarriedOut;
use crate::progress::Progress;
use crate::snapshot::{Snapshot, add_new_subjects};
use crate::store::Store;
use crate::transaction::{Erased, Transaction};

/// What a compaction removed, and what it could not.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Compacted {
    /// Turns removed from this machine's streams.
    pub erased: usize,
    /// Each rewritten stream, and its new generation.
    pub streams: BTreeMap<StreamId, StreamId>,
    /// Old generations that another tool, or a crash, had left or brought back.
    pub retired: Vec<StreamId>,
    /// Objects removed.
    pub objects_removed: usize,
    /// Quarantine files, conflict copies and last lines that were cleaned.
    pub files_scrubbed: usize,
    /// This machine's turns that are hidden by a tombstone which does not erase here. They go once
    /// its writer is trusted, or once they are forgotten here too.
    pub unadopted: Vec<TurnId>,
    /// Where forgotten text may remain.
    pub unreachable: Vec<String>,
    /// The machines that have not yet sealed the erasure of all that this one has forgotten.
    pub awaiting: Vec<String>,
    /// What failed, and what is forgotten here and stands in another owner's stream.
    pub problems: Vec<Problem>,
}

pub fn compact(store: &Store, progress: &Progress) -> Result<Compacted> {
    store.layout.require_root()?;
    let transaction = Transaction::begin_exclusive(store, progress)?;
    let outcome = compact_within(&transaction);
    transaction.commit(outcome)
}

pub fn compact_within(transaction: &Transaction<'_>) -> Result<Compacted> {
    let (store, progress) = (transaction.store, transaction.progress);
    let writer = transaction.writer()?;
    let (mut report, mut erased) = (Compacted::default(), Erased::default());
    // This settles which streams are generations, before any is retired or written again.
    transaction.seal(|_| true)?;
    let (policy, mut snapshot) = (store.settings.policy()?, Snapshot::take(store, progress)?);
    transaction.retire(&snapshot, snapshot.catalog.journals.keys(), &policy, &mut erased)?;

    snapshot = Snapshot::take(store, progress)?;
    forget_latecomers(transaction, &snapshot, &mut erased.problems)?;
    // A new claim names a line's digest, which can hide further copies of it.
    let mut survey = loop {
        snapshot = Snapshot::take(store, progress)?;
        let mut survey = survey(transaction, &snapshot)?;
        let tombstones = snapshot.tombstones()?;
        let mut claims = std::mem::take(&mut survey.unwritten);
        survey.outputs.keep_unclaimed(tombstones);
        let mut of_files = survey.outputs.claims(&writer.owner, |_| true);
        of_files.extend(against_earlier_copies(&snapshot, writer, &mut survey.problems)?);
        claims.extend(of_files.into_iter().filter(|claim| !tombstones.has_claimed(claim)));
        match &in_bulk(claims)[..] {
            [] => break survey,
            claims => transaction.write_tombstones(claims, None)?,
        }
    };
    let tombstones = snapshot.tombstones()?;
    // A new generation would be sealed as it is, and so would hide the fault.
    for stream in Vec::from_iter(survey.erasable.keys().cloned()) {
        let fault = snapshot.standing(&stream).and_then(|it| it.fault().map_or(Ok(()), Err));
        if set_aside(fault, &stream, &mut erased.problems)?.is_none() {
            survey.erasable.remove(&stream);
        }
    }
    for stream in &survey.with_tails {
        let is_rewritten = survey.erasable.contains_key(stream);
        let was_cut = set_aside(
            erase_from_tail(transaction, &snapshot, stream, is_rewritten),
            stream,
            &mut erased.problems,
        )?;
        erased.files += usize::from(was_cut == Some(true));
    }
    progress.begin(
        "compact",
        survey.erasable.keys().map(|stream| snapshot.catalog.journals[stream].length).sum(),
    );
    for (stream, count) in &survey.erasable {
        if let Some(next) =
            set_aside(erase_from(transaction, stream, tombstones), stream, &mut erased.problems)?
                .flatten()
        {
            report.erased += count;
            report.streams.insert(stream.clone(), next);
        }
    }
    if !report.streams.is_empty() {
        // A generation that was waiting for this one may go now.
        let after = Snapshot::take(store, progress)?;
        transaction.retire(&after, after.catalog.journals.keys(), &policy, &mut erased)?;
    }
    transaction.scrub_stray_copies(tombstones, &mut erased)?;
    transaction.remove_forgotten_objects(tombstones, &mut erased)?;
    if !tombstones.is_empty() && Index::of(&store.storage).purge(progress)? {
        set_aside(update_index(store, progress), "index", &mut erased.problems)?;
    }

    report.unreachable = unreachable(store, &survey, tombstones);
    add_new_subjects(
        [survey.problems.clone(), snapshot.catalog.problems()].concat(),
        &mut erased.problems,
    );
    for (stream, turns) in &survey.foreign {
        let owner = stream.owner();
        let remnant = error!(
            NotErased,
            "it still holds forgotten turns ({turns}). They go once {owner}, which must trust this machine, has \
             synced. If {owner} is gone, run `turn-record adopt {owner}` and compact again"
        );
        erased.problems.push(Problem::new(stream, &remnant));
    }
    transaction.seal(|_| true)?;
    if erased.problems.is_empty() {
        receipt::seal_erasures(transaction, tombstones, &survey)?;
    }
    if !tombstones.is_empty() && erased.problems.iter().all(|it| it.code == Code::NotErased) {
        CarriedOut::save(&store.storage, tombstones);
    }
    report.awaiting = Snapshot::take(store, progress)?.awaiting_erasure()?;
    Ok(Compacted {
        retired: erased.retired,
        objects_removed: erased.objects,
        files_scrubbed: erased.files,
        unadopted: survey.unadopted.into_iter().collect(),
        problems: erased.problems,
        ..report
    })
}

/// Writes `stream` again without its erased turns. Damage stops that, until it is repaired.
fn erase_from(
    transaction: &Transaction<'_>,
    stream: &StreamId,
    tombstones: &Tombstones,
) -> Result<Option<StreamId>> {
    let storage = transaction.storage();
    let Some(journal) = storage.journal(stream)? else { return Ok(None) };
    if journal.has_tail() {
        transaction.note_lost_end(stream, false, tombstones)?;
    }
    let next = transaction.rewrite_as_next_generation(stream, |journal, line| {
        erase::stays(line.bytes, tombstones).ok_or_else(|| journal.damage(line.offset))
    })?;
    if !is_session_stream(&next) {
        // This spares the next append from reading it. If it fails, that append does.
        let read_ids = |journal: Option<_>| {
            KnownIds::new(storage, next.clone()).catch_up(journal.as_ref(), transaction.progress)
        };
        let _ = storage.journal(&next).and_then(read_ids);
    }
    Ok(Some(next))
}

/// A tail is no part of the stream, so it can go without a new generation, from any owner's. Only
/// where it was a sealed line of ours is one written, unless the stream `is_rewritten` anyway.
fn erase_from_tail(
    transaction: &Transaction<'_>,
    snapshot: &Snapshot<'_>,
    stream: &StreamId,
    is_rewritten: bool,
) -> Result<bool> {
    let tombstones = snapshot.tombstones()?;
    let was_sealed =
        tombstones.policy().owns(stream) && snapshot.standing(stream)? == Standing::Damaged;
    let lock = transaction.storage().lock_stream(stream)?;
    let Some(journal) = transaction.storage().journal(stream)? else { return Ok(false) };
    let tail = journal.tail_bytes()?;
    let line = tail.strip_suffix(b"\n").unwrap_or(&tail);
    let fate = erase::fate(line, tombstones);
    if fate == Fate::Keep {
        return Ok(false);
    }
    if fate != Fate::Erase {
        transaction.note_lost_end(stream, false, tombstones)?;
    }
    transaction.cut_tail(&lock, &journal, fate.kept(line).unwrap_or_default())?;
    drop(lock);
    if was_sealed && !is_rewritten {
        erase_from(transaction, stream, tombstones)?;
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use turnrecord_core::Json;

    use super::*;
    use crate::ops::append::append;
    use crate::ops::forget::{Selection, forget};
    use crate::snapshot;

    /// A term dictionary is compressed, so looking for the word's bytes on disk would prove nothing.
    #[test]
    fn compaction_takes_erased_words_out_of_the_dictionary() {
        let (folder, progress) = (tempfile::tempdir().unwrap(), &Progress::default());
        let mut store = Store::open(folder.path().to_owned());
        store.settings.given_owner = Some("desk".to_owned());
        for word in ["wordkept", "wordsecret"] {
            let note = format!(
                r#"{{"v":1,"ts":"","from":"desk","kind":"note","body":{{"text":"{word}"}},"provenance":{{"source":"","fidelity":""}}}}"#
            );
            append(&store, &format!("desk~{word}"), &[Json::parse(&note)], &[], progress).unwrap();
        }
        let words = || {
            snapshot::read(&store, progress, |snapshot| {
                snapshot.index()?.words_starting_with("word")
            })
            .unwrap()
        };
        assert_eq!(words(), ["wordkept", "wordsecret"]);
        forget(&store, &Selection::Matching("secret".into()).into(), progress).unwrap();
        compact(&store, progress).unwrap();
        assert_eq!(words(), ["wordkept"]);
    }
}
