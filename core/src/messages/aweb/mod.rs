//! aweb mail and chat: the projection of the server's rows, its inverse, and verification status.

mod envelope;
mod project;
mod status;

pub use envelope::{envelope_signed_bytes, verify_envelope};
pub use project::{COLUMNS, Channel, project, unproject};
pub use status::{Verdict, is_signed, row_verdict, turn_verdict};

use crate::{Json, Result, bail, canonical};

pub(crate) const THREAD_PREFIX: &str = "aweb:conv:";
const ENCRYPTED: &str = "encrypted_v2";

/// The fields that a message's signature covers.
pub const SIGNED_FIELDS: [&str; 17] = [
    "body",
    "conversation_id",
    "from",
    "from_did",
    "from_stable_id",
    "hang_on",
    "message_id",
    "priority",
    "reply_to",
    "sender_leaving",
    "subject",
    "timestamp",
    "to",
    "to_did",
    "to_stable_id",
    "type",
    "wait_seconds",
];

/// Whether a message's signature covers the field `key`.
pub fn is_signed_field(key: &str) -> bool {
    SIGNED_FIELDS.contains(&key)
}

/// The bytes that a sender signs: the canonical JSON of the signed fields among `fields`.
pub fn canonical_payload(fields: &Json<'_>) -> Result<Vec<u8>> {
    if !fields.is_object() {
        bail!(NotObject, "a message's fields are an object");
    }
    let mut payload = Vec::new();
    canonical::write_object(fields, is_signed_field, 0, &mut payload)?;
    Ok(payload)
}

/// Python's `str(value or "")`, through which the server reads every field.
fn loose_text<'v>(value: &'v Json<'_>) -> std::borrow::Cow<'v, str> {
    match value {
        Json::Str(text) => (&**text).into(),
        _ if is_falsy(value) => "".into(),
        Json::Bool(_) => "True".into(),
        _ => value.to_string().into(),
    }
}

fn is_falsy(value: &Json<'_>) -> bool {
    match value {
        Json::Null => true,
        Json::Bool(value) => !value,
        Json::Int(number) => *number == 0,
        Json::Float(number) => *number == 0.0,
        Json::Str(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(members) => members.is_empty(),
    }
}

/// Python's `str.strip`, which also drops the four ASCII separators.
fn strip(text: &str) -> &str {
    text.trim_matches(super::awid::is_space)
}
