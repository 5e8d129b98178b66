//! Pages of a session that is too long to be read whole for each.

use std::fs::{self, File};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use turnrecord_core::turn::line::SessionLine;
use turnrecord_core::{Json, Turn, TurnId};
use turnrecord_store::{Access, Disk, Record, ThreadOptions, Window};

use crate::machine::{Machine, append, overwrite, progress, said_at, write};

const LINES: u32 = 300;
const STREAM: &str = "desk~cc.s";

fn long_line(second: u32) -> String {
    said_at(second, &format!("word{second} {}", "filler ".repeat(1500)))
}

/// Its lines are ten seconds apart.
fn with_long_session() -> Machine {
    let desk = Machine::new("desk");
    desk.capture_text(String::from_iter((1..=LINES).map(|number| long_line(10 * number))));
    desk
}

struct Page {
    window: Window,
    ids: Vec<TurnId>,
    numbers: Vec<u64>,
    has_problems: bool,
}

fn read(record: &Record, options: &ThreadOptions) -> Page {
    let thread = record.thread("cc:session:s", options, &progress()).unwrap();
    let (window, has_problems) = (thread.window, !thread.problems.is_empty());
    let turns = Vec::from_iter(thread.map(Result::unwrap));
    let number = |turn: &Turn<'_>| SessionLine::of(turn.json()).map_or(0, |line| line.number);
    let (ids, numbers) = (turns.iter().map(Turn::id).collect(), turns.iter().map(number).collect());
    Page { window, ids, numbers, has_problems }
}

fn after(id: Option<TurnId>, limit: usize) -> ThreadOptions {
    let after = id.map(|id| id.to_string());
    ThreadOptions { after, limit: Some(limit), ..ThreadOptions::default() }
}

#[test]
fn a_page_is_what_weaving_gives_and_takes_few_reads() {
    let desk = with_long_session();
    desk.seal();
    let ids = read(&desk.record, &ThreadOptions::default()).ids;
    let spelt = |place: Option<usize>| place.map(|place| ids[place].to_string()[..15].to_owned());
    let places = [None, Some(0), Some(150), Some(299)];
    for (first, last) in places.into_iter().flat_map(|first| places.map(|last| (first, last))) {
        for limit in [0, 3, 1000] {
            let (after, until) = (spelt(first), spelt(last));
            let options = ThreadOptions { after, until, limit: Some(limit), ..Default::default() };
            // Naming the stream has it woven.
            let woven = ThreadOptions { stream: Some(STREAM.into()), ..options.clone() };
            let [page, woven] = [options, woven].map(|options| read(&desk.record, &options));
            assert_eq!((page.window, page.ids), (woven.window, woven.ids));
        }
    }

    append(&desk.transcript("s"), long_line(9000));
    desk.capture();
    desk.find("word9000");
    let reads = Arc::new(AtomicUsize::new(0));
    let counter = reads.clone();
    let record = desk.record.clone().with_disk(Disk::hooked(move |access, _| {
        counter.fetch_add(usize::from(access == Access::Read), Ordering::Relaxed);
        Ok(())
    }));
    assert_eq!(read(&record, &after(Some(ids[299]), 5)).numbers, [301]);
    let of_a_page = reads.swap(0, Ordering::Relaxed);
    read(&record, &ThreadOptions::default());
    assert!(2 * of_a_page < reads.load(Ordering::Relaxed));
}

#[test]
fn a_line_that_arrives_late_goes_behind_all_that_was_given_out() {
    let (desk, laptop) = (with_long_session(), Machine::new("laptop"));
    let last = desk.id(STREAM, LINES as usize - 1);
    assert_eq!(read(&desk.record, &after(Some(desk.id(STREAM, 297)), 5)).numbers, [299, 300]);
    write(&laptop.transcript("s"), long_line(10) + &said_at(15, "early, and from elsewhere"));
    laptop.capture();
    desk.sync(&laptop);
    assert_eq!(read(&desk.record, &after(Some(last), 5)).ids, [laptop.id("laptop~cc.s", 1)]);
}

#[test]
fn forgotten_lines_are_neither_shown_nor_counted() {
    for forget_by_text in [false, true] {
        let desk = with_long_session();
        let forgotten = desk.id(STREAM, 199);
        assert_eq!(read(&desk.record, &after(Some(desk.id(STREAM, 198)), 1)).ids, [forgotten]);
        if forget_by_text {
            desk.forget_matching("word2000 ");
        } else {
            desk.forget(forgotten);
        }
        for _ in ["hidden", "erased"] {
            assert_eq!(read(&desk.record, &after(None, 2)).window.total, 299);
            assert_eq!(read(&desk.record, &after(Some(forgotten), 2)).numbers, [201, 202]);
            desk.compact();
        }
    }
}

#[test]
fn a_turn_of_the_session_in_another_stream_is_among_them() {
    let desk = with_long_session();
    let mut note = crate::machine::note("desk", "a remark");
    note.set("thread", "cc:session:s");
    desk.add("notes", note);
    assert_eq!(read(&desk.record, &after(None, 2)).window.total, 301);
}

#[test]
fn damage_within_a_page_is_reported_though_the_file_has_kept_its_time() {
    let desk = with_long_session();
    assert!(!read(&desk.record, &after(None, 3)).has_problems);
    let path = desk.journal(STREAM);
    let modified = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, fs::read_to_string(&path).unwrap().replacen("word20 ", "ward20 ", 1)).unwrap();
    File::open(&path).unwrap().set_modified(modified).unwrap();
    let page = read(&desk.record, &after(None, 3));
    assert_eq!((page.numbers, page.has_problems), (vec![1, 3, 4], true));
}

#[test]
fn a_journal_that_is_not_as_it_was_sealed_is_reported_on_every_page() {
    let desk = with_long_session();
    desk.seal();
    let path = desk.journal(STREAM);
    let sound = fs::read_to_string(&path).unwrap();
    let line = sound.lines().nth(199).unwrap();
    let changed = line.replace("word2000", "ward2000");
    let forged = Turn::finish(Json::parse(&changed).unwrap(), None).unwrap().to_line();
    let forged = sound.replace(line, str::from_utf8(&forged).unwrap().trim_end());
    let short = &sound[..sound.trim_end().rfind('\n').unwrap() + 1];
    for journal in [&forged, short] {
        overwrite(&path, &sound);
        assert!(!read(&desk.record, &after(None, 3)).has_problems);
        overwrite(&path, journal);
        assert!(read(&desk.record, &after(None, 3)).has_problems);
    }
}
