use proptest::prelude::*;
use turnrecord_core::keys::SigningKey;
use turnrecord_core::messages::verify::{Check, verify_turn};
use turnrecord_core::{Code, Digest, Error, Json, Turn, canonical, catch_panic, turn};

use crate::{canonical_text, integers, json, note, seeded, values};

fn key() -> SigningKey {
    SigningKey::from_seed(&[7; 32]).unwrap()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn canonical_json_equals_serde_jsons_sorted_output(value in values(integers())) {
        let mut oracle: serde_json::Value = serde_json::from_str(&value.to_string()).unwrap();
        oracle.sort_all_objects();
        prop_assert_eq!(canonical_text(&value), oracle.to_string());
    }

    #[test]
    fn the_id_of_a_text_is_that_of_its_tree_whatever_byte_is_changed(
        value in values(integers()),
        place in any::<prop::sample::Index>(),
        byte in prop::sample::select(&b"\"\\,:[]{}-0189.eEuaFn/ \n\x1f"[..]),
    ) {
        let mut turn = note("a").into_json();
        turn.set("later", value);
        let turn = Turn::finish(turn, Some(&key())).unwrap();
        // As our journals have it, and with the id in its sorted place.
        for mut line in [turn.to_line(), canonical::to_vec(turn.json()).unwrap()] {
            prop_assert_eq!(turn::turn_id_of_text(str::from_utf8(&line).unwrap()), Ok(turn.id()));
            *place.get_mut(&mut line) = byte;
            agrees_with_tree(&String::from_utf8_lossy(&line));
        }
    }

    #[test]
    fn unknown_fields_survive_a_journal_and_are_covered_by_the_id(value in values(integers())) {
        let mut core = note("a").into_json();
        core.set("later", value.clone());
        let turn = Turn::finish(core, Some(&key())).unwrap();
        let line = turn.to_line();
        let read = Turn::parse(&line).unwrap();
        prop_assert_eq!(canonical_text(&read.json()["later"]), canonical_text(&value));
        prop_assert_eq!((read.id(), read.is_signed()), (turn.id(), true));
        prop_assert_ne!(read.id(), note("a").id());
    }
}

fn agrees_with_tree(text: &str) {
    let of_tree = Json::parse(text).and_then(|turn| turn::turn_id(&turn));
    assert_eq!(turn::turn_id_of_text(text), of_tree, "{text}");
}

#[test]
fn text_that_is_nearly_canonical_is_not_hashed_as_it_stands() {
    let numbers = ["0", "-0", "01", "-", "1.0", "1e2", "9007199254740991", "-9007199254740992"];
    let others = ["nul", "nullx", "[1,]", "[,]", "{}", r#"{"b":1,"a":2}"#, r#"{"a":1,"a":1}"#];
    let strings = [r#""\/""#, r#""\u001F""#, r#""\ud800""#, "\"\t\"", r#"{"\n":1,"A":2}"#];
    let escapes = (0..0x80).map(|code| format!(r#""\u{code:04x}""#));
    let nested = [127, 128].map(|depth| "[".repeat(depth) + &"]".repeat(depth));
    let listed = [&numbers[..], &others, &strings].concat().into_iter().map(str::to_owned);
    for value in listed.chain(escapes).chain(nested) {
        agrees_with_tree(&format!(r#"{{"a":{value}}}"#));
        agrees_with_tree(&format!(r#"{{"a":1,"id":{value},"v":1}}"#));
    }
    for text in ["{}", r#"{"id":1}"#, r#"{"b":1,"id":1,"a":1}"#, r#"{"a":1}x"#, r#"{"a":1"#, "[]"] {
        agrees_with_tree(text);
    }
}

#[test]
fn nesting_stops_at_128() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(canonical_text(&json(&nested(128))), nested(128));
    for depth in [129, 100_000] {
        assert_eq!(Json::parse(&nested(depth)).unwrap_err().code(), Code::TooDeep);
    }
    assert_eq!(
        canonical::to_vec(&Json::Array(vec![json(&nested(128))])).unwrap_err().code(),
        Code::TooDeep
    );
}

#[test]
fn no_changed_byte_of_a_signed_line_goes_unnoticed() {
    let line = Turn::finish(note("pay 100").into_json(), Some(&key())).unwrap().to_line();
    // The last digit of a signature has unused bits, which awid's decoder ignores too.
    let spare_bits = line.len() - "A\"}}\n".len();
    for place in (0..line.len() - 1).filter(|place| *place != spare_bits) {
        let mut changed = line.clone();
        changed[place] ^= 1;
        assert!(Turn::parse(&changed).is_err(), "{}", String::from_utf8_lossy(&changed));
    }
}

#[test]
fn a_report_names_every_failure_and_the_signer() {
    let mut turn = Turn::finish(note("a").into_json(), Some(&key())).unwrap().into_json();
    let report = verify_turn(&turn);
    assert_eq!(
        (report.ok, report.envelope, report.envelope_signer.as_deref()),
        (true, Check::Passed, Some(key().did()))
    );
    turn.set("ts", "later");
    let codes: Vec<_> = verify_turn(&turn).reasons.iter().map(Error::code).collect();
    assert_eq!(codes, [Code::IdMismatch, Code::BadEnvelopeSignature]);
    assert!(!Turn::finish(turn, None).unwrap().is_signed());
}

#[test]
fn appending_wants_the_required_fields_but_reading_does_not() {
    for field in ["v", "ts", "from", "kind", "body", "provenance"] {
        let mut core = note("a").into_json();
        core.remove(field);
        let turn = Turn::finish(core, None).unwrap();
        assert_eq!(turn::prepare(turn.json(), None).unwrap_err().pointer(), format!("/{field}"));
        assert!(Turn::parse(&turn.to_line()).is_ok());
    }
}

#[test]
fn a_key_file_is_read_as_editors_save_it() {
    let saved = format!("\u{feff}{}\r\n", key().to_file_text().trim().to_uppercase());
    assert_eq!(SigningKey::from_file_text(&saved).unwrap().did(), key().did());
    assert_eq!(
        SigningKey::from_file_text("0707").err().map(|error| error.code()),
        Some(Code::InvalidKey)
    );
}

#[test]
fn a_panic_becomes_an_error_that_quotes_nothing() {
    let error = catch_panic::<(), Error>(|| panic!("a secret")).unwrap_err();
    assert_eq!(error.code(), Code::Internal);
    assert!(!error.to_string().contains("secret"));
}

#[test]
fn a_long_string_is_read_written_and_hashed_like_a_short_one() {
    let line = "é\"\\\n\u{1}😀 plain".repeat(100_000);
    let spelt = serde_json::to_string(&line).unwrap();
    let core = format!(r#"{{"body":{{"line":{spelt}}},"v":1}}"#);
    let parsed = Json::parse(&core).unwrap();
    assert!(parsed["body"]["line"] == line.as_str());
    assert!(canonical_text(&parsed) == core);
    let stored = Turn::finish(parsed, None).unwrap().to_line();
    assert_eq!(Turn::parse(&stored).unwrap().id().0, Digest::of(core.as_bytes()));

    let changed = String::from_utf8(stored).unwrap().replacen("plain", "plane", 1);
    assert_eq!(Turn::parse(changed.as_bytes()).unwrap_err().code(), Code::IdMismatch);
    let refusal = Json::parse(&core.replacen("plain", r"\ud83d", 1)).unwrap_err();
    assert_eq!((refusal.code(), refusal.pointer()), (Code::LoneSurrogate, "/body/line"));
}
