//! Any query runs on any text, and a snippet's highlights lie within it in order.
#![no_main]

use turnrecord_core::search::{Query, Question};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (typed, text) = input.split_once('\n').unwrap_or((input, input));
    let Ok(query) = Query::parse(typed) else { return };
    let marker = Question::parse(typed).ok().map(|question| question.to_query(|_| true));
    for snippet in [Some(query), marker].iter().flatten().filter_map(|it| it.find_in(text)) {
        let mut end = 0;
        for marked in snippet.highlights {
            assert!(marked.start >= end && snippet.text.get(marked.clone()).is_some());
            end = marked.end;
        }
        assert!(!snippet.text.contains('\n'));
    }
});
