use proptest::prelude::*;
use turnrecord_core::search::{Query, Words, pieces};

use crate::seeded;

fn words(text: &str) -> Vec<String> {
    Words::new(text).map(|(word, _)| word).collect()
}

fn matches(query: &str, text: &str) -> bool {
    Query::parse(query).unwrap().find_in(text).is_some()
}

#[test]
fn words_fold_case_and_accents() {
    assert_eq!(
        words("Café CAFE\u{301} Straße ＡＢ snake_case—Ελλάς"),
        ["cafe", "cafe", "strasse", "ab", "snake", "case", "ελλασ"]
    );
    assert_eq!(words("\x1b[1;31merror\x1b[0m: x\x1by"), ["error", "x", "y"]);
    assert_eq!(words("api価格は"), ["api", "価", "格", "は"]);
    assert_eq!(words("が"), words("か\u{3099}"));
}

#[test]
fn base64_is_skipped_but_hashes_paths_and_keys_are_not() {
    let payload = "iVBORw0KGgoAAAANSUhEUgAAA+oAAAJeCAYAAADbO/Q7AAAMTmlDQ1BJQ0MgUHJv";
    assert_eq!(words(&format!("before {} after", payload.repeat(9))), ["before", "after"]);
    assert_eq!(
        words(&format!("{}after that", format!("{payload}\n").repeat(9))),
        ["after", "that"]
    );
    for kept in [
        "0123456789ABCDEF".repeat(4) + "\n",
        "src/AbstractSingletonProxyFactory/".to_owned(),
        format!("{payload} "),
    ] {
        assert!(words(&kept.repeat(9)).len() >= 9, "{kept}");
    }
}

#[test]
fn operators_work_as_in_fts5() {
    let text = "the quick brown fox jumps over src/main.rs at deploy:prod, then print(x)";
    for query in [
        "fox quick",
        "\"quick brown\"",
        "\"quick bro\"*",
        "jum*",
        "cat OR fox",
        "fox NOT cat",
        "fox AND NOT cat",
        "(cat OR fox) AND (dog OR over)",
        "cat dog OR fox",
        "NEAR(jumps quick, 2)",
        "NEAR(\"quick brown\" over)",
        "fox NOT NEAR(the prod, 1)",
    ] {
        assert!(matches(query, text), "{query}");
    }
    for query in [
        "fox cat",
        "\"brown quick\"",
        "jum",
        "fox NOT quick",
        "NEAR(jumps quick, 1)",
        "cat AND (dog OR fox)",
    ] {
        assert!(!matches(query, text), "{query}");
    }
}

#[test]
fn anything_else_is_literal_text() {
    let text = "and so src/main.rs ran deploy:prod, then print(x)";
    for query in [
        "src/main.rs",
        "deploy:prod",
        "\"ran",
        "so AND",
        "print(x)",
        "(((ran",
        "-ran",
        "ran -> then",
        &format!("{}so", "(".repeat(5000)),
    ] {
        assert!(matches(query, text), "{query}");
    }
    for query in ["main/src", "*", "\"\"\"", "", "NEAR("] {
        assert!(!matches(query, text), "{query}");
    }
    assert!(Query::parse(&"a ".repeat(10_000)).is_err());
}

#[test]
fn a_snippet_is_one_short_line_with_its_matches_marked() {
    let text = format!("{0}the\n\x1b[31mCafé\x1b[0m   opens {0}", "filler ".repeat(100));
    let snippet = Query::parse("cafe opens").unwrap().find_in(&text).unwrap();
    let marked: Vec<_> =
        snippet.highlights.iter().map(|range| &snippet.text[range.clone()]).collect();
    assert_eq!(marked, ["Café", "opens"]);
    assert!(
        snippet.text.starts_with("… filler")
            && snippet.text.contains("the Café opens")
            && snippet.text.ends_with(" …")
    );
    assert!(snippet.text.len() < 200);
}

#[test]
fn repeats_are_dropped_from_a_query() {
    let parse = |typed| Query::parse(typed).unwrap();
    for (repeated, once) in [
        ("a A á AND a", "a"),
        ("a* OR a* OR (a* OR b)", "a* OR b"),
        ("a (b (a b)) a", "a b"),
        ("(a b) OR (b a)", "a b"),
        ("a NOT b NOT b", "a NOT b"),
        ("NEAR(a b a) NEAR(b a)", "NEAR(a b)"),
        ("a a print(x) print(x)", "a print(x)"),
    ] {
        assert_eq!(parse(repeated), parse(once), "{repeated}");
    }
}

#[test]
fn near_marks_only_the_first_place_where_its_terms_are_close() {
    let snippet = Query::parse("NEAR(a b, 1)").unwrap().find_in("a x x x a a b a").unwrap();
    assert_eq!(snippet.highlights, [8..9, 12..13]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_phrase_matches_wherever_its_words_follow(phrase in "([ab] ){1,6}", text in "([ab] ){0,20}") {
        prop_assert_eq!(matches(&format!("\"{phrase}\""), &text), text.contains(&phrase));
    }

    #[test]
    fn pieces_are_short_and_have_every_word(text in "([a-cé価]{1,4}[ .\n]{1,30}){0,20}") {
        let pieces = pieces(&text, 16);
        prop_assert!(!pieces.is_empty() && pieces.iter().all(|piece| piece.len() <= 16));
        prop_assert_eq!(pieces.into_iter().flat_map(words).collect::<Vec<_>>(), words(&text));
    }
}
