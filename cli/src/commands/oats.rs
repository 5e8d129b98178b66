//! The modes of `capture` that oats calls. They report, and fail, in the forms that oats reads.

use std::ffi::OsString;
use std::path::Path;

use serde::Serialize;
use turnrecord::compat::oats_failure::{Cause, Failure};
use turnrecord::compat::oats_file::FileRequest;
use turnrecord::compat::oats_home::{HomeRoots, HomeStatus, capture_home};
use turnrecord::compat::{oats_health, oats_recovery};
use turnrecord_core::Result;
use turnrecord_store::CaptureOptions;

use crate::console::{Console, counted, warn, with_progress};
use crate::{Context, Exit, args};

/// Two reports, printed as one object.
#[derive(Serialize)]
struct Joined<A, B> {
    #[serde(flatten)]
    first: A,
    #[serde(flatten)]
    second: B,
}

pub fn home(
    home: &Path,
    roots: HomeRoots,
    args: &args::Capture,
    context: &mut Context,
) -> Result<Exit> {
    let report = with_progress(|progress| {
        capture_home(&context.record, home, roots, args.no_index, progress)
    });
    report.error.iter().flat_map(|error| error.lines()).for_each(warn);
    context.console.json(&report)?;
    Ok(Exit::success_if(report.status != HomeStatus::Failed))
}

pub fn file(
    path: &Path,
    format: Option<&str>,
    home: Option<&Path>,
    args: &args::Capture,
    context: &mut Context,
) -> Result<Exit> {
    let request = match FileRequest::new(&context.record, path, format, home) {
        Ok(request) => request,
        Err(failure) => return fail(&failure, &failure, context),
    };
    let receipt =
        match with_progress(|progress| request.capture(&context.record, args.no_index, progress)) {
            Ok(receipt) => receipt,
            Err(failure) => {
                return fail(&failure, &Joined { first: &request, second: &failure }, context);
            }
        };
    context.report(&Joined { first: &request, second: &receipt }, |_, console| {
        console.line(format_args!(
            "capture --file: {}, {} ({} new) in {}, sha256 {}",
            receipt.status.name(),
            counted(receipt.turns, "turn"),
            receipt.appended,
            receipt.stream,
            receipt.sha256
        ))
    })?;
    Ok(Exit::Success)
}

/// A warning is an answer too, so it exits 0.
pub fn health(context: &mut Context) -> Result<Exit> {
    context.report(&oats_health::health(&context.record), |health, console| {
        console.line(format_args!("capture: {}", health.status))?;
        for row in &health.rows {
            console.line(format_args!("{}: {}", row.code, row.message))?;
        }
        for file in &health.backlog.set_aside {
            console.line(format_args!("{}: {}", file.source, file.message))?;
        }
        match health.backlog.set_aside_count - health.backlog.set_aside.len() {
            0 => Ok(()),
            more => console.line(format_args!("and {more} more, which --status lists")),
        }
    })?;
    Ok(Exit::Success)
}

pub fn reset_cursors(
    source: Option<&str>,
    args: &args::Capture,
    context: &mut Context,
) -> Result<Exit> {
    let outcome =
        with_progress(|progress| oats_recovery::reset_cursors(&context.record, source, progress));
    finish(outcome, args, context, |reset| {
        format!("the next pass compares in full the files of {}", reset.sources.join(", "))
    })
}

pub fn retry_set_aside(
    options: &CaptureOptions,
    args: &args::Capture,
    context: &mut Context,
) -> Result<Exit> {
    let outcome = with_progress(|progress| {
        oats_recovery::retry_set_aside(&context.record, options, progress)
    });
    finish(outcome, args, context, |retried| {
        format!("no file failed, and the pass added {}", counted(retried.appended, "turn"))
    })
}

pub fn wrong_usage(message: &str, context: &mut Context) -> Result<Exit> {
    let failure = Failure::new(Cause::Usage, message);
    fail(&failure, &failure, context)
}

/// oats reads JSON even from a `capture --json` whose flags do not parse.
pub fn report_unparsed(message: &clap::Error, arguments: &[OsString]) {
    let has = |word: &str| arguments.iter().any(|argument| argument == word);
    let is_capture = arguments.get(1).is_some_and(|command| command == "capture");
    if is_capture
        && has("--json")
        && let Ok(mut console) = Console::new(Default::default())
    {
        let text = message.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let _ = console.json(&Failure::new(Cause::Usage, cause));
    }
}

fn finish<R: Serialize>(
    outcome: Result<R, Failure>,
    args: &args::Capture,
    context: &mut Context,
    as_text: impl FnOnce(&R) -> String,
) -> Result<Exit> {
    match outcome {
        Ok(_) if args.quiet && !context.json => {}
        Ok(report) => context.report(&report, |report, console| console.line(as_text(report)))?,
        Err(failure) => return fail(&failure, &failure, context),
    }
    Ok(Exit::Success)
}

fn fail(failure: &Failure, as_json: &impl Serialize, context: &mut Context) -> Result<Exit> {
    failure.message.lines().for_each(warn);
    context.report(as_json, |_, _| Ok(()))?;
    Ok(if failure.cause == Cause::Usage { Exit::Usage } else { Exit::Failure })
}
