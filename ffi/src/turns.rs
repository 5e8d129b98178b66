//! Canonical JSON, turns and merge decisions.

use std::ffi::c_char;

use turnrecord_core::harness::turn_text;
use turnrecord_core::keys::DidKey;
use turnrecord_core::messages::verify::{Verification, verify_turn};
use turnrecord_core::plan::sync::decide_turns;
use turnrecord_core::trust::{Policy, effective};
use turnrecord_core::{Code, Error, Json, Turn, canonical, turn};

use crate::boundary::{
    bytes, guard, guard_report, optional_text, text, tr_buffer, tr_status, value,
};
use crate::verdicts;

/// The canonical form of any JSON value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_canonical_json(
    json: *const c_char,
    json_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || canonical::to_vec(&value(json, json_len)?).map(tr_buffer::new))
}

/// The canonical form of a turn without its `id` and `sig`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_core_bytes(
    turn: *const c_char,
    turn_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || turn::core_bytes(&value(turn, turn_len)?).map(tr_buffer::new))
}

/// The id that a turn's content gives it: `t1:` and 64 hex digits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_turn_id(
    turn: *const c_char,
    turn_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || {
        turn::turn_id_of_text(text(turn, turn_len)?).map(|id| tr_buffer::new(id.to_text()))
    })
}

/// The turn with its id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_finish_turn(
    turn: *const c_char,
    turn_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || Ok(tr_buffer::json(&Turn::finish(value(turn, turn_len)?, None)?)))
}

fn check(turn: &[u8]) -> Verification {
    Json::parse_bytes(turn).map_or_else(Verification::unreadable, |turn| verify_turn(&turn))
}

/// `TR_OK` only if a turn's id fits its content and no signature in it fails. Otherwise the code of
/// the first of the `reasons` in the report, `{ok, sound, id, reasons, ...}`. An encrypted message's
/// signature is checked only if `turn` is `{turn, objects}`, as `tr_aweb_project` gives it.
///
/// Anyone can make such a turn. To learn who did, use `tr_verify_signed_turn`, or for a message's
/// own signature `tr_aweb_verification_status`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_verify_turn(
    turn: *const c_char,
    turn_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard_report(out, error, || {
        let report = check(bytes(turn, turn_len)?);
        Ok((tr_buffer::json(&report), verdicts::of_turn(&report)))
    })
}

/// As `tr_verify_turn`, and the envelope signature must be `did`'s. A turn that has none is
/// `TR_UNVERIFIED`, and one that another key signed is `TR_BAD_SIGNATURE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_verify_signed_turn(
    did: *const c_char,
    did_len: usize,
    turn: *const c_char,
    turn_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard_report(out, error, || {
        let signer: DidKey = text(did, did_len)?.parse()?;
        let report = check(bytes(turn, turn_len)?);
        Ok((tr_buffer::json(&report), verdicts::of_signed_turn(&report, &signer)))
    })
}

/// How two copies of a stream, each an array of turns, stand: `{action, shared}`. Copies that
/// cannot be merged are `TR_DIVERGED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_merge_decide(
    local: *const c_char,
    local_len: usize,
    foreign: *const c_char,
    foreign_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard_report(out, error, || {
        let decision = decide_turns(&value(local, local_len)?, &value(foreign, foreign_len)?)?;
        Ok((tr_buffer::json(&decision), verdicts::of_merge(decision)))
    })
}

/// The record that an object of streams amounts to: `{visible, hidden, rejected}`. With any turn
/// rejected, `TR_REFUSED`. `record_owner` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_merge_effective(
    streams: *const c_char,
    streams_len: usize,
    record_owner: *const c_char,
    record_owner_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard_report(out, error, || {
        let policy = Policy::of_record_owner(optional_text(record_owner, record_owner_len)?);
        let streams = value(streams, streams_len)?;
        let record = effective(&streams, policy)?;
        Ok((tr_buffer::json(&record), Error::listing(Code::Refused, &record.rejected)))
    })
}

/// All that a turn says, with a newline between its parts. It may be empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_turn_text(
    turn: *const c_char,
    turn_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || Ok(tr_buffer::new(turn_text(&value(turn, turn_len)?))))
}
