//! What a search means: how text splits into words, the query language, and what a hit shows.
//! The store's index only finds candidates; whether one matches is decided here.

mod matching;
mod query;
mod words;

pub use matching::{Snippet, excerpt};
pub use query::{Phrase, Query};
pub use words::{Words, without_terminal_codes};
