//! Which turns go into a bundle: one version of a session, and that owner's of its subagents.

use std::collections::BTreeMap;

use turnrecord_core::bundle::{Tally, require_subagents, subagent_named_by};
use turnrecord_core::harness::Session;
use turnrecord_core::lineage::{Located, Version};
use turnrecord_core::trust::is_tombstone_stream;
use turnrecord_core::{Error, Problem, Result, StreamId, bail, credentials, error};

use crate::ops::restore::subagents;
use crate::parallel::parallel_map;
use crate::snapshot::{Snapshot, select_version};

/// How many turns one thread of work scans at a time.
const TURNS_PER_BATCH: usize = 256;

/// One session's journal.
pub struct Part {
    pub tally: Tally,
    /// In the journal's order, hidden ones too.
    pub turns: Vec<Located>,
}

/// What a bundle is to hold.
pub struct Contents {
    /// The session, and then its subagents.
    pub parts: Vec<Part>,
    pub other_versions: Vec<StreamId>,
    pub notes: Vec<String>,
}

/// A bundle says that it is whole, so unlike other reads it passes over nothing.
fn require_none(problems: &[Problem]) -> Result<()> {
    let messages = problems.iter().map(|problem| &problem.message);
    match problems.first().and_then(|first| Error::listing(first.code, messages)) {
        Some(failure) => Err(failure.about("a bundle must be whole")),
        None => Ok(()),
    }
}

/// Fails unless this machine and the owner of `stream` still have all their seals and tombstones.
/// Without a seal a cut journal would pass for whole, and without a tombstone its text would show.
fn require_what_was_sealed(snapshot: &Snapshot<'_>, stream: &StreamId) -> Result<()> {
    let seals = snapshot.seals()?;
    let matters = |other: &StreamId| other.owner() == stream.owner() || seals.policy().owns(other);
    let mut faults = seals.faults();
    faults.retain(|fault| fault.subject.parse().is_ok_and(|journal| matters(&journal)));
    for other in seals.current_streams() {
        if is_tombstone_stream(other) && matters(other) {
            faults.extend(snapshot.standing(other)?.fault().map(|it| Problem::new(other, &it)));
        }
    }
    require_none(&faults)
}

impl Part {
    fn of(session: Session, version: &Version) -> Result<Self> {
        let stream = version.stream();
        require_none(&version.problems)?;
        if version.generations.len() > 1 {
            bail!(
                Incomplete,
                "{stream} has only been copied in part; `turn-record sync` ends that"
            );
        }
        let (mut tally, mut turns) = (Tally::new(session, stream.clone())?, version.turns.clone());
        turns.sort_by_key(|turn| turn.offset);
        for turn in &turns {
            if turn.is_hidden {
                tally.withhold(turn.id);
            } else {
                tally.show(turn.id, turn.number());
            }
        }
        Ok(Self { tally, turns })
    }

    /// Other exports mask a credential. A masked line would no longer be the one that was sealed.
    pub fn require_no_credential(&self, snapshot: &Snapshot<'_>) -> Result<()> {
        let journal = snapshot.journal(&self.tally.stream)?;
        let check = |batch: &&[Located]| {
            let mut lines = journal.lines();
            for turn in batch.iter().filter(|turn| !turn.is_hidden) {
                snapshot.progress.check()?;
                let line = lines.at(turn.offset)?.map_or(&[][..], |line| line.bytes);
                if let Some(found) = credentials::scan(line).credentials.first() {
                    bail!(
                        HoldsCredential,
                        "line {} of {} holds a credential ({}), and a bundle cannot mask it; \
                         `turn-record secrets --forget` forgets it, and --reveal exports it as it is",
                        turn.number(),
                        self.tally.session.thread,
                        found.kind
                    );
                }
            }
            Ok(())
        };
        let batches: Vec<_> = self.turns.chunks(TURNS_PER_BATCH).collect();
        parallel_map(&batches, check).into_iter().collect()
    }
}

impl Contents {
    /// For the version of `session` called `stream`, or else its current one.
    pub fn of(snapshot: &Snapshot<'_>, session: &Session, stream: Option<&str>) -> Result<Self> {
        // A damaged tombstone may name any turn.
        require_none(&snapshot.general_problems()?)?;
        let left_out = snapshot.left_out_of(session);
        let Some(versions) = snapshot.versions(session)? else {
            require_none(&left_out)?;
            return Err(no_session(&session.thread));
        };
        let version = select_version(&versions, &session.thread, stream)?;
        if stream.is_none() {
            require_none(&[versions.problems(), left_out].concat())?;
        }
        let part = Part::of(session.clone(), version)?;
        if part.tally.lines() == 0 {
            bail!(Forgotten, "every line of {} is forgotten", session.thread);
        }
        require_what_was_sealed(snapshot, &part.tally.stream)?;
        let other_versions = versions.others(version);
        let mut contents = Self { parts: vec![part], other_versions, notes: Vec::new() };
        for child in all_subagents(snapshot, session)? {
            contents.add_subagent(snapshot, child)?;
        }
        let mut side_files = 0;
        for part in &contents.parts {
            side_files += snapshot.files_of(&part.tally.session)?.files.len();
        }
        // Their stream names every session's files, so its seal cannot be checked for one session.
        if side_files > 0 {
            contents.notes.push(format!(
                "a bundle has no files from beside a transcript, such as large tool output; \
                 the record has {side_files} for this session"
            ));
        }
        contents.require_subagents(snapshot.seals()?.current_streams())?;
        Ok(contents)
    }

    /// Fails if one of the `sealed` streams is that of a subagent which it lacks.
    pub fn require_subagents<'s>(
        &self,
        sealed: impl IntoIterator<Item = &'s StreamId>,
    ) -> Result<()> {
        let sessions = self.parts.iter().map(|part| (&part.tally.session, &part.tally.stream));
        require_subagents(&Vec::from_iter(sessions), sealed)
    }

    /// The stream of the session that was asked for.
    pub fn stream(&self) -> &StreamId {
        &self.parts[0].tally.stream
    }

    /// One key seals a bundle, so only the versions of the session's own machine will do.
    fn add_subagent(&mut self, snapshot: &Snapshot<'_>, child: Session) -> Result<()> {
        require_none(&snapshot.left_out_of(&child))?;
        let Some(versions) = snapshot.versions(&child)? else { return Ok(()) };
        let (policy, parent) = (snapshot.tombstones()?.policy(), self.stream());
        let is_of_that_machine = |version: &&Version| {
            let stream = version.stream();
            stream.owner() == parent.owner() || (policy.owns(stream) && policy.owns(parent))
        };
        let mut candidates = [versions.current()].into_iter().chain(versions.all().iter().rev());
        match candidates.find(is_of_that_machine) {
            Some(version) => self.parts.push(Part::of(child, version)?),
            None => self.notes.push(format!(
                "only another machine has the subagent {}, so it needs a bundle of its own",
                child.thread
            )),
        }
        Ok(())
    }
}

pub fn no_session(name: &str) -> Error {
    error!(NotFound, "no captured session {name}")
}

/// Those too whose every line is erased, which only their stream's name tells of.
fn all_subagents(snapshot: &Snapshot<'_>, parent: &Session) -> Result<Vec<Session>> {
    let left_out = snapshot.catalog.left_out().map(|(stream, _)| stream);
    let streams = snapshot.catalog.journals.keys().chain(left_out);
    let by_name = streams.filter_map(|stream| subagent_named_by(parent, stream));
    let all = subagents(snapshot, parent)?.into_iter().chain(by_name);
    let by_thread: BTreeMap<_, _> = all.map(|child| (child.thread.clone(), child)).collect();
    Ok(by_thread.into_values().collect())
}
