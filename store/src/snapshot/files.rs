//! What the record keeps of sessions beside their lines: side files, names and titles.

use std::collections::HashMap;

use turnrecord_core::harness::{FILES_SOURCE, Session, is_files_stream};
use turnrecord_core::lineage::{
    FileTurn, SessionFiles, is_trusted_stream, named_for, owners, starting_with,
};
use turnrecord_core::plan::files::copy_is_erased;
use turnrecord_core::turn::damage::Tail;
use turnrecord_core::turn::journal::{Entry, damaged_last_line, interior_damage};
use turnrecord_core::{Problem, Result, StreamId, Turn, set_aside};

use super::Snapshot;

/// All that the streams `<owner>~files` hold.
#[derive(Default)]
pub struct KeptFiles {
    /// By thread, hidden turns too.
    pub turns: HashMap<String, Vec<FileTurn>>,
    /// The streams that are damaged. They may have named more files of any session.
    pub problems: Vec<Problem>,
}

impl Snapshot<'_> {
    /// The current side files of `session`, and its transcript's name if that was kept. Subagents
    /// have their own. [`KeptFiles::problems`] says what may be missing.
    ///
    /// For its title, ask [`Self::title_of`].
    pub fn files_of(&self, session: &Session) -> Result<SessionFiles> {
        let mut turns = Vec::new();
        for turn in self.kept_files()?.turns.get(&session.thread).into_iter().flatten() {
            // Whoever goes on to read an object says if that fails.
            if !self.is_erased_copy(session, turn).unwrap_or(false) {
                turns.push(turn);
            }
        }
        Ok(SessionFiles::of(turns))
    }

    /// Whether `turn` keeps an earlier copy of the transcript of `session` that has an erased line.
    /// Another machine may have captured it before the tombstone arrived, so none names it.
    pub fn is_erased_copy(&self, session: &Session, turn: &FileTurn) -> Result<bool> {
        let Some(object) = turn.kept.earlier_copy(session) else { return Ok(false) };
        let (tombstones, storage) = (self.tombstones()?, &self.store.storage);
        Ok(!tombstones.is_empty()
            && storage.has_object(object)
            && copy_is_erased(&storage.get_object(object)?, (&session.thread, turn), tombstones))
    }

    /// Every turn of kind `file` that `session` has, those in its own streams too.
    pub fn file_turns_of(&self, session: &Session) -> Result<Vec<FileTurn>> {
        let mut turns = self.kept_files()?.turns.get(&session.thread).cloned().unwrap_or_default();
        let mark = memchr::memmem::Finder::new(br#""kind":"file""#);
        for stream in named_for(&self.catalog.journals, session) {
            let journal = self.journal(stream)?;
            let mut lines = journal.lines();
            while let Some(line) = lines.next()? {
                self.progress.check()?;
                // Whoever reads the session's lines reports their damage.
                if mark.find(line.bytes).is_some()
                    && let Ok(turn) = Turn::parse(line.bytes)
                    && turn.thread() == Some(&session.thread)
                {
                    turns.extend(self.file_turn(&turn, stream, line.offset)?.map(|(_, it)| it));
                }
            }
        }
        Ok(turns)
    }

    /// Reads the streams of files, once for each snapshot.
    pub fn kept_files(&self) -> Result<&KeptFiles> {
        let load = || {
            let mut kept = KeptFiles::default();
            for stream in self.files_streams() {
                let outcome = self.add_files_in(stream, &mut kept);
                set_aside(outcome, stream, &mut kept.problems)?;
            }
            let left_out = self.catalog.left_out().filter(|(stream, _)| is_files_stream(stream));
            kept.problems.extend(left_out.map(|(_, problem)| problem.clone()));
            Ok(kept)
        };
        self.kept_files.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    /// Every owner's streams of files, in all their generations.
    pub fn files_streams(&self) -> Vec<&StreamId> {
        let streams = &self.catalog.journals;
        let of_owner = |owner| starting_with(streams, &format!("{owner}~{FILES_SOURCE}"));
        owners(streams).into_iter().flat_map(of_owner).filter(|it| is_files_stream(it)).collect()
    }

    fn add_files_in(&self, stream: &StreamId, kept: &mut KeptFiles) -> Result<()> {
        let journal = self.journal(stream)?;
        let (mut lines, mut damage) = (journal.lines(), None);
        while let Some(line) = lines.next()? {
            self.progress.check()?;
            match Entry::read(line.bytes) {
                Entry::Turn(turn) => {
                    if let Some((session, file)) = self.file_turn(&turn, stream, line.offset)? {
                        kept.turns.entry(session.thread).or_default().push(file);
                    }
                }
                Entry::Opaque => {}
                Entry::Rejected(_) | Entry::Garbage => {
                    damage.get_or_insert_with(|| interior_damage(line.offset));
                }
            }
        }
        if journal.tail()? == Some(Tail::Damaged) {
            damage.get_or_insert_with(|| damaged_last_line(journal.end));
        }
        damage.map_or(Ok(()), Err)
    }

    pub(super) fn file_turn(
        &self,
        turn: &Turn<'_>,
        stream: &StreamId,
        offset: u64,
    ) -> Result<Option<(Session, FileTurn)>> {
        let is_trusted = is_trusted_stream(self, stream)?;
        Ok(FileTurn::new(turn, (stream, offset), is_trusted, self.tombstones()?))
    }
}
