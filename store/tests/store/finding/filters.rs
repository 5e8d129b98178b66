//! What narrows a question, and what stands in for one.

use serde_json::json;

use super::{call, line, options, output, prompt, reply, with, with_prompts};
use crate::machine::{Machine, progress};

/// Three sessions about a cache, a month apart, in two projects.
fn three_sessions() -> Machine {
    let desk = Machine::new("desk");
    let at = |month: u32, cwd: &str, line| {
        with("cwd", cwd, with("timestamp", &format!("2026-{month:02}-15T08:00:00Z"), line))
    };
    let edit = |path: &str| {
        call("1", "Edit", json!({"file_path": path, "old_string": "a", "new_string": "b"}))
    };
    let read = call("2", "Read", json!({"file_path": "/work/shop/src/cache.rs"}));
    desk.talk(
        "may",
        &[prompt("cache"), edit("/work/shop/src/cache.rs")].map(|it| at(5, "/work/shop", it)),
    );
    desk.talk(
        "june",
        &[prompt("look"), reply("a cache"), read].map(|it| at(6, "/work/shop/api", it)),
    );
    desk.talk(
        "july",
        &[prompt("warm the cache first"), edit("/work/blog/cache.rs")]
            .map(|it| at(7, "/work/blog", it)),
    );
    desk
}

#[test]
fn filters_narrow_a_question_or_list_the_newest_without_one() {
    let desk = three_sessions();
    for (mut fields, expected) in [
        (json!({}), "july june may"),
        (json!({"cwd": "/work/shop"}), "june may"),
        (json!({"cwd": "shop"}), "june may"),
        (json!({"since": "2026-06"}), "july june"),
        (json!({"before": "2026-07"}), "june may"),
        (json!({"file": "cache.rs"}), "july may"),
        (json!({"file": "src/cache.rs"}), "may"),
        (json!({"file": "/work/blog/cache.rs"}), "july"),
        (json!({"file": "ache.rs"}), ""),
        (json!({"role": "assistant"}), "june"),
        (json!({"source": "codex"}), ""),
        (json!({"thread": "cc:session:may"}), "may"),
        (json!({"exclude": ["cc:session:june"]}), "july may"),
    ] {
        assert_eq!(desk.ranked_with("", fields.clone()), expected, "{fields}");
        fields["sort"] = "time".into();
        assert_eq!(desk.ranked_with("cache", fields.clone()), expected, "{fields}");
    }
}

#[test]
fn the_total_counts_what_the_limit_leaves_out() {
    let desk = three_sessions();
    for (question, limit) in [("cache", 0), ("cache", 2), ("", 2)] {
        let found = desk.ask_with(question, &options(json!({"limit": limit})));
        assert_eq!((found.total, found.sessions.len()), (3, limit));
    }
}

#[test]
fn an_id_finds_its_session_before_those_that_mention_it() {
    let id = "b6d02a9d-0000-4000-8000-000000000001";
    let desk = with_prompts(&[&format!("look at {id}")]);
    desk.talk(id, &[prompt("something else")]);
    for question in [id, &id[..8], &id.to_uppercase(), &format!("cc:session:{id}")] {
        assert_eq!(desk.ranked(question).split(' ').next(), Some(id), "{question}");
    }
    assert_eq!(desk.ranked_with(id, json!({"exclude": [format!("cc:session:{id}")]})), "a");
    assert_eq!(desk.ranked_with(id, json!({"cwd": "/elsewhere"})), "");
    assert_eq!(desk.ranked_with(id, json!({"source": "codex"})), "");
    assert_eq!(desk.ranked_with(id, json!({"since": "2026-05"})), "");
}

#[test]
fn an_edit_that_failed_changed_no_file() {
    let edit = |id: &str| {
        let input =
            json!({"file_path": format!("/w/{id}.rs"), "old_string": "a", "new_string": "b"});
        json!({"type": "tool_use", "id": id, "name": "Edit", "input": input})
    };
    let refusal = json!([{"type": "tool_result", "tool_use_id": "refused", "is_error": true}]);
    let lines = [
        line("assistant", json!([edit("refused"), edit("done")])),
        line("user", refusal),
        output("done", "ok"),
    ];
    for lines_a_pass in [1, 3] {
        let desk = Machine::new("desk");
        lines.chunks(lines_a_pass).for_each(|pass| drop(desk.talk("s", pass).ask("indexed now")));
        assert_eq!(desk.ranked_with("", json!({"file": "refused.rs"})), "");
        assert_eq!(desk.ranked_with("", json!({"file": "done.rs"})), "s");
    }
}

#[test]
fn a_mistyped_thread_to_exclude_is_refused() {
    let refused =
        three_sessions().record.find("cache", &options(json!({"exclude": ["jnue"]})), &progress());
    assert!(refused.unwrap_err().to_string().contains("no thread to exclude is called jnue"));
}
