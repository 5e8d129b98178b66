//! Which claims name a turn, a line or a text, whatever their power. Each answer is a list of
//! positions among the claims.

use super::{Effect, Names, Tombstones};
use crate::conversation::message_key;
use crate::harness::Kept;
use crate::trust::claim::{line_key, lineage_of, numbered_digest};
use crate::trust::forks::{Fork, keys_of_copy};
use crate::trust::record_copies::Wording;
use crate::trust::said::says;
use crate::turn::body_ref;
use crate::turn::damage::halves;
use crate::turn::keyed::{copied_digests, versions_digest};
use crate::turn::line::SessionLine;
use crate::{Digest, Json, Turn, credentials};

impl Tombstones {
    /// The claims in `names` for `key`, and the damaged ones that may have named it.
    pub(super) fn positions<'t>(
        &'t self,
        names: &'t Names,
        key: Digest,
    ) -> impl Iterator<Item = usize> + 't {
        let remains = halves(key).into_iter().filter_map(|half| self.by_remains.get(&half));
        names.of(key).chain(remains.flatten().copied())
    }

    pub(super) fn is_open(&self, names: &Names) -> bool {
        !names.0.is_empty() || !self.by_remains.is_empty()
    }

    pub(super) fn naming_line(
        &self,
        (thread, number): (&str, u64),
        line: impl FnOnce() -> Option<Digest>,
        effect: Effect,
    ) -> Vec<usize> {
        let in_thread = self.by_line.get(thread);
        let Some(digest) =
            (in_thread.is_some() || self.is_open(&self.by_any_line)).then(line).flatten()
        else {
            return Vec::new();
        };
        let keys = [digest, numbered_digest(digest, number)];
        let here = keys.iter().filter_map(|key| in_thread?.get(key)).flatten().copied();
        // A damaged tombstone may have meant the line in some other thread alone.
        if effect == Effect::Erase {
            return here.chain(self.by_any_line.of(digest)).collect();
        }
        here.chain(self.positions(&self.by_any_line, digest)).collect()
    }

    /// The claims that name `kept` as the output of a forgotten line.
    pub(super) fn naming_place(&self, thread: &str, kept: &Kept) -> Vec<usize> {
        let Some(in_thread) = self.by_line.get(thread) else { return Vec::new() };
        kept.place_digests()
            .iter()
            .filter_map(|key| in_thread.get(key))
            .flatten()
            .copied()
            .collect()
    }

    pub(super) fn naming_copy(&self, line: &str, fork: &Fork) -> Vec<usize> {
        if !self.names_forks() {
            return Vec::new();
        }
        let keys = keys_of_copy(line, fork).into_iter();
        keys.flat_map(|key| self.positions(&self.by_fork, key)).collect()
    }

    pub(super) fn naming_record_copy(&self, turn: &Json<'_>) -> Vec<usize> {
        let wording = self.names_forks().then(|| Wording::of(turn)).flatten();
        let keys = wording.iter().flat_map(Wording::keys_as_copy);
        keys.flat_map(|key| self.positions(&self.by_fork, key)).collect()
    }

    /// The claims that name `turn` as a fork's copy, or name the object that is its body.
    pub(super) fn naming_content(&self, turn: &Json<'_>) -> Vec<usize> {
        let mut positions = Vec::new();
        if let Some(line) = SessionLine::of(turn) {
            positions = self.naming_copy(line.text, &Fork::default());
            positions.extend(self.naming_record_copy(turn));
        }
        if let Some(object) = body_ref(turn) {
            positions.extend(self.by_object.of(object.0));
        }
        positions
    }

    pub(super) fn naming_thread(&self, thread: &str) -> Vec<usize> {
        if !self.is_open(&self.by_thread) {
            return Vec::new();
        }
        lineage_of(thread)
            .into_iter()
            .flat_map(|key| self.positions(&self.by_thread, key))
            .collect()
    }

    pub(super) fn naming_credentials(&self, text: &[u8]) -> Vec<usize> {
        if !self.is_open(&self.by_credential) {
            return Vec::new();
        }
        let found = credentials::possible_digests_in(text).into_iter();
        found.flat_map(|key| self.positions(&self.by_credential, key)).collect()
    }

    /// Every claim that names `turn` in any way, with or without the right to.
    pub(super) fn naming_turn(&self, turn: &Turn<'_>, effect: Effect) -> Vec<usize> {
        let mut positions: Vec<_> = self.positions(self.by_id(), turn.id().0).collect();
        if let Some(thread) = turn.thread() {
            let number = SessionLine::of(turn.json()).map_or(0, |line| line.number);
            let digest = || Some(line_key(turn)?.1);
            positions.extend(self.naming_line((thread, number), digest, effect));
            positions.extend(self.naming_line(
                (thread, 0),
                || versions_digest(turn.json()),
                effect,
            ));
            if self.by_line.contains_key(thread) {
                let named = |key| self.naming_line((thread, 0), || Some(key), effect);
                positions.extend(copied_digests(turn.json()).flat_map(named));
            }
            positions.extend(self.naming_thread(thread));
            if let Some((_, kept)) = Kept::of(turn.json()) {
                positions.extend(self.naming_place(thread, &kept));
            }
        }
        positions.extend(self.naming_content(turn.json()));
        if self.is_open(&self.by_message)
            && let Some(key) = message_key(turn.json())
        {
            positions.extend(self.positions(&self.by_message, key));
        }
        if self.is_open(&self.by_credential) {
            says(turn.json(), |text| {
                positions.extend(self.naming_credentials(text));
                false
            });
        }
        positions
    }
}
