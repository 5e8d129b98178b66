//! What the words of a question match.

use super::{prompt, reply, with_prompts};

#[test]
fn a_word_matches_its_other_forms_and_forgives_mistakes() {
    let desk = with_prompts(&[
        "we migrated the databases",
        "normalise the colour names",
        "call parseManifestHeader first",
        "the kubernetes ingress is down",
        "Füße im Café",
        "revert 00e7f3a9c1d2",
    ]);
    for (question, expected) in [
        ("how did we migrate that database?", "a"),
        ("normalizing colors", "b"),
        ("manifest", "c"),
        ("7f3a9c1", "f"),
        ("ingres", "d"),
        ("kuberntes", "d"),
        ("kubernetes ingerss", "d"),
        ("CAFE", "e"),
        ("migr*", "a"),
    ] {
        assert_eq!(desk.ranked(question), expected, "{question}");
        assert_eq!(desk.ask(question).sessions[0].missing, [""; 0], "{question}");
    }
}

#[test]
fn a_word_that_the_record_has_is_not_taken_for_a_mistake() {
    let desk = with_prompts(&["clear the cache", "wrap it in a catch", "cached"]);
    assert_eq!(desk.ranked("catch"), "b");
}

#[test]
fn stop_words_count_only_where_nothing_else_is_left() {
    let desk = with_prompts(&["what was it that we did", "rename the flag"]);
    assert_eq!(desk.ranked("what was the flag that we did"), "b");
    assert_eq!(desk.ranked("what was it"), "a");
}

#[test]
fn a_compound_counts_more_than_its_parts() {
    let desk = with_prompts(&["shims in src, not rs", "edit src/shims.rs now", "set dryrun"]);
    assert_eq!(desk.ranked("src/shims.rs"), "b a");
    assert_eq!(desk.ranked("dry-run"), "c");
}

#[test]
fn words_that_stand_together_count_more() {
    let far = "memory one two three four five six seven eight nine ten leak";
    let near = "one two three four five memory leak six seven eight nine ten";
    assert_eq!(with_prompts(&[far, near]).ranked("memory leak"), "b a");
    assert_eq!(with_prompts(&[near, far]).ranked("memory leak"), "a b");
}

#[test]
fn a_script_without_spaces_matches_by_pairs_of_characters() {
    let desk = with_prompts(&["修复数据库连接的错误", "更新文档"]);
    assert_eq!(desk.ranked("数据库连接问题"), "a");
}

#[test]
fn quotes_and_operators_are_strict() {
    let desk = with_prompts(&["the rate limit again", "limit the rate", "rate limits for redis"]);
    desk.talk("b", &[prompt("now redis")]);
    for (question, expected) in [
        ("\"rate limit\"", "a"),
        ("redis \"rate limit\"", "a"),
        ("\"rate limti\"", ""),
        ("limit AND redis", "b"),
        ("rate NOT redis", "a"),
        ("again OR nothing", "a"),
        ("NEAR(limit rate, 1) NOT again", "b"),
    ] {
        assert_eq!(desk.ranked(question), expected, "{question}");
    }
    assert_eq!(desk.ask("an open \"rate limit").total, 3);
}

#[test]
fn a_pasted_page_is_a_question_too() {
    let desk = with_prompts(&["segfault in the allocator"]);
    let page = (0..400).fold(String::new(), |page, n| page + &format!("frame{n} "));
    desk.talk("b", &[prompt(&format!("it crashed with {page} and then {page}"))]);
    assert_eq!(desk.ranked(&page), "b");
}

#[test]
fn a_word_as_typed_outranks_one_like_it() {
    let desk = with_prompts(&["where is the credit card form?", "rename the cart"]);
    desk.talk("b", &[reply("The cart is renamed.")]);
    let found = desk.ask("card");
    assert_eq!(desk.ranked("card"), "a b");
    assert_eq!((found.sessions[1].missing.join(" "), found.respelt.len()), ("card".into(), 0));
}

#[test]
fn the_words_that_were_taken_for_mistakes_are_named() {
    let desk = with_prompts(&["just dust the kubernetes cluster"]);
    assert_eq!(desk.ask("kuberntes cluster").respelt, ["kuberntes"]);
    assert_eq!(desk.ranked("rust"), "");
}
