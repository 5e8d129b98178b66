use super::*;

fn thread(number: u32) -> String {
    format!("codex:session:{}", uuid(number))
}

/// The header of a later file of `thread`, whose history is the first `lines` of `base`.
fn building_on(thread: u32, (base, lines): (u32, u64), minute: u32) -> Vec<Value> {
    let base = json!({"thread_id": uuid(base), "end_ordinal_exclusive": lines});
    let mut header = header(thread, json!({"history_base": base}));
    header["timestamp"] = format!("2026-04-01T10:{minute:02}:00Z").into();
    vec![header]
}

fn first_file() -> [Vec<Value>; 3] {
    [vec![header(1, json!({}))], exchange(101, "one", 5), exchange(102, "undone", 10)]
}

#[test]
fn a_reverted_thread_is_one_session_that_goes_on_in_its_latest_file() {
    let desk = Machine::new("desk");
    desk.codex(&uuid(1), &first_file());
    // It reports its base's total once more before it asks anything.
    let second = [
        building_on(1, (1, 5), 1),
        vec![token_count(5, 5)],
        exchange(103, "three", 10),
        exchange(104, "undone too", 15),
    ];
    desk.codex(&format!("{}_{}", uuid(1), uuid(2)), &second);
    desk.codex(
        &format!("{}_{}", uuid(1), uuid(3)),
        &[building_on(1, (2, 11), 2), exchange(105, "five", 15)],
    );
    for name in [1, 2, 3] {
        assert_eq!(desk.said_in(&thread(name)), ["one", "ok", "three", "ok", "five", "ok"]);
    }
    let (read, listed) = (desk.conversation(&thread(3)), desk.session_list());
    assert_eq!((read.thread, read.undone, read.usage.counts()), (thread(1), 2, [50, 25, 100, 0]));
    assert_eq!((listed.len(), listed[0].title.as_deref(), listed[0].prompts), (1, Some("one"), 5));
    assert_eq!(desk.totals(), (1, 5, 25));
}

#[test]
fn a_fork_shows_the_history_that_it_builds_on_and_does_not_pay_for_it() {
    let desk = Machine::new("desk");
    desk.codex(&uuid(4), &[building_on(4, (1, 5), 1), exchange(103, "forked", 10)]);
    let alone = desk.record.conversation(&thread(4), &ConversationOptions::default(), &progress());
    assert_eq!(alone.unwrap().problems[0].subject, thread(1));
    desk.codex(&uuid(1), &first_file());
    assert_eq!(desk.said_in(&thread(4)), ["one", "ok", "forked", "ok"]);
    let read = desk.conversation(&thread(4));
    assert_eq!((read.title.as_deref(), read.prompts, read.usage.output), (Some("forked"), 1, 5));
    assert_eq!(desk.totals(), (2, 3, 15));
}

#[test]
fn a_fork_that_copies_its_history_counts_it_once() {
    let numbered = |mut lines: Vec<Value>| {
        lines[0]["payload"]["turn_id"] = "0".into();
        lines
    };
    for as_written in [|lines| lines, numbered] {
        let desk = Machine::new("desk");
        let original = [vec![header(1, json!({}))], as_written(exchange(101, "one", 5))].concat();
        desk.codex(&uuid(1), &[original.clone(), as_written(exchange(102, "two", 10))]);
        let own = vec![header(2, json!({"forked_from_id": uuid(1)}))];
        desk.codex(&uuid(2), &[own, original, as_written(exchange(103, "other", 10))]);
        // Another session that happens to begin alike is no copy.
        desk.codex(&uuid(3), &[vec![header(3, json!({}))], as_written(exchange(104, "one", 5))]);
        assert_eq!(desk.totals(), (3, 4, 20));
        assert_eq!(desk.conversation(&thread(2)).forked_from, Some(thread(1)));
    }
}

#[test]
fn an_owner_that_is_not_trusted_cannot_continue_our_thread() {
    let (desk, other) = (Machine::new("desk"), Machine::new("other"));
    desk.codex(&uuid(1), &first_file());
    other.codex(
        &format!("{}_{}", uuid(1), uuid(2)),
        &[building_on(1, (1, 5), 1), exchange(103, "theirs", 10)],
    );
    desk.sync(&other);
    assert_eq!(desk.said_in(&thread(1)), ["one", "ok", "undone", "ok"]);
    desk.trust(&other);
    assert_eq!(desk.said_in(&thread(1)), ["one", "ok", "theirs", "ok"]);
}

#[test]
fn subagents_nest_and_a_circle_of_parents_loses_none() {
    let desk = Machine::new("desk");
    for (own, parent) in [(1, 3), (2, 1), (3, 2), (4, 4)] {
        let header = header(own, json!({"parent_thread_id": uuid(parent)}));
        desk.codex(&uuid(own), &[vec![header], exchange(100 + own, "task", 5)]);
    }
    fn count(sessions: &[SessionSummary]) -> usize {
        sessions.iter().map(|session| 1 + count(&session.subagents)).sum()
    }
    assert_eq!((desk.session_list().len(), count(&desk.session_list())), (2, 4));
    assert_eq!(desk.totals().2, 20);
}

#[test]
fn patches_failures_preambles_and_rollbacks_are_understood() {
    let item = |payload| envelope("response_item", payload);
    let patch = "*** Begin Patch\n*** Update File: /w/a.rs\n@@\n-old\n+new\n same\n*** Add File: b.rs\n+one\n+two\n*** End Patch";
    let through_shell = json!({"command": ["apply_patch", patch]}).to_string();
    let wrapped = json!({"output": "Success", "metadata": {"exit_code": 0}}).to_string();
    let desk = Machine::new("desk");
    desk.codex(&uuid(1), &[vec![
        header(1, json!({"git": {"branch": "main"}, "base_instructions": {"text": "Be brief"}})),
        message("developer", "<permissions instructions>Be careful"),
        message("user", "<environment_context>\n<cwd>/w</cwd>\n</environment_context>"),
        message("user", "# Context from my IDE setup:\n\n## Open tabs:\n- a.rs\n\n## My request for Codex:\nfix it\n"),
        item(json!({"type": "custom_tool_call", "call_id": "1", "name": "apply_patch", "input": patch})),
        item(json!({"type": "function_call", "call_id": "2", "name": "shell", "arguments": through_shell})),
        item(json!({"type": "function_call", "call_id": "3", "name": "shell", "arguments": r#"{"command":["zsh","-lc","ls"]}"#})),
        item(json!({"type": "function_call_output", "call_id": "2", "output": "Exit code: 1\nOutput:\nno"})),
        item(json!({"type": "custom_tool_call_output", "call_id": "1", "output": wrapped})),
        item(json!({"type": "agent_message", "content": [{"text": "findings ".repeat(300) + "walrus"}]})),
        message("user", "never mind"),
        envelope("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1})),
    ]]);
    let (said, read) = (desk.said_in(&thread(1)), desk.conversation(&thread(1)));
    assert_eq!(said[..4], ["fix it", "apply_patch 2 files +3 -1", "shell 2 files", "shell ls"]);
    assert_eq!((said.len(), read.undone, read.branch.as_deref()), (5, 1, Some("main")));
    let files = json!([{"path": "a.rs", "added": 1, "removed": 1}, {"path": "b.rs", "added": 2, "removed": 0}]);
    assert_eq!(json!(read.files), files);
    assert_eq!([desk.find("walrus").len(), desk.find("brief OR careful").len()], [1, 0]);
}
