//! Rewrites segments: small ones into one, and any without the documents of journals that are gone.

use std::collections::HashSet;

use tantivy::directory::OwnedBytes;
use tantivy::fastfield::{AliveBitSet, write_alive_bitset};
use tantivy::indexer::merge_filtered_segments;
use tantivy::{BitSet, SegmentReader};
use turnrecord_core::Result;

use super::manifest::{Manifest, Segment};
use super::segment_directory::SegmentDirectory;
use super::{failure, schema};

/// Segments of about one size are merged when there are this many.
const MERGE_FACTOR: usize = 8;
/// Larger segments are never merged, which keeps every update short.
const LARGEST_MERGED: u64 = 2 << 20;

/// Keeps dead documents, and the many small commits of a busy machine, from slowing every search.
pub fn tidy(directory: &SegmentDirectory, manifest: &mut Manifest) -> Result<()> {
    let (live, dead) = manifest.live_and_dead_docs();
    if dead > live {
        return drop_dead_docs(directory, manifest);
    }
    // Tiers grow eightfold from 32 KiB. A segment that is not yet committed has no size.
    let tier = |segment: &Segment| {
        let bytes = Some(segment.bytes()).filter(|bytes| (1..=LARGEST_MERGED).contains(bytes))?;
        Some((bytes >> 12).max(1).ilog(8))
    };
    let tiers: Vec<_> = manifest.segments.iter().filter_map(tier).collect();
    let is_full =
        |wanted: &&u32| tiers.iter().filter(|tier| tier == wanted).count() >= MERGE_FACTOR;
    let Some(&full) = tiers.iter().filter(is_full).max() else { return Ok(()) };
    let small = manifest
        .segments
        .extract_if(.., |segment| tier(segment).is_some_and(|tier| tier <= full))
        .collect();
    rewrite(directory, small, manifest)
}

/// Afterwards no segment holds a word that only dead documents had.
pub fn drop_dead_docs(directory: &SegmentDirectory, manifest: &mut Manifest) -> Result<()> {
    if manifest.live_and_dead_docs().1 == 0 {
        return Ok(());
    }
    std::mem::take(&mut manifest.segments)
        .into_iter()
        .try_for_each(|segment| rewrite(directory, vec![segment], manifest))
}

/// Adds to `manifest` one segment with the live documents of `segments`.
fn rewrite(
    directory: &SegmentDirectory,
    mut segments: Vec<Segment>,
    manifest: &mut Manifest,
) -> Result<()> {
    let journals: HashSet<_> = manifest.journals.values().map(|indexed| indexed.number).collect();
    let source = schema::open(&directory.sibling(), &segments)?;
    let opened = source.searchable_segments().map_err(failure)?;
    let alive = opened
        .iter()
        .map(|segment| live_docs(segment, &journals))
        .collect::<tantivy::Result<Vec<_>>>()
        .map_err(failure)?;
    match (&segments[..], alive.iter().map(AliveBitSet::num_alive_docs).sum()) {
        (_, 0) => {}
        ([only], live) if live == only.docs as usize => manifest.segments.append(&mut segments),
        _ => {
            let merged = merge_filtered_segments(
                &opened,
                source.settings().clone(),
                alive.into_iter().map(Some).collect(),
                directory.sibling(),
            );
            for meta in
                merged.and_then(|merged| merged.searchable_segment_metas()).map_err(failure)?
            {
                manifest.segments.push(Segment {
                    id: meta.id().uuid_string(),
                    docs: meta.max_doc(),
                    files: Vec::new(),
                });
            }
        }
    }
    Ok(())
}

fn live_docs(segment: &tantivy::Segment, journals: &HashSet<u64>) -> tantivy::Result<AliveBitSet> {
    let reader = SegmentReader::open(segment)?;
    let numbers = reader.fast_fields().u64("journal")?;
    let mut live = BitSet::with_max_value(reader.max_doc());
    for doc in (0..reader.max_doc())
        .filter(|doc| numbers.first(*doc).is_some_and(|number| journals.contains(&number)))
    {
        live.insert(doc);
    }
    let mut bytes = Vec::new();
    write_alive_bitset(&live, &mut bytes)?;
    Ok(AliveBitSet::open(OwnedBytes::new(bytes)))
}
