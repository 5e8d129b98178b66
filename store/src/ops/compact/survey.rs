//! Finds what is forgotten and still stored.

use std::collections::{BTreeMap, BTreeSet};

use turnrecord_core::plan::erase::{self, Remnant};
use turnrecord_core::plan::files::Outputs;
use turnrecord_core::trust::{Claim, Tombstones};
use turnrecord_core::{Json, ObjectRef, Problem, Result, StreamId, TurnId};

use crate::derived::index::Index;
use crate::snapshot::Snapshot;
use crate::storage::{JournalFile, Line, Piece};
use crate::store::Store;
use crate::transaction::Transaction;

/// What the journals hold that is forgotten.
#[derive(Default)]
pub struct Survey {
    /// How many turns of each of this machine's streams are to be erased.
    pub erasable: BTreeMap<StreamId, usize>,
    /// The claims that must be on record before that.
    pub unwritten: Vec<Claim>,
    /// The sessions that lose lines, by the streams that hold those.
    pub sessions: BTreeMap<StreamId, BTreeSet<String>>,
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

impl Survey {
    /// Takes in `remnant`, which stands on `line` of `piece`.
    fn add(
        &mut self,
        remnant: Remnant,
        (piece, line): (&Piece<'_>, Line<'_>),
        tombstones: &Tombstones,
    ) {
        let stream = || piece.file.stream.clone();
        match remnant {
            Remnant::Erasable(claim) => {
                *self.erasable.entry(stream()).or_default() += 1;
                let turn = Json::parse_bytes(line.bytes).unwrap_or_default();
                self.outputs.extend(Outputs::of_turn(&turn));
                if let Some((thread, _)) = &claim.line {
                    self.sessions.entry(stream()).or_default().insert(thread.clone());
                }
                if erase::must_be_written(&claim, tombstones) {
                    self.unwritten.push(*claim);
                }
            }
            Remnant::Unadopted(id) => drop(self.unadopted.insert(id)),
            Remnant::Foreign => *self.foreign.entry(stream()).or_default() += 1,
            Remnant::ForeignAndKept => *self.foreign_and_kept.entry(stream()).or_default() += 1,
            Remnant::Damaged => {
                self.problems.push(Problem::new(stream(), &piece.journal.damage(line.offset)));
            }
        }
    }

    fn extend(&mut self, later: Self) {
        for (counts, more) in [
            (&mut self.erasable, later.erasable),
            (&mut self.foreign, later.foreign),
            (&mut self.foreign_and_kept, later.foreign_and_kept),
        ] {
            more.into_iter()
                .for_each(|(stream, count)| *counts.entry(stream).or_default() += count);
        }
        for (stream, threads) in later.sessions {
            self.sessions.entry(stream).or_default().extend(threads);
        }
        self.unwritten.extend(later.unwritten);
        self.outputs.extend(later.outputs);
        self.unadopted.extend(later.unadopted);
        self.with_tails.extend(later.with_tails);
        self.problems.extend(later.problems);
    }
}

pub fn survey(transaction: &Transaction<'_>, snapshot: &Snapshot<'_>) -> Result<Survey> {
    let (writer, tombstones) = (transaction.writer()?, snapshot.tombstones()?);
    let mut survey = Survey::default();
    if tombstones.is_empty() {
        return Ok(survey);
    }
    let (storage, names) = (transaction.storage(), (&writer.owner, writer.record_owner.as_str()));
    let files = doubtful_files(snapshot, tombstones);
    let stage = ("survey", snapshot.progress);
    let of_pieces = storage.scan(&files, stage, &mut survey.problems, |piece| {
        let (stream, mut found) = (&piece.file.stream, Survey::default());
        piece.each_line(|line| {
            if let Some(remnant) = erase::remnant(line.bytes, stream, tombstones, names) {
                found.add(remnant, (piece, line), tombstones);
            }
        })?;
        if piece.is_last() && piece.journal.has_tail() {
            found.with_tails.push(stream.clone());
        }
        Ok(found)
    })?;
    of_pieces.into_iter().for_each(|found| survey.extend(found));
    Ok(survey)
}

/// Every journal, but for those that the index has read to their end and found to hold only the
/// lines of a session which no tombstone can touch.
fn doubtful_files(snapshot: &Snapshot<'_>, tombstones: &Tombstones) -> Vec<JournalFile> {
    let storage = &snapshot.store.storage;
    let (mut files, manifest) =
        (storage.journal_files(&snapshot.catalog), Index::of(storage).manifest());
    let is_untouched = |file: &JournalFile| {
        let Some(indexed) = manifest.journals.get(&file.stream) else { return false };
        indexed.position.state == snapshot.catalog.journals[&file.stream]
            && indexed.position.end == file.length
            && indexed.sole_session().is_some_and(|thread| !tombstones.may_hide_lines_of(thread))
    };
    // Damage that came after the index had read a line is named by its bytes alone.
    if !tombstones.names_fragments() {
        files.retain(|file| !is_untouched(file));
    }
    files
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
    let erased = survey.sessions.iter().filter(|(stream, _)| survey.erasable.contains_key(*stream));
    for thread in erased.flat_map(|(_, threads)| threads).collect::<BTreeSet<_>>() {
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
