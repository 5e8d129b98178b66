//! The addon. Values cross as JSON text, which V8 reads and writes faster than N-API walks objects.

#![allow(unsafe_code, reason = "napi's macros expand to it")]

pub mod compat;
pub mod record;
pub mod signed;
pub mod trust;

use std::collections::HashMap;

use napi::bindgen_prelude::Buffer;
use napi_derive::napi;
use serde::Serialize;
use turnrecord_core::keys::{DidKey, SigningKey};
use turnrecord_core::messages::c2c::Message;
use turnrecord_core::messages::verify::Verification;
use turnrecord_core::messages::{aweb, awlog, c2c, verify};
use turnrecord_core::trust::Policy;
use turnrecord_core::{Code, Digest, Json, Result, Turn, canonical, catch_panic, keys, turn};

/// The caller's `process.env`. A worker's is its own, and the process's variables do not show it.
type Variables = HashMap<String, String>;

/// Runs the body of a function that JavaScript calls. An error travels as JSON in the message.
fn guard<T>(call: impl FnOnce() -> Result<T>) -> napi::Result<T> {
    catch_panic(call).map_err(|error: turnrecord_core::Error| {
        napi::Error::from_reason(turnrecord_core::json::to_text(&error))
    })
}

fn report<T: Serialize>(call: impl FnOnce() -> Result<T>) -> napi::Result<String> {
    guard(|| call().map(|report| turnrecord_core::json::to_text(&report)))
}

/// The library's version.
#[napi]
pub const VERSION: &str = turnrecord_core::VERSION;

/// How deep a JSON value may nest.
#[napi]
pub const MAX_DEPTH: u32 = turnrecord_core::json::MAX_DEPTH as u32;

/// The names of the variables that a record consults.
#[napi]
pub fn variable_names() -> Vec<&'static str> {
    turnrecord_store::Environment::names()
}

/// The family of an error code, which chooses the error's class.
#[napi]
pub fn error_family(code: String) -> &'static str {
    Code::family_of(&code)
}

/// The canonical form of any JSON value.
#[napi]
pub fn canonical_json(value: String) -> napi::Result<String> {
    guard(|| canonical::to_string(&Json::parse(&value)?))
}

/// The canonical form of a turn without its `id` and `sig`.
#[napi]
pub fn core_string(turn: String) -> napi::Result<String> {
    guard(|| turn::core_bytes(&Json::parse(&turn)?).map(canonical::into_text))
}

/// The id that a turn's content gives it.
#[napi]
pub fn turn_id(turn: String) -> napi::Result<String> {
    guard(|| Ok(turn::turn_id_of_text(&turn)?.to_text()))
}

/// All that a turn says.
#[napi]
pub fn turn_text(turn: String) -> napi::Result<String> {
    guard(|| Ok(turnrecord::turn_text(&Json::parse(&turn)?)))
}

/// The turn with its id and, given a `seed`, an envelope signature.
#[napi]
pub fn finish_turn(turn: String, seed: Option<Buffer>) -> napi::Result<String> {
    report(|| {
        Turn::finish(
            Json::parse(&turn)?,
            seed.as_deref().map(SigningKey::from_seed).transpose()?.as_ref(),
        )
    })
}

/// A report on a turn. One that cannot be read is reported too, and is no error.
#[napi]
pub fn verify_turn(turn: String) -> napi::Result<String> {
    report(|| {
        Ok(Json::parse(&turn)
            .map_or_else(Verification::unreadable, |turn| verify::verify_turn(&turn)))
    })
}

/// Checks that a turn agrees with its signed payload. False where it has none.
#[napi]
pub fn check_consistency(turn: String) -> napi::Result<bool> {
    guard(|| turn::soundness::check_consistency(&Json::parse(&turn)?))
}

/// The SHA-256 of `data`, in hex.
#[napi]
pub fn sha256_hex(data: &[u8]) -> String {
    Digest::of(data).to_string()
}

/// `verified`, `unverified` or `failed`.
#[napi]
pub fn verify_signature(
    did: String,
    payload: &[u8],
    signature: String,
) -> napi::Result<&'static str> {
    guard(|| Ok(keys::verify_signature(&did, payload, &signature).name()))
}

/// A new 32-byte seed, from the operating system's randomness.
#[napi]
pub fn generate_seed() -> napi::Result<Buffer> {
    guard(|| Ok(turnrecord_store::generate_key()?.seed().to_vec().into()))
}

/// A seed's did:key.
#[napi]
pub fn did_from_seed(seed: &[u8]) -> napi::Result<String> {
    guard(|| Ok(SigningKey::from_seed(seed)?.did().to_owned()))
}

/// The signature of `payload`, in unpadded base64.
#[napi]
pub fn sign(seed: &[u8], payload: &[u8]) -> napi::Result<String> {
    guard(|| Ok(SigningKey::from_seed(seed)?.sign(payload)))
}

/// The did:key of a 32-byte public key.
#[napi]
pub fn did_from_public_key(key: &[u8]) -> napi::Result<String> {
    guard(|| Ok(DidKey::from_public_key(key)?.to_string()))
}

/// The 32-byte public key in a did:key.
#[napi]
pub fn public_key_from_did(did: String) -> napi::Result<Buffer> {
    guard(|| Ok(did.parse::<DidKey>()?.public_key().to_vec().into()))
}

/// The did:aw of a did:key.
#[napi]
pub fn stable_id_from_did(did: String) -> napi::Result<String> {
    guard(|| Ok(did.parse::<DidKey>()?.stable_id()))
}

/// The columns of an aweb row that a projection reads.
#[napi]
pub fn aweb_columns() -> Vec<&'static str> {
    aweb::COLUMNS.to_vec()
}

/// Whether a sender's signature covers the field `key`.
#[napi]
pub fn aweb_is_signed_field(key: String) -> bool {
    aweb::is_signed_field(&key)
}

/// The turn for a row, and the objects that it refers to.
#[napi]
pub fn aweb_project(row: String, kind: Option<String>) -> napi::Result<String> {
    report(|| aweb::project(&Json::parse(&row)?, kind.as_deref().map(str::parse).transpose()?))
}

/// The row that a turn came from. `envelope` is the object of an encrypted message.
#[napi]
pub fn aweb_unproject(turn: String, envelope: Option<Buffer>) -> napi::Result<String> {
    report(|| aweb::unproject(&Json::parse(&turn)?, envelope.as_deref()))
}

/// The verification status that aweb gives a row.
#[napi]
pub fn aweb_status(row: String) -> napi::Result<&'static str> {
    guard(|| Ok(aweb::row_verdict(&Json::parse(&row)?).status.name()))
}

/// The bytes that a sender signs, from a message's fields.
#[napi]
pub fn aweb_payload(fields: String) -> napi::Result<Buffer> {
    guard(|| Ok(aweb::canonical_payload(&Json::parse(&fields)?)?.into()))
}

/// The turn for an entry of `account`'s comm log.
#[napi]
pub fn project_comm_log(entry: String, account: String) -> napi::Result<String> {
    report(|| awlog::project_comm(&Json::parse(&entry)?, &account))
}

/// The comm log entry that a turn came from.
#[napi]
pub fn unproject_comm_log(turn: String) -> napi::Result<String> {
    report(|| awlog::unproject_comm(&Json::parse(&turn)?))
}

/// The turn for an entry of an interaction log.
#[napi]
pub fn project_interaction_log(
    entry: String,
    account: String,
    workspace: Option<String>,
) -> napi::Result<String> {
    report(|| awlog::project_interaction(&Json::parse(&entry)?, &account, workspace.as_deref()))
}

/// The interaction log entry that a turn came from.
#[napi]
pub fn unproject_interaction_log(turn: String) -> napi::Result<String> {
    report(|| awlog::unproject_interaction(&Json::parse(&turn)?))
}

/// A c2c message as c2c writes it, followed by the members of `legacy`.
#[napi(js_name = "c2cSerialize")]
pub fn c2c_serialize(message: String, legacy: Option<String>) -> napi::Result<String> {
    guard(|| {
        Message::parse(&message)?.to_text(legacy.as_deref().map(Json::parse).transpose()?.as_ref())
    })
}

/// What a c2c command printed, as `{messages, skipped, errors}`.
#[napi(js_name = "c2cRead")]
pub fn c2c_read(output: &[u8]) -> napi::Result<String> {
    report(|| Ok(c2c::read(output)))
}

/// The turn for a c2c message.
#[napi(js_name = "c2cProject")]
pub fn c2c_project(message: String) -> napi::Result<String> {
    report(|| c2c::project(&Message::parse(&message)?))
}

/// The c2c message that a turn came from.
#[napi(js_name = "c2cUnproject")]
pub fn c2c_unproject(turn: String) -> napi::Result<String> {
    report(|| c2c::unproject(&Json::parse(&turn)?))
}

/// How two copies of a stream stand: `{action, shared}`.
#[napi]
pub fn merge_decide(local: String, foreign: String) -> napi::Result<String> {
    report(|| {
        turnrecord_core::plan::sync::decide_turns(&Json::parse(&local)?, &Json::parse(&foreign)?)
    })
}

/// The record that an object of streams amounts to: `{visible, hidden, rejected}`.
#[napi]
pub fn merge_effective(streams: String, record_owner: Option<String>) -> napi::Result<String> {
    let policy = Policy::of_record_owner(record_owner.as_deref());
    guard(|| {
        Ok(turnrecord_core::json::to_text(&turnrecord_core::trust::effective(
            &Json::parse(&streams)?,
            policy,
        )?))
    })
}

/// Replaces this process with `program`, which inherits `descriptors`. It returns only on failure.
///
/// Node has this itself only from 22.15, and then for no descriptors but the first three.
#[napi]
pub fn exec(program: String, arguments: Vec<String>, descriptors: Vec<i32>) -> napi::Result<()> {
    use std::os::unix::process::CommandExt as _;
    for descriptor in descriptors {
        // Node has marked them to be closed on exec.
        // SAFETY: This touches no memory, and merely fails for a descriptor that is not open.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, 0) };
    }
    let cause = std::process::Command::new(&program).args(arguments).exec();
    guard(|| Err(turnrecord_core::error!(Io, "cannot run {program}: {cause}")))
}

/// Panics, to prove that a panic arrives as an ordinary error.
#[napi]
pub fn test_panic() -> napi::Result<()> {
    guard(|| panic!("a panic that was asked for"))
}
