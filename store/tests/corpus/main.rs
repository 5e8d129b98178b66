//! Published transcripts, and records that the JS reference and release 0.1 wrote.
//!
//! They are in `../shared`. Without it these tests are reported as ignored, and under `CI=true`
//! they fail.

mod counting;
#[path = "../common/machine.rs"]
mod machine;
mod released;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use turnrecord_core::{Code, Digest};

use crate::machine::{Machine, append, progress, said, tree};

fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus").join(name)
}

macro_rules! trials {
    ($($test:path),+ $(,)?) => {
        [$((stringify!($test), $test as fn())),+]
    };
}

fn main() -> std::process::ExitCode {
    let is_ignored = !shared("").exists() && std::env::var("CI").as_deref() != Ok("true");
    let trials = trials![
        real_transcripts_get_the_references_ids_and_come_back_whole,
        the_references_record_opens_hides_and_grows,
        the_references_home_gives_the_ids_in_its_record,
        counting::tokens_equal_an_independent_count,
        counting::conversations_agree_with_the_list_and_drop_no_call,
        released::format_1_shows_what_it_showed,
        released::format_1_goes_on_with_no_duplicate,
        released::format_1_gains_side_files_and_repeats_no_line,
        released::format_1_survives_compaction_and_sync,
    ];
    let trials = trials.map(|(name, test)| {
        let run = move || {
            test();
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(is_ignored)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit_code()
}

fn unpacked(name: &str, owner: &'static str) -> Machine {
    let machine = Machine::new(owner);
    assert!(
        std::process::Command::new("tar")
            .arg("xzf")
            .arg(shared(name))
            .current_dir(machine.home.path())
            .status()
            .unwrap()
            .success()
    );
    for folder in [".claude", ".codex", ".pi", ".config"]
        .into_iter()
        .filter(|folder| machine.path("home").join(folder).exists())
    {
        fs::rename(machine.path("home").join(folder), machine.path(folder)).unwrap();
    }
    machine
}

fn real_transcripts_get_the_references_ids_and_come_back_whole() {
    let machine = unpacked("real-home.tar.gz", "ref");
    let with_newline =
        |bytes: Vec<u8>| [bytes.strip_suffix(b"\n").unwrap_or(&bytes), b"\n"].concat();
    let mut files = tree(machine.home.path());
    let held = machine.pass().held;
    files.retain(|path, bytes| {
        path.extension().is_some_and(|end| end == "jsonl")
            && !bytes.is_empty()
            && !held.iter().any(|file| Path::new(file).ends_with(path))
    });
    let transcripts: BTreeSet<_> = files.into_values().map(with_newline).collect();

    let mut sessions = machine.streams();
    sessions.retain(|stream| stream != "ref~files");
    let row = |stream: &String| {
        let ids: Vec<_> = machine
            .turns(stream)
            .iter()
            .map(|turn| format!("{}\n", turn["id"].as_str().unwrap()))
            .collect();
        format!("{stream}\t{}\t{}", ids.len(), Digest::of(ids.concat().as_bytes()))
    };
    let expected = fs::read_to_string(shared("reference-ids.tsv")).unwrap();
    assert_eq!(
        sessions.iter().map(row).collect::<Vec<_>>(),
        expected.lines().skip(1).collect::<Vec<_>>()
    );
    assert!(
        sessions.iter().map(|stream| machine.text(stream).into_bytes()).collect::<BTreeSet<_>>()
            == transcripts
    );

    let journals = machine.journals();
    machine.record.drop_index().unwrap();
    assert!(machine.capture() == 0 && machine.journals() == journals);

    [".claude", ".codex", ".pi"]
        .iter()
        .for_each(|folder| fs::remove_dir_all(machine.path(folder)).unwrap());
    let restore = |stream: &String| {
        machine.restore(machine.turns(stream)[0]["thread"].as_str().unwrap(), None).0
    };
    assert!(sessions.iter().map(restore).collect::<BTreeSet<_>>() == transcripts);
}

const SESSION: &str = "11111111-2222-4333-8444-555555555555";

fn the_references_record_opens_hides_and_grows() {
    let laptop = unpacked("js-record.tar.gz", "laptop");
    let (stream, before) = (format!("laptop~cc.{SESSION}"), laptop.journals());
    assert_eq!((laptop.capture(), laptop.journals(), laptop.faults()), (0, before, vec![]));
    assert_eq!(
        [laptop.find("cafe").len(), laptop.find("approved").len(), laptop.find("marmalade").len()],
        [1, 1, 0]
    );
    assert_eq!(laptop.thread(&format!("cc:session:{SESSION}")).len(), 4);
    assert_eq!(
        laptop
            .record
            .get(&laptop.id(&stream, 2).to_string(), &progress())
            .unwrap()
            .turn
            .unwrap_err()
            .code(),
        Code::Forgotten
    );

    append(&laptop.path(&format!(".claude/projects/-work-shop/{SESSION}.jsonl")), said("more"));
    assert_eq!((laptop.capture(), laptop.turns(&stream).len()), (1, 6));

    assert_eq!(laptop.compact().erased, 1);
    laptop.record.drop_index().unwrap();
    assert_eq!((laptop.capture(), laptop.files_with("marmalade")), (0, vec![]));
}

fn the_references_home_gives_the_ids_in_its_record() {
    let laptop = unpacked("js-record.tar.gz", "laptop");
    let streams = [format!("laptop~cc.{SESSION}"), "laptop~aw".to_owned()];
    let theirs = streams.each_ref().map(|stream| laptop.turns(stream));
    fs::remove_dir_all(laptop.record.layout().root()).unwrap();
    laptop.capture();
    assert_eq!(streams.map(|stream| laptop.turns(&stream)), theirs);
}
