//! The published transcripts' conversations and tokens, against a count that shares no code with ours.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use turnrecord_core::conversation::{Conversation, EntryKind};
use turnrecord_store::{ConversationOptions, Grouping, SessionOptions, StatsOptions};

use crate::machine::{Machine, progress, tree};
use crate::unpacked;

fn counts(usage: &Value, keys: [&str; 4]) -> [u64; 4] {
    keys.map(|key| usage[key].as_u64().unwrap_or(0))
}

/// Each request's tokens, by its harness and by something that names it.
fn requests(machine: &Machine) -> HashMap<(&'static str, String), [u64; 4]> {
    let mut requests = HashMap::new();
    for (path, bytes) in tree(machine.home.path()) {
        let records = serde_json::Deserializer::from_slice(&bytes).into_iter::<Value>();
        for (number, record) in records.map_while(Result::ok).enumerate() {
            let (usage, info) = (&record["message"]["usage"], &record["payload"]["info"]);
            if path.starts_with(".claude") && usage.is_object() {
                let keys = [
                    "input_tokens",
                    "output_tokens",
                    "cache_read_input_tokens",
                    "cache_creation_input_tokens",
                ];
                let known: &mut [u64; 4] =
                    requests.entry(("cc", record["message"]["id"].to_string())).or_default();
                *known = std::array::from_fn(|at| known[at].max(counts(usage, keys)[at]));
            } else if path.starts_with(".pi") && usage.is_object() {
                let tokens = counts(usage, ["input", "output", "cacheRead", "cacheWrite"]);
                requests.insert(("pi", format!("{path:?} {number}")), tokens);
            } else if info.is_object() {
                let keys = ["input_tokens", "output_tokens", "cached_input_tokens", ""];
                let [input, output, cached, _] = counts(&info["last_token_usage"], keys);
                let name = format!("{path:?} {}", info["total_token_usage"]);
                requests.entry(("codex", name)).or_insert([input - cached, output, cached, 0]);
            }
        }
    }
    requests
}

pub fn tokens_equal_an_independent_count() {
    let machine = unpacked("real-home.tar.gz", "ref");
    let mut expected = BTreeMap::<String, [u64; 4]>::new();
    for ((source, _), tokens) in requests(&machine) {
        let sum = expected.entry(source.to_owned()).or_default();
        *sum = std::array::from_fn(|at| sum[at] + tokens[at]);
    }
    machine.pass();
    let stats = |options| machine.record.stats(&options, &progress()).unwrap();
    let rows = stats(StatsOptions { by: Grouping::Source, ..StatsOptions::default() }).rows;
    assert_eq!(
        BTreeMap::from_iter(rows.into_iter().map(|row| (row.key, row.tokens.counts()))),
        expected
    );
    let thread = Some("cc:session:b6d02a9d-02f0-46ba-979a-0eb0defb3fa2".to_owned());
    assert_eq!(
        stats(StatsOptions { thread, ..StatsOptions::default() }).total.tokens.output,
        43_270
    );
}

pub fn conversations_agree_with_the_list_and_drop_no_call() {
    fn calls(read: &Conversation) -> usize {
        let own = read.events.iter().filter(|entry| entry.kind == EntryKind::ToolCall).count();
        own + read.subagents.iter().map(calls).sum::<usize>()
    }
    let machine = unpacked("real-home.tar.gz", "ref");
    let texts = tree(machine.home.path()).into_values().map(|it| String::from_utf8(it).unwrap());
    let kinds = ["tool_use", "toolCall", "function_call", "custom_tool_call"];
    let markers = kinds.map(|kind| format!(r#""type":"{kind}""#));
    let count = |text: String| {
        let text = text.replace(r#"": ""#, r#"":""#);
        let own = text.matches(r#""role":"bashExecution""#).count();
        own + markers.iter().map(|marker| text.matches(marker).count()).sum::<usize>()
    };
    let (written, mut shown) = (texts.map(count).sum::<usize>(), 0);
    machine.pass();
    for session in
        machine.record.sessions(&SessionOptions::default(), &progress()).unwrap().sessions
    {
        let read = machine
            .record
            .conversation(&session.thread, &ConversationOptions::default(), &progress())
            .unwrap();
        assert_eq!(
            (&read.title, read.prompts, &read.cwd),
            (&session.title, session.prompts, &session.cwd)
        );
        assert_eq!(read.undone, if read.thread.contains("03eb5929") { 3 } else { 0 });
        shown += calls(&read);
    }
    assert_eq!(shown, written);
}
