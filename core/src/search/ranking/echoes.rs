//! Asking must not hide the answer.
//!
//! A question is captured like anything else, with every word and typing mistake of it. So the
//! session that asked would be the best match for it, and for a mistyped word the only one.

use std::collections::HashSet;

use crate::conversation::PartKind;
use crate::search::{Evidence, Piece, Question};

/// A prompt that asks something may have this many words beside those of the question.
const SPARE_WORDS: usize = 16;
/// A reply with no more than this many only says the question again.
const ANNOUNCING_WORDS: usize = 6;
/// A prompt that asks nothing counts as the question only if it is just that, and this long.
const SHORTEST_VERBATIM: usize = 4;

/// How a session came by the words of the question.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Echo {
    /// As far as can be told, by dealing with the matter.
    #[default]
    None,
    /// One of its prompts does nothing but ask the question.
    InPrompt,
    /// It put the question to the record, and has any answer at second hand.
    InLookup,
}

impl Echo {
    /// What `piece` shows. `typed` has a bit for each word or compound of `question`.
    pub fn of(piece: &Piece, question: &Question, typed: u64) -> Self {
        let (held, all) = ((piece.terms & typed).count_ones(), typed.count_ones());
        let is_within = |spare: usize| repeats(piece, question, typed, spare);
        match piece.kind {
            // An agent asks again in other words.
            PartKind::Lookup if held * 3 >= all * 2 => Self::InLookup,
            PartKind::Question if all > 1 && is_within(SPARE_WORDS) => Self::InPrompt,
            PartKind::Prompt if question.length >= SHORTEST_VERBATIM && is_within(0) => {
                Self::InPrompt
            }
            _ => Self::None,
        }
    }

    /// What `piece` counts in such a session, whose title is often made from the question.
    pub fn weight_of(self, piece: &Piece, question: &Question, typed: u64) -> f32 {
        let is_the_question = piece.kind.is_typed() || piece.kind == PartKind::Title;
        match self {
            Self::None => piece.weight,
            _ if is_the_question => piece.weight * 0.02,
            // "Let me look for why we did that."
            Self::InPrompt if repeats(piece, question, typed, ANNOUNCING_WORDS) => {
                piece.weight * 0.1
            }
            Self::InPrompt => piece.weight,
            Self::InLookup => piece.weight * 0.1,
        }
    }
}

impl Question {
    /// A bit for each term that some session has which did not just ask this question.
    pub fn known_terms(&self, evidence: &[&Evidence]) -> u64 {
        let typed = self.typed_terms();
        let pieces = || evidence.iter().flat_map(|it| &it.pieces);
        let may_ask_it = |piece: &&Piece| {
            (piece.kind.is_typed() && repeats(piece, self, typed, SPARE_WORDS))
                || Echo::of(piece, self, typed) == Echo::InLookup
        };
        let askers: HashSet<_> = pieces().filter(may_ask_it).map(|piece| piece.session).collect();
        let mut known = 0;
        for piece in pieces().filter(|piece| piece.weight > 0.0) {
            if piece.terms & !known != 0 && !askers.contains(&piece.session) {
                known |= piece.terms;
            }
        }
        known
    }
}

/// Whether `piece` has all the `typed` terms of `question`, and at most `spare` words more.
fn repeats(piece: &Piece, question: &Question, typed: u64, spare: usize) -> bool {
    piece.terms & typed == typed && piece.length as usize <= question.length + spare
}
