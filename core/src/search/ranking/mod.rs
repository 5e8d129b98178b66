//! Ranks sessions for a question.
//!
//! A session scores for its best piece of text, and for all its pieces together. With `x` the part
//! of BM25 that counts a term in a piece, `w` the piece's weight, and `cover` the share of the
//! question that it holds:
//!
//! ```text
//! piece   = cover * sqrt(w) * sum of (the term's idf among pieces) * x
//! F(term) = sum of w * x over the session's pieces / (0.3 + 0.7 * its size / the mean size)
//! whole   = sum of (the term's idf among sessions) * 4F / (F + 3)
//! session = 0.6 * its best piece + 0.4 * whole
//! ```
//!
//! The constants were chosen on model-labelled questions. `docs/finding.md` has the results.

// Each module uses only those above it.
mod echoes;

mod pieces;

mod closeness;
mod sessions;
mod showing;

pub use pieces::{PieceAt, Ranking, Totals};
pub use sessions::Ranked;
