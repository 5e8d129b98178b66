use turnrecord_store::{ForgetFilters, Selection};

use super::*;
use crate::machine::{append, copy_tree, overwrite, progress};

const KEY: &str = concat!("ghp_", "u8Jq2LmN4xTz7RbV0cYs5HdK9wEf3GaP1iOo");

fn forget(machine: &Machine, selection: Selection) {
    assert_eq!(machine.record.forget(&selection.into(), &progress()).unwrap().problems, []);
}

/// `text` is hidden, is erased by a compaction, and does not come back, even from a newer file.
fn assert_gone(desk: &Machine, text: &str) {
    assert_eq!(desk.find(text), [""; 0]);
    desk.compact();
    let path = beside(desk, "s/tool-results/b1.txt");
    overwrite(&path, std::fs::read(&path).unwrap());
    assert_settled(desk);
    assert_eq!((desk.files_with(text), desk.faults()), (vec![], vec![]));
}

#[test]
fn every_form_of_forget_reaches_an_output() {
    let filtered = |filters| Selection::Filtered(filters);
    let forms: [&dyn Fn(&Machine) -> Selection; 7] = [
        &|_| Selection::Matching("walrus".into()),
        &|_| Selection::Matching("preview".into()),
        &|_| Selection::Thread(THREAD.into()),
        &|desk| Selection::Ids(vec![desk.id("desk~files", 0).to_string()]),
        &|desk| Selection::Ids(vec![desk.id("desk~cc.s", 1).to_string()]),
        &|_| filtered(ForgetFilters { cwd: Some("/work".into()), ..Default::default() }),
        &|_| filtered(ForgetFilters { before: Some("2026-05-01".into()), ..Default::default() }),
    ];
    for form in forms {
        let (desk, laptop) = (with_output("the walrus"), Machine::new("laptop"));
        desk.capture();
        forget(&desk, form(&desk));
        laptop.trust(&desk);
        desk.sync(&laptop);
        assert_gone(&desk, "walrus");
        copy_tree(&desk.path(".claude"), &laptop.path(".claude"));
        assert_eq!((capture_files(&laptop), laptop.files_with("walrus")), (0, vec![]));
    }
}

#[test]
fn an_output_whose_line_was_forgotten_first_is_never_captured() {
    let desk = Machine::new("desk");
    let lines = said("run it") + &pointer("b1.txt");
    desk.capture_text(&lines);
    desk.forget(desk.id("desk~cc.s", 1));
    write(&beside(&desk, "s/tool-results/b1.txt"), "walrus");
    write(&beside(&desk, "s.jsonl.superseded-1"), &lines);
    write(&beside(&desk, "s.jsonl.superseded-2"), said("run it"));
    desk.capture();
    assert_eq!(kept(&desk), ["s s.jsonl.superseded-2"]);
}

#[test]
fn a_forgotten_line_takes_the_earlier_copies_that_hold_it() {
    let desk = with_output("heron");
    append(&desk.transcript("s"), said("walrus"));
    write(&beside(&desk, "s.jsonl.superseded-1"), said("run it"));
    write(&beside(&desk, "s.jsonl.superseded-2"), said("run it") + &said("walrus"));
    desk.capture();
    desk.forget(desk.id("desk~cc.s", 2));
    assert_gone(&desk, "walrus");
    assert_eq!(kept(&desk), ["s s.jsonl.superseded-1", "s s/tool-results/b1.txt"]);
}

#[test]
fn a_subagent_takes_its_own_files_and_no_others() {
    let desk = with_output("heron");
    for (agent, lines) in [("a", pointer("b2.txt")), ("b", said("child"))] {
        write(&beside(&desk, &format!("s/subagents/agent-{agent}.jsonl")), lines);
        write(&beside(&desk, &format!("s/subagents/agent-{agent}.meta.json")), "{}");
    }
    write(&beside(&desk, "s/tool-results/b2.txt"), "walrus");
    desk.capture();
    forget(&desk, Selection::Thread("cc:session:s.agent-a".into()));
    assert_gone(&desk, "walrus");
    assert_eq!(kept(&desk), ["s s/tool-results/b1.txt", "s.agent-b agent-b.meta.json"]);
    assert_eq!(desk.thread(THREAD).len(), 2);
}

#[test]
fn a_session_that_outlives_an_expiry_keeps_what_it_needs() {
    let desk = with_output("walrus");
    let later = said("still here").replace("2026-04", "2199-04");
    write(&beside(&desk, "s/subagents/agent-a.jsonl"), said("child") + &later);
    write(&beside(&desk, "s/subagents/agent-a.meta.json"), "{}");
    desk.capture();
    let before = Some("2100-01-01".into());
    forget(&desk, Selection::Filtered(ForgetFilters { before, ..Default::default() }));
    assert_gone(&desk, "walrus");
    assert_eq!(kept(&desk), ["s.agent-a agent-a.meta.json"]);
}

#[test]
fn a_credential_in_an_output_is_found_and_stays_out() {
    let desk = with_output(&format!("token {KEY}\n"));
    desk.capture();
    let found = desk.record.secrets(&Default::default(), &progress()).unwrap();
    assert_eq!(found.credentials[0].places[0].thread.as_deref(), Some(THREAD));
    desk.forget_matching(KEY);
    write(&beside(&desk, "s/tool-results/b2.txt"), format!("again {KEY}\n"));
    let report = desk.pass();
    assert_eq!((report.files, report.notices.len()), (0, 1));
    assert_gone(&desk, KEY);
}

#[test]
fn an_output_that_arrives_with_a_forgotten_credential_is_not_found_and_is_erased() {
    let (desk, laptop) = (with_output(&format!("walrus {KEY}\n")), Machine::new("laptop"));
    desk.capture();
    laptop.capture_text(said(KEY));
    laptop.forget_matching(KEY);
    desk.trust(&laptop);
    desk.sync(&laptop);
    assert_eq!(laptop.find("walrus"), [""; 0]);
    assert_gone(&desk, "walrus");
}

/// Two machines that trust each other, and both have the desk's `lines`.
fn peers(lines: &str) -> (Machine, Machine) {
    let (desk, laptop) = (Machine::new("desk"), Machine::new("laptop"));
    desk.capture_text(lines);
    laptop.add_note("here");
    desk.trust(&laptop);
    laptop.trust(&desk);
    desk.sync(&laptop);
    write(&laptop.transcript("s"), lines);
    (desk, laptop)
}

#[test]
fn what_a_peer_captured_before_a_line_was_forgotten_goes_with_that_line() {
    for path in ["s.jsonl.superseded-1", "s/tool-results/b1.txt"] {
        let lines = said("run it") + &pointer("b1.txt");
        let (desk, laptop) = peers(&lines);
        write(&beside(&laptop, path), lines.clone() + &said("walrus"));
        write(&beside(&laptop, "s.jsonl.superseded-2"), said("run it"));
        write(&beside(&laptop, "s/tool-results/b10.txt"), "heron");
        assert_eq!(capture_files(&laptop), 3);
        desk.forget_matching("preview");
        desk.compact();
        desk.try_sync(&laptop);
        assert_eq!((desk.find("walrus"), laptop.find("walrus")), (vec![], vec![]));
        laptop.compact();
        laptop.sync(&desk);
        for machine in [&desk, &laptop] {
            machine.compact();
            assert_eq!((machine.files_with("walrus"), machine.faults()), (vec![], vec![]));
            assert_eq!(kept(machine), ["s s.jsonl.superseded-2", "s s/tool-results/b10.txt"]);
        }
        assert_settled(&laptop);
    }
}

#[test]
fn a_line_that_only_a_peer_has_takes_its_output_when_it_is_erased() {
    let (desk, laptop) = peers(&said(KEY));
    append(&laptop.transcript("s"), pointer("b1.txt").replace("preview", KEY));
    write(&beside(&laptop, "s/tool-results/b1.txt"), "walrus");
    laptop.capture();
    desk.forget_matching(KEY);
    desk.compact();
    desk.try_sync(&laptop);
    laptop.compact();
    assert_gone(&laptop, "walrus");
}

#[test]
fn a_tombstone_that_does_not_erase_takes_no_earlier_copy() {
    let (desk, laptop) = (Machine::new("desk"), Machine::new("laptop"));
    write(&beside(&laptop, "s.jsonl.superseded-1"), said("run it") + &said("walrus"));
    for machine in [&desk, &laptop] {
        machine.capture_text(said("run it"));
    }
    desk.forget_matching("run it");
    desk.try_sync(&laptop);
    laptop.compact();
    assert_eq!(laptop.files_with("walrus").len(), 1);
}

#[test]
fn an_expiry_goes_by_the_lines_of_an_earlier_copy() {
    let desk = with_output("walrus");
    let later = said("still here").replace("2026-04", "2199-04");
    write(&beside(&desk, "s.jsonl.superseded-1"), said("walrus") + &pointer("b1.txt"));
    write(&beside(&desk, "s.jsonl.superseded-2"), &later);
    desk.capture_text(&later);
    let before = Some("2026-05-01".into());
    forget(&desk, Selection::Filtered(ForgetFilters { before, ..Default::default() }));
    assert_gone(&desk, "walrus");
    assert_eq!(kept(&desk), ["s s.jsonl.superseded-2"]);
}

#[test]
fn the_output_of_a_forgotten_line_is_listed_and_counted_once() {
    for by_id in [false, true] {
        let desk = with_output("walrus");
        desk.capture();
        let selection = match by_id {
            true => Selection::Ids(vec![desk.id("desk~cc.s", 1).to_string()]),
            false => Selection::Matching("preview".into()),
        };
        let first = desk.record.forget(&selection.into(), &progress()).unwrap();
        assert_eq!((first.turns.len(), first.already_forgotten), (2, 0));
        let output = beside(&desk, "s/tool-results/b1.txt").display().to_string();
        assert!(first.source_files.contains(&output), "{:?}", first.source_files);
        let second = desk.forget_matching("walrus");
        assert_eq!((second.turns.len(), second.already_forgotten), (1, 1));
    }
}

#[test]
fn a_matching_line_that_only_an_earlier_copy_has_takes_its_output() {
    let desk = with_output("walrus");
    write(
        &beside(&desk, "s.jsonl.superseded-1"),
        pointer("b1.txt") + &pointer("b2.txt").replace("preview", "other"),
    );
    write(&beside(&desk, "s/tool-results/b2.txt"), "heron");
    desk.capture_text(said("run it"));
    desk.forget_matching("preview");
    assert_gone(&desk, "walrus");
    assert_eq!(kept(&desk), ["s s/tool-results/b2.txt"]);
}
