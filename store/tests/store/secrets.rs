//! Credentials in a record. Every key here is made up when the test runs.

use std::fs;
use std::path::PathBuf;

use turnrecord_core::{Code, Digest, ObjectRef, object};
use turnrecord_store::CredentialHolder::{Object, StrayCopy, Tail, Turn, UnreadLine};
use turnrecord_store::CredentialState::{Erased, Exposed, Forgotten};
use turnrecord_store::{CredentialState, Secrets, SecretsOptions};

use crate::machine::{Machine, append, lines, note, progress, replace_in, said, write};

fn random(seed: &str, length: usize) -> String {
    Digest::of(seed.as_bytes()).to_string()[..length].to_owned()
}

fn token(seed: &str) -> String {
    format!("ghp_{}", random(seed, 36))
}

fn secrets(machine: &Machine, options: &SecretsOptions) -> Secrets {
    machine.record.secrets(options, &progress()).unwrap()
}

fn listed(machine: &Machine) -> Secrets {
    let report = secrets(machine, &SecretsOptions::default());
    assert_eq!(report.problems, []);
    report
}

fn forgetting() -> SecretsOptions {
    SecretsOptions { forget: true, ..SecretsOptions::default() }
}

fn forget_all(machine: &Machine) -> Secrets {
    let report = secrets(machine, &forgetting());
    assert_eq!(report.problems, []);
    report
}

fn states(report: &Secrets) -> Vec<CredentialState> {
    report.credentials.iter().map(|credential| credential.state).collect()
}

#[test]
fn each_credential_is_listed_once_with_its_places() {
    let (desk, key) = (Machine::new("desk"), token("a"));
    let nested = serde_json::json!({"output": format!("ok\n{key}")}).to_string();
    write(&desk.transcript("t"), said(&nested));
    desk.capture_text(lines(&["hello", &format!("{key} and \"{key}\"")]));

    let report = listed(&desk);
    let [found] = &report.credentials[..] else { panic!("{report:?}") };
    assert_eq!((found.kind.as_str(), found.count, found.state), ("github-token", 3, Exposed));
    assert_eq!(found.masked, format!("ghp_…{}", &key[36..]));
    let places: Vec<_> =
        found.places.iter().map(|at| (at.thread.as_deref(), at.turn, at.line, at.count)).collect();
    let expected = [
        (Some("cc:session:s"), Some(desk.id("desk~cc.s", 1)), Some(2), 2),
        (Some("cc:session:t"), Some(desk.id("desk~cc.t", 0)), Some(1), 1),
    ];
    assert_eq!(places, expected);
}

#[test]
fn objects_tails_quarantine_and_conflict_copies_are_listed_and_erased() {
    let desk = Machine::new("desk");
    let keys = ["object", "lone", "tail", "quarantine", "conflict"].map(token);
    desk.capture_text(said("kept"));
    let object = desk.record.put_object(keys[0].as_bytes()).unwrap();
    let mut mention = note("desk", "attached");
    mention.set("body", object! { "ref" => object.to_string() });
    let mention = desk.add("notes", mention);
    desk.record.put_object(&[b"\xff\n", keys[1].as_bytes()].concat()).unwrap();
    let torn = |key: &str| format!(r#"{{"body":{{"line":"{{\"text\":\"use\\n{key}\\n"#);
    let (journal, root) = (desk.journal("desk~cc.s"), desk.record.layout().root());
    append(&journal, torn(&keys[2]));
    write(&root.join("quarantine/desk~cc.s/old.jsonl"), torn(&keys[3]) + "\nother\n");
    write(&journal.with_file_name("journal.sync-conflict-1.jsonl"), torn(&keys[4]));

    let report = listed(&desk);
    let place_of = |key: &String| {
        let found = report.credentials.iter().find(|one| one.masked.ends_with(&key[36..]));
        let [place] = &found.unwrap().places[..] else { panic!("{report:?}") };
        assert!(root.join(&place.file).is_file());
        (place.holder, place.turn)
    };
    let expected = [
        (Object, Some(mention)),
        (Object, None),
        (Tail, None),
        (StrayCopy, None),
        (StrayCopy, None),
    ];
    assert_eq!(keys.each_ref().map(place_of), expected);

    assert_eq!(states(&forget_all(&desk)), [Erased; 5]);
    assert!(keys.iter().all(|key| desk.files_with(key).is_empty()));
    assert_eq!(desk.restored(), said("kept"));
    assert_eq!(fs::read(root.join("quarantine/desk~cc.s/old.jsonl")).unwrap(), b"other\n");
}

#[test]
fn a_credential_is_forgotten_once_all_its_places_are() {
    let desk = Machine::new("desk");
    let ids = ["one", "two"].map(|text| desk.add_note(&format!("{text} {}", token("a"))));
    desk.forget(ids[0]);
    let report = listed(&desk);
    let hidden: Vec<_> = report.credentials[0].places.iter().map(|at| at.forgotten).collect();
    assert_eq!((states(&report), hidden), (vec![Exposed], vec![true, false]));
    desk.forget(ids[1]);
    assert_eq!(states(&listed(&desk)), [Forgotten]);
    assert_eq!(states(&forget_all(&desk)), [Erased]);
    assert_eq!(states(&listed(&desk)), []);
}

#[test]
fn forgetting_captures_first_and_keeps_the_key_out_for_good() {
    let (desk, key, uncaptured) = (Machine::new("desk"), token("a"), token("b"));
    desk.capture_text(lines(&["word one", &format!("word {key}")]));
    append(&desk.transcript("s"), lines(&[&uncaptured, "word two"]));
    assert_eq!(desk.find("word").len(), 2);

    assert_eq!(states(&forget_all(&desk)), [Erased; 2]);
    assert_eq!(desk.restored(), lines(&["word one", "word two"]));
    assert_ne!(desk.files_with(&Digest::of(key.as_bytes()).to_string()).len(), 0);

    let escaped = serde_json::json!({"env": format!("A=1\n{key}")}).to_string();
    append(&desk.transcript("s"), lines(&[&escaped, &format!("glued{uncaptured}"), "word three"]));
    write(&desk.transcript("fork"), lines(&[&format!("again {key}"), "word four"]));
    desk.capture();
    assert_eq!(desk.find("word"), ["word four", "word one", "word three", "word two"]);
    assert!([key, uncaptured].iter().all(|key| desk.files_with(&key[4..]).is_empty()));
    assert_eq!(desk.faults(), [""; 0]);
}

#[test]
fn a_key_that_was_labelled_once_is_found_and_erased_without_its_label() {
    let (desk, key) = (Machine::new("desk"), random("a", 32));
    let other = format!("md5 {}", random("b", 32));
    desk.capture_text(lines(&[&format!("try {key}"), &format!("DD_API_KEY={key}"), &other]));
    assert_eq!(listed(&desk).credentials[0].count, 2);
    assert_eq!(states(&forget_all(&desk)), [Erased]);
    append(&desk.transcript("s"), said(&format!("try {key} again")));
    desk.capture();
    assert_eq!(desk.restored(), said(&other));
}

#[test]
fn forgetting_a_password_bars_neither_the_word_nor_another_login() {
    let (desk, password) = (Machine::new("desk"), "marmalade");
    let login = |host: &str| format!("postgres://shop:{password}@{host}/orders");
    desk.capture_text(lines(&[&login("db.shop.dev"), "toast and marmalade"]));
    assert_eq!(states(&forget_all(&desk)), [Erased]);
    assert_eq!(desk.files_with(&Digest::of(password.as_bytes()).to_string()).len(), 0);

    let kept = lines(&["more marmalade", &login("db.cafe.dev")]);
    append(&desk.transcript("s"), said(&format!("psql {}", login("db.shop.dev"))) + &kept);
    desk.capture();
    assert_eq!(desk.restored(), said("toast and marmalade") + &kept);
}

#[test]
fn only_the_chosen_are_forgotten() {
    let desk = Machine::new("desk");
    let keys = [token("a"), token("b"), format!("npm_{}", random("c", 36))];
    desk.capture_text(lines(&keys.each_ref().map(String::as_str)));
    let id = Digest::of(keys[0].as_bytes()).to_string()[..6].to_uppercase();
    let by_id = SecretsOptions { ids: vec![id], ..forgetting() };
    let before = desk.journals();

    let report = secrets(&desk, &SecretsOptions { dry_run: true, ..by_id.clone() });
    assert_eq!((states(&report), report.forgotten.unwrap().turns.len()), (vec![Exposed], 1));
    let failure = |ids: &[&str], kinds: &[&str]| {
        let [ids, kinds] = [ids, kinds].map(|list| list.iter().map(ToString::to_string).collect());
        let options = SecretsOptions { ids, kinds, ..forgetting() };
        let error = desk.record.secrets(&options, &progress()).unwrap_err();
        assert!(!error.to_string().contains(&keys[0]));
        error.code()
    };
    assert_eq!(failure(&[&by_id.ids[0], "000000"], &[]), Code::NotFound);
    assert_eq!(failure(&[""], &[]), Code::InvalidArgument);
    assert_eq!(failure(&[&keys[0]], &[]), Code::InvalidArgument);
    assert_eq!(failure(&[], &[&keys[0]]), Code::InvalidArgument);
    assert_eq!(desk.journals(), before);

    assert_eq!(states(&secrets(&desk, &by_id)), [Erased]);
    assert_eq!(desk.restored(), lines(&[&keys[1], &keys[2]]));
    secrets(&desk, &SecretsOptions { kinds: vec!["npm-token".into()], ..forgetting() });
    assert_eq!(desk.restored(), said(&keys[1]));
}

#[test]
fn what_stays_on_the_disk_is_not_called_erased() {
    let (desk, laptop) = (Machine::new("desk"), Machine::new("laptop"));
    laptop.add_note(&token("theirs"));
    desk.sync(&laptop);
    let report = secrets(&desk, &forgetting());
    assert_eq!(states(&report), [Forgotten]);
    assert_eq!(report.credentials[0].places[0].holder, Turn);

    let desk = Machine::new("desk");
    desk.add_note(&format!("damaged {}", token("ours")));
    desk.add_note("sound");
    replace_in(&desk.journal("desk~notes"), "damaged", "dam\"ged");
    assert_eq!(listed(&desk).credentials[0].places[0].holder, UnreadLine);
    let report = secrets(&desk, &forgetting());
    assert_eq!(states(&report), [Forgotten]);
    assert!(report.problems.iter().any(|problem| problem.message.contains("--repair")));
    desk.record.repair(&progress()).unwrap();
    forget_all(&desk);
    assert_eq!(desk.files_with(&token("ours")).len(), 0);
}

#[test]
fn a_stream_that_cannot_be_searched_is_named() {
    let desk = Machine::new("desk");
    desk.add_note(&token("a"));
    fs::create_dir_all(desk.journal("desk~odd")).unwrap();
    let report = secrets(&desk, &SecretsOptions::default());
    assert_eq!(report.problems.iter().map(|one| &one.subject).collect::<Vec<_>>(), ["desk~odd"]);
    assert_eq!(states(&secrets(&desk, &forgetting())), [Forgotten]);
}

#[test]
fn a_key_in_a_threads_name_is_not_given_out() {
    let (desk, key) = (Machine::new("desk"), token("a"));
    let mut turn = note("desk", &key);
    turn.set("thread", format!("t:notes:{key}"));
    desk.add("notes", turn);
    for report in [listed(&desk), secrets(&desk, &forgetting())] {
        let json = serde_json::to_string(&report).unwrap();
        assert!(json.contains("t:notes:[github-token]") && !json.contains(&key[4..36]), "{json}");
    }
}

#[test]
fn a_key_that_forgetting_does_not_reach_is_a_problem() {
    let desk = Machine::new("desk");
    let mut turn = note("desk", "nothing secret was said");
    turn.set("thread", format!("t:notes:{}", token("a")));
    let id = desk.add("notes", turn);
    let report = secrets(&desk, &forgetting());
    assert_eq!((states(&report), report.credentials[0].places[0].turn), (vec![Exposed], Some(id)));
    assert_eq!(report.problems.iter().map(|one| one.code).collect::<Vec<_>>(), [Code::PartlyDone]);
}

#[test]
fn forgetting_a_text_does_not_take_a_lookalike_in_it_for_a_credential() {
    let (desk, sum) = (Machine::new("desk"), random("a", 32));
    let [private, other] = ["my diary is", "the download is"].map(|text| format!("{text} {sum}"));
    desk.capture_text(lines(&[&private, &other]));
    desk.forget_matching(&private);
    assert_eq!(desk.restored(), said(&other));
}

#[test]
fn a_key_is_erased_whatever_it_is_joined_to() {
    let desk = Machine::new("desk");
    let key = format!("nQ{}/Z{}", random("a", 18), random("b", 18));
    let joined =
        [format!("x{key}x"), format!("?k%3D{}", key.replace('/', "%2F")), format!("C:\\{key}y")];
    desk.capture_text(lines(&[&joined[0], &joined[1], &joined[2], "kept"]));
    desk.add_note(&format!("AWS_SECRET_ACCESS_KEY={key}"));
    desk.record.put_object(joined[0].as_bytes()).unwrap();
    assert_eq!(states(&forget_all(&desk)), [Erased]);
    assert_eq!((desk.files_with(&random("b", 18)), desk.restored()), (vec![], said("kept")));
}

#[test]
fn a_key_that_stays_within_a_word_is_not_called_erased() {
    let (desk, laptop, key) = (Machine::new("desk"), Machine::new("laptop"), token("a"));
    desk.capture_text(said(&key));
    write(&laptop.transcript("t"), said(&format!("x{key}x")));
    laptop.capture();
    desk.sync(&laptop);
    assert_eq!(states(&secrets(&desk, &forgetting())), [Forgotten]);
}

#[test]
fn no_object_brings_a_forgotten_credential_back() {
    let (desk, key) = (Machine::new("desk"), token("a"));
    desk.record.put_object(format!("K={key}").as_bytes()).unwrap();
    forget_all(&desk);
    let turn_of = |bytes: &str| {
        let mut turn = note("desk", "");
        turn.set("body", object! { "ref" => ObjectRef::of(bytes.as_bytes()).to_string() });
        turn
    };
    for bytes in [format!("K={key}"), format!("another object with {key}")] {
        desk.record.put_object(bytes.as_bytes()).unwrap();
        let report = desk.record.append("desk~n", &[Ok(turn_of(&bytes))], &progress()).unwrap();
        assert_eq!((report.appended, report.duplicates, report.errors.len()), (0, 1, 0));
    }
    assert_eq!(desk.files_with(&key), [] as [PathBuf; 0]);

    // One that was stored before the tombstone came goes with the next compaction.
    let (laptop, bytes) = (Machine::new("laptop"), format!("stored early: {key}"));
    laptop.trust(&desk);
    laptop.record.put_object(bytes.as_bytes()).unwrap();
    laptop.add("n", turn_of(&bytes));
    laptop.try_sync(&desk);
    laptop.compact();
    assert_eq!((laptop.files_with(&key), laptop.faults()), (vec![], vec![]));
}
