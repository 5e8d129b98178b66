//! How a transcript stands to a stream that may already hold it.

use crate::turn::journal::{Entry, Lines};
use crate::turn::line::SessionLine;
use crate::{Json, Result, error};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fit {
    /// The stream holds the transcript as far as it was read; the lines that follow belong at its
    /// end, and take `ts` until one has a stamp of its own.
    Continues {
        ts: Option<String>,
    },
    /// The stream holds all of the transcript, and more.
    Within,
    Differs,
}

/// A transcript's line whose number the stream skips.
pub struct Hole<'h> {
    pub number: u64,
    pub bytes: &'h [u8],
    /// The stamp that its turn had, if the line has none.
    pub carried_ts: &'h str,
}

/// Compares by line number. A number that the stream skips is a hole, which matches only a line
/// that `is_forgotten`: any other text there would be lost.
pub fn compare(
    transcript: &mut impl Lines,
    journal: &mut impl Lines,
    mut is_forgotten: impl FnMut(Hole<'_>) -> bool,
) -> Result<Fit> {
    let (mut lines, mut ts) = (0, None::<String>);
    while let Some(stored) = journal.next_line()? {
        let turn = Json::parse_bytes(stored).unwrap_or_default();
        let Some(held) = SessionLine::of(&turn).filter(|held| held.number > lines) else {
            // Another kind of turn, a later version, or a line that the JS reference appended twice.
            check_sound(stored)?;
            continue;
        };
        let held_ts = turn["ts"].as_str().unwrap_or_default();
        while lines < held.number {
            let Some(line) = transcript.next_line()? else {
                return check_sound(stored).map(|()| Fit::Within);
            };
            lines += 1;
            let hole =
                Hole { number: lines, bytes: line, carried_ts: ts.as_deref().unwrap_or(held_ts) };
            let matches = if lines == held.number { held.is(line) } else { is_forgotten(hole) };
            if !matches {
                // A damaged journal wants mending, not a new revision beside it.
                return check_sound(stored).map(|()| Fit::Differs);
            }
        }
        held_ts.clone_into(ts.get_or_insert_default());
    }
    Ok(Fit::Continues { ts })
}

fn check_sound(stored: &[u8]) -> Result<()> {
    let fault = Entry::read(stored).fault();
    fault.map_or(Ok(()), |fault| Err(error!(CorruptJournal, "{fault}")))
}
