//! How a harness's own file stands to a version in the record.

use std::time::Duration;

use crate::harness::is_stand_in;
use crate::lineage::{Located, Version};
use crate::turn::journal::Lines;
use crate::turn::line::RawLine;
use crate::{Digest, Result};

/// How much of a version a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    /// All of it, and nothing else.
    All,
    /// All of it, and lines after that.
    More,
    /// Its first so many lines, and nothing else. Appending the rest loses nothing.
    Start(u64),
    /// It has another line under this number.
    OtherLine(u64),
}

impl Held {
    /// Whether the version has all that the file has.
    pub fn is_within_version(self) -> bool {
        matches!(self, Self::All | Self::Start(_))
    }
}

/// What [`compare`] found.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// How much of the version the file holds.
    pub held: Held,
    /// How many lines the file still has that the record has forgotten.
    pub forgotten: u64,
}

/// Whether a last line that has been unfinished for so long will stay so. A harness writes each
/// line at once, so it died in the middle of this one.
pub fn is_abandoned(unchanged_for: Duration) -> bool {
    unchanged_for >= Duration::from_secs(10)
}

/// How many lines the transcript of `version` had, with those that are forgotten or missing.
pub fn line_count(version: &Version) -> u64 {
    let last = version.lines().next_back().map_or(0, Located::number);
    last.max((version.visible_lines().count() as u64).saturating_add(version.forgotten))
}

/// Compares `file` with `version` by line number. Where the version has no line, any will do.
pub fn compare(file: &mut impl Lines, version: &Version) -> Result<Comparison> {
    let (count, mut number, mut forgotten) = (line_count(version), 0, 0);
    while let Some(bytes) = file.next_line()? {
        number += 1;
        if number > count {
            return Ok(Comparison { held: Held::More, forgotten });
        }
        match version.line(number).filter(|line| !line.is_hidden) {
            _ if is_stand_in(bytes) => {}
            Some(line) if is_line(line, bytes) => {}
            Some(_) => return Ok(Comparison { held: Held::OtherLine(number), forgotten }),
            None => forgotten += 1,
        }
    }
    let last = version.visible_lines().next_back().map_or(0, Located::number);
    let held = if number < last { Held::Start(number) } else { Held::All };
    Ok(Comparison { held, forgotten: forgotten.min(version.forgotten) })
}

/// The JS reference kept only the lossy text of a line that is not UTF-8.
fn is_line(line: &Located, bytes: &[u8]) -> bool {
    line.line.is_some_and(|(_, digest)| {
        digest == Digest::of(bytes) || digest == Digest::of(RawLine::new(bytes).text().as_bytes())
    })
}
