use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::time::{Duration, SystemTime};

use turnrecord_core::{Code, Json, ObjectRef, Turn, object};
use turnrecord_store::{Environment, LockPatience, Record};

use crate::machine::{Machine, append, note, progress, said, tree, write};

#[test]
fn only_the_owner_appends() {
    let desk = Machine::new("desk");
    let error =
        desk.record.append("laptop~notes", &[Ok(note("desk", "a"))], &progress()).unwrap_err();
    assert_eq!(error.code(), Code::NotOwner);
    assert!(!desk.record.layout().root().exists());
}

#[test]
fn a_batch_deduplicates_and_reports_bad_items_by_position() {
    let desk = Machine::new("desk");
    desk.add_note("old");
    let mut wrong_id = note("desk", "x");
    wrong_id.set("id", "t1:00");
    let mut dangling = note("desk", "y");
    dangling.set("body", object! { "ref" => ObjectRef::of(b"absent").to_string() });
    let batch = [
        note("desk", "old"),
        wrong_id,
        note("desk", "new"),
        note("desk", "new"),
        dangling,
        Json::Null,
    ]
    .map(Ok);
    let report = desk.record.append("desk~notes", &batch, &progress()).unwrap();
    let errors: Vec<_> =
        report.errors.iter().map(|failure| (failure.index, failure.error.code())).collect();
    assert_eq!(errors, [(1, Code::IdMismatch), (4, Code::MissingObject), (5, Code::InvalidTurn)]);
    assert_eq!((report.appended, report.duplicates, desk.turns("desk~notes").len()), (1, 2, 2));
}

#[test]
fn a_journal_cut_at_any_byte_of_its_last_line_is_repaired_by_the_next_append() {
    let desk = Machine::new("desk");
    desk.add_note("first");
    let kept = fs::read(desk.journal("desk~notes")).unwrap().len();
    desk.add_note("second");
    let whole = fs::read(desk.journal("desk~notes")).unwrap();
    for cut in kept..whole.len() {
        write(&desk.journal("desk~notes"), &whole[..cut]);
        assert_eq!(desk.turns("desk~notes").len(), 1);
        desk.add_note("second");
        assert_eq!(fs::read(desk.journal("desk~notes")).unwrap(), whole, "{cut}");
    }
}

#[test]
fn nothing_is_appended_behind_damage() {
    let desk = Machine::new("desk");
    desk.add_note("first");
    append(&desk.journal("desk~notes"), "junk\n{}\n");
    let before = desk.journals();
    let error =
        desk.record.append("desk~notes", &[Ok(note("desk", "b"))], &progress()).unwrap_err();
    assert!(error.code() == Code::CorruptJournal && error.to_string().contains("desk~notes"));
    assert_eq!(desk.journals(), before);
}

#[test]
fn a_forged_line_does_not_keep_the_real_turn_out() {
    let desk = Machine::new("desk");
    let real = Turn::finish(note("desk", "real"), None).unwrap();
    write(
        &desk.journal("desk~notes"),
        String::from_utf8(real.to_line()).unwrap().replace("real", "fake"),
    );
    desk.add_note("real");
    assert_eq!(
        desk.record.get(&real.id().to_string(), &progress()).unwrap().turn.unwrap().json()["body"]
            ["text"],
        "real"
    );
    assert_eq!(desk.find("fake"), [""; 0]);
}

#[test]
fn a_javascript_lock_is_honoured_until_it_is_stale() {
    let mut desk = Machine::new("desk");
    desk.record = desk.record.with_patience(LockPatience {
        timeout: Duration::from_millis(20),
        ..LockPatience::default()
    });
    let lock = desk.journal("desk~notes").with_file_name(".lock");
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let token = |pid: u32, host: &str| {
        format!(r#"{{"pid":{pid},"host":"{host}","nonce":"n","acquiredAt":"t"}}"#)
    };
    let gone = i32::MAX.cast_unsigned();
    for (token, age, blocks) in [
        ("12345".to_owned(), 0, true),
        ("12345".to_owned(), 31, false),
        (token(gone, "elsewhere"), 0, true),
        (token(gone, "elsewhere"), 31, false),
        (token(std::process::id(), &host), 31, true),
        (token(gone, &host), 0, false),
    ] {
        write(&lock, &token);
        fs::File::open(&lock)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(age))
            .unwrap();
        let outcome = desk.record.append("desk~notes", &[Ok(note("desk", &token))], &progress());
        assert_eq!(
            outcome.err().map(|error| error.code()),
            blocks.then_some(Code::LockTimeout),
            "{token} {age}"
        );
        assert_eq!(lock.exists(), blocks);
    }
}

#[test]
fn threads_that_share_a_record_lose_and_double_nothing() {
    let desk = Machine::new("desk");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..20).for_each(|number| _ = desk.add_note(&number.to_string())));
        }
    });
    assert_eq!((desk.turns("desk~notes").len(), desk.faults()), (20, vec![]));
}

#[test]
fn what_is_created_is_private_and_what_exists_keeps_its_mode() {
    let desk = Machine::new("desk");
    let root = desk.record.layout().root();
    fs::create_dir(root).unwrap();
    fs::set_permissions(root, fs::Permissions::from_mode(0o755)).unwrap();
    desk.record.settings().create_signing_key().unwrap();
    desk.capture_text([said("hello").as_bytes(), b"\xff\n"].concat());
    assert_eq!(desk.find("hello"), ["hello"]);
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    for path in tree(root).keys() {
        assert_eq!(mode(&root.join(path)), 0o600, "{}", path.display());
        let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        folders
            .for_each(|folder| assert_eq!(mode(&root.join(folder)), 0o700, "{}", folder.display()));
    }
    assert_eq!(mode(root), 0o755);
}

#[test]
fn with_a_key_every_turn_is_signed_and_keeps_its_id() {
    let (plain, signing) = (Machine::new("desk"), Machine::new("desk"));
    let did = signing.record.settings().create_signing_key().unwrap().did().to_owned();
    assert_eq!(
        signing.record.settings().create_signing_key().err().map(|error| error.code()),
        Some(Code::AlreadyExists)
    );
    for machine in [&plain, &signing] {
        machine.capture_text(said("hello"));
        machine.forget(machine.add_note("a"));
    }
    for stream in signing.streams() {
        assert_eq!(signing.turns(&stream)[0]["sig"]["by"], did);
    }
    assert_eq!((signing.id("desk~cc.s", 0), signing.faults()), (plain.id("desk~cc.s", 0), vec![]));
}

#[test]
fn the_owner_is_given_or_set_or_saved_and_never_guessed_wrongly() {
    let desk = Machine::new("desk");
    desk.add_note("a");
    let open = |variables: &[(&'static str, &str)]| {
        Record::open(desk.record.layout().root())
            .with_environment(Environment::fixed(variables.to_vec()))
    };
    assert_eq!(open(&[]).settings().owner().unwrap().as_str(), "desk");
    assert_eq!(open(&[("TURN_RECORD_OWNER", "set")]).settings().owner().unwrap().as_str(), "set");
    assert_eq!(
        open(&[("TURN_RECORD_OWNER", "set")])
            .with_owner(Some("given"))
            .settings()
            .owner()
            .unwrap()
            .as_str(),
        "given"
    );
    fs::remove_file(desk.path("record/config.json")).unwrap();
    let error = open(&[]).settings().owner().unwrap_err();
    assert!(error.code() == Code::OwnerUnknown && error.to_string().contains("desk"));
}

#[test]
fn a_name_that_only_looks_like_a_generation_is_a_stream_of_its_own() {
    let desk = Machine::new("desk");
    desk.add("log", note("desk", "a"));
    desk.add("log.2", note("desk", "b"));
    desk.add("log", note("desk", "c"));
    desk.compact();
    assert_eq!([desk.turns("desk~log").len(), desk.turns("desk~log.2").len()], [2, 1]);
}
