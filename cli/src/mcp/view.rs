//! The record as one call may see it.

use turnrecord_core::harness::Session;
use turnrecord_core::trust::Shared;
use turnrecord_core::{Error, Result, bail, error};
use turnrecord_store::{Progress, Record};

use super::reply::field;

const SHORTEST_PREFIX: usize = 4;

pub struct View<'v> {
    pub record: &'v Record,
    /// Decided anew for each call, so that a forget or an ignore rule counts at once.
    pub shared: Shared,
    /// The threads of the sessions that are asking.
    pub asking: Vec<String>,
    pub progress: &'v Progress,
}

impl View<'_> {
    /// Where it looks, for the end of a sentence.
    pub fn reach(&self) -> &'static str {
        if self.shared.has_all_projects { "in the record" } else { "in this project" }
    }

    /// The same answer for a thread that does not exist and for one that is withheld.
    pub fn no_such_thread(&self, name: &str) -> Error {
        let (name, reach) = (field(name), self.reach());
        error!(
            InvalidArgument,
            "There is no session {name:?} {reach}. search_sessions and list_sessions give threads."
        )
    }

    /// The thread that `name` means. A prefix is compared with what is shared and nothing else.
    pub fn thread_named(&self, name: &str) -> Result<String> {
        let (name, all) = (name.trim(), &self.shared.transcripts);
        let id_of = |thread: &str| Session::from_thread(thread).map(|session| session.id);
        if let Some(whole) =
            all.iter().find(|it| *it == name || id_of(it).is_some_and(|id| id == name))
        {
            return Ok(whole.clone());
        }
        let starts =
            |it: &&String| it.starts_with(name) || id_of(it).is_some_and(|id| id.starts_with(name));
        let mut threads =
            Vec::from_iter(all.iter().filter(starts).filter(|_| name.len() >= SHORTEST_PREFIX));
        // A session's subagents do not make its prefix ambiguous.
        let subagents = threads.first().map(|first| format!("{first}.")).unwrap_or_default();
        threads.retain(|thread| !thread.starts_with(&subagents));
        match &threads[..] {
            [] => Ok(name.to_owned()),
            [only] => Ok((*only).clone()),
            _ => bail!(
                InvalidArgument,
                "{:?} starts {} threads. Give more of it.",
                field(name),
                threads.len()
            ),
        }
    }
}
