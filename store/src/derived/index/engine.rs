//! Every call into tantivy that its documentation does not promise.
//!
//! Tantivy's `IndexWriter` would bring a thread pool, lock files and a second commit point, so we
//! write and merge segments ourselves. Its version is pinned for that reason: check this file, and
//! no other, against its source when you raise it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use tantivy::directory::OwnedBytes;
use tantivy::fastfield::{AliveBitSet, write_alive_bitset};
use tantivy::index::SegmentId;
use tantivy::indexer::{AddOperation, SegmentWriter, merge_filtered_segments};
use tantivy::{BitSet, Directory as _, Index, IndexMeta, SegmentReader, TantivyDocument};
use turnrecord_core::{Error, Result, error};

use super::manifest::Segment;
use super::schema;
use super::segment_directory::SegmentDirectory;

/// Tantivy sizes its table of terms from this, and grows it. A small one stays in cache.
const FIRST_TABLE_BUDGET: usize = 1 << 20;

pub fn failure(cause: impl std::fmt::Display) -> Error {
    error!(Index, "search index: {cause}")
}

/// Runs calls into tantivy that read segments. It panics on some damage to them, and only such a
/// panic is taken for damage: one anywhere else is a bug, which rebuilding would hide.
pub fn reading_segments<T>(calls: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(calls)).unwrap_or_else(|_| Err(failure("a segment is damaged")))
}

/// A tantivy index made of `segments`. Its `meta.json` exists only in memory.
pub fn open(directory: &SegmentDirectory, segments: &[Segment]) -> Result<Index> {
    let mut meta = IndexMeta::with_schema(schema::schema());
    meta.index_settings.docstore_compress_dedicated_thread = false;
    let write = |meta: &IndexMeta| {
        directory.atomic_write(Path::new("meta.json"), &serde_json::to_vec(meta)?)
    };
    write(&meta).map_err(failure)?;
    let index = Index::open(directory.clone()).map_err(failure)?;
    schema::register_tokenizer(&index);
    for segment in segments {
        let id = SegmentId::from_uuid_string(&segment.id).map_err(failure)?;
        meta.segments.push(index.new_segment_meta(id, segment.docs));
    }
    write(&meta).map_err(failure)?;
    Ok(index)
}

/// Writes documents into segments, on the calling thread.
pub struct SegmentBuilder<'i> {
    index: &'i Index,
    /// The segment being written, with its id and the memory that it took while empty.
    open: Option<(SegmentWriter, String, usize)>,
    finished: Vec<Segment>,
}

impl<'i> SegmentBuilder<'i> {
    pub fn new(index: &'i Index) -> Self {
        Self { index, open: None, finished: Vec::new() }
    }

    /// Adds `document`, and finishes the segment if its documents now take more than `budget`.
    pub fn add(&mut self, document: TantivyDocument, budget: usize) -> Result<()> {
        let (writer, _, when_empty) = match &mut self.open {
            Some(open) => open,
            None => {
                let segment = self.index.new_segment();
                let id = segment.id().uuid_string();
                let writer =
                    SegmentWriter::for_segment(FIRST_TABLE_BUDGET, segment).map_err(failure)?;
                let when_empty = writer.mem_usage();
                self.open.insert((writer, id, when_empty))
            }
        };
        writer.add_document(AddOperation { opstamp: 0, document }).map_err(failure)?;
        if writer.mem_usage() > *when_empty + budget {
            self.finish_segment()?;
        }
        Ok(())
    }

    fn finish_segment(&mut self) -> Result<()> {
        if let Some((writer, id, _)) = self.open.take() {
            self.finished.push(Segment { id, docs: writer.max_doc(), files: Vec::new() });
            writer.finalize().map_err(failure)?;
        }
        Ok(())
    }

    /// The segments that were written.
    pub fn finish(mut self) -> Result<Vec<Segment>> {
        self.finish_segment()?;
        Ok(self.finished)
    }
}

/// One segment with those documents of `segments` whose journal's number `is_live`, or none if
/// there are no such documents.
pub fn merge(
    directory: &SegmentDirectory,
    segments: Vec<Segment>,
    is_live: impl Fn(u64) -> bool,
) -> Result<Vec<Segment>> {
    reading_segments(|| {
        let source = open(&directory.sibling(), &segments)?;
        let opened = source.searchable_segments().map_err(failure)?;
        let alive: tantivy::Result<Vec<_>> =
            opened.iter().map(|segment| live_docs(segment, &is_live)).collect();
        let alive = alive.map_err(failure)?;
        let live_docs: usize = alive.iter().map(AliveBitSet::num_alive_docs).sum();
        if live_docs == 0 {
            return Ok(Vec::new());
        }
        if matches!(&segments[..], [only] if only.docs as usize == live_docs) {
            return Ok(segments);
        }
        let filters = alive.into_iter().map(Some).collect();
        let merged = merge_filtered_segments(
            &opened,
            source.settings().clone(),
            filters,
            directory.sibling(),
        );
        let metas = merged.and_then(|merged| merged.searchable_segment_metas()).map_err(failure)?;
        Ok(metas
            .iter()
            .map(|meta| Segment {
                id: meta.id().uuid_string(),
                docs: meta.max_doc(),
                files: Vec::new(),
            })
            .collect())
    })
}

fn live_docs(
    segment: &tantivy::Segment,
    is_live: impl Fn(u64) -> bool,
) -> tantivy::Result<AliveBitSet> {
    let reader = SegmentReader::open(segment)?;
    let journals = reader.fast_fields().u64("journal")?;
    let mut live = BitSet::with_max_value(reader.max_doc());
    for doc in 0..reader.max_doc() {
        if journals.first(doc).is_some_and(&is_live) {
            live.insert(doc);
        }
    }
    let mut bytes = Vec::new();
    write_alive_bitset(&live, &mut bytes)?;
    Ok(AliveBitSet::open(OwnedBytes::new(bytes)))
}

/// Whether every file of `segments` matches the checksum in its footer.
pub fn is_intact(directory: &SegmentDirectory, segments: &[Segment]) -> bool {
    let check = || {
        let index = open(directory, segments)?;
        let mut files = segments.iter().flat_map(|segment| &segment.files);
        Ok(files
            .all(|(name, _)| index.directory().validate_checksum(Path::new(name)).unwrap_or(false)))
    };
    reading_segments(check).unwrap_or(false)
}
