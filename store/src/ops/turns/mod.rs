//! Lists turns a page at a time, at the cost of a page.

mod cursor;
mod walk;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnrecord_core::harness::Session;
use turnrecord_core::{Kind, Problem, Result, Turn, TurnId, bail};

use self::cursor::Cursor;
use self::walk::Walk;
use super::search::moment;
use super::thread::{self, Order, ThreadOptions};
use crate::derived::index::Filter;
use crate::progress::Progress;
use crate::snapshot::{self, Snapshot, add_new_subjects};
use crate::store::Store;

const DEFAULT_LIMIT: usize = 100;

/// Which turns to list.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TurnFilters {
    /// Only this stream.
    pub stream: Option<String>,
    /// Only this thread.
    pub thread: Option<String>,
    /// Only turns of this kind.
    pub kind: Option<String>,
    /// Only this speaker.
    pub from: Option<String>,
    /// Only turns that are addressed to this name, alone or among others.
    pub to: Option<String>,
    /// Only from this time on: an age such as `7d`, or a date or time.
    #[schemars(extend("format" = "moment"))]
    pub since: Option<String>,
    /// Only before this time, given likewise.
    #[schemars(extend("format" = "moment"))]
    pub before: Option<String>,
    /// The `next` of the page before or, within one stream, the id of the last turn that you have.
    pub after: Option<String>,
    /// At most this many turns; 100 unless given.
    pub limit: Option<usize>,
}

/// One page of turns.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct TurnPage {
    /// Each stream's in the order in which they were appended, and the streams' interleaved by time.
    pub turns: Vec<Turn<'static>>,
    /// What `after` takes for the next page. It is null on the last.
    pub next: Option<String>,
    /// What could not be listed.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

pub fn turns(store: &Store, options: &TurnFilters, progress: &Progress) -> Result<TurnPage> {
    let limit = options.limit.unwrap_or(DEFAULT_LIMIT);
    if limit == 0 {
        bail!(InvalidArgument, "a page's limit is at least 1");
    }
    let (since, before) = (moment(options.since.as_deref())?, moment(options.before.as_deref())?);
    snapshot::read(store, progress, |snapshot| {
        let thread = options.thread.as_deref();
        let filter = Filter {
            kind: options.kind.as_deref(),
            from: options.from.as_deref(),
            to: options.to.as_deref(),
            threads: thread.map(|thread| vec![thread]),
            since,
            before,
            ..Filter::default()
        };
        match thread.filter(|thread| Session::from_thread(thread).is_some()) {
            Some(session) if options.stream.is_none() && filter.kind != Some(Kind::File.name()) => {
                page_of_session(snapshot, session, &filter, options.after.clone(), limit)
            }
            _ => {
                let stream = snapshot.stream_named(options.stream.as_deref())?;
                let filter = Filter { stream: stream.as_ref(), ..filter };
                page(snapshot, &filter, options.after.as_deref(), limit)
            }
        }
    })
}

fn page(
    snapshot: &Snapshot<'_>,
    filter: &Filter<'_>,
    after: Option<&str>,
    limit: usize,
) -> Result<TurnPage> {
    let after_id = after.and_then(|after| after.parse::<TurnId>().ok());
    let holders = match after_id {
        Some(id) => snapshot.index()?.with_ids(&(id..=id))?,
        None => Vec::new(),
    };
    let holders =
        || filter.stream.into_iter().chain(holders.iter().map(|location| location.stream));
    let cursor = match (after_id, after) {
        (Some(id), _) => Cursor::behind(id, holders()),
        (None, Some(next)) => Cursor::parse(next)?,
        (None, None) => Cursor::default(),
    };
    let anchors = cursor.locate(snapshot, filter.stream)?;
    let mut walk = Walk::new(snapshot, filter, anchors, limit.saturating_add(2))?;
    if after_id.is_some() && walk.streams().any(|stream| holders().all(|holder| holder != stream)) {
        bail!(
            InvalidArgument,
            "a turn's id is a place in one stream only: give stream, or a page's `next`"
        );
    }

    let mut page = TurnPage::default();
    while page.turns.len() < limit
        && let Some(turn) = walk.next()?
    {
        page.turns.push(turn);
    }
    let cursor = walk.cursor();
    page.next = walk.next()?.map(|_| cursor.to_string());
    page.problems = snapshot.problems_within(filter.stream)?;
    add_new_subjects(walk.damaged, &mut page.problems);
    Ok(page)
}

/// Which lines a session has is for `lineage` to say, from all of its versions.
fn page_of_session(
    snapshot: &Snapshot<'_>,
    name: &str,
    filter: &Filter<'_>,
    after: Option<String>,
    limit: usize,
) -> Result<TurnPage> {
    let options = ThreadOptions { after, order: Order::Paging, ..ThreadOptions::default() };
    let thread = thread::open(snapshot, name, &options)?;
    let mut page = TurnPage { problems: thread.problems.clone(), ..TurnPage::default() };
    for turn in thread {
        let turn = turn?;
        if !filter.accepts_fields(&turn) {
            continue;
        }
        if page.turns.len() == limit {
            page.next = page.turns.last().map(|last| last.id().to_string());
            break;
        }
        page.turns.push(turn);
    }
    Ok(page)
}
