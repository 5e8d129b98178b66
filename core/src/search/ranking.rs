//! Ranks sessions for a question.
//!
//! A session scores for its best piece of text, and for all its pieces together. With `x` the part
//! of BM25 that counts a term in a piece, `w` the piece's weight, and `cover` the share of the
//! question that it holds:
//!
//! ```text
//! piece   = cover * sqrt(w) * sum of idf * x
//! F(term) = sum of w * x over the session's pieces / (0.5 + 0.5 * its size / the mean size)
//! session = 0.5 * its best piece + 0.5 * sum of idf * 6F / (F + 5)
//! ```

use std::collections::HashMap;

use super::evidence::{Evidence, Piece};
use super::question::{Likeness, Question};
use crate::conversation::PartKind;

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// Only this many of the best pieces are looked at for how close their terms stand.
const PIECES_MEASURED: usize = 300;
/// Terms count as neighbours within this many words.
const NEIGHBOURHOOD: u32 = 8;

pub fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).map_or(default, |it| it.parse().unwrap())
}

/// What the ranking needs to know of the whole record.
pub struct Totals<F> {
    /// How many pieces it has.
    pub pieces: u64,
    /// Their mean number of words.
    pub mean_length: f32,
    /// The mean size of a session, which is the sum of its pieces' weights.
    pub mean_size: f32,
    /// A session's size, where that is known.
    pub size_of: F,
}

/// Which piece of which [`Evidence`].
pub type PieceAt = (usize, usize);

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

/// What one session's pieces add up to.
#[derive(Clone, Default)]
struct Tally {
    session: u64,
    terms: u64,
    size: f32,
    best_piece: f32,
    /// Whether one of its prompts only asks the question.
    repeats_question: bool,
    /// Whether it put the question to the record.
    has_asked: bool,
}

/// The scores of the pieces and sessions that hold some term of a question.
pub struct Ranking<'r> {
    question: &'r Question,
    evidence: &'r [&'r Evidence],
    /// Each term's idf, times its weight. A term that nothing holds has that of the rarest.
    worth: Vec<f32>,
    /// The worth of all the terms that something holds.
    worth_found: f32,
    tallies: Vec<Tally>,
    /// For each piece, its session's number among those, and its score.
    pieces: Vec<Vec<(u32, f32)>>,
    /// For each session and then each term, the sum of `w * x`.
    frequencies: Vec<f32>,
}

fn bits(terms: u64) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(terms), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|rest| *rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

impl Question {
    fn typed_terms(&self) -> u64 {
        self.terms
            .iter()
            .enumerate()
            .filter(|(_, term)| term.is_typed())
            .map(|(number, _)| 1 << number)
            .sum()
    }

    /// Whether the record has the term `number`, other than where the question itself was captured.
    /// That has every typing mistake of the question.
    pub fn is_known(&self, number: usize, evidence: &[&Evidence]) -> bool {
        let typed = self.typed_terms();
        let mut holders = evidence
            .iter()
            .flat_map(|it| it.postings[number].iter().map(|(at, _)| it.pieces[*at as usize]));
        holders.any(|piece| {
            piece.weight > 0.0 && !(piece.kind.is_typed() && piece.terms & typed == typed)
        })
    }

    /// Whether `piece` does nothing but ask this question.
    fn is_repeated_by(&self, piece: &Piece, typed: u64) -> bool {
        let spare_words = match piece.kind {
            PartKind::Question if typed.count_ones() > 1 => 16,
            PartKind::Prompt if self.length >= 4 => 0,
            _ => return false,
        };
        piece.terms & typed == typed && piece.length as usize <= self.length + spare_words
    }
}

impl<'r> Ranking<'r> {
    /// Scores `evidence`, which has postings for each term of `question`.
    pub fn new<F>(
        question: &'r Question,
        evidence: &'r [&'r Evidence],
        totals: &Totals<F>,
    ) -> Self {
        let (mut worth, mut worth_found) = (Vec::new(), 0.0);
        for (number, term) in question.terms.iter().enumerate() {
            let count = |it: &&Evidence| {
                it.postings[number]
                    .iter()
                    .filter(|(at, _)| it.pieces[*at as usize].weight > 0.0)
                    .count()
            };
            let holders = evidence.iter().map(count).sum::<usize>() as f32;
            let others = (totals.pieces as f32 - holders).max(0.0);
            worth.push(term.weight * (1.0 + (others + 0.5) / (holders.max(1.0) + 0.5)).ln());
            worth_found += if holders > 0.0 { worth[number] } else { 0.0 };
        }
        let (tallies, pieces, frequencies) = (Vec::new(), Vec::new(), Vec::new());
        let mut ranking =
            Self { question, evidence, worth, worth_found, tallies, pieces, frequencies };
        ranking.tally_sessions();
        ranking.score_pieces(totals.mean_length);
        ranking
    }

    fn tally_sessions(&mut self) {
        let (typed, mut numbers) = (self.question.typed_terms(), HashMap::new());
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
                    tally.terms |= if piece.weight > 0.0 { piece.terms } else { 0 };
                    tally.size += piece.weight;
                    tally.repeats_question |= self.question.is_repeated_by(piece, typed);
                    let is_most_of_it =
                        (piece.terms & typed).count_ones() * 3 >= typed.count_ones() * 2;
                    tally.has_asked |= piece.kind == PartKind::Lookup && is_most_of_it;
                    numbered.push((number as u32, 0.0));
                }
            }
            self.pieces.push(numbered);
        }
    }

    /// A session that asked the question has its words in a prompt and a title, and perhaps the
    /// answer at second hand. It must not outrank the one where that answer was found.
    fn weight_of(&self, (part, at): PieceAt) -> f32 {
        let (piece, tally) =
            (&self.evidence[part].pieces[at], &self.tallies[self.pieces[part][at].0 as usize]);
        let is_the_question = piece.kind.is_typed() || piece.kind == PartKind::Title;
        match (tally.has_asked, tally.repeats_question) {
            (true, _) | (_, true) if is_the_question => piece.weight * 0.02,
            (true, _) => piece.weight * 0.1,
            _ => piece.weight,
        }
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
                    let x = count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length));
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

    fn add_to_piece(&mut self, (part, at): PieceAt, sum: f32) {
        let weight = self.weight_of((part, at));
        if weight > 0.0 {
            let gain = self.cover(self.evidence[part].pieces[at].terms) * weight.sqrt() * sum;
            let (session, score) = &mut self.pieces[part][at];
            *score += gain;
            let tally = &mut self.tallies[*session as usize];
            tally.best_piece = tally.best_piece.max(*score);
        }
    }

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
                sum += knob("PAIR", 0.3) * (self.worth[pair[0]] + self.worth[pair[1]]);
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
            sum += knob("PHRASE", 0.5) * typed.iter().map(|term| self.worth[*term]).sum::<f32>();
        }
        self.add_to_piece(piece, sum);
    }

    /// The share of the question that `terms` are, where its unknown words count too.
    fn share(&self, terms: u64) -> f32 {
        let (mut held, mut all) = (0.0, 0.0);
        for (number, term) in self.question.terms.iter().enumerate().filter(|(_, it)| it.is_typed())
        {
            let parts =
                self.question.terms.iter().enumerate().filter(|(_, it)| it.whole == Some(number));
            let (had, count) = parts
                .fold((0, 0), |(had, count), (part, _)| (had + (terms >> part & 1), count + 1));
            let degree = match (terms >> number & 1, term.likeness) {
                (1, Likeness::Same) => 1.0,
                (1, _) => knob("LOOSE", 0.8),
                _ => 0.7 * had as f32 / count.max(1) as f32,
            };
            held += degree * self.worth[number];
            all += self.worth[number];
        }
        held / all
    }

    /// The sessions that fit, best first. There are none if even the best has little of the question.
    pub fn sessions(&self, totals: &Totals<impl Fn(u64) -> Option<f32>>) -> Vec<Ranked> {
        let mut ranked = Vec::new();
        let floor = knob("FLOOR", 0.0);
        for (tally, frequencies) in
            self.tallies.iter().zip(self.frequencies.chunks(self.worth.len()))
        {
            let Tally { session, terms, best_piece, .. } = *tally;
            if best_piece == 0.0
                || !self.question.admits(|term| terms >> term & 1 == 1)
                || self.share(terms) < floor
            {
                continue;
            }
            let size = (totals.size_of)(session).unwrap_or(tally.size);
            let nb = knob("NB", 0.5);
            let norm = 1.0 - nb + nb * size / totals.mean_size;
            let kk = knob("KK", 5.0);
            let saturated = |frequency: &f32| (kk + 1.0) * frequency / (frequency + kk * norm);
            let whole: f32 =
                frequencies.iter().zip(&self.worth).map(|(it, worth)| worth * saturated(it)).sum();
            let mix = knob("MIX", 0.5);
            ranked.push(Ranked {
                session,
                terms,
                score: mix * best_piece
                    + (1.0 - mix) * whole * self.cover(terms).powf(knob("COV", 0.0)),
            });
        }
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.session.cmp(&b.session)));
        if knob("DEBUG", 0.0) > 0.0 {
            let all: f32 = self
                .question
                .terms
                .iter()
                .zip(&self.worth)
                .filter(|it| it.0.is_typed())
                .map(|it| it.1)
                .sum();
            let mut best = 0.0_f32;
            for it in self.evidence {
                for p in &it.pieces {
                    if p.weight > 0.0 {
                        best = best.max(self.share(p.terms));
                    }
                }
            }
            let s = ranked.iter().take(3).map(|it| self.share(it.terms)).fold(0.0, f32::max);
            eprintln!(
                "{:.2} {:.2} {:.2}",
                s,
                best,
                ranked.first().map_or(0.0, |it| it.score / all)
            );
        }
        ranked
    }

    /// For each of `sessions`, its pieces in the order in which to show them: the best prose
    /// first, and then whatever shows most of what that does not.
    pub fn pieces_to_show(&self, sessions: &[Ranked]) -> Vec<Vec<PieceAt>> {
        let places: HashMap<_, _> =
            sessions.iter().enumerate().map(|(place, it)| (it.session, place)).collect();
        let places = Vec::from_iter(self.tallies.iter().map(|tally| places.get(&tally.session)));
        let mut shown = vec![Vec::new(); sessions.len()];
        for (part, pieces) in self.pieces.iter().enumerate() {
            for (at, (session, score)) in pieces.iter().enumerate().filter(|(_, it)| it.1 > 0.0) {
                let Some(place) = places[*session as usize] else { continue };
                let liking = match self.evidence[part].pieces[at].kind {
                    // The title is shown in any case.
                    PartKind::Title => 0.01,
                    kind if kind.is_prose() => 3.0,
                    _ => 1.0,
                };
                shown[*place].push((score * liking, (part, at)));
            }
        }
        let piece = |(part, at): PieceAt| &self.evidence[part].pieces[at];
        let in_order = |mut pieces: Vec<(f32, PieceAt)>| {
            pieces.sort_by(|a, b| b.0.total_cmp(&a.0));
            let first = pieces.first().map_or(0, |(_, at)| piece(*at).terms);
            for (liking, at) in pieces.iter_mut().skip(1) {
                *liking *= if piece(*at).terms & !first == 0 { 0.3 } else { 1.0 };
            }
            pieces.sort_by(|a, b| b.0.total_cmp(&a.0));
            pieces.into_iter().map(|(_, at)| at).collect()
        };
        shown.into_iter().map(in_order).collect()
    }
}
