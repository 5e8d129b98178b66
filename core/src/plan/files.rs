//! Which side files, names and titles capture adds to the record.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;

use crate::harness::{Kept, Session, SideFile, output_digest};
use crate::lineage::FileTurn;
use crate::trust::{Claim, Tombstones};
use crate::turn::line::{RawLine, SessionLine};
use crate::{Digest, Json, Owner, time, turn};

/// The `ts` for a new turn that keeps `kept`, which was `written` then, or `None` if one of its
/// session's `turns` already does.
///
/// A new turn is always later than this machine's earlier ones for the same place, so that it is
/// current whatever the file's clock says.
pub fn stamp_for(
    (kept, written): (&Kept, Timestamp),
    turns: &[FileTurn],
    tombstones: &Tombstones,
) -> Option<String> {
    let written = written.as_millisecond();
    let time = |turn: &FileTurn| turn.instant.unwrap_or_default().as_millisecond();
    let rivals = Vec::from_iter(turns.iter().filter(|turn| turn.kept.has_place_of(kept)));
    let own = rivals.iter().filter(|turn| tombstones.policy().owns(&turn.stream));
    let latest_own = own.map(|turn| time(turn)).max();
    let has_trusted = rivals.iter().any(|turn| turn.is_trusted);
    let keeps_it = |turn: &&FileTurn| {
        // The file has gone back to what it once was.
        let has_come_back = latest_own > Some(time(turn)) && written > time(turn);
        turn.kept == *kept && !has_come_back && (turn.is_trusted || !has_trusted)
    };
    if rivals.iter().any(keeps_it) {
        return None;
    }
    let stamp = written.max(latest_own.map_or(written, |latest| latest + 1));
    Some(format!("{:.3}", Timestamp::from_millisecond(stamp).unwrap_or(Timestamp::MAX)))
}

/// The name to keep for the transcript of `session`, which lies at `path` below its root. There is
/// none if its lines give that name, as `placed` is, or if one of its `turns` has it.
///
/// Only the file's own name and its parent count. A harness moves a transcript between folders
/// when it archives it or follows it to another project, and finds it there all the same.
pub fn name_to_keep(
    session: &Session,
    (path, placed): (&str, &str),
    turns: &[FileTurn],
) -> Option<Kept> {
    let harness = session.harness;
    let name = harness.lasting_name(path.strip_suffix(".zst").unwrap_or(path))?;
    let is_alike = |other: &str| {
        other.rsplit('/').next() == name.rsplit('/').next()
            && harness.parents_by_path(other) == harness.parents_by_path(&name)
    };
    let has_it = |turn: &FileTurn| matches!(&turn.kept, Kept::Name(other) if is_alike(other));
    if is_alike(placed) || turns.iter().any(has_it) {
        return None;
    }
    Some(Kept::Name(name)).filter(|kept| kept.fits(session))
}

/// Whether `kept` was forgotten in `session`, whenever and under whatever path it was captured.
pub fn is_forgotten(session: &Session, kept: &Kept, tombstones: &Tombstones) -> bool {
    let speaker = tombstones.policy().owner.as_deref().unwrap_or_default();
    tombstones.bars_kept(&session.thread, kept, speaker)
}

/// Whether the turn with `core` is one that a tombstone bars by its id alone.
pub fn is_barred_by_id(core: &Json<'_>, tombstones: &Tombstones) -> bool {
    let speaker = core["from"].as_str().unwrap_or_default();
    !tombstones.is_empty() && turn::turn_id(core).is_ok_and(|id| tombstones.bars_id(id, speaker))
}

/// The tool outputs that some lines point to. The line has only the start of such an output, so
/// the two are forgotten together.
#[derive(Debug, Default)]
pub struct Outputs(HashSet<(String, String)>);

impl Outputs {
    /// Adds those that `line` of `session` points to.
    pub fn add_line(&mut self, session: &Session, line: &str) {
        // A subagent's outputs lie with its parent's.
        let thread = || session.parent().map_or_else(|| session.thread.clone(), |it| it.thread);
        let paths = session.harness.outputs_named_in(line).into_iter();
        self.0.extend(paths.map(|path| (thread(), path.to_owned())));
    }

    /// Those that `turn` points to, if it is a session's line.
    pub fn of_turn(turn: &Json<'_>) -> Self {
        let mut outputs = Self::default();
        if let Some(line) = SessionLine::of(turn)
            && let Some(session) = turn["thread"].as_str().and_then(Session::from_thread)
        {
            outputs.add_line(&session, line.text);
        }
        outputs
    }

    /// The claims by `owner` that forget them wherever they were captured, one for each session
    /// that `stays`. Once a line is erased, nothing else would tell which output was its.
    pub fn claims(&self, owner: &Owner, stays: impl Fn(&str) -> bool) -> Vec<Claim> {
        let mut by_thread = BTreeMap::<&String, Vec<Digest>>::new();
        for (thread, path) in self.0.iter().filter(|(thread, _)| stays(thread)) {
            by_thread.entry(thread).or_default().push(output_digest(path));
        }
        let claim = |(thread, mut digests): (&String, Vec<Digest>)| {
            digests.sort_unstable();
            let line = Some((thread.clone(), digests.remove(0)));
            Claim { line, more_lines: digests, ..Claim::by(owner) }
        };
        by_thread.into_iter().map(claim).collect()
    }

    /// Leaves only those that no tombstone erases yet.
    pub fn keep_unclaimed(&mut self, tombstones: &Tombstones) {
        self.0.retain(|(thread, path)| !tombstones.erases_output(thread, output_digest(path)));
    }

    /// Adds all of `more`.
    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the side file of `session` at `path` is one of them, or lies in one.
    pub fn has(&self, session: &Session, path: &str) -> bool {
        let mut ends = path.match_indices('/').map(|(slash, _)| slash).chain([path.len()]);
        session.harness.side_file(&session.id, path).is_some_and(SideFile::is_output)
            && ends.any(|end| self.0.contains(&(session.thread.clone(), path[..end].to_owned())))
    }
}

/// The lines of an earlier copy of a transcript, each with its number.
pub fn lines_of_copy(copy: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    (1..).zip(copy.split(|byte| *byte == b'\n'))
}

/// Whether an earlier `copy` of a transcript has a line whose digest `is_chosen`.
pub fn copy_holds(copy: &[u8], is_chosen: impl Fn(Digest) -> bool) -> bool {
    lines_of_copy(copy).any(|(_, line)| is_chosen(Digest::of(line)))
}

/// Whether an earlier `copy` of the transcript of `thread`, which `turn` keeps, has an erased line.
pub fn copy_is_erased(
    copy: &[u8],
    (thread, turn): (&str, &FileTurn),
    tombstones: &Tombstones,
) -> bool {
    let speaker = turn.stream.owner();
    lines_of_copy(copy)
        .any(|(number, line)| tombstones.erases_line((thread, number), line, speaker))
}

/// The lines of an earlier `copy` of a transcript that were written `before` then.
pub fn old_lines(copy: &[u8], before: Timestamp) -> impl Iterator<Item = RawLine<'_>> {
    let lines = lines_of_copy(copy).map(|(_, line)| RawLine::new(line));
    lines.filter(move |line| {
        line.stamp().and_then(|ts| time::instant(&ts)).is_some_and(|written| written < before)
    })
}
