//! What harnesses keep outside their transcripts' lines: side files, names and titles.

mod capturing;
mod forgetting;
mod names;
mod titles;

use std::path::PathBuf;

use serde_json::{Value, json};
use turnrecord_store::TurnFilters;

use crate::machine::{Machine, said, write};

const THREAD: &str = "cc:session:s";

/// A path in the folder of the transcript of session `s`.
fn beside(machine: &Machine, path: &str) -> PathBuf {
    machine.transcript("s").with_file_name(path)
}

/// The line that stands in for the output `name`.
fn pointer(name: &str) -> String {
    let text =
        format!("<persisted-output>\nFull output saved to: /old/p/s/tool-results/{name}\npreview");
    let content = json!([{"type": "tool_result", "tool_use_id": "t1", "content": text}]);
    let line = json!({"type": "user", "timestamp": "2026-04-01T08:00:01Z", "message": {"content": content}});
    format!("{line}\n")
}

/// A machine whose session `s` has a prompt, and a line that points to `output`.
fn with_output(output: &str) -> Machine {
    let desk = Machine::new("desk");
    write(&desk.transcript("s"), said("run it") + &pointer("b1.txt"));
    write(&beside(&desk, "s/tool-results/b1.txt"), output);
    desk
}

/// One pass in which nothing fails. Returns how many turns of kind `file` it added.
fn capture_files(machine: &Machine) -> u64 {
    let report = machine.pass();
    assert_eq!(report.failed, []);
    report.files
}

/// A pass adds nothing, with its caches or without.
fn assert_settled(machine: &Machine) {
    let before = machine.sealable_journals();
    assert_eq!(capture_files(machine), 0);
    machine.record.drop_index().unwrap();
    assert_eq!(capture_files(machine), 0);
    assert!(machine.sealable_journals() == before);
}

/// The visible turns of kind `file`.
fn file_turns(machine: &Machine) -> Vec<Value> {
    let page = machine.page(&TurnFilters { kind: Some("file".into()), ..TurnFilters::default() });
    page.turns.iter().map(|turn| serde_json::to_value(turn).unwrap()).collect()
}

/// What each of those keeps, with its session's id, sorted.
fn kept(machine: &Machine) -> Vec<String> {
    let describe = |turn: &Value| {
        let what = ["path", "name", "title"].iter().find_map(|key| turn["body"][key].as_str());
        format!(
            "{} {}",
            turn["provenance"]["origin"]["session_id"].as_str().unwrap(),
            what.unwrap()
        )
    };
    let mut kept = Vec::from_iter(file_turns(machine).iter().map(describe));
    kept.sort();
    kept
}
