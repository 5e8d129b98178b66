//! The record's calls by name, with JSON in and JSON out. All three bindings go through here, so
//! an option or a field of a report exists in every language as soon as it exists in one.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;
use turnrecord_core::json::{to_text, without_place};
use turnrecord_core::messages::verify::{Verification, verify_turn};
use turnrecord_core::messages::{aweb, rows};
use turnrecord_core::{Json, Result, bail, error};
use turnrecord_store::{ImportOptions, Progress, Record};

fn options<'t, T: Deserialize<'t>>(text: &'t str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|cause| error!(InvalidArgument, "invalid options: {}", without_place(&cause)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoOptions {}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct VerifyOptions {
    repair: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SyncOptions {
    recover: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ReadAllOptions {
    with_sessions: bool,
}

fn reply(outcome: Result<impl Serialize>) -> Result<String> {
    outcome.map(|report| to_text(&report))
}

/// Makes the call `name`. `subject` is what it is about (a stream, an id, a query, a thread
/// or a folder), and `input` is a JSON object of options, or for a batch a JSON array.
pub fn call(
    record: &Record,
    name: &str,
    subject: &str,
    input: &str,
    progress: &Progress,
) -> Result<String> {
    let no_options = || options::<NoOptions>(input);
    match name {
        "append" => reply(record.append(subject, &parse_each(input, progress)?, progress)),
        "merge_copy" => reply(record.merge_copy(subject, &Json::parse(input)?, progress)),
        "capture" => reply(record.capture(&options(input)?, progress)),
        "capture_log" => reply(record.capture_log(
            &PathBuf::from(subject),
            &options::<ImportOptions>(input)?,
            progress,
        )),
        "search" => {
            reply(record.search(subject, &options(input)?, progress).map(|found| found.hits))
        }
        "sessions" => reply(record.sessions(&options(input)?, progress)),
        "read_all" => reply(record.read_all(options::<ReadAllOptions>(input)?.with_sessions)),
        "verify" => reply(record.verify(options::<VerifyOptions>(input)?.repair, progress)),
        "forget" => reply(record.forget(&options(input)?, progress)),
        "sync" => {
            reply(record.sync(subject.as_ref(), options::<SyncOptions>(input)?.recover, progress))
        }
        "restore" => {
            let options: turnrecord_store::RestoreOptions = options(input)?;
            if options.output.is_none() && !options.to_harness {
                bail!(InvalidArgument, "give an output file or to_harness");
            }
            reply(record.restore(subject, &options, &mut std::io::sink(), progress))
        }
        _ => no_options().and_then(|_| call_without_options(record, name, subject, progress)),
    }
}

fn call_without_options(
    record: &Record,
    name: &str,
    subject: &str,
    progress: &Progress,
) -> Result<String> {
    match name {
        "get" => reply(record.get(subject, progress)),
        "streams" => reply(record.streams()),
        "session_streams" => reply(record.session_streams(subject)),
        "owner" => reply(record.owner()),
        "authority" => reply(record.authority()),
        "status" => reply(record.status(progress)),
        "compact" => reply(record.compact(progress)),
        "keygen" => reply(record.create_signing_key().map(|key| key.did().to_owned())),
        "counts" => reply(record.counts(progress)),
        "reindex" => reply(record.reindex(progress).map(|(counts, _)| counts)),
        "update_index" => reply(record.update_index(progress)),
        "drop_index" => reply(record.drop_index()),
        "ignore_patterns" => reply(record.ignore().map(|ignore| ignore.patterns().to_vec())),
        "has_object" => reply(subject.parse().map(|object| record.has_object(object))),
        "journal_path" => reply(
            record
                .resolve(&subject.parse()?)
                .map(|stream| record.journal_path(&stream).display().to_string()),
        ),
        "paths" => reply(Ok(json!({
            "root": record.root().to_string_lossy(),
            "streams": record.streams_folder().to_string_lossy(),
            "ignore": record.ignore_path().to_string_lossy(),
        }))),
        _ => bail!(InvalidArgument, "no call is named {name}"),
    }
}

/// [`Record::import`] with JSON options and a JSON report.
pub fn call_import(
    record: &Record,
    file: &[u8],
    input: &str,
    progress: &Progress,
) -> Result<String> {
    reply(record.import(file, &options(input)?, progress))
}

/// The transcript of `thread` as bytes.
pub fn call_restore(
    record: &Record,
    thread: &str,
    input: &str,
    progress: &Progress,
) -> Result<Vec<u8>> {
    let mut transcript = Vec::new();
    record.restore(thread, &options(input)?, &mut transcript, progress).map(|_| transcript)
}

/// Each turn of a thread, or each line of a stream, as JSON text.
pub fn call_iterate(
    record: &Record,
    name: &str,
    subject: &str,
    progress: &Progress,
) -> Result<Turns> {
    if name == "read_stream" {
        return Ok(Box::new(record.read_stream(subject)?));
    }
    let thread = record.thread(subject, turnrecord_store::Order::Time, progress)?;
    // What is sound comes first, and then the reason why it may not be all.
    let damage =
        thread.problems.first().map(|problem| Err(error!(CorruptJournal, "{}", problem.message)));
    Ok(Box::new(thread.map(reply).chain(damage)))
}

pub type Turns = Box<dyn Iterator<Item = Result<String>> + Send>;

/// The items of a JSON array, each parsed on its own so that a bad one spoils no other.
pub fn parse_each<'t>(array: &'t str, progress: &Progress) -> Result<Vec<Result<Json<'t>>>> {
    progress.map(&rows::items(array)?, |item| Json::parse(item))
}

/// The report on each of `turns`, on all cores.
pub fn verify_turns(turns: &[Result<Json<'_>>], progress: &Progress) -> Result<String> {
    progress.begin("verify", turns.len() as u64);
    reply(progress.map(turns, |turn| {
        turn.as_ref().map_or_else(|error| Verification::unreadable(error.clone()), verify_turn)
    }))
}

/// The status of each of `rows`, on all cores. One that cannot be read has failed.
pub fn verification_statuses(rows: &[Result<Json<'_>>], progress: &Progress) -> Result<String> {
    progress.begin("verify", rows.len() as u64);
    reply(progress.map(rows, |row| aweb::row_verdict(row.as_ref().unwrap_or(&Json::Null)).status))
}
