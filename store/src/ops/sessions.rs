//! The list of sessions.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use turnrecord_core::harness::{Content, Session};
use turnrecord_core::search::excerpt;
use turnrecord_core::{Result, StreamId, Turn};

use super::Order;
use super::search::moment;
use crate::Progress;
use crate::derived::index::Summary;
use crate::fs::real_path;
use crate::snapshot::{Snapshot, TurnReader};
use crate::store::Store;

const TITLE_CHARS: usize = 200;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SessionOptions {
    /// An age such as `7d`, or a date or time.
    pub since: Option<String>,
    /// Only sessions that worked in this folder or below it.
    pub cwd: Option<PathBuf>,
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SessionSummary {
    pub thread: String,
    pub source: &'static str,
    pub last_ts: Timestamp,
    pub cwd: Option<String>,
    /// The visible turns of its fullest stream.
    pub turns: u64,
    /// The harness's title, or else the first real prompt.
    pub title: Option<String>,
    pub subagents: Vec<SessionSummary>,
}

/// Newest first, with subagents under their parent.
pub fn sessions(
    store: &Store,
    options: &SessionOptions,
    progress: &Progress,
) -> Result<Vec<SessionSummary>> {
    let since = moment(options.since.as_deref())?;
    crate::snapshot::read(&store, progress, |view| {
        let in_folder = options.cwd.as_deref().map(|folder| view.sessions_in(folder));
        let mut fullest = BTreeMap::<&str, (&StreamId, &Summary)>::new();
        for (thread, stream, summary) in view.session_journals() {
            let wanted = summary.latest >= since
                && in_folder.as_ref().is_none_or(|all| all.contains(thread));
            let rank = |summary: &Summary| (summary.latest, summary.turns);
            if wanted && fullest.get(thread).is_none_or(|(_, kept)| rank(summary) > rank(kept)) {
                fullest.insert(thread, (stream, summary));
            }
        }
        let touched = view.threads_with_hidden_turns()?;
        let fullest: Vec<_> = fullest.into_iter().collect();
        progress.begin("sessions", fullest.len() as u64);
        let summaries = progress.map(&fullest, |(thread, (stream, summary))| {
            view.summarize(thread, stream, summary, touched.contains(*thread))
        })?;
        let mut sessions = fold_subagents(
            summaries.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?,
        );
        sessions.truncate(options.limit.unwrap_or(usize::MAX));
        Ok(sessions)
    })
}

/// `sessions` come in order of thread, so a parent comes before its subagents.
fn fold_subagents(sessions: Vec<SessionSummary>) -> Vec<SessionSummary> {
    let mut parents = BTreeMap::<String, SessionSummary>::new();
    for summary in sessions {
        let session = Session::from_thread(&summary.thread);
        let parent = session.as_ref().and_then(|session| {
            Some(Session::new(session.harness, session.harness.parent(&session.id)?))
        });
        match parent.and_then(|parent| parents.get_mut(&parent.thread)) {
            Some(parent) => parent.subagents.push(summary),
            None => drop(parents.insert(summary.thread.clone(), summary)),
        }
    }
    let mut sessions: Vec<_> = parents.into_values().collect();
    sessions.sort_by_key(|session| std::cmp::Reverse(session.last_ts));
    sessions
}

impl Snapshot<'_> {
    fn session_journals(&self) -> impl Iterator<Item = (&str, &StreamId, &Summary)> {
        let journals = self.index.manifest.journals.iter();
        journals.filter_map(|(stream, indexed)| {
            Some((indexed.summary.session.as_deref()?, stream, &indexed.summary))
        })
    }

    /// The sessions whose first recorded working folder is `folder` or below it.
    pub(crate) fn sessions_in(&self, folder: &Path) -> HashSet<&str> {
        let given = self.record.settings.environment.resolve(folder.to_owned());
        let real = real_path(&given);
        let is_within = |worked: &str| {
            Path::new(worked).starts_with(&given) || Path::new(worked).starts_with(&real)
        };
        let within = self
            .session_journals()
            .filter(|(_, _, summary)| summary.folder.as_deref().is_some_and(is_within));
        within.map(|(thread, ..)| thread).collect()
    }

    /// The threads whose indexed summaries may count or point at a hidden turn.
    fn threads_with_hidden_turns(&self) -> Result<HashSet<String>> {
        let mut threads = HashSet::new();
        for claim in self.tombstones.claims() {
            if let Some((thread, _)) = &claim.line {
                threads.insert(thread.clone());
                continue;
            }
            for id in &claim.targets {
                let locations = self.index.with_ids(&(*id..=*id))?;
                threads.extend(locations.iter().filter_map(|at| {
                    self.index.manifest.journals[at.stream].summary.session.clone()
                }));
            }
        }
        Ok(threads)
    }

    fn summarize(
        &self,
        thread: &str,
        stream: &StreamId,
        summary: &Summary,
        has_hidden: bool,
    ) -> Result<Option<SessionSummary>> {
        let Some(session) = Session::from_thread(thread) else { return Ok(None) };
        let (mut turns, mut cwd) = (summary.turns, summary.folder.clone());
        let mut offsets: Vec<_> = summary.title.or(summary.prompt).into_iter().collect();
        if has_hidden {
            let entries = self.entries(thread, Order::Journal, &Progress::default())?.into_iter();
            offsets = entries
                .filter(|entry| *entry.stream == *stream && !entry.is_hidden)
                .map(|entry| entry.offset)
                .collect();
            (turns, cwd) = (offsets.len() as u64, None);
        }
        let (mut title, mut prompt) = (None, None);
        let mut reader = TurnReader::new(self.record);
        for offset in offsets {
            let turn: Option<Turn<'_>> = reader.sound_at(stream, offset)?;
            if let Some(content) = turn.as_ref().map(|turn| Content::of(turn.json())) {
                title = content.title().map(str::to_owned).or(title);
                prompt = prompt.or_else(|| content.prompt());
                cwd = cwd.or_else(|| content.working_folder().map(str::to_owned));
            }
        }
        Ok((turns > 0).then(|| SessionSummary {
            thread: session.thread,
            source: session.harness.source(),
            last_ts: summary
                .latest
                .and_then(|latest| Timestamp::from_microsecond(latest).ok())
                .unwrap_or_default(),
            cwd,
            turns,
            title: title.or(prompt).map(|text| excerpt(&text, TITLE_CHARS)),
            subagents: Vec::new(),
        }))
    }
}
