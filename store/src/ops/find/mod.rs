//! Finds the sessions and conversations that a plain question is about.
//!
//! The [`Scope`] says whose text may rank. The index gives the pieces of it that hold the
//! question's terms, and core ranks them. Only then are journals read: for the pieces that may be
//! hidden, and for the few that are shown.

// Each module uses only those above it.
mod request;

mod scope;

mod reading;

mod ordering;

mod results;

use turnrecord_core::Result;
use turnrecord_core::search::Question;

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
        let mut order = ordering::order(
            &scope,
            text,
            question.clone(),
            options.limit.unwrap_or(DEFAULT_LIMIT),
        )?;
        results::describe(&scope, &mut order)
    })
}
