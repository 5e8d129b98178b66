//! What a search means: how text splits into words, the query language, and what a hit shows.
//!
//! The store's index only finds candidates. Whether one matches is decided here, on its text, so
//! the index may offer too much but must never offer too little.
//!
//! - [`Words`] splits text into words, without case or accents. The index and queries both use it,
//!   which is why they agree.
//! - [`Query::parse`] reads what a person typed: words, `"phrases"`, `prefix*`, `AND`, `OR`, `NOT`,
//!   parentheses and `NEAR(a b, n)`. What does not parse is searched as literal text.
//! - [`Query::find_in`] runs a query on one text and gives a [`Snippet`]. Its memory depends on the
//!   query alone, and a term that the query repeats is looked for once.
//! - [`Question`] reads plain words for `find`, where any of them may match. An index gives the
//!   [`Evidence`] for its terms, and [`Ranking`] orders the sessions.
//!
//! ```
//! use turnrecord_core::search::Query;
//!
//! let query = Query::parse("cafe open* NOT closed")?;
//! let snippet = query.find_in("The Café opens at nine.").expect("it matches");
//! assert_eq!(&snippet.text[snippet.highlights[0].clone()], "Café");
//! # Ok::<(), turnrecord_core::Error>(())
//! ```

// Each module uses only those above it.
mod words;

mod query;

mod occurrences;

mod snippet;

mod matching;

mod english;

mod term;

mod question;

mod evidence;

mod ranking;

pub use evidence::{Evidence, Piece};
pub use query::{Phrase, Query};
pub use question::{MAX_TERMS, Question};
pub use ranking::{PieceAt, Ranked, Ranking, Totals};
pub use snippet::Snippet;
pub use term::{Likeness, Term, Vocabulary};
pub use words::{Words, pieces, without_terminal_codes};
