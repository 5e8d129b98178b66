//! Cost follows the input: the memory that wide lines, long queries and broken files take.
//!
//! Nothing here is timed. An input that would take quadratic time is so large that such a fault
//! would keep its test from ending.

use turnrecord_core::conversation::MAX_SEPARATE_PARTS;
use turnrecord_core::harness::{Content, Session, by_source};
use turnrecord_core::messages::rows;
use turnrecord_core::search::Query;
use turnrecord_core::turn::line::RawLine;
use turnrecord_core::{Turn, turn};

const LINE_BYTES: usize = 2 << 20;

/// What `work` gives, and the most bytes that it had allocated at once.
fn with_peak<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let mut outcome = None;
    let allocations = allocation_counter::measure(|| outcome = Some(work()));
    (outcome.unwrap(), allocations.bytes_max as usize)
}

/// `pattern` with its `@` replaced by as many copies of `unit` as make a long line.
fn widened(pattern: &str, unit: &str) -> String {
    pattern.replace('@', &unit.repeat(LINE_BYTES / unit.len()))
}

/// Serves a hit on `line` as the store does, and checks the role, the parts and the memory.
#[track_caller]
fn check_wide_line(source: &str, line: &str, role: &str) {
    let (session, raw) =
        (Session::new(by_source(source).unwrap(), "s"), RawLine::new(line.as_bytes()));
    let mut stored = Vec::new();
    let (_, writing) =
        with_peak(|| turn::write_line(&session.core("desk", 1, "A", &raw), None, &mut stored));
    assert!(writing < 3 * line.len(), "writing {} bytes took {writing}", line.len());

    let query = Query::parse("needle").unwrap();
    let ((roles, count), reading) = with_peak(|| {
        let turn = Turn::parse(&stored).unwrap();
        let content = Content::of(turn.json());
        let _ = content.working_folder();
        let parts = content.parts();
        let hits = parts.iter().filter(|part| query.find_in(&part.text).is_some());
        (hits.map(|part| part.role.to_string()).collect::<Vec<_>>(), parts.len())
    });
    assert_eq!(roles, [role]);
    assert!(count < 2 * MAX_SEPARATE_PARTS, "{count} parts");
    // The journal line that the turn borrows from is in memory as well.
    let memory = stored.len() + reading;
    assert!(memory <= 4 * line.len(), "reading {} bytes took {memory}", line.len());
}

#[test]
fn content_with_very_many_parts() {
    let pattern =
        r#"{"message":{"content":[@{"type":"tool_result","content":"needle"}]},"type":"user"}"#;
    for unit in [
        "0,",
        "{},",
        "[[]],",
        r#""a","#,
        r#"{"type":"text","text":"a"},"#,
        r#"{"type":"tool_use"},"#,
    ] {
        check_wide_line("cc", &widened(pattern, unit), "tool_result");
    }
}

#[test]
fn content_with_very_many_roles() {
    let parts: String = (0..LINE_BYTES / 16).map(|n| format!(r#"{{"type":"t{n}"}},"#)).collect();
    let line = format!(r#"{{"type":"user","message":{{"content":[{parts}"needle"]}}}}"#);
    check_wide_line("cc", &line, "user");
}

#[test]
fn objects_with_very_many_keys() {
    for pattern in [
        r#"{@"type":"user","message":{"content":"needle"}}"#,
        r#"{"type":"user","message":{"content":[{"text":"needle",@"k":0}]}}"#,
    ] {
        check_wide_line("cc", &widened(pattern, r#""k":0,"#), "user");
    }
}

#[test]
fn wide_values_inside_one_part() {
    let cc = |part: &str| format!(r#"{{"type":"user","message":{{"content":[{part}]}}}}"#);
    let codex = |item: &str| format!(r#"{{"type":"response_item","payload":{item}}}"#);
    let pi = |message: &str| format!(r#"{{"type":"message","message":{message}}}"#);
    let cases = [
        ("cc", cc(r#"{"type":"tool_use","input":{"a":[@"x\nneedle"]}}"#), "tool_use"),
        ("cc", cc(r#"{"type":"tool_result","content":[@"needle"]}"#), "tool_result"),
        ("cc", r#"{"type":"attachment","attachment":[@"needle"]}"#.to_owned(), "attachment"),
        ("codex", codex(r#"{"type":"reasoning","summary":[@"needle"]}"#), "thinking"),
        ("codex", codex(r#"{"type":"function_call_output","output":[@"needle"]}"#), "tool_result"),
        ("pi", pi(r#"{"role":"toolResult","content":[@"needle"]}"#), "tool_result"),
        (
            "pi",
            pi(r#"{"role":"assistant","content":[{"type":"toolCall","arguments":[@"needle"]}]}"#),
            "tool_use",
        ),
    ];
    for (source, pattern, role) in cases {
        for unit in ["0,", r#"{"text":"a"},"#] {
            check_wide_line(source, &widened(&pattern, unit), role);
        }
    }
    let arguments = codex(r#"{"type":"function_call","arguments":"{\"a\":[@\"x\\nneedle\"]}"}"#);
    check_wide_line("codex", &widened(&arguments, "0,"), "tool_use");
}

#[test]
fn one_huge_string() {
    for unit in ["word ", r"line\n", r"\ud83d "] {
        let line = widened(r#"{"type":"user","message":{"content":" @needle"}}"#, unit);
        check_wide_line("cc", &line, "user");
    }
}

#[test]
fn damaged_lines() {
    let pattern = r#"@{"type":"user","message":{"content":"needle"}}"#;
    let record = r#"{"type":"user","message":{"content":"a"}}"#;
    for unit in ["{}", r#"{"a":0}"#, r#"{"a":"#, r#"{"a":["#, r#"{""#, r#"{"{":"#, record] {
        check_wide_line("cc", &widened(pattern, unit), "user");
    }
}

#[test]
fn a_stamp_takes_no_memory_to_find() {
    for (pattern, unit, expected) in [
        (r#"{"timestamp":[@0]}"#, "0,", None),
        (r#"{"timestamp":"@"}"#, r"\n", None),
        (r#"{@"timestamp":"B"}"#, r#""timestamp":"A","#, Some("B")),
        (r#"{"@":0,"timestamp":"B"}"#, r"\ud83d", Some("B")),
    ] {
        let line = widened(pattern, unit);
        let (stamp, memory) = with_peak(|| RawLine::new(line.as_bytes()).stamp());
        assert_eq!(stamp.as_deref(), expected);
        assert!(memory < 1024, "{pattern} took {memory}");
    }
}

#[test]
fn a_repeated_term_takes_no_more_memory() {
    let text = "a ".repeat(100_000);
    let run = |typed: &str| {
        let query = Query::parse(typed).unwrap();
        with_peak(|| query.find_in(&text).unwrap())
    };
    for once in ["a ", "a* ", "(a OR b) ", "NEAR(a a) ", "(a NOT b) "] {
        assert_eq!(run(&once.repeat(300)), run(once), "{once}");
    }
}

#[test]
fn the_memory_of_a_match_does_not_grow_with_the_text() {
    let numbered = |term: fn(usize) -> String| (1..50).map(term).collect::<Vec<_>>().join(" OR ");
    for typed in [
        numbered(|n| format!("(a NOT b{n})")),
        numbered(|n| format!("NEAR(a b{n}, 999999999)")) + " OR a",
        numbered(|n| format!("\"{}\"", "a ".repeat(n))),
        format!("\"{}\"", "a ".repeat(4000)),
    ] {
        let query = Query::parse(&typed).unwrap();
        let [short, long] = [10_000, 200_000].map(|words| {
            let text = "a ".repeat(words);
            with_peak(|| query.find_in(&text).unwrap()).1
        });
        assert_eq!(long, short, "{typed}");
    }
}

#[test]
fn every_kind_of_broken_file_splits_in_linear_time() {
    const LINES: usize = 200_000;
    let openers: [&[u8]; 7] =
        [b"[\n", b"{\n", b"{\"a\":\n", b"[\"\n", b"[\"]\",\n", b"[[],\n", b"[\"\xff\",\n"];
    for opener in openers {
        let file = [&opener.repeat(LINES), &b"{\"good\":1}\n"[..]].concat();
        let mut rows = rows::split(&file);
        assert!(rows.by_ref().take(LINES).all(|row| row.is_err()));
        assert_eq!(rows.collect::<Vec<_>>(), [Ok(r#"{"good":1}"#)]);
    }
    // These brackets do close, and only the encoding is at fault.
    let file = [b"[\"\xff\",\n".repeat(LINES), b"0".to_vec(), b"]".repeat(LINES)].concat();
    assert_eq!(rows::split(&file).filter(Result::is_err).count(), LINES);
}

#[test]
fn a_very_wide_turn_is_indexed_without_its_tree() {
    let pattern = r#"{"body":{"data":[@0],"text":"needle"},"kind":"note","v":1}"#;
    for unit in ["0,", "{},", "[[0,0],[0]],"] {
        let line = widened(pattern, unit);
        let (gist, memory) = with_peak(|| turn::gist(line.as_bytes()).unwrap());
        assert_eq!(Content::of(&gist).parts()[0].text, "needle");
        assert_eq!(gist["v"].as_int(), Some(1));
        assert!(memory < line.len(), "{} bytes took {memory}", line.len());
    }
}
