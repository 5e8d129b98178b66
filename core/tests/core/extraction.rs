use proptest::prelude::*;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use turnrecord_core::conversation::MAX_SEPARATE_PARTS;
use turnrecord_core::harness::{Content, by_source};
use turnrecord_core::json::WholeObjects;
use turnrecord_core::turn::line::{MAX_STAMP, RawLine};

use crate::{integers, seeded, values};

/// The same line, so long that it is read in place and no tree is built.
fn padded(line: &str) -> String {
    line.to_owned() + &" ".repeat(70_000)
}

/// The parts of `line`, which must be the same whichever way it is read.
fn of_text(source: &str, line: &str) -> Vec<String> {
    let harness = by_source(source).unwrap();
    let content = Content::of_line(harness, line);
    let parts = content.parts();
    assert_eq!(Content::of_line(harness, &padded(line)).parts(), parts, "{line}");
    parts.iter().map(|part| format!("{}: {}", part.role, part.text)).collect()
}

/// The store's index is fingerprinted on the same cases, so a new one asks for a new version of it.
#[test]
fn each_kind_of_line_of_each_harness_gives_its_parts() {
    for case in include_str!("transcript-lines.jsonl").lines() {
        let case: Value = serde_json::from_str(case).unwrap();
        let parts = of_text(case["source"].as_str().unwrap(), &case["record"].to_string());
        assert_eq!(json!(parts), case["parts"], "{}", case["record"]);
    }
}

#[test]
fn an_unknown_part_is_cut_at_2000_characters() {
    let record =
        json!({"type": "user", "message": {"content": [{"type": "new", "x": "é".repeat(5000)}]}});
    let [text] = &of_text("cc", &record.to_string())[..] else { panic!("one part") };
    assert!(text.starts_with("new: {") && (2000..2100).contains(&text.chars().count()));
}

#[test]
fn whole_records_are_found_on_damaged_lines() {
    let record = |text: &str| format!(r#"{{"type":"user","message":{{"content":"{text}"}}}}"#);
    let (a, b) = (record("a"), record("b"));
    assert_eq!(of_text("cc", &format!("{a}{b}")), ["user: a", "user: b"]);
    assert_eq!(of_text("cc", &format!("\u{feff}\0\0{a}\0")), ["user: a"]);
    assert_eq!(of_text("cc", &record(r"cut \ud83d \\ud83d")), ["user: cut \u{fffd} \\ud83d"]);
    for cut in 1..a.len() {
        assert_eq!(of_text("cc", &format!("{}{b}", &a[..cut])), ["user: b"], "{cut}");
    }
    assert_eq!(
        of_text("cc", &format!(r#"{{"deep":{}{},{}"#, "[".repeat(999), "]".repeat(999), &a[1..])),
        ["user: a"]
    );
}

#[test]
fn escapes_and_white_space_read_alike_in_a_long_line() {
    let line = r#" { "typ\u0065" : "us\u0065r" , "message" : { "content" : [ { "type" : "tool_use" ,
        "input" : { "a b" : [ 1 , "\ud83d\ude00 \ud83d\u0041 \udc00 \/\b\f\r\t\\" ] } } ] } } "#;
    let expected = "tool_use: tool {\"a b\":[1,\"😀 \u{fffd}A \u{fffd} /\u{8}\u{c}\r\t\\\"]}";
    assert_eq!(of_text("cc", line), [expected]);
}

#[test]
fn parts_past_the_limit_are_joined_by_role() {
    let mut content = vec![json!("a"); MAX_SEPARATE_PARTS];
    content.extend([json!("b"), json!({"type": "thinking", "thinking": "c"}), json!("d")]);
    let parts =
        of_text("cc", &json!({"type": "user", "message": {"content": content}}).to_string());
    assert_eq!(parts[MAX_SEPARATE_PARTS - 1..], ["user: a", "user: b\nd", "thinking: c"]);
}

#[test]
fn text_over_64_bytes_is_no_timestamp() {
    assert_eq!(MAX_STAMP, 64);
    for (spelt, expected) in [
        ("1".repeat(64), Some("1".repeat(64))),
        (r"\u0031".repeat(64), Some("1".repeat(64))),
        ("1".repeat(65), None),
        ("é".repeat(33), None),
    ] {
        let line = format!(r#"{{"timestamp":"earlier","timestamp":"{spelt}"}}"#);
        assert_eq!(RawLine::new(line.as_bytes()).stamp(), expected);
        assert_eq!(RawLine::new(padded(&line).as_bytes()).stamp(), expected);
    }
}

/// The records that a try at every `{"` finds, which takes quadratic time.
fn records_by_trying(line: &str) -> Vec<Value> {
    let (mut found, mut rest) = (Vec::new(), line);
    while let Some(start) = rest.find("{\"") {
        rest = &rest[start..];
        let mut parser = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        if parser.next().unwrap().is_ok() {
            found.push(serde_json::from_str(&rest[..parser.byte_offset()]).unwrap());
        }
        rest = &rest[parser.byte_offset().max(1)..];
    }
    found
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_value_reads_alike_in_a_long_line(value in values(integers())) {
        let value = serde_json::to_value(&value).unwrap();
        let content = json!([
            value,
            {"type": "tool_use", "input": value},
            {"type": "tool_use", "input": json!({"a": value}).to_string()},
            {"type": "tool_result", "content": value},
        ]);
        of_text("cc", &format!("{:#}", json!({"type": "user", "message": {"content": content}})));
    }

    #[test]
    fn no_whole_record_on_a_damaged_line_is_passed_over(
        damage in r#"(\{"a":|\{"a":|\{"b":1\}|\[|\]|\}|\}|,|1|"|"\{"|"\}"|"\\""|\\|tru){0,30}"#
    ) {
        let line = format!("x{damage}");
        let found: Vec<Value> = WholeObjects::of(&line).map(|one| serde_json::from_str(one).unwrap()).collect();
        prop_assert_eq!(found, records_by_trying(&line));
    }
}

#[test]
fn long_codex_arguments_are_opened_like_short_ones() {
    let arguments = padded(r#"{"cmd" : [ "a \" b\n\u00e9\ud83d\ude00\\" , 1 ] }"#);
    let line = json!({"type": "function_call", "name": "sh", "arguments": arguments}).to_string();
    assert_eq!(of_text("codex", &line), ["tool_use: sh {\"cmd\":[\"a \" b\né😀\\\",1]}"]);
}
