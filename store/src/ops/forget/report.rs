//! What a request to forget gives back.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use turnrecord_core::turn::line::SessionLine;
use turnrecord_core::{ObjectRef, Problem, StreamId, Turn, TurnId};

use super::lost::LostLines;

/// A turn that was chosen.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ForgottenTurn {
    /// Its id.
    pub id: TurnId,
    /// Its thread.
    pub thread: Option<Arc<str>>,
    /// Its number, if it is a session's line.
    pub line: Option<u64>,
}

impl ForgottenTurn {
    pub(super) fn of(turn: &Turn<'_>) -> Self {
        let line = SessionLine::of(turn.json()).map(|line| line.number);
        Self { id: turn.id(), thread: turn.thread().map(Arc::from), line }
    }
}

/// What was forgotten.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Forgotten {
    /// Every turn that was chosen, with the copies of its line.
    pub turns: Vec<ForgottenTurn>,
    /// How many of those were forgotten before, and only await their erasure.
    pub already_forgotten: usize,
    /// The threads that were forgotten whole, and stay out from now on.
    pub threads: Vec<String>,
    /// Matching objects that no turn mentions.
    pub objects: Vec<ObjectRef>,
    /// How many damaged or unfinished lines were chosen, in journals and in quarantine.
    pub damaged_lines: usize,
    /// How many credentials stay out from now on.
    pub credentials: usize,
    /// The missing lines whose loss was accepted.
    pub lost: Vec<LostLines>,
    /// The streams that contradicted their seals, and were accepted as they are.
    pub broken_seals: Vec<StreamId>,
    /// The machines, this one too, that have not yet sealed the erasure of all that it has forgotten.
    pub awaiting: Vec<String>,
    /// Tombstones written, or that a dry run would write. A turn already forgotten needs none.
    pub tombstones: usize,
    /// Whether nothing was written.
    pub dry_run: bool,
    /// The harnesses' own files that still hold what was chosen. They are never changed.
    pub source_files: Vec<String>,
    /// What is worth knowing, although nothing failed.
    pub notices: Vec<String>,
    /// Places that could not be searched, or that hold the text where no tombstone reaches.
    pub problems: Vec<Problem>,
    /// Whether nothing was found where something was expected, as with a misspelt secret.
    #[serde(skip)]
    pub is_miss: bool,
}
