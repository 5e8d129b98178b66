//! Where an agent asked the record about its past.
//!
//! Such a call repeats the question, and its output repeats the answer. Both are captured like any
//! other, and would then outrank the session that they speak of.

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::entry::Conversation;
use super::event::Key;

/// The tools of our MCP server. A harness puts the server's name before each, or beside it.
pub const LOOKUP_TOOLS: [&str; 3] = ["search_sessions", "read_session", "list_sessions"];
const COMMANDS: [&str; 6] = ["find", "recall", "show", "sessions", "export", "resume"];
/// No harness has more calls waiting for their results.
const MOST_AWAITED: usize = 64;

/// Whether `call`, a tool's name and then its input, asks the record.
pub(super) fn is_lookup(call: &str) -> bool {
    let (name, input) = call.split_once(' ').unwrap_or((call, ""));
    if LOOKUP_TOOLS.iter().any(|tool| name.ends_with(tool)) {
        return true;
    }
    let name = name.to_ascii_lowercase();
    let runs_commands =
        ["bash", "shell", "exec", "command", "terminal"].iter().any(|it| name.contains(it));
    runs_commands
        && memmem::find_iter(input.as_bytes(), "turn-record").any(|at| {
            // A global option and its value may come first.
            let words = input[at..].split([' ', '"', '\'', ',']).filter(|word| !word.is_empty());
            words.skip(1).take(4).any(|word| COMMANDS.contains(&word))
        })
}

/// Takes the output of such calls out of `conversation` and its subagents. It quotes other
/// sessions, which may be another project's, or have since been ignored or forgotten.
pub fn withhold_lookups(conversation: &mut Conversation) {
    for call in conversation.events.iter_mut().filter_map(|entry| entry.tool.as_mut()) {
        if call.output.is_some() && is_lookup(&format!("{} {}", call.name, call.input)) {
            call.output = Some("[left out, since it quotes other sessions]".to_owned());
        }
    }
    conversation.subagents.iter_mut().for_each(withhold_lookups);
}

/// The lines of one journal that hold the output of such calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lookups {
    /// Their offsets, in order.
    pub outputs: Vec<u64>,
    awaited: Vec<Key>,
    /// The first results here, each with its offset. Their calls may be among earlier lines.
    #[serde(skip)]
    first_results: Vec<(Key, u64)>,
}

impl Lookups {
    /// Notes that the call `id` asks the record.
    pub fn add_call(&mut self, id: Key) {
        if self.awaited.len() == MOST_AWAITED {
            self.awaited.remove(0);
        }
        self.awaited.push(id);
    }

    /// Notes that the line at `offset` has the result of the call `id`.
    pub fn add_result(&mut self, id: Key, offset: u64) {
        if let Some(position) = self.awaited.iter().position(|awaited| *awaited == id) {
            self.awaited.remove(position);
            self.outputs.push(offset);
        } else if self.first_results.len() < MOST_AWAITED {
            self.first_results.push((id, offset));
        }
    }

    /// Adds what is known of the lines that follow.
    pub fn extend(&mut self, later: Self) {
        later.first_results.into_iter().for_each(|(id, offset)| self.add_result(id, offset));
        self.outputs.extend(later.outputs);
        self.outputs.sort_unstable();
        later.awaited.into_iter().for_each(|id| self.add_call(id));
    }
}
