//! Conversations as JSON Lines, one flat event a row.
//!
//! Every row has every column, with `""`, 0 or false where it does not apply. A loader that guesses
//! types from the first rows would take a column of nulls for one of any type.

use std::io::{self, Write};

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Serialize;
use turnrecord_core::conversation::{Conversation, Entry, EntryKind, Tokens};
use turnrecord_store::{Account, Charge};

use super::facts::with_subagents;

#[derive(Clone, Default, Serialize)]
struct Row<'r> {
    thread: &'r str,
    /// The conversation that a subagent belongs to, and otherwise the thread itself.
    session: &'r str,
    source: &'r str,
    cwd: &'r str,
    /// The event's place in its thread, from 0.
    position: usize,
    id: String,
    ts: Option<String>,
    kind: String,
    role: &'r str,
    model: &'r str,
    from_name: &'r str,
    to_name: &'r str,
    text: &'r str,
    tool: &'r str,
    tool_subject: &'r str,
    tool_input: &'r str,
    tool_output: &'r str,
    tool_failed: bool,
    subagent: &'r str,
    lines_added: u64,
    lines_removed: u64,
    prompts: u64,
    input_tokens: u64,
    output_tokens: u64,
    cache_read_tokens: u64,
    cache_write_tokens: u64,
}

/// Writes the events of a conversation and its subagents, and says how many rows they gave. With
/// `adds_unseen`, a charge that no event stands for gets a row of its own.
pub fn write(account: &Account, adds_unseen: bool, out: &mut dyn Write) -> io::Result<usize> {
    let mut charges = IndexMap::<&str, IndexMap<String, Vec<&Charge>>>::new();
    for charge in &account.charges {
        let of_thread = charges.entry(&charge.thread).or_default();
        of_thread.entry(format!("{:016x}", charge.key.0)).or_default().push(charge);
    }
    let top = &account.conversation;
    let (session, mut written, mut line) =
        (top.parent.as_ref().unwrap_or(&top.thread), 0, Vec::new());
    for conversation in with_subagents(top) {
        let mut charges = charges.swap_remove(&*conversation.thread).unwrap_or_default();
        let (blank, mut position) = (Row::of(session, conversation), 0);
        let mut write = |row: Row<'_>| {
            line.clear();
            serde_json::to_writer(&mut line, &Row { position, ..row })?;
            line.push(b'\n');
            (position, written) = (position + 1, written + 1);
            out.write_all(&line)
        };
        for entry in &conversation.events {
            let own = entry.key.as_ref().and_then(|key| charges.get_mut(key)).map(std::mem::take);
            let own = own.unwrap_or_default();
            if entry.kind != EntryKind::Usage || !own.is_empty() {
                write(blank.clone().with_entry(entry).charged(&own))?;
            }
        }
        for unseen in charges.values().filter(|charges| adds_unseen && !charges.is_empty()) {
            let Charge { ts, model, tokens, .. } = unseen[0];
            let (kind, role) =
                if tokens.is_some() { ("usage", "usage") } else { ("undone", "user") };
            let (ts, model) = (ts.map(time), model.as_deref().unwrap_or_default());
            write(Row { ts, kind: kind.to_owned(), role, model, ..blank.clone() }.charged(unseen))?;
        }
    }
    Ok(written)
}

/// With as many digits in each time, a loader finds one format for all.
fn time(ts: Timestamp) -> String {
    format!("{ts:.6}")
}

fn text(text: &Option<String>) -> &str {
    text.as_deref().unwrap_or_default()
}

impl<'r> Row<'r> {
    fn of(session: &'r str, conversation: &'r Conversation) -> Self {
        let Conversation { thread, source, cwd, .. } = conversation;
        Self { thread, session, source, cwd: text(cwd), ..Self::default() }
    }

    fn with_entry(mut self, entry: &'r Entry) -> Self {
        if let Some(call) = &entry.tool {
            (self.tool, self.tool_subject) = (&call.name, &call.subject);
            (self.tool_input, self.tool_output) = (&call.input, text(&call.output));
            (self.tool_failed, self.subagent) = (call.is_error, text(&call.subagent));
            for edit in call.edits.iter().filter(|_| !call.is_error && call.output.is_some()) {
                self.lines_added += edit.added;
                self.lines_removed += edit.removed;
            }
        }
        Self {
            id: entry.id.to_string(),
            ts: entry.ts.map(time),
            kind: entry.kind.to_string(),
            role: &entry.role,
            model: text(&entry.model),
            from_name: text(&entry.from_name),
            to_name: text(&entry.to_name),
            text: &entry.text,
            ..self
        }
    }

    fn charged(self, charges: &[&Charge]) -> Self {
        let tokens: Tokens = charges.iter().filter_map(|charge| charge.tokens).sum();
        Self {
            prompts: charges.iter().filter(|charge| charge.tokens.is_none()).count() as u64,
            input_tokens: tokens.input,
            output_tokens: tokens.output,
            cache_read_tokens: tokens.cache_read,
            cache_write_tokens: tokens.cache_write,
            ..self
        }
    }
}
