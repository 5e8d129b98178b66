//! Conversations, titles and counts, from transcripts in each harness's shape.

mod claude;
mod codex;
mod counting;
mod others;

use serde_json::{Value, json};
use turnrecord_core::conversation::{Conversation, EntryKind};
use turnrecord_store::{
    ConversationOptions, SessionOptions, SessionSummary, StatsOptions, StatsRow,
};

use crate::machine::{Machine, progress, write};

const TS: &str = "2026-04-01T10:00:00Z";

fn text_of(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// A line of Claude Code's, which follows `parent` unless that is empty.
fn line(uuid: &str, parent: &str, kind: &str, message: Value) -> Value {
    let parent = Some(parent).filter(|parent| !parent.is_empty());
    json!({"type": kind, "uuid": uuid, "parentUuid": parent, "timestamp": TS, "cwd": "/w", "message": message})
}

fn user(uuid: &str, parent: &str, content: impl Into<Value>) -> Value {
    line(uuid, parent, "user", json!({"content": content.into()}))
}

/// A piece of the answer `id`, which has so far taken `output` tokens.
fn answer(uuid: &str, parent: &str, (id, output): (&str, u64), block: Value) -> Value {
    let usage =
        json!({"input_tokens": 10, "output_tokens": output, "cache_read_input_tokens": 100});
    line(
        uuid,
        parent,
        "assistant",
        json!({"id": id, "model": "opus", "content": [block], "usage": usage}),
    )
}

fn reply(uuid: &str, parent: &str, text: &str) -> Value {
    answer(uuid, parent, (uuid, 1), json!({"type": "text", "text": text}))
}

fn call(id: &str, name: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": name, "input": input})
}

fn result(uuid: &str, parent: &str, call: &str, text: &str) -> Value {
    user(uuid, parent, json!([{"type": "tool_result", "tool_use_id": call, "content": text}]))
}

/// A Codex thread's id.
fn uuid(number: u32) -> String {
    format!("{number:08}-0000-4000-8000-000000000000")
}

fn envelope(kind: &str, payload: Value) -> Value {
    json!({"timestamp": TS, "type": kind, "payload": payload})
}

fn header(thread: u32, mut more: Value) -> Value {
    (more["id"], more["cwd"]) = (uuid(thread).into(), "/w".into());
    envelope("session_meta", more)
}

fn message(role: &str, text: &str) -> Value {
    envelope("response_item", json!({"type": "message", "role": role, "content": [{"text": text}]}))
}

/// The report of a request that brings the thread's output to `total`.
fn token_count(total: u64, output: u64) -> Value {
    let last = json!({"input_tokens": 30, "cached_input_tokens": 20, "output_tokens": output});
    let info = json!({"total_token_usage": {"output_tokens": total}, "last_token_usage": last});
    envelope("event_msg", json!({"type": "token_count", "info": info}))
}

/// Four lines of Codex's, in which `prompt` is answered with 5 tokens.
fn exchange(turn: u32, prompt: &str, total: u64) -> Vec<Value> {
    let context = envelope("turn_context", json!({"turn_id": uuid(turn), "model": "gpt"}));
    vec![context, message("user", prompt), message("assistant", "ok"), token_count(total, 5)]
}

impl Machine {
    fn claude(&self, id: &str, records: &[Value]) -> &Self {
        write(&self.transcript(id), text_of(records));
        self.capture();
        self
    }

    fn codex(&self, name: &str, records: &[Vec<Value>]) -> &Self {
        let path = format!(".codex/sessions/2026/04/01/rollout-2026-04-01T10-00-00-{name}.jsonl");
        write(&self.path(&path), text_of(&records.concat()));
        self.capture();
        self
    }

    fn conversation(&self, thread: &str) -> Conversation {
        let read =
            self.record.conversation(thread, &ConversationOptions::default(), &progress()).unwrap();
        assert_eq!(read.problems, []);
        read
    }

    /// The text of each entry of `thread`, but for usage and what was injected.
    fn said_in(&self, thread: &str) -> Vec<String> {
        let mut events = self.conversation(thread).events;
        events.retain(|entry| {
            !matches!(entry.kind, EntryKind::Usage | EntryKind::Injected | EntryKind::Failure)
        });
        events.into_iter().map(|entry| entry.text).collect()
    }

    fn session_list(&self) -> Vec<SessionSummary> {
        self.record.sessions(&SessionOptions::default(), &progress()).unwrap().sessions
    }

    /// The sessions, prompts and output tokens in all.
    fn totals(&self) -> (u64, u64, u64) {
        let StatsRow { sessions, prompts, tokens, .. } =
            self.record.stats(&StatsOptions::default(), &progress()).unwrap().total;
        (sessions, prompts, tokens.output)
    }
}
