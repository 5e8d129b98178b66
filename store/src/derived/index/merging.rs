//! Rewrites segments: small ones into one, and any without the documents of journals that are gone.

use std::collections::HashSet;

use turnrecord_core::Result;

use super::engine;
use super::manifest::{Manifest, Segment};
use super::segment_directory::SegmentDirectory;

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
    segments: Vec<Segment>,
    manifest: &mut Manifest,
) -> Result<()> {
    let live: HashSet<_> = manifest.journals.values().map(|indexed| indexed.number).collect();
    manifest
        .segments
        .extend(engine::merge(directory, segments, |journal| live.contains(&journal))?);
    Ok(())
}
