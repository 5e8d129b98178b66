//! Mends a damaged journal in place, with the same ids, from a transcript or a sound copy.

use std::collections::BTreeSet;

use turnrecord_core::harness::Session;
use turnrecord_core::plan::repair::Gap;
use turnrecord_core::trust::tombstone::{Tombstones, line_key};
use turnrecord_core::turn::journal;
use turnrecord_core::{Digest, Problem, Result, StreamId, Turn, set_aside, turn};

use crate::Progress;
use crate::config::Writer;
use crate::fs::{At as _, Draft, Unsynced};
use crate::ops::capture::{Transcript, TranscriptFile, discover};
use crate::storage::journal::Journal;
use crate::store::Store;
use crate::transaction::Appender;

/// Returns what was done, and what could not be. The caller holds the root's lock.
pub(crate) fn repair(
    store: &Store,
    streams: &BTreeSet<StreamId>,
    progress: &Progress,
) -> Result<(Vec<String>, Vec<Problem>)> {
    let (writer, tombstones) =
        (store.settings.writer()?, crate::snapshot::streams::tombstones(&store, progress)?);
    let transcripts = discover(
        &store.settings.environment,
        &store.settings.environment.transcript_roots()?,
        &store.settings.ignore()?,
    )?
    .files;
    let (mut done, mut problems) = (Vec::new(), Vec::new());
    for stream in streams {
        let outcome = crate::ops::repair::repair_stream(
            &store,
            stream,
            &writer,
            &transcripts,
            &tombstones,
            &mut done,
            progress,
        );
        set_aside(outcome, stream, &mut problems)?;
    }
    Ok((done, problems))
}

fn repair_stream(
    store: &Store,
    stream: &StreamId,
    writer: &Writer,
    transcripts: &[TranscriptFile],
    tombstones: &Tombstones,
    done: &mut Vec<String>,
    progress: &Progress,
) -> Result<()> {
    let is_own = writer.owner.owns(stream);
    let session_of = |file: &TranscriptFile| {
        Some(file.session())
            .filter(|session| is_own && stream.place_under(&session.stream_source).is_some())
    };
    for (file, session) in transcripts.iter().filter_map(|file| Some((file, session_of(file)?))) {
        let projected = crate::ops::repair::project_transcript(
            &store, file, &session, writer, tombstones, progress,
        )?;
        if crate::ops::repair::mend(&store, stream, &projected, tombstones, progress)? {
            done.push(format!("{stream}: mended from {}", file.path.display()));
        }
    }
    for file in store.storage.side_files()?.iter().filter(|file| file.stream == *stream) {
        if Journal::open(&file.path)?
            .map(|copy| crate::ops::repair::mend(&store, stream, &copy, tombstones, progress))
            .transpose()?
            == Some(true)
        {
            done.push(format!("{stream}: mended from {}", file.path.display()));
        }
    }
    if !is_own {
        return Ok(());
    }
    let lock = store.storage.lock_stream(stream)?;
    let Some(journal) = store.storage.journal(stream)? else { return Ok(()) };
    let lost = identities(&journal, progress)?.iter().filter(|id| id.is_none()).count();
    if lost > 0 {
        crate::ops::repair::quarantine(&store, stream, &journal, "damaged")?;
        let next = crate::transaction::generations::write_next_generation(
            &store,
            lock,
            &journal,
            |line| Ok(journal::identity(line.bytes).is_some()),
            progress,
        )?;
        done.push(format!("{stream}: goes on as {next} without {lost} damaged lines; the old journal is in quarantine"));
    } else if journal.is_torn() {
        crate::ops::repair::quarantine(&store, stream, &journal, "torn")?;
        let unsynced = Unsynced::default();
        Appender::new(lock, Some(&journal), &unsynced)?.finish()?;
        unsynced.sync()?;
        done.push(format!("{stream}: removed a torn last line"));
    }
    Ok(())
}

/// The journal that capturing `file` would give, in a file with no name. Its objects are
/// stored again, which mends them too.
fn project_transcript(
    store: &Store,
    file: &TranscriptFile,
    session: &Session,
    writer: &Writer,
    tombstones: &Tombstones,
    progress: &Progress,
) -> Result<Journal> {
    Journal::temporary(store.layout.root(), |out| {
        let (mut transcript, mut line) = (Transcript::open(file, progress)?, Vec::new());
        let (is_stamped, barred) =
            (transcript.find_first_stamp()?, tombstones.barred_lines(&session.thread));
        while is_stamped && let Some(next) = transcript.next_stamped()? {
            line.clear();
            turn::write_line(
                &session.core(writer.owner.as_str(), next.number, next.ts, &next.line),
                writer.key.as_ref(),
                &mut line,
            )?;
            out.write_all(&line).at(store.layout.root())?;
            next.line
                .object()
                .filter(|bytes| !barred.contains(&Digest::of(bytes)))
                .map(|bytes| store.storage.put_object(bytes))
                .transpose()?;
        }
        Ok(())
    })
}

/// Replaces those damaged lines of `stream` that `other` can stand in for. The damaged file
/// goes to quarantine. Returns whether anything changed.
pub(crate) fn mend(
    store: &Store,
    stream: &StreamId,
    other: &Journal,
    tombstones: &Tombstones,
    progress: &Progress,
) -> Result<bool> {
    let mut lock = store.storage.lock_stream(stream)?;
    let Some(journal) = store.storage.journal(stream)? else { return Ok(false) };
    let mut gaps = turnrecord_core::plan::repair::plan_mending(
        &identities(&journal, progress)?,
        &identities(other, progress)?,
    );
    gaps.retain(|gap| gap.fill.is_some());
    if gaps.is_empty() {
        return Ok(false);
    }
    let mut draft = Draft::of(journal.path())?;
    let (mut ours, mut theirs) = (journal.lines(), other.lines());
    let (mut gaps, mut their_place) = (gaps.iter().peekable(), 0);
    for place in 0.. {
        let Some(line) = ours.next()? else { break };
        lock.refresh()?;
        let Some(Gap { damaged, fill: Some(fill) }) =
            gaps.peek().filter(|gap| gap.damaged.contains(&place))
        else {
            draft.write_line(line.bytes)?;
            continue;
        };
        if place + 1 < damaged.end {
            continue;
        }
        if fill.start < their_place {
            (theirs, their_place) = (other.lines(), 0);
        }
        while their_place < fill.end
            && let Some(line) = theirs.next()?
        {
            // Where the counts differ, the surplus is what had been forgotten and left out.
            let was_left_out = fill.len() != damaged.len() && is_forgotten(line.bytes, tombstones);
            if fill.contains(&their_place) && !was_left_out {
                draft.write_line(line.bytes)?;
            }
            their_place += 1;
        }
        gaps.next();
    }
    crate::ops::repair::quarantine(&store, stream, &journal, "damaged")?;
    draft.replace()?;
    // Offsets may have moved, or text changed under an unchanged tail.
    store.derived.drop_ledger()?;
    store.derived.forget_indexed(stream, progress).map(|()| true)
}

/// Keeps a copy of `journal`, torn tail and all, unless this very content is kept already.
fn quarantine(store: &Store, stream: &StreamId, journal: &Journal, why: &str) -> Result<()> {
    let position = Digest::of(format!("{:?}", journal.position()?).as_bytes());
    crate::ops::repair::quarantine_as(
        &store,
        stream,
        journal,
        &format!("{why}-{:.16}.jsonl", position.to_string()),
    )
}

/// Copies `source` to `name` in the stream's quarantine, unless that name is taken.
pub(crate) fn quarantine_as(
    store: &Store,
    stream: &StreamId,
    source: &Journal,
    name: &str,
) -> Result<()> {
    let folder = store.layout.quarantine_folder().join(stream.as_str());
    let path = folder.join(name);
    if folder.is_symlink() {
        return Err(crate::fs::not_regular(&folder));
    }
    if path.exists() {
        return Ok(());
    }
    let mut draft = Draft::of(&path)?;
    source.copy_to(&mut draft).at(&path)?;
    draft.replace()
}

fn identities(journal: &Journal, progress: &Progress) -> Result<Vec<Option<Digest>>> {
    let (mut lines, mut identities) = (journal.lines(), Vec::new());
    while let Some(line) = lines.next()? {
        progress.check()?;
        identities.push(journal::identity(line.bytes));
    }
    Ok(identities)
}

fn is_forgotten(line: &[u8], tombstones: &Tombstones) -> bool {
    Turn::parse(line).is_ok_and(|turn| {
        turnrecord_core::trust::is_erasable(&turn, tombstones)
            || line_key(&turn)
                .is_some_and(|(thread, digest)| tombstones.barred_lines(thread).contains(&digest))
    })
}
