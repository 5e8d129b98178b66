//! Puts the sessions that fit in order, from what the index has.

use std::collections::{HashMap, HashSet};

use turnrecord_core::search::{PieceAt, Query, Question, Ranked, Ranking, Totals};
use turnrecord_core::{Problem, Result};

use super::pieces::Pieces;
use super::scope::Scope;
use crate::derived::index::Location;
use crate::ops::search::Sort;

/// A session's hits are taken from this many of its pieces.
const PIECES_TRIED: usize = 12;

/// The sessions that fit a question.
pub struct Order<'s> {
    /// The question, with the words that stand for those which the record lacks.
    pub question: Question,
    /// What marks those in a text.
    pub marker: Query,
    pub total: usize,
    /// The first sessions, each with the pieces to show for it.
    pub first: Vec<(Ranked, Vec<Location<'s>>)>,
    /// The sessions that the question names by their ids.
    pub named: Vec<u64>,
    /// The words that were taken for mistakes.
    pub respelt: Vec<String>,
    pub is_weak: bool,
    pub problems: Vec<Problem>,
}

impl<'s> Order<'s> {
    /// For a question with no words: whatever passes the filters, newest first.
    pub fn by_time(scope: &'s Scope<'s>, question: Question, limit: usize) -> Result<Self> {
        let pieces = Pieces::all(scope)?;
        let sessions = pieces.newest_sessions()?;
        let shown = pieces.latest_of(&sessions[..limit.min(sessions.len())])?;
        let ranked = sessions.into_iter().map(|session| Ranked { session, score: 0.0, terms: 0 });
        Ok(Self::of(question, pieces, ranked.collect(), shown))
    }

    /// The sessions that `question` fits, behind those that it names by their ids.
    pub fn by_rank(
        scope: &'s Scope<'s>,
        mut question: Question,
        mut named: Vec<u64>,
        limit: usize,
    ) -> Result<Self> {
        let pieces = Pieces::holding(scope, &mut question)?;
        let (evidence, totals) = (pieces.evidence(), totals(scope)?);
        let mut ranking = Ranking::new(&question, &evidence, &totals);
        pieces.measure_closeness(&question.terms, &mut ranking)?;
        let (mut ranked, is_weak) = ranking.sessions(&totals);
        if scope.options.sort == Sort::Time {
            let places: HashMap<_, _> = pieces.newest_sessions()?.into_iter().zip(0..).collect();
            ranked.sort_by_key(|it| places.get(&it.session));
        }
        // Neither an id nor a word shows that a session changed a file, or passes any filter.
        let is_narrowed = scope.filter().is_narrowing(&scope.snapshot.index()?.manifest);
        if scope.options.file.is_some() || (is_narrowed && !named.is_empty()) {
            let admitted: HashSet<_> = Pieces::all(scope)?.newest_sessions()?.into_iter().collect();
            ranked.retain(|it| admitted.contains(&it.session));
            named.retain(|session| admitted.contains(session));
        }
        let score = ranked.iter().map(|it| it.score).fold(1.0, f32::max);
        ranked.retain(|it| !named.contains(&it.session));
        ranked.splice(..0, named.iter().map(|&session| Ranked { session, score, terms: u64::MAX }));
        let shown = ranking.pieces_to_show(&ranked[..limit.min(ranked.len())]);
        let respelt = ranking.respelt();
        let is_weak = is_weak && named.is_empty();
        Ok(Self { named, respelt, is_weak, ..Self::of(question, pieces, ranked, shown) })
    }

    fn of(
        question: Question,
        pieces: Pieces<'s>,
        ranked: Vec<Ranked>,
        shown: Vec<Vec<PieceAt>>,
    ) -> Self {
        let locate = |all: Vec<_>| {
            all.into_iter().take(PIECES_TRIED).map(|it| pieces.location(it)).collect()
        };
        Self {
            total: ranked.len(),
            first: ranked.into_iter().zip(shown.into_iter().map(locate)).collect(),
            marker: question.to_query(|form| pieces.have(form)),
            question,
            named: Vec::new(),
            respelt: Vec::new(),
            is_weak: false,
            problems: pieces.into_problems(),
        }
    }
}

fn totals<'s>(scope: &'s Scope<'s>) -> Result<Totals<impl Fn(u64) -> Option<f32> + 's>> {
    let sessions = &scope.sessions;
    let (pieces, mean_length) = scope.snapshot.index()?.pieces_and_mean_length()?;
    let size = sessions.values().map(|it| it.size).sum::<f32>().max(1.0);
    Ok(Totals {
        pieces,
        mean_length,
        sessions: sessions.len(),
        mean_size: size / sessions.len().max(1) as f32,
        size_of: |key| Some(sessions.get(&key)?.size),
    })
}
