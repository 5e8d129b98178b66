//! Loads turns by their place in a journal, checking each.

use std::collections::HashMap;

use turnrecord_core::harness::Kept;
use turnrecord_core::keys::Status;
use turnrecord_core::lineage::Located;
use turnrecord_core::messages::aweb;
use turnrecord_core::turn::body_ref;
use turnrecord_core::turn::journal::interior_damage;
use turnrecord_core::{Code, Result, StreamId, Turn};

use super::Snapshot;
use crate::storage::{JournalLines, Storage};

/// Reads turns while a snapshot lasts, keeping only the last journal open.
pub struct TurnReader<'r> {
    snapshot: &'r Snapshot<'r>,
    open: Option<(StreamId, JournalLines)>,
}

impl Snapshot<'_> {
    pub fn turn_reader(&self) -> TurnReader<'_> {
        TurnReader { snapshot: self, open: None }
    }

    /// Opens the journals of `turns` now, so that they can be read after the snapshot has ended.
    pub fn hold<'l>(&self, turns: impl IntoIterator<Item = &'l Located>) -> Result<HeldJournals> {
        let mut held = HashMap::new();
        for turn in turns {
            if !held.contains_key(&*turn.stream) {
                held.insert((*turn.stream).clone(), self.journal(&turn.stream)?.lines());
            }
        }
        Ok(HeldJournals(held))
    }
}

impl TurnReader<'_> {
    /// The turn at `offset`, which may be hidden. It fails if that or its object is damaged.
    pub fn turn_at(&mut self, stream: &StreamId, offset: u64) -> Result<Turn<'_>> {
        let (_, lines) = match self.open.take().filter(|(open, _)| open == stream) {
            Some(open) => self.open.insert(open),
            None => {
                self.open.insert((stream.clone(), self.snapshot.indexed_journal(stream)?.lines()))
            }
        };
        let line = lines.at(offset)?.map_or(&[][..], |line| line.bytes);
        let turn = Turn::parse(line).map_err(|_| interior_damage(offset))?;
        // An object that is only absent may have yet to arrive, and the turn is whole without it.
        match body_ref(turn.json()).map(|object| self.snapshot.store.storage.check_object(object)) {
            Some(Err(error)) if error.code() == Code::CorruptObject => Err(error),
            _ => Ok(turn),
        }
    }
}

/// Open journals, which a compaction can delete and not take away.
pub struct HeldJournals(HashMap<StreamId, JournalLines>);

impl HeldJournals {
    /// The bytes that stand where `turn` was found. The caller checks them.
    pub fn line_of(&mut self, turn: &Located) -> Result<&[u8]> {
        let lines =
            self.0.get_mut(&*turn.stream).expect("only the turns that were held are asked for");
        Ok(lines.at(turn.offset)?.map_or(&[], |line| line.bytes))
    }

    pub fn load(&mut self, turn: &Located) -> Result<Turn<'static>> {
        match Turn::parse(self.line_of(turn)?) {
            Ok(loaded) if loaded.id() == turn.id => Ok(loaded.into_owned()),
            _ => Err(interior_damage(turn.offset).about(&turn.stream)),
        }
    }
}

/// The status of `turn`'s source signature, if it has one.
pub fn source_status(storage: &Storage, turn: &Turn<'_>) -> Option<Status> {
    aweb::is_signed(turn.json()).then(|| source_verdict(storage, turn).status)
}

pub fn source_verdict(storage: &Storage, turn: &Turn<'_>) -> aweb::Verdict {
    let envelope = body_ref(turn.json()).filter(|_| aweb::is_signed(turn.json()));
    aweb::turn_verdict(
        turn.json(),
        envelope.and_then(|object| storage.get_object(object).ok()).as_deref(),
    )
}

/// The text of the tool output that `turn` names, if it names one.
pub fn output_of(storage: &Storage, turn: &Turn<'_>) -> Result<Option<String>> {
    Kept::searched_object(turn.json()).map(|object| storage.object_text(object)).transpose()
}
