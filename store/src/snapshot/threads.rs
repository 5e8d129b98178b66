//! Gathers a thread from the streams that hold it, and has core weave them.

use std::collections::HashSet;
use std::sync::Arc;

use turnrecord_core::conversation::{conversation_of, is_in_conversation};
use turnrecord_core::harness::{Session, is_files_stream, is_session_stream};
use turnrecord_core::lineage::{Located, Version, Versions, Weave};
use turnrecord_core::{Problem, Result, StreamId, TurnId, error, set_aside};

use super::Snapshot;
use super::damage::add_new_subjects;
use crate::derived::index::Location;
use crate::parallel::parallel_map;

/// How many turns one thread of work loads at a time.
const TURNS_PER_BATCH: usize = 1024;

/// A thread as one snapshot has it.
pub struct ThreadView {
    pub weave: Weave,
    /// For a session, the stream of the version that is current or was selected.
    pub stream: Option<StreamId>,
    /// The versions that differ from that one.
    pub other_versions: Vec<StreamId>,
    /// What may have held more of it.
    pub problems: Vec<Problem>,
    /// The lines that follow one which is damaged or missing.
    pub behind_damage: Vec<TurnId>,
}

/// The version called `wanted`, or else the current one.
pub fn select_version<'v>(
    versions: &'v Versions,
    thread: &str,
    wanted: Option<&str>,
) -> Result<&'v Version> {
    let Some(name) = wanted else { return Ok(versions.current()) };
    let unknown = || error!(NotFound, "{thread} has no stream {name}");
    versions.named(&name.parse()?).ok_or_else(unknown)
}

impl Snapshot<'_> {
    /// All of `thread`, or only what the stream `only` holds of it.
    pub fn thread(&self, thread: &str, only: Option<&str>) -> Result<ThreadView> {
        let mut view = ThreadView {
            weave: Weave::default(),
            stream: None,
            other_versions: Vec::new(),
            problems: self.general_problems()?,
            behind_damage: Vec::new(),
        };
        let mut strands = Vec::new();
        let session = Session::from_thread(thread);
        if let Some(session) = &session {
            view.problems.extend(self.left_out_of(session));
            view.problems.extend(self.gone_of(session)?);
            strands = self.strands_of_versions(session, only, &mut view)?;
        }
        if view.stream.is_none() || only.is_none() {
            strands.extend(self.strands_by_index(thread, session.as_ref(), only, &mut view)?);
        }
        view.weave = Weave::new(strands);
        Ok(view)
    }

    fn strands_of_versions(
        &self,
        session: &Session,
        only: Option<&str>,
        view: &mut ThreadView,
    ) -> Result<Vec<Vec<Located>>> {
        let Some(versions) = self.versions(session)? else { return Ok(Vec::new()) };
        let chosen = select_version(&versions, &session.thread, only)?;
        view.stream = Some(chosen.stream().clone());
        view.other_versions = versions.others(chosen);
        let (mut strands, mut reader) = (Vec::new(), self.turn_reader());
        for version in versions {
            if only.is_some() && Some(version.stream()) != view.stream.as_ref() {
                continue;
            }
            view.behind_damage.extend(version.lines_behind_damage().map(|line| line.id));
            let replaced = version.replaced_lines();
            view.problems.extend(version.problems);
            let mut strand = Vec::with_capacity(version.turns.len());
            for mut turn in version.turns.into_iter().filter(|turn| !turn.is_file) {
                // It is not shown, but a reader may still go on from it.
                turn.is_hidden |= replaced.contains(&turn.id);
                // An outline does not look at objects, and loading the turn does.
                let is_whole = !turn.has_object
                    || turn.is_hidden
                    || set_aside(
                        reader.turn_at(&turn.stream, turn.offset),
                        &turn.stream,
                        &mut view.problems,
                    )?
                    .is_some();
                if is_whole {
                    strand.push(turn);
                }
            }
            strands.push(strand);
        }
        Ok(strands)
    }

    /// What the streams hold of `thread` that are not named for its `session`.
    fn strands_by_index(
        &self,
        thread: &str,
        session: Option<&Session>,
        only: Option<&str>,
        view: &mut ThreadView,
    ) -> Result<Vec<Vec<Located>>> {
        let mut locations = match session {
            Some(_) => self.index()?.elsewhere_in_session(thread)?,
            None => self.index()?.in_thread(thread)?,
        };
        let only = self.stream_named(only)?;
        locations.retain(|location| only.as_ref().is_none_or(|only| location.stream == only));
        // A damaged line no longer says which thread it was in. A session's streams hold no other
        // thread, but any other stream may have held some of any that is not a session.
        let holders: HashSet<_> =
            locations.iter().map(|location| location.stream.as_str()).collect();
        let is_unknown = locations.is_empty() && view.stream.is_none();
        let mut damaged = self.damaged_journals()?;
        damaged.retain(|problem| {
            let is_of_a_session = problem
                .subject
                .parse()
                .is_ok_and(|it| is_session_stream(&it) || is_files_stream(&it));
            is_unknown
                || holders.contains(problem.subject.as_str())
                || (session.is_none() && !is_of_a_session)
        });
        damaged.retain(|problem| only.as_ref().is_none_or(|only| problem.subject == only.as_str()));
        add_new_subjects(damaged, &mut view.problems);

        self.progress.begin("read", locations.len() as u64);
        let mut strands = Vec::new();
        for in_stream in locations.chunk_by(|a, b| a.stream == b.stream) {
            let batches: Vec<_> = in_stream.chunks(TURNS_PER_BATCH).collect();
            let mut strand = Vec::with_capacity(in_stream.len());
            for batch in parallel_map(&batches, |batch| self.locate(thread, batch)) {
                let (turns, problems) = batch?;
                strand.extend(turns);
                add_new_subjects(problems, &mut view.problems);
            }
            strands.push(strand);
        }
        Ok(strands)
    }

    /// Checks the turns at `locations`, which are all in one stream.
    fn locate(
        &self,
        thread: &str,
        locations: &[Location<'_>],
    ) -> Result<(Vec<Located>, Vec<Problem>)> {
        self.progress.advance(locations.len() as u64)?;
        let (stream, tombstones) = (Arc::new(locations[0].stream.clone()), self.tombstones()?);
        let conversation = conversation_of(thread);
        let (mut reader, mut turns, mut problems) = (self.turn_reader(), Vec::new(), Vec::new());
        for location in locations {
            if let Some(turn) =
                set_aside(reader.turn_at(&stream, location.offset), &stream, &mut problems)?
                && is_in_conversation(turn.json(), &conversation)
            {
                turns.push(Located::new(&turn, stream.clone(), location.offset, tombstones));
            }
        }
        Ok((turns, problems))
    }
}
