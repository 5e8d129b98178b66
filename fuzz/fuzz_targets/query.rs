//! Any query runs on any text, and a snippet's highlights lie within it in order.
#![no_main]

use turnrecord_core::search::Query;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (typed, text) = input.split_once('\n').unwrap_or((input, input));
    let Ok(query) = Query::parse(typed) else { return };
    for snippet in [query.find_in(text), query.loosened().find_in(text)].into_iter().flatten() {
        let mut end = 0;
        for marked in snippet.highlights {
            assert!(marked.start >= end && snippet.text.get(marked.clone()).is_some());
            end = marked.end;
        }
        assert!(!snippet.text.contains('\n'));
    }
});
