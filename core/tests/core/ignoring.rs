use turnrecord_core::trust::ignore::{Ignore, patterns};

const PATH: &str = "/home/u/.claude/projects/-work-shop/abc.jsonl";

fn ignores(file: &str) -> bool {
    Ignore::new(patterns(file), "/home/u/").unwrap().ignores(PATH, ["abc.jsonl", "abc"])
}

#[test]
fn what_people_type_matches() {
    for file in [
        "abc",
        "a?c",
        "*.jsonl",
        "\u{feff}abc\r\n# a comment\r\n",
        "  abc  ",
        "other\rabc\r",
        PATH,
        "/home/*/.claude/**",
        "~/.claude/",
        "$HOME/.claude/projects/*/abc.jsonl",
        "-work-shop/",
        "./projects/-work-*/*",
        "**/-work-shop/**",
    ] {
        assert!(ignores(file), "{file:?}");
    }
}

#[test]
fn the_whole_candidate_must_match_and_all_else_is_literal() {
    for file in [
        "ab",
        "# abc",
        "a.c",
        "[a]bc",
        "abc|x",
        "shop/",
        "/home/*/abc.jsonl",
        "~/projects/",
        "-work-shop",
        "?abc",
    ] {
        assert!(!ignores(file), "{file:?}");
    }
}

#[test]
fn many_wildcards_do_not_backtrack() {
    let ignore = Ignore::new(vec!["*?".repeat(200) + "z"], "").unwrap();
    assert!(!ignore.ignores("", ["a".repeat(5000).as_str()]));
}

#[test]
fn a_utf16_file_is_refused_rather_than_matching_nothing() {
    assert!(Ignore::new(patterns("a\0b\0c\0\n\0"), "").is_err());
}
