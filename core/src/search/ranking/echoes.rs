//! Asking must not hide the answer.
//!
//! A question is captured like anything else, with every word and typing mistake of it. So the
//! session that asked would be the best match for it, and for a mistyped word the only one.

use crate::conversation::PartKind;
use crate::search::{Evidence, Piece, Question};

/// A prompt that asks something may have this many words beside those of the question.
const SPARE_WORDS: usize = 16;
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
        let is_within =
            |spare: usize| held == all && piece.length as usize <= question.length + spare;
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
    pub fn weight_of(self, piece: &Piece) -> f32 {
        let is_the_question = piece.kind.is_typed() || piece.kind == PartKind::Title;
        match self {
            Self::None => piece.weight,
            _ if is_the_question => piece.weight * 0.02,
            Self::InPrompt => piece.weight,
            Self::InLookup => piece.weight * 0.1,
        }
    }
}

impl Question {
    /// Whether the record has the term `number`, other than where the question itself was captured.
    pub fn is_known(&self, number: usize, evidence: &[&Evidence]) -> bool {
        let typed = self.typed_terms();
        let may_repeat_it = |piece: &Piece| piece.kind.is_typed() && piece.terms & typed == typed;
        evidence.iter().flat_map(|it| it.holders(number)).any(|piece| !may_repeat_it(piece))
    }
}
