//! Which of a session's turns of kind `file` are current.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::harness::{Kept, Session};
use crate::trust::Tombstones;
use crate::{ObjectRef, StreamId, Turn, TurnId, time};

/// A sound turn of kind `file`, and where it stands.
#[derive(Clone, Debug)]
pub struct FileTurn {
    /// What it keeps.
    pub kept: Kept,
    /// Its id, which has been checked.
    pub id: TurnId,
    /// The stream whose journal holds it.
    pub stream: StreamId,
    /// Where its line starts in that journal.
    pub offset: u64,
    /// When the file was written.
    pub instant: Option<Timestamp>,
    /// Whether a tombstone hides it.
    pub is_hidden: bool,
    /// Whether its stream is this machine's, or a trusted one's.
    pub is_trusted: bool,
}

impl FileTurn {
    /// Notes `turn`, found at `offset` of `stream`, with its session, if it keeps something.
    pub fn new(
        turn: &Turn<'_>,
        (stream, offset): (&StreamId, u64),
        is_trusted: bool,
        tombstones: &Tombstones,
    ) -> Option<(Session, Self)> {
        let (session, kept) = Kept::of(turn.json())?;
        let (id, instant, is_hidden) =
            (turn.id(), time::instant(turn.ts()), tombstones.hides(turn));
        let stream = stream.clone();
        Some((session, Self { kept, id, stream, offset, instant, is_hidden, is_trusted }))
    }

    /// Of the turns for one place, the one that ranks highest is current.
    pub fn rank(&self) -> (bool, Option<Timestamp>) {
        (self.is_trusted, self.instant)
    }
}

/// A side file as it now is.
#[derive(Clone, Debug)]
pub struct CurrentFile {
    /// Where it lies, from the folder of its session's transcript. It stays inside that folder.
    pub path: String,
    /// Its content, which may have yet to arrive.
    pub object: ObjectRef,
    /// The turn that names it, whose stream tells its owner.
    pub turn: FileTurn,
}

/// What is current of all that was kept beside one session's lines.
///
/// That is the latest visible turn for each path. An owner that is not trusted never displaces one
/// that is.
#[derive(Clone, Debug, Default)]
pub struct SessionFiles {
    /// Its side files, by path.
    pub files: Vec<CurrentFile>,
    /// Its transcript's path below the harness's root, if its lines would give another.
    pub name: Option<String>,
    /// The title that the harness keeps outside the transcript.
    pub title: Option<String>,
}

impl SessionFiles {
    /// From one session's `turns`, each stream's in their order.
    pub fn of<'t>(turns: impl IntoIterator<Item = &'t FileTurn>) -> Self {
        let mut visible: Vec<_> = turns.into_iter().filter(|turn| !turn.is_hidden).collect();
        visible.sort_by_key(|turn| turn.rank());
        let (mut current, mut files) = (Self::default(), BTreeMap::new());
        for turn in visible {
            match &turn.kept {
                Kept::File { path, object, .. } => {
                    let (path, object, turn) = (path.clone(), *object, turn.clone());
                    files.insert(path.clone(), CurrentFile { path, object, turn });
                }
                Kept::Name(name) => current.name = Some(name.clone()),
                Kept::Title(title) => {
                    current.title = Some(title.clone()).filter(|it| !it.is_empty())
                }
            }
        }
        Self { files: files.into_values().collect(), ..current }
    }
}
