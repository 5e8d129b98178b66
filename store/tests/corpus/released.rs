//! What users stored with each released format opens, whole.

use std::fs;

use serde_json::Value;
use turnrecord_core::Digest;
use turnrecord_store::{Order, SearchOptions, ThreadOptions};

use crate::machine::{Machine, progress, tree, write};
use crate::unpacked;

/// The record that release 0.1 wrote, with what that release showed of it.
fn format_1() -> (Machine, Value) {
    let desk = unpacked("record-0.1.tar.gz", "desk");
    let expected = serde_json::from_slice(&fs::read(desk.path("expected.json")).unwrap()).unwrap();
    (desk, expected)
}

fn cases<'e>(expected: &'e Value, key: &str) -> impl Iterator<Item = (&'e String, &'e Value)> {
    let cases = expected[key].as_object().unwrap();
    assert!(!cases.is_empty());
    cases.iter()
}

fn assert_shows(machine: &Machine, expected: &Value) {
    for (name, ids) in cases(expected, "threads") {
        let options = ThreadOptions { order: Order::Paging, ..ThreadOptions::default() };
        let thread = machine.record.thread(name, &options, &progress()).unwrap();
        assert_eq!(thread.problems, [], "{name}");
        assert_eq!(
            &thread.map(|turn| turn.unwrap().id().to_string()).collect::<Value>(),
            ids,
            "{name}"
        );
    }
    for (name, digest) in cases(expected, "restored_sha256") {
        let (transcript, report) = machine.restore(name, None);
        assert_eq!(report.problems, [], "{name}");
        assert_eq!(Digest::of(&transcript).to_string(), *digest, "{name}");
    }
    for (word, ids) in cases(expected, "found") {
        let found = machine.record.search(word, &SearchOptions::default(), &progress()).unwrap();
        assert_eq!(found.problems, [], "{word}");
        assert_eq!(
            &found.hits.iter().map(|hit| hit.id.to_string()).collect::<Value>(),
            ids,
            "{word}"
        );
    }
    let forgotten = expected["forgotten"].as_array().unwrap();
    assert!(!forgotten.is_empty());
    for word in forgotten {
        assert_eq!(machine.find(word.as_str().unwrap()), [""; 0]);
    }
    assert_eq!(machine.faults(), [""; 0]);
}

pub fn format_1_shows_what_it_showed() {
    let (desk, expected) = format_1();
    let stored = || {
        let mut files = tree(desk.record.layout().root());
        files.retain(|path, _| !path.starts_with("index") && !path.starts_with("paging"));
        files
    };
    let before = stored();
    assert_shows(&desk, &expected);
    desk.record.drop_index().unwrap();
    assert_shows(&desk, &expected);
    assert!(stored() == before);
}

pub fn format_1_goes_on_with_no_duplicate() {
    let (desk, expected) = format_1();
    let before = desk.journals();
    assert_eq!(desk.capture(), 0);
    assert!(desk.journals() == before);
    assert_shows(&desk, &expected);
}

pub fn format_1_gains_side_files_and_repeats_no_line() {
    let (desk, expected) = format_1();
    let before = desk.journals();
    let transcripts = tree(&desk.path(".claude/projects")).into_keys();
    let first = transcripts.filter(|path| path.iter().count() == 2).min().unwrap();
    let folder = desk.path(".claude/projects").join(first.with_extension(""));
    write(&folder.join("tool-results/b1.txt"), "a late walrus");
    let report = desk.pass();
    assert_eq!((report.appended, report.files, report.failed), (0, 1, vec![]));
    let mut after = desk.journals();
    after.retain(|path, _| !path.starts_with("desk~files"));
    assert!(after == before);
    desk.record.drop_index().unwrap();
    assert_eq!(desk.pass().files, 0);
    assert_shows(&desk, &expected);
}

pub fn format_1_survives_compaction_and_sync() {
    let ((desk, expected), other) = (format_1(), Machine::of_person("other", "me"));
    let report = desk.record.compact(&progress()).unwrap();
    assert_eq!((report.erased, &*report.problems[0].subject), (1, "laptop~cc.elsewhere"));
    assert_shows(&desk, &expected);
    desk.record.adopt("laptop", &progress()).unwrap();
    assert_eq!(desk.compact().erased, 1);
    other.trust(&desk);
    assert_eq!((desk.files_with("hiddensecret").len(), desk.capture()), (0, 0));
    other.sync(&desk);
    assert_shows(&desk, &expected);
    assert_shows(&other, &expected);
}
