//! Any bytes can be scanned, escaping them changes no digest, and a mask changes only a text that
//! has a credential.
#![no_main]

use turnrecord_core::credentials::{mask, possible_digests_in, scan};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let findings = scan(input);
    let Ok(text) = std::str::from_utf8(input) else { return };
    let escaped = serde_json::to_string(text).unwrap();
    let unquoted = &escaped.as_bytes()[1..escaped.len() - 1];
    assert_eq!(possible_digests_in(unquoted), Vec::from_iter(findings.possible_digests()));
    assert_eq!(mask(text) != text, findings.need_masking());
});
