//! Fails when what a cache holds has changed and its version has not.
//!
//! A record that an earlier release indexed would then go on giving that release's answers.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::path::Path;

use serde_json::Value;
use turnrecord_core::lineage::Served;
use turnrecord_core::search::Words;
use turnrecord_core::trust::ignore::Verdicts;
use turnrecord_core::{Digest, Turn, object};

use crate::derived::baseline::Baseline;
use crate::derived::cache::{self, Cached};
use crate::derived::claims::Claims;
use crate::derived::cursors::Cursors;
use crate::derived::erased::ErasedPlaces;
use crate::derived::heads::Heads;
use crate::derived::index::{Manifest, describe_extraction};
use crate::derived::keyed_cursors::{FileCursor, KeyedCursors, SessionCursor, Stored};
use crate::derived::mentions::Mentions;
use crate::derived::passes::LastPass;
use crate::derived::screened::{JournalMarks, Latest, Marks};
use crate::derived::seals::{LastSeal, SealCache, SealedPositions, SealedTombstones};
use crate::derived::served::ByLines;
use crate::derived::side_files::FilesSeen;
use crate::derived::synced::{LeftOutStreams, Standstill};
use crate::derived::unrequested::Unrequested;
use crate::derived::{SavedIds, TombstoneCache};
use crate::storage::Storage;
use crate::{CaptureOptions, Environment, Progress, Record, Selection, ThreadOptions};
use turnrecord_core::lineage::ServedLines;

/// Text that meets each rule by which words are split and folded.
const ODD_TEXT: &str = "Éclair straße ΣΟΦΟΣ 日本語 snake_case a.b/c-d 0x1F 12,5 \
    9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08 \
    iVBORw0KGgo0eeebabdf4917789NSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// `versions` has the fingerprint of `description` as it was in each version of `T`.
fn check<T: Cached>(description: &str, versions: &[(u64, &str)]) {
    let fingerprint = &Digest::of(description.as_bytes()).to_string()[..16];
    assert!(
        versions.last() == Some(&(T::VERSION, fingerprint)),
        "{} has changed: raise its VERSION, and add a row with the fingerprint {fingerprint}",
        std::any::type_name::<T>()
    );
    assert!(versions.is_sorted_by(|earlier, later| earlier.0 < later.0));
}

/// The fields of `value` in their order and with their types, whatever they hold.
fn layout_of(value: &Value) -> String {
    let each = |values: Vec<&Value>| {
        Vec::from_iter(BTreeSet::from_iter(values.into_iter().map(layout_of))).join("|")
    };
    match value {
        // A map by stream, by path or by hash.
        Value::Object(map)
            if map.keys().any(|key| key.contains(['~', '/']) || key.parse::<u64>().is_ok()) =>
        {
            format!("map({})", each(map.values().collect()))
        }
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, value)| format!("{name}:{}", layout_of(value)));
            format!("{{{}}}", Vec::from_iter(fields).join(","))
        }
        Value::Array(items) => format!("[{}]", each(items.iter().collect())),
        Value::Null => "none".to_owned(),
        Value::Bool(_) => "bool".to_owned(),
        Value::Number(_) => "number".to_owned(),
        Value::String(_) => "text".to_owned(),
    }
}

fn layout<T: Cached>(value: &T) -> String {
    layout_of(&serde_json::to_value(value).unwrap())
}

/// A record of the sample home, in which every cache has been filled.
fn sample() -> (tempfile::TempDir, Record) {
    let (root, progress) = (tempfile::tempdir().unwrap(), Progress::default());
    let home = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/sample-home");
    let environment = Environment::fixed([("HOME", home.as_os_str()), ("USER", "me".as_ref())]);
    let record = Record::open(root.path()).with_owner(Some("desk")).with_environment(environment);
    assert_eq!(record.capture(&CaptureOptions::default(), &progress).unwrap().failed, []);
    let thread = "cc:session:5a1e0000-0000-4000-8000-000000000001";
    let mut turns = record.thread(thread, &ThreadOptions::default(), &progress).unwrap();
    let first = turns.next().unwrap().unwrap().id().to_string();
    record.forget(&Selection::Ids(vec![first]).into(), &progress).unwrap();
    record.thread(thread, &ThreadOptions::default(), &progress).unwrap();
    (root, record)
}

fn saved<T: Cached>(record: &Record, name: &str) -> T {
    cache::load(&record.layout().derived(name)).unwrap()
}

#[test]
fn the_index_has_a_new_version_whenever_extraction_changes() {
    let (_root, record) = sample();
    let mut description = layout(&saved::<Manifest>(&record, "search/manifest"));
    for stream in record.streams().unwrap() {
        // A tombstone has the time at which it was written.
        if stream.source() != "tombstones" {
            let lines = record.read_stream(stream.as_str()).unwrap().map(Result::unwrap);
            description += &describe_extraction(lines);
        }
    }
    let cases = include_str!("../../core/tests/core/transcript-lines.jsonl").lines().map(|case| {
        let case = serde_json::from_str::<Value>(case).unwrap();
        let (source, line) = (case["source"].as_str().unwrap(), case["record"].to_string());
        let turn = object! {
            "v" => 1, "ts" => "2026-04-01T08:00:00Z", "from" => "desk", "kind" => "session",
            "body" => object! { "line" => line },
            "provenance" => object! { "source" => source, "fidelity" => "verbatim" },
        };
        String::from_utf8(Turn::finish(turn, None).unwrap().to_line()).unwrap()
    });
    description += &describe_extraction(cases);
    // These change whenever the events do of a harness that is kept by key.
    let homes = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/homes");
    for home in crate::fs::entries(&homes).unwrap() {
        description += &std::fs::read_to_string(home.path().join("expected.txt")).unwrap();
    }
    let (mut words, mut word) = (Words::new(ODD_TEXT), String::new());
    while words.next_into(&mut word).is_some() {
        write!(description, " {word}").unwrap();
    }
    check::<Manifest>(
        &description,
        &[
            (2, "842c4f572c27cef0"),
            (3, "39999fdb0e61e9cc"),
            (4, "636749609a899887"),
            (5, "636749609a899887"),
            (6, "721a57c1d529256f"),
            (7, "794a3e2d75bf86a8"),
            (8, "a558377f7d6fb224"),
            (9, "0f485b9343f25304"),
            (10, "d7a10fd694c73dfc"),
            (11, "9c60ddfbe7518505"),
            (12, "1a759affdccdf504"),
            (13, "c706dfe9a8e92ef6"),
        ],
    );
}

#[test]
fn every_other_cache_has_a_new_version_whenever_its_layout_changes() {
    let (_root, record) = sample();
    let cache = saved::<TombstoneCache>(&record, "claims/journals");
    let claims = format!("claims/{}", cache.saved().unwrap().file_name);
    check::<Claims>(
        &layout(&saved::<Claims>(&record, &claims)),
        &[
            (1, "20e6748cc504b750"),
            (3, "337e6e632f60b415"),
            (4, "d649e49130afc194"),
            (5, "cfb156e237ae733a"),
        ],
    );
    let tombstones = layout(&cache);
    check::<TombstoneCache>(
        &tombstones,
        &[
            (2, "ac90e2c325e7b1d5"),
            (3, "510a45a4e17ce699"),
            (4, "8604168976db40a0"),
            (6, "cea5694306fdaa10"),
            (7, "bb67949c13e53fcf"),
            (8, "bb67949c13e53fcf"),
        ],
    );
    check::<Cursors>(
        &layout(&saved::<Cursors>(&record, "cursors-desk")),
        &[(2, "f5a789cb43c28453")],
    );
    let journals = vec![("desk~files".parse().unwrap(), Default::default())];
    check::<FilesSeen>(
        &layout(&FilesSeen { keys: [1].into(), journals }),
        &[(1, "0137041ba96624e8")],
    );
    let stream: turnrecord_core::StreamId = "desk~cline.s".parse().unwrap();
    let stored =
        Stored { id: "s".into(), revision: stream.clone(), stream, journal: Default::default() };
    let sessions = [(1, SessionCursor { stored: Some(stored), ..Default::default() })].into();
    let files = [(1, FileCursor { sessions, ..Default::default() })].into();
    check::<KeyedCursors>(
        &layout(&KeyedCursors { files, ..Default::default() }),
        &[(1, "1a4eb749c3aecf91")],
    );
    check::<LastPass>(&layout(&LastPass::default()), &[(2, "96791da4cafd3e6e")]);
    check::<CaptureOptions>(
        &layout(&CaptureOptions::default()),
        &[(2, "d1823242f660837d"), (3, "fd7eef8dc8cb47ae")],
    );
    check::<Unrequested>(&layout(&Unrequested::default()), &[(1, "832d5e429e83f229")]);
    check::<SavedIds>(&layout(&SavedIds::default()), &[(1, "b3310df2c7ff445f")]);
    let mut erased = ErasedPlaces::default();
    erased.note(format!(r#"{{"id":"t1:{:064}"}}"#, 0).as_bytes(), false);
    check::<ErasedPlaces>(&layout(&erased), &[(1, "d42c3077258e3a76")]);
    check::<Served>(
        &layout(&Served::default()),
        &[(1, "4f53cda18c2baa0c"), (2, "3398715e966f55ba")],
    );
}

#[test]
fn the_caches_of_ignore_rules_have_a_new_version_whenever_their_layouts_change() {
    let ((_root, record), progress) = (sample(), Progress::default());
    std::fs::write(record.layout().ignore_path(), "/work/shop\nnothing\n").unwrap();
    record.capture(&CaptureOptions::default(), &progress).unwrap();
    record.ignored_sessions(&progress).unwrap();
    check::<Latest>(
        &layout(&saved::<Latest>(&record, "ignore/latest")),
        &[(1, "0eeebabdf4917789"), (2, "e368a6984ada23a7")],
    );
    check::<Marks>(
        &layout(&saved::<Marks>(&record, "ignore/transcripts")),
        &[(1, "e02eabf83eabf8dc")],
    );
    let journals = saved::<JournalMarks>(&record, "ignore/journals");
    check::<JournalMarks>(&layout(&journals), &[(1, "b541701a359f3d09"), (2, "2af9aa59c034bf90")]);
    check::<Verdicts>(&layout(&Verdicts::default()), &[(1, "06e9bd2ff64db604")]);
}

#[test]
fn the_baseline_has_a_new_version_whenever_its_layout_changes() {
    let (_root, record) = sample();
    let storage = Storage::new(record.layout().clone());
    Baseline::renew(&storage, &storage.catalog().unwrap(), &Progress::default()).unwrap();
    check::<Baseline>(&layout(&saved::<Baseline>(&record, "baseline")), &[(1, "ed97655a15aba70f")]);
}

#[test]
fn the_order_by_lines_keeps_its_layout() {
    let lines = ServedLines { revision: "desk~cc.s".parse().unwrap(), count: 1 };
    let (journal, sealed) = (Default::default(), vec![Default::default()]);
    let by_lines = ByLines { lines, journal, sealed, ids_file: Some(Default::default()) };
    check::<ByLines>(&layout(&by_lines), &[(1, "1e91132d278eddd2")]);
}

#[test]
fn the_caches_of_seals_have_a_new_version_whenever_their_layout_changes() {
    let (_root, record) = sample();
    record.seal(&Progress::default()).unwrap();
    let (storage, mut seals) = (Storage::new(record.layout().clone()), SealCache::default());
    seals.log(&storage, &"desk~seals".parse().unwrap()).unwrap();
    let positions = SealedPositions::load(&storage);
    check::<SealCache>(&layout(&seals), &[(1, "4e183fc8ba8c417e")]);
    check::<SealedPositions>(&layout(&positions), &[(1, "fde766c34f4b23f5")]);
    check::<SealedTombstones>(&layout(&SealedTombstones::default()), &[(1, "199a8f09e562bff8")]);
    check::<LastSeal>(&layout(&LastSeal::load(&storage).unwrap()), &[(1, "af8816add6923458")]);
}

#[test]
fn the_caches_of_sync_have_a_new_version_whenever_their_layout_changes() {
    let ((_root, record), hub) = (sample(), tempfile::tempdir().unwrap());
    record.sync(hub.path(), false, &Progress::default()).unwrap();
    let storage = Storage::new(record.layout().clone());
    let mentions = Mentions::current(&storage, &storage.catalog().unwrap(), &Progress::default());
    check::<Heads>(&layout(&saved::<Heads>(&record, "heads")), &[(1, "30d984e94ace5911")]);
    check::<Mentions>(&layout(&mentions.unwrap()), &[(1, "6f0c80bf2d7c149c")]);
    check::<Standstill>(&layout(&Standstill::default()), &[(1, "f92b6acd15b5b1a7")]);
    check::<LeftOutStreams>(&layout(&LeftOutStreams::default()), &[(1, "4f53cda18c2baa0c")]);
}
