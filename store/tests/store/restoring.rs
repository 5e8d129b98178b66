use std::fs;

use turnrecord_core::{Code, Result};
use turnrecord_store::{RestoreOptions, Restored};

use crate::machine::{Machine, lines, progress, said, tree, write};

fn restore(
    machine: &Machine,
    thread: &str,
    options: RestoreOptions,
) -> Result<(Vec<u8>, Restored)> {
    let mut transcript = Vec::new();
    machine
        .record
        .restore(thread, &options, &mut transcript, &progress())
        .map(|report| (transcript, report))
}

#[test]
fn bad_bytes_come_back_exactly() {
    let desk = Machine::new("desk");
    let transcript =
        [b"\xef\xbb\xbf{}\r\n", said("a").as_bytes(), b"cut \xe2\x82\n\0\0\n\n"].concat();
    desk.capture_text(&transcript);
    assert_eq!(restore(&desk, "cc:session:s", RestoreOptions::default()).unwrap().0, transcript);
}

#[test]
fn the_latest_revision_is_taken_without_its_forgotten_lines() {
    let desk = Machine::new("desk");
    desk.capture_text(lines(&["old"]));
    desk.capture_text(lines(&["a", "secret", "b", "last"]));
    [1, 3].into_iter().for_each(|place| desk.forget(desk.id("desk~cc.s.r2", place)));
    for _ in ["hidden", "erased"] {
        let (transcript, report) = restore(&desk, "s", RestoreOptions::default()).unwrap();
        assert_eq!((transcript, report.forgotten), (lines(&["a", "b"]).into_bytes(), 2));
        desk.compact();
    }
    let first = RestoreOptions { stream: Some("desk~cc.s".into()), ..RestoreOptions::default() };
    assert_eq!(restore(&desk, "s", first).unwrap().0, lines(&["old"]).as_bytes());
}

#[test]
fn sessions_go_back_where_their_harness_looks_and_overwrite_nothing() {
    let desk = Machine::new("desk");
    let uuid = "5a1e0000-0000-4000-8000-000000000002";
    let stamp = r#""timestamp":"2026-04-02T09:00:00.120Z""#;
    for (path, text) in [
        (".claude/projects/-work-shop/s.jsonl".to_owned(), said("a")),
        (".claude/projects/-work-shop/s/subagents/agent-1.jsonl".to_owned(), said("b")),
        (".claude/projects/-work-shop/s/subagents/workflows/w/agent-2.jsonl".to_owned(), said("c")),
        (
            format!(".codex/sessions/2026/04/02/rollout-2026-04-02T09-00-00-{uuid}.jsonl"),
            format!("{{{stamp},\"type\":\"session_meta\",\"payload\":{{\"cwd\":\"/w\"}}}}\n"),
        ),
        (
            ".pi/agent/sessions/--w-x--/2026-04-02T09-00-00-120Z_p.jsonl".to_owned(),
            format!("{{{stamp},\"type\":\"session\",\"cwd\":\"/w/x\"}}\n"),
        ),
    ] {
        write(&desk.path(&path), text);
    }
    desk.capture();
    let to_harness = || RestoreOptions { to_harness: true, ..RestoreOptions::default() };
    for (thread, folder) in [("cc:session:s", ".claude"), (uuid, ".codex"), ("pi:session:p", ".pi")]
    {
        let before = tree(&desk.path(folder));
        assert_eq!(restore(&desk, thread, to_harness()).unwrap_err().code(), Code::AlreadyExists);
        fs::remove_dir_all(desk.path(folder)).unwrap();
        restore(&desk, thread, to_harness()).unwrap();
        assert_eq!(tree(&desk.path(folder)), before);
    }
    assert_eq!(desk.capture(), 0);
    let (_, moved) = restore(
        &desk,
        "cc:session:s",
        RestoreOptions { cwd: Some("/new.place".into()), ..to_harness() },
    )
    .unwrap();
    assert!(moved.paths[0].ends_with(".claude/projects/-new-place/s.jsonl"));
    assert_eq!(moved.resume.unwrap(), ["claude", "--resume", "s"]);
}
