use super::*;
use crate::machine::{append, copy_tree, progress, replace_in};

pub const ID: &str = "00000001-0000-4000-8000-000000000001";
const ROLLOUT: &str = ".codex/sessions/2026/09/01/rollout-2026-09-01T10-00-00-00000001-0000-4000-8000-000000000001.jsonl";
const STREAM: &str = "desk~codex.00000001-0000-4000-8000-000000000001";
const INDEX: &str = ".codex/session_index.jsonl";

pub fn header() -> String {
    let payload = json!({"id": ID, "cwd": "/w"});
    format!(
        "{}\n",
        json!({"timestamp": "2026-09-01T10:00:00Z", "type": "session_meta", "payload": payload})
    )
}

fn prompt(text: &str) -> String {
    let content = json!([{"type": "input_text", "text": text}]);
    let payload = json!({"type": "message", "role": "user", "content": content});
    format!(
        "{}\n",
        json!({"timestamp": "2026-09-01T10:00:01Z", "type": "response_item", "payload": payload})
    )
}

fn entry(title: &str, day: u32) -> String {
    format!(
        "{}\n",
        json!({"id": ID, "thread_name": title, "updated_at": format!("2026-09-0{day}T11:00:00Z")})
    )
}

fn renamed() -> Machine {
    let desk = Machine::new("desk");
    write(&desk.path(ROLLOUT), header() + &prompt("hello"));
    write(&desk.path(INDEX), entry("Early", 1) + "{torn\n" + &entry("Walrus plan", 2));
    assert_eq!(capture_files(&desk), 1);
    desk
}

fn title(machine: &Machine) -> Option<String> {
    let sessions = machine.record.sessions(&Default::default(), &progress()).unwrap();
    let listed = sessions.sessions[0].clone();
    let read = machine.record.conversation(&listed.thread, &Default::default(), &progress());
    assert_eq!(read.unwrap().title, listed.title);
    listed.title
}

#[test]
fn a_title_joins_its_sessions_stream_and_is_no_line_of_it() {
    let desk = renamed();
    assert_eq!(
        (desk.streams(), kept(&desk)),
        (vec![STREAM.into()], vec![format!("{ID} Walrus plan")])
    );
    assert_eq!(desk.turns(STREAM)[2]["provenance"]["origin"]["line"], 2);
    assert_settled(&desk);
    append(&desk.path(ROLLOUT), prompt("more"));
    assert_eq!(desk.capture(), 1);
    let thread = format!("codex:session:{ID}");
    assert_eq!(desk.thread(&thread).len(), 3);
    assert_eq!(desk.restore(&thread, None).0, std::fs::read(desk.path(ROLLOUT)).unwrap());
    assert_eq!((desk.streams().len(), desk.faults()), (1, vec![]));
}

#[test]
fn the_latest_title_is_shown_and_found_on_every_machine() {
    let (desk, laptop) = (renamed(), Machine::new("laptop"));
    desk.trust(&laptop);
    laptop.trust(&desk);
    laptop.sync(&desk);
    assert_eq!(
        (title(&laptop).unwrap(), laptop.find("walrus")),
        ("Walrus plan".into(), vec!["Walrus plan".into()])
    );
    copy_tree(&desk.path(".codex"), &laptop.path(".codex"));
    assert_settled(&laptop);
    append(&laptop.path(INDEX), entry("Heron plan", 3));
    assert_eq!(capture_files(&laptop), 1);
    assert_eq!(laptop.streams(), [STREAM, "laptop~files"]);
    laptop.sync(&desk);
    assert_settled(&desk);
    assert_eq!([title(&desk).unwrap(), title(&laptop).unwrap()], ["Heron plan"; 2]);
    laptop.forget_matching("Heron");
    assert_eq!(title(&laptop).unwrap(), "Walrus plan");
}

#[test]
fn a_forgotten_title_is_erased_and_stays_out() {
    let desk = renamed();
    desk.forget(desk.id(STREAM, 2));
    assert_eq!(title(&desk).unwrap(), "hello");
    desk.compact();
    append(&desk.path(ROLLOUT), prompt("more"));
    append(&desk.path(INDEX), entry("Walrus plan", 4));
    assert_eq!(desk.capture(), 1);
    assert_settled(&desk);
    assert_eq!((desk.files_with("Walrus"), desk.faults()), (vec![], vec![]));
}

#[test]
fn an_ignored_list_or_session_gives_no_title() {
    for rule in ["~/.codex/session_index.jsonl", "/w"] {
        let desk = Machine::new("desk");
        write(&desk.path(ROLLOUT), header());
        write(&desk.path(INDEX), entry("Walrus plan", 2));
        write(&desk.record.layout().ignore_path(), rule);
        let report = desk.pass();
        assert_eq!((report.files, report.notices), (0, vec![]));
    }
}

#[test]
fn repair_mends_the_lines_around_a_title_and_capture_brings_back_a_lost_one() {
    for damaged in ["hello", "more", "Walrus"] {
        let desk = renamed();
        append(&desk.path(ROLLOUT), prompt("more"));
        desk.capture();
        desk.seal();
        replace_in(&desk.journal(STREAM), damaged, "xxxxx");
        assert_eq!(desk.record.repair(&progress()).unwrap().faults, [], "{damaged}");
        assert_eq!(desk.capture(), 0);
        assert_eq!((kept(&desk), desk.faults()), (vec![format!("{ID} Walrus plan")], vec![]));
    }
}
