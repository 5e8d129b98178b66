//! The turns that a request has reached, in little memory: a thread may have millions.

use std::hash::BuildHasher as _;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use turnrecord_core::TurnId;
use turnrecord_core::plan::forget::Bulk;
use turnrecord_core::trust::Claim;

use super::report::ForgottenTurn;

/// Each chosen turn, with the claim that forgets it.
#[derive(Default)]
pub struct ChosenTurns {
    turns: Vec<ForgottenTurn>,
    /// For each of those its claim less its id, so that the lines of a whole thread share one.
    /// `None` for a turn that is no longer chosen.
    claims: Vec<Option<Arc<Claim>>>,
    /// The positions of the chosen turns, by their ids. A map would hold each id a second time.
    positions: HashTable<usize>,
    hasher: RandomState,
}

impl ChosenTurns {
    /// Adds `turn`, which `claim` forgets. Of a further copy, only the revision is new.
    pub fn add(&mut self, mut turn: ForgottenTurn, mut claim: Claim) {
        if let Some(known) = self.position(&turn.id).and_then(|at| self.claims[at].as_mut()) {
            claim.revisions.retain(|revision| !known.revisions.contains(revision));
            if !claim.revisions.is_empty() {
                Arc::make_mut(known).revisions.extend(claim.revisions);
            }
            return;
        }
        if let Some(last) = self.turns.last().filter(|last| last.thread == turn.thread) {
            turn.thread = last.thread.clone();
        }
        claim.targets = Vec::new();
        let same = self.claims.last().cloned().flatten().filter(|last| **last == claim);
        self.claims.push(Some(same.unwrap_or_else(|| Arc::new(claim))));
        self.turns.push(turn);
        let hash_at = |at: &usize| self.hasher.hash_one(self.turns[*at].id);
        let position = self.turns.len() - 1;
        self.positions.insert_unique(hash_at(&position), position, hash_at);
    }

    fn position(&self, id: &TurnId) -> Option<usize> {
        self.positions.find(self.hasher.hash_one(id), |at| self.turns[*at].id == *id).copied()
    }

    pub fn has(&self, id: &TurnId) -> bool {
        self.position(id).is_some()
    }

    pub fn remove(&mut self, id: &TurnId) {
        let is_it = |at: &usize| self.turns[*at].id == *id;
        if let Ok(entry) = self.positions.find_entry(self.hasher.hash_one(id), is_it) {
            self.claims[entry.remove().0] = None;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// Each turn, and what its claim says besides its id.
    pub fn iter(&self) -> impl Iterator<Item = (&ForgottenTurn, &Claim)> {
        let both = self.turns.iter().zip(&self.claims);
        both.filter_map(|(turn, claim)| Some((turn, claim.as_deref()?)))
    }

    /// The turns by thread and line. Those of their claims that are `wanted` go to `bulk`.
    pub fn into_list(self, bulk: &mut Bulk, wanted: impl Fn(&Claim) -> bool) -> Vec<ForgottenTurn> {
        drop(self.positions);
        let (mut turns, mut claims) = (self.turns, self.claims.into_iter());
        turns.retain(|turn| {
            let Some(claim) = claims.next().flatten() else { return false };
            let claim = Claim { targets: vec![turn.id], ..Arc::unwrap_or_clone(claim) };
            if wanted(&claim) {
                bulk.add(claim);
            }
            true
        });
        turns.sort_unstable_by(|a, b| (&a.thread, a.line, a.id).cmp(&(&b.thread, b.line, b.id)));
        turns
    }
}
