//! What a reader is given: a conversation, and its entries.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::role::Role;
use super::tokens::Tokens;
use crate::{Problem, StreamId, TurnId};

/// A session, or a thread of messages, as a person reads it.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Conversation {
    /// Its thread.
    pub thread: String,
    /// The harness or messenger that it came from.
    pub source: String,
    /// The name that it was given, or else the start of its first prompt or message.
    pub title: Option<String>,
    /// The first folder that it worked in.
    pub cwd: Option<String>,
    /// The git branch that it last named.
    pub branch: Option<String>,
    /// The models that answered, in the order in which they first did.
    pub models: Vec<String>,
    /// The time of its first turn.
    #[schemars(with = "Option<String>")]
    pub first_ts: Option<Timestamp>,
    /// The latest time in it.
    #[schemars(with = "Option<String>")]
    pub last_ts: Option<Timestamp>,
    /// How many prompts were sent, those that were later undone included.
    pub prompts: u64,
    /// What its requests took, each counted once. Its subagents have their own.
    pub usage: Tokens,
    /// The files that its tools changed. Changes made through a shell are not known.
    pub files: Vec<ChangedFile>,
    /// The session that started it, if it is a subagent's.
    pub parent: Option<String>,
    /// The session that it was forked from, where its harness says so.
    pub forked_from: Option<String>,
    /// What happened, in order, without what was undone.
    pub events: Vec<Entry>,
    /// How many prompts were undone, and are left out with their replies.
    pub undone: u64,
    /// How many of its lines are forgotten.
    pub forgotten: u64,
    /// The sessions that it started, oldest first.
    pub subagents: Vec<Conversation>,
    /// For a session, the stream of the version that is current or was selected.
    pub stream: Option<StreamId>,
    /// The versions that differ from that one.
    pub other_versions: Vec<StreamId>,
    /// Under the option `holding`, how that turn stands to the conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holding: Option<Holding>,
    /// What had to be passed over. With any, the conversation may not be whole.
    pub problems: Vec<Problem>,
}

/// How the turn that was asked for stands to a conversation.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Holding {
    /// Its id, or that of its copy in the version that was read.
    pub id: TurnId,
    /// Whether it was undone. The events are then those of its branch, up to where that was left.
    pub is_undone: bool,
    /// Whether the current version lacks it, so that `stream` is another.
    pub is_in_other_version: bool,
}

/// What an entry of a conversation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "EventKind")]
pub enum EntryKind {
    /// What the user typed or, for a subagent, its task.
    Prompt,
    /// What the user told the harness itself to do, such as `/compact`.
    Command,
    /// What the model said.
    Reply,
    /// The model's reasoning.
    Thinking,
    /// A tool's call, with its result.
    ToolCall,
    /// What stands for the conversation so far, after the harness has shortened it.
    Summary,
    /// Why an answer broke off: an error, or the user's interruption.
    Failure,
    /// What the harness added, such as a reminder or a file.
    Injected,
    /// What the harness tells the model in every session.
    Instructions,
    /// What one request to the model took.
    Usage,
    /// A mail, a chat message or a note.
    Message,
}

impl fmt::Display for EntryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One thing that happened in a conversation.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Event")]
pub struct Entry {
    /// The id of the turn that holds it. One turn may hold several.
    pub id: TurnId,
    /// That turn's time, if it can be read.
    #[schemars(with = "Option<String>")]
    pub ts: Option<Timestamp>,
    /// What it is.
    pub kind: EntryKind,
    /// Its role, as `search` has it. A call is `tool_use`, and usage is `usage`.
    pub role: String,
    /// What was said. A call has one line here, such as `Edit push.go +21 -19`.
    pub text: String,
    /// Who sent a message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_name: Option<String>,
    /// Who was addressed in a message, joined by commas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_name: Option<String>,
    /// The model that replied, thought, called or was used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// For a call, all about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<ToolCall>,
    /// For usage, the counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Tokens>,
    /// For a prompt or usage, a key that a fork's copy of it shares. Count each key once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

impl Entry {
    /// Whether it or its result is some of the text of the turn `id`.
    pub fn is_in_turn(&self, id: TurnId) -> bool {
        (self.id == id && self.kind != EntryKind::Usage)
            || self.tool.iter().any(|call| [call.result_id, call.file_id].contains(&Some(id)))
    }

    pub(super) fn new(
        (id, ts): (TurnId, Option<Timestamp>),
        kind: EntryKind,
        role: Role<'_>,
        text: String,
    ) -> Self {
        Self {
            id,
            ts,
            kind,
            role: role.to_string(),
            text,
            from_name: None,
            to_name: None,
            model: None,
            tool: None,
            usage: None,
            key: None,
        }
    }
}

/// A tool's call and its result.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct ToolCall {
    /// The tool. It is empty for a result whose call is not in the conversation.
    pub name: String,
    /// What it was used on, in one line: a command, a path or a pattern.
    pub subject: String,
    /// What it was given: JSON, or text for a tool that takes text.
    pub input: String,
    /// What it gave back, if it has.
    pub output: Option<String>,
    /// The id of the turn that holds the result.
    pub result_id: Option<TurnId>,
    /// The id of the turn of kind `file` whose content is in `output`, under `whole_outputs`.
    pub file_id: Option<TurnId>,
    /// Whether the harness says that it failed.
    pub is_error: bool,
    /// The changes to files that it asked for. They were made unless it failed.
    pub edits: Vec<Edit>,
    /// The thread of the subagent that it started.
    pub subagent: Option<String>,
}

/// A change to one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Edit {
    /// The file, from the working folder if it lies within that.
    pub path: String,
    /// How many lines were added.
    pub added: u64,
    /// How many were removed.
    pub removed: u64,
    /// Lines that each start with `+`, `-` or a space, with `@@` between the places that changed.
    pub diff: String,
}

/// All that a conversation changed in one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ChangedFile {
    /// The file, from the working folder if it lies within that.
    pub path: String,
    /// How many lines were added.
    pub added: u64,
    /// How many were removed.
    pub removed: u64,
}
