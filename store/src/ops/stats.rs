//! How many sessions, prompts and tokens there were.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnrecord_core::conversation::{Counted, Key, Tokens};
use turnrecord_core::harness::Families;
use turnrecord_core::{Problem, Result, bail};

use super::search::moment;
use super::sessions::chosen_sessions;
use crate::choices::Choices;
use crate::progress::Progress;
use crate::snapshot::{self, Overview, Overviews, Snapshot, add_new_subjects};
use crate::store::Store;

/// The key of a row for sessions that name no folder or no model.
const UNKNOWN: &str = "(unknown)";

/// What each row stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    /// A day, in local time.
    #[default]
    Day,
    /// The folder that sessions began in.
    Project,
    /// A model.
    Model,
    /// A harness.
    Source,
}

/// What to count.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StatsOptions {
    /// What each row stands for; a day unless given.
    pub by: Grouping,
    /// Only this session, with its subagents.
    pub thread: Option<String>,
    /// Only from this time on: an age such as `7d`, or a date or time.
    #[schemars(extend("format" = "moment"))]
    pub since: Option<String>,
    /// Only before this time, given likewise.
    #[schemars(extend("format" = "moment"))]
    pub before: Option<String>,
    /// Only sessions of these harnesses.
    pub source: Option<Choices>,
    /// Only sessions that worked in this folder or below it.
    #[schemars(extend("format" = "path"))]
    pub cwd: Option<PathBuf>,
}

/// What some sessions add up to. What a fork has copied counts once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct StatsRow {
    /// The day, folder, model or harness, or `total`.
    pub key: String,
    /// How many sessions there were. One may be in several rows. A subagent counts only if the
    /// record lacks its parent.
    pub sessions: u64,
    /// How many prompts people sent.
    pub prompts: u64,
    /// What the requests took, those of subagents included.
    #[serde(flatten)]
    pub tokens: Tokens,
}

/// How many sessions, prompts and tokens there were.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Stats {
    /// Days in order, and anything else with the most output first.
    pub rows: Vec<StatsRow>,
    /// All of them together.
    pub total: StatsRow,
    /// What could not be read.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

/// A version of a transcript that belongs to a session, or to one of its subagents.
struct Transcript<'s> {
    thread: &'s str,
    /// Whether its prompts are a person's.
    is_prompted: bool,
    overview: Overview<'s>,
}

pub fn stats(store: &Store, options: &StatsOptions, progress: &Progress) -> Result<Stats> {
    let seconds = |time: &Option<String>| {
        Ok::<_, turnrecord_core::Error>(moment(time.as_deref())?.map(|it| it.div_euclid(1_000_000)))
    };
    let period =
        seconds(&options.since)?.unwrap_or(i64::MIN)..seconds(&options.before)?.unwrap_or(i64::MAX);
    snapshot::read(store, progress, |snapshot| {
        let (overviews, mut problems) = (Overviews::of(snapshot)?, snapshot.all_problems()?);
        let sessions = read_sessions((snapshot, &overviews), options, &mut problems)?;
        let mut rows = Rows::new(options.by);
        for (session, counted) in sessions.iter().zip(count_once(&sessions)) {
            rows.begin(session);
            // A session in which nothing was sent is a session all the same.
            let ended = session.iter().filter_map(|it| it.overview.summary.latest).max();
            let ended = ended.unwrap_or_default().div_euclid(1_000_000);
            if counted.is_empty() && period.contains(&ended) {
                rows.add(ended, None, |_| {});
            }
            for item in counted.iter().filter(|item| period.contains(&item.time)) {
                rows.add(item.time, item.model, |row| match item.tokens {
                    Some(tokens) => row.tokens += tokens,
                    None => row.prompts += 1,
                });
            }
        }
        Ok(Stats { problems, ..rows.finish() })
    })
}

/// Each session that `options` choose, oldest first, as its own transcripts and then its subagents'.
fn read_sessions<'s>(
    (snapshot, overviews): (&'s Snapshot<'_>, &Overviews<'s>),
    options: &StatsOptions,
    problems: &mut Vec<Problem>,
) -> Result<Vec<Vec<Transcript<'s>>>> {
    let families = snapshot.families()?;
    let mut threads =
        chosen_sessions((snapshot, overviews), options.source.as_ref(), options.cwd.as_ref())?;
    if let Some(name) = &options.thread {
        let named = snapshot.resolve_thread(name)?;
        let Some((thread, _)) = overviews.streams.get_key_value(families.conversation_of(&named))
        else {
            bail!(NotFound, "no captured session {name}");
        };
        threads = Vec::from_iter(threads.contains(&families.top(thread)).then_some(*thread));
    }
    snapshot.progress.begin("stats", threads.len() as u64);
    let outcomes = snapshot.progress.map(&threads, |thread| {
        let (mut session, mut problems) = (Vec::new(), Vec::new());
        add_transcripts((families, overviews), thread, &mut session, &mut problems)
            .map(|()| (session, problems))
    })?;
    let mut sessions = Vec::new();
    for outcome in outcomes {
        let (session, met) = outcome?;
        add_new_subjects(met, problems);
        sessions.extend((!session.is_empty()).then_some(session));
    }
    // A fork may begin with copies that have its original's times, and goes on later.
    sessions.sort_by_key(|it| (it[0].overview.summary.begun, it[0].overview.summary.latest));
    Ok(sessions)
}

fn add_transcripts<'s>(
    (families, overviews): (&'s Families, &Overviews<'s>),
    thread: &'s str,
    session: &mut Vec<Transcript<'s>>,
    problems: &mut Vec<Problem>,
) -> Result<()> {
    let is_prompted = !families.is_subagent(thread);
    for thread in families.transcripts(thread) {
        let versions = overviews.every(thread, problems)?.into_iter();
        session.extend(versions.map(|overview| Transcript { thread, is_prompted, overview }));
    }
    let mut subagents = families.subagents(thread).iter();
    subagents.try_for_each(|it| add_transcripts((families, overviews), it, session, problems))
}

/// The prompts and requests of each session. Each belongs to the first session that has it.
fn count_once<'t>(sessions: &'t [Vec<Transcript<'_>>]) -> Vec<Vec<Counted<'t>>> {
    let mut counted = vec![Vec::<Counted<'t>>::new(); sessions.len()];
    let mut places = HashMap::<Key, (usize, usize)>::new();
    for (number, session) in sessions.iter().enumerate() {
        for transcript in session {
            for item in transcript.overview.marks.count(transcript.thread) {
                if item.tokens.is_none() && !transcript.is_prompted {
                    continue;
                }
                let (session, position) =
                    *places.entry(item.key).or_insert((number, counted[number].len()));
                match counted[session].get_mut(position) {
                    Some(first) => first.absorb(&item),
                    None => counted[session].push(item),
                }
            }
        }
    }
    counted
}

/// The rows so far, each with the number of the last session that it has counted.
struct Rows {
    by: Grouping,
    rows: BTreeMap<String, (StatsRow, u64)>,
    total: (StatsRow, u64),
    session: u64,
    /// The key of the row that was last added to, unless rows are models.
    key: String,
    /// The seconds of the day that `key` names.
    day: std::ops::Range<i64>,
    zone: TimeZone,
}

impl Rows {
    fn new(by: Grouping) -> Self {
        let (rows, total, zone) = (BTreeMap::new(), Default::default(), TimeZone::system());
        Self { by, rows, total, session: 0, key: String::new(), day: 0..0, zone }
    }

    fn begin(&mut self, session: &[Transcript<'_>]) {
        self.session += 1;
        let key = match self.by {
            Grouping::Project => {
                session.iter().find_map(|it| it.overview.summary.folder.as_deref())
            }
            Grouping::Source => session[0].thread.split(':').next(),
            Grouping::Day | Grouping::Model => return,
        };
        self.key = key.unwrap_or(UNKNOWN).to_owned();
    }

    /// Has `add` add to the total and to the row for this `time` and `model`.
    fn add(&mut self, time: i64, model: Option<&str>, add: impl Fn(&mut StatsRow)) {
        if self.by == Grouping::Day && !self.day.contains(&time) {
            let local = Timestamp::from_second(time)
                .unwrap_or_default()
                .to_zoned_datetime(self.zone.clone());
            let [start, end] = [local.start_of_day(), local.end_of_day()]
                .map(|it| it.map_or(time, |it| it.timestamp().as_second()));
            (self.key, self.day) = (local.date().to_string(), start..end + 1);
        }
        let key = if self.by == Grouping::Model { model.unwrap_or(UNKNOWN) } else { &self.key };
        let row = match self.rows.get_mut(key) {
            Some(row) => row,
            None => self.rows.entry(key.to_owned()).or_default(),
        };
        for (row, last_session) in [row, &mut self.total] {
            row.sessions +=
                u64::from(std::mem::replace(last_session, self.session) != self.session);
            add(row);
        }
    }

    fn finish(self) -> Stats {
        let mut rows =
            Vec::from_iter(self.rows.into_iter().map(|(key, (row, _))| StatsRow { key, ..row }));
        if self.by != Grouping::Day {
            rows.sort_by_key(|row| Reverse(row.tokens.output));
        }
        Stats {
            rows,
            total: StatsRow { key: "total".to_owned(), ..self.total.0 },
            problems: Vec::new(),
        }
    }
}
