//! What only a call and its result together can tell. They stand in different lines, which may be
//! indexed at different times.

use serde::{Deserialize, Serialize};

use super::event::Key;

/// No harness has more calls waiting for their results.
const MOST_AWAITED: usize = 64;

/// A call whose result matters.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Awaited {
    /// It does nothing but ask the record.
    Lookup,
    /// It may ask the record, among other things.
    MayQuote,
    /// It is to change a file. It has its line's offset, and its part's number there.
    Edit(u64, usize),
}

/// What is noted of a call's result.
#[derive(Clone, Copy, Debug)]
pub struct CallResult {
    /// The call's id.
    pub call: Key,
    /// Where its line stands.
    pub offset: u64,
    /// Whether the call failed.
    pub is_error: bool,
    /// Whether it only previews an output that was saved to a file.
    pub is_saved: bool,
}

/// What came of the calls in one journal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcomes {
    /// The offset of each line that may quote the record, in order, and whether it does nothing else.
    quotes: Vec<(u64, bool)>,
    /// Whether a side file may quote it too.
    pub has_saved_quote: bool,
    failed_edits: Vec<(u64, usize)>,
    awaited: Vec<(Key, Awaited)>,
    /// The first results here. Their calls may be among earlier lines.
    #[serde(skip)]
    first_results: Vec<CallResult>,
}

impl Outcomes {
    /// If the line at `offset` may quote the record, whether it does nothing else.
    pub fn quote_at(&self, offset: impl FnOnce() -> u64) -> Option<bool> {
        let offset = (!self.quotes.is_empty()).then(offset)?;
        Some(self.quotes[self.quotes.binary_search_by_key(&offset, |it| it.0).ok()?].1)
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

    /// Notes a call's result.
    pub fn add_result(&mut self, result: CallResult) {
        let position = self.awaited.iter().position(|(awaited, _)| *awaited == result.call);
        match position.map(|position| self.awaited.remove(position).1) {
            Some(call @ (Awaited::Lookup | Awaited::MayQuote)) => {
                self.quotes.push((result.offset, matches!(call, Awaited::Lookup)));
                self.has_saved_quote |= result.is_saved;
            }
            Some(Awaited::Edit(line, part)) if result.is_error => {
                self.failed_edits.push((line, part))
            }
            None if self.first_results.len() < MOST_AWAITED => self.first_results.push(result),
            _ => {}
        }
    }

    /// Adds what is known of the lines that follow.
    pub fn extend(&mut self, later: Self) {
        later.first_results.into_iter().for_each(|result| self.add_result(result));
        self.quotes.extend(later.quotes);
        self.quotes.sort_unstable();
        self.has_saved_quote |= later.has_saved_quote;
        self.failed_edits.extend(later.failed_edits);
        later.awaited.into_iter().for_each(|(id, call)| self.add_call(id, call));
    }
}
