//! Turns new journal lines into segments. Each thread reads, parses and indexes its own pieces.

use std::collections::BTreeMap;
use std::ops::Range;

use tantivy::indexer::{AddOperation, SegmentWriter};
use tantivy::{Index, TantivyDocument};
use turnrecord_core::conversation::Part;
use turnrecord_core::harness::Content;
use turnrecord_core::turn::journal;
use turnrecord_core::{Json, Kind, Result, StreamId, set_aside, time};

use super::failure;
use super::manifest::{Indexed, Manifest, Segment, Summary};
use super::schema::{self, ID, JOURNAL, OFFSET, PART, TAGS, TEXT, TIME, Tag, id_key};
use super::segment_directory::SegmentDirectory;
use crate::Progress;
use crate::derived::Derived;
use crate::parallel::{Queue, parallel_map, workers_for};
use crate::storage::catalog::Catalog;
use crate::storage::journal::pieces;
use crate::storage::lines::Line;

/// What the segments being built may take, over all threads.
const MEMORY: usize = 64 << 20;
/// Tantivy sizes its table of terms from this, and grows it. A small one stays in cache.
const FIRST_TABLE_BUDGET: usize = 1 << 20;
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

/// Brings `manifest` up to `catalog`, calling `commit` after each round.
pub fn catch_up(
    record: &Derived,
    catalog: &Catalog,
    directory: &SegmentDirectory,
    manifest: &mut Manifest,
    commit: impl Fn(&mut Manifest) -> Result<()>,
    progress: &Progress,
) -> Result<()> {
    if manifest.covers(catalog) {
        return Ok(());
    }
    let backlogs = plan(record, catalog, manifest)?;
    progress.begin("index", backlogs.iter().map(Backlog::bytes).sum());
    let index = schema::open(directory, &[])?;
    let mut backlogs = backlogs.into_iter().peekable();
    loop {
        let mut bytes = 0;
        let round: Vec<_> = std::iter::from_fn(|| {
            backlogs.next_if(|_| bytes < ROUND_BYTES).inspect(|next| bytes += next.bytes())
        })
        .collect();
        index_round(record, &index, round, manifest, progress)?;
        commit(manifest)?;
        if backlogs.peek().is_none() {
            return Ok(());
        }
    }
}

impl Backlog<'_> {
    fn bytes(&self) -> u64 {
        self.range.end - self.range.start
    }
}

/// Finds what is new, and drops from `manifest` the journals that have gone or were rewritten.
fn plan<'c>(
    record: &Derived,
    catalog: &'c Catalog,
    manifest: &mut Manifest,
) -> Result<Vec<Backlog<'c>>> {
    // Another process may have indexed a journal that is newer than the catalog.
    manifest.journals.retain(|stream, _| {
        catalog.journals.contains_key(stream) || record.layout.journal_path(stream).exists()
    });
    let is_stale = |(stream, state): &(&StreamId, &_)| {
        manifest.journals.get(*stream).is_none_or(|known| known.position.state != **state)
    };
    let stale: Vec<_> =
        catalog.journals.iter().filter(is_stale).map(|(stream, _)| stream).collect();
    let looks = parallel_map(&stale, |stream| {
        let Some(journal) = record.storage.journal(stream)? else { return Ok(None) };
        let known = manifest.journals.get(*stream).filter(|known| known.summary.damage.is_none());
        let continues = known.map(|known| journal.continues(&known.position)).transpose()?;
        Ok(Some((journal.position()?, continues == Some(true))))
    });
    let mut backlogs = Vec::new();
    for (stream, look) in stale.into_iter().zip(looks) {
        let Some((position, continues)) =
            set_aside(look, stream, &mut manifest.unreadable)?.flatten()
        else {
            continue;
        };
        let (start, indexed) = match manifest.journals.get(stream).filter(|_| continues) {
            Some(known) => (known.position.end, Indexed { position, ..known.clone() }),
            None => {
                manifest.journals.remove(stream);
                manifest.next_number += 1;
                (0, Indexed { number: manifest.next_number, position, summary: Summary::default() })
            }
        };
        backlogs.push(Backlog { stream, indexed, range: start..position.end });
    }
    Ok(backlogs)
}

fn index_round(
    record: &Derived,
    index: &Index,
    mut round: Vec<Backlog<'_>>,
    manifest: &mut Manifest,
    progress: &Progress,
) -> Result<()> {
    let bytes: u64 = round.iter().map(Backlog::bytes).sum();
    let of_backlog = |(place, backlog): (usize, &Backlog<'_>)| {
        pieces(backlog.range.clone()).map(move |piece| (place, piece))
    };
    let pieces: Vec<_> = round.iter().enumerate().flat_map(of_backlog).collect();
    let workers = workers_for(pieces.len().min((bytes / BYTES_PER_WORKER) as usize));
    let shares = Queue::run(&pieces, workers, |queue| {
        let mut indexer =
            Indexer { index, budget: MEMORY / workers, open: None, finished: Vec::new() };
        let mut summaries = Vec::new();
        while let Some((position, (place, piece))) = queue.take() {
            summaries.push((position, indexer.add_piece(record, &round[*place], piece, progress)?));
        }
        indexer.finish_segment().map(|()| (indexer.finished, summaries))
    });
    let mut summaries = BTreeMap::new();
    for share in shares {
        let (segments, of_pieces) = share?;
        manifest.segments.extend(segments);
        summaries.extend(of_pieces);
    }
    for (position, summary) in summaries {
        round[pieces[position].0].indexed.summary.extend(summary);
    }
    manifest
        .journals
        .extend(round.into_iter().map(|backlog| (backlog.stream.clone(), backlog.indexed)));
    Ok(())
}

struct Indexer<'i> {
    index: &'i Index,
    budget: usize,
    open: Option<(String, SegmentWriter)>,
    finished: Vec<Segment>,
}

impl Indexer<'_> {
    fn add_piece(
        &mut self,
        record: &Derived,
        backlog: &Backlog<'_>,
        piece: &Range<u64>,
        progress: &Progress,
    ) -> Result<Summary> {
        let mut summary = Summary::default();
        let Some(journal) = record.storage.journal(backlog.stream)? else { return Ok(summary) };
        let mut lines = journal.lines_in(piece)?;
        while let Some(line) = lines.next()? {
            progress.advance(line.length())?;
            // Ids are checked when a turn is served, so none is computed here.
            match Json::parse_bytes(line.bytes) {
                Ok(turn) if turn.is_object() => {
                    self.add_turn(&turn, line, backlog, &mut summary)?
                }
                _ if journal::is_whole(line.bytes) => {}
                _ => summary.damage = summary.damage.or(Some(line.offset)),
            }
        }
        Ok(summary)
    }

    fn add_turn(
        &mut self,
        turn: &Json<'_>,
        line: Line<'_>,
        backlog: &Backlog<'_>,
        summary: &mut Summary,
    ) -> Result<()> {
        let Some(id) = journal::claimed_id(turn)
            .filter(|_| turn["v"].as_int().is_none_or(|version| version <= 1))
        else {
            return Ok(());
        };
        let content = Content::of(turn);
        let instant =
            turn["ts"].as_str().and_then(time::instant).map(|instant| instant.as_microsecond());
        summary.turns += 1;
        summary.has_tombstones |= Kind::of(turn) == Kind::Tombstone;
        summary.latest = summary.latest.max(instant);
        if Kind::of(turn) == Kind::Session {
            summary.session =
                summary.session.take().or_else(|| turn["thread"].as_str().map(str::to_owned));
            summary.folder =
                summary.folder.take().or_else(|| content.working_folder().map(str::to_owned));
            summary.prompt = summary.prompt.or_else(|| content.prompt().map(|_| line.offset));
            summary.title = content.title().map(|_| line.offset).or(summary.title);
        }

        let parts = content.parts();
        for number in 0..parts.len().max(1) {
            let part: Option<&Part<'_>> = parts.get(number);
            let mut document =
                TantivyDocument::with_capacity(part.map_or(0, |part| part.text.len()) + 256);
            let tags = [
                (Tag::Kind, &turn["kind"]),
                (Tag::From, &turn["from"]),
                (Tag::Source, &turn["provenance"]["source"]),
            ];
            let tags =
                tags.into_iter().filter(|_| part.is_some()).chain([(Tag::Thread, &turn["thread"])]);
            for (tag, value) in tags
                .filter_map(|(tag, value)| Some((tag, value.as_str()?)))
                .chain(part.map(|part| (Tag::Role, part.role.name())))
            {
                document.add_text(TAGS, tag.with(value));
            }
            if let Some(part) = part {
                document.add_text(TEXT, &part.text);
            }
            if number == 0 {
                document.add_u64(ID, id_key(id));
            }
            document.add_u64(JOURNAL, backlog.indexed.number);
            document.add_u64(OFFSET, line.offset);
            document.add_u64(PART, number as u64);
            document.add_i64(TIME, instant.unwrap_or_default());
            self.add_document(document)?;
            summary.docs += 1;
        }
        Ok(())
    }

    fn add_document(&mut self, document: TantivyDocument) -> Result<()> {
        let (_, writer) = match &mut self.open {
            Some(open) => open,
            None => {
                let segment = self.index.new_segment();
                let id = segment.id().uuid_string();
                self.open.insert((
                    id,
                    SegmentWriter::for_segment(FIRST_TABLE_BUDGET, segment).map_err(failure)?,
                ))
            }
        };
        writer.add_document(AddOperation { opstamp: 0, document }).map_err(failure)?;
        if writer.mem_usage() > self.budget { self.finish_segment() } else { Ok(()) }
    }

    fn finish_segment(&mut self) -> Result<()> {
        if let Some((id, writer)) = self.open.take() {
            self.finished.push(Segment { id, docs: writer.max_doc(), files: Vec::new() });
            writer.finalize().map_err(failure)?;
        }
        Ok(())
    }
}
