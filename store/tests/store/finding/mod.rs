//! `find`: which sessions a plain question gets, and in what order.

mod asking;
mod filters;
mod words;

use serde_json::{Value, json};
use turnrecord_store::{FindOptions, Found, ImportKind, ImportOptions};

use crate::machine::{Machine, append, progress, write};

/// A line of Claude Code's, from a session in `/work/shop`.
fn line(kind: &str, content: impl Into<Value>) -> Value {
    let (ts, content) = ("2026-04-01T08:00:00Z", content.into());
    json!({"type": kind, "timestamp": ts, "cwd": "/work/shop", "message": {"content": content}})
}

fn prompt(text: &str) -> Value {
    line("user", text)
}

fn reply(text: &str) -> Value {
    line("assistant", json!([{"type": "text", "text": text}]))
}

fn call(id: &str, name: &str, input: Value) -> Value {
    line("assistant", json!([{"type": "tool_use", "id": id, "name": name, "input": input}]))
}

fn output(id: &str, text: &str) -> Value {
    line("user", json!([{"type": "tool_result", "tool_use_id": id, "content": text}]))
}

/// `line` with another value for one of its fields.
fn with(field: &str, value: &str, mut line: Value) -> Value {
    line[field] = value.into();
    line
}

fn options(fields: Value) -> FindOptions {
    serde_json::from_value(fields).unwrap()
}

/// A machine with a session for each of `prompts`, named `a`, `b` and so on.
fn with_prompts(prompts: &[&str]) -> Machine {
    let desk = Machine::new("desk");
    for (name, text) in ('a'..).zip(prompts) {
        desk.talk(&name.to_string(), &[prompt(text)]);
    }
    desk
}

impl Machine {
    /// Adds `lines` to a session, and captures them.
    fn talk(&self, id: &str, lines: &[Value]) -> &Self {
        let path = self.transcript(id);
        if !path.exists() {
            write(&path, "");
        }
        append(&path, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
        self.capture();
        self
    }

    fn ask_with(&self, question: &str, options: &FindOptions) -> Found {
        let found = self.record.find(question, options, &progress()).unwrap();
        assert_eq!(found.problems, []);
        found
    }

    fn ask(&self, question: &str) -> Found {
        self.ask_with(question, &FindOptions::default())
    }

    /// The ids of the sessions that fit, in order, with spaces between them.
    fn ranked_with(&self, question: &str, fields: Value) -> String {
        let found = self.ask_with(question, &options(fields));
        let threads = found.sessions.iter().map(|it| it.thread.as_deref().unwrap_or("-"));
        Vec::from_iter(threads.map(|it| it.trim_start_matches("cc:session:"))).join(" ")
    }

    fn ranked(&self, question: &str) -> String {
        self.ranked_with(question, json!({}))
    }
}

#[test]
fn a_result_says_what_the_session_is_why_it_fits_and_what_it_lacks() {
    let desk = with_prompts(&["paint the kitchen"]);
    let lines = [
        prompt("Make checkout faster"),
        call("1", "Bash", json!({"command": "make bench"})),
        output("1", "webhook retry webhook retry backoff backoff"),
        with("timestamp", "2026-04-02T09:00:00Z", reply("Each webhook now waits before a retry.")),
    ];
    let found = desk.talk("s", &lines).ask("webhook retry backoff kitchen");

    let best = &found.sessions[0];
    assert_eq!(best.thread.as_deref(), Some("cc:session:s"));
    assert_eq!(best.title.as_deref(), Some("Make checkout faster"));
    assert_eq!((&*best.source, best.cwd.as_deref()), ("cc", Some("/work/shop")));
    assert_eq!(best.ts.to_string(), "2026-04-02T09:00:00Z");
    assert_eq!(best.missing, ["kitchen"]);
    assert_eq!(
        Vec::from_iter(best.hits.iter().map(|hit| &*hit.role)),
        ["assistant", "tool_result"]
    );
    let hit = &best.hits[0];
    assert_eq!(hit.id, desk.id("desk~cc.s", 3));
    let marked = Vec::from_iter(hit.highlights.iter().map(|range| &hit.snip[range.clone()]));
    assert_eq!(marked, ["webhook", "retry"]);
}

#[test]
fn words_count_across_a_session_and_what_a_person_typed_counts_most() {
    let desk = Machine::new("desk");
    desk.talk("spread", &[prompt("the invoice is wrong"), reply("That is the rounding.")]);
    desk.talk("half", &[prompt("print the invoice")]);
    assert_eq!(desk.ranked("invoice rounding"), "spread half");

    desk.talk("printed", &[prompt("run it"), output("1", "the kafka consumer lags")]);
    desk.talk("typed", &[prompt("the kafka consumer lags")]);
    desk.talk("replied", &[prompt("look"), reply("the kafka consumer lags")]);
    assert_eq!(desk.ranked("kafka consumer"), "typed replied printed");
}

#[test]
fn a_subagent_counts_for_its_parent() {
    let desk = Machine::new("desk");
    desk.talk("s", &[prompt("tidy the repository")]);
    desk.talk("s/subagents/agent-a", &[prompt("look around"), reply("The lockfile is stale.")]);
    let found = desk.ask("stale lockfile");
    assert_eq!((found.total, found.sessions[0].title.as_deref()), (1, Some("tidy the repository")));
    assert_eq!(found.sessions[0].hits[0].thread.as_deref(), Some("cc:session:s.agent-a"));
    assert_eq!(desk.ranked_with("stale lockfile", json!({"exclude": ["cc:session:s"]})), "");
}

#[test]
fn messages_rank_beside_sessions() {
    let desk = with_prompts(&["the release is late"]);
    let id = desk.add_note("Release notes\nThe signing certificate has expired.");
    let found = desk.ask("release certificate expired");
    assert_eq!(desk.ranked("release certificate expired"), "t:notes:1 a");
    let best = &found.sessions[0];
    assert_eq!((best.title.as_deref(), best.hits[0].id), (Some("Release notes"), id));
    assert_eq!(best.hits[0].from_name.as_deref(), Some("desk"));
    assert_eq!(desk.ranked_with("release", json!({"cwd": "/work/shop"})), "a");
}

#[test]
fn a_message_is_found_by_its_sender_too() {
    let desk = with_prompts(&["tidy up"]);
    let rows = ["shop/billing", "shop/support"].map(|from| {
        let id = &from[5..];
        json!({"message_id": id, "session_id": id, "from": from, "created_at": "2026-04-01T08:00:00Z", "body": "the invoice is late"})
    });
    let import = ImportOptions { kind: ImportKind::Aweb, account: None, workspace: None };
    desk.record.import(json!(rows).to_string().as_bytes(), 0, &import, &progress()).unwrap();
    assert_eq!(desk.ranked("support"), "aweb:conv:support");
    let found = desk.ask("the invoice from support");
    assert_eq!(
        Vec::from_iter(found.sessions.iter().map(|it| it.missing.join(" "))),
        ["", "support"]
    );
    assert_eq!(desk.ranked("desk"), "", "a session's lines are all from its machine");
}

#[test]
fn a_question_that_nothing_answers_finds_nothing() {
    let desk = with_prompts(&["fix the login test", "add a test for the parser"]);
    for question in ["test the sourdough starter's hydration overnight", "zzzzqqqq", "???"] {
        assert_eq!((desk.ranked(question), desk.ask(question).total), (String::new(), 0));
    }
    assert_eq!(desk.ranked("the login for kiosks"), "a");
    assert_eq!([desk.ask("the login for kiosks").weak, desk.ask("login").weak], [true, false]);
    assert_eq!(desk.ranked("the login for Okta"), "", "a name is no paraphrase");
    assert_eq!(Machine::new("laptop").ranked("login"), "");
}

#[test]
fn what_is_forgotten_neither_ranks_nor_counts() {
    let desk = Machine::new("desk");
    desk.talk("s", &[prompt("plan the merger"), prompt("the buyer is Initech")]);
    desk.talk("gone", &[prompt("the merger with Initech")]);
    let note = desk.add_note("Initech has signed");
    assert_eq!(desk.ask("Initech").total, 3);

    for id in [desk.id("desk~cc.s", 1), desk.id("desk~cc.gone", 0), note] {
        desk.forget(id);
    }
    for _before_and_after_compacting in 0..2 {
        for question in ["Initech", "Initek", "Init*", "\"buyer is\"", "merger AND Initech"] {
            assert_eq!(desk.ask(question).total, 0, "{question}");
        }
        let found = desk.ask("plan merger initech");
        assert_eq!((found.total, &found.sessions[0].missing[..]), (1, &["initech".to_owned()][..]));
        assert_eq!(desk.ranked("merger NOT Initech"), "s");
        assert_eq!(desk.ranked(""), "s");
        desk.compact();
    }
}

#[test]
fn credentials_are_masked_unless_revealed() {
    let key = format!("ghp_{}", "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0dF2hJ4");
    let desk = with_prompts(&[&format!("deploy with {key} today")]);
    desk.add_note(&format!("{key} is the deploy token"));
    let shown =
        |question: &str, fields| json!(desk.ask_with(question, &options(fields))).to_string();
    for question in ["deploy", "", &key[4..], &key[4..20]] {
        assert!(!shown(question, json!({})).contains(&key[20..]), "{question}");
    }
    assert!(shown("deploy", json!({"reveal": true})).contains(&key));
}

#[test]
fn no_question_can_spell_out_a_credential() {
    let desk = with_prompts(&["connect to postgres://bob:zq7inl91huss6a@db.shop.dev"; 3]);
    desk.talk("open", &[prompt("the zq7 model")]);
    for secret in ["zq7in*", "zq7inl91huss6a", "\"bob zq7inl91huss6a\""] {
        assert_eq!(desk.ask(&format!("connect NOT {secret}")).total, 3, "{secret}");
        assert_eq!(desk.ask(&format!("connect AND {secret}")).total, 0, "{secret}");
        assert_eq!(desk.ask_with(secret, &options(json!({"limit": 1}))).total, 0, "{secret}");
        assert_eq!(desk.ask_with(secret, &options(json!({"reveal": true}))).total, 3, "{secret}");
    }
    assert_eq!(desk.ask("connect NOT zq7*").total, 3);
    for guess in ["zq7inl", "91huss"] {
        let found = desk.ask(&format!("connect to postgres {guess}"));
        assert_eq!((found.respelt.len(), found.sessions[0].missing.join(" ")), (0, guess.into()));
    }
}
