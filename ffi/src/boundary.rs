//! Pointers in, buffers out, and the one panic guard.

use std::ffi::c_char;
use std::{ptr, slice};

use serde::Serialize;
use turnrecord_core::{Code, Error, Json, Result, bail, catch_panic, json};

/// `TR_OK`, or why a call failed.
pub type tr_status = i32;

/// Bytes that the caller owns, and frees with `tr_buffer_free`. A NUL follows them, which `len`
/// does not count.
#[repr(C)]
pub struct tr_buffer {
    pub data: *mut c_char,
    pub len: usize,
}

impl tr_buffer {
    pub(crate) const NONE: Self = Self { data: ptr::null_mut(), len: 0 };

    pub(crate) fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        let len = bytes.len();
        bytes.reserve_exact(1);
        bytes.push(0);
        Self { data: Box::into_raw(bytes.into_boxed_slice()).cast(), len }
    }

    pub(crate) fn json(value: &impl Serialize) -> Self {
        Self::new(json::to_text(value))
    }
}

/// Frees what `buffer` holds and empties it. Null, and an empty buffer, are fine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_buffer_free(buffer: *mut tr_buffer) {
    if let Some(tr_buffer { data, len }) =
        buffer.as_mut().map(|buffer| std::mem::replace(buffer, tr_buffer::NONE))
        && !data.is_null()
    {
        drop(Box::from_raw(ptr::slice_from_raw_parts_mut(data.cast::<u8>(), len + 1)));
    }
}

/// The library's version, to compare with `TR_VERSION`. Do not free it.
#[unsafe(no_mangle)]
pub extern "C" fn tr_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// A status's name, as Python, Node and the command spell it. Do not free it.
#[unsafe(no_mangle)]
pub extern "C" fn tr_status_name(status: tr_status) -> *const c_char {
    let code = Code::ALL.iter().find(|code| **code as tr_status == status);
    code.map_or(if status == 0 { "ok\0" } else { "unknown\0" }, |code| code.c_name())
        .as_ptr()
        .cast()
}

/// Panics inside the library and returns `TR_INTERNAL`, to prove that none gets out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_test_panic(error: *mut tr_buffer) -> tr_status {
    guard(&mut (), error, || panic!("a panic that was asked for"))
}

/// Runs `call`, and writes either `out` or `error`.
pub(crate) unsafe fn guard<T>(
    out: *mut T,
    error: *mut tr_buffer,
    call: impl FnOnce() -> Result<T>,
) -> tr_status {
    let outcome = catch_panic(|| {
        if out.is_null() {
            bail!(InvalidArgument, "the output pointer is null");
        }
        call().map(|value| out.write(value))
    });
    outcome.map_or_else(|failure| fail(&failure, error), |()| 0)
}

/// Writes `failure`'s message to `error`, unless that is null, and gives its status.
pub(crate) unsafe fn fail(failure: &Error, error: *mut tr_buffer) -> tr_status {
    if !error.is_null() {
        error.write(tr_buffer::new(failure.to_string()));
    }
    failure.code() as tr_status
}

pub(crate) unsafe fn bytes<'a, T>(data: *const T, len: usize) -> Result<&'a [u8]> {
    match (data.is_null(), len) {
        (true, 0) => Ok(&[]),
        (false, _) if isize::try_from(len).is_ok() => Ok(slice::from_raw_parts(data.cast(), len)),
        _ => bail!(InvalidArgument, "an input pointer is null, or its length is negative"),
    }
}

pub(crate) unsafe fn text<'a>(data: *const c_char, len: usize) -> Result<&'a str> {
    json::text_of(bytes(data, len)?)
}

pub(crate) unsafe fn optional_text<'a>(data: *const c_char, len: usize) -> Result<Option<&'a str>> {
    text(data, len).map(|text| (!data.is_null()).then_some(text))
}

pub(crate) unsafe fn value<'a>(data: *const c_char, len: usize) -> Result<Json<'a>> {
    Json::parse(text(data, len)?)
}
