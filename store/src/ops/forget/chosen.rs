//! The turns that a request has reached, in little memory: a thread may have millions.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use turnrecord_core::TurnId;
use turnrecord_core::plan::forget::Bulk;
use turnrecord_core::trust::Claim;

use super::report::ForgottenTurn;

/// What neighbouring turns may have in common. The lines of a forgotten thread share one.
#[derive(Clone, PartialEq)]
struct Common {
    thread: Option<Arc<str>>,
    is_line: bool,
    /// The claim that forgets a turn, but for the turn's id.
    claim: Claim,
}

/// Each chosen turn, with its line number and the claim that forgets it.
#[derive(Default)]
pub struct ChosenTurns {
    by_id: BTreeMap<TurnId, (u64, Arc<Common>)>,
    latest: Option<Arc<Common>>,
}

impl ChosenTurns {
    /// Adds `turn`, which `claim` forgets. Of a further copy, only the revision is new.
    pub fn add(&mut self, turn: ForgottenTurn, mut claim: Claim) {
        match self.by_id.entry(turn.id) {
            Entry::Occupied(mut known) => {
                let common = &mut known.get_mut().1;
                claim.revisions.retain(|it| !common.claim.revisions.contains(it));
                if !claim.revisions.is_empty() {
                    Arc::make_mut(common).claim.revisions.extend(claim.revisions);
                }
            }
            Entry::Vacant(place) => {
                claim.targets = Vec::new();
                let common = Common { thread: turn.thread, is_line: turn.line.is_some(), claim };
                let latest = self.latest.take().filter(|latest| **latest == common);
                let common = self.latest.insert(latest.unwrap_or_else(|| Arc::new(common)));
                place.insert((turn.line.unwrap_or_default(), common.clone()));
            }
        }
    }

    pub fn has(&self, id: &TurnId) -> bool {
        self.by_id.contains_key(id)
    }

    pub fn remove(&mut self, id: &TurnId) {
        self.by_id.remove(id);
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    /// Each turn's id, and what its claim says besides.
    pub fn claims(&self) -> impl Iterator<Item = (TurnId, &Claim)> {
        self.by_id.iter().map(|(id, (_, common))| (*id, &common.claim))
    }

    /// The thread of each turn that has one.
    pub fn threads(&self) -> impl Iterator<Item = &str> {
        self.by_id.values().filter_map(|(_, common)| common.thread.as_deref())
    }

    /// The turns by thread and line. Those of their claims that are `wanted` go to `bulk`.
    pub fn into_list(self, bulk: &mut Bulk, wanted: impl Fn(&Claim) -> bool) -> Vec<ForgottenTurn> {
        let mut turns = Vec::with_capacity(self.by_id.len());
        for (id, (line, common)) in self.by_id {
            let Common { thread, is_line, claim } = Arc::unwrap_or_clone(common);
            turns.push(ForgottenTurn { id, thread, line: is_line.then_some(line) });
            let claim = Claim { targets: vec![id], ..claim };
            if wanted(&claim) {
                bulk.add(claim);
            }
        }
        turns.sort_unstable_by(|a, b| (&a.thread, a.line, a.id).cmp(&(&b.thread, b.line, b.id)));
        turns
    }
}
