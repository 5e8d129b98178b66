//! The pieces of text that one request is about, from every segment of the index.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use turnrecord_core::search::{Evidence, PieceAt, Query, Question, Ranking, Term};
use turnrecord_core::{Problem, Result};

use super::reading::PieceReader;
use super::scope::Scope;
use crate::derived::index::{Filter, Gathering, Location, Tag, is_approximate};
use crate::parallel::{parallel_map, parallel_map_mut};

/// In a record with more, the rest are found by `--from` alone.
const MOST_SENDERS: usize = 10_000;

/// Pieces within a [`Scope`]. Those that turn out to be hidden have no weight.
pub struct Pieces<'s> {
    scope: &'s Scope<'s>,
    gatherings: Vec<Gathering<'s>>,
    reader: PieceReader<'s>,
}

impl<'s> Pieces<'s> {
    fn none(scope: &'s Scope<'s>, filter: &Filter<'_>) -> Result<Self> {
        let gatherings = scope.snapshot.index()?.gatherings(filter, &scope.reach)?;
        Ok(Self { scope, gatherings, reader: PieceReader::new(scope) })
    }

    /// All that pass the filters. With a `file` among those, the calls that change it.
    pub fn all(scope: &'s Scope<'s>) -> Result<Self> {
        let mut filter = scope.filter();
        if let Some(file) = &scope.options.file {
            (filter.edited, filter.roles) = (Some(edited_paths(scope, file)?), None);
        }
        let mut pieces = Self::none(scope, &filter)?;
        pieces.each(Gathering::add_all)?;
        pieces.drop_hidden()?;
        Ok(pieces)
    }

    /// Those that hold a term of `question`, whose terms are loosened where the record lacks them.
    pub fn holding(scope: &'s Scope<'s>, question: &mut Question) -> Result<Self> {
        let mut pieces = Self::none(scope, &scope.filter())?;
        let mut open = Vec::from_iter(0..question.terms.len());
        let senders = scope.snapshot.index()?.values_starting_with(Tag::From, "", MOST_SENDERS)?;
        let senders = question.senders_by_term(&senders);
        while !open.is_empty() {
            pieces.each(|it| {
                open.iter().try_for_each(|&at| it.add_term(at, &question.terms[at], &senders[at]))
            })?;
            pieces.drop_hidden()?;
            for number in open.iter().filter(|number| senders[**number].is_empty()) {
                pieces.confirm(*number, &question.terms[*number])?;
            }
            let known = question.known_terms(&pieces.evidence());
            open.retain(|number| known >> number & 1 == 0);
            for number in std::mem::take(&mut open) {
                if question.terms[number].loosen(scope.snapshot.index()?)? {
                    open.push(number);
                }
            }
        }
        Ok(pieces)
    }

    fn each(&mut self, work: impl Fn(&mut Gathering<'s>) -> Result<()> + Sync) -> Result<()> {
        self.scope.snapshot.progress.check()?;
        parallel_map_mut(&mut self.gatherings, work).into_iter().collect()
    }

    /// Reads some of the pieces that the index offered for `term`, and takes it from those that do
    /// not show it.
    ///
    /// The index has the words of credentials too. If those counted, questions could spell one out
    /// letter by letter. A word that one piece shows is no secret, but a prefix stands for many.
    fn confirm(&mut self, number: usize, term: &Term) -> Result<()> {
        let forms = Query::Any(term.forms.iter().filter(|it| self.have(it)).cloned().collect());
        let is_prefix = matches!(&term.forms[0], Query::Phrase(phrase) if phrase.is_prefix);
        let needs_each = is_approximate(&term.forms[0]);
        let (scope, reader) = (self.scope, &mut self.reader);
        let mut shows = |location| {
            let found = reader.read(location, |_, part| forms.find_in(&scope.masked(&part.text)));
            found.map(|found| found.is_some())
        };
        if !(is_prefix || needs_each) {
            let holders = self.gatherings.iter().flat_map(|it| {
                let slots = it.evidence.postings[number].iter().map(|(slot, _)| *slot as usize);
                slots.map(move |slot| (it, slot))
            });
            let holders = holders.filter(|(it, slot)| it.evidence.pieces[*slot].weight > 0.0);
            match holders.min_by_key(|(it, slot)| it.evidence.pieces[*slot].length) {
                Some((gathering, slot)) if !shows(gathering.location(slot))? => {}
                _ => return Ok(()),
            }
        }
        let mut settled = HashSet::new();
        for gathering in &mut self.gatherings {
            for (slot, count) in std::mem::take(&mut gathering.evidence.postings[number]) {
                let piece = gathering.evidence.pieces[slot as usize];
                let group = is_prefix.then_some(piece.session);
                if settled.contains(&group) || shows(gathering.location(slot as usize))? {
                    settled.extend((!needs_each && piece.weight > 0.0).then_some(group));
                    gathering.evidence.postings[number].push((slot, count));
                } else {
                    gathering.evidence.pieces[slot as usize].terms &= !(1 << number);
                }
            }
        }
        Ok(())
    }

    /// The index knows nothing of tombstones, so whatever one may hide is read.
    fn drop_hidden(&mut self) -> Result<()> {
        if self.scope.snapshot.tombstones()?.is_empty() {
            return Ok(());
        }
        for gathering in &mut self.gatherings {
            for slot in 0..gathering.evidence.pieces.len() {
                let piece = gathering.evidence.pieces[slot];
                if self.scope.sessions.get(&piece.session).is_none_or(|it| it.has_hidden)
                    && piece.weight > 0.0
                    && !self.reader.is_visible(gathering.location(slot))?
                {
                    gathering.evidence.pieces[slot].weight = 0.0;
                }
            }
        }
        Ok(())
    }

    pub fn evidence(&self) -> Vec<&Evidence> {
        self.gatherings.iter().map(|gathering| &gathering.evidence).collect()
    }

    /// Tells `ranking` how close together the terms stand in its best pieces.
    pub fn measure_closeness(&self, terms: &[Term], ranking: &mut Ranking<'_>) -> Result<()> {
        let pieces = ranking.pieces_to_measure();
        let by_segment = Vec::from_iter(pieces.chunk_by(|a, b| a.0 == b.0));
        let measured = parallel_map(&by_segment, |pieces| {
            let slots = Vec::from_iter(pieces.iter().map(|(_, slot)| *slot));
            self.gatherings[pieces[0].0].positions(terms, &slots)
        });
        let measured = measured.into_iter().collect::<Result<Vec<_>>>()?;
        for (piece, positions) in pieces.iter().zip(measured.iter().flatten()) {
            ranking.add_closeness(*piece, positions);
        }
        Ok(())
    }

    /// Calls `visit` with the session, time and place of each piece that is not hidden.
    fn for_each_timed(&self, mut visit: impl FnMut(u64, i64, PieceAt)) -> Result<()> {
        for (part, gathering) in self.gatherings.iter().enumerate() {
            let timed = gathering.evidence.pieces.iter().zip(gathering.times()?).enumerate();
            for (slot, (piece, time)) in timed.filter(|(_, (piece, _))| piece.weight > 0.0) {
                visit(piece.session, time, (part, slot));
            }
        }
        Ok(())
    }

    /// The sessions that have a piece here, by the time of their latest.
    pub fn newest_sessions(&self) -> Result<Vec<u64>> {
        let mut latest = HashMap::new();
        self.for_each_timed(|session, time, _| {
            latest.entry(session).and_modify(|it| *it = time.max(*it)).or_insert(time);
        })?;
        let mut latest = Vec::from_iter(latest);
        latest.sort_by_key(|(session, time)| (Reverse(*time), *session));
        Ok(latest.into_iter().map(|(session, _)| session).collect())
    }

    /// For each of `sessions` its pieces, latest first.
    pub fn latest_of(&self, sessions: &[u64]) -> Result<Vec<Vec<PieceAt>>> {
        let mut pieces: HashMap<_, _> = sessions.iter().map(|it| (*it, Vec::new())).collect();
        self.for_each_timed(|session, time, piece| {
            pieces.entry(session).and_modify(|own| own.push((time, piece)));
        })?;
        let latest_first = |session| {
            let mut own = pieces.remove(session).unwrap_or_default();
            own.sort_unstable();
            own.into_iter().rev().map(|(_, piece)| piece).collect()
        };
        Ok(sessions.iter().map(latest_first).collect())
    }

    pub fn location(&self, (part, slot): PieceAt) -> Location<'s> {
        self.gatherings[part].location(slot)
    }

    /// Whether any piece holds this form of a term.
    pub fn have(&self, form: &Query) -> bool {
        self.gatherings.iter().any(|it| it.forms_found.contains(form))
    }

    /// The damage that reading met.
    pub fn into_problems(self) -> Vec<Problem> {
        self.reader.problems
    }
}

/// The paths that tools gave for `file`, which may be only the last names of a path.
fn edited_paths(scope: &Scope<'_>, file: &Path) -> Result<Vec<String>> {
    let without_dot = |path: &Path| path.strip_prefix(".").unwrap_or(path).to_owned();
    let name = format!("{}\0", file.file_name().unwrap_or_default().display());
    let environment = scope.snapshot.store.settings.environment();
    let whole = crate::fs::real_path(&environment.resolve(file.to_owned()));
    let tags = scope.snapshot.index()?.values_starting_with(Tag::Edited, &name, usize::MAX)?;
    let is_the_file = |path: &String| {
        let path = without_dot(Path::new(path));
        path.ends_with(without_dot(file)) || whole.ends_with(path)
    };
    Ok(tags.iter().map(|tag| tag[name.len()..].to_owned()).filter(is_the_file).collect())
}
