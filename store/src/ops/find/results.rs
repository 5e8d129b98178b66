//! Says what each of the first sessions is, and shows why it fits.

use jiff::Timestamp;
use turnrecord_core::conversation::{BRIEF_CHARS, Part, excerpt};
use turnrecord_core::search::{Ranked, Snippet};
use turnrecord_core::{Kind, Problem, Result, Turn, time};

use super::ordering::Order;
use super::reading::PieceReader;
use super::request::{Found, FoundHit, FoundSession};
use super::scope::Scope;
use crate::derived::index::Location;
use crate::ops::sessions::summarize_alone;
use crate::parallel::parallel_map;
use crate::snapshot::{add_new_subjects, source_status};

const HITS: usize = 2;

pub fn describe(scope: &Scope<'_>, order: &mut Order<'_>) -> Result<Found> {
    let mut problems = scope.snapshot.problems_within(scope.filter().stream)?;
    add_new_subjects(std::mem::take(&mut order.problems), &mut problems);
    let mut found = Found { total: order.total, problems, ..Found::default() };
    for outcome in
        parallel_map(&order.first, |(ranked, pieces)| describe_one((scope, order), ranked, pieces))
    {
        let (session, problems) = outcome?;
        found.total -= usize::from(session.is_none());
        found.sessions.extend(session);
        add_new_subjects(problems, &mut found.problems);
    }
    if found.total > 0 {
        (found.respelt, found.weak) = (std::mem::take(&mut order.respelt), order.is_weak);
    }
    Ok(found)
}

/// `None` if nothing that made it fit can be shown.
fn describe_one(
    (scope, order): (&Scope<'_>, &Order<'_>),
    ranked: &Ranked,
    pieces: &[Location<'_>],
) -> Result<(Option<FoundSession>, Vec<Problem>)> {
    let terms = order.question.terms.iter().enumerate();
    let lacked = terms.filter(|(number, term)| term.is_typed() && ranked.terms >> number & 1 == 0);
    let mut session = FoundSession {
        thread: None,
        title: None,
        source: String::new(),
        cwd: None,
        ts: Timestamp::default(),
        score: (f64::from(ranked.score) * 1000.0).round() / 1000.0,
        missing: lacked.map(|(_, term)| term.label.clone()).collect(),
        hits: Vec::new(),
    };
    let mut reader = PieceReader::new(scope);
    let member = scope.sessions.get(&ranked.session);
    for location in pieces {
        if session.hits.len() < HITS {
            reader.read(*location, |turn, part| {
                let text = scope.masked(&part.text);
                let hit = hit_in((scope, order), (turn, part), &text)?;
                if session.hits.is_empty() {
                    describe_by_turn(&mut session, turn, &text);
                }
                let thread =
                    hit.thread.filter(|thread| member.is_some_and(|it| it.thread != thread));
                let is_new = session.hits.iter().all(|shown| shown.snip != hit.snip);
                is_new.then(|| session.hits.push(FoundHit { thread, ..hit }))
            })?;
        }
    }
    if session.hits.is_empty() && !order.named.contains(&ranked.session) {
        return Ok((None, reader.problems));
    }
    let Some(member) = member else { return Ok((Some(session), reader.problems)) };
    let summary =
        summarize_alone((scope.snapshot, &scope.overviews), member.thread, &mut reader.problems)?;
    let session = match summary {
        Some(it) => Some(FoundSession {
            thread: Some(it.thread),
            title: it.title,
            source: it.source,
            cwd: it.cwd.map(|cwd| scope.masked(&cwd).into_owned()),
            ts: it.last_ts,
            ..session
        }),
        // Its own lines are all forgotten, and a subagent's are not.
        None => Some(session).filter(|session| !session.hits.is_empty()),
    };
    Ok((session, reader.problems))
}

/// A thread of messages is known by the one that fits best.
fn describe_by_turn(session: &mut FoundSession, turn: &Turn<'_>, text: &str) {
    session.thread = turn.thread().map(str::to_owned);
    session.title = text.trim_start().lines().next().map(|line| excerpt(line, BRIEF_CHARS));
    session.source = turn.source().to_owned();
    session.ts = time::instant(turn.ts()).unwrap_or_default();
}

fn hit_in(
    (scope, order): (&Scope<'_>, &Order<'_>),
    (turn, part): (&Turn<'_>, &Part<'_>),
    text: &str,
) -> Option<FoundHit> {
    let is_message = !matches!(turn.kind(), Kind::Session | Kind::File);
    let snippet = order.marker.find_in(text).or_else(|| {
        // A message may fit by its sender alone.
        let is_shown = order.question.terms.is_empty() || is_message;
        is_shown.then(|| Snippet { text: excerpt(text, BRIEF_CHARS), highlights: Vec::new() })
    })?;
    Some(FoundHit {
        id: turn.id(),
        role: part.role.to_string(),
        snip: snippet.text,
        thread: turn.thread().map(str::to_owned),
        from_name: is_message.then(|| turn.from().to_owned()),
        status: source_status(&scope.snapshot.store.storage, turn),
        highlights: snippet.highlights,
    })
}
