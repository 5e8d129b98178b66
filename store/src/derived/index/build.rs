//! Turns new journal lines into segments. Each thread reads, parses and indexes its own pieces.

use std::collections::BTreeMap;
use std::ops::Range;

use tantivy::Index;
use turnrecord_core::harness::Kept;
use turnrecord_core::turn::damage::Tail;
use turnrecord_core::{Error, Json, Result, StreamId, error, set_aside};

use super::engine::{self, SegmentBuilder};
use super::extract::{Extraction, Reading};
use super::manifest::{Indexed, Manifest};
use super::segment_directory::SegmentDirectory;
use super::summary::Summary;
use crate::parallel::{Queue, parallel_map, workers_for};
use crate::progress::Progress;
use crate::storage::{Catalog, Position, Storage, pieces};

/// What the documents of the segments being built may take, over all threads.
const MEMORY: usize = 44 << 20;
/// A line longer than this gives up its buffer once it is parsed, and gets smaller segments.
const LONG_LINE: usize = 4 << 20;
/// A backlog is committed in rounds of about this size, so that a kill loses little work.
const ROUND_BYTES: u64 = 1 << 30;
/// Less than this is not worth a second thread and a second segment.
const BYTES_PER_WORKER: u64 = 1 << 20;

/// A journal's entry as it will be, less the summary of the lines in `range`.
struct Backlog<'c> {
    stream: &'c StreamId,
    indexed: Indexed,
    range: Range<u64>,
}

impl Backlog<'_> {
    fn bytes(&self) -> u64 {
        self.range.end - self.range.start
    }
}

/// Brings `manifest` up to `catalog`, calling `commit` after each round.
pub fn catch_up(
    storage: &Storage,
    catalog: &Catalog,
    directory: &SegmentDirectory,
    manifest: &mut Manifest,
    commit: impl Fn(&mut Manifest) -> Result<()>,
    progress: &Progress,
) -> Result<()> {
    if manifest.covers(catalog) {
        return Ok(());
    }
    let backlogs = plan(storage, catalog, manifest)?;
    progress.begin("index", backlogs.iter().map(Backlog::bytes).sum());
    let index = engine::open(directory, &[])?;
    let (mut round, mut bytes) = (Vec::new(), 0);
    for backlog in backlogs {
        if bytes >= ROUND_BYTES {
            index_round(storage, &index, std::mem::take(&mut round), manifest, progress)?;
            commit(manifest)?;
            bytes = 0;
        }
        bytes += backlog.bytes();
        round.push(backlog);
    }
    index_round(storage, &index, round, manifest, progress)?;
    commit(manifest)
}

fn changed(stream: &StreamId) -> Error {
    error!(Changed, "stream {stream} was compacted or mended while it was being indexed")
}

/// A journal as it is now, beside what the manifest has of it.
struct Look {
    position: Position,
    has_damaged_tail: bool,
    /// Whether what is indexed of it still holds.
    continues: bool,
}

fn look_at(storage: &Storage, stream: &StreamId, known: Option<&Indexed>) -> Result<Look> {
    let journal = storage.journal(stream)?.ok_or_else(|| changed(stream))?;
    let continues = match known {
        Some(known) if known.summary.damage.is_none() => journal.continues(&known.position)?,
        _ => false,
    };
    Ok(Look {
        position: journal.position()?,
        has_damaged_tail: journal.tail()? == Some(Tail::Damaged),
        continues,
    })
}

/// Finds what is new, and drops from `manifest` the journals that have gone or were rewritten.
fn plan<'c>(
    storage: &Storage,
    catalog: &'c Catalog,
    manifest: &mut Manifest,
) -> Result<Vec<Backlog<'c>>> {
    // Another process may have indexed a journal that is newer than the catalog.
    manifest.journals.retain(|stream, _| {
        catalog.journals.contains_key(stream)
            || (storage.is_taken(stream) && !catalog.irregular.contains_key(stream))
    });
    let mut stale = Vec::new();
    for (stream, state) in &catalog.journals {
        if manifest.journals.get(stream).is_none_or(|known| known.position.state != *state) {
            stale.push(stream);
        }
    }
    let looks =
        parallel_map(&stale, |stream| look_at(storage, stream, manifest.journals.get(*stream)));
    let mut backlogs = Vec::new();
    for (stream, look) in stale.into_iter().zip(looks) {
        let Some(Look { position, has_damaged_tail, continues }) =
            set_aside(look, stream, &mut manifest.unreadable)?
        else {
            continue;
        };
        let (start, number, summary) = match manifest.journals.get(stream) {
            Some(known) if continues => (known.position.end, known.number, known.summary.clone()),
            _ => {
                manifest.journals.remove(stream);
                manifest.next_number += 1;
                (0, manifest.next_number, Summary::default())
            }
        };
        let indexed = Indexed { number, position, has_damaged_tail, summary };
        backlogs.push(Backlog { stream, indexed, range: start..position.end });
    }
    Ok(backlogs)
}

fn index_round(
    storage: &Storage,
    index: &Index,
    mut round: Vec<Backlog<'_>>,
    manifest: &mut Manifest,
    progress: &Progress,
) -> Result<()> {
    let bytes: u64 = round.iter().map(Backlog::bytes).sum();
    let mut work = Vec::new();
    for (place, backlog) in round.iter().enumerate() {
        work.extend(pieces(backlog.range.clone()).map(|piece| (place, piece)));
    }
    let workers = workers_for(work.len().min((bytes / BYTES_PER_WORKER) as usize));
    let shares = Queue::run(&work, workers, |queue| {
        let mut builder = SegmentBuilder::new(index);
        let mut summaries = Vec::new();
        while let Some((position, (place, piece))) = queue.take() {
            summaries.push((
                position,
                index_piece(
                    storage,
                    &round[*place],
                    piece,
                    (&mut builder, MEMORY / workers),
                    progress,
                )?,
            ));
        }
        Ok::<_, Error>((builder.finish()?, summaries))
    });
    let mut summaries = BTreeMap::new();
    for share in shares {
        let (segments, of_pieces) = share?;
        manifest.segments.extend(segments);
        summaries.extend(of_pieces);
    }
    for (position, summary) in summaries {
        round[work[position].0].indexed.summary.extend(summary);
    }
    manifest
        .journals
        .extend(round.into_iter().map(|backlog| (backlog.stream.clone(), backlog.indexed)));
    Ok(())
}

fn index_piece(
    storage: &Storage,
    backlog: &Backlog<'_>,
    piece: &Range<u64>,
    (builder, budget): (&mut SegmentBuilder<'_>, usize),
    progress: &Progress,
) -> Result<Summary> {
    let journal = match storage.journal_up_to(backlog.stream, backlog.range.end)? {
        Some(journal) if journal.continues(&backlog.indexed.position)? => journal,
        _ => return Err(changed(backlog.stream)),
    };
    let mut extraction = Extraction::of_journal(backlog.indexed.number, backlog.stream);
    let mut lines = journal.lines_in(piece)?;
    while let Some(line) = lines.next()? {
        progress.advance(line.length())?;
        let (offset, length) = (line.offset, line.bytes.len());
        match Reading::of(line.bytes) {
            // So that a huge line never stands in memory beside all that is made of it.
            Reading::Turn(turn, id) if length > LONG_LINE => {
                let turn = turn.into_owned();
                lines.release();
                let budget = budget.min(LONG_LINE.max(length / 8));
                extraction.add_turn((&turn, id), (offset, None), |document| {
                    builder.add(document, budget)
                })?;
            }
            Reading::Turn(turn, id) => {
                let output = read_output(storage, &turn, &mut extraction.summary);
                // As for a long line, memory follows the size of the text.
                let long = output.as_ref().map(String::len).filter(|length| *length > LONG_LINE);
                let budget = long.map_or(budget, |length| budget.min(LONG_LINE.max(length / 8)));
                extraction.add_turn((&turn, id), (offset, output.as_deref()), |document| {
                    progress.check()?;
                    builder.add(document, budget)
                })?;
            }
            Reading::Opaque => extraction.summary.has_others = true,
            Reading::Damaged => {
                extraction.summary.damage = extraction.summary.damage.or(Some(offset))
            }
        }
    }
    extraction.finish(|document| builder.add(document, budget))
}

/// The text of the tool output that `turn` names. If its object cannot be read, `summary` notes
/// that, so that the journal is indexed again once the object has arrived or been mended.
fn read_output(storage: &Storage, turn: &Json<'_>, summary: &mut Summary) -> Option<String> {
    let object = Kept::searched_object(turn)?;
    let state = storage.object_state(object);
    storage.object_text(object).inspect_err(|_| summary.unread_outputs.push((object.0, state))).ok()
}
