//! Who or what produced a piece of text.

use std::fmt;

use serde::{Serialize, Serializer};

/// The origin of a piece of text, as `recall --role` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role<'a> {
    /// The person, or a harness that speaks in their name.
    User,
    /// The model's reply.
    Assistant,
    /// The model's reasoning.
    Thinking,
    /// A tool's name and its input.
    ToolUse,
    /// What a tool gave back.
    ToolResult,
    /// The harness's own text: notices, summaries and titles.
    System,
    /// A file or reminder that the harness added to a prompt.
    Attachment,
    /// What the harness tells the model in every session. It is searched only when asked for.
    Instructions,
    /// The type of a part that we do not know, or the kind of a turn that is not a session's.
    Other(&'a str),
}

impl<'a> Role<'a> {
    /// The role as searches and reports spell it.
    pub fn name(self) -> &'a str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Thinking => "thinking",
            Self::ToolUse => "tool_use",
            Self::ToolResult => "tool_result",
            Self::System => "system",
            Self::Attachment => "attachment",
            Self::Instructions => "instructions",
            Self::Other(name) => name,
        }
    }
}

impl fmt::Display for Role<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Role<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.name())
    }
}
