//! Captures one transcript: finds the stream that it continues, and appends what is new.

use turnrecord_core::harness::Session;
use turnrecord_core::lineage::{live_generations, named_for};
use turnrecord_core::plan::capture::{self, Action, Barred, Fit, Recheck};
use turnrecord_core::turn::journal::identity;
use turnrecord_core::{Code, Error, Result, StreamId, bail, error, turn};

use crate::derived::cursors::{Cursor, Outcome, Place, StreamEnd};
use crate::snapshot::Snapshot;
use crate::sources::{Transcript, TranscriptFile};
use crate::storage::{FileState, Journal};
use crate::transaction::{Appender, Transaction};

/// A transcript that has changed, with the cursor that it had.
pub type Changed<'f> = (&'f TranscriptFile, Option<Cursor>);

/// Captures files that share a session, in order. Gives, for each, the number of turns added and
/// its new cursor.
pub fn capture_session(
    transaction: &Transaction<'_>,
    snapshot: &Snapshot<'_>,
    files: &[Changed<'_>],
) -> Vec<(u64, Result<Cursor>)> {
    let (mut started, mut outcomes) = (Vec::new(), Vec::new());
    for (file, cursor) in files {
        let session = file.session();
        let tombstones = match snapshot.progress.check().and_then(|()| snapshot.tombstones()) {
            Ok(tombstones) => tombstones,
            Err(error) => {
                outcomes.push((0, Err(error)));
                continue;
            }
        };
        let barred = Barred::new(&session, tombstones);
        let mut capture = SessionCapture {
            transaction,
            snapshot,
            session: &session,
            barred,
            started: &mut started,
            appended: 0,
        };
        let mut outcome = capture.run(file, cursor.as_ref());
        // Something else wrote the transcript or the stream meanwhile, so the two are compared anew.
        if outcome.as_ref().is_err_and(|error| error.code() == Code::Diverged) {
            outcome = capture.run(file, None);
        }
        outcomes.push((capture.appended, outcome));
    }
    outcomes
}

/// Where a transcript's next lines go. The transcript stands at the first of them.
struct Target {
    stream: StreamId,
    /// The journal as it was compared; `None` for a new stream.
    journal: Option<FileState>,
    last_stored: u64,
    is_checked: bool,
}

enum Next {
    Append(Target),
    Done(Outcome),
}

struct SessionCapture<'c> {
    transaction: &'c Transaction<'c>,
    snapshot: &'c Snapshot<'c>,
    session: &'c Session,
    barred: Barred<'c>,
    /// The streams begun in this pass, which its snapshot does not know.
    started: &'c mut Vec<StreamId>,
    appended: u64,
}

impl<'c> SessionCapture<'c> {
    fn run(&mut self, file: &TranscriptFile, cursor: Option<&Cursor>) -> Result<Cursor> {
        let left_out = Cursor { file: file.state, outcome: Outcome::Empty, waits: false };
        if self.barred.is_whole() {
            return Ok(left_out);
        }
        file.state.wait_for_next_tick();
        let mut transcript = Transcript::open(file, self.snapshot.progress)?;
        self.barred.read_headers(&mut transcript)?;
        self.barred.add_parents(file.parents_by_path());
        if let Some(claim) = self.barred.claim_as_subagent() {
            self.transaction.write_tombstones(&[claim], None)?;
            return Ok(left_out);
        }
        transcript.rewind();
        let next = match self.resume(&mut transcript, file, cursor)? {
            Some(target) => Next::Append(target),
            None => self.compare(&mut transcript)?,
        };
        let outcome = match next {
            Next::Append(target) => self.append(&mut transcript, target)?,
            Next::Done(outcome) => outcome,
        };
        Ok(Cursor { file: file.state, outcome, waits: transcript.waits })
    }

    /// The quick way, open when the file at most grew and the journal is as the cursor left it.
    fn resume(
        &self,
        transcript: &mut Transcript<'_>,
        file: &TranscriptFile,
        cursor: Option<&Cursor>,
    ) -> Result<Option<Target>> {
        let Some(Cursor { file: before, outcome: Outcome::At(end), .. }) = cursor else {
            return Ok(None);
        };
        let recheck = if file.state == *before {
            Recheck::Everything
        } else if file.state.grew_from(before) {
            Recheck::on_growth(end.place.last_offset)
        } else {
            return Ok(None);
        };
        let journals = &self.snapshot.catalog.journals;
        // Another owner's longer stream may hold the new lines already.
        let may_hold_more = |other: &StreamId| {
            other.may_succeed(&end.stream)
                || (other.owner() != end.stream.owner()
                    && journals[other].length > end.journal.length)
        };
        if journals.get(&end.stream) != Some(&end.journal)
            || named_for(journals, self.session).into_iter().any(may_hold_more)
            || !transcript.resume(&end.place, recheck)?
        {
            return Ok(None);
        }
        Ok(Some(Target {
            stream: end.stream.clone(),
            journal: Some(end.journal),
            last_stored: end.last_stored,
            is_checked: recheck == Recheck::Everything,
        }))
    }

    /// Compares the transcript in full with each live stream of its session.
    fn compare(&mut self, transcript: &mut Transcript<'_>) -> Result<Next> {
        let owner = &self.transaction.writer()?.owner;
        let streams = self.live_streams()?;
        let mut journals = Vec::new();
        for stream in &streams {
            let journal = self.snapshot.journal(stream)?;
            self.barred.add_hidden_lines(&mut journal.lines())?;
            journals.push(journal);
        }
        let (mut fits, mut places) = (Vec::new(), Vec::new());
        for (stream, journal) in streams.iter().zip(&journals) {
            let (fit, place) = self.fit(transcript, stream, journal)?;
            fits.push((stream.clone(), fit));
            places.push(place);
        }
        let (target, place) = match capture::choose(owner, &fits) {
            Action::Leave(at) => {
                return Ok(Next::Done(Outcome::Within(streams[at].clone(), journals[at].state)));
            }
            Action::AwaitRepair(at) => return Err(first_damage(&journals[at])?),
            Action::Append(at) => {
                let (stream, place) = (streams[at].clone(), places.swap_remove(at));
                (
                    Target {
                        stream,
                        journal: Some(journals[at].state),
                        last_stored: place.lines,
                        is_checked: true,
                    },
                    place,
                )
            }
            Action::NewRevision => {
                self.snapshot.require_own_tombstones()?;
                let is_taken = |stream: &StreamId| self.transaction.storage().is_taken(stream);
                let stream = capture::next_revision(self.session, owner, &streams, is_taken)?;
                self.started.push(stream.clone());
                (
                    Target { stream, journal: None, last_stored: 0, is_checked: true },
                    Place::default(),
                )
            }
        };
        if !transcript.resume(&place, Recheck::Ends)? {
            bail!(Diverged, "the transcript was rewritten while it was being read");
        }
        Ok(Next::Append(target))
    }

    fn live_streams(&self) -> Result<Vec<StreamId>> {
        let owner = &self.transaction.writer()?.owner;
        let is_of_session = |stream: &StreamId| self.session.revision_of(stream).is_some();
        // With a stream of ours out of sight, all that it holds would be captured a second time.
        let mut unreadable = self.snapshot.catalog.unreadable.iter();
        if let Some((_, problem)) =
            unreadable.find(|(stream, _)| owner.owns(stream) && is_of_session(stream))
        {
            return Err(problem.to_error());
        }
        let mut streams = live_generations(self.snapshot, self.session)?;
        let exists = |stream: &&StreamId| {
            is_of_session(stream) && self.transaction.storage().is_taken(stream)
        };
        streams.extend(self.started.iter().filter(exists).cloned());
        Ok(streams)
    }

    /// How the transcript fits `stream`, and where in it the stream ends.
    fn fit(
        &self,
        transcript: &mut Transcript<'_>,
        stream: &StreamId,
        journal: &Journal,
    ) -> Result<(Fit, Place)> {
        let mut compare = || {
            transcript.rewind();
            let fit = capture::compare(transcript, stream, &mut journal.lines(), &self.barred)?;
            let Fit::Continues(held) = fit else { return Ok((fit, Place::default())) };
            let place = Place { ts: held.ts.clone(), ..transcript.place.clone() };
            let fit = capture::compare_rest(
                transcript,
                (stream, &journal.tail_bytes()?),
                held,
                &self.barred,
            )?;
            Ok((fit, place))
        };
        let is_own = self.transaction.writer()?.owner.owns(stream);
        match compare() {
            // Another owner's stream that cannot be read is no reason to leave ours behind. If the
            // fault is the transcript's, it shows again when that is appended.
            Err::<_, Error>(error) if !is_own && error.code() == Code::Io => {
                Ok((Fit::Differs, Place::default()))
            }
            outcome => outcome,
        }
    }

    fn append(&mut self, transcript: &mut Transcript<'_>, mut target: Target) -> Result<Outcome> {
        let had_lines = transcript.place.lines;
        if !transcript.find_first_stamp()? {
            return Ok(if transcript.place.lines > had_lines {
                Outcome::Held
            } else {
                Outcome::Empty
            });
        }
        let mut appender = None;
        let outcome = self.append_lines(transcript, &mut target, &mut appender);
        // The lines before one that failed are kept.
        if let Some(mut appender) = appender {
            let flushed = appender.flush();
            self.appended += appender.stored_lines();
            target.journal = Some(flushed?);
        } else if let Some(journal) = target.journal.filter(|_| outcome.is_ok())
            && self.snapshot.journal(&target.stream)?.has_tail()
        {
            // Only a comparison may say which line takes the tail's place.
            return Ok(Outcome::Within(target.stream, journal));
        }
        outcome?;
        let Target { stream, journal: Some(journal), last_stored, is_checked } = target else {
            return Ok(Outcome::Empty);
        };
        Ok(Outcome::At(StreamEnd {
            stream,
            journal,
            place: transcript.place.clone(),
            last_stored,
            is_checked,
        }))
    }

    fn append_lines(
        &self,
        transcript: &mut Transcript<'_>,
        target: &mut Target,
        appender: &mut Option<Appender<'c>>,
    ) -> Result<()> {
        let writer = self.transaction.writer()?;
        let mut with_credentials = Vec::new();
        while let Some(next) = transcript.next_stamped()? {
            let core = self.session.core(writer.owner.as_str(), next.number, next.ts, &next.line);
            if self.barred.leaves_out(next.number, next.bytes, &core) {
                with_credentials.extend(
                    self.barred.repeats_credential(next.number, next.bytes).then_some(next.number),
                );
                continue;
            }
            let appender = match appender {
                Some(appender) => appender,
                None => appender.insert(self.open_appender(target)?),
            };
            if next.number > target.last_stored + 1 {
                let claims =
                    self.barred.claims_for(&target.stream, target.last_stored + 1..next.number);
                self.transaction.write_tombstones(&claims, None)?;
            }
            if let Some(bytes) = next.line.object() {
                self.transaction.put_object(bytes)?;
            }
            appender.append(|buffer| turn::write_line(&core, writer.key.as_ref(), buffer))?;
            target.last_stored = next.number;
        }
        // Otherwise each comparison would point the last lines out again, until one follows them.
        if let Some(last) = with_credentials.last().filter(|last| **last > target.last_stored) {
            let claims = self.barred.claims_for(&target.stream, target.last_stored + 1..last + 1);
            self.transaction.write_tombstones(&claims, None)?;
        }
        if let Some(notice) = self.barred.notice_for(&target.stream, with_credentials) {
            self.transaction.notice(notice);
        }
        Ok(())
    }

    fn open_appender(&self, target: &Target) -> Result<Appender<'c>> {
        let storage = self.transaction.storage();
        let lock = storage.lock_stream(&target.stream)?;
        let journal = storage.journal(&target.stream)?;
        if journal.as_ref().map(|journal| journal.state) != target.journal {
            bail!(Diverged, "another program wrote stream {} during the pass", target.stream);
        }
        self.transaction.appender(lock, journal.as_ref())
    }
}

fn first_damage(journal: &Journal) -> Result<Error> {
    let mut lines = journal.lines();
    while let Some(line) = lines.next()? {
        if identity(line.bytes).is_none() {
            return Ok(journal.damage(line.offset));
        }
    }
    Ok(error!(Diverged, "{} changed while it was being read", journal.path().display()))
}
