//! Puts the sessions that fit in order, from what the index has.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use turnrecord_core::search::{Evidence, PieceAt, Query, Question, Ranked, Ranking, Totals};
use turnrecord_core::{Problem, Result};

use super::reading::PieceReader;
use super::scope::Scope;
use crate::derived::index::{Filter, Gathering, Location, Tag, is_approximate};
use crate::ops::search::Sort;
use crate::parallel::{parallel_map, parallel_map_mut};

/// A session's hits are taken from this many of its pieces.
const PIECES_TRIED: usize = 12;
/// The shortest start of a session's id that counts as one in a question.
const SHORTEST_ID: usize = 8;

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
    pub named: HashSet<u64>,
    pub problems: Vec<Problem>,
}

/// The pieces that hold a question's terms, in each segment.
struct Pieces<'s> {
    scope: &'s Scope<'s>,
    gatherings: Vec<Gathering<'s>>,
    reader: PieceReader<'s>,
}

pub fn order<'s>(
    scope: &'s Scope<'s>,
    text: &str,
    mut question: Question,
    limit: usize,
) -> Result<Order<'s>> {
    let mut pieces = Pieces::new(scope, &scope.filter())?;
    let mut editors =
        scope.options.file.as_deref().map(|file| pieces_editing(scope, file)).transpose()?;
    let named = sessions_named(scope, text);
    let (mut ranked, mut shown);
    if question.terms.is_empty() {
        if editors.is_none() {
            pieces.each(Gathering::add_all)?;
        }
        // Words that nothing can be made of, such as `???`, ask for nothing.
        ranked = editors.as_mut().unwrap_or(&mut pieces).newest_first(text.trim().is_empty())?;
        shown = vec![Vec::new(); ranked.len().min(limit)];
    } else {
        pieces.gather(&mut question)?;
        let wanted = editors.as_mut().map(|it| it.newest_first(true)).transpose()?;
        let wanted: Option<HashSet<_>> =
            wanted.map(|all| all.iter().map(|it| it.session).collect());
        (ranked, shown) = pieces.rank(&question, (wanted.as_ref(), &named), limit)?;
    }
    let total = ranked.len();
    ranked.truncate(limit);
    let source =
        if question.terms.is_empty() { editors.as_ref().unwrap_or(&pieces) } else { &pieces };
    if question.terms.is_empty() {
        shown = source.latest_of(&ranked)?;
    }
    let locate = |all: Vec<PieceAt>| {
        all.iter()
            .take(PIECES_TRIED)
            .map(|(part, at)| source.gatherings[*part].location(*at))
            .collect()
    };
    let first = ranked.into_iter().zip(shown.into_iter().map(locate)).collect();
    let marker =
        question.to_query(|form| pieces.gatherings.iter().any(|it| it.forms_found.contains(form)));
    Ok(Order { question, marker, total, first, named, problems: pieces.reader.problems })
}

/// The calls that change `file`, wherever the session was that made them.
fn pieces_editing<'s>(scope: &'s Scope<'s>, file: &Path) -> Result<Pieces<'s>> {
    let name = format!("{}\0", file.file_name().unwrap_or_default().display());
    let given = file.strip_prefix(".").unwrap_or(file);
    let whole =
        crate::fs::real_path(&scope.snapshot.store.settings.environment().resolve(file.to_owned()));
    let mut paths = Vec::new();
    for tag in scope.snapshot.index()?.values_starting_with(Tag::Edited, &name, usize::MAX)? {
        let path = Path::new(&tag[name.len()..]);
        let path = path.strip_prefix(".").unwrap_or(path);
        if path.ends_with(given) || whole.ends_with(path) {
            paths.push(tag[name.len()..].to_owned());
        }
    }
    let mut pieces =
        Pieces::new(scope, &Filter { edited: Some(paths), roles: None, ..scope.filter() })?;
    pieces.each(Gathering::add_all)?;
    Ok(pieces)
}

/// The sessions whose id, or whose subagent's, a word of `text` is or starts.
fn sessions_named(scope: &Scope<'_>, text: &str) -> HashSet<u64> {
    let words =
        text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let ids = words.filter(|word| {
        word.contains(":session:")
            || (word.len() >= SHORTEST_ID && word.contains(|c: char| c.is_ascii_digit()))
    });
    let mut named = HashSet::new();
    for word in ids {
        let is_named = |thread: &&&str| {
            let id = thread.split_once(":session:").map_or("", |(_, id)| id);
            [thread, id]
                .iter()
                .any(|name| name.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word)))
        };
        let threads = scope.overviews.streams.keys().filter(is_named);
        let holders = threads.filter_map(|thread| {
            *scope.reach.threads.get(&crate::derived::index::thread_key(thread))?
        });
        named.extend(holders.map(|holder| holder.session));
    }
    named
}

impl<'s> Pieces<'s> {
    fn new(scope: &'s Scope<'s>, filter: &Filter<'_>) -> Result<Self> {
        let gatherings = scope.snapshot.index()?.gatherings(filter, &scope.reach)?;
        Ok(Self { scope, gatherings, reader: PieceReader::new(scope) })
    }

    fn each(&mut self, work: impl Fn(&mut Gathering<'s>) -> Result<()> + Sync) -> Result<()> {
        self.scope.snapshot.progress.check()?;
        parallel_map_mut(&mut self.gatherings, work).into_iter().collect()
    }

    fn evidence(&self) -> Vec<&Evidence> {
        self.gatherings.iter().map(|gathering| &gathering.evidence).collect()
    }

    /// Finds the pieces for each term, and loosens the terms that the record lacks.
    fn gather(&mut self, question: &mut Question) -> Result<()> {
        let mut open = Vec::from_iter(0..question.terms.len());
        while !open.is_empty() {
            self.each(|it| {
                open.iter().try_for_each(|number| it.add_term(*number, &question.terms[*number]))
            })?;
            open.retain(|number| !question.is_known(*number, &self.evidence()));
            for number in std::mem::take(&mut open) {
                if question.terms[number].loosen(self.scope.snapshot.index()?)? {
                    open.push(number);
                }
            }
        }
        for (number, term) in
            question.terms.iter().enumerate().filter(|(_, it)| is_approximate(&it.forms[0]))
        {
            for gathering in &mut self.gatherings {
                for (slot, count) in std::mem::take(&mut gathering.evidence.postings[number]) {
                    let location = gathering.location(slot as usize);
                    match self.reader.read(location, |_, part| term.forms[0].find_in(&part.text))? {
                        Some(_) => gathering.evidence.postings[number].push((slot, count)),
                        None => gathering.evidence.pieces[slot as usize].terms &= !(1 << number),
                    }
                }
            }
        }
        Ok(())
    }

    /// Takes out the hidden pieces of `sessions`. The index knows nothing of tombstones.
    fn drop_hidden(&mut self, sessions: &[Ranked]) -> Result<bool> {
        if self.scope.snapshot.tombstones()?.is_empty() {
            return Ok(false);
        }
        let may_have_some =
            |session: &u64| self.scope.sessions.get(session).is_none_or(|it| it.has_hidden);
        let doubtful: HashSet<_> =
            sessions.iter().map(|it| it.session).filter(may_have_some).collect();
        let mut has_dropped = false;
        for gathering in self.gatherings.iter_mut().filter(|_| !doubtful.is_empty()) {
            for slot in 0..gathering.evidence.pieces.len() {
                let piece = gathering.evidence.pieces[slot];
                if doubtful.contains(&piece.session)
                    && piece.weight > 0.0
                    && !self.reader.is_visible(gathering.location(slot))?
                {
                    (gathering.evidence.pieces[slot].weight, has_dropped) = (0.0, true);
                }
            }
        }
        Ok(has_dropped)
    }

    /// The sessions that fit and are `wanted`, behind those that are `named`, and the pieces to show
    /// for the first `limit`.
    fn rank(
        &mut self,
        question: &Question,
        (wanted, named): (Option<&HashSet<u64>>, &HashSet<u64>),
        limit: usize,
    ) -> Result<(Vec<Ranked>, Vec<Vec<PieceAt>>)> {
        let sessions = &self.scope.sessions;
        let (pieces, mean_length) = self.scope.snapshot.index()?.pieces_and_mean_length()?;
        let mean_size = sessions.values().map(|it| it.size).sum::<f32>().max(1.0)
            / sessions.len().max(1) as f32;
        let totals = Totals {
            pieces,
            mean_length,
            sessions: sessions.len(),
            mean_size,
            size_of: |key| Some(sessions.get(&key)?.size),
        };
        let holders = self.newest_first(
            !self.scope.snapshot.tombstones()?.is_empty() || self.scope.options.sort == Sort::Time,
        )?;

        let evidence = self.evidence();
        let mut ranking = Ranking::new(question, &evidence, &totals);
        let to_measure = ranking.pieces_to_measure();
        let by_segment = Vec::from_iter(to_measure.chunk_by(|a, b| a.0 == b.0));
        let measured = parallel_map(&by_segment, |pieces| {
            self.gatherings[pieces[0].0]
                .positions(&question.terms, &Vec::from_iter(pieces.iter().map(|it| it.1)))
        });
        for (piece, positions) in
            to_measure.iter().zip(measured.into_iter().collect::<Result<Vec<_>>>()?.concat())
        {
            ranking.add_closeness(*piece, &positions);
        }
        let mut ranked = ranking.sessions(&totals);
        if self.scope.options.sort == Sort::Time {
            let places: HashMap<_, _> = holders.iter().map(|it| it.session).zip(0..).collect();
            ranked.sort_by_key(|it| places.get(&it.session));
        }
        let score = ranked.iter().map(|it| it.score).fold(1.0, f32::max);
        ranked.retain(|it| !named.contains(&it.session));
        let mut by_id =
            Vec::from_iter(named.iter().map(|&session| Ranked { session, score, terms: u64::MAX }));
        by_id.sort_by_key(|it| sessions[&it.session].thread);
        ranked.splice(..0, by_id);
        ranked.retain(|it| wanted.is_none_or(|wanted| wanted.contains(&it.session)));
        let shown = ranking.pieces_to_show(&ranked[..limit.min(ranked.len())]);
        Ok((ranked, shown))
    }

    /// Each session that has a visible piece, by the time of its latest. None unless `is_needed`.
    fn newest_first(&mut self, is_needed: bool) -> Result<Vec<Ranked>> {
        if !is_needed {
            return Ok(Vec::new());
        }
        loop {
            let mut latest = HashMap::new();
            for gathering in &self.gatherings {
                for (piece, time) in gathering
                    .evidence
                    .pieces
                    .iter()
                    .zip(gathering.times()?)
                    .filter(|it| it.0.weight > 0.0)
                {
                    latest
                        .entry(piece.session)
                        .and_modify(|it| *it = time.max(*it))
                        .or_insert(time);
                }
            }
            let mut latest = Vec::from_iter(latest);
            latest.sort_by_key(|(session, time)| (Reverse(*time), *session));
            let sessions = Vec::from_iter(latest.into_iter().map(|(session, _)| Ranked {
                session,
                score: 0.0,
                terms: 0,
            }));
            if !self.drop_hidden(&sessions)? {
                return Ok(sessions);
            }
        }
    }

    /// For each of `sessions` its pieces, latest first.
    fn latest_of(&self, sessions: &[Ranked]) -> Result<Vec<Vec<PieceAt>>> {
        let mut pieces: HashMap<_, _> =
            sessions.iter().map(|it| (it.session, Vec::new())).collect();
        for (part, gathering) in self.gatherings.iter().enumerate() {
            for (at, (piece, time)) in
                gathering.evidence.pieces.iter().zip(gathering.times()?).enumerate()
            {
                if let Some(own) = pieces.get_mut(&piece.session).filter(|_| piece.weight > 0.0) {
                    own.push((time, (part, at)));
                }
            }
        }
        let latest_first = |session: &Ranked| {
            let mut own = pieces.remove(&session.session).unwrap_or_default();
            own.sort_unstable();
            own.into_iter().rev().map(|(_, piece)| piece).collect()
        };
        Ok(sessions.iter().map(latest_first).collect())
    }
}
