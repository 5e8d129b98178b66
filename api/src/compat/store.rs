//! The JS reference's ways of reading journals whole, into memory.

use std::collections::HashMap;

use serde::Serialize;
use turnrecord_core::harness::is_session_stream;
use turnrecord_core::trust::is_better_copy;
use turnrecord_core::turn::journal::Entry;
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
