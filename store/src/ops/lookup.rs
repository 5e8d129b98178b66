//! One turn, by its id or by that of the message which it was made from.

use schemars::JsonSchema;
use serde::Deserialize;
use turnrecord_core::conversation::{message_key, origin_id};
use turnrecord_core::keys::Status;
use turnrecord_core::{Code, Error, Problem, Result, Turn, error, set_aside};

use crate::progress::Progress;
use crate::snapshot::{self, add_new_subjects, source_status};
use crate::store::Store;

/// The answer to a lookup by id.
#[derive(Debug)]
pub struct Lookup {
    /// The visible turn, or else why there is none: `not_found` or `forgotten`.
    pub turn: Result<Turn<'static>, Error>,
    /// What had to be passed over. If no turn was found, it may be there.
    pub problems: Vec<Problem>,
}

pub fn get(store: &Store, id: &str, progress: &Progress) -> Result<Lookup> {
    let outcome = snapshot::read(store, progress, |snapshot| {
        let forgotten = |id| error!(Forgotten, "turn {id} is tombstoned");
        let (mut problems, mut damaged_copies) = (snapshot.general_problems()?, Vec::new());
        let turn = match snapshot.find_turn(id, &mut damaged_copies)? {
            Some(turn) if snapshot.hides(&turn)? => Err(forgotten(turn.id())),
            Some(turn) => Ok(turn),
            None => {
                if damaged_copies.is_empty()
                    && let Some(erased) = snapshot.tombstoned_id(id)?
                {
                    Err(forgotten(erased))
                } else {
                    add_new_subjects(
                        [damaged_copies, snapshot.all_problems()?].concat(),
                        &mut problems,
                    );
                    Err(error!(NotFound, "no turn {id}"))
                }
            }
        };
        Ok(Lookup { turn, problems })
    });
    match outcome {
        // Text that is no id names no turn.
        Err(error) if error.code() == Code::NotFound => {
            Ok(Lookup { turn: Err(error), problems: Vec::new() })
        }
        outcome => outcome,
    }
}

/// Where to look for a message.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OriginFilters {
    /// Only this stream.
    pub stream: Option<String>,
}

pub fn get_by_origin(
    store: &Store,
    message_id: &str,
    options: &OriginFilters,
    progress: &Progress,
) -> Result<Lookup> {
    snapshot::read(store, progress, |snapshot| {
        let stream = snapshot.stream_named(options.stream.as_deref())?;
        let (mut reader, mut visible, mut damaged) =
            (snapshot.turn_reader(), Vec::new(), Vec::new());
        for location in snapshot.index()?.with_origin(message_id)? {
            if stream.as_ref().is_none_or(|stream| stream == location.stream)
                && let Some(turn) = set_aside(
                    reader.turn_at(location.stream, location.offset),
                    location.stream,
                    &mut damaged,
                )?
                && origin_id(turn.json()) == Some(message_id)
                && !snapshot.hides(&turn)?
            {
                visible.push(turn.into_owned());
            }
        }
        // Anyone can claim a message's id. The sender's signature outranks that, and a server's
        // row outranks a client's note of it.
        let rank = |turn: &Turn<'_>| {
            let status = source_status(&store.storage, turn);
            (
                !matches!(status, Some(Status::Verified | Status::VerifiedLegacy)),
                message_key(turn.json()).is_none(),
            )
        };
        let best = visible.into_iter().min_by_key(rank);
        let mut problems = match best {
            Some(_) => snapshot.general_problems()?,
            None => snapshot.problems_within(stream.as_ref())?,
        };
        add_new_subjects(damaged, &mut problems);
        Ok(Lookup {
            turn: best.ok_or_else(|| error!(NotFound, "no message {message_id}")),
            problems,
        })
    })
}
