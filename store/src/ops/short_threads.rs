//! Short names for sessions, which the command takes back as prefixes.

use turnrecord_core::Result;
use turnrecord_core::harness::Session;

use crate::progress::Progress;
use crate::snapshot;
use crate::store::Store;

const SHORTEST: usize = 8;

/// Shortens threads' names so that each still means one thread of a record. The default one knows
/// no record, and shortens nothing.
#[derive(Clone, Debug, Default)]
pub struct ShortThreads {
    /// What a prefix is compared with, sorted: each session's id, and every other thread's name.
    names: Vec<String>,
}

impl ShortThreads {
    /// The first 8 characters of a session's id, or as many more as tell it from the others:
    /// Codex's and pi's ids begin with the time. Any other thread keeps its name.
    pub fn short_thread(&self, thread: &str) -> String {
        let Some(Session { id, .. }) = Session::from_thread(thread) else { return thread.into() };
        let copies = self.starting_with(&id).take_while(|name| **name == id).count();
        if copies != 1 || id.starts_with('-') {
            return thread.to_owned();
        }
        // A session's subagents do not make its prefix ambiguous, but each needs all of its own.
        let subagents = format!("{id}.");
        let is_unique = |prefix: &&str| {
            !prefix.ends_with('-')
                && self
                    .starting_with(prefix)
                    .all(|name| *name == id || name.starts_with(&subagents))
        };
        let mut prefixes = id.char_indices().skip(SHORTEST).map(|(end, _)| &id[..end]);
        let short = if id.contains('.') { None } else { prefixes.find(is_unique) };
        short.unwrap_or(&id).to_owned()
    }

    fn starting_with(&self, prefix: &str) -> impl Iterator<Item = &String> {
        let first = self.names.partition_point(|name| name.as_str() < prefix);
        self.names[first..].iter().take_while(move |name| name.starts_with(prefix))
    }
}

pub fn short_threads(store: &Store, progress: &Progress) -> Result<ShortThreads> {
    let threads = snapshot::read(store, progress, |snapshot| {
        snapshot.index()?.threads_starting_with("", usize::MAX)
    })?;
    let name = |thread: String| Session::from_thread(&thread).map_or(thread, |session| session.id);
    let mut names: Vec<_> = threads.into_iter().map(name).collect();
    names.sort_unstable();
    Ok(ShortThreads { names })
}
