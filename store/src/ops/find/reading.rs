//! Reads the text of a piece that the index pointed to, unless it is hidden.

use turnrecord_core::conversation::Part;
use turnrecord_core::harness::Content;
use turnrecord_core::{Problem, Result, Turn, set_aside};

use super::scope::Scope;
use crate::derived::index::Location;
use crate::snapshot::{TurnReader, output_of};

/// Reads pieces, and remembers the damage that it meets.
pub struct PieceReader<'r> {
    scope: &'r Scope<'r>,
    turns: TurnReader<'r>,
    pub problems: Vec<Problem>,
}

impl<'r> PieceReader<'r> {
    pub fn new(scope: &'r Scope<'r>) -> Self {
        Self { scope, turns: scope.snapshot.turn_reader(), problems: Vec::new() }
    }

    /// Whether the turn at `location` is sound and visible.
    pub fn is_visible(&mut self, location: Location<'_>) -> Result<bool> {
        self.scope.snapshot.progress.check()?;
        let turn = self.turns.turn_at(location.stream, location.offset);
        match set_aside(turn, location.stream, &mut self.problems)? {
            Some(turn) => Ok(!self.scope.snapshot.hides(&turn)?),
            None => Ok(false),
        }
    }

    /// What `look` makes of the part at `location`, if its turn is sound, visible and wanted.
    pub fn read<T>(
        &mut self,
        location: Location<'_>,
        look: impl FnOnce(&Turn<'_>, &Part<'_>) -> Option<T>,
    ) -> Result<Option<T>> {
        let (snapshot, problems) = (self.scope.snapshot, &mut self.problems);
        snapshot.progress.check()?;
        let turn = self.turns.turn_at(location.stream, location.offset);
        if let Some(turn) = set_aside(turn, location.stream, problems)?
            && self.scope.filter().accepts(&turn, location.stream)
            && !snapshot.hides(&turn)?
            && let Some(output) =
                set_aside(output_of(&snapshot.store.storage, &turn), location.stream, problems)?
        {
            let content = Content::with_output(turn.json(), output.as_deref());
            return Ok(content.parts().get(location.part).and_then(|part| look(&turn, part)));
        }
        Ok(None)
    }
}
