//! Canonical JSON equals what plain serde_json writes with its keys sorted, and text that is
//! hashed as it stands gets the id of its tree.
#![no_main]

use serde_json::Value;
use turnrecord_core::{Code, Json, canonical, turn};

fn has_only_safe_integers(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            number.as_i64().is_some_and(|number| number.unsigned_abs() < 1 << 53)
        }
        Value::Array(items) => items.iter().all(has_only_safe_integers),
        Value::Object(members) => members.values().all(has_only_safe_integers),
        _ => true,
    }
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    if let Ok(text) = str::from_utf8(text) {
        let of_tree = Json::parse(text).and_then(|value| turn::turn_id(&value));
        assert_eq!(turn::turn_id_of_text(text), of_tree);
    }
    let ours = Json::parse_bytes(text).and_then(|value| canonical::to_vec(&value));
    match (ours, serde_json::from_slice::<Value>(text)) {
        (Ok(ours), Ok(mut oracle)) => {
            assert!(has_only_safe_integers(&oracle));
            oracle.sort_all_objects();
            assert_eq!(ours, serde_json::to_vec(&oracle).unwrap());
        }
        // The oracle stops one level short of our limit.
        (Ok(_), Err(cause)) => assert!(cause.to_string().starts_with("recursion limit")),
        (Err(error), Ok(_)) => {
            assert!(matches!(error.code(), Code::InvalidNumber | Code::DuplicateKey))
        }
        (Err(_), Err(_)) => {}
    }
});
