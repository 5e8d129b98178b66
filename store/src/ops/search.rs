//! Full-text search.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use jiff::ZonedDateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnrecord_core::conversation::{Part, PartKind, message_key};
use turnrecord_core::harness::{Content, place_in_session};
use turnrecord_core::keys::Status;
use turnrecord_core::search::Query;
use turnrecord_core::trust::line_key;
use turnrecord_core::turn::keyed::versions_digest;
use turnrecord_core::{Digest, Problem, Result, StreamId, Turn, TurnId, set_aside, time};

use crate::choices::Choices;
use crate::derived::index::{Filter, Location, Rank};
use crate::fs::real_path;
use crate::parallel::parallel_map;
use crate::progress::Progress;
use crate::snapshot::{self, Snapshot, add_new_subjects, output_of, source_status};
use crate::store::Store;

const DEFAULT_LIMIT: usize = 20;
/// Candidates are shared among the cores in at most this many batches.
const BATCHES: usize = 32;

/// The order of hits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    /// The best match first, by BM25.
    #[default]
    Relevance,
    /// Newest first.
    Time,
}

/// Which hits a search gives.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[schemars(rename = "SearchFilters")]
#[serde(default, deny_unknown_fields)]
pub struct SearchOptions {
    /// Only this stream.
    pub stream: Option<String>,
    /// Only turns of this kind.
    pub kind: Option<String>,
    /// Only this thread.
    pub thread: Option<String>,
    /// Only this speaker.
    pub from: Option<String>,
    /// Only turns that are addressed to this name, alone or among others.
    pub to: Option<String>,
    /// Only text of these roles. `instructions` are searched only if they are named.
    pub role: Option<Choices>,
    /// Only these harnesses or messengers.
    pub source: Option<Choices>,
    /// Only from this time on: an age such as `7d`, or a date or time.
    #[schemars(extend("format" = "moment"))]
    pub since: Option<String>,
    /// Only before this time, given likewise.
    #[schemars(extend("format" = "moment"))]
    pub before: Option<String>,
    /// Only sessions that worked in this folder or below it.
    #[schemars(extend("format" = "path"))]
    pub cwd: Option<PathBuf>,
    /// At most this many hits; 20 unless given.
    pub limit: Option<usize>,
    /// Their order.
    pub sort: Sort,
}

/// A piece of text that matched.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Hit {
    /// Its turn's id.
    pub id: TurnId,
    /// Its turn's time.
    pub ts: String,
    /// Who spoke; for a session, the machine that captured it.
    pub from_name: String,
    /// Who was addressed, joined by commas.
    pub to_name: Option<String>,
    /// Its turn's thread.
    pub thread: Option<String>,
    /// Its turn's kind.
    pub kind: String,
    /// The harness or messenger that it came from.
    pub source: String,
    /// The stream that it was read from.
    pub stream: StreamId,
    /// `line:<n>` in a session, `file:<path>` in a file beside its transcript, and otherwise empty.
    pub loc: String,
    /// The text's role.
    pub role: String,
    /// The text around the match, on one line.
    pub snip: String,
    /// For signed mail, what its signature is worth.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The byte ranges of `snip` that matched.
    #[serde(skip)]
    pub highlights: Vec<Range<usize>>,
}

/// What a search found.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct SearchResults {
    /// Best first.
    pub hits: Vec<Hit>,
    /// What could not be searched.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

/// A typed time in microseconds.
pub fn moment(text: Option<&str>) -> Result<Option<i64>> {
    let Some(text) = text else { return Ok(None) };
    Ok(Some(time::moment(text, &ZonedDateTime::now())?.as_microsecond()))
}

/// The sessions whose first recorded working folder is `folder` or below it.
pub fn sessions_in<'s>(snapshot: &'s Snapshot<'_>, folder: &Path) -> Result<HashSet<&'s str>> {
    let given = snapshot.store.settings.environment().resolve(folder.to_owned());
    let real = real_path(&given);
    let mut threads = HashSet::new();
    for indexed in snapshot.index()?.manifest.journals.values() {
        if let Some(worked) = indexed.summary.folder.as_deref().map(Path::new)
            && (worked.starts_with(&given) || worked.starts_with(&real))
        {
            threads.extend(indexed.summary.session.as_deref());
        }
    }
    Ok(threads)
}

/// As [`sessions_in`]. A bare name also stands for every folder that has it, which is too loose for
/// choosing what to forget.
pub fn sessions_of_project<'s>(
    snapshot: &'s Snapshot<'_>,
    project: &Path,
) -> Result<HashSet<&'s str>> {
    let mut threads = sessions_in(snapshot, project)?;
    let is_bare = project.file_name() == Some(project.as_os_str());
    for indexed in snapshot.index()?.manifest.journals.values().filter(|_| is_bare) {
        let mut names = indexed.summary.folder.iter().flat_map(|folder| folder.split(['/', '\\']));
        if names.any(|name| project.as_os_str().eq_ignore_ascii_case(name)) {
            threads.extend(indexed.summary.session.as_deref());
        }
    }
    Ok(threads)
}

pub fn search(
    store: &Store,
    query: &str,
    options: &SearchOptions,
    progress: &Progress,
) -> Result<SearchResults> {
    let query = Query::parse(query)?;
    let (since, before) = (moment(options.since.as_deref())?, moment(options.before.as_deref())?);
    let sources = options.source.as_ref().map(Choices::as_sources);
    snapshot::read(store, progress, |snapshot| {
        snapshot.check_typed(options.kind.as_deref(), options.role.as_ref(), sources.as_ref())?;
        let thread =
            options.thread.as_deref().map(|name| snapshot.resolve_thread(name)).transpose()?;
        let mut threads = thread.as_deref().map(|thread| vec![thread]);
        if let Some(folder) = &options.cwd {
            let in_folder = sessions_of_project(snapshot, folder)?;
            threads
                .get_or_insert_with(|| in_folder.iter().copied().collect())
                .retain(|thread| in_folder.contains(thread));
        }
        let stream = snapshot.stream_named(options.stream.as_deref())?;
        let filter = Filter {
            stream: stream.as_ref(),
            to: options.to.as_deref(),
            kind: options.kind.as_deref(),
            from: options.from.as_deref(),
            roles: options.role.as_ref(),
            sources: sources.as_ref(),
            threads,
            edited: None,
            since,
            before,
        };
        find_hits(snapshot, &query, &filter, options)
    })
}

/// Asks for more candidates until enough of them are sound, visible, matching and new.
fn find_hits(
    snapshot: &Snapshot<'_>,
    query: &Query,
    filter: &Filter<'_>,
    options: &SearchOptions,
) -> Result<SearchResults> {
    let index = snapshot.index()?;
    let limit = options.limit.unwrap_or(DEFAULT_LIMIT);
    let rank = if options.sort == Sort::Time { Rank::NewestFirst } else { Rank::Relevance };
    let (mut hits, mut damaged) = (Vec::new(), Vec::new());
    let (mut tried, mut shown) = (HashSet::new(), HashSet::new());
    let mut count = limit.saturating_add(limit / 2 + 8);
    loop {
        let (mut candidates, may_have_more) = index.best(query, filter, rank, count)?;
        candidates.retain(|location| tried.insert(*location));
        let mut untried = &candidates[..];
        while hits.len() < limit && !untried.is_empty() {
            let wanted;
            (wanted, untried) = untried.split_at(untried.len().min(limit - hits.len()));
            // One hit may be megabytes long, so each core takes a few at a time.
            let batches = Vec::from_iter(wanted.chunks(wanted.len().div_ceil(BATCHES)));
            for checked in parallel_map(&batches, |it| check(snapshot, (query, filter), it, &shown))
            {
                let Checked { found, problems } = checked?;
                damaged.extend(problems);
                hits.extend(
                    found.into_iter().filter_map(|(key, hit)| shown.insert(key).then_some(hit)),
                );
            }
        }
        if hits.len() == limit || !may_have_more {
            let mut problems = snapshot.problems_within(filter.stream)?;
            add_new_subjects(damaged, &mut problems);
            return Ok(SearchResults { hits, problems });
        }
        count = count.saturating_mul(8);
    }
}

/// What the copies of a turn share: a line or a message is shown once, however many hold it, and
/// a record once however many of its versions match.
type CopyKey = (String, Digest);

/// What some candidates turned out to be.
#[derive(Default)]
struct Checked {
    found: Vec<(CopyKey, Hit)>,
    problems: Vec<Problem>,
}

/// Reads `candidates`, and keeps those that are sound, visible, matching and not yet `shown`.
fn check(
    snapshot: &Snapshot<'_>,
    (query, filter): (&Query, &Filter<'_>),
    candidates: &[Location<'_>],
    shown: &HashSet<CopyKey>,
) -> Result<Checked> {
    let (mut reader, mut checked) = (snapshot.turn_reader(), Checked::default());
    for &location in candidates {
        snapshot.progress.check()?;
        let turn = reader.turn_at(location.stream, location.offset);
        if let Some(turn) = set_aside(turn, location.stream, &mut checked.problems)?
            && filter.accepts(&turn, location.stream)
            && !snapshot.hides(&turn)?
            && let key = copy_key(&turn)
            && !shown.contains(&key)
            && let output = output_of(&snapshot.store.storage, &turn)
            && let Some(output) = set_aside(output, location.stream, &mut checked.problems)?
            && !holds_forgotten_credential(snapshot, output.as_deref())?
            && let content = Content::with_output(turn.json(), output.as_deref())
            && let Some(part) = content.parts().get(location.part)
            && let Some(hit) = hit_in(snapshot, (&turn, part), location, query)
            && !is_delivered_later(snapshot, (&turn, part), location, filter)?
        {
            checked.found.push((key, hit));
        }
    }
    Ok(checked)
}

/// Another machine may have captured such an output before the tombstone reached it. The next
/// compaction erases it.
fn holds_forgotten_credential(snapshot: &Snapshot<'_>, output: Option<&str>) -> Result<bool> {
    let Some(output) = output else { return Ok(false) };
    Ok(snapshot.tombstones()?.bars_credential_in(output.as_bytes()))
}

fn hit_in(
    snapshot: &Snapshot<'_>,
    (turn, part): (&Turn<'_>, &Part<'_>),
    location: Location<'_>,
    query: &Query,
) -> Option<Hit> {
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
        loc: place_in_session(turn.json()),
        role: part.role.to_string(),
        snip: snippet.text,
        status: source_status(&snapshot.store.storage, turn),
        highlights: snippet.highlights,
    })
}

/// Whether the text at `location` waited in a queue, and will be found where it was sent.
fn is_delivered_later(
    snapshot: &Snapshot<'_>,
    (turn, part): (&Turn<'_>, &Part<'_>),
    location: Location<'_>,
    filter: &Filter<'_>,
) -> Result<bool> {
    let Some(thread) = turn.thread().filter(|_| part.kind == PartKind::Queued) else {
        return Ok(false);
    };
    let mut reader = snapshot.turn_reader();
    for later in snapshot.index()?.delivering(thread, &part.text)? {
        if later.stream == location.stream
            && later.offset > location.offset
            && let Ok(turn) = reader.turn_at(later.stream, later.offset)
            && filter.accepts(&turn, later.stream)
            && !snapshot.hides(&turn)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn copy_key(turn: &Turn<'_>) -> CopyKey {
    if let Some(record) = versions_digest(turn.json()) {
        return (String::new(), record);
    }
    match line_key(turn) {
        Some((thread, digest)) => (thread.to_owned(), digest),
        None => (String::new(), message_key(turn.json()).unwrap_or(turn.id().0)),
    }
}
