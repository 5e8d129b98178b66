//! What capture must leave out. It asks before there is a turn, with what it has read.

use super::{Effect, Tombstones};
use crate::harness::Kept;
use crate::trust::forks::Fork;
use crate::turn::keyed::key_digest;
use crate::{Digest, Json, ObjectRef, TurnId};

impl Tombstones {
    /// Whether capture leaves out all of `thread`, which `speaker` would write.
    pub fn bars_thread(&self, thread: &str, speaker: &str) -> bool {
        self.any(self.naming_thread(thread).into_iter(), Effect::Bar, speaker)
    }

    /// Whether capture leaves out the line `bytes` at `place`: a thread, and a number in it.
    pub fn bars_line(&self, place: (&str, u64), bytes: &[u8], speaker: &str) -> bool {
        let digest = || (!bytes.trim_ascii().is_empty()).then(|| Digest::of(bytes));
        self.any(self.naming_line(place, digest, Effect::Bar).into_iter(), Effect::Bar, speaker)
    }

    /// Whether capture leaves out every version of the record or message `key` of `thread`.
    pub fn bars_key(&self, thread: &str, key: &str, speaker: &str) -> bool {
        let named = self.naming_line((thread, 0), || Some(key_digest(thread, key)), Effect::Bar);
        self.any(named.into_iter(), Effect::Bar, speaker)
    }

    /// Whether capture leaves `kept` out of `thread`. A side file's bytes must be checked for
    /// credentials besides.
    pub fn bars_kept(&self, thread: &str, kept: &Kept, speaker: &str) -> bool {
        let mut named = self.naming_line((thread, 0), || Some(kept.digest()), Effect::Bar);
        named.extend(self.naming_place(thread, kept));
        named.extend(kept.object().into_iter().flat_map(|object| self.by_object.of(object.0)));
        let (Kept::File { path: text, .. } | Kept::Name(text) | Kept::Title(text)) = kept;
        self.any(named.into_iter(), Effect::Bar, speaker)
            || self.bars_thread(thread, speaker)
            || self.bars_credential_in(text.as_bytes())
    }

    /// Whether `line`, of a transcript that begins as `fork` does, is a copy of a forgotten one.
    pub fn bars_copy(&self, line: &str, fork: &Fork) -> bool {
        self.any(self.naming_copy(line, fork).into_iter(), Effect::Bar, "")
    }

    /// Whether the turn that has `core` is a forgotten record in another shape.
    pub fn bars_record_copy(&self, core: &Json<'_>) -> bool {
        self.any(self.naming_record_copy(core).into_iter(), Effect::Bar, "")
    }

    /// Whether `object`, which has `bytes`, is not to be stored.
    pub fn bars_object(&self, object: ObjectRef, bytes: &[u8]) -> bool {
        self.by_object.of(object.0).next().is_some() || self.bars_credential_in(bytes)
    }

    /// Whether capture leaves out the turn `id`.
    pub fn bars_id(&self, id: TurnId, speaker: &str) -> bool {
        self.any(self.positions(self.by_id(), id.0), Effect::Bar, speaker)
    }

    /// Whether `text` holds a credential that was forgotten.
    pub fn bars_credential_in(&self, text: &[u8]) -> bool {
        self.any(self.naming_credentials(text).into_iter(), Effect::Bar, "")
    }

    /// Whether a tombstone names the line `bytes` at this very place, in any revision.
    pub fn names_line_at(&self, (thread, number): (&str, u64), bytes: &[u8]) -> bool {
        let named = self.by_line.get(thread).and_then(|lines| lines.get(&Digest::of(bytes)));
        let mut numbers = named.into_iter().flatten().flat_map(|at| &self.held[*at].claim.numbers);
        numbers.any(|numbers| numbers.contains(&number))
    }
}
