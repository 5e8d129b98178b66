//! How two copies of one stream merge: the prefix rule.

use serde::Serialize;

use crate::turn::journal::{Entry, Lines, identity};
use crate::{Error, Json, Result, StreamId, error};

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
