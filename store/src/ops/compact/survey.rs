//! Finds what is forgotten and still stored.

use std::collections::{BTreeMap, BTreeSet};

use turnrecord_core::plan::erase::{self, Remnant};
use turnrecord_core::plan::files::Outputs;
use turnrecord_core::trust::{Claim, Tombstones};
use turnrecord_core::{Json, ObjectRef, Problem, Result, StreamId, TurnId};

use crate::snapshot::Snapshot;
use crate::store::Store;
use crate::transaction::Transaction;

/// What the journals hold that is forgotten.
#[derive(Default)]
pub struct Survey {
    pub erasable: BTreeMap<StreamId, Vec<Claim>>,
    /// The tool outputs that those lines point to.
    pub outputs: Outputs,
    pub unadopted: BTreeSet<TurnId>,
    /// How many turns of each other owner's stream this machine would erase.
    pub foreign: BTreeMap<StreamId, usize>,
    /// How many are only hidden.
    pub foreign_and_kept: BTreeMap<StreamId, usize>,
    /// The streams that have a tail.
    pub with_tails: Vec<StreamId>,
    pub problems: Vec<Problem>,
}

pub fn survey(transaction: &Transaction<'_>, snapshot: &Snapshot<'_>) -> Result<Survey> {
    let (writer, tombstones) = (transaction.writer()?, snapshot.tombstones()?);
    let mut survey = Survey::default();
    if tombstones.is_empty() {
        return Ok(survey);
    }
    let files = transaction.storage().journal_files(&snapshot.catalog);
    let pieces = transaction.storage().scan(
        &files,
        ("survey", snapshot.progress),
        &mut survey.problems,
        |piece| {
            let (stream, mut remnants) = (&piece.file.stream, Vec::new());
            let mut outputs = Outputs::default();
            piece.each_line(|line| {
                let remnant = erase::remnant(
                    line.bytes,
                    stream,
                    tombstones,
                    (&writer.owner, &writer.record_owner),
                );
                if let Some(Remnant::Erasable(_)) = remnant {
                    let turn = Json::parse_bytes(line.bytes).unwrap_or_default();
                    outputs.extend(Outputs::of_turn(&turn));
                }
                remnants.extend(remnant.map(|remnant| (remnant, line.offset)));
            })?;
            Ok((stream, remnants, outputs, piece.is_last() && piece.journal.has_tail()))
        },
    )?;
    for (stream, remnants, outputs, has_tail) in pieces {
        survey.outputs.extend(outputs);
        survey.with_tails.extend(has_tail.then(|| stream.clone()));
        for (remnant, offset) in remnants {
            match remnant {
                Remnant::Erasable(claim) => {
                    survey.erasable.entry(stream.clone()).or_default().push(*claim)
                }
                Remnant::Unadopted(id) => drop(survey.unadopted.insert(id)),
                Remnant::Foreign => *survey.foreign.entry(stream.clone()).or_default() += 1,
                Remnant::ForeignAndKept => {
                    *survey.foreign_and_kept.entry(stream.clone()).or_default() += 1
                }
                Remnant::Damaged => survey
                    .problems
                    .push(Problem::new(stream, &snapshot.journal(stream)?.damage(offset))),
            }
        }
    }
    Ok(survey)
}

/// The stored objects that a tombstone forgets for their own sake, and cannot erase here.
pub fn kept_objects(store: &Store, tombstones: &Tombstones) -> BTreeSet<ObjectRef> {
    let erased = tombstones.erased_objects();
    let alone = tombstones.claims().filter(|claim| claim.targets.is_empty());
    let named = alone.flat_map(|claim| &claim.objects).copied().map(ObjectRef);
    named.filter(|object| !erased.contains(object) && store.storage.has_object(*object)).collect()
}

/// Where forgotten text may remain, out of reach of a compaction.
pub fn unreachable(store: &Store, survey: &Survey, tombstones: &Tombstones) -> Vec<String> {
    let mut places = Vec::new();
    for (stream, turns) in &survey.foreign_and_kept {
        let owner = stream.owner();
        places.push(format!(
            "{stream} holds hidden turns ({turns}): they go once {owner} has erased them"
        ));
    }
    for object in kept_objects(store, tombstones) {
        places.push(format!("object {object}, which only an untrusted machine has forgotten: trust it, or forget the text here"));
    }
    let lines = survey.erasable.values().flatten().filter_map(|claim| claim.line.as_ref());
    for thread in lines.map(|(thread, _)| thread).collect::<BTreeSet<_>>() {
        places.push(format!("the source transcript of {thread}, if its harness still has it"));
    }
    if tombstones.erasing_claims().next().is_some() {
        for folder in [store.layout.root().to_owned(), store.layout.streams_folder()] {
            for history in [".git", ".stversions"].map(|name| folder.join(name)) {
                if history.exists() {
                    places.push(format!("{} keeps old versions", history.display()));
                }
            }
        }
    }
    places
}
