//! Captures one transcript: finds the stream that it continues, and appends what is new.

use std::collections::HashSet;

use turnrecord_core::harness::Session;
use turnrecord_core::plan::capture::Fit;
use turnrecord_core::trust::tombstone::{Tombstones, line_key};
use turnrecord_core::turn::journal::Lines as _;
use turnrecord_core::turn::line::RawLine;
use turnrecord_core::{Code, Digest, Json, Result, StreamId, bail, error, turn};

use super::{Pass, TranscriptFile};
use crate::derived::cursors::{Cursor, State};
use crate::sources::transcript::{Place, Transcript};
use crate::storage::journal::{FileState, Journal};
use crate::transaction::Appender;

/// Where a transcript's next lines go.
struct Target {
    stream: StreamId,
    /// The journal as it was compared; `None` for a new stream.
    state: Option<FileState>,
}

enum Plan {
    Append(Target),
    Done(State),
}

/// One session's files being captured.
struct SessionCapture<'c> {
    pass: &'c Pass<'c>,
    session: Session,
    tombstones: &'c Tombstones,
    /// Forgotten lines, which are never appended again.
    barred: HashSet<Digest>,
    appended: u64,
}

impl Pass<'_> {
    /// Captures files that share a session. Gives, for each, the turns added and its new cursor.
    pub(crate) fn capture_session(
        &self,
        files: &[(&TranscriptFile, Option<Cursor>)],
    ) -> Vec<(u64, Result<Cursor>)> {
        let mut started = Vec::new();
        let capture = |(file, cursor): &(&TranscriptFile, Option<Cursor>)| {
            let tombstones = match self.progress.check().and_then(|()| self.tombstones()) {
                Ok(tombstones) => tombstones,
                Err(error) => return (0, Err(error)),
            };
            let session = file.session();
            let barred = tombstones.barred_lines(&session.thread);
            let mut capture =
                SessionCapture { pass: self, session, tombstones, barred, appended: 0 };
            let mut outcome = capture.run(file, cursor.as_ref(), &mut started);
            if outcome.as_ref().is_err_and(|error| error.code() == Code::Diverged) {
                outcome = capture.run(file, None, &mut started);
            }
            (capture.appended, outcome)
        };
        files.iter().map(capture).collect()
    }
}

impl SessionCapture<'_> {
    /// `started` holds the streams begun in this pass, which its catalog does not know.
    fn run(
        &mut self,
        file: &TranscriptFile,
        cursor: Option<&Cursor>,
        started: &mut Vec<StreamId>,
    ) -> Result<Cursor> {
        file.state.wait_for_next_tick();
        let mut transcript = Transcript::open(file, self.pass.progress)?;
        let plan = match self.resume(&mut transcript, file, cursor)? {
            Some(target) => Plan::Append(target),
            None => self.compare(&mut transcript, started)?,
        };
        let state = match plan {
            Plan::Done(state) => state,
            Plan::Append(target) => {
                started.extend(target.state.is_none().then(|| target.stream.clone()));
                self.append(&mut transcript, target)?
            }
        };
        Ok(Cursor { file: file.state, state, waits: transcript.waits })
    }

    /// The quick way, open when the file only grew and the journal is as the cursor left it.
    fn resume(
        &self,
        transcript: &mut Transcript<'_>,
        file: &TranscriptFile,
        cursor: Option<&Cursor>,
    ) -> Result<Option<Target>> {
        let Some(Cursor { file: before, state: State::At(stream, state, place), .. }) = cursor
        else {
            return Ok(None);
        };
        let catalog = &self.pass.catalog;
        // Another owner's longer stream may hold the new lines already.
        let may_hold_more = |other: &StreamId| {
            other.owner() != stream.owner() && catalog.journals[other].length > state.length
        };
        let is_open = file.state.grew_from(before)
            && catalog.journals.get(stream) == Some(state)
            && !catalog
                .named_for(&self.session)
                .iter()
                .any(|(other, _)| may_hold_more(other) || other.may_succeed(stream))
            && transcript.resume(place)?;
        Ok(is_open.then(|| Target { stream: stream.clone(), state: Some(*state) }))
    }

    /// Compares the transcript in full with each stream of its session.
    fn compare(&mut self, transcript: &mut Transcript<'_>, started: &[StreamId]) -> Result<Plan> {
        let Pass { record, writer, catalog, .. } = self.pass;
        let mut streams = crate::snapshot::streams::streams_of(&record, &self.session, catalog)?;
        let own_session =
            |stream: &&StreamId| stream.place_under(&self.session.stream_source).is_some();
        streams.extend(started.iter().filter(own_session).cloned());
        streams.sort_by_key(|stream| !writer.owner.owns(stream));
        let mut journals = Vec::new();
        for stream in streams {
            journals.extend(record.storage.journal(&stream)?.map(|journal| (stream, journal)));
        }
        journals.iter().try_for_each(|(_, journal)| self.bar_hidden_lines(journal))?;

        let mut best: Option<(Target, Place)> = None;
        for (stream, journal) in journals {
            let is_own = writer.owner.owns(&stream);
            match self.fit(transcript, &stream, &journal) {
                Ok(Fit::Differs) => {}
                Ok(Fit::Within) => return Ok(Plan::Done(State::Within(stream, journal.state))),
                Ok(Fit::Continues { ts }) => {
                    let mut place = transcript.place.clone();
                    place.ts = ts;
                    let holds_all = self.has_only_barred_lines_left(transcript)?;
                    if is_own
                        && (holds_all
                            || best.as_ref().is_none_or(|(_, best)| place.lines > best.lines))
                    {
                        best = Some((Target { stream, state: Some(journal.state) }, place));
                    } else if holds_all && place.lines > 0 {
                        return Ok(Plan::Done(State::Within(stream, journal.state)));
                    }
                    if is_own && holds_all {
                        break;
                    }
                }
                // Damage in another owner's stream is no reason to leave ours behind.
                Err(error) if !is_own && error.code() == Code::CorruptJournal => {}
                Err(error) => return Err(error),
            }
        }
        let (target, place) = match best {
            Some(best) => best,
            None => (Target { stream: self.unused_stream()?, state: None }, Place::default()),
        };
        if !transcript.resume(&place)? {
            bail!(Diverged, "the transcript was rewritten while it was being read");
        }
        Ok(Plan::Append(target))
    }

    fn fit(
        &self,
        transcript: &mut Transcript<'_>,
        stream: &StreamId,
        journal: &Journal,
    ) -> Result<Fit> {
        transcript.rewind();
        let is_forgotten = |hole: turnrecord_core::plan::capture::Hole<'_>| {
            let line = RawLine::new(hole.bytes);
            let stamp = line.stamp();
            let core = self.session.core(
                stream.owner(),
                hole.number,
                stamp.as_deref().unwrap_or(hole.carried_ts),
                &line,
            );
            hole.bytes.trim_ascii().is_empty()
                || self.is_barred(hole.bytes)
                || self.is_tombstoned(&core)
        };
        let mut lines = journal.lines();
        let fit = turnrecord_core::plan::capture::compare(transcript, &mut lines, is_forgotten);
        fit.map_err(|error| {
            if error.code() == Code::CorruptJournal {
                journal.damage(lines.offset())
            } else {
                error
            }
        })
    }

    /// A tombstone that names only an id bars that turn's line too, under any number.
    fn bar_hidden_lines(&mut self, journal: &Journal) -> Result<()> {
        let mut lines = journal.lines();
        while self.tombstones.has_bare_claims()
            && let Some(line) = lines.next()?
        {
            let hidden = crate::snapshot::hidden_turn(line.bytes, self.tombstones);
            self.barred.extend(hidden.as_ref().and_then(line_key).map(|(_, digest)| digest));
        }
        Ok(())
    }

    fn is_barred(&self, line: &[u8]) -> bool {
        !self.barred.is_empty() && self.barred.contains(&Digest::of(line))
    }

    fn has_only_barred_lines_left(&self, transcript: &mut Transcript<'_>) -> Result<bool> {
        while let Some(line) = transcript.next_line()? {
            if !self.is_barred(line) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The first revision that no stream, of any generation, has taken.
    fn unused_stream(&self) -> Result<StreamId> {
        let Pass { record, writer, catalog, .. } = self.pass;
        let ours = crate::snapshot::streams::streams_of(&record, &self.session, catalog)?
            .into_iter()
            .filter(|stream| writer.owner.owns(stream));
        let latest =
            ours.filter_map(|stream| stream.place_under(&self.session.stream_source)).max();
        for revision in latest.map_or(1, |(revision, _)| revision + 1).. {
            let stream = self.session.stream(&writer.owner, revision)?;
            if record.layout.journal_path(&stream).symlink_metadata().is_err() {
                return Ok(stream);
            }
        }
        unreachable!("a folder holds fewer streams than there are revisions")
    }

    fn append(&mut self, transcript: &mut Transcript<'_>, target: Target) -> Result<State> {
        let had_lines = transcript.place.lines;
        if !transcript.find_first_stamp()? {
            return Ok(if transcript.place.lines > had_lines { State::Held } else { State::Empty });
        }
        let mut appender = None;
        let outcome = self.append_lines(transcript, &target, &mut appender);
        // The lines before one that failed are kept.
        let state = appender
            .map(Appender::finish)
            .transpose()?
            .map(|(state, _lock)| state)
            .or(target.state);
        outcome?;
        Ok(state.map_or(State::Empty, |state| {
            State::At(target.stream, state, transcript.place.clone())
        }))
    }

    fn append_lines(
        &mut self,
        transcript: &mut Transcript<'_>,
        target: &Target,
        appender: &mut Option<Appender>,
    ) -> Result<()> {
        let Pass { record, writer, .. } = self.pass;
        let owner = writer.owner.as_str();
        while let Some(next) = transcript.next_stamped()? {
            let core = self.session.core(owner, next.number, next.ts, &next.line);
            if self.is_barred(next.bytes) || self.is_tombstoned(&core) {
                continue;
            }
            next.line.object().map(|bytes| record.storage.put_object(bytes)).transpose()?;
            let appender = match appender {
                Some(appender) => appender,
                None => appender.insert(self.open_appender(target)?),
            };
            appender.append(|buffer| turn::write_line(&core, writer.key.as_ref(), buffer))?;
            self.appended += 1;
        }
        Ok(())
    }

    /// Catches what no digest bars: a blank line, or a turn that another program tombstoned.
    fn is_tombstoned(&self, core: &Json<'_>) -> bool {
        let speaker = core["from"].as_str().unwrap_or_default();
        self.tombstones.has_bare_claims()
            && turn::turn_id(core).is_ok_and(|id| self.tombstones.hides_id(id, speaker))
    }

    fn open_appender(&self, target: &Target) -> Result<Appender> {
        let lock = self.pass.record.storage.lock_stream(&target.stream)?;
        let journal = self.pass.record.storage.journal(&target.stream)?;
        if journal.as_ref().map(|journal| journal.state) != target.state {
            return Err(error!(
                Diverged,
                "another program wrote stream {} during the pass", target.stream
            ));
        }
        Appender::new(lock, journal.as_ref(), &self.pass.unsynced)
    }
}
