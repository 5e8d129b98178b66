//! A thread's turns in order, read one at a time.

use std::collections::HashSet;
use std::sync::Arc;
use std::vec;

use turnrecord_core::harness::Session;
use turnrecord_core::turn::line::SessionLine;
use turnrecord_core::{Problem, Result, StreamId, Turn, TurnId, time};

use crate::Progress;
use crate::parallel::parallel_map;
use crate::snapshot::{Snapshot, TurnReader};
use crate::store::Store;

/// A session always reads by owner, revision and line. This orders other threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// As a conversation.
    Time,
    /// As appended, so that a reader who pages misses nothing that arrives late.
    Journal,
}

/// A sound turn of a thread, not yet loaded.
#[derive(Clone)]
pub(crate) struct Entry {
    pub stream: Arc<StreamId>,
    pub offset: u64,
    pub id: TurnId,
    pub line: Option<u64>,
    pub is_hidden: bool,
    instant: Option<jiff::Timestamp>,
}

/// The visible turns of a thread, each once.
pub struct Thread {
    pub name: String,
    /// Damaged journals that hold some of it.
    pub problems: Vec<Problem>,
    entries: vec::IntoIter<Entry>,
    reader: TurnReader,
}

impl Thread {
    pub(crate) fn new(
        view: &Snapshot<'_>,
        name: String,
        all: &[Entry],
        chosen: Vec<Entry>,
    ) -> Self {
        let streams: HashSet<_> = all.iter().map(|entry| entry.stream.as_str()).collect();
        let mut problems = view.problems();
        problems.retain(|problem| streams.contains(problem.subject.as_str()));
        Self { name, problems, entries: chosen.into_iter(), reader: TurnReader::new(view.record) }
    }

    /// How many turns are left.
    pub fn remaining(&self) -> usize {
        self.entries.len()
    }

    /// The ids of the turns that are left.
    pub fn ids(&self) -> impl Iterator<Item = TurnId> {
        self.entries.as_slice().iter().map(|entry| entry.id)
    }

    /// The turn `ahead` places on, without moving.
    pub fn peek(&mut self, ahead: usize) -> Result<Option<Turn<'static>>> {
        let Some(entry) = self.entries.as_slice().get(ahead) else { return Ok(None) };
        let turn =
            self.reader.sound_at(&entry.stream, entry.offset)?.filter(|turn| turn.id() == entry.id);
        let changed = || {
            turnrecord_core::error!(
                NotFound,
                "stream {} was compacted while it was being read",
                entry.stream
            )
        };
        turn.map(|turn| Some(turn.into_owned())).ok_or_else(changed)
    }
}

impl Iterator for Thread {
    type Item = Result<Turn<'static>>;

    fn next(&mut self) -> Option<Self::Item> {
        let turn = self.peek(0).transpose();
        self.entries.next();
        turn
    }
}

/// The thread with this name or unique prefix. An unknown one is empty.
pub fn thread(store: &Store, thread: &str, order: Order, progress: &Progress) -> Result<Thread> {
    crate::snapshot::read(&store, progress, |view| {
        let name = view.resolve_thread(thread)?;
        let entries = view.entries(&name, order, progress)?;
        let visible = entries.iter().filter(|entry| !entry.is_hidden).cloned().collect();
        Ok(Thread::new(view, name, &entries, visible))
    })
}

impl Snapshot<'_> {
    /// Every sound turn of `thread` once, hidden ones too.
    pub(crate) fn entries(
        &self,
        thread: &str,
        order: Order,
        progress: &Progress,
    ) -> Result<Vec<Entry>> {
        let locations = self.index.in_thread(thread)?;
        let runs: Vec<_> = locations
            .chunk_by(|a, b| a.stream == b.stream)
            .flat_map(|run| run.chunks(1024))
            .collect();
        progress.begin("read", locations.len() as u64);
        let read = parallel_map(&runs, |run| {
            progress.advance(run.len() as u64)?;
            let (mut reader, stream) =
                (TurnReader::new(self.record), Arc::new(run[0].stream.clone()));
            let mut entries = Vec::with_capacity(run.len());
            for location in *run {
                let turn = reader
                    .sound_at(&stream, location.offset)?
                    .filter(|turn| turn.thread() == Some(thread));
                entries.extend(turn.map(|turn| Entry {
                    stream: stream.clone(),
                    offset: location.offset,
                    id: turn.id(),
                    line: SessionLine::of(turn.json()).map(|line| line.number),
                    is_hidden: self.tombstones.hides(&turn),
                    instant: time::instant(turn.ts()),
                }));
            }
            Ok(entries)
        });
        let mut entries = read.into_iter().collect::<Result<Vec<_>>>()?.concat();
        match Session::from_thread(thread) {
            Some(session) => {
                let revision = |entry: &Entry| {
                    entry
                        .stream
                        .place_under(&session.stream_source)
                        .map_or(u32::MAX, |(revision, _)| revision)
                };
                let key = |entry: &Entry| {
                    (
                        entry.line.is_none(),
                        entry.stream.owner().to_owned(),
                        revision(entry),
                        entry.line,
                    )
                };
                entries.sort_by_cached_key(key);
            }
            None if order == Order::Time => entries.sort_by_key(|entry| entry.instant),
            None => {}
        }
        let mut seen = HashSet::with_capacity(entries.len());
        entries.retain(|entry| seen.insert(entry.id));
        Ok(entries)
    }
}
