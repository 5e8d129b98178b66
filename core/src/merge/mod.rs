//! Merge decisions: the prefix rule, the effective record, retirement and mending.

mod mend;
mod secret;

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

pub use mend::{Gap, plan_mending};
pub use secret::Secret;

use crate::journal::{Entry, Lines, identity};
use crate::tombstone::{Authority, Claim, Tombstones};
use crate::{Digest, Error, Json, Result, StreamId, Turn, TurnId, error};

/// How two copies of one stream stand to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Equal,
    /// The local copy is a prefix of the foreign one.
    Extend,
    /// The foreign copy is a prefix of the local one.
    Keep,
    /// Two sound lines differ: both copies are quarantined and nothing is merged.
    Diverged,
    /// The copies part at a line that is not sound in one of them.
    Damaged,
}

/// A relation, and the number of lines that agreed before it showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Decision {
    pub action: Relation,
    pub shared: u64,
}

/// The prefix rule. Turns are compared by id, so spelling and envelope signatures may differ.
pub fn decide(local: &mut impl Lines, foreign: &mut impl Lines) -> Result<Decision> {
    let mut shared = 0;
    let action = loop {
        match (local.next_line()?, foreign.next_line()?) {
            (None, None) => break Relation::Equal,
            (None, Some(_)) => break Relation::Extend,
            (Some(_), None) => break Relation::Keep,
            (Some(ours), Some(theirs)) if ours == theirs => {}
            (Some(ours), Some(theirs)) => match identity(ours).zip(identity(theirs)) {
                Some((ours, theirs)) if ours == theirs => {}
                Some(_) => break Relation::Diverged,
                None => break Relation::Damaged,
            },
        }
        shared += 1;
    };
    Ok(Decision { action, shared })
}

/// [`decide`] for copies held in memory, which must be sound throughout.
pub fn decide_turns(local: &Json<'_>, foreign: &Json<'_>) -> Result<Decision> {
    let (local, foreign) = (sound_lines(local)?, sound_lines(foreign)?);
    decide(&mut local.iter(), &mut foreign.iter())
}

/// The journal lines of an array of turns, without newlines. An error names the first that is not sound.
pub fn sound_lines(turns: &Json<'_>) -> Result<Vec<String>> {
    let Json::Array(turns) = turns else {
        return Err(error!(InvalidArgument, "a copy of a stream is an array of turns"));
    };
    let check = |(position, turn): (usize, &Json<'_>)| {
        let line = turn.to_string();
        let fault = Entry::read(line.as_bytes()).fault();
        fault.map_or(Ok(line), |fault| Err(fault.under(position)))
    };
    turns.iter().enumerate().map(check).collect()
}

pub fn divergence(stream: &StreamId, shared: u64) -> Error {
    error!(Diverged, "non-prefix copies of stream {stream}: they part after {shared} turns")
}

/// Whether the generation `old` may be retired: each of its turns is in `new` or hidden.
pub fn is_superseded(
    old: &mut impl Lines,
    new: &mut impl Lines,
    tombstones: &Tombstones,
) -> Result<bool> {
    let mut kept = HashSet::<Digest>::new();
    while let Some(line) = new.next_line()? {
        kept.extend(identity(line));
    }
    while let Some(line) = old.next_line()? {
        let accounted_for = match Entry::read(line) {
            Entry::Turn(turn) => kept.contains(&turn.id().0) || is_erasable(&turn, tombstones),
            Entry::Opaque => kept.contains(&Digest::of(line)),
            Entry::Rejected(_) | Entry::Garbage => false,
        };
        if !accounted_for {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether compaction leaves `turn` out. A tombstone always stays, or its target would return.
pub fn is_erasable(turn: &Turn<'_>, tombstones: &Tombstones) -> bool {
    turn.kind() != "tombstone" && tombstones.hides(turn)
}

/// The record that a set of streams amounts to.
#[derive(Debug, Serialize)]
pub struct Effective<'a> {
    /// Each visible turn once, in order of id.
    pub visible: Vec<Turn<'a>>,
    pub hidden: Vec<TurnId>,
    /// Lines that are not sound, each named by stream and position.
    pub rejected: Vec<Error>,
}

/// The union by id of `streams`, an object of arrays of turns, less what tombstones hide.
/// Of equal turns, a soundly signed copy wins.
pub fn effective<'a>(streams: &'a Json<'_>, authority: Authority) -> Result<Effective<'a>> {
    if !streams.is_object()
        || !streams.members().iter().all(|(_, turns)| matches!(turns, Json::Array(_)))
    {
        return Err(error!(InvalidArgument, "streams are an object of arrays of turns"));
    }
    let mut union = BTreeMap::<TurnId, Turn<'a>>::new();
    let mut claims = Vec::new();
    let mut rejected = Vec::new();
    for (name, turns) in streams.members() {
        let mut in_stream = Vec::new();
        for (position, json) in turns.items().iter().enumerate() {
            let Ok(turn) = Turn::accept(json.borrowed()) else {
                let fault = Entry::read(json.to_string().as_bytes()).fault();
                rejected.extend(fault.map(|fault| fault.under(position).under(name)));
                continue;
            };
            in_stream.extend(Claim::of(&turn));
            if union.get(&turn.id()).is_none_or(|kept| is_better_copy(&turn, kept)) {
                union.insert(turn.id(), turn);
            }
        }
        claims.push((name.parse()?, in_stream));
    }
    let tombstones = Tombstones::new(authority, claims);
    let (hidden, visible): (Vec<_>, _) =
        union.into_values().partition(|turn| tombstones.hides(turn));
    Ok(Effective { visible, hidden: hidden.iter().map(Turn::id).collect(), rejected })
}

/// Whether `copy` is served in place of `kept`, a turn with the same id.
pub fn is_better_copy(copy: &Turn<'_>, kept: &Turn<'_>) -> bool {
    copy.is_signed() && !kept.is_signed()
}
