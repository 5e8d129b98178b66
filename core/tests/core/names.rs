use jiff::ZonedDateTime;
use turnrecord_core::harness::{Session, by_source};
use turnrecord_core::{StreamId, time};

fn stream(id: &str) -> StreamId {
    id.parse().unwrap()
}

#[test]
fn a_stream_id_is_one_safe_path_component() {
    for id in [
        "a",
        "~a",
        "a~",
        "a~b~c",
        "a~b/c",
        "../a~b",
        "a~b c",
        "a~é",
        &format!("a~{}", "b".repeat(300)),
    ] {
        assert!(id.parse::<StreamId>().is_err(), "{id}");
    }
}

#[test]
fn names_hint_at_revisions_and_generations() {
    let places = [
        "a~cc.s",
        "a~cc.s.r2",
        "a~cc.s.3",
        "a~cc.s.r2.3",
        "a~cc.s2",
        "a~cc.s.agent-1",
        "a~cc.s.03",
    ]
    .map(|id| stream(id).place_under("cc.s"));
    assert_eq!(places, [Some((1, 0)), Some((2, 0)), Some((1, 3)), Some((2, 3)), None, None, None]);
    assert!(
        stream("a~n.10").may_succeed(&stream("a~n.9"))
            && stream("a~n.1").may_succeed(&stream("a~n"))
    );
    assert!(
        !stream("a~n.1").may_succeed(&stream("a~n.2"))
            && !stream("b~n.1").may_succeed(&stream("a~n"))
    );
}

#[test]
fn odd_session_ids_get_distinct_safe_streams() {
    let owner = "a".parse().unwrap();
    let ids = [
        "abc (1)".to_owned(),
        "abc [1]".to_owned(),
        "x".repeat(400),
        "x".repeat(401),
        String::new(),
    ];
    let mut streams = ids
        .map(|id| Session::new(by_source("cc").unwrap(), &id).stream(&owner, 2).unwrap())
        .to_vec();
    streams.dedup();
    assert_eq!(streams.len(), 5);
}

#[test]
fn times_are_read_as_typed() {
    let now: ZonedDateTime = "2026-04-10T12:00+02:00[+02:00]".parse().unwrap();
    for (text, expected) in [
        ("7d", "2026-04-03T10:00:00Z"),
        ("90m", "2026-04-10T08:30:00Z"),
        ("2 weeks ago", "2026-03-27T10:00:00Z"),
        ("yesterday", "2026-04-08T22:00:00Z"),
        ("2026-03-01", "2026-02-28T22:00:00Z"),
        ("2026-03", "2026-02-28T22:00:00Z"),
        ("2026", "2025-12-31T22:00:00Z"),
        ("last month", "2026-02-28T22:00:00Z"),
        ("This Week", "2026-04-05T22:00:00Z"),
        ("2026-03-01T10:00:00Z", "2026-03-01T10:00:00Z"),
    ] {
        assert_eq!(time::moment(text, &now).unwrap().to_string(), expected);
    }
    for text in ["01/02/2026", "2026-13", "last tuesday"] {
        assert!(time::moment(text, &now).is_err(), "{text}");
    }
}
