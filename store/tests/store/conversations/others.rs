use turnrecord_core::{Code, Json};

use super::*;

#[test]
fn pi_follows_its_tree_and_keeps_only_the_projects_rules_in_a_search() {
    let entry = |id: &str, parent: &str, message: Value| json!({"type": "message", "id": id, "parentId": parent, "timestamp": TS, "message": message});
    let usage = json!({"input": 1, "output": 2, "cacheRead": 3, "cacheWrite": 4});
    let edits = json!({"path": "a.md", "edits": [{"oldText": "a", "newText": "b"}, {"oldText": "c", "newText": ""}]});
    let call = json!({"type": "toolCall", "id": "t", "name": "edit", "arguments": edits});
    let records = [
        json!({"type": "session", "id": "p", "timestamp": TS, "cwd": "/w"}),
        entry(
            "0",
            "",
            json!({"role": "system", "sections": {"rules": "zebra one", "project_context": "zebra two"}}),
        ),
        entry("1", "0", json!({"role": "user", "content": "undone"})),
        entry(
            "2",
            "0",
            json!({"role": "user", "content": "<skill name=\"x\">how</skill>\n\nedit it"}),
        ),
        entry(
            "3",
            "2",
            json!({"role": "assistant", "model": "m", "content": [call], "usage": usage}),
        ),
        entry("4", "3", json!({"role": "toolResult", "toolCallId": "t", "content": "done"})),
        entry("5", "4", json!({"role": "bashExecution", "command": "ls", "output": "a.md"})),
    ];
    let desk = Machine::new("desk");
    write(
        &desk.path(".pi/agent/sessions/--w--/2026-04-01T10-00-00-000Z_p.jsonl"),
        text_of(&records),
    );
    desk.capture();
    assert_eq!(desk.said_in("pi:session:p"), ["edit it", "edit a.md +1 -2", "bash ls"]);
    assert_eq!(desk.conversation("pi:session:p").usage.counts(), [1, 2, 3, 4]);
    assert_eq!(desk.find("zebra"), ["zebra two"]);
}

fn turn(fields: Value) -> Json<'static> {
    let mut turn = json!({"v": 1, "ts": TS, "from": "desk"});
    turn.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Json::parse(&turn.to_string()).unwrap().into_owned()
}

#[test]
fn a_thread_of_messages_is_a_conversation_too() {
    let desk = Machine::new("desk");
    let (body, provenance) = (
        json!({"subject": "Lunch", "text": "At noon?"}),
        json!({"source": "doc", "fidelity": "verbatim"}),
    );
    desk.add("mail", turn(json!({"kind": "mail", "to": "lap", "thread": "t", "body": body, "provenance": provenance})));
    let read = desk.conversation("t");
    let [only] = &read.events[..] else { panic!("one message") };
    assert_eq!(
        (only.kind, &*only.text, only.to_name.as_deref()),
        (EntryKind::Message, "Lunch\nAt noon?", Some("lap"))
    );
    assert_eq!((read.title.as_deref(), &*read.source), (Some("Lunch"), "doc"));
    let unknown = desk.record.conversation("u", &ConversationOptions::default(), &progress());
    assert_eq!(unknown.unwrap_err().code(), Code::NotFound);
}

#[test]
fn a_session_of_a_harness_that_is_not_known_is_listed_and_restored() {
    let desk = Machine::new("desk");
    for number in [1, 2] {
        let provenance = json!({"source": "later", "fidelity": "verbatim", "origin": {"session_id": "x", "line": number}});
        let body = json!({"line": format!("line {number}")});
        desk.add("later.x", turn(json!({"kind": "session", "thread": "later:session:x", "body": body, "provenance": provenance})));
    }
    let listed = desk.session_list();
    assert_eq!(
        (&*listed[0].source, listed[0].turns, listed[0].only_in_record),
        ("later", 2, false)
    );
    assert_eq!(desk.restore("later:session:x", None).0, b"line 1\nline 2\n");
}
