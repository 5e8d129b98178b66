//! Chooses the entries to show: by role, the last few, or those around one.

use std::collections::HashSet;
use std::ops::Range;

use turnrecord_core::conversation::{Conversation, Entry, EntryKind};
use turnrecord_core::{Result, TurnId};
use turnrecord_store::Choices;

use super::facts::is_sent;

/// A name for all that a harness added, whatever role it gave that.
const INJECTED: &str = "injected";

/// Which entries to show.
pub struct Roles {
    named: Option<Choices>,
    /// What is shown if no role is named, beside what was said and done.
    usual_extras: &'static [EntryKind],
}

impl Roles {
    /// The roles in `flags`, or else prompts, replies, calls, summaries, failures and messages.
    pub fn given(flags: &[String]) -> Result<Self> {
        let named = Choices::given(flags);
        if let Some(named) = &named {
            let ours = [INJECTED, "usage", "mail", "chat", "note"];
            named.check("role", &[&Choices::ROLES[..], &ours].concat())?;
        }
        Ok(Self { named, usual_extras: &[] })
    }

    /// If no role is named, these kinds are shown too.
    pub fn usually_with(self, usual_extras: &'static [EntryKind]) -> Self {
        Self { usual_extras, ..self }
    }

    /// Whether `role` was asked for by name.
    pub fn names(&self, role: &str) -> bool {
        self.named.as_ref().is_some_and(|named| named.contains(role))
    }

    /// A call is `tool_use` and, once it has a result, `tool_result` too.
    pub fn admits(&self, entry: &Entry) -> bool {
        use EntryKind::{Command, Failure, Injected, Message, Prompt, Reply, Summary, ToolCall};
        match entry.kind {
            Prompt | Command | Reply | ToolCall | Summary | Failure | Message
                if self.named.is_none() =>
            {
                true
            }
            kind if self.named.is_none() => self.usual_extras.contains(&kind),
            // It stands in the place of a reply.
            Failure => [INJECTED, "system", "assistant"].iter().any(|role| self.names(role)),
            // `user` means what the person typed, though a harness may speak in their name.
            Injected => self.names(INJECTED) || (entry.role != "user" && self.names(&entry.role)),
            _ => {
                let has_result = entry.tool.as_ref().is_some_and(|call| call.output.is_some());
                self.names(&entry.role) || (has_result && self.names("tool_result"))
            }
        }
    }

    /// False where roles are named and `tool_result` is not.
    pub fn admits_results(&self) -> bool {
        self.named.is_none() || self.names("tool_result")
    }

    /// Takes the output out of each call, unless results are admitted.
    pub fn withhold_results(&self, conversation: &mut Conversation) {
        if self.admits_results() {
            return;
        }
        for call in conversation.events.iter_mut().filter_map(|entry| entry.tool.as_mut()) {
            call.output = call.output.take().map(|_| "[left out]".to_owned());
        }
        conversation.subagents.iter_mut().for_each(|subagent| self.withhold_results(subagent));
    }

    /// Takes every other entry out of `conversation` and its subagents, except those of the turn
    /// `spared`.
    pub fn keep_in(&self, conversation: &mut Conversation, spared: Option<TurnId>) {
        let is_spared = |entry: &Entry| spared.is_some_and(|id| entry.is_in_turn(id));
        conversation.events.retain(|entry| self.admits(entry) || is_spared(entry));
        conversation.subagents.iter_mut().for_each(|subagent| self.keep_in(subagent, spared));
    }
}

/// Keeps only the entries at `positions`, and the subagents that they started.
pub fn narrow(conversation: &mut Conversation, positions: Range<usize>) {
    let Conversation { events, subagents, .. } = conversation;
    events.truncate(positions.end);
    events.drain(..positions.start);
    let started = events.iter().filter_map(|entry| entry.tool.as_ref()?.subagent.as_ref());
    let started: HashSet<_> = started.collect();
    subagents.retain(|subagent| started.contains(&subagent.thread));
}

/// The positions of the last `count` prompts, replies or messages, with all that follows the first
/// of them. Where none is shown, any entry counts.
pub fn last(entries: &[Entry], count: usize) -> Range<usize> {
    let is_speech = |entry: &Entry| is_sent(entry) || entry.kind == EntryKind::Reply;
    let has_speech = entries.iter().any(is_speech);
    let mut counted = (0..entries.len()).filter(|&at| !has_speech || is_speech(&entries[at]));
    let start = count.checked_sub(1).map_or(Some(entries.len()), |back| counted.nth_back(back));
    start.unwrap_or(0)..entries.len()
}

/// The positions of the entries of the turn `id`, with `reach` more on either side.
pub fn around(entries: &[Entry], id: TurnId, reach: usize) -> Option<Range<usize>> {
    let first = entries.iter().position(|entry| entry.is_in_turn(id))?;
    let last = entries.iter().rposition(|entry| entry.is_in_turn(id))?;
    Some(first.saturating_sub(reach)..entries.len().min((last + 1).saturating_add(reach)))
}
