//! Canonical JSON, turns and merge decisions.

use std::ffi::c_char;

use turnrecord_core::messages::verify::{Verification, verify_turn};
use turnrecord_core::trust::Authority;
use turnrecord_core::{Json, Turn, canonical, turn};

use crate::boundary::{bytes, guard, optional_text, tr_buffer, tr_status, value};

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
        turn::turn_id(&value(turn, turn_len)?).map(|id| tr_buffer::new(id.to_text()))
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

/// A report on a turn: `{ok, sound, id, reasons, ...}`. A bad turn is `TR_OK` with `ok` false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_verify_turn(
    turn: *const c_char,
    turn_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || {
        let turn = Json::parse_bytes(bytes(turn, turn_len)?);
        Ok(tr_buffer::json(&turn.map_or_else(Verification::unreadable, |turn| verify_turn(&turn))))
    })
}

/// How two copies of a stream, each an array of turns, stand: `{action, shared}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_merge_decide(
    local: *const c_char,
    local_len: usize,
    foreign: *const c_char,
    foreign_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || {
        Ok(tr_buffer::json(&turnrecord_core::plan::sync::decide_turns(
            &value(local, local_len)?,
            &value(foreign, foreign_len)?,
        )?))
    })
}

/// The record that an object of streams amounts to: `{visible, hidden, rejected}`. `record_owner`
/// may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_merge_effective(
    streams: *const c_char,
    streams_len: usize,
    record_owner: *const c_char,
    record_owner_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || {
        let authority = Authority::of_record_owner(optional_text(record_owner, record_owner_len)?);
        Ok(tr_buffer::json(&turnrecord_core::trust::effective(
            &value(streams, streams_len)?,
            authority,
        )?))
    })
}
