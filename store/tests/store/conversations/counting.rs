use turnrecord_core::Code;
use turnrecord_store::Grouping;

use super::*;
use crate::machine::copy_tree;

fn first_exchange() -> Vec<Value> {
    let thinking = json!({"type": "thinking", "thinking": "hm"});
    vec![
        user("u1", "", "one"),
        answer("a1", "u1", ("m1", 2), thinking),
        answer("a2", "a1", ("m1", 7), call("t1", "Read", json!({}))),
        result("r1", "a2", "t1", "text"),
        answer("a3", "r1", ("m1", 40), call("t2", "Read", json!({}))),
    ]
}

#[test]
fn a_request_counts_once_with_its_greatest_report_however_it_is_captured() {
    let (desk, records) = (Machine::new("desk"), first_exchange());
    for count in 1..=records.len() {
        desk.claude("s", &records[..count]);
        desk.totals();
    }
    assert_eq!(desk.totals(), (1, 1, 40));
    desk.record.drop_index().unwrap();
    assert_eq!(desk.totals(), (1, 1, 40));
}

#[test]
fn forks_revisions_and_other_machines_repeat_nothing() {
    let (desk, lap) = (Machine::new("desk"), Machine::new("lap"));
    let then = |id: &str| {
        [first_exchange(), vec![user(id, "a3", id), reply(&format!("{id}a"), id, "ok")]].concat()
    };
    desk.claude("s", &then("first")).claude("fork", &then("forked"));
    copy_tree(&desk.path(".claude"), &lap.path(".claude"));
    desk.claude("s", &then("rewritten"));
    lap.claude("s", &then("elsewhere"));
    desk.sync(&lap);
    assert_eq!(desk.totals(), (2, 5, 44));
    let options =
        StatsOptions { thread: Some("cc:session:fork".into()), ..StatsOptions::default() };
    assert_eq!(desk.record.stats(&options, &progress()).unwrap().total.tokens.output, 41);
}

#[test]
fn rows_go_by_what_is_asked_and_filters_by_each_requests_time() {
    let desk = Machine::new("desk");
    let mut later = [user("u2", "a3", "two"), reply("a4", "u2", "ok")];
    later.iter_mut().for_each(|line| line["timestamp"] = "2026-04-09T10:00:00Z".into());
    later[1]["message"]["model"] = "haiku".into();
    desk.claude("s", &[&first_exchange()[..], &later].concat());
    desk.codex(
        &uuid(1),
        &[vec![header(1, json!({}))], exchange(101, "one", 5), vec![token_count(5, 5)]],
    );
    let rows = |options: StatsOptions| {
        let rows = desk.record.stats(&options, &progress())?.rows.into_iter();
        let spell = |it: StatsRow| {
            format!("{} {} {} {}", it.key, it.sessions, it.prompts, it.tokens.output)
        };
        Ok::<_, turnrecord_core::Error>(rows.map(spell).collect::<Vec<_>>().join(", "))
    };
    let by = |by| StatsOptions { by, ..StatsOptions::default() };
    assert_eq!(rows(by(Grouping::Model)).unwrap(), "opus 1 1 40, gpt 1 1 5, haiku 1 1 1");
    assert_eq!(rows(by(Grouping::Project)).unwrap(), "/w 2 3 46");
    assert_eq!(rows(by(Grouping::Source)).unwrap(), "cc 1 2 41, codex 1 1 5");
    assert_eq!(rows(by(Grouping::Day)).unwrap().matches("2026-04-").count(), 2);
    let time = || Some("2026-04-05".to_owned());
    assert_eq!(rows(StatsOptions { since: time(), ..by(Grouping::Source) }).unwrap(), "cc 1 1 1");
    let before =
        StatsOptions { before: time(), source: Some("claude,pi".into()), ..by(Grouping::Source) };
    assert_eq!(rows(before).unwrap(), "cc 1 1 40");
    let misspelt =
        rows(StatsOptions { source: Some("cdex".into()), ..by(Grouping::Day) }).unwrap_err();
    assert_eq!(misspelt.code(), Code::InvalidArgument);
}

#[test]
fn sessions_say_whose_they_are_and_what_only_the_record_has() {
    let (desk, lap) = (Machine::new("desk"), Machine::new("lap"));
    for day in 1..=70 {
        let mut prompt = user("u", "", "hello");
        prompt["timestamp"] =
            format!("2026-{:02}-{:02}T10:00:00Z", 1 + day / 28, 1 + day % 28).into();
        write(&desk.transcript(&format!("s{day}")), text_of(&[prompt]));
    }
    desk.capture();
    lap.codex(&uuid(1), &[vec![header(1, json!({}))]]);
    desk.sync(&lap);
    std::fs::remove_file(desk.transcript("s70")).unwrap();
    let listed = |options: SessionOptions| {
        let sessions = desk.record.sessions(&options, &progress()).unwrap().sessions;
        let spell =
            |it: &SessionSummary| format!("{:.14} {} {}", it.thread, it.machine, it.only_in_record);
        Vec::from_iter(sessions.iter().map(spell))
    };
    let newest = listed(SessionOptions { limit: Some(3), ..SessionOptions::default() });
    assert_eq!(
        newest,
        ["codex:session: lap false", "cc:session:s70 desk true", "cc:session:s69 desk false"]
    );
    let oldest = SessionOptions {
        before: Some("2026-01-03T00:00:00Z".into()),
        limit: Some(3),
        ..SessionOptions::default()
    };
    assert_eq!(listed(oldest), ["cc:session:s1 desk false"]);
    assert_eq!(
        listed(SessionOptions { source: Some("codex".into()), ..SessionOptions::default() }).len(),
        1
    );
}
