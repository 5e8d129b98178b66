use std::fs;
use std::os::unix::fs::symlink;

use turnrecord_core::harness::{Kept, MAX_SIDE_FILE, Session};
use turnrecord_core::{Code, ObjectRef};
use turnrecord_store::{SearchOptions, TurnFilters};

use super::*;
use crate::machine::{overwrite, progress, replace_in};

fn object_path(machine: &Machine, content: &str) -> PathBuf {
    machine.record.layout().object_path(ObjectRef::of(content.as_bytes()))
}

#[test]
fn only_listed_regular_files_are_kept_each_with_its_session() {
    let desk = with_output("walrus");
    write(&desk.path("secret/key.txt"), "private");
    for path in [
        "s.jsonl.superseded-1",
        "s/tool-results/pdf-1/page-1.jpg",
        "s/subagents/agent-a.meta.json",
        "s/subagents/workflows/w/journal.jsonl",
        "s/.credentials.json",
        "memory/MEMORY.md",
        "gone/tool-results/b2.txt",
    ] {
        write(&beside(&desk, path), "{}");
    }
    write(&beside(&desk, "s/subagents/agent-a.jsonl"), said("child"));
    symlink(desk.path("secret/key.txt"), beside(&desk, "s/tool-results/link.txt")).unwrap();
    symlink(desk.path("secret"), beside(&desk, "s/tool-results/folder")).unwrap();
    write(&desk.transcript("t"), said("other"));
    write(&desk.path("elsewhere/tool-results/b3.txt"), "private");
    symlink(desk.path("elsewhere"), beside(&desk, "t")).unwrap();
    assert_eq!(capture_files(&desk), 5);
    let expected = [
        "s s.jsonl.superseded-1",
        "s s/subagents/workflows/w/journal.jsonl",
        "s s/tool-results/b1.txt",
        "s s/tool-results/pdf-1/page-1.jpg",
        "s.agent-a agent-a.meta.json",
    ];
    assert_eq!(kept(&desk), expected);
    assert_eq!(fs::read(object_path(&desk, "walrus")).unwrap(), b"walrus");
    assert_eq!((desk.files_with("private"), desk.faults()), (vec![], vec![]));
    assert_settled(&desk);
}

#[test]
fn a_path_from_the_record_must_be_one_of_its_sessions_own() {
    let fits = |path: &str| {
        let kept = Kept::File { path: path.into(), object: ObjectRef::of(b""), bytes: 0 };
        kept.fits(&Session::from_thread(THREAD).unwrap())
    };
    assert!(fits("s/tool-results/b1.txt"));
    for path in
        ["s/tool-results/../../x", "/s/tool-results/x", "s/tool-results/", "t.jsonl", "memory/x"]
    {
        assert!(!fits(path), "{path}");
    }
    let codex = Session::from_thread("codex:session:a").unwrap();
    let names = ["2026/a.jsonl", "../a.jsonl", "2026/b.jsonl", "a.toml"];
    assert_eq!(names.map(|it| Kept::Name(it.into()).fits(&codex)), [true, false, false, false]);
}

#[test]
fn a_file_that_appears_changes_or_changes_back_gets_a_later_turn() {
    let desk = with_output("first");
    assert_eq!(capture_files(&desk), 1);
    for content in ["second", "first"] {
        overwrite(&beside(&desk, "s/tool-results/b1.txt"), content);
        assert_eq!(capture_files(&desk), 1);
        let turns = file_turns(&desk);
        let latest = turns.iter().max_by_key(|turn| turn["ts"].as_str()).unwrap();
        assert_eq!(latest["body"]["ref"], ObjectRef::of(content.as_bytes()).to_string());
        assert_settled(&desk);
    }
    overwrite(&beside(&desk, "s/tool-results/b1.txt"), "first");
    write(&beside(&desk, "s/tool-results/b2.txt"), "late");
    assert_eq!(capture_files(&desk), 1);
}

#[test]
fn what_another_owner_has_is_not_captured_again() {
    let (desk, laptop) = (with_output("walrus"), Machine::new("laptop"));
    desk.capture();
    laptop.sync(&desk);
    crate::machine::copy_tree(&desk.path(".claude"), &laptop.path(".claude"));
    assert_settled(&laptop);
    assert_eq!(laptop.streams(), ["desk~cc.s", "desk~files"]);
}

#[test]
fn a_file_past_the_limit_is_named_and_the_rest_is_kept() {
    let desk = with_output("walrus");
    let huge = beside(&desk, "s/tool-results/huge.txt");
    fs::File::create(&huge).unwrap().set_len(MAX_SIDE_FILE + 1).unwrap();
    let report = desk.pass();
    assert_eq!((report.files, report.failed.len(), report.failed[0].code), (1, 1, Code::TooLarge));
    write(&desk.record.layout().ignore_path(), huge.to_str().unwrap());
    assert_settled(&desk);
}

#[test]
fn ignore_rules_cover_a_sessions_files_and_a_subagents_outputs() {
    let desk = with_output("walrus");
    write(&beside(&desk, "s/subagents/agent-a.jsonl"), said("child") + &pointer("b2.txt"));
    write(&beside(&desk, "s/subagents/agent-a.meta.json"), "{}");
    write(&beside(&desk, "s/tool-results/b2.txt"), "heron");
    write(&desk.record.layout().ignore_path(), "/work/shop\n");
    assert_eq!(capture_files(&desk), 0);
    write(&desk.record.layout().ignore_path(), "cc:session:s.agent-a\n");
    desk.capture();
    assert_eq!(kept(&desk), ["s s/tool-results/b1.txt"]);
    write(&desk.record.layout().ignore_path(), "");
    assert_eq!(capture_files(&desk), 2);
}

#[test]
fn files_stay_out_of_their_thread() {
    let desk = with_output("walrus");
    desk.capture();
    let of_thread = TurnFilters { thread: Some(THREAD.into()), ..TurnFilters::default() };
    assert_eq!((desk.thread(THREAD).len(), desk.page(&of_thread).turns.len()), (2, 2));
    let files = desk.page(&TurnFilters { kind: Some("file".into()), ..of_thread }).turns;
    assert_eq!(files.len(), 1);
    let found = desk.record.get(&files[0].id().to_string(), &progress()).unwrap();
    assert_eq!(found.turn.unwrap(), files[0]);
}

#[test]
fn tool_output_is_searched_once_its_object_is_there() {
    let output = format!("heron\n{}the walrus", "filler\n".repeat(90_000));
    let desk = with_output(&output);
    write(&beside(&desk, "s.jsonl.superseded-1"), said("walrus"));
    desk.capture();
    let object = object_path(&desk, &output);
    fs::remove_file(&object).unwrap();
    assert_eq!(desk.find("walrus"), [""; 0]);
    write(&object, &output);
    let hits =
        desk.record.search("heron walrus", &SearchOptions::default(), &progress()).unwrap().hits;
    let [hit] = &hits[..] else { panic!("{hits:?}") };
    let facts = (&*hit.role, &*hit.source, hit.thread.as_deref(), &*hit.loc);
    assert_eq!(facts, ("tool_result", "cc", Some(THREAD), "file:s/tool-results/b1.txt"));
    assert_eq!(desk.find("walrus").len(), 1);
}

#[test]
fn damage_is_found_and_repaired_from_the_harnesss_files() {
    let desk = with_output("walrus");
    write(&beside(&desk, "s/tool-results/b2.txt"), "heron");
    desk.capture();
    desk.seal();
    overwrite(&object_path(&desk, "walrus"), "wolrus");
    fs::remove_file(object_path(&desk, "heron")).unwrap();
    assert!(!desk.faults().is_empty());
    let found = desk.record.search("walrus", &SearchOptions::default(), &progress()).unwrap();
    assert_eq!(Vec::from_iter(found.problems.iter().map(|it| it.code)), [Code::CorruptObject]);
    assert_eq!(desk.record.repair(&progress()).unwrap().faults, []);
    assert_eq!((desk.find("walrus").len(), desk.find("heron").len()), (1, 1));

    replace_in(&desk.journal("desk~files"), "b1.txt", "b7.txt");
    assert_eq!(desk.record.repair(&progress()).unwrap().faults, []);
    desk.capture();
    assert_eq!(kept(&desk), ["s s/tool-results/b1.txt", "s s/tool-results/b2.txt"]);
    assert_eq!(desk.faults(), [""; 0]);
}

#[test]
fn cowork_transcripts_are_found_and_its_settings_are_not() {
    let desk = Machine::new("desk");
    for (base, id) in [("Library/Application Support", "mac"), (".config", "linux")] {
        let task = desk.path(base).join("Claude/local-agent-mode-sessions/org/me/local_1");
        write(&task.join(format!(".claude/projects/-w/{id}.jsonl")), said("walrus"));
        write(&task.join(".claude/.claude.json"), "private");
        write(&task.join("audit.jsonl"), said("private"));
    }
    desk.capture();
    assert_eq!(desk.streams(), ["desk~cc.linux", "desk~cc.mac"]);
    assert_eq!(desk.files_with("private"), [] as [PathBuf; 0]);
}

#[test]
fn a_word_after_an_escape_in_an_output_of_json_is_found() {
    let inner = json!({"log": "first\nwalrus"}).to_string();
    for output in [
        format!("{:#}", json!([{"type": "text", "text": "first\nwalrus"}])),
        json!([{"type": "text", "text": inner}]).to_string(),
        format!("{:#}\n", json!({"rows": ["first\twalrus"]})),
        format!("{inner}\n{inner}\n"),
        r"[build] C:\new\walrus".to_owned(),
    ] {
        let desk = with_output(&output);
        desk.capture();
        assert_eq!(desk.find("walrus").len(), 1, "{output}");
    }
}
