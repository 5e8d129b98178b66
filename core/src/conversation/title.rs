//! Which text names a session.

use serde::{Deserialize, Serialize};

use super::event::{Event, Namer};

/// The best title among some lines: the user's last name for the session, or else the harness's
/// last, or else the first prompt. `T` is the title itself, or where to find it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BestTitle<T>(Option<(Option<Namer>, T)>);

impl<T> Default for BestTitle<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> BestTitle<T> {
    /// Takes in the next event. `keep` is called with its text if that is the best so far.
    pub fn add(&mut self, event: &Event<'_>, keep: impl FnOnce(&str) -> T) {
        match event {
            Event::Title(text, namer) if self.yields_to(Some(*namer)) => {
                self.0 = Some((Some(*namer), keep(text)));
            }
            Event::Prompt(text) if self.yields_to(None) => self.0 = Some((None, keep(text))),
            _ => {}
        }
    }

    /// Takes in the best of the lines that follow.
    pub fn extend(&mut self, later: Self) {
        if later.0.as_ref().is_some_and(|(namer, _)| self.yields_to(*namer)) {
            *self = later;
        }
    }

    fn yields_to(&self, namer: Option<Namer>) -> bool {
        self.0.as_ref().is_none_or(|(best, _)| namer.is_some() && namer >= *best)
    }

    /// The best, if there is any.
    pub fn get(&self) -> Option<&T> {
        self.0.as_ref().map(|(_, title)| title)
    }
}
