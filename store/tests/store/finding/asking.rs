//! Asking must not hide the answer, though the question is captured like anything else.

use serde_json::json;

use super::{call, output, prompt, reply};
use crate::machine::Machine;

fn with_an_answer() -> Machine {
    let desk = Machine::new("desk");
    let answer = reply("The deadlock came from two workers that took the queue's locks in turn.");
    desk.talk("answer", &[prompt("the nightly job hangs"), answer]);
    desk
}

#[test]
fn a_prompt_that_only_asks_ranks_behind_the_answer() {
    for question in
        ["how did we fix the worker deadlock?", "which session had the deadlok in workers"]
    {
        let desk = with_an_answer();
        let asked = format!("Hey, can you remind me: {question}? Check old sessions.");
        desk.talk("asker", &[prompt(question), reply("I do not know.")]);
        desk.talk("polite", &[prompt(&asked), reply(&format!("Let me look for {question}."))]);
        assert_eq!(desk.ranked(question).split(' ').next(), Some("answer"), "{question}");
    }
}

#[test]
fn what_the_record_told_an_agent_is_not_found_again() {
    let told = "answer: The deadlock came from two workers that took the queue's locks in turn.";
    for lookup in [
        call("1", "mcp__turn-record__search_sessions", json!({"query": "worker deadlock"})),
        call("1", "Bash", json!({"command": "turn-record find worker deadlock"})),
        call(
            "1",
            "Bash",
            json!({"command": "cd /w && ~/bin/turn-record --json find 'worker; deadlock' | head"}),
        ),
        call(
            "1",
            "shell",
            json!(r#"{"command": ["bash", "-lc", "turn-record find worker deadlock"]}"#),
        ),
    ] {
        for is_in_one_pass in [true, false] {
            let desk = with_an_answer();
            let lines = [prompt("go on"), lookup.clone(), output("1", told)];
            for pass in lines.chunks(if is_in_one_pass { 3 } else { 1 }) {
                desk.talk("asker", pass).ask("indexed now");
            }
            assert_eq!(desk.ranked("queue locks"), "answer");
            desk.talk("asker", &[reply("It was a worker deadlock.")]);
            assert_eq!(desk.ranked("worker deadlock").split(' ').next(), Some("answer"));
            assert_eq!(desk.find("locks").len(), 2, "`recall` stays exact");
        }
    }
}

#[test]
fn a_session_that_asks_and_then_deals_with_it_is_found() {
    let desk = with_an_answer();
    let question = "why does the thumbnail cache grow forever?";
    desk.talk("both", &[prompt(question), reply("The thumbnail cache has no eviction.")]);
    assert_eq!(desk.ranked(question), "both");
}

#[test]
fn a_command_that_the_user_typed_does_not_hide_the_answer() {
    let desk = with_an_answer();
    desk.talk("asker", &[prompt("<bash-input>turn-record find deadlok</bash-input>")]);
    assert_eq!(desk.ranked("deadlok"), "answer");
}

#[test]
fn work_that_only_mentions_the_command_is_found() {
    for command in [
        "git commit -m 'make turn-record find faster'",
        "grep -rn turn-record find docs",
        "cargo test && turn-record find x",
        "turn-record find x; cargo test",
        "turn-record capture",
    ] {
        let desk = Machine::new("desk");
        desk.talk("s", &[call("1", "Bash", json!({"command": command})), output("1", "vicuna")]);
        assert_eq!(
            (desk.ranked("vicuna"), desk.ranked("turn-record")),
            ("s".into(), "s".into()),
            "{command}"
        );
    }
}
