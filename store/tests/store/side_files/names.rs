use std::fs;

use turnrecord_core::harness::by_source;
use turnrecord_store::{Destination, Selection};

use super::*;
use crate::machine::{append, progress, tree};

const BEGUN: &str = "2026-09-01T10-00-00-000Z";
const PROJECT: &str = ".pi/agent/sessions/--w--";

fn pi(id: &str, text: &str) -> String {
    let ts = "2026-09-01T10:00:00.000Z";
    let header = json!({"type": "session", "version": 3, "id": id, "timestamp": ts, "cwd": "/w"});
    let message = json!({"role": "user", "content": text});
    format!("{header}\n{}\n", json!({"type": "message", "timestamp": ts, "message": message}))
}

fn with_nested_subagents() -> Machine {
    let desk = Machine::new("desk");
    write(&desk.path(&format!("{PROJECT}/{BEGUN}_parent.jsonl")), pi("parent", "delegate"));
    for id in ["one", "two"] {
        let folder = desk.path(&format!("{PROJECT}/{BEGUN}_parent/{id}/run-0"));
        write(&folder.join("session.jsonl"), pi(id, "walrus"));
        write(&folder.join("events.jsonl"), said("no transcript"));
    }
    desk
}

#[test]
fn codex_keeps_a_name_only_outside_utc_and_only_once() {
    for (time, is_kept) in [("01T10", false), ("02T05", true)] {
        let desk = Machine::new("desk");
        let name = format!("rollout-2026-09-{time}-00-00-{}.jsonl", titles::ID);
        let archived = desk.path(&format!(".codex/archived_sessions/{name}"));
        write(&archived, titles::header());
        desk.capture();
        let expected = format!("{} 2026/09/02/{name}", titles::ID);
        assert_eq!(kept(&desk), Vec::from_iter(is_kept.then_some(expected)));
        let packed = zstd::encode_all(titles::header().as_bytes(), 0).unwrap();
        write(&desk.path(&format!(".codex/sessions/2026/09/02/{name}.zst")), packed);
        fs::remove_file(archived).unwrap();
        assert_settled(&desk);
    }
}

#[test]
fn a_codex_header_gives_the_name_of_a_thread_and_of_its_continuation() {
    let desk = Machine::new("desk");
    let payload = json!({"id": titles::ID, "cwd": "/w", "timestamp": "2026-09-01T09:59:59.984Z"});
    let header = json!({"timestamp": "2026-09-01T10:00:00.008Z", "type": "session_meta", "payload": payload});
    for end in ["", "_00000002-0000-4000-8000-000000000002"] {
        let name = format!("rollout-2026-09-01T09-59-59-{}{end}.jsonl", titles::ID);
        write(&desk.path(".codex/sessions/2026/09/01").join(name), format!("{header}\n"));
    }
    assert_eq!((desk.capture(), desk.streams().len()), (2, 2));
    let before = tree(&desk.path(".codex"));
    fs::remove_dir_all(desk.path(".codex")).unwrap();
    let thread = format!("codex:session:{}", titles::ID);
    desk.record.restore(&thread, None, Destination::Harness { cwd: None }, &progress()).unwrap();
    assert!(tree(&desk.path(".codex")) == before);
}

#[test]
fn nested_pi_subagents_have_their_headers_ids_and_keep_their_place() {
    let desk = with_nested_subagents();
    desk.capture();
    assert_eq!(desk.streams(), ["desk~files", "desk~pi.one", "desk~pi.parent", "desk~pi.two"]);
    let sessions = desk.record.sessions(&Default::default(), &progress()).unwrap().sessions;
    assert_eq!((sessions.len(), sessions[0].subagents.len()), (1, 2));
    assert_eq!(kept(&desk)[0], format!("one --w--/{BEGUN}_parent/one/run-0/session.jsonl"));
    assert_settled(&desk);
}

#[test]
fn nested_pi_subagents_are_ignored_and_forgotten_with_their_parent() {
    let desk = with_nested_subagents();
    write(&desk.record.layout().ignore_path(), "pi:session:parent\n");
    assert_eq!(desk.capture(), 0);
    write(&desk.record.layout().ignore_path(), "");
    desk.capture();
    let parent = Selection::Thread("pi:session:parent".into());
    assert_eq!(desk.record.forget(&parent.into(), &progress()).unwrap().threads.len(), 3);
    let late = format!("{PROJECT}/{BEGUN}_parent/three/run-0/session.jsonl");
    write(&desk.path(&late), pi("three", "walrus"));
    desk.capture();
    desk.compact();
    assert_eq!((desk.files_with("walrus"), kept(&desk)), (vec![], vec![]));
}

#[test]
fn a_pi_id_keeps_its_underscore_unless_it_was_captured_without() {
    let desk = Machine::new("desk");
    let path = |id: &str| desk.path(&format!("{PROJECT}/{BEGUN}_{id}.jsonl"));
    // Under this name, the file gives the stream that an earlier release made of it.
    write(&path("42"), pi("ticket_42", "walrus"));
    desk.capture();
    fs::rename(path("42"), path("ticket_42")).unwrap();
    append(&path("ticket_42"), "{}\n");
    write(&path("other_42"), pi("other_42", "heron"));
    assert_eq!(desk.capture(), 3);
    assert_eq!(desk.streams(), ["desk~files", "desk~pi.42", "desk~pi.other_42"]);
    assert_eq!(kept(&desk), [format!("42 --w--/{BEGUN}_ticket_42.jsonl")]);
    assert_settled(&desk);

    desk.record.forget(&Selection::Thread("pi:session:42".into()).into(), &progress()).unwrap();
    desk.compact();
    assert_settled(&desk);
    assert_eq!((desk.find("walrus").len(), desk.find("heron").len()), (0, 1));
}

#[test]
fn pis_settings_move_its_sessions() {
    let desk = Machine::new("desk");
    let (settings, project) = (desk.path(".pi/agent/settings.json"), desk.path("shop"));
    write(&settings, "\u{feff}{\"sessionDir\": \"~/kept\"}\r\n");
    write(&desk.path(".pi/agent/trust.json"), json!({project.to_str().unwrap(): true}).to_string());
    write(&project.join(".pi/settings.json"), r#"{"sessionDir": ".pi/sessions"}"#);
    write(&desk.path(&format!("kept/{BEGUN}_a.jsonl")), pi("a", "walrus"));
    write(&project.join(format!(".pi/sessions/{BEGUN}_b.jsonl")), pi("b", "heron"));
    desk.capture();
    assert_eq!(desk.streams(), ["desk~pi.a", "desk~pi.b"]);
    let environment = desk.record.settings().environment();
    for (folder, expected) in [("other", "kept"), ("shop", "shop/.pi/sessions")] {
        let root = environment.writing_root(by_source("pi").unwrap(), &desk.path(folder)).unwrap();
        assert_eq!((root.path, root.is_flat), (desk.path(expected), true));
    }
    write(&settings, r#"{"sessionDir": "sessions"}"#);
    assert!(desk.pass().notices[0].contains("sessionDir is relative"));
    write(&settings, r#"{"sessionDir": 7}"#);
    assert_eq!(desk.pass().failed[0].subject, settings.to_str().unwrap());
}
