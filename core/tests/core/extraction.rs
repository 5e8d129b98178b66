use serde_json::{Value, json};
use turnrecord_core::harness::{by_source, records};

fn of_text(source: &str, line: &str) -> Vec<String> {
    let records = records(line);
    let mut parts = Vec::new();
    records.iter().for_each(|record| by_source(source).unwrap().extract(record, &mut parts));
    parts.iter().map(|part| format!("{}: {}", part.role, part.text)).collect()
}

fn check(source: &str, cases: &[(Value, &[&str])]) {
    for (record, expected) in cases {
        assert_eq!(of_text(source, &record.to_string()), *expected, "{record}");
    }
}

#[test]
fn claude_code() {
    let image = json!({"type": "image", "source": {"media_type": "image/png", "data": "AAAA"}});
    let message = |role: &str, content: Value| json!({"type": role, "message": {"content": content}, "toolUseResult": "again"});
    check(
        "cc",
        &[
            (message("user", json!("hello")), &["user: hello"]),
            (
                message(
                    "assistant",
                    json!([{"type": "thinking", "thinking": "hm", "signature": "x"}, {"type": "tool_use", "name": "Bash", "input": {"command": "a\nb"}}]),
                ),
                &["thinking: hm", "tool_use: Bash {\"command\":\"a\nb\"}"],
            ),
            (
                message(
                    "user",
                    json!([{"type": "tool_result", "content": [{"type": "text", "text": "seen"}, image]}]),
                ),
                &["tool_result: seen\n[image: image/png, 4 base64 chars]"],
            ),
            (
                json!({"type": "attachment", "attachment": {"prompt": "p"}}),
                &["attachment: {\"prompt\":\"p\"}"],
            ),
            (json!({"type": "system", "content": "note"}), &["system: note"]),
            (json!({"type": "system", "subtype": "turn_duration"}), &[]),
            (
                json!({"type": "queue-operation", "operation": "enqueue", "content": "also this"}),
                &["user: also this"],
            ),
            (
                json!({"type": "queue-operation", "operation": "remove", "content": "also this"}),
                &[],
            ),
            (json!({"type": "summary", "summary": "s"}), &["system: s"]),
            (json!({"type": "ai-title", "aiTitle": "t"}), &["system: t"]),
            (json!({"type": "file-history-snapshot", "snapshot": {}}), &[]),
        ],
    );
}

#[test]
fn codex() {
    let item = |payload: Value| json!({"type": "response_item", "payload": payload});
    check(
        "codex",
        &[
            (
                item(
                    json!({"type": "message", "role": "developer", "content": [{"type": "input_text", "text": "rules"}]}),
                ),
                &["system: rules"],
            ),
            (
                item(
                    json!({"type": "reasoning", "summary": [{"text": "why"}], "encrypted_content": "x"}),
                ),
                &["thinking: why"],
            ),
            (
                item(
                    json!({"type": "function_call", "name": "shell", "arguments": r#"{"cmd":"a\nb"}"#}),
                ),
                &["tool_use: shell {\"cmd\":\"a\nb\"}"],
            ),
            (
                item(json!({"type": "web_search_call", "action": {"query": "q"}})),
                &["tool_use: web_search {\"query\":\"q\"}"],
            ),
            (
                item(
                    json!({"type": "function_call_output", "output": [{"text": "ok"}, {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}]}),
                ),
                &["tool_result: ok\n[input_image: image/png, 4 base64 chars]"],
            ),
            (json!({"type": "compacted", "payload": {"message": "so far"}}), &["system: so far"]),
            (
                json!({"type": "message", "role": "user", "content": [{"text": "no envelope"}]}),
                &["user: no envelope"],
            ),
            (
                json!({"type": "event_msg", "payload": {"type": "user_message", "message": "again"}}),
                &[],
            ),
        ],
    );
}

#[test]
fn pi() {
    let message = |message: Value| json!({"type": "message", "message": message});
    check(
        "pi",
        &[
            (
                message(json!({"role": "bashExecution", "command": "ls", "output": "a"})),
                &["tool_use: bash ls", "tool_result: a"],
            ),
            (
                message(json!({"role": "assistant", "content": [], "errorMessage": "aborted"})),
                &["system: aborted"],
            ),
            (
                message(json!({"role": "toolResult", "content": [{"type": "text", "text": "r"}]})),
                &["tool_result: r"],
            ),
            (json!({"type": "custom_message", "content": "c"}), &["system: c"]),
            (json!({"type": "compaction", "summary": "s"}), &["system: s"]),
            (json!({"type": "branch_summary", "summary": "b"}), &["system: b"]),
            (json!({"type": "session_info", "name": "n"}), &["system: n"]),
        ],
    );
}

#[test]
fn an_unknown_part_is_cut_at_2000_characters() {
    let record =
        json!({"type": "user", "message": {"content": [{"type": "new", "x": "é".repeat(5000)}]}});
    let [text] = &of_text("cc", &record.to_string())[..] else { panic!("one part") };
    assert!(text.starts_with("new: {") && (2000..2100).contains(&text.chars().count()));
}

#[test]
fn whole_records_are_found_on_damaged_lines() {
    let record = |text: &str| format!(r#"{{"type":"user","message":{{"content":"{text}"}}}}"#);
    let (a, b) = (record("a"), record("b"));
    assert_eq!(of_text("cc", &format!("{a}{b}")), ["user: a", "user: b"]);
    assert_eq!(of_text("cc", &format!("\u{feff}\0\0{a}\0")), ["user: a"]);
    assert_eq!(of_text("cc", &record(r"cut \ud83d \\ud83d")), ["user: cut \u{fffd} \\ud83d"]);
    for cut in 1..a.len() {
        assert_eq!(of_text("cc", &format!("{}{b}", &a[..cut])), ["user: b"], "{cut}");
    }
    assert_eq!(
        of_text("cc", &format!(r#"{{"deep":{}{},{}"#, "[".repeat(999), "]".repeat(999), &a[1..])),
        ["user: a"]
    );
}
