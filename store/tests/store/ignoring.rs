//! Ignore rules.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use turnrecord_core::Code;
use turnrecord_store::{CaptureOptions, TranscriptRoot};

use crate::machine::{Machine, append, progress, tree, write};

const TS: &str = "2026-04-01T08:00:00Z";
const UUID: &str = "0a1b2c3d-0000-4000-8000-000000000001";

/// A line of Claude Code's, with `more` fields.
fn claude(id: &str, cwd: &str, more: Value) -> String {
    let mut line = json!({"type": "user", "timestamp": TS, "cwd": cwd, "sessionId": id, "message": {"content": "text"}});
    line.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    format!("{line}\n")
}

impl Machine {
    fn rules(&self, text: &str) {
        write(&self.record.layout().ignore_path(), text);
    }

    fn claude_in(&self, id: &str, cwd: &str) {
        write(&self.transcript(id), claude(id, cwd, json!({})));
    }

    /// A session of Codex, whose header has the fields `payload`.
    fn codex_with(&self, id: &str, mut payload: Value) {
        payload["id"] = id.into();
        let header = json!({"type": "session_meta", "timestamp": TS, "payload": payload});
        write(&self.path(&format!(".codex/sessions/2026/04/01/{id}.jsonl")), format!("{header}\n"));
    }

    fn pi_in(&self, id: &str, cwd: &str, parent: Option<&str>) {
        let parent = parent.map(|id| format!("/elsewhere/t_{id}.jsonl"));
        let header = json!({"type": "session", "timestamp": TS, "id": id, "cwd": cwd, "parentSession": parent});
        write(&self.path(&format!(".pi/agent/sessions/p/t_{id}.jsonl")), format!("{header}\n"));
    }

    /// Captures, and names the sessions in the record. A second pass must agree with the first.
    fn let_in(&self) -> String {
        let (first, second) = (self.pass(), self.pass());
        assert_eq!((first.failed, second.appended, second.ignored), (vec![], 0, first.ignored));
        self.streams().join(" ").replace("desk~", "").replace("files ", "")
    }

    fn ignored_threads(&self) -> String {
        let ignored = self.record.ignored_sessions(&progress()).unwrap();
        assert_eq!(ignored.problems, []);
        Vec::from_iter(ignored.threads).join(" ").replace(":session:", ".")
    }
}

#[test]
fn a_working_folder_keeps_out_every_harness_and_nothing_of_it_is_stored() {
    let desk = Machine::new("desk");
    for (id, cwd) in [("hush", "/clients/acme/api"), ("open", "/clients/acme-fans")] {
        desk.claude_in(id, cwd);
        desk.codex_with(id, json!({"cwd": cwd}));
        desk.pi_in(id, cwd, None);
    }
    let packed =
        json!({"type": "turn_context", "timestamp": TS, "payload": {"cwd": "/clients/acme"}});
    let packed = zstd::encode_all(format!("{packed}\n").as_bytes(), 0).unwrap();
    write(&desk.path(".codex/archived_sessions/hush-2.jsonl.zst"), packed);
    desk.rules("/clients/acme\n");
    assert_eq!(desk.let_in(), "cc.open codex.open pi.open");
    for (path, bytes) in tree(desk.record.layout().root()) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains("hush") && !text.contains("acme/api"), "{path:?}");
    }
    desk.rules("");
    assert_eq!(desk.capture(), 4);
}

#[test]
fn a_rule_covers_subagents_and_continuations_but_no_ancestor() {
    let desk = Machine::new("desk");
    desk.claude_in("hush", "/private");
    for id in ["hush/subagents/agent-1", "hush/subagents/workflows/w/agent-2", "agent-3"] {
        write(&desk.transcript(id), claude("hush", "/tmp", json!({})));
    }
    write(&desk.path(".claude-work/projects/q/hush.jsonl"), claude("hush", "/tmp", json!({})));
    let forked = json!({"forkedFrom": {"sessionId": "hush"}});
    write(&desk.transcript("fork"), claude("fork", "/tmp", forked));
    write(&desk.transcript("resumed"), claude("fork", "/tmp", json!({})));
    desk.codex_with("elder", json!({"cwd": "/tmp"}));
    desk.codex_with("hush", json!({"cwd": "/private", "forked_from_id": "elder"}));
    desk.codex_with("fork", json!({"cwd": "/tmp", "forked_from_id": "hush"}));
    let spawned = json!({"subagent": {"thread_spawn": {"parent_thread_id": "fork"}}});
    desk.codex_with("agent", json!({"cwd": "/tmp", "source": spawned}));
    desk.pi_in("hush", "/private", None);
    desk.pi_in("fork", "/tmp", Some("hush"));
    for rule in ["/private", "hush", "*:session:HUSH"] {
        desk.rules(rule);
        assert_eq!(desk.let_in(), "codex.elder", "{rule}");
    }
}

#[test]
fn a_fork_that_names_no_original_is_known_by_its_opening() {
    let desk = Machine::new("desk");
    let opening = |id, text| {
        claude(id, "/work", json!({"uuid": UUID, "parentUuid": null, "message": {"content": text}}))
    };
    write(&desk.transcript("hush"), opening("hush", "first"));
    write(&desk.transcript("fork"), opening("fork", "first"));
    write(&desk.transcript("other"), opening("other", "unrelated"));
    desk.rules("hush");
    assert_eq!(desk.let_in(), "cc.other");
    append(&desk.transcript("hush"), opening("hush", "compacted"));
    write(&desk.transcript("late"), opening("late", "compacted"));
    assert_eq!(desk.let_in(), "cc.other");
}

#[test]
fn a_continuation_stays_out_after_its_original_is_deleted_or_in_a_pass_of_its_own() {
    let desk = Machine::new("desk");
    desk.pi_in("hush", "/private", None);
    desk.pi_in("fork", "/tmp", Some("hush"));
    desk.rules("/private");
    let fork = desk.path(".pi/agent/sessions/p/t_fork.jsonl");
    let roots = Some(vec![TranscriptRoot { source: "pi".into(), path: fork }]);
    let options = CaptureOptions { roots, ..CaptureOptions::default() };
    assert_eq!(desk.record.capture(&options, &progress()).unwrap().ignored, 1);
    fs::remove_file(desk.path(".pi/agent/sessions/p/t_hush.jsonl")).unwrap();
    desk.rules("/private  # still\nanother");
    assert_eq!(desk.let_in(), "");
    desk.rules("another");
    assert_eq!(desk.let_in(), "pi.fork");
}

#[test]
fn a_session_is_ignored_from_when_it_enters_the_folder() {
    let desk = Machine::new("desk");
    desk.rules("/private");
    desk.claude_in("s", "/work");
    assert_eq!(desk.capture(), 1);
    append(&desk.transcript("s"), claude("s", "/private/a", json!({})));
    assert_eq!(desk.capture(), 0);
    append(&desk.transcript("s"), claude("s", "/work", json!({})));
    assert_eq!((desk.capture(), desk.ignored_threads()), (0, "cc.s".into()));
}

#[test]
fn a_prompt_that_comes_before_the_folder_is_not_let_in_early() {
    let desk = Machine::new("desk");
    desk.rules("/private");
    let queued = json!({"type": "queue-operation", "timestamp": TS, "content": "text"});
    for id in ["hush", "open"] {
        write(&desk.transcript(id), format!("{queued}\n"));
    }
    write(&desk.path(".claude/projects/-private-a/mute.jsonl"), format!("{queued}\n"));
    let report = desk.pass();
    assert_eq!((report.appended, report.incomplete.len(), report.ignored), (0, 2, 1));
    append(&desk.transcript("hush"), claude("hush", "/private", json!({})));
    append(&desk.transcript("open"), claude("open", "/work", json!({})));
    assert_eq!(desk.let_in(), "cc.open");
}

#[test]
fn symlinks_are_followed_in_rules_and_in_folders() {
    let desk = Machine::new("desk");
    for name in ["one", "two"] {
        fs::create_dir_all(desk.path(&format!("real/{name}"))).unwrap();
        symlink(desk.path(&format!("real/{name}")), desk.path(name)).unwrap();
    }
    desk.claude_in("a", desk.path("real/one").to_str().unwrap());
    desk.claude_in("b", desk.path("two/below").to_str().unwrap());
    desk.claude_in("c", "/work");
    desk.rules("~/one\n~/real/two\n~/vault");
    assert_eq!(desk.let_in(), "cc.c");
    // This changes neither the files' paths nor their times.
    fs::rename(desk.path(".claude/projects/p"), desk.path("vault")).unwrap();
    symlink(desk.path("vault"), desk.path(".claude/projects/p")).unwrap();
    assert_eq!(desk.pass().ignored, 3);
}

#[test]
fn what_cannot_be_read_is_no_failure_once_it_is_ignored() {
    let desk = Machine::new("desk");
    desk.claude_in("s", "/work");
    symlink("nowhere", desk.transcript("5a1e0000-aaaa")).unwrap();
    symlink(".", desk.path(".claude/projects/loop")).unwrap();
    desk.rules("/private");
    assert_eq!([desk.pass().failed.len(), desk.pass().failed.len()], [2, 2]);
    desk.rules("5a1e0000\nloop");
    let report = desk.pass();
    assert_eq!((report.failed, report.notices, report.ignored), (vec![], vec![], 1));
}

#[test]
fn an_ignore_file_that_cannot_be_used_stops_everything_that_depends_on_it() {
    let ways: [fn(&std::path::Path); 6] = [
        |path| write(path, b"caf\xe9\n"),
        |path| write(path, [0; 64]),
        |path| write(path, "$WORK/acme\n"),
        |path| fs::create_dir(path).unwrap(),
        |path| symlink("unmounted", path).unwrap(),
        |path| symlink("ignore", path).unwrap(),
    ];
    for spoil in ways {
        let desk = Machine::new("desk");
        desk.claude_in("s", "/work");
        fs::create_dir(desk.record.layout().root()).unwrap();
        spoil(&desk.record.layout().ignore_path());
        let (record, options) = (&desk.record, CaptureOptions::default());
        let errors = [
            record.ignore("other", &progress()).unwrap_err(),
            record.capture(&options, &progress()).unwrap_err(),
            record.request_capture(&options, &progress()).unwrap_err(),
            record.ignored_sessions(&progress()).unwrap_err(),
        ];
        assert_eq!(errors.map(|error| error.code()), [Code::InvalidIgnore; 4]);
        assert_eq!(desk.streams(), [""; 0]);
    }
}

#[test]
fn rules_that_match_nothing_are_named_once_after_each_change() {
    let desk = Machine::new("desk");
    desk.claude_in("gone", "/old");
    desk.record.capture(&CaptureOptions::default(), &progress()).unwrap();
    fs::remove_file(desk.transcript("gone")).unwrap();
    desk.claude_in("s", "/private");
    write(&desk.path(".config/aw/logs/account.jsonl"), "");
    desk.rules("/private\n/old\naccount\n/privat\n");
    let typo = ["the ignore pattern `/privat` matches nothing"];
    let hook = || desk.record.request_capture(&CaptureOptions::default(), &progress()).unwrap();
    assert_eq!(hook().unwrap().notices, typo);
    assert_eq!(hook().unwrap().notices, [""; 0]);
    assert_eq!(desk.pass().notices, typo);
    assert_eq!(desk.pass().notices, [""; 0]);
    assert_eq!(desk.record.backlog().unmatched_rules, ["/privat"]);
    append(&desk.record.layout().ignore_path(), "# a comment\n");
    assert_eq!(desk.pass().notices, typo);
    desk.claude_in("t", "/privat");
    desk.pass();
    assert_eq!(desk.record.backlog().unmatched_rules, [""; 0]);
}

#[test]
fn a_pass_with_nothing_new_needs_no_transcript_and_no_mark() {
    let desk = Machine::new("desk");
    desk.claude_in("hush", "/private");
    desk.claude_in("open", "/work");
    desk.rules("/private");
    assert_eq!(desk.let_in(), "cc.open");
    fs::remove_file(desk.record.layout().root().join("index/turnrecord/ignore/transcripts"))
        .unwrap();
    let before = tree(desk.record.layout().root());
    // Had it read them, it would have written their marks again.
    assert_eq!((desk.pass().ignored, tree(desk.record.layout().root())), (1, before));
}

#[test]
fn captured_sessions_are_known_to_be_ignored_with_or_without_their_transcripts() {
    let (desk, laptop) = (Machine::new("desk"), Machine::new("laptop"));
    desk.claude_in("moved", "/work");
    append(&desk.transcript("moved"), claude("moved", "/private", json!({})));
    write(&desk.transcript("moved/subagents/agent-1"), claude("moved", "/tmp", json!({})));
    desk.claude_in("open", "/work");
    desk.codex_with("dated", json!({"cwd": "/work"}));
    desk.pi_in("fork", "/tmp", Some("remote"));
    laptop.pi_in("remote", "/private", None);
    assert_eq!([desk.capture(), laptop.capture()], [6, 1]);
    desk.record.sync(laptop.record.layout().root(), false, &progress()).unwrap();
    assert_eq!(desk.ignored_threads(), "");

    desk.rules("/private\n~/.codex/sessions/2026/04");
    let expected = "cc.moved cc.moved.agent-1 codex.dated pi.fork pi.remote";
    assert_eq!(desk.ignored_threads(), expected);
    for folder in [".claude", ".codex", ".pi"] {
        fs::remove_dir_all(desk.path(folder)).unwrap();
    }
    assert_eq!(desk.ignored_threads(), expected);
    desk.rules("open");
    assert_eq!(desk.ignored_threads(), "cc.open");
}

#[test]
fn a_new_rule_says_what_it_matches_and_how_to_forget_that() {
    let desk = Machine::new("desk");
    desk.claude_in("a", "/clients/acme/api");
    write(&desk.transcript("a/subagents/agent-1"), claude("a", "/tmp", json!({})));
    desk.codex_with("fork", json!({"cwd": "/tmp", "forked_from_id": "b"}));
    desk.codex_with("b", json!({"cwd": "/clients/acme"}));
    desk.claude_in("open", "/tmp");
    desk.capture();
    desk.rules("# mine\r\nother");
    let report = desk.record.ignore("acme", &progress()).unwrap();
    assert_eq!((report.added, report.files.len(), report.problems), (true, 4, vec![]));
    assert_eq!(
        report.captured,
        ["cc:session:a", "cc:session:a.agent-1", "codex:session:b", "codex:session:fork"]
    );
    assert_eq!(
        report.forget,
        [["forget", "--thread", "codex:session:fork"], ["forget", "--cwd", "/clients/acme"]]
    );
    assert!(!desk.record.ignore("'acme'", &progress()).unwrap().added);
    for rule in ["", "a\nb", "$WORK/x", "\"open"] {
        let error = desk.record.ignore(rule, &progress()).unwrap_err();
        assert_eq!(error.code(), Code::InvalidArgument, "{rule:?}");
    }
    let file = fs::read_to_string(desk.record.layout().ignore_path()).unwrap();
    assert_eq!(file, "# mine\r\nother\r\nacme\r\n");
}

#[test]
fn no_forget_is_offered_for_a_transcript_that_lies_elsewhere() {
    let desk = Machine::new("desk");
    write(&desk.path(".claude-work/projects/-work/s.jsonl"), claude("s", "/work", json!({})));
    desk.capture();
    let report = desk.record.ignore("~/.claude/projects", &progress()).unwrap();
    assert_eq!((report.captured, report.forget), (vec![], vec![]));
}
