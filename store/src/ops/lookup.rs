//! One turn by its id.

use turnrecord_core::{Code, Error, Problem, Result, Turn, error};

use crate::progress::Progress;
use crate::snapshot::{self, add_new_subjects};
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
        let turn = match (snapshot.find_turn(id, &mut damaged_copies)?, snapshot.tombstoned_id(id)?)
        {
            (Some(turn), _) if snapshot.tombstones()?.hides(&turn) => Err(forgotten(turn.id())),
            (Some(turn), _) => Ok(turn),
            (None, Some(erased)) if damaged_copies.is_empty() => Err(forgotten(erased)),
            (None, _) => {
                add_new_subjects(
                    [damaged_copies, snapshot.all_problems()?].concat(),
                    &mut problems,
                );
                Err(error!(NotFound, "no turn {id}"))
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
