//! Compares one side file, name or title with the record, and makes its turn if it is new.

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::Timestamp;
use turnrecord_core::harness::{Content, FILES_SOURCE, Kept, Session, SideFile};
use turnrecord_core::lineage::FileTurn;
use turnrecord_core::plan::files::{self, name_to_keep, stamp_for};
use turnrecord_core::plan::restore::name_of;
use turnrecord_core::turn::{self, Prepared};
use turnrecord_core::{Json, ObjectRef, Result, bail, time};

use super::left_out::{LeftOut, has_forgotten_line};
use crate::derived::cursors::{Cursors, Outcome, StreamEnd};
use crate::progress::Progress;
use crate::snapshot::Snapshot;
use crate::sources::{Discovery, SideFileOnDisk, Transcript, TranscriptFile};
use crate::transaction::Transaction;

/// Small objects are stored this many bytes at a time, so that they share their waits for the disk.
const BATCH_BYTES: usize = 8 << 20;

/// Gathers the new turns of `<owner>~files`, and stores their objects.
pub struct Keeper<'k> {
    transaction: &'k Transaction<'k>,
    snapshot: &'k Snapshot<'k>,
    found: &'k Discovery,
    /// By thread: the turns that the record had, and those of this pass.
    known: HashMap<String, Vec<FileTurn>>,
    /// For the transcript whose files came last.
    left_out: Option<(PathBuf, LeftOut)>,
    objects: Vec<(ObjectRef, Vec<u8>)>,
    turns: Vec<Result<Prepared>>,
    /// How many titles went into their sessions' own streams.
    titles: u64,
}

impl<'k> Keeper<'k> {
    pub fn new(
        transaction: &'k Transaction<'k>,
        snapshot: &'k Snapshot<'k>,
        found: &'k Discovery,
    ) -> Self {
        let (known, objects, turns) = Default::default();
        Self { transaction, snapshot, found, known, left_out: None, objects, turns, titles: 0 }
    }

    /// Keeps the name of `file`, if its lines do not give it.
    pub fn keep_name(&mut self, file: &TranscriptFile) -> Result<()> {
        let (session, quiet) = (file.session(), Progress::default());
        let mut transcript = Transcript::open(file, &quiet)?;
        if !transcript.find_first_stamp()? {
            return Ok(());
        }
        let Some(first) = transcript.next_stamped()? else { return Ok(()) };
        let header = first.line.text();
        let begun = session.harness.time_in_header(header);
        let ties = Content::of_line(session.harness, header).ties(&session.id, 1);
        let begun = begun.as_deref().unwrap_or(first.ts);
        let conversation =
            ties.and_then(|ties| ties.continues).unwrap_or_else(|| session.id.clone());
        // An id that cannot be a file's name gives none.
        let placed = name_of(&session, &conversation, (begun, ""), None);
        let placed = placed.map(|name| name.rest).unwrap_or_default();
        let Some(path) = file.below_root() else { return Ok(()) };
        // Nearly always they give it, and the record need not be read.
        if name_to_keep(&session, (path, &placed), &[]).is_some()
            && let Some(name) = name_to_keep(&session, (path, &placed), self.known(&session)?)
            && !files::is_forgotten(&session, &name, self.snapshot.tombstones()?)
        {
            self.add(&session, name, time::instant(first.ts).unwrap_or_default())?;
        }
        Ok(())
    }

    /// Keeps `title` in the session's own stream if this machine extends one. A rename then starts
    /// no stream, and a bundle has the title.
    pub fn keep_title(
        &mut self,
        file: &TranscriptFile,
        (title, given): (Kept, Timestamp),
        cursors: &mut Cursors,
    ) -> Result<()> {
        let (session, tombstones) = (file.session(), self.snapshot.tombstones()?);
        if files::is_forgotten(&session, &title, tombstones) {
            return Ok(());
        }
        let stored = self.snapshot.file_turns_of(&session)?;
        let known = self.known(&session)?;
        known.extend(stored);
        let Some(ts) = stamp_for((&title, given), known, tombstones) else { return Ok(()) };
        let cursor = cursors.transcripts.get_mut(&*file.key());
        let Some(Outcome::At(end)) = cursor.map(|cursor| &mut cursor.outcome) else {
            return self.add(&session, title, given).map(drop);
        };
        let owner = self.transaction.writer()?.owner.as_str();
        let core = title.core(&session, (owner, &ts), Some(end.last_stored));
        if !files::is_barred_by_id(&core, tombstones) {
            self.append_to_session(&core, end)?;
            self.note(&session, title.clone(), &core)?;
            (cursors.is_changed, self.titles) = (true, self.titles + 1);
        }
        Ok(())
    }

    fn append_to_session(&self, core: &Json<'_>, end: &mut StreamEnd) -> Result<()> {
        let (storage, writer) = (self.transaction.storage(), self.transaction.writer()?);
        let lock = storage.lock_stream(&end.stream)?;
        let journal = storage.journal(&end.stream)?;
        if journal.as_ref().map(|journal| journal.state) != Some(end.journal) {
            bail!(Diverged, "another program wrote stream {} during the pass", end.stream);
        }
        let mut appender = self.transaction.appender(lock, journal.as_ref())?;
        appender.append(|buffer| turn::write_line(core, writer.key.as_ref(), buffer))?;
        end.journal = appender.flush()?;
        Ok(())
    }

    /// Keeps `file`, which lies beside `transcript`. False if a later pass must look at it again.
    pub fn keep_file(
        &mut self,
        transcript: &TranscriptFile,
        file: &SideFileOnDisk,
    ) -> Result<bool> {
        let (session, tombstones) = (file.session(), self.snapshot.tombstones()?);
        let sort = session.harness.side_file(&session.id, &file.relative);
        let is_copy = sort == Some(SideFile::EarlierCopy);
        if sort.is_some_and(SideFile::is_output) {
            let left_out = self.left_out(transcript)?;
            if left_out.has_output(&session, &file.relative) {
                return Ok(true);
            } else if left_out.may_be_ignored(&session, &file.relative) {
                return Ok(false);
            }
        }
        let Some((bytes, written)) = file.read()? else { return Ok(false) };
        let object = ObjectRef::of(&bytes);
        let kept = Kept::File { path: file.relative.clone(), object, bytes: bytes.len() as u64 };
        if files::is_forgotten(&session, &kept, tombstones)
            || (is_copy && has_forgotten_line(self.snapshot, &session, &bytes)?)
        {
            return Ok(true);
        }
        if tombstones.bars_credential_in(&bytes) {
            let (thread, path) = (&session.thread, &file.relative);
            self.transaction.notice(format!(
                "{thread}: {path} holds a credential that was forgotten, and is left out"
            ));
            return Ok(true);
        }
        // A turn that is already there may still lack its object, or have a damaged one.
        if self.add(&session, kept, written)? {
            self.objects.push((object, bytes));
        }
        if self.objects.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() >= BATCH_BYTES {
            self.store_objects()?;
        }
        Ok(true)
    }

    fn left_out(&mut self, transcript: &TranscriptFile) -> Result<&LeftOut> {
        let known = match self.left_out.take().filter(|(path, _)| *path == transcript.path) {
            Some(known) => known,
            None => (transcript.path.clone(), LeftOut::of(self.snapshot, self.found, transcript)?),
        };
        Ok(&self.left_out.insert(known).1)
    }

    /// Makes a turn for `kept`, unless the record has one. Says whether a visible turn now keeps it.
    fn add(&mut self, session: &Session, kept: Kept, written: Timestamp) -> Result<bool> {
        let (writer, tombstones) = (self.transaction.writer()?, self.snapshot.tombstones()?);
        let known = self.known(session)?;
        let Some(ts) = stamp_for((&kept, written), known, tombstones) else {
            return Ok(known.iter().any(|turn| turn.kept == kept && !turn.is_hidden));
        };
        let core = kept.core(session, (writer.owner.as_str(), &ts), None);
        if files::is_barred_by_id(&core, tombstones) {
            return Ok(false);
        }
        // With a tombstone or a turn of ours out of sight, this could bring back or repeat anything.
        self.snapshot.require_own_tombstones()?;
        let is_own = |subject: &str| subject.parse().is_ok_and(|it| writer.owner.owns(&it));
        let problems = &self.snapshot.kept_files()?.problems;
        if let Some(problem) = problems.iter().find(|problem| is_own(&problem.subject)) {
            return Err(problem.to_error());
        }
        self.turns.push(Ok(turn::prepare(&core, writer.key.as_ref())?));
        self.note(session, kept.clone(), &core).map(|()| true)
    }

    /// Two transcripts may share a session, so the second must see what the first has added.
    fn note(&mut self, session: &Session, kept: Kept, core: &Json<'_>) -> Result<()> {
        let turn = FileTurn {
            kept,
            id: turn::turn_id(core)?,
            stream: self.transaction.writer()?.owner.stream(FILES_SOURCE)?,
            offset: 0,
            instant: core["ts"].as_str().and_then(time::instant),
            is_hidden: false,
            is_trusted: true,
        };
        self.known(session).map(|known| known.push(turn))
    }

    fn known(&mut self, session: &Session) -> Result<&mut Vec<FileTurn>> {
        let stored = self.snapshot.kept_files()?.turns.get(&session.thread);
        let known = self.known.entry(session.thread.clone());
        Ok(known.or_insert_with(|| stored.cloned().unwrap_or_default()))
    }

    /// If this fails, the objects stay, so that [`Self::finish`] cannot write turns without them.
    fn store_objects(&mut self) -> Result<()> {
        self.objects.sort_by_key(|(object, _)| *object);
        self.objects.dedup_by_key(|(object, _)| *object);
        let objects = self.objects.iter().map(|(object, bytes)| (*object, &bytes[..]));
        self.transaction.put_objects(&Vec::from_iter(objects))?;
        self.objects.clear();
        Ok(())
    }

    /// Writes what is left, and returns how many turns were added.
    pub fn finish(mut self) -> Result<u64> {
        self.store_objects()?;
        if self.turns.is_empty() {
            return Ok(self.titles);
        }
        let stream = self.transaction.writer()?.owner.stream(FILES_SOURCE)?;
        let appended = self.transaction.append_turns(&stream, self.turns, &[""; 0])?;
        match appended.errors.into_iter().next() {
            Some(failure) => Err(failure.error),
            None => Ok(self.titles + appended.appended as u64),
        }
    }
}
