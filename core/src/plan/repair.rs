//! Which lines of another copy stand in for a journal's damaged ones.

use std::collections::HashMap;
use std::ops::Range;

use crate::Digest;

/// A run of damaged lines, and the lines of the other copy that belong there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub damaged: Range<usize>,
    /// `None` where the other copy cannot tell.
    pub fill: Option<Range<usize>>,
}

/// Plans each gap from the sound lines on either side of it, since damage can join or split
/// lines. Both copies are given as [`identity`](crate::turn::journal::identity) per line.
pub fn plan_mending(damaged: &[Option<Digest>], other: &[Option<Digest>]) -> Vec<Gap> {
    let places: HashMap<Digest, usize> =
        other.iter().enumerate().filter_map(|(place, id)| Some(((*id)?, place))).collect();
    let place_of = |line: usize| places.get(&damaged[line]?).copied();
    let fill = |gap: &Range<usize>| {
        let start =
            gap.start.checked_sub(1).map_or(Some(0), |before| Some(place_of(before)? + 1))?;
        let end = match damaged.get(gap.end).map(|_| place_of(gap.end)) {
            Some(Some(after)) => after,
            // The other copy stops short of the next sound line, so it must cover the gap exactly.
            Some(None) => Some(other.len()).filter(|end| *end == start + gap.len())?,
            None => Some((start + gap.len()).min(other.len())).filter(|end| *end > start)?,
        };
        other.get(start..end)?.iter().all(Option::is_some).then_some(start..end)
    };
    let mut gaps = Vec::new();
    let mut line = 0;
    for run in damaged.chunk_by(|a, b| a.is_some() == b.is_some()) {
        let lines = line..line + run.len();
        line = lines.end;
        if run[0].is_none() {
            gaps.push(Gap { fill: fill(&lines), damaged: lines });
        }
    }
    gaps
}
