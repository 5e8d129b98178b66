use turnrecord_core::messages::rows;
use turnrecord_core::turn::journal::{Entry, frame};
use turnrecord_core::{Code, Digest, Turn};

use crate::{line_of, note};

#[test]
fn a_last_line_that_is_not_whole_is_a_torn_tail() {
    let whole = note("a").to_line();
    for tail in [&b"{\"v\":"[..], b"{\"v\":\n", b"{}", b"\0\0\0\n", b"7\n"] {
        let journal = [&whole, tail].concat();
        let framed = frame(&journal).unwrap();
        assert_eq!((framed.lines.len(), framed.valid_end, framed.torn), (1, whole.len(), true));
    }
}

#[test]
fn damage_before_the_last_line_names_its_byte() {
    let error = frame(b"\n{}\nnot json\n{}\n").unwrap_err();
    assert_eq!(error.code(), Code::CorruptJournal);
    assert!(error.to_string().contains("byte 4"));
}

#[test]
fn later_versions_are_opaque_but_a_changed_version_is_not() {
    assert!(matches!(Entry::read(br#"{"v":2,"score":0.5}"#), Entry::Opaque));
    let mut later = note("a").into_json();
    later.set("v", 2);
    assert!(matches!(Entry::read(later.to_string().as_bytes()), Entry::Rejected(_)));
    assert!(matches!(Entry::read(&line_of(&Turn::finish(later, None).unwrap())), Entry::Opaque));
}

#[test]
fn a_javascript_turn_with_a_lone_surrogate_is_kept_unless_its_id_is_wrong() {
    let core = r#"{"body":{"text":"cut \ud83d"},"v":1}"#;
    let line = |id: Digest| format!(r#"{},"id":"t1:{id}"}}"#, core.strip_suffix('}').unwrap());
    assert!(matches!(Entry::read(line(Digest::of(core.as_bytes())).as_bytes()), Entry::Opaque));
    assert!(matches!(Entry::read(line(Digest::of(b"")).as_bytes()), Entry::Rejected(_)));
}

fn rows_of(file: &str) -> Vec<String> {
    let compact = |row: &str| row.split_whitespace().collect();
    rows::split(file.as_bytes())
        .map(|row| row.map_or_else(|error| error.to_string(), compact))
        .collect()
}

#[test]
fn every_layout_gives_the_same_rows() {
    for file in [
        "{\"a\":1}\n{\"a\":2}",
        "\u{feff}{\"a\":1}\r\n\r\n\u{feff}{\"a\":2}\r\n",
        "{\n  \"a\": 1\n}\n{\n  \"a\": 2\n}\n",
        "[{\"a\":1},\n{\"a\":2}]",
        "{\"ok\":true,\"messages\":[{\"a\":1}]}\n[{\"a\":2}]\n[]",
    ] {
        assert_eq!(rows_of(file), [r#"{"a":1}"#, r#"{"a":2}"#], "{file}");
    }
    assert_eq!(rows_of(r#"{"ts":1,"messages":[]}"#).len(), 1);
}

#[test]
fn a_broken_row_takes_no_other_with_it() {
    let rows = rows_of("{\"a\":1}\n{\"a\":\n{\"a\":3}\noops\n{\"a\":5}\n");
    assert_eq!([&rows[0], &rows[2], &rows[4]], [r#"{"a":1}"#, r#"{"a":3}"#, r#"{"a":5}"#]);
    assert!(rows[1].contains("line 2") && rows[3].contains("line 4"), "{rows:?}");
}
