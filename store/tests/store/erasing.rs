use std::fs;

use turnrecord_core::{Code, object};
use turnrecord_store::{
    Access, Disk, ForgetOptions, Forgotten, ImportKind, ImportOptions, Selection,
};

use crate::machine::{Machine, append, lines, note, progress, said, tombstone, tree, write};

const SECRET: &str = "zq7\"hunter/é2xkcd";
/// A part of it that is stored, and indexed, with no escaping.
const TRACE: &str = "hunter";

fn forget_secret(machine: &Machine) -> Forgotten {
    machine.forget_matching(&format!("{SECRET}\n"))
}

#[test]
fn a_secret_is_in_no_byte_after_compaction_and_stays_gone() {
    let (desk, laptop, stale) =
        (Machine::new("desk"), Machine::new("laptop"), Machine::new("stale"));
    let unsearchable = format!(
        "{}\n",
        serde_json::json!({"type": "progress", "data": serde_json::json!({"key": SECRET}).to_string()})
    );
    let secret_lines =
        [said(SECRET).as_bytes(), unsearchable.as_bytes(), SECRET.as_bytes(), b"\xff\n"].concat();
    let transcript = [said("before").as_bytes(), &secret_lines, said("after").as_bytes()].concat();
    write(
        &desk.path(".config/aw/logs/me.jsonl"),
        format!("{}\n", serde_json::json!({"ts": "t", "body": SECRET})),
    );
    desk.capture_text(&transcript);
    desk.add_note(SECRET);
    desk.record.put_object(SECRET.as_bytes()).unwrap();
    desk.sync(&stale);
    assert_eq!([desk.find(TRACE).len(), stale.find(TRACE).len()], [3, 3]);
    write(&desk.path("record/index/turns.db"), TRACE);
    fs::copy(
        desk.journal("desk~cc.s"),
        desk.journal("desk~cc.s").with_file_name("journal.sync-conflict-1.jsonl"),
    )
    .unwrap();

    let forgotten = forget_secret(&desk);
    assert_eq!(
        (forgotten.turns.len(), forgotten.objects.len(), forget_secret(&desk).tombstones),
        (5, 1, 0)
    );
    assert_eq!(desk.find(TRACE), [""; 0]);
    assert_eq!(desk.compact().erased, 5);
    let is_gone = |machine: &Machine, when: &str| {
        assert_eq!(machine.find("after"), ["after"], "{when}");
        assert_eq!((machine.files_with(TRACE), machine.faults()), (vec![], vec![]), "{when}");
    };
    is_gone(&desk, "after compaction");

    assert_eq!(desk.capture(), 0);
    desk.record.drop_index().unwrap();
    assert_eq!(desk.capture(), 0);
    desk.add_note(SECRET);
    is_gone(&desk, "after capturing and appending again");

    append(&desk.transcript("s"), &secret_lines);
    assert_eq!(desk.capture(), 0);
    assert_eq!(desk.capture_text([said("rewritten").as_bytes(), &transcript].concat()), 3);
    is_gone(&desk, "after a rewrite");

    laptop.trust(&desk);
    laptop.sync(&desk);
    assert_eq!(laptop.capture_text(&transcript), 0);
    assert_eq!(laptop.capture_text([&transcript, said("grown").as_bytes()].concat()), 3);
    is_gone(&laptop, "after a copy to another machine");

    stale.sync(&desk);
    is_gone(&desk, "after a sync with a stale replica");
    // An object that no turn mentions may be the stale replica's own, so it needs trust.
    let report = stale.compact();
    assert_eq!((report.objects_removed, report.unreachable.len()), (0, 1));
    stale.trust(&desk);
    assert_eq!(stale.compact().objects_removed, 1);
    is_gone(&stale, "on the stale replica");
}

#[test]
fn a_line_is_forgotten_with_its_copies_under_the_right_names() {
    let (desk, laptop) = (Machine::new("desk"), Machine::new("laptop"));
    desk.capture_text(lines(&["secret", "a", "secret"]) + "\n\n");
    laptop.capture_text(lines(&["b", "secret"]));
    desk.sync(&laptop);
    desk.forget(desk.id("desk~cc.s", 0));
    desk.forget(desk.id("desk~cc.s", 3));
    let mut authors: Vec<_> = desk
        .turns("desk~tombstones")
        .iter()
        .map(|turn| turn["from"].as_str().unwrap().to_owned())
        .collect();
    authors.sort();
    assert_eq!(authors, ["desk", "desk", "desk", "person"]);
    assert_eq!(desk.thread("cc:session:s").len(), 3, "a, one blank line and b");

    let [left] = &desk.record.compact(&progress()).unwrap().problems[..] else { panic!("one") };
    assert_eq!((&*left.subject, left.code), ("laptop~cc.s", Code::NotErased));
    laptop.sync(&desk);
    let [unadopted] = laptop.compact().unadopted[..] else { panic!("one turn to adopt") };
    assert_ne!(laptop.files_with("secret"), [""; 0].map(std::path::PathBuf::from));
    laptop.forget(unadopted);
    laptop.compact();
    desk.sync(&laptop);
    assert_eq!([desk.files_with("secret").len(), laptop.files_with("secret").len()], [0, 0]);
    assert_eq!([desk.capture(), laptop.capture()], [0, 0]);
}

#[test]
fn a_forged_tombstone_hides_but_erases_nothing_of_ours() {
    let (desk, forger) = (Machine::new("desk"), Machine::new("forger"));
    let id = desk.add_note("precious");
    forger.add("t", tombstone("desk", id));
    write(&forger.journal("desk~notes.1"), "");
    let notices = desk.try_sync(&forger).notices;
    assert_eq!((&*notices[0].subject, notices[0].code), ("desk~notes.1", Code::Unverified));
    assert_eq!(desk.streams(), ["desk~notes", "forger~t"]);
    // Another tool carries what sync refused.
    write(&desk.journal("desk~notes.1"), "");
    let report = desk.compact();
    assert_eq!((report.erased, report.unadopted, report.retired), (0, vec![id], vec![]));
    assert_eq!(desk.files_with("precious").len(), 1);
}

#[test]
fn other_text_in_the_place_of_a_forgotten_line_is_not_lost() {
    let desk = Machine::new("desk");
    desk.capture_text(lines(&["a", "secret", "b"]));
    desk.forget(desk.id("desk~cc.s", 1));
    desk.compact();
    assert_eq!(desk.capture_text(lines(&["a", "secret", "b", "c"])), 1);
    assert_eq!(desk.streams(), ["desk~cc.s.1", "desk~tombstones"]);
    desk.capture_text(lines(&["a", "redacted", "b", "c"]));
    assert_eq!(desk.find("redacted"), ["redacted"]);
}

#[test]
fn a_name_means_its_newest_generation_and_an_old_one_is_retired_again() {
    let desk = Machine::new("desk");
    let secret = desk.add_note("secret");
    desk.add_note("kept");
    let old = fs::read(desk.journal("desk~notes")).unwrap();
    desk.forget(secret);
    desk.compact();
    write(&desk.journal("desk~notes"), old);
    desk.add_note("new");
    assert_eq!([desk.turns("desk~notes").len(), desk.turns("desk~notes.1").len()], [2, 2]);
    assert_eq!((desk.compact().retired.len(), desk.files_with("secret").len()), (1, 0));
}

#[test]
fn a_forgotten_thread_is_not_imported_again() {
    let desk = Machine::new("desk");
    let row = br#"{"from":"a","conversation_id":"c","created_at":"2026-04-01T08:00:00Z","content_mode":"encrypted_v2","encrypted_envelope":{"ciphertext":"sealed"}}"#;
    let import = || {
        desk.record
            .import(
                &row[..],
                0,
                &ImportOptions { kind: ImportKind::Aweb, account: None, workspace: None },
                &progress(),
            )
            .unwrap()
    };
    assert_eq!(import().appended, 1);
    desk.record.forget(&Selection::Thread("aweb:conv:c".into()).into(), &progress()).unwrap();
    assert_eq!(desk.compact().objects_removed, 1);
    assert_eq!((import().duplicates, desk.files_with("sealed").len()), (1, 0));
}

#[test]
fn a_dry_run_writes_nothing_and_a_reason_may_not_hold_the_secret() {
    let desk = Machine::new("desk");
    desk.add("notes", note("desk", SECRET));
    let options = ForgetOptions { dry_run: true, ..Selection::Matching(SECRET.into()).into() };
    let before = tree(&desk.record.layout().streams_folder());
    assert_eq!(
        (desk.record.forget(&options, &progress()).unwrap().tombstones, desk.journals()),
        (1, before)
    );
    let careless = ForgetOptions { reason: Some(format!("leaked {SECRET}")), ..options };
    assert_eq!(
        desk.record.forget(&careless, &progress()).unwrap_err().code(),
        Code::InvalidArgument
    );
}

#[test]
fn a_copy_that_another_machine_captured_unseen_is_hidden_on_both() {
    let (desk, laptop) = (Machine::new("desk"), Machine::new("laptop"));
    [&desk, &laptop].iter().for_each(|machine| _ = machine.capture_text(lines(&["secret"])));
    desk.forget(desk.id("desk~cc.s", 0));
    laptop.trust(&desk);
    desk.sync(&laptop);
    assert_eq!([desk.find("secret").len(), laptop.find("secret").len()], [0, 0]);
    assert_eq!((desk.files_with("secret").len(), laptop.compact().erased), (0, 1));
}

#[test]
fn compaction_reads_only_the_sessions_that_a_tombstone_may_touch() {
    let desk = Machine::new("desk");
    write(&desk.transcript("other"), lines(&["same", "kept"]));
    desk.capture_text(lines(&["same", "gone"]));
    desk.seal();
    desk.forget(desk.id("desk~cc.s", 1));
    let record = desk.record.clone().with_disk(Disk::hooked(|access, path| {
        assert!(access != Access::Read || !path.to_string_lossy().contains("cc.other"));
        Ok(())
    }));
    assert_eq!(record.compact(&progress()).unwrap().erased, 1);

    // A tombstone that gives only an id may mean a line of any session.
    let mut by_id = tombstone("desk", desk.id("desk~cc.other", 1));
    by_id.set("provenance", object! { "source" => "turn-record", "fidelity" => "projected" });
    desk.add("tombstones", by_id);
    assert_eq!(desk.compact().erased, 1);
    assert!(desk.files_with("kept").is_empty());
}
