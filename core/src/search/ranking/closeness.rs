//! Rewards the pieces in which a question's terms stand close together.

use super::pieces::{PieceAt, Ranking};
use crate::search::evidence::bits;

/// Only this many of the best pieces are looked at, since positions are slow to read.
const PIECES_MEASURED: usize = 300;
/// Terms count as neighbours within this many words.
const NEIGHBOURHOOD: u32 = 8;
/// The share of their worth that terms get again as neighbours, and as the whole question.
const FOR_NEIGHBOURS: f32 = 0.3;
const FOR_PHRASE: f32 = 0.5;

impl Ranking<'_> {
    /// The best pieces that hold several terms, in order of place, for [`Self::add_closeness`].
    pub fn pieces_to_measure(&self) -> Vec<PieceAt> {
        let typed = self.question.typed_terms();
        let mut pieces = Vec::new();
        for (part, evidence) in self.evidence.iter().enumerate() {
            let several = evidence
                .pieces
                .iter()
                .enumerate()
                .filter(|(_, it)| (it.terms & typed).count_ones() > 1);
            pieces.extend(several.map(|(at, _)| (part, at)));
        }
        if pieces.len() > PIECES_MEASURED {
            let score = |(part, at): &PieceAt| self.pieces[*part][*at].1;
            pieces.select_nth_unstable_by(PIECES_MEASURED, |a, b| score(b).total_cmp(&score(a)));
            pieces.truncate(PIECES_MEASURED);
        }
        pieces.sort_unstable();
        pieces
    }

    /// Rewards a piece where the question's terms stand close together, or just as it has them.
    /// `positions` has those of each term in the piece, in order.
    pub fn add_closeness(&mut self, piece: PieceAt, positions: &[Vec<u32>]) {
        let typed = Vec::from_iter(bits(self.question.typed_terms()));
        let has_one_within = |term: usize, from: u32, to: u32| {
            let later = &positions[term][positions[term].partition_point(|at| *at < from)..];
            later.first().is_some_and(|at| *at <= to)
        };
        let mut sum = 0.0;
        for pair in typed.windows(2) {
            let is_near = |at: &u32| {
                has_one_within(pair[1], at.saturating_sub(NEIGHBOURHOOD), at + NEIGHBOURHOOD)
            };
            if positions[pair[0]].iter().any(is_near) {
                sum += FOR_NEIGHBOURS * (self.worth[pair[0]] + self.worth[pair[1]]);
            }
        }
        let offset = |term: usize| {
            self.question.terms[term]
                .position
                .saturating_sub(self.question.terms[typed[0]].position) as u32
        };
        let starts_phrase = |at: &u32| {
            typed.iter().all(|term| has_one_within(*term, at + offset(*term), at + offset(*term)))
        };
        if positions[typed[0]].iter().any(starts_phrase) {
            sum += FOR_PHRASE * typed.iter().map(|term| self.worth[*term]).sum::<f32>();
        }
        self.add_to_piece(piece, sum);
    }
}
