//! Which generation of a stream is current.

use std::collections::HashSet;

use crate::trust::is_erasable;
use crate::trust::tombstone::Tombstones;
use crate::turn::journal::{Entry, Lines, identity};
use crate::{Digest, Result};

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
