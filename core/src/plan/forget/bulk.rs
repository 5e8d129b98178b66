//! Joins many claims into few, since each tombstone is signed, synced and kept for good.

use std::collections::BTreeMap;

use crate::StreamId;
use crate::trust::Claim;

/// The most turns that one tombstone names. Its line then has under 3 MB.
const MOST_TARGETS: usize = 10_000;

/// What two claims must share to become one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    author: String,
    revisions: Vec<StreamId>,
    is_everywhere: bool,
    has_numbers: bool,
    /// The thread of a side file, which is named as a line is but has no number.
    beside: Option<String>,
    /// An object with no target is forgotten for its own sake, and compaction tells those apart.
    has_targets: bool,
    /// A claim with threads stands for the lines and numbers of all its targets.
    has_threads: bool,
}

/// As few claims as say all that `claims` say, none of which is written yet.
pub fn in_bulk(claims: Vec<Claim>) -> Vec<Claim> {
    let mut bulk = Bulk::default();
    claims.into_iter().for_each(|claim| bulk.add(claim));
    bulk.finish()
}

/// Claims that are being joined.
///
/// Messages and whole threads join freely, and so as they come. A session's lines join where they
/// follow each other, since a tombstone accounts for one stretch of line numbers.
#[derive(Default)]
pub struct Bulk {
    alone: Vec<Claim>,
    groups: BTreeMap<Likeness, Vec<Claim>>,
}

impl Bulk {
    /// Takes in a claim that is not written yet.
    pub fn add(&mut self, claim: Claim) {
        match likeness(&claim).map(|likeness| self.groups.entry(likeness).or_default()) {
            Some(group) if claim.numbers.is_none() => join_to_last(group, claim),
            Some(group) => group.push(claim),
            None => self.alone.push(claim),
        }
    }

    /// As few claims as say all that was added.
    pub fn finish(self) -> Vec<Claim> {
        let mut all = self.alone;
        for mut group in self.groups.into_values() {
            group.sort_by_key(|claim| claim.numbers.as_ref().map(|numbers| numbers.start));
            let mut joined = Vec::new();
            group.into_iter().for_each(|claim| join_to_last(&mut joined, claim));
            all.append(&mut joined);
        }
        all.iter_mut().for_each(Claim::sort_digests);
        all
    }
}

fn join_to_last(claims: &mut Vec<Claim>, claim: Claim) {
    match claims.last_mut() {
        Some(last) if has_room(last, &claim) => add_to(last, claim),
        _ => claims.push(claim),
    }
}

/// `None` for a claim that must stand alone.
fn likeness(claim: &Claim) -> Option<Likeness> {
    if claim.reached.is_some() || (claim.numbers.is_some() && claim.revisions.is_empty()) {
        return None;
    }
    Some(Likeness {
        author: claim.author.clone(),
        revisions: claim.revisions.clone(),
        is_everywhere: claim.is_everywhere,
        has_numbers: claim.numbers.is_some(),
        beside: claim.line.clone().filter(|_| claim.numbers.is_none()).map(|(thread, _)| thread),
        has_targets: !claim.targets.is_empty(),
        has_threads: !claim.threads.is_empty(),
    })
}

fn has_room(claim: &Claim, next: &Claim) -> bool {
    let follows = match (&claim.numbers, &next.numbers) {
        (Some(numbers), Some(later)) => later.start <= numbers.end,
        _ => true,
    };
    let shares_thread = match (&claim.line, &next.line) {
        (Some((thread, _)), Some((other, _))) => thread == other,
        _ => true,
    };
    follows && shares_thread && claim.targets.len() + next.targets.len() <= MOST_TARGETS
}

fn add_to(claim: &mut Claim, next: Claim) {
    if let (Some(numbers), Some(later)) = (&mut claim.numbers, next.numbers) {
        numbers.end = numbers.end.max(later.end);
    }
    match &claim.line {
        Some(_) => claim.more_lines.extend(next.line.map(|(_, digest)| digest)),
        None => claim.line = next.line,
    }
    claim.more_lines.extend(next.more_lines);
    claim.forks.extend(next.forks);
    claim.parents.extend(next.parents);
    claim.targets.extend(next.targets);
    claim.threads.extend(next.threads);
    // Each line of a forgotten thread names it again.
    if claim.threads.last_chunk().is_some_and(|[a, b]| a == b) {
        claim.threads.pop();
    }
    claim.openings.extend(next.openings);
    claim.messages.extend(next.messages);
    claim.credentials.extend(next.credentials);
    claim.remains.extend(next.remains);
    claim.objects.extend(next.objects);
    claim.fragments.extend(next.fragments);
}
