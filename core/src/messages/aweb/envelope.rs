//! The signature inside an `encrypted_v2` envelope, which covers a rebuilt copy of it.

use super::{is_falsy, loose_text, strip};
use crate::keys::{Status, verify_signature};
use crate::{Json, Result, canonical};

enum Shape {
    /// Trimmed text, or `""`.
    Text,
    /// Trimmed text, left out when empty.
    OptionalText,
    Integer,
    Flag,
    /// An object, for which an empty value may stand.
    Object(Fields),
    RequiredObject(Fields),
    /// An object, left out when null.
    OptionalObject(Fields),
    List(Fields),
}

use Shape::{Flag, Integer, List, Object, OptionalObject, OptionalText, RequiredObject, Text};

/// Each shape with the keys that have it.
type Fields = &'static [(Shape, &'static [&'static str])];

const PARTY: &[&str] = &["address", "did", "stable_id", "team_id", "encryption_key_id"];

const ENVELOPE: Fields = &[
    (Integer, &["message_version"]),
    (Text, &["envelope_type", "kind", "message_id", "conversation_id", "created_at", "expires_at"]),
    (Text, &["signing_key_id", "ciphertext"]),
    (OptionalText, &["reply_to_message_id"]),
    (Object(&[(OptionalText, PARTY)]), &["from"]),
    (List(&[(OptionalText, PARTY), (OptionalText, &["wrap_id"])]), &["recipients"]),
    (Object(ROUTING), &["routing"]),
    (RequiredObject(&[(Flag, &["requires_e2ee", "legacy_plaintext_allowed"])]), &["policy"]),
    (RequiredObject(CRYPTO), &["crypto"]),
    (List(KEY_WRAP), &["key_wraps"]),
    (OptionalObject(SENDER_KEY), &["sender_encryption_key"]),
];

const ROUTING: Fields = &[(
    OptionalText,
    &["to", "to_did", "to_stable_id", "delivery_origin", "sender_observed_inbound_mode"],
)];

const CRYPTO: Fields = &[
    (Text, &["suite", "content_nonce", "inner_header_hash", "key_wraps_hash"]),
    (Integer, &["ciphertext_size"]),
    (OptionalText, &["ciphertext_hash"]),
];

const KEY_WRAP: Fields = &[
    (Text, &["wrap_id", "recipient_encryption_key_id", "sender_encryption_key_id", "sender_did"]),
    (Text, &["wrap_purpose", "algorithm", "encapsulated_key", "wrapped_cek"]),
    (
        OptionalText,
        &["recipient_stable_id", "recipient_did", "recipient_address", "sender_stable_id"],
    ),
];

const SENDER_KEY: Fields = &[
    (Text, &["operation", "version", "identity_did", "encryption_key_id", "encryption_public_key"]),
    (Text, &["algorithm", "created_at", "not_before", "expires_at", "signature"]),
    (OptionalText, &["identity_stable_id", "custody", "previous_encryption_key_id"]),
];

/// A row's envelope, which a database driver hands over as JSON text.
pub(super) fn of_row<'r>(row: &'r Json<'_>) -> Result<Json<'r>> {
    let column = &row["encrypted_envelope"];
    column.as_filled_str().map_or_else(|| Ok(column.borrowed()), Json::parse)
}

/// The sender's did:key, if the envelope is well formed and its signature holds.
pub(super) fn signer(envelope: &Json<'_>) -> Option<String> {
    let signed = rebuild(envelope, ENVELOPE)?;
    let did = signed["from"]["did"].as_str().filter(|did| signed["signing_key_id"] == *did)?;
    let signature = loose_text(&envelope["signature"]);
    let status = verify_signature(did, &canonical::to_vec(&signed).ok()?, strip(&signature));
    (status == Status::Verified).then(|| did.to_owned())
}

fn rebuild(object: &Json<'_>, fields: Fields) -> Option<Json<'static>> {
    if !object.is_object() {
        return None;
    }
    let mut members = Vec::new();
    for (shape, key) in
        fields.iter().flat_map(|(shape, keys)| keys.iter().map(move |key| (shape, *key)))
    {
        let value = &object[key];
        let rebuilt = match shape {
            OptionalText if strip(&loose_text(value)).is_empty() => continue,
            Text | OptionalText => strip(&loose_text(value)).to_owned().into(),
            Integer if is_falsy(value) => Json::Int(0),
            Integer => Json::Int(value.as_int()?),
            Flag => Json::Bool(!is_falsy(value)),
            OptionalObject(_) if value.is_null() => continue,
            Object(fields) if is_falsy(value) => rebuild(&Json::Object(Vec::new()), fields)?,
            Object(fields) | RequiredObject(fields) | OptionalObject(fields) => {
                rebuild(value, fields)?
            }
            List(_) if value.items().is_empty() && !is_falsy(value) => return None,
            List(fields) => {
                value.items().iter().map(|item| rebuild(item, fields)).collect::<Option<_>>()?
            }
        };
        members.push((key.into(), rebuilt));
    }
    Some(Json::Object(members))
}
