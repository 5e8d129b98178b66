//! Orders the sessions, and says when none of them is an answer.

use std::collections::HashSet;

use super::pieces::{Ranking, Tally, Totals, idf};
use crate::search::Likeness;
use crate::search::evidence::bits;

/// As BM25's `k1` and `b`, for a session in place of a piece.
const SATURATION: f32 = 3.0;
const SIZE_MATTERS: f32 = 0.7;
/// How much of a session's score is that of its best piece.
const FOR_BEST_PIECE: f32 = 0.6;
/// As for pieces, a smaller record counts as one of this size.
const FEWEST_SESSIONS: usize = 100;
/// With less [confidence](Ranking::confidence) than this, nothing is found.
const LEAST_CONFIDENCE: f32 = 0.37;
/// With less than this, what is found is only the closest that there is.
const FULL_CONFIDENCE: f32 = 0.55;
/// How much more it counts that the record lacks a name. Any other word may be a paraphrase.
const UNKNOWN_NAME: f32 = 4.0;
/// Behind the first few, a session is left out if it has less of the question than this.
const LEAST_SHARE: f32 = 0.3;
const FIRST_FEW: usize = 5;

/// A session that fits the question.
#[derive(Clone, Debug)]
pub struct Ranked {
    /// What its pieces call it.
    pub session: u64,
    /// Higher is better. It compares only within one question.
    pub score: f32,
    /// A bit for each term that it holds.
    pub terms: u64,
}

impl Ranking<'_> {
    /// The sessions that fit, best first. There are none if even the best has little of the question.
    /// With them comes whether the fit is weak.
    pub fn sessions(&self, totals: &Totals<impl Fn(u64) -> Option<f32>>) -> (Vec<Ranked>, bool) {
        let worth = self.worth_among_sessions(totals.sessions);
        let mut scored = Vec::new();
        for (tally, frequencies) in self.tallies.iter().zip(self.frequencies.chunks(worth.len())) {
            if tally.best_piece > 0.0 && self.question.admits(|term| tally.terms >> term & 1 == 1) {
                let size = (totals.size_of)(tally.session).unwrap_or(tally.size) / totals.mean_size;
                let damping = SATURATION * (1.0 - SIZE_MATTERS + SIZE_MATTERS * size);
                let saturated =
                    frequencies.iter().map(|it| (SATURATION + 1.0) * it / (it + damping));
                let whole: f32 = saturated.zip(&worth).map(|(it, worth)| it * worth).sum();
                scored.push((
                    FOR_BEST_PIECE * tally.best_piece + (1.0 - FOR_BEST_PIECE) * whole,
                    tally,
                ));
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.session.cmp(&b.1.session)));
        let mut confidence = FULL_CONFIDENCE;
        if !(self.question.is_strict() || scored.is_empty()) {
            let first = &scored[..scored.len().min(FIRST_FEW)];
            confidence = self.confidence(first);
            if confidence < LEAST_CONFIDENCE {
                return (Vec::new(), false);
            }
            let rest = scored.split_off(first.len());
            scored.extend(
                rest.into_iter().filter(|(_, tally)| self.share(tally.terms) >= LEAST_SHARE),
            );
        }
        let ranked = |(score, tally): (f32, &Tally)| Ranked {
            session: tally.session,
            score,
            terms: tally.terms_as_typed | (tally.terms & !self.found_as_typed),
        };
        (scored.into_iter().map(ranked).collect(), confidence < FULL_CONFIDENCE)
    }

    /// The words of the question that were taken for mistakes, since only words like them were found.
    pub fn respelt(&self) -> Vec<String> {
        let stood_in = self.tallies.iter().fold(0, |all, it| all | (it.terms & !it.terms_as_typed));
        let terms = bits(stood_in & !self.found_as_typed).map(|term| &self.question.terms[term]);
        terms.map(|term| term.label.clone()).collect()
    }

    /// Each term's idf among sessions, on the scale of that among pieces. A word that fills one
    /// session tells it from the rest, however many pieces that makes.
    fn worth_among_sessions(&self, sessions: usize) -> Vec<f32> {
        let all = sessions.max(self.tallies.len()).max(FEWEST_SESSIONS) as u64;
        let mut holders = vec![0; self.worth.len()];
        self.tallies.iter().flat_map(|tally| bits(tally.terms)).for_each(|term| holders[term] += 1);
        let scale = self.rarest / idf(1, all);
        let terms = self.question.terms.iter().zip(holders);
        terms.map(|(term, holders)| term.weight * scale * idf(holders, all)).collect()
    }

    /// Whether the `first` sessions answer the question: the mean of how much of it one of them
    /// has, how much one piece of text has, and the best score beside what the question is worth.
    fn confidence(&self, first: &[(f32, &Tally)]) -> f32 {
        let of_session =
            |(_, it): &(f32, &Tally)| (self.share(it.terms) + self.share(it.terms_said)) / 2.0;
        let in_session = first.iter().map(of_session).fold(0.0, f32::max);
        let score = first[0].0
            / bits(self.question.typed_terms()).map(|it| self.asked_worth(it)).sum::<f32>();
        let pieces =
            self.evidence.iter().flat_map(|it| &it.pieces).filter(|piece| piece.weight > 0.0);
        let mut confidence = (in_session + score) / 3.0;
        let mut seen = HashSet::new();
        // Most questions are settled before any piece is looked at.
        for piece in pieces {
            if confidence >= FULL_CONFIDENCE {
                break;
            }
            if seen.insert(piece.terms) {
                confidence = confidence.max((in_session + score + self.share(piece.terms)) / 3.0);
            }
        }
        confidence
    }

    /// What a term is worth as it was typed. One that had to be loosened is as rare as can be.
    fn asked_worth(&self, term: usize) -> f32 {
        if self.question.terms[term].likeness == Likeness::Same {
            self.worth[term]
        } else {
            self.rarest
        }
    }

    /// The share of the question that `terms` are, where the words that the record lacks count too.
    fn share(&self, terms: u64) -> f32 {
        let (mut held, mut all) = (0.0, 0.0);
        for number in bits(self.question.typed_terms()) {
            let degree = match (terms >> number & 1, self.question.terms[number].likeness) {
                (1, Likeness::Same) => 1.0,
                // Most short words are one mistake away from some common word.
                (1, _) => 0.4 + 0.5 * self.worth[number] / self.rarest,
                _ => 0.7 * self.share_of_parts(number, terms),
            };
            let is_unknown_name = self.question.terms[number].is_name()
                && (terms | self.found_as_typed) >> number & 1 == 0;
            let worth = self.asked_worth(number) * if is_unknown_name { UNKNOWN_NAME } else { 1.0 };
            held += degree * worth;
            all += worth;
        }
        held / all
    }

    fn share_of_parts(&self, compound: usize, terms: u64) -> f32 {
        let parts =
            self.question.terms.iter().enumerate().filter(|(_, it)| it.whole == Some(compound));
        let held = parts.clone().filter(|(part, _)| terms >> part & 1 == 1).count();
        held as f32 / parts.count().max(1) as f32
    }
}
