use std::fs;

use turnrecord_core::Result;
use turnrecord_store::{Destination, Restored};

use crate::machine::{Machine, lines, progress, said, tree, write};

fn put_back(machine: &Machine, thread: &str, cwd: Option<&str>) -> Result<Restored> {
    let destination = Destination::Harness { cwd: cwd.map(Into::into) };
    machine.record.restore(thread, None, destination, &progress())
}

#[test]
fn bad_bytes_come_back_exactly() {
    let desk = Machine::new("desk");
    let transcript =
        [b"\xef\xbb\xbf{}\r\n", said("a").as_bytes(), b"cut \xe2\x82\n\0\0\n\n"].concat();
    desk.capture_text(&transcript);
    assert_eq!(desk.restore("cc:session:s", None).0, transcript);
}

#[test]
fn the_latest_revision_is_taken_without_its_forgotten_lines() {
    let desk = Machine::new("desk");
    desk.capture_text(lines(&["old"]));
    desk.capture_text(lines(&["a", "secret", "b", "last"]));
    [1, 3].into_iter().for_each(|place| desk.forget(desk.id("desk~cc.s.r2", place)));
    for _ in ["hidden", "erased"] {
        let (transcript, report) = desk.restore("s", None);
        assert_eq!((transcript, report.forgotten), (lines(&["a", "b"]).into_bytes(), 2));
        desk.compact();
    }
    assert_eq!(desk.restore("s", Some("desk~cc.s")).0, lines(&["old"]).as_bytes());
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
    for (thread, folder) in [("cc:session:s", ".claude"), (uuid, ".codex"), ("pi:session:p", ".pi")]
    {
        let before = tree(&desk.path(folder));
        let report = put_back(&desk, thread, None).unwrap();
        assert_eq!((report.paths.len(), report.present.len()), (0, before.len()));
        fs::remove_dir_all(desk.path(folder)).unwrap();
        put_back(&desk, thread, None).unwrap();
        assert_eq!(tree(&desk.path(folder)), before);
    }
    assert_eq!(desk.capture(), 0);
    let moved = put_back(&desk, "cc:session:s", Some("/new.place")).unwrap();
    assert!(moved.paths[0].ends_with(".claude/projects/-new-place/s.jsonl"));
    assert_eq!(moved.resume.unwrap(), ["claude", "--resume", "s"]);
}

#[test]
fn a_compressed_copy_is_enough_unless_it_lacks_lines() {
    let desk = Machine::new("desk");
    let uuid = "5a1e0000-0000-4000-8000-000000000002";
    let header =
        r#"{"timestamp":"2026-04-02T09:00:00Z","type":"session_meta","payload":{"cwd":"/w"}}"#;
    let (start, whole) = (format!("{header}\n"), format!("{header}\n{{}}\n"));
    let plain =
        desk.path(&format!(".codex/sessions/2026/04/02/rollout-2026-04-02T09-00-00-{uuid}.jsonl"));
    let compressed = plain.with_added_extension("zst");
    write(&compressed, zstd::encode_all(whole.as_bytes(), 0).unwrap());
    desk.capture();
    assert_eq!(put_back(&desk, uuid, None).unwrap().present, [compressed.display().to_string()]);
    assert!(!plain.exists());
    write(&compressed, zstd::encode_all(start.as_bytes(), 0).unwrap());
    put_back(&desk, uuid, None).unwrap();
    assert_eq!(fs::read_to_string(plain).unwrap(), whole);
}
