use std::fs;
use std::os::unix::fs::symlink;

use proptest::prelude::*;
use turnrecord_core::Code;
use turnrecord_store::{CaptureOptions, Environment};

use crate::machine::{Machine, append, lines, progress, replace_in, said, seeded, write};

fn transcripts() -> impl Strategy<Value = Vec<u8>> {
    let line = prop_oneof![
        4 => (0..9, "\\PC{0,8}").prop_map(|(second, text)| serde_json::json!({"timestamp": format!("T{second}"), "t": text}).to_string().into_bytes()),
        1 => Just(b"{}".to_vec()),
        1 => Just(Vec::new()),
        1 => Just(b"{\"a\":1}{\"b\":2}\r".to_vec()),
        1 => Just(b"{\"cut\":\"\xe2\x82".to_vec()),
    ];
    prop::collection::vec(line, 1..8)
        .prop_map(|lines| [lines.join(&b'\n'), b"\n".to_vec()].concat())
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn capturing_as_it_grows_gives_the_same_journals(
        transcript in transcripts(),
        cuts in prop::collection::vec((any::<prop::sample::Index>(), any::<bool>()), 1..4),
    ) {
        let (at_once, growing) = (Machine::new("desk"), Machine::new("desk"));
        at_once.capture_text(&transcript);
        let mut cuts: Vec<_> = cuts.iter().map(|(cut, drops_index)| (cut.index(transcript.len()), *drops_index)).collect();
        cuts.sort_unstable();
        write(&growing.transcript("s"), "");
        let (mut written, mut may_revise) = (0, false);
        for (cut, drops_index) in cuts.into_iter().chain([(transcript.len(), false)]) {
            append(&growing.transcript("s"), &transcript[written..cut]);
            written = cut;
            let last = transcript[..cut].rsplit(|byte| *byte == b'\n').next().unwrap();
            may_revise |= transcript.get(cut) != Some(&b'\n') && serde_json::from_slice::<serde_json::Value>(last).is_ok();
            if drops_index {
                growing.record.drop_index().unwrap();
            }
            growing.capture();
        }
        prop_assert_eq!(growing.capture(), 0);
        if may_revise {
            let journals = growing.journals();
            prop_assert!(at_once.journals().values().all(|whole| journals.values().any(|journal| journal == whole)));
        } else {
            prop_assert_eq!(growing.journals(), at_once.journals());
        }
    }
}

#[test]
fn every_place_that_a_harness_writes_is_read() {
    let mut desk = Machine::new("desk");
    let variables = [
        "HOME",
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "PI_CODING_AGENT_DIR",
        "PI_CODING_AGENT_SESSION_DIR",
    ];
    let values = ["", "cc", "cx", "pi", "flat"].map(|folder| desk.path(folder));
    desk.record =
        desk.record.with_environment(Environment::fixed(variables.into_iter().zip(values)));
    let places = [
        ("cc/projects/p/a.jsonl", "cc.a"),
        (".claude-work/projects/p/b.jsonl", "cc.b"),
        (".claude/projects/p/b/subagents/agent-1.jsonl", "cc.b.agent-1"),
        (".claude/projects/p/b/subagents/workflows/w/agent-2.jsonl", "cc.b.w.agent-2"),
        (".claude/projects/p/b/subagents/workflows/w/journal.jsonl", ""),
        (".claude/projects/p/b/tool-results/x.jsonl", ""),
        (".codex/archived_sessions/c.jsonl", "codex.c"),
        ("cx/sessions/2026/04/01/d.jsonl", "codex.d"),
        (".pi/agent/sessions/p/t_e.jsonl", "pi.e"),
        ("pi/sessions/p/t_f.jsonl", "pi.f"),
        ("flat/t_g.jsonl", "pi.g"),
    ];
    places.iter().for_each(|(path, _)| write(&desk.path(path), said("x")));
    write(&desk.path(".claude.json"), "{}");
    desk.capture();
    let expected: Vec<_> = places
        .iter()
        .filter(|(_, stream)| !stream.is_empty())
        .map(|(_, stream)| format!("desk~{stream}"))
        .collect();
    // These names are not what the lines would give, so they are kept too.
    let mut streams = desk.streams();
    streams.retain(|stream| stream != "desk~files");
    assert_eq!(streams, expected);
}

#[test]
fn a_file_that_moves_or_is_compressed_goes_on_in_its_stream() {
    let desk = Machine::new("desk");
    let (live, archived) = (
        desk.path(".codex/sessions/2026/04/01/s.jsonl"),
        desk.path(".codex/archived_sessions/s.jsonl.zst"),
    );
    write(&live, lines(&["a"]));
    desk.capture();
    write(&live.with_extension("jsonl.zst"), "half written");
    assert_eq!(desk.capture(), 0);
    fs::remove_dir_all(desk.path(".codex/sessions")).unwrap();
    write(&archived, zstd::encode_all(lines(&["a", "b"]).as_bytes(), 0).unwrap());
    assert_eq!([desk.capture(), desk.capture()], [1, 0]);
    assert_eq!((desk.streams().len(), desk.text("desk~codex.s")), (1, lines(&["a", "b"])));
}

#[test]
fn a_rewrite_starts_a_revision_and_changes_no_journal() {
    let desk = Machine::new("desk");
    desk.capture_text(lines(&["a", "b", "c"]));
    // As Codex migrates a file: in place, the same length, the same mtime.
    let modified = fs::metadata(desk.transcript("s")).unwrap().modified().unwrap();
    write(&desk.transcript("s"), lines(&["a", "X", "c"]));
    fs::File::open(desk.transcript("s")).unwrap().set_modified(modified).unwrap();
    assert_eq!([desk.capture(), desk.capture()], [3, 0]);
    assert_eq!(desk.capture_text(lines(&["a", "b"])), 0, "a prefix of a stream");
    assert_eq!(
        desk.capture_text(lines(&["b", "c", "d", "e"])),
        4,
        "trimmed at the front, and longer"
    );
    assert_eq!(desk.capture_text(lines(&["a", "b", "c", "d", "e"])), 2, "the first again, grown");
    let held = ["desk~cc.s", "desk~cc.s.r2", "desk~cc.s.r3"].map(|stream| desk.text(stream));
    assert_eq!(
        held,
        [lines(&["a", "b", "c", "d", "e"]), lines(&["a", "X", "c"]), lines(&["b", "c", "d", "e"])]
    );
    assert_eq!(desk.find("c"), ["c"]);
}

#[test]
fn two_files_that_share_an_id_are_both_kept() {
    let desk = Machine::new("desk");
    write(&desk.path(".claude/projects/q/s.jsonl"), lines(&["other"]));
    write(&desk.path(".claude/projects/r/s.jsonl"), lines(&["other", "more"]));
    assert_eq!([desk.capture_text(lines(&["a"])), desk.capture()], [3, 0]);
    assert_eq!(
        [desk.text("desk~cc.s"), desk.text("desk~cc.s.r2")],
        [lines(&["a"]), lines(&["other", "more"])]
    );
}

#[test]
fn session_ids_that_look_like_suffixes_or_are_unsafe_keep_their_threads() {
    let desk = Machine::new("desk");
    let ids = ["s", "s.1", "s.r2", "s (1)"];
    ids.iter().for_each(|id| write(&desk.transcript(id), said(id)));
    desk.capture();
    desk.capture_text(lines(&["rewritten", "b"]));
    desk.forget(desk.id("desk~cc.s", 0));
    desk.compact();
    desk.record.drop_index().unwrap();
    assert_eq!(desk.capture(), 0);
    assert_eq!(ids.map(|id| desk.thread(&format!("cc:session:{id}")).len()), [2, 1, 1, 1]);
}

#[test]
fn a_transcript_from_another_machine_is_captured_only_once_it_grows() {
    let (desk, laptop) = (Machine::new("desk"), Machine::new("laptop"));
    laptop.capture_text(lines(&["a", "b"]));
    desk.sync(&laptop);
    assert_eq!([desk.capture_text(lines(&["a"])), desk.capture_text(lines(&["a", "b"]))], [0, 0]);
    assert_eq!(desk.capture_text(lines(&["a", "b", "c"])), 3);
    assert_eq!(desk.find("a"), ["a"]);
    laptop.sync(&desk);
    append(&laptop.transcript("s"), said("c"));
    assert_eq!(laptop.capture(), 0);
}

#[test]
fn a_journal_cut_at_any_byte_of_its_last_line_is_whole_after_the_next_pass() {
    let desk = Machine::new("desk");
    desk.capture_text(lines(&["a", "b"]));
    let whole = fs::read(desk.journal("desk~cc.s")).unwrap();
    for cut in whole.iter().position(|byte| *byte == b'\n').unwrap() + 1..whole.len() {
        write(&desk.journal("desk~cc.s"), &whole[..cut]);
        assert_eq!(desk.capture(), 1);
        assert_eq!(fs::read(desk.journal("desk~cc.s")).unwrap(), whole, "{cut}");
    }
    fs::remove_dir_all(desk.record.layout().streams_folder()).unwrap();
    assert_eq!(desk.capture(), 2);
}

#[test]
fn what_is_bad_is_named_and_stops_nothing_else() {
    let desk = Machine::new("desk");
    desk.capture_text(lines(&["a", "b"]));
    replace_in(&desk.journal("desk~cc.s"), "{", "junk");
    append(&desk.transcript("s"), said("c"));
    write(&desk.transcript("good"), said("fine"));
    write(&desk.path(".codex/sessions/broken.jsonl.zst"), "not zstd");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(desk.transcript("fifo"))
            .status()
            .unwrap()
            .success()
    );
    symlink("self.jsonl", desk.transcript("self")).unwrap();
    symlink("..", desk.path(".codex/sessions/loop")).unwrap();
    write(
        &desk.path(".config/aw/logs/me.jsonl"),
        "{\"body\":\"no time\"}\n{\"ts\":\"t\",\"body\":\"fine\"}\n",
    );
    let before = fs::read(desk.journal("desk~cc.s")).unwrap();

    let report = desk.pass();
    let named: Vec<_> =
        report.failed.iter().map(|problem| problem.subject.rsplit('/').next().unwrap()).collect();
    assert_eq!(
        named,
        ["fifo.jsonl", "s.jsonl", "self.jsonl", "broken.jsonl.zst", "loop", "me.jsonl, line 1"]
    );
    assert!(
        report.failed[1].message.contains("desk~cc.s")
            && report.failed[1].message.contains("byte 0")
    );
    assert_eq!(fs::read(desk.journal("desk~cc.s")).unwrap(), before);
    assert_eq!(desk.find("fine"), ["fine", "fine"]);
    assert_eq!(
        desk.record.search("fine", &Default::default(), &progress()).unwrap().problems[0].subject,
        "desk~cc.s"
    );
}

#[test]
fn a_line_past_the_limit_is_refused_and_those_before_it_are_kept() {
    let desk = Machine::new("desk");
    write(&desk.transcript("s"), said("a"));
    fs::OpenOptions::new()
        .append(true)
        .open(desk.transcript("s"))
        .unwrap()
        .set_len(1 << 34)
        .unwrap();
    let report = desk.pass();
    assert_eq!((report.appended, report.failed[0].code.name()), (1, "too_large"));
}

#[test]
fn ignored_files_are_counted_and_never_opened() {
    let desk = Machine::new("desk");
    for path in
        ["p/secret.jsonl", "p/secret/subagents/agent-1.jsonl", "private/a.jsonl", "p/open.jsonl"]
    {
        write(&desk.path(&format!(".claude/projects/{path}")), said("x"));
    }
    write(&desk.path("vault/b.jsonl"), said("x"));
    symlink(desk.path("vault/b.jsonl"), desk.transcript("b")).unwrap();
    write(&desk.path(".config/aw/logs/secret.jsonl"), "{\"ts\":\"t\"}\n");
    write(&desk.record.layout().ignore_path(), "\u{feff}secret\r\nprivate/\r\n~/vault/\r\n");
    assert_eq!((desk.pass().ignored, desk.streams()), (5, vec!["desk~cc.open".to_owned()]));

    write(&desk.record.layout().ignore_path(), b"\xff\xfes\0");
    assert_eq!(
        desk.record.capture(&CaptureOptions::default(), &progress()).unwrap_err().code(),
        Code::InvalidIgnore
    );
    fs::remove_file(desk.record.layout().ignore_path()).unwrap();
    assert_eq!(desk.capture(), 5);
}

#[test]
fn comm_logs_are_read_as_they_grow_and_when_old_lines_change() {
    let desk = Machine::new("desk");
    let (log, entry) = (desk.path(".config/aw/logs/me.jsonl"), |body: &str| {
        format!("{{\"ts\":\"t\",\"body\":\"{body}\"}}\n")
    });
    write(
        &log,
        format!(
            "\u{feff}{}{{\"v\":1,\"key_id\":\"k\",\"enc\":\"e\",\"ct\":\"c\"}}\n{{\"ts\":",
            entry("a")
        ),
    );
    let first = desk.pass();
    assert_eq!((first.appended, first.logs[0].skipped, first.failed.len()), (1, 1, 0));
    append(&log, "\"t\",\"body\":\"b\"}\n");
    assert_eq!(desk.pass().logs[0].entries, 1);
    replace_in(&log, "\"a\"", "\"z\"");
    append(&log, entry("c"));
    assert_eq!([desk.capture(), desk.capture()], [2, 0]);
    fs::remove_dir_all(desk.record.layout().streams_folder()).unwrap();
    assert_eq!(desk.capture(), 3);
}

#[test]
fn a_cancelled_pass_leaves_the_rest_to_the_next() {
    let desk = Machine::new("desk");
    write(&desk.transcript("s"), said("a"));
    let cancelled = progress();
    cancelled.cancel();
    assert_eq!(
        desk.record.capture(&CaptureOptions::default(), &cancelled).unwrap_err().code(),
        Code::Cancelled
    );
    assert_eq!(desk.capture(), 1);
}
