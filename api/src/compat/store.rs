//! The JS reference's ways of reading journals whole, into memory.

use std::collections::HashMap;

use serde::Serialize;
use turnrecord_core::harness::is_session_stream;
use turnrecord_core::json::text_of;
use turnrecord_core::trust::is_better_copy;
use turnrecord_core::turn::journal::{Entry, interior_damage, is_blank, is_whole};
use turnrecord_core::{Code, Problem, Result, StreamId, Turn, TurnId};
use turnrecord_store::Record;

use crate::reply::Reply;

/// A journal line as stored, and the first stream that has its turn.
#[derive(Serialize)]
struct StoredLine {
    stream: StreamId,
    line: String,
}

/// The union by id of all streams, with nothing hidden. Sessions are large, and are left out
/// unless asked for.
pub(super) fn read_all(record: &Record, with_sessions: bool) -> Result<Reply> {
    let (mut union, mut problems) = (Vec::<StoredLine>::new(), Vec::new());
    let mut places = HashMap::<TurnId, usize>::new();
    // By name, a stream that is compacted meanwhile is read in its next generation.
    for stream in
        record.streams()?.into_iter().filter(|stream| with_sessions || !is_session_stream(stream))
    {
        for line in record.read_stream(stream.as_str())? {
            let line = match line {
                Err(error) if error.code() == Code::Incomplete => {
                    problems.push(Problem::new(&stream, &error));
                    break;
                }
                line => line?,
            };
            let turn = match Entry::read(line.as_bytes()) {
                Entry::Turn(turn) => turn,
                other => {
                    problems.extend(other.fault().map(|fault| Problem::new(&stream, &fault)));
                    continue;
                }
            };
            let place = *places.entry(turn.id()).or_insert(union.len());
            match union.get_mut(place) {
                None => union.push(StoredLine { stream: stream.clone(), line }),
                Some(kept)
                    if turn.is_signed()
                        && is_better_copy(&turn, &Turn::parse(kept.line.as_bytes())?) =>
                {
                    kept.line = line
                }
                Some(_) => {}
            }
        }
    }
    problems.dedup();
    Ok(Reply::json(union).despite(problems))
}

/// A whole journal in memory, split into its non-blank lines.
#[derive(Debug, Serialize)]
pub struct Framed<'a> {
    lines: Vec<&'a str>,
    /// The length without the torn tail.
    valid_end: usize,
    torn: bool,
}

/// Frames `journal`, checking syntax but no ids.
pub fn frame(journal: &[u8]) -> Result<Framed<'_>> {
    let mut lines = Vec::new();
    let mut valid_end = 0;
    for newline in memchr::memchr_iter(b'\n', journal) {
        let line = &journal[valid_end..newline];
        match text_of(line) {
            Ok(_) if is_blank(line) => {}
            Ok(text) if is_whole(line) => lines.push(text),
            _ if newline + 1 == journal.len() => break,
            _ => return Err(interior_damage(valid_end as u64)),
        }
        valid_end = newline + 1;
    }
    Ok(Framed { lines, valid_end, torn: valid_end < journal.len() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_last_line_that_is_not_whole_is_a_torn_tail() {
        let whole = b"{\"v\":1}\n".to_vec();
        for tail in [&b"{\"v\":"[..], b"{\"v\":\n", b"{}", b"\0\0\0\n", b"7\n"] {
            let journal = [&whole, tail].concat();
            let framed = frame(&journal).unwrap();
            assert_eq!((framed.lines.len(), framed.valid_end, framed.torn), (1, whole.len(), true));
        }
    }

    #[test]
    fn damage_before_the_last_line_names_its_byte() {
        let error = frame(b"\n{}\nnot json\n{}\n").unwrap_err();
        assert_eq!(error.code(), Code::CorruptJournal);
        assert!(error.to_string().contains("byte 4"));
    }
}
