//! The kinds of turn.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::Json;

/// What a turn is, as its `kind` field says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind<'a> {
    /// A message of aweb's mail.
    Mail,
    /// A message of aweb's chat, or of c2c.
    Chat,
    /// One line of a transcript.
    Session,
    /// Anything else that somebody wrote down.
    Note,
    /// A request to hide other turns.
    Tombstone,
    /// A machine's signed word on what its streams hold.
    Seal,
    /// What a harness keeps of a session outside its transcript's lines.
    File,
    /// A kind that version 1 of the contract does not define. Such turns are kept and shown.
    Other(&'a str),
}

impl<'a> Kind<'a> {
    /// The kind that `turn` says it has.
    pub fn of(turn: &'a Json<'_>) -> Self {
        match turn["kind"].as_str().unwrap_or_default() {
            "mail" => Self::Mail,
            "chat" => Self::Chat,
            "session" => Self::Session,
            "note" => Self::Note,
            "tombstone" => Self::Tombstone,
            "seal" => Self::Seal,
            "file" => Self::File,
            other => Self::Other(other),
        }
    }

    /// The kind as a turn spells it.
    pub fn name(self) -> &'a str {
        match self {
            Self::Mail => "mail",
            Self::Chat => "chat",
            Self::Session => "session",
            Self::Note => "note",
            Self::Tombstone => "tombstone",
            Self::Seal => "seal",
            Self::File => "file",
            Self::Other(name) => name,
        }
    }
}

impl fmt::Display for Kind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Kind<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.name())
    }
}
