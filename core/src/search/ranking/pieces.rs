//! Scores each piece of text, and adds up those of each session.

use foldhash::HashMap;

use super::echoes::Echo;
use crate::search::evidence::bits;
use crate::search::{Evidence, Question};

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// What a stand-in counts where the word itself was found too.
const BESIDE_THE_WORD: f32 = 0.05;
/// A smaller record says little about which words are rare, and counts as one of this size.
const FEWEST_PIECES: u64 = 2000;

/// What the ranking needs to know of the whole record.
pub struct Totals<F> {
    /// How many pieces it has.
    pub pieces: u64,
    /// Their mean number of words.
    pub mean_length: f32,
    /// How many sessions it has.
    pub sessions: usize,
    /// Their mean size, which is the sum of their pieces' weights.
    pub mean_size: f32,
    /// A session's size, where that is known.
    pub size_of: F,
}

/// Which piece of which [`Evidence`].
pub type PieceAt = (usize, usize);

/// What one session's pieces add up to.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub session: u64,
    pub terms: u64,
    /// Those of its terms for which it has more than a stand-in.
    pub terms_as_typed: u64,
    /// Those of its terms that stand in more than a tool's output or injected text.
    pub terms_said: u64,
    /// The sum of the weights of those of its pieces that hold a term.
    pub size: f32,
    pub best_piece: f32,
    echo: Echo,
}

/// The scores of the pieces and sessions that hold some term of a question.
pub struct Ranking<'r> {
    pub(super) question: &'r Question,
    pub(super) evidence: &'r [&'r Evidence],
    /// Each term's idf among pieces, times its weight.
    pub(super) worth: Vec<f32>,
    /// The idf of a word that only one piece holds. A word that none holds has it too.
    pub(super) rarest: f32,
    /// The worth of all the terms that something holds.
    worth_found: f32,
    /// A bit for each word or compound of the question.
    typed: u64,
    /// The terms that some session has just as they were typed, and not for having asked.
    pub(super) found_as_typed: u64,
    pub(super) tallies: Vec<Tally>,
    /// For each piece, its session's number among those, and its score.
    pub(super) pieces: Vec<Vec<(u32, f32)>>,
    /// For each session and then each term, the sum of `w * x`.
    pub(super) frequencies: Vec<f32>,
}

/// How rare something is that `holders` of `all` have, as BM25 measures it.
pub(super) fn idf(holders: usize, all: u64) -> f32 {
    let holders = holders.max(1) as f32;
    (1.0 + ((all as f32 - holders).max(0.0) + 0.5) / (holders + 0.5)).ln()
}

impl<'r> Ranking<'r> {
    /// Scores `evidence`, which has postings for each term of `question`.
    pub fn new<F>(
        question: &'r Question,
        evidence: &'r [&'r Evidence],
        totals: &Totals<F>,
    ) -> Self {
        let pieces = totals.pieces.max(FEWEST_PIECES);
        let mut ranking = Self {
            question,
            evidence,
            worth: Vec::new(),
            rarest: idf(1, pieces),
            worth_found: 0.0,
            typed: question.typed_terms(),
            found_as_typed: 0,
            tallies: Vec::new(),
            pieces: Vec::new(),
            frequencies: Vec::new(),
        };
        for (number, term) in question.terms.iter().enumerate() {
            let holders = evidence.iter().map(|it| it.holders(number).count()).sum();
            ranking.worth.push(term.weight * idf(holders, pieces));
            ranking.worth_found += if holders > 0 { ranking.worth[number] } else { 0.0 };
        }
        ranking.tally_sessions();
        ranking.score_pieces(totals.mean_length);
        ranking
    }

    fn tally_sessions(&mut self) {
        let mut numbers = HashMap::default();
        for evidence in self.evidence {
            let mut numbered = Vec::with_capacity(evidence.pieces.len());
            // The pieces of a session mostly follow one another.
            for run in evidence.pieces.chunk_by(|a, b| a.session == b.session) {
                let session = run[0].session;
                let number = *numbers.entry(session).or_insert(self.tallies.len());
                if number == self.tallies.len() {
                    self.tallies.push(Tally { session, ..Tally::default() });
                }
                let tally = &mut self.tallies[number];
                for piece in run {
                    if piece.weight > 0.0 {
                        tally.terms |= piece.terms;
                        tally.terms_as_typed |= piece.terms & !piece.stand_ins;
                    }
                    tally.terms_said |= if piece.weight >= 0.5 { piece.terms } else { 0 };
                    tally.size += piece.weight;
                    tally.echo = tally.echo.max(Echo::of(piece, self.question, self.typed));
                    numbered.push((number as u32, 0.0));
                }
            }
            self.pieces.push(numbered);
        }
        let answering = self.tallies.iter().filter(|tally| tally.echo == Echo::None);
        self.found_as_typed = answering.fold(0, |terms, tally| terms | tally.terms_as_typed);
    }

    fn weight_of(&self, (part, at): PieceAt) -> f32 {
        let tally = &self.tallies[self.pieces[part][at].0 as usize];
        tally.echo.weight_of(&self.evidence[part].pieces[at], self.question, self.typed)
    }

    fn cover(&self, terms: u64) -> f32 {
        (bits(terms).map(|term| self.worth[term]).sum::<f32>() / self.worth_found).min(1.0)
    }

    fn score_pieces(&mut self, mean_length: f32) {
        let terms = self.worth.len();
        self.frequencies = vec![0.0; self.tallies.len() * terms];
        for (part, evidence) in self.evidence.iter().enumerate() {
            for (term, postings) in evidence.postings.iter().enumerate() {
                for &(at, count) in postings {
                    let (at, count) = (at as usize, count as f32);
                    let length = evidence.pieces[at].length as f32 / mean_length;
                    let mut x = count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length));
                    if (evidence.pieces[at].stand_ins & self.found_as_typed) >> term & 1 == 1 {
                        x *= BESIDE_THE_WORD;
                    }
                    let session = self.pieces[part][at].0 as usize;
                    self.frequencies[session * terms + term] += self.weight_of((part, at)) * x;
                    self.pieces[part][at].1 += self.worth[term] * x;
                }
            }
            for at in 0..evidence.pieces.len() {
                let sum = std::mem::take(&mut self.pieces[part][at].1);
                self.add_to_piece((part, at), sum);
            }
        }
    }

    /// Adds to a piece's score what it gets for this `sum` of its terms' worth.
    pub(super) fn add_to_piece(&mut self, (part, at): PieceAt, sum: f32) {
        let weight = self.weight_of((part, at));
        if weight > 0.0 && sum > 0.0 {
            let gain = self.cover(self.evidence[part].pieces[at].terms) * weight.sqrt() * sum;
            let (session, score) = &mut self.pieces[part][at];
            *score += gain;
            let tally = &mut self.tallies[*session as usize];
            tally.best_piece = tally.best_piece.max(*score);
        }
    }
}
