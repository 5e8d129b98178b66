//! Full-text search.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;

use jiff::ZonedDateTime;
use serde::{Deserialize, Serialize};
use turnrecord_core::harness::Content;
use turnrecord_core::keys::Status;
use turnrecord_core::search::Query;
use turnrecord_core::trust::tombstone::line_key;
use turnrecord_core::turn::line::SessionLine;
use turnrecord_core::{Digest, Problem, Result, StreamId, Turn, TurnId, harness, time};

use crate::Progress;
use crate::derived::index::{Filter, Location, Rank};
use crate::snapshot::{Snapshot, TurnReader};
use crate::store::Store;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    /// BM25.
    #[default]
    Relevance,
    /// Newest first.
    Time,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchOptions {
    pub kind: Option<String>,
    /// A thread, or a unique prefix of one.
    pub thread: Option<String>,
    pub from: Option<String>,
    pub role: Option<String>,
    pub source: Option<String>,
    /// An age such as `7d`, or a date or time.
    pub since: Option<String>,
    pub before: Option<String>,
    /// Only sessions that worked in this folder or below it.
    pub cwd: Option<PathBuf>,
    /// 20 unless given.
    pub limit: Option<usize>,
    pub sort: Sort,
    /// Match any of the words, give or take a typing mistake.
    pub closest: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    pub id: TurnId,
    pub ts: String,
    pub from_name: String,
    pub to_name: Option<String>,
    pub thread: Option<String>,
    pub kind: String,
    pub source: String,
    pub stream: StreamId,
    /// `line:<n>` in a session, and otherwise empty.
    pub loc: String,
    pub role: String,
    pub snip: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The byte ranges of `snip` that matched.
    #[serde(skip)]
    pub highlights: Vec<Range<usize>>,
}

#[derive(Clone, Debug, Default)]
pub struct SearchResults {
    pub hits: Vec<Hit>,
    /// Journals that could not be searched in full.
    pub problems: Vec<Problem>,
}

/// A typed time in microseconds.
pub(crate) fn moment(text: Option<&str>) -> Result<Option<i64>> {
    text.map(|text| Ok(time::moment(text, &ZonedDateTime::now())?.as_microsecond())).transpose()
}

pub fn search(
    store: &Store,
    query: &str,
    options: &SearchOptions,
    progress: &Progress,
) -> Result<SearchResults> {
    let query = Query::parse(query)?;
    let query = if options.closest { query.loosened() } else { query };
    let (since, before) = (moment(options.since.as_deref())?, moment(options.before.as_deref())?);
    crate::snapshot::read(&store, progress, |view| {
        let thread =
            options.thread.as_deref().map(|thread| view.resolve_thread(thread)).transpose()?;
        let in_folder = options.cwd.as_deref().map(|folder| view.sessions_in(folder));
        let threads = match (thread.as_deref(), in_folder) {
            (Some(thread), in_folder) => Some(
                [thread]
                    .into_iter()
                    .filter(|_| in_folder.as_ref().is_none_or(|all| all.contains(thread)))
                    .collect(),
            ),
            (None, in_folder) => in_folder.map(Vec::from_iter),
        };
        let filter = Filter {
            kind: options.kind.as_deref(),
            from: options.from.as_deref(),
            role: options.role.as_deref(),
            source: options
                .source
                .as_deref()
                .map(|source| harness::named(source).map_or(source, |harness| harness.source())),
            threads,
            since,
            before,
        };
        Ok(SearchResults {
            hits: view.hits(&query, &filter, options, progress)?,
            problems: view.problems(),
        })
    })
}

impl Snapshot<'_> {
    /// Asks for more candidates until enough of them are sound, visible, matching and new.
    fn hits(
        &self,
        query: &Query,
        filter: &Filter<'_>,
        options: &SearchOptions,
        progress: &Progress,
    ) -> Result<Vec<Hit>> {
        let limit = options.limit.unwrap_or(20);
        let rank = if options.sort == Sort::Time { Rank::NewestFirst } else { Rank::Relevance };
        let mut reader = TurnReader::new(self.record);
        let (mut hits, mut tried, mut shown) = (Vec::new(), HashSet::new(), HashSet::new());
        let mut count = limit.saturating_add(limit / 2 + 8);
        loop {
            let (candidates, may_have_more) = self.index.best(query, filter, rank, count)?;
            for location in candidates
                .into_iter()
                .filter(|location| tried.insert((location.stream, location.offset, location.part)))
            {
                if hits.len() == limit {
                    break;
                }
                progress.check()?;
                let turn = reader.sound_at(location.stream, location.offset)?;
                let Some(turn) = turn.filter(|turn| !self.tombstones.hides(turn)) else { continue };
                let copy = copy_key(&turn);
                if !shown.contains(&copy)
                    && let Some(hit) = self.hit(&turn, location, query)
                {
                    shown.insert(copy);
                    hits.push(hit);
                }
            }
            if hits.len() == limit || !may_have_more {
                return Ok(hits);
            }
            count = count.saturating_mul(8);
        }
    }

    fn hit(&self, turn: &Turn<'_>, location: Location<'_>, query: &Query) -> Option<Hit> {
        let content = Content::of(turn.json());
        let parts = content.parts();
        let part = parts.get(location.part)?;
        let snippet = query.find_in(&part.text)?;
        Some(Hit {
            id: turn.id(),
            ts: turn.ts().to_owned(),
            from_name: turn.from().to_owned(),
            to_name: turn.to(),
            thread: turn.thread().map(str::to_owned),
            kind: turn.kind().to_string(),
            source: turn.source().to_owned(),
            stream: location.stream.clone(),
            loc: SessionLine::of(turn.json())
                .map(|line| format!("line:{}", line.number))
                .unwrap_or_default(),
            role: part.role.to_string(),
            snip: snippet.text,
            status: crate::snapshot::source_status(&self.record, turn),
            highlights: snippet.highlights,
        })
    }
}

/// What the copies of a turn share: a session line is shown once, however many streams hold it.
fn copy_key(turn: &Turn<'_>) -> (String, Digest) {
    line_key(turn)
        .map_or((String::new(), turn.id().0), |(thread, digest)| (thread.to_owned(), digest))
}
