//! Finds the sessions and conversations that a plain question is about.
//!
//! The [`Scope`] says whose text may rank. The index gives the pieces of it that hold the
//! question's terms, and core ranks them. Only then are journals read: for the pieces that may be
//! hidden, and for the few that are shown.

// Each module uses only those above it.
mod request;

mod scope;

mod reading;

mod pieces;

mod ordering;

mod results;

use turnrecord_core::Result;
use turnrecord_core::search::Question;

use self::ordering::Order;
pub use self::request::{FindOptions, Found, FoundHit, FoundSession};
use self::scope::Scope;
use crate::progress::Progress;
use crate::snapshot;
use crate::store::Store;

const DEFAULT_LIMIT: usize = 10;

pub fn find(
    store: &Store,
    text: &str,
    options: &FindOptions,
    progress: &Progress,
) -> Result<Found> {
    let question = Question::parse(text)?;
    snapshot::read(store, progress, |snapshot| {
        let scope = Scope::of(snapshot, options)?;
        let limit = options.limit.unwrap_or(DEFAULT_LIMIT);
        let mut order = if text.trim().is_empty() {
            Order::by_time(&scope, question.clone(), limit)?
        } else if question.terms.is_empty() {
            // Nothing can be made of a question such as `???`.
            return Ok(Found::default());
        } else {
            Order::by_rank(&scope, question.clone(), scope.sessions_named_in(text), limit)?
        };
        results::describe(&scope, &mut order)
    })
}
