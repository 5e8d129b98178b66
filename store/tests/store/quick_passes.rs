//! A pass that is told which transcript has changed, in a record of many sessions.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use turnrecord_core::trust::thread_digest;
use turnrecord_core::{Json, Turn, object};
use turnrecord_store::{Access, CaptureOptions, Captured, Disk, Selection};

use crate::machine::{Machine, append, lines, progress, said, tombstone, write};

/// A machine with enough sessions for quick passes. `other` has a line that none has captured.
fn crowded(prepare: impl FnOnce(&Machine)) -> Machine {
    let desk = Machine::new("desk");
    for name in (0..200).map(|number| format!("filler{number}")).chain(["s".into(), "other".into()])
    {
        write(&desk.transcript(&name), said(&format!("first of {name}")));
    }
    prepare(&desk);
    desk.capture();
    append(&desk.transcript("other"), said("unnamed"));
    desk
}

fn told_of(path: &Path) -> CaptureOptions {
    CaptureOptions { changed: vec![path.to_owned()], no_index: true, ..CaptureOptions::default() }
}

fn pass_for(desk: &Machine, path: &Path) -> Captured {
    let report = desk.record.capture(&told_of(path), &progress()).unwrap();
    assert_eq!(report.failed, []);
    report
}

/// Adds `line` to the session `s`, and runs a pass that is told of it.
fn say(desk: &Machine, line: &str) -> Captured {
    append(&desk.transcript("s"), line);
    pass_for(desk, &desk.transcript("s"))
}

fn age_last_full_pass(desk: &Machine) {
    let baseline = File::open(desk.path("record/index/turnrecord/baseline")).unwrap();
    baseline.set_modified(SystemTime::now() - Duration::from_secs(301)).unwrap();
}

fn has_been_full(desk: &Machine) -> bool {
    desk.text("desk~cc.other").contains("unnamed")
}

#[test]
fn it_looks_at_no_other_session_and_the_next_full_pass_takes_the_rest() {
    let desk = crowded(|_| {});
    let looks = Arc::new(AtomicUsize::new(0));
    let counter = looks.clone();
    let record = desk.record.clone().with_disk(Disk::hooked(move |access, _| {
        assert_ne!(access, Access::List);
        counter.fetch_add(usize::from(access == Access::Stat), Ordering::Relaxed);
        Ok(())
    }));
    for text in ["second", "third"] {
        append(&desk.transcript("s"), said(text));
        let report = record.capture(&told_of(&desk.transcript("s")), &progress()).unwrap();
        assert_eq!(report.appended, 1);
    }
    assert!(looks.load(Ordering::Relaxed) < 10);
    assert_eq!(desk.text("desk~cc.s"), lines(&["first of s", "second", "third"]));
    assert_eq!(desk.find("third").len(), 1);
    assert_eq!((has_been_full(&desk), desk.capture(), has_been_full(&desk)), (false, 1, true));
    assert_eq!(desk.faults(), [""; 0]);
}

#[test]
fn it_takes_the_sessions_subagents_and_side_files() {
    let subagent = ".claude/projects/p/s/subagents/agent-a1.jsonl";
    let output = |name| format!(".claude/projects/p/s/tool-results/{name}.txt");
    let desk = crowded(|desk| {
        write(&desk.path(subagent), said("task"));
        write(&desk.path(&output("one")), "an output");
    });
    append(&desk.path(subagent), said("result"));
    write(&desk.path(&output("two")), "another output");
    let report = say(&desk, &said("second"));
    assert_eq!((report.appended, report.files, has_been_full(&desk)), (2, 1, false));
    let full = desk.pass();
    assert_eq!((full.appended, full.files), (1, 0));
}

#[test]
fn what_it_cannot_vouch_for_takes_a_full_pass() {
    let desk = crowded(|_| {});
    let outside = desk.path("elsewhere/s.jsonl");
    write(&outside, said("outside every root"));
    write(&desk.transcript("new"), said("a new session"));
    let add_stream = || fs::create_dir(desk.path("record/streams/laptop~cc.s")).unwrap();
    let cases: [(_, &dyn Fn()); 5] = [
        (desk.transcript("new"), &|| {}),
        (outside, &|| {}),
        (desk.transcript("absent"), &|| {}),
        (desk.transcript("s"), &|| age_last_full_pass(&desk)),
        (desk.transcript("s"), &add_stream),
    ];
    for (number, (path, change)) in cases.into_iter().enumerate() {
        let text = format!("case{number}");
        append(&desk.transcript("other"), said(&text));
        change();
        pass_for(&desk, &path);
        assert!(desk.text("desk~cc.other").contains(&text), "{text}");
    }
    assert_eq!(desk.find("outside"), [""; 0]);
}

#[test]
fn it_bars_what_was_forgotten_and_goes_on_in_the_next_generation() {
    let desk = crowded(|desk| append(&desk.transcript("s"), said("secret")));
    desk.forget_matching("secret");
    desk.compact();
    desk.capture();
    append(&desk.transcript("other"), said("left for later"));
    assert_eq!(say(&desk, &lines(&["secret", "third"])).appended, 1);
    assert_eq!(desk.text("desk~cc.s.1"), lines(&["first of s", "third"]));
    assert!(!desk.text("desk~cc.other").contains("left for later"));
    assert_eq!(desk.faults(), [""; 0]);
}

#[test]
fn a_tombstone_since_the_last_full_pass_counts_at_once() {
    let desk = crowded(|desk| {
        let _ = desk.add_note("a stream that is no session's");
    });
    desk.add("notes", tombstone("desk", desk.id("desk~cc.filler0", 0)));
    say(&desk, &said("second"));
    assert!(has_been_full(&desk));

    desk.record.forget(&Selection::Thread("cc:session:s".into()).into(), &progress()).unwrap();
    assert_eq!(say(&desk, &said("later")).appended, 0);
    assert_eq!(say(&desk, &said("later still")).appended, 0);
}

#[test]
fn a_tombstone_in_a_sessions_stream_counts_from_the_next_full_pass() {
    let desk = crowded(|_| {});
    let mut claim = tombstone("desk", desk.id("desk~cc.s", 0));
    let thread = thread_digest("cc:session:s").to_string();
    claim.set("body", object! { "threads" => Json::from_iter([thread]) });
    append(&desk.journal("desk~cc.filler0"), Turn::finish(claim, None).unwrap().to_line());
    age_last_full_pass(&desk);
    desk.capture();
    assert_eq!(say(&desk, &said("later")).appended, 0);
}

#[test]
fn ignore_rules_hold_as_in_a_full_pass() {
    let rules = |desk: &Machine, text: &str| write(&desk.record.layout().ignore_path(), text);
    let desk = crowded(|desk| rules(desk, "/work/private\n"));
    assert_eq!((say(&desk, &said("second")).appended, has_been_full(&desk)), (1, false));

    say(&desk, &said("moved").replace("/work/shop", "/work/private"));
    say(&desk, &said("moved back"));
    assert_eq!(desk.text("desk~cc.s"), lines(&["first of s", "second"]));

    rules(&desk, "cc:session:filler1\n");
    append(&desk.transcript("filler1"), said("after its rule"));
    pass_for(&desk, &desk.transcript("filler1"));
    assert_eq!(desk.text("desk~cc.filler1"), said("first of filler1"));
}

#[test]
fn a_session_stays_out_when_only_another_of_its_files_shows_that_it_is_ignored() {
    let desk = crowded(|desk| write(&desk.record.layout().ignore_path(), "/work/private\n"));
    let copy = desk.path(".claude/projects/q/s.jsonl");
    write(&copy, said("there").replace("/work/shop", "/work/private"));
    desk.capture();
    fs::remove_file(copy).unwrap();
    desk.capture();
    assert_eq!(say(&desk, &said("second")).appended, 0);
}

#[test]
fn a_session_stays_out_when_only_its_earlier_copy_shows_that_it_is_ignored() {
    let desk = crowded(|desk| write(&desk.record.layout().ignore_path(), "/work/private\n"));
    let earlier = said("first of s") + &said("there").replace("/work/shop", "/work/private");
    write(&desk.path(".claude/projects/p/s.jsonl.superseded-1"), earlier);
    say(&desk, &said("a summary of the private work"));
    assert_eq!((desk.text("desk~cc.s"), has_been_full(&desk)), (said("first of s"), true));
}
