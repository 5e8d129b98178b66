use std::fs;

use turnrecord_core::Code;
use turnrecord_store::{Order, SearchOptions, SessionOptions, Sort, ThreadOptions, Window};

use crate::machine::{Machine, append, lines, note, progress, said, tombstone, tree, write};

#[test]
fn the_index_finds_what_the_query_means() {
    let desk = Machine::new("desk");
    let hash = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";
    desk.capture_text(lines(&[
        "red fox runs",
        "fox is red",
        "Café",
        "価格は整数です",
        hash,
        "\x1b[31mfatal\x1b[0m",
        "see src/main.rs",
    ]));
    for (query, count) in [
        ("red fox", 2),
        ("\"red fox\"", 1),
        ("\"red fo\"*", 1),
        ("fox NOT runs", 1),
        ("fox NOT \"is re\"*", 1),
        ("NEAR(red fox, 0)", 1),
        ("fox NOT NEAR(red fox, 0)", 1),
        ("ru* OR cafe", 2),
        ("整数", 1),
        ("数整", 0),
        (hash, 1),
        ("9f86d0*", 1),
        ("fatal", 1),
        ("src/main.rs", 1),
        ("*", 0),
    ] {
        assert_eq!(desk.find(query).len(), count, "{query}");
    }
}

#[test]
fn a_prefix_of_many_words_finds_them_all() {
    let desk = Machine::new("desk");
    desk.capture_text((0..300).map(|number| said(&format!("item{number}"))).collect::<String>());
    assert_eq!(desk.find("item*").len(), 300);
}

#[test]
fn hits_come_in_bm25_order_or_newest_first_and_filters_narrow_them() {
    let desk = Machine::new("desk");
    desk.capture_text(said("word word word"));
    let mut later = note("other", "a word among several others");
    later.set("ts", "2026-05-01T10:00:00+02:00");
    desk.add("notes", later);
    let kinds = |options: SearchOptions| {
        desk.record
            .search("word", &options, &progress())
            .unwrap()
            .hits
            .into_iter()
            .map(|hit| hit.kind)
            .collect::<Vec<_>>()
    };
    let some = |text: &str| Some(text.to_owned());
    assert_eq!(kinds(SearchOptions::default()), ["session", "note"]);
    assert_eq!(
        kinds(SearchOptions { sort: Sort::Time, ..SearchOptions::default() }),
        ["note", "session"]
    );
    for options in [
        SearchOptions { kind: some("session"), ..SearchOptions::default() },
        SearchOptions { role: Some("user".into()), ..SearchOptions::default() },
        SearchOptions { from: some("desk"), ..SearchOptions::default() },
        SearchOptions { source: Some("claude".into()), ..SearchOptions::default() },
        SearchOptions { thread: some("cc:ses"), ..SearchOptions::default() },
        SearchOptions { before: some("2026-05-01T08:00:00Z"), ..SearchOptions::default() },
        SearchOptions { cwd: Some("/work".into()), ..SearchOptions::default() },
        SearchOptions { limit: Some(1), ..SearchOptions::default() },
    ] {
        assert_eq!(kinds(options.clone()), ["session"], "{options:?}");
    }
    assert_eq!(
        kinds(SearchOptions { since: some("2026-05-01T08:00:00Z"), ..SearchOptions::default() }),
        ["note"]
    );
    assert_eq!(
        kinds(SearchOptions { cwd: Some("/work/sh".into()), ..SearchOptions::default() }),
        [""; 0]
    );
}

#[test]
fn hidden_hits_do_not_use_up_the_limit() {
    let desk = Machine::new("desk");
    let notes: Vec<_> =
        (0..100).map(|number| Ok(note("desk", &format!("word {number}")))).collect();
    let ids = desk.record.append("desk~notes", &notes, &progress()).unwrap().ids;
    let tombstones: Vec<_> = ids.into_iter().map(|id| Ok(tombstone("desk", id.unwrap()))).collect();
    desk.record.append("desk~t", &tombstones, &progress()).unwrap();
    desk.add_note("word in a longer and so worse text");
    assert_eq!(
        desk.find_with("word", SearchOptions { limit: Some(1), ..SearchOptions::default() }).len(),
        1
    );
}

#[test]
fn many_small_commits_leave_few_segments_and_lose_nothing() {
    let desk = Machine::new("desk");
    for count in 1..=40 {
        desk.add_note(&format!("word {count}"));
        assert_eq!(desk.find("word").len(), count);
    }
    assert!(tree(&desk.path("record/index/turnrecord/search")).len() < 70);
}

#[test]
fn search_is_fresh_while_another_process_holds_the_index_or_it_cannot_be_written() {
    let desk = Machine::new("desk");
    let first = desk.add_note("word one");
    desk.find("word");
    let folder = desk.path("record/index/turnrecord/search");
    let (holder, before) = (fs::File::open(&folder).unwrap(), tree(&folder));
    holder.lock().unwrap();
    desk.add_note("word two");
    desk.add("t", tombstone("desk", first));
    assert_eq!((desk.find("word"), tree(&folder)), (vec!["word two".to_owned()], before));

    desk.record.drop_index().unwrap();
    write(&desk.path("record/index"), "a file where the folder should be");
    assert_eq!(desk.capture_text(said("other")), 1);
    assert_eq!(desk.find("word"), ["word two"]);
}

#[test]
fn damage_to_any_derived_file_costs_only_time() {
    let desk = Machine::new("desk");
    desk.capture_text(lines(&["word one", "word hidden"]));
    desk.forget(desk.id("desk~cc.s", 1));
    let index = desk.path("record/index");
    type Damage = fn(&[u8]) -> Vec<u8>;
    let damages: [Damage; 2] = [
        |bytes| bytes[..bytes.len() / 2].to_vec(),
        |bytes| bytes.iter().map(|byte| !byte).collect(),
    ];
    desk.find("word");
    for (place, damage) in
        (0..tree(&index).len()).flat_map(|place| damages.map(|damage| (place, damage)))
    {
        let Some((path, bytes)) = tree(&index).into_iter().nth(place) else { continue };
        // The times are kept, as bit rot keeps them.
        let modified = fs::metadata(index.join(&path)).unwrap().modified().unwrap();
        write(&index.join(&path), damage(&bytes));
        fs::File::open(index.join(&path)).unwrap().set_modified(modified).unwrap();
        assert_eq!(
            (desk.capture(), desk.find("word")),
            (0, vec!["word one".to_owned()]),
            "{}",
            path.display()
        );
    }
}

#[test]
fn a_session_reads_by_owner_revision_and_line_with_each_id_once() {
    let (desk, laptop) = (Machine::new("desk"), Machine::new("laptop"));
    laptop.capture_text(lines(&["z"]));
    for revision in 1..=10 {
        desk.capture_text(lines(&["same", &revision.to_string()]));
    }
    desk.sync(&laptop);
    let texts: Vec<_> =
        ["same", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "z"].map(said).into();
    let read: Vec<_> = desk
        .thread("s")
        .iter()
        .map(|turn| format!("{}\n", turn.json()["body"]["line"].as_str().unwrap()))
        .collect();
    assert_eq!(read, texts);
}

#[test]
fn prefixes_of_ids_and_threads_must_be_unique() {
    let desk = Machine::new("desk");
    ["abc", "abd", "abd/subagents/agent-1"]
        .iter()
        .for_each(|id| write(&desk.transcript(id), said(id)));
    write(&desk.transcript("xyz"), said("x"));
    write(&desk.transcript("xyz/subagents/agent-1"), said("y"));
    write(&desk.transcript("gone/subagents/agent-1"), said("z"));
    desk.capture();
    assert_eq!(desk.thread("cc:session:gone").len(), 0);
    assert_eq!(
        desk.record
            .thread("ab", &ThreadOptions::default(), &progress())
            .err()
            .map(|error| error.code()),
        Some(Code::Ambiguous)
    );
    assert_eq!(["cc:session:abd", "xy", "none"].map(|name| desk.thread(name).len()), [1, 1, 0]);
    let id = desk.id("desk~cc.abc", 0);
    assert_eq!(desk.record.get(&id.to_string()[3..9], &progress()).unwrap().turn.unwrap().id(), id);
    assert_eq!(desk.record.get("t1:", &progress()).unwrap().turn.ok(), None);
}

#[test]
fn a_window_counts_visible_turns_and_a_forgotten_one_still_bounds_it() {
    let desk = Machine::new("desk");
    desk.capture_text(lines(&["0", "1", "2", "3", "4"]));
    let ids: Vec<_> = (0..5).map(|place| desk.id("desk~cc.s", place)).collect();
    let window = |after: Option<usize>, until: Option<usize>, limit| {
        let [after, until] = [after, until].map(|place| place.map(|place| ids[place].to_string()));
        let options = ThreadOptions { after, until, limit, stream: None, order: Order::Paging };
        let mut thread = desk.record.thread("cc:session:s", &options, &progress()).unwrap();
        let Window { total, from, to, remaining } = thread.window;
        (total, from, to, remaining, thread.next().map(|turn| turn.unwrap().id()))
    };
    assert_eq!(window(Some(0), Some(3), Some(1)), (5, 1, 2, 2, Some(ids[1])));
    assert_eq!(window(Some(3), Some(0), None), (5, 4, 4, 0, None));
    desk.forget(ids[2]);
    for _ in ["hidden", "erased"] {
        assert_eq!(window(Some(2), None, None), (4, 2, 4, 0, Some(ids[3])));
        assert_eq!(window(None, Some(2), None), (4, 0, 2, 0, Some(ids[0])));
        desk.compact();
    }
}

#[test]
fn sessions_show_a_title_or_the_first_real_prompt_and_never_a_forgotten_one() {
    let desk = Machine::new("desk");
    write(&desk.transcript("s/subagents/agent-1"), said("a task"));
    desk.capture_text(lines(&[
        "Warmup",
        "<command-name>/init</command-name>",
        "Caveat: injected",
        "first\nprompt",
        "second",
    ]));
    let listed = || {
        let [session] =
            &desk.record.sessions(&SessionOptions::default(), &progress()).unwrap().sessions[..]
        else {
            panic!("one session")
        };
        (session.title.clone().unwrap(), session.turns, session.subagents.len())
    };
    assert_eq!(listed(), ("first prompt".to_owned(), 5, 1));
    desk.forget(desk.id("desk~cc.s", 3));
    assert_eq!(listed(), ("second".to_owned(), 4, 1));
    append(&desk.transcript("s"), "{\"type\":\"ai-title\",\"aiTitle\":\"A title\"}\n");
    desk.capture();
    assert_eq!(listed().0, "A title");
    assert!(
        desk.record
            .sessions(
                &SessionOptions { since: Some("2026-04-03".into()), ..SessionOptions::default() },
                &progress()
            )
            .unwrap()
            .sessions
            .is_empty()
    );
}
