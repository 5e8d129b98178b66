//! Finds what came after it was forgotten, and cannot be known from one turn alone.
//!
//! Another machine may capture a fork, or store a credential, before the tombstone reaches it. Most
//! such turns are hidden as they are read. But a Codex line with no id is a copy only by its
//! transcript's headers, and an object must be read to be judged, as must an earlier copy of a
//! transcript. So compaction looks for those.

use turnrecord_core::harness::Session;
use turnrecord_core::plan::erase::claim_against;
use turnrecord_core::plan::forget::in_bulk;
use turnrecord_core::trust::{Claim, Fork, Secret};
use turnrecord_core::turn::line::SessionLine;
use turnrecord_core::{Json, Problem, Result, StreamId, Turn, set_aside};

use super::scanning::file_holds;
use crate::config::Writer;
use crate::parallel::parallel_map;
use crate::snapshot::Snapshot;
use crate::transaction::Transaction;

/// Writes the tombstones that name them.
pub fn forget_latecomers(
    transaction: &Transaction<'_>,
    snapshot: &Snapshot<'_>,
    problems: &mut Vec<Problem>,
) -> Result<()> {
    let (writer, tombstones) = (transaction.writer()?, snapshot.tombstones()?);
    let mut claims = against_objects(snapshot, writer, problems)?;
    if tombstones.names_forks() {
        let streams = snapshot.catalog.journals.keys();
        let streams =
            Vec::from_iter(streams.filter(|stream| stream.source().starts_with("codex.")));
        let found = parallel_map(&streams, |stream| against_copies(snapshot, writer, stream));
        for (stream, outcome) in streams.iter().zip(found) {
            claims.extend(set_aside(outcome, stream, problems)?.into_iter().flatten());
        }
    }
    claims.retain(|claim| !tombstones.has_claimed(claim));
    transaction.write_tombstones(&in_bulk(claims), None)
}

/// The claims against the earlier copies of transcripts that have an erased line.
pub fn against_earlier_copies(
    snapshot: &Snapshot<'_>,
    writer: &Writer,
    problems: &mut Vec<Problem>,
) -> Result<Vec<Claim>> {
    let (tombstones, mut reader) = (snapshot.tombstones()?, snapshot.turn_reader());
    let mut claims = Vec::new();
    if tombstones.is_empty() {
        return Ok(claims);
    }
    for (thread, turns) in &snapshot.kept_files()?.turns {
        let Some(session) = Session::from_thread(thread) else { continue };
        for file in turns {
            snapshot.progress.check()?;
            if set_aside(snapshot.is_erased_copy(&session, file), thread, problems)? == Some(true)
                && let turn = reader.turn_at(&file.stream, file.offset)?
                && !tombstones.erases(&turn)
            {
                let names = (&writer.owner, writer.record_owner.as_str());
                claims.push(claim_against(&turn, &file.stream, names));
            }
        }
    }
    Ok(claims)
}

/// The claims against the objects that hold a forgotten credential.
fn against_objects(
    snapshot: &Snapshot<'_>,
    writer: &Writer,
    problems: &mut Vec<Problem>,
) -> Result<Vec<Claim>> {
    let claims = snapshot.tombstones()?.erasing_claims();
    let digests = Vec::from_iter(claims.flat_map(|claim| &claim.credentials).copied());
    if digests.is_empty() {
        return Ok(Vec::new());
    }
    let (secret, files) = (Secret::of_credentials(digests), snapshot.store.storage.object_files()?);
    let answers = parallel_map(&files, |file| file_holds(&file.path, &secret, snapshot.progress));
    let mut claims = Vec::new();
    for (file, holds_it) in files.iter().zip(answers) {
        if set_aside(holds_it, file.path.display(), problems)? == Some(true) {
            claims.extend(file.named.map(|object| Claim::against_object(object, &writer.owner)));
        }
    }
    Ok(claims)
}

/// The claims against the lines that `stream`, if it is a fork's, has copied from forgotten ones.
fn against_copies(
    snapshot: &Snapshot<'_>,
    writer: &Writer,
    stream: &StreamId,
) -> Result<Vec<Claim>> {
    let (tombstones, journal) = (snapshot.tombstones()?, snapshot.journal(stream)?);
    let (mut fork, mut is_in_headers, mut claims) = (Fork::default(), true, Vec::new());
    let mut lines = journal.lines();
    while (is_in_headers || fork.has_original())
        && let Some(stored) = lines.next()?
    {
        snapshot.progress.check()?;
        let json = Json::parse_bytes(stored.bytes).unwrap_or_default();
        let Some(line) = SessionLine::of(&json) else { continue };
        if is_in_headers {
            let session = json["thread"].as_str().and_then(Session::from_thread);
            is_in_headers = session.is_some_and(|session| fork.add_header(&session, line.text));
        }
        if tombstones.bars_copy(line.text, &fork)
            && let Ok(turn) = Turn::accept(json)
            && !tombstones.erases(&turn)
        {
            claims.push(claim_against(&turn, stream, (&writer.owner, &writer.record_owner)));
        }
    }
    Ok(claims)
}
