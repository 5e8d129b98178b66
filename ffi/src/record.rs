//! The record on disk, and the batch calls that use its threads.

use std::ffi::{CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt as _;
use std::path::Path;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use turnrecord::calls::Turns;
use turnrecord::{Reply, calls};
use turnrecord_core::{Error, Result, error};
use turnrecord_store::{Progress, Record};

use crate::boundary::{bytes, fail, guard, optional_text, text, tr_buffer, tr_status};

/// A record on disk. Any number of threads may use one at once.
pub struct tr_record(Record);

/// Turns that are read one at a time.
pub struct tr_turns(Mutex<Turns>);

/// `callback` runs on the calling thread, every 50 ms and once at the end, and cancels the call
/// by returning false. `stage` lasts until it returns.
#[repr(C)]
pub struct tr_progress {
    pub callback: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            stage: *const c_char,
            done: u64,
            total: u64,
        ) -> bool,
    >,
    pub user: *mut c_void,
}

unsafe fn watched<T: Send>(
    observer: *const tr_progress,
    work: impl FnOnce(&Progress) -> T + Send,
) -> T {
    let progress = Progress::default();
    let Some(&tr_progress { callback: Some(callback), user }) = observer.as_ref() else {
        return work(&progress);
    };
    progress.watch(work, |now| {
        callback(user, CString::new(now.stage).unwrap_or_default().as_ptr(), now.done, now.total)
    })
}

fn null_handle() -> Error {
    error!(InvalidArgument, "the handle is null")
}

unsafe fn opened<'r>(record: *const tr_record) -> Result<&'r Record> {
    record.as_ref().map(|record| &record.0).ok_or_else(null_handle)
}

unsafe fn options_of<'a>(data: *const c_char, len: usize) -> Result<&'a str> {
    text(data, len).map(|options| if options.is_empty() { "{}" } else { options })
}

unsafe fn call(
    record: *const tr_record,
    name: &str,
    subject: &str,
    input: &str,
    progress: *const tr_progress,
) -> Result<Reply> {
    let record = opened(record)?;
    watched(progress, |progress| calls::call(record, name, subject, input, progress))
}

/// As `guard`. A read that passed over something writes `out` and `error` both.
unsafe fn answer(
    out: *mut tr_buffer,
    error: *mut tr_buffer,
    call: impl FnOnce() -> Result<Reply>,
) -> tr_status {
    let mut incomplete = None;
    let status = guard(out, error, || {
        let reply = call()?;
        incomplete = reply.incomplete();
        Ok(tr_buffer::new(reply.body))
    });
    incomplete.map_or(status, |reason| fail(&reason, error))
}

unsafe fn iterate(record: *const tr_record, name: &str, subject: &str) -> Result<*mut tr_turns> {
    let turns = calls::iterate(opened(record)?, name, subject, &Progress::default())?;
    Ok(Box::into_raw(Box::new(tr_turns(Mutex::new(turns)))))
}

/// `tr_verify_turn` for each item of an array, on all cores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_verify_turns(
    turns: *const c_char,
    turns_len: usize,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || {
        let turns = text(turns, turns_len)?;
        watched(progress, |progress| {
            calls::verify_turns(&calls::parse_each(turns, progress)?, progress)
        })
        .map(tr_buffer::new)
    })
}

/// An array of the status of each row of an array, on all cores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_aweb_verification_statuses(
    rows: *const c_char,
    rows_len: usize,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || {
        let rows = text(rows, rows_len)?;
        watched(progress, |progress| {
            calls::verification_statuses(&calls::parse_each(rows, progress)?, progress)
        })
        .map(tr_buffer::new)
    })
}

/// Opens the record in the folder `root`, touching nothing yet. A null `root` or `owner` is chosen
/// as the command chooses it, and an empty one is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_open(
    root: *const c_char,
    root_len: usize,
    owner: *const c_char,
    owner_len: usize,
    out: *mut *mut tr_record,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || {
        let path = Path::new(OsStr::from_bytes(bytes(root, root_len)?));
        let record =
            turnrecord::open((!root.is_null()).then_some(path), optional_text(owner, owner_len)?)?;
        Ok(Box::into_raw(Box::new(tr_record(record))))
    })
}

/// Null is fine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_free(record: *mut tr_record) {
    if !record.is_null() {
        drop(Box::from_raw(record));
    }
}

/// Null is fine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_turns_free(turns: *mut tr_turns) {
    if !turns.is_null() {
        drop(Box::from_raw(turns));
    }
}

/// Appends an array of turns durably, each id once: `{ids, appended, duplicates, errors}`. A bad
/// turn is in `errors` by position, and the rest land.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_append(
    record: *const tr_record,
    stream: *const c_char,
    stream_len: usize,
    turns: *const c_char,
    turns_len: usize,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || {
        call(record, "append", text(stream, stream_len)?, text(turns, turns_len)?, progress)
    })
}

/// Projects the rows of an exported file. Options: `kind`, `account`, `workspace`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_import(
    record: *const tr_record,
    file: *const c_char,
    file_len: usize,
    options: *const c_char,
    options_len: usize,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || {
        let (record, file, options) =
            (opened(record)?, bytes(file, file_len)?, options_of(options, options_len)?);
        watched(progress, |progress| calls::import(record, file, options, progress))
    })
}

/// A stream's turns as stored, with nothing hidden.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_read_stream(
    record: *const tr_record,
    stream: *const c_char,
    stream_len: usize,
    out: *mut *mut tr_turns,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || iterate(record, "read_stream", text(stream, stream_len)?))
}

/// A thread's visible turns, in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_thread(
    record: *const tr_record,
    thread: *const c_char,
    thread_len: usize,
    out: *mut *mut tr_turns,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || iterate(record, "thread", text(thread, thread_len)?))
}

/// The next turn. At the end, `TR_OK` with `out->data` null. If something was passed over, a
/// status that says what comes once before that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_turns_next(
    turns: *const tr_turns,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || {
        let turns = turns.as_ref().ok_or_else(null_handle)?;
        let next = turns.0.lock().unwrap_or_else(PoisonError::into_inner).next();
        Ok(next.transpose()?.map_or(tr_buffer::NONE, tr_buffer::new))
    })
}

/// The visible turn with this id or unique prefix, or the text `null`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_get(
    record: *const tr_record,
    id: *const c_char,
    id_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || call(record, "get", text(id, id_len)?, "{}", ptr::null()))
}

/// An array of the ids of all streams.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_streams(
    record: *const tr_record,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || call(record, "streams", "", "{}", ptr::null()))
}

/// An array of hits. Options: `kind`, `thread`, `from`, `role`, `source`, `since`, `before`, `cwd`,
/// `limit`, `sort`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_search(
    record: *const tr_record,
    query: *const c_char,
    query_len: usize,
    options: *const c_char,
    options_len: usize,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || {
        call(record, "search", text(query, query_len)?, options_of(options, options_len)?, progress)
    })
}

/// An array of sessions, newest first. Options: `since`, `cwd`, `limit`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_sessions(
    record: *const tr_record,
    options: *const c_char,
    options_len: usize,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || call(record, "sessions", "", options_of(options, options_len)?, progress))
}

/// One pass. Options: `sessions_only`, `aw_only`, `no_index`, `roots`, `comm_log_dir`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_capture(
    record: *const tr_record,
    options: *const c_char,
    options_len: usize,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || call(record, "capture", "", options_of(options, options_len)?, progress))
}

/// What `turn-record capture --status` shows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_status(
    record: *const tr_record,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || call(record, "status", "", "{}", progress))
}

/// Writes a transcript. Options: `output` or `to_harness`, and `cwd`, `stream`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_restore(
    record: *const tr_record,
    thread: *const c_char,
    thread_len: usize,
    options: *const c_char,
    options_len: usize,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || {
        call(
            record,
            "restore",
            text(thread, thread_len)?,
            options_of(options, options_len)?,
            progress,
        )
    })
}

/// A transcript's bytes. Options: `stream`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_transcript(
    record: *const tr_record,
    thread: *const c_char,
    thread_len: usize,
    options: *const c_char,
    options_len: usize,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || {
        call(
            record,
            "transcript",
            text(thread, thread_len)?,
            options_of(options, options_len)?,
            progress,
        )
    })
}

/// Checks everything: `{ok, faults, ...}`. Options: `repair`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_verify(
    record: *const tr_record,
    options: *const c_char,
    options_len: usize,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || call(record, "verify", "", options_of(options, options_len)?, progress))
}

/// Writes tombstones. Options: `ids`, `thread`, `matching` or `lost`, and `reason`, `dry_run`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_forget(
    record: *const tr_record,
    options: *const c_char,
    options_len: usize,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || call(record, "forget", "", options_of(options, options_len)?, progress))
}

/// Removes what this machine has forgotten.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_compact(
    record: *const tr_record,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || call(record, "compact", "", "{}", progress))
}

/// Merges with the replica in `folder`. Options: `recover`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_sync(
    record: *const tr_record,
    folder: *const c_char,
    folder_len: usize,
    options: *const c_char,
    options_len: usize,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || {
        call(record, "sync", text(folder, folder_len)?, options_of(options, options_len)?, progress)
    })
}

/// Builds the index anew, and gives its counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_reindex(
    record: *const tr_record,
    progress: *const tr_progress,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || call(record, "reindex", "", "{}", progress))
}

/// Makes the key that signs every later turn, and gives its did:key as a JSON string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_keygen(
    record: *const tr_record,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    answer(out, error, || call(record, "keygen", "", "{}", ptr::null()))
}

/// Stores an object, and gives its `sha256:` reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_put_object(
    record: *const tr_record,
    object: *const c_void,
    object_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || {
        Ok(tr_buffer::new(opened(record)?.put_object(bytes(object, object_len)?)?.to_string()))
    })
}

/// An object's bytes, checked against its reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_get_object(
    record: *const tr_record,
    reference: *const c_char,
    reference_len: usize,
    out: *mut tr_buffer,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || {
        opened(record)?.get_object(text(reference, reference_len)?.parse()?).map(tr_buffer::new)
    })
}

/// Whether an object is stored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tr_record_has_object(
    record: *const tr_record,
    reference: *const c_char,
    reference_len: usize,
    out: *mut bool,
    error: *mut tr_buffer,
) -> tr_status {
    guard(out, error, || Ok(opened(record)?.has_object(text(reference, reference_len)?.parse()?)))
}
