//! The thread of every conversation, with what the ignore rules say of it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use turnrecord_core::conversation::conversation_of;
use turnrecord_core::harness::{Families, Session};
use turnrecord_core::{Problem, Result};

use super::ignore::{IgnoredSessions, ignored_sessions};
use super::sessions::{chosen_sessions, summarize};
use crate::progress::Progress;
use crate::snapshot::{self, Overviews, Snapshot, add_new_subjects};
use crate::store::Store;

/// The conversations in a record.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ThreadList {
    /// The sessions, oldest first, and then the threads of messages, by name.
    pub threads: Vec<ListedThread>,
    /// What could not be read.
    pub problems: Vec<Problem>,
}

/// A conversation's name.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ListedThread {
    /// What to give to `conversation`.
    pub thread: String,
    /// Whether an ignore rule covers it, or a transcript that it builds on.
    pub ignored: bool,
    /// Those of its subagents, at any depth, that an ignore rule covers.
    pub ignored_subagents: Vec<String>,
}

pub fn threads(store: &Store, progress: &Progress) -> Result<ThreadList> {
    let ignored = ignored_sessions(store, progress)?;
    snapshot::read(store, progress, |snapshot| {
        let (families, overviews) = (snapshot.families()?, Overviews::of(snapshot)?);
        let mut list = ThreadList { threads: Vec::new(), problems: ignored.problems.clone() };
        add_new_subjects(snapshot.all_problems()?, &mut list.problems);
        for thread in all_threads(snapshot, &overviews)? {
            progress.check()?;
            if !has_visible_turns((snapshot, &overviews), &thread, &mut list.problems)? {
                continue;
            }
            let mut subagents = subagents_at_any_depth(families, &thread);
            subagents.retain(|subagent| is_ignored(&ignored, families, subagent));
            list.threads.push(ListedThread {
                ignored: is_ignored(&ignored, families, &thread),
                ignored_subagents: subagents,
                thread,
            });
        }
        Ok(list)
    })
}

/// The sessions, oldest first so that an original comes before its forks, and then the other
/// threads. Some may be wholly forgotten.
pub(super) fn all_threads<'s>(
    snapshot: &'s Snapshot<'_>,
    overviews: &Overviews<'s>,
) -> Result<Vec<String>> {
    let mut sessions = chosen_sessions((snapshot, overviews), None, None)?;
    sessions.sort_by_cached_key(|thread| {
        overviews.streams[thread].iter().map(|(_, it)| (it.begun, it.latest)).min()
    });
    let mut others = snapshot.index()?.threads_starting_with("", usize::MAX)?;
    let mut spelt = BTreeSet::new();
    others.retain(|thread| {
        let is_listed =
            Session::from_thread(thread).is_some() && overviews.streams.contains_key(&**thread);
        !is_listed && spelt.insert(conversation_of(thread).into_owned())
    });
    Ok(sessions.into_iter().map(str::to_owned).chain(others).collect())
}

/// A fork or a continuation shows the lines of the transcripts that it builds on.
pub(super) fn is_ignored(ignored: &IgnoredSessions, families: &Families, thread: &str) -> bool {
    families.history(thread).iter().any(|part| ignored.threads.contains(part.thread))
}

fn has_visible_turns(
    (snapshot, overviews): (&Snapshot<'_>, &Overviews<'_>),
    thread: &str,
    problems: &mut Vec<Problem>,
) -> Result<bool> {
    let mut found = Vec::new();
    let has_turns = if snapshot.families()?.has(thread) {
        !summarize((snapshot, overviews), thread, &mut found)?.is_empty()
    } else {
        let view = snapshot.thread(thread, None)?;
        found = view.problems;
        view.weave.visible().next().is_some()
    };
    add_new_subjects(found, problems);
    Ok(has_turns)
}

fn subagents_at_any_depth(families: &Families, thread: &str) -> Vec<String> {
    let mut all = Vec::new();
    for subagent in families.subagents(thread) {
        all.push(subagent.clone());
        all.extend(subagents_at_any_depth(families, subagent));
    }
    all
}
