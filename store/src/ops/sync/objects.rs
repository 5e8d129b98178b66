//! Copies objects between two replicas.

use std::collections::HashSet;

use turnrecord_core::{ObjectRef, Problem, Result, set_aside};

use super::replica::Replica;
use crate::parallel::parallel_map;

/// The objects that some tombstone on either side names. They wait until the streams are merged,
/// and then travel only if a line still mentions them.
pub fn named_by_tombstones(sides: &[Replica<'_>; 2]) -> Result<HashSet<ObjectRef>> {
    let mut named = HashSet::new();
    for side in sides {
        named.extend(
            side.tombstones()?.claims().flat_map(|claim| &claim.objects).copied().map(ObjectRef),
        );
    }
    Ok(named)
}

/// Gives `target` those objects of `source` that are `wanted` and that it has no sound copy of.
/// Returns how many that were.
pub fn copy(
    (target, source): (&Replica<'_>, &Replica<'_>),
    wanted: impl Fn(&ObjectRef) -> bool + Sync,
    problems: &mut Vec<Problem>,
) -> Result<usize> {
    let objects = source.storage().objects()?;
    let outcomes = parallel_map(&objects, |object| {
        target.transaction.progress.check()?;
        if !wanted(object) || target.storage().check_object(*object).is_ok() {
            return Ok(false);
        }
        target.transaction.copy_object(*object, source.storage()).map(|()| true)
    });
    let mut copied = 0;
    for (object, outcome) in objects.iter().zip(outcomes) {
        copied += usize::from(set_aside(outcome, object, problems)? == Some(true));
    }
    Ok(copied)
}

/// Copies those of the `waiting` objects that a line on `target` mentions.
pub fn copy_if_mentioned(
    (target, source): (&Replica<'_>, &Replica<'_>),
    waiting: &HashSet<ObjectRef>,
    problems: &mut Vec<Problem>,
) -> Result<usize> {
    let is_lacking = |object: &ObjectRef| {
        !target.storage().has_object(*object) && source.storage().has_object(*object)
    };
    if !waiting.iter().any(is_lacking) {
        return Ok(0);
    }
    let mentioned = target.transaction.mentioned_objects(|_| true)?;
    copy(
        (target, source),
        |object| waiting.contains(object) && mentioned.contains(object),
        problems,
    )
}
