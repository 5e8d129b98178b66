//! What only a call and its result together can tell. They stand in different lines, which may be
//! indexed at different times.

use serde::{Deserialize, Serialize};

use super::event::Key;

/// No harness has more calls waiting for their results.
const MOST_AWAITED: usize = 64;

/// A call whose result matters.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Awaited {
    /// It asks the record.
    Lookup,
    /// It is to change a file. It has its line's offset, and its part's number there.
    Edit(u64, usize),
}

/// What came of the calls in one journal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcomes {
    lookup_outputs: Vec<u64>,
    failed_edits: Vec<(u64, usize)>,
    awaited: Vec<(Key, Awaited)>,
    /// The first results here. Their calls may be among earlier lines.
    #[serde(skip)]
    first_results: Vec<(Key, u64, bool)>,
}

impl Outcomes {
    /// Whether the line at `offset` has what the record answered.
    pub fn is_lookup_output(&self, offset: impl FnOnce() -> u64) -> bool {
        !self.lookup_outputs.is_empty() && self.lookup_outputs.binary_search(&offset()).is_ok()
    }

    /// Whether this part of the line at `offset` is an edit that was refused or failed.
    pub fn is_failed_edit(&self, offset: u64, part: usize) -> bool {
        self.failed_edits.contains(&(offset, part))
    }

    /// Notes the call `id`.
    pub fn add_call(&mut self, id: Key, call: Awaited) {
        if self.awaited.len() == MOST_AWAITED {
            self.awaited.remove(0);
        }
        self.awaited.push((id, call));
    }

    /// Notes that the line at `offset` has the result of the call `id`.
    pub fn add_result(&mut self, id: Key, offset: u64, is_error: bool) {
        let position = self.awaited.iter().position(|(awaited, _)| *awaited == id);
        match position.map(|position| self.awaited.remove(position).1) {
            Some(Awaited::Lookup) => self.lookup_outputs.push(offset),
            Some(Awaited::Edit(line, part)) if is_error => self.failed_edits.push((line, part)),
            None if self.first_results.len() < MOST_AWAITED => {
                self.first_results.push((id, offset, is_error))
            }
            _ => {}
        }
    }

    /// Adds what is known of the lines that follow.
    pub fn extend(&mut self, later: Self) {
        for (id, offset, is_error) in later.first_results {
            self.add_result(id, offset, is_error);
        }
        self.lookup_outputs.extend(later.lookup_outputs);
        self.lookup_outputs.sort_unstable();
        self.failed_edits.extend(later.failed_edits);
        later.awaited.into_iter().for_each(|(id, call)| self.add_call(id, call));
    }
}
