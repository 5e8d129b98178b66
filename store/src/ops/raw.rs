//! Streams as they are stored: nothing is hidden, and no id is checked.

use turnrecord_core::harness::Session;
use turnrecord_core::lineage::live_generations;
use turnrecord_core::turn::damage::Tail;
use turnrecord_core::turn::journal::is_whole;
use turnrecord_core::{Error, Result, StreamId, error, json};

use crate::progress::Progress;
use crate::snapshot;
use crate::storage::{Journal, JournalLines};
use crate::store::Store;

/// A stream's lines as stored.
///
/// It ends with a `corrupt_journal` error at a line that is not JSON. The contract has readers
/// skip a damaged last line, so after all others that gives an `incomplete` error instead.
pub struct StreamLines(Option<(Journal, JournalLines)>);

impl StreamLines {
    pub(crate) fn of(journal: Journal) -> Self {
        let lines = journal.lines();
        Self(Some((journal, lines)))
    }

    fn read(journal: &Journal, lines: &mut JournalLines) -> Result<Option<String>> {
        match lines.next()? {
            Some(line) => match json::text_of(line.bytes) {
                Ok(text) if is_whole(line.bytes) => Ok(Some(text.to_owned())),
                _ => Err(journal.damage(line.offset)),
            },
            None if journal.tail()? == Some(Tail::Damaged) => {
                Err(error!(Incomplete, "{}", journal.damage(journal.end)))
            }
            None => Ok(None),
        }
    }
}

impl Iterator for StreamLines {
    type Item = Result<String, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let (journal, lines) = self.0.as_mut()?;
        let text = Self::read(journal, lines).transpose();
        if !matches!(text, Some(Ok(_))) {
            self.0 = None;
        }
        text
    }
}

pub fn read_stream(store: &Store, name: &StreamId) -> Result<StreamLines> {
    snapshot::read_generations(store, name, |snapshot| {
        let stream = snapshot.current_generation(name)?;
        if let Some(problem) = snapshot.catalog.irregular.get(&stream) {
            return Err(problem.to_error());
        }
        if !snapshot.catalog.journals.contains_key(&stream) {
            return Ok(StreamLines(None));
        }
        snapshot.journal(&stream).map(StreamLines::of)
    })
}

pub fn current_generation(store: &Store, name: &StreamId) -> Result<StreamId> {
    snapshot::read_generations(store, name, |snapshot| snapshot.current_generation(name))
}

pub fn session_streams(store: &Store, thread: &str) -> Result<Vec<StreamId>> {
    let Some(session) = Session::from_thread(thread) else { return Ok(Vec::new()) };
    snapshot::read(store, &Progress::default(), |snapshot| live_generations(snapshot, &session))
}
