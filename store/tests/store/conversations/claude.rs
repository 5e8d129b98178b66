use turnrecord_store::SearchOptions;

use super::*;

const THREAD: &str = "cc:session:s";

fn said_in(records: &[Value]) -> Vec<String> {
    Machine::new("desk").claude("s", records).said_in(THREAD)
}

#[test]
fn each_call_has_its_result_and_one_line() {
    let edit = json!({"file_path": "/w/cmd/push.go", "old_string": "a\nb\nc", "new_string": "a\nB\nB2\nc"});
    let mut refusal = result("r3", "c3", "t3", "no such text");
    refusal["message"]["content"][0]["is_error"] = true.into();
    let desk = Machine::new("desk");
    desk.claude(
        "s",
        &[
            user("u", "", "fix it"),
            answer("c1", "u", ("m1", 3), call("t1", "Edit", edit.clone())),
            answer(
                "c2",
                "c1",
                ("m1", 9),
                call("t2", "Bash", json!({"description": "x", "command": "go\n test"})),
            ),
            // The next line follows only the first of two results, so the second call is off the trunk.
            result("r2", "c2", "t2", "PASS"),
            result("r1", "c1", "t1", "edited"),
            answer("c3", "r1", ("m2", 2), call("t3", "Edit", edit)),
            refusal,
        ],
    );
    assert_eq!(
        desk.said_in(THREAD),
        ["fix it", "Edit push.go +2 -1", "Bash go test", "Edit push.go"]
    );
    let read = desk.conversation(THREAD);
    let calls = Vec::from_iter(read.events.iter().filter_map(|entry| entry.tool.as_ref()));
    let outputs =
        Vec::from_iter(calls.iter().map(|it| (it.output.as_deref().unwrap(), it.is_error)));
    assert_eq!(outputs, [("edited", false), ("PASS", false), ("no such text", true)]);
    assert_eq!(calls[0].edits[0].diff, " a\n-b\n+B\n+B2\n c\n");
    assert_eq!(json!(read.files), json!([{"path": "cmd/push.go", "added": 2, "removed": 1}]));
    assert_eq!((read.usage.counts(), read.models), ([20, 11, 200, 0], vec!["opus".to_owned()]));
}

#[test]
fn only_the_live_branch_is_shown_and_all_of_them_are_counted() {
    let desk = Machine::new("desk");
    desk.claude(
        "s",
        &[
            user("u1", "", "one"),
            reply("a0", "u1", "a first try"),
            reply("a1", "u1", "1"),
            user("u2", "a1", "undone"),
            reply("a2", "u2", "2"),
            user("u3", "a1", "three"),
            reply("a3", "u3", "3"),
        ],
    );
    assert_eq!(desk.said_in(THREAD), ["one", "1", "three", "3"]);
    let read = desk.conversation(THREAD);
    assert_eq!((read.undone, read.prompts, read.usage.output), (1, 3, 4));
    assert_eq!((desk.totals(), desk.session_list()[0].prompts), ((1, 3, 4), 3));
}

#[test]
fn odd_links_hide_nothing() {
    let (one, two) = (user("u1", "", "one"), reply("a1", "u1", "two"));
    for (third, fourth) in [
        (user("u2", "forgotten", "three"), reply("a2", "u2", "four")),
        (user("u2", "", "three"), reply("a2", "u2", "four")),
        (user("u2", "a2", "three"), reply("a2", "u2", "four")),
        (user("u2", "u2", "three"), reply("a2", "u2", "four")),
    ] {
        let records = [one.clone(), two.clone(), one.clone(), third, fourth];
        assert_eq!(said_in(&records), ["one", "two", "three", "four"]);
    }
}

#[test]
fn a_command_that_hangs_from_the_first_line_undoes_nothing() {
    let records = [
        user("first", "", "Caveat: injected"),
        user("u", "first", "one"),
        reply("a", "u", "two"),
        user("c", "first", "<bash-input>ls</bash-input>"),
        user("v", "c", "three"),
    ];
    assert_eq!(said_in(&records), ["one", "two", "!ls", "three"]);
}

#[test]
fn a_result_that_is_written_before_its_call_goes_to_it() {
    let read = answer("c", "u", ("m", 1), call("t", "Read", json!({"file_path": "/w/a"})));
    let desk = Machine::new("desk");
    desk.claude(
        "s",
        &[user("u", "", "go"), result("r", "c", "t", "text"), read, reply("a", "r", "ok")],
    );
    assert_eq!(desk.said_in(THREAD), ["go", "Read a", "ok"]);
    assert_eq!(json!(desk.conversation(THREAD).events[1])["tool"]["output"], "text");
}

#[test]
fn a_forgotten_line_takes_only_itself_out() {
    let desk = Machine::new("desk");
    desk.claude(
        "s",
        &[
            user("u1", "", "hunter22"),
            answer("c", "u1", ("m", 7), call("t", "Bash", json!({"command": "echo hunter22"}))),
            result("r", "c", "t", "done"),
            user("u2", "r", "next"),
            reply("a", "u2", "ok"),
        ],
    );
    desk.forget_matching("hunter22");
    for _ in ["hidden", "erased"] {
        assert_eq!(desk.said_in(THREAD), ["(result)", "next", "ok"]);
        let read = desk.conversation(THREAD);
        assert_eq!((read.title.as_deref(), read.forgotten), (Some("next"), 2));
        assert_eq!((desk.totals(), desk.session_list()[0].prompts), ((1, 1, 1), 1));
        desk.compact();
    }
}

#[test]
fn a_queued_prompt_is_shown_counted_and_found_once() {
    let queue = |operation: &str, text: &str| json!({"type": "queue-operation", "operation": operation, "content": text, "timestamp": TS});
    let mut mid_turn = line("q", "a", "attachment", Value::Null);
    mid_turn["attachment"] = json!({"type": "queued_command", "prompt": "walrus two"});
    let desk = Machine::new("desk");
    let mut records = vec![queue("enqueue", "walrus one")];
    // The index sees the two copies in different passes.
    desk.claude("s", &records);
    records.extend([
        user("u", "", "walrus one"),
        queue("enqueue", "walrus two"),
        reply("a", "u", "ok"),
        mid_turn,
        queue("enqueue", "thought better of it"),
        queue("popAll", "thought better of it"),
        queue("enqueue", "walrus one"),
    ]);
    desk.claude("s", &records);
    assert_eq!(desk.said_in(THREAD), ["walrus one", "ok", "walrus two", "walrus one"]);
    assert_eq!(desk.find("walrus"), ["walrus one", "walrus one", "walrus two"]);
    assert_eq!((desk.session_list()[0].prompts, desk.totals().1), (3, 3));
}

#[test]
fn what_the_harness_writes_in_the_users_name_is_no_prompt() {
    let command = "<command-message>review</command-message>\n<command-name>/review</command-name>\n<command-args>PR 12</command-args>";
    for (text, expected) in [
        ("<ide_opened_file>a.rs</ide_opened_file>\nfix it", vec!["fix it"]),
        ("<system-reminder>a</system-reminder> <ide_selection>b</ide_selection>go", vec!["go"]),
        ("<some-new-tag>x</some-new-tag>", vec![]),
        ("<task-notification>cut short", vec![]),
        ("[Request interrupted by user]", vec![]),
        ("<div>is not centred</div>", vec!["<div>is not centred</div>"]),
        ("<my-button>a</my-button> is blue", vec!["<my-button>a</my-button> is blue"]),
        (command, vec!["/review PR 12"]),
        ("<bash-input>ls</bash-input>", vec!["!ls"]),
    ] {
        assert_eq!(said_in(&[user("u", "", text)]), expected, "{text}");
    }
}

#[test]
fn the_users_name_for_a_session_outranks_later_ones_of_the_harness() {
    let desk = Machine::new("desk");
    let mut records = vec![user("u", "", "<ide_opened_file>a</ide_opened_file>\nfirst\nprompt")];
    for (record, title) in [
        (user("v", "u", "second"), "first prompt"),
        (json!({"type": "ai-title", "aiTitle": "generated"}), "generated"),
        (json!({"type": "custom-title", "customTitle": "mine"}), "mine"),
        (json!({"type": "ai-title", "aiTitle": "again"}), "mine"),
        (json!({"type": "custom-title", "customTitle": "renamed"}), "renamed"),
    ] {
        records.push(record);
        desk.claude("s", &records);
        assert_eq!(desk.session_list()[0].title.as_deref(), Some(title));
        assert_eq!(desk.conversation(THREAD).title.as_deref(), Some(title));
    }
}

#[test]
fn standing_instructions_come_only_when_asked_for() {
    let mut listing = line("l", "u", "attachment", Value::Null);
    listing["attachment"] = json!({"type": "skill_listing", "content": "review a commit"});
    let desk = Machine::new("desk");
    desk.claude("s", &[user("u", "", "hello"), listing]);
    let asked = SearchOptions { role: Some("instructions".into()), ..SearchOptions::default() };
    assert_eq!((desk.find("commit").len(), desk.find_with("commit", asked).len()), (0, 1));
    let asked = ConversationOptions { instructions: true, ..ConversationOptions::default() };
    let with_them = desk.record.conversation(THREAD, &asked, &progress()).unwrap();
    assert_eq!((desk.conversation(THREAD).events.len(), with_them.events.len()), (1, 2));
}

#[test]
fn subagents_of_both_ages_lie_under_the_calls_that_started_them() {
    let task =
        |id: &str, prompt: &str| call(id, "Task", json!({"description": id, "prompt": prompt}));
    let mut older = user("o", "", "look left");
    (older["sessionId"], older["isSidechain"], older["agentId"]) =
        ("s".into(), true.into(), "1".into());
    let desk = Machine::new("desk");
    desk.claude("agent-1", &[older]);
    assert!(desk.session_list()[0].is_subagent);
    desk.claude("s/subagents/agent-2", &[user("n", "", "look right"), reply("m", "n", "nothing")]);
    desk.claude(
        "s",
        &[
            user("u", "", "search"),
            answer("a", "u", ("m1", 4), task("right", "look right")),
            answer("b", "a", ("m1", 4), task("left", "look left")),
        ],
    );
    let read = desk.conversation(THREAD);
    let started = read.events.iter().filter_map(|entry| entry.tool.as_ref()?.subagent.as_deref());
    assert_eq!(Vec::from_iter(started), ["cc:session:s.agent-2", "cc:session:agent-1"]);
    assert_eq!((read.subagents.len(), read.subagents[0].parent.as_deref()), (2, Some(THREAD)));
    assert_eq!((desk.session_list().len(), desk.session_list()[0].subagents.len()), (1, 2));
    assert_eq!(desk.totals(), (1, 1, 5));
}

#[test]
fn credentials_are_masked_before_anything_is_cut_or_compared() {
    let key = format!("ghp_{}", &turnrecord_core::Digest::of(b"key").to_string()[..36]);
    let long = format!("{} {key}", "x".repeat(180));
    let write =
        call("w", "Write", json!({"file_path": "/w/.env", "content": format!("KEY={key}\n")}));
    let desk = Machine::new("desk");
    desk.claude(
        "s",
        &[
            user("u", "", &*long),
            answer("a", "u", ("m", 1), call("t", "Bash", json!({"command": long}))),
            answer("b", "a", ("m", 1), write),
            result("r", "b", "t", &key),
        ],
    );
    let shown = json!([desk.conversation(THREAD), desk.session_list()]).to_string();
    assert!(!shown.contains("ghp_") && shown.contains("+KEY=[github-token]"), "{shown}");
    let reveal = ConversationOptions { reveal: true, ..ConversationOptions::default() };
    assert_eq!(
        desk.record.conversation(THREAD, &reveal, &progress()).unwrap().events[0].text,
        long
    );
}
