//! `capture`.

use serde::Serialize;
use turnrecord_core::Result;
use turnrecord_store::{CaptureOptions, CaptureStatus, Captured, Progress};

use super::{hook_event, oats};
use crate::args::CaptureMode;
use crate::children::cancelled_when_input_closes;
use crate::console::{Console, counted, warn, warn_all, with_progress};
use crate::{Context, Exit, args, setup, watch};

pub fn run(args: &args::Capture, context: &mut Context) -> Result<Exit> {
    let sources = turnrecord::sources(args.sessions_only, args.aw_only)?;
    let options = CaptureOptions { sources, no_index: args.no_index, ..CaptureOptions::default() };
    let mode = match args.mode() {
        Ok(mode) => mode,
        Err(message) => return oats::wrong_usage(message, context),
    };
    let record = &context.record;
    match mode {
        CaptureMode::Pass => {
            let capture = |progress: &Progress| record.capture(&options, progress);
            let report =
                if args.quiet { capture(&Progress::default()) } else { with_progress(capture) }?;
            finish(&report, args.quiet && !context.json, context)
        }
        CaptureMode::SupervisedPass => {
            let options =
                CaptureOptions { is_unattended: true, changed: args.changed.clone(), ..options };
            let report = record.capture(&options, &cancelled_when_input_closes(|| ()))?;
            finish(&report, args.quiet || report.appended == 0, context)
        }
        CaptureMode::Hook => {
            let changed = Vec::from_iter(hook_event::changed_transcript());
            let options = CaptureOptions { changed, ..options };
            let report = record.request_capture(&options, &Progress::default())?;
            report.iter().flat_map(|report| &report.notices).for_each(warn);
            Ok(Exit::success_if(report.is_none_or(|report| warn_all(&report.failed))))
        }
        CaptureMode::Watch => watch::run(args, context),
        CaptureMode::Status => {
            let status = with_progress(|progress| record.status(progress))?;
            let status = Status { status, unmatched_rules: record.backlog().unmatched_rules };
            context.console.page();
            context.report(&status, print_status)?;
            Ok(Exit::success_if(warn_all(&status.status.problems)))
        }
        CaptureMode::InstallHint => setup::print_hint(context),
        CaptureMode::Home { home, roots } => oats::home(home, roots, args, context),
        CaptureMode::File { path, format, home } => oats::file(path, format, home, args, context),
        CaptureMode::Health => oats::health(context),
        CaptureMode::ResetCursors { source } => oats::reset_cursors(source, args, context),
        CaptureMode::RetrySetAside => oats::retry_set_aside(&options, args, context),
    }
}

fn finish(report: &Captured, quiet: bool, context: &mut Context) -> Result<Exit> {
    if !quiet {
        context.report(report, print_pass)?;
    }
    report.notices.iter().for_each(warn);
    let named =
        |subject: &str| report.failed.iter().any(|problem| problem.message.contains(subject));
    report
        .damaged
        .iter()
        .filter(|problem| !named(&problem.subject))
        .for_each(|problem| warn(&problem.message));
    Ok(Exit::success_if(warn_all(&report.failed)))
}

pub fn print_pass(report: &Captured, console: &mut Console) -> Result<()> {
    for (source, counts) in &report.sources {
        let notes =
            [(counts.ignored, "ignored"), (counts.held, "held until they have a timestamp")];
        let notes: String = notes
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {count} {what}"))
            .collect();
        let (files, turns) =
            (counted(counts.sessions, "transcript"), counted(counts.appended, "new turn"));
        console.line(format_args!(
            "{source}: {files}, {turns} in {}{notes}",
            counted(counts.streams, "session")
        ))?;
    }
    if report.files > 0 {
        console.line(format_args!("beside transcripts: {}", counted(report.files, "new file")))?;
    }
    for log in &report.logs {
        let sealed = if log.skipped > 0 {
            format!(", {} skipped", counted(log.skipped, "sealed or broken line"))
        } else {
            String::new()
        };
        let outcome = if log.ignored {
            "ignored".to_owned()
        } else {
            counted(log.appended, "new turn") + &sealed
        };
        console.line(format_args!("aw log {}: {outcome}", log.account))?;
    }
    if report.sources.is_empty() && report.logs.is_empty() {
        console.line("nothing new to capture")?;
    }
    Ok(())
}

#[derive(Serialize)]
struct Status {
    #[serde(flatten)]
    status: CaptureStatus,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unmatched_rules: Vec<String>,
}

fn print_status(Status { status, unmatched_rules }: &Status, console: &mut Console) -> Result<()> {
    let when = |time: Option<jiff::Timestamp>| {
        time.map_or("none recorded".to_owned(), |time| format!("{time:.0}"))
    };
    console.line(format_args!("root:  {}", status.root))?;
    console.line(format_args!("owner: {}", status.owner.as_deref().unwrap_or("unknown")))?;
    console.line(format_args!("ignore: {}", counted(status.ignore_patterns, "pattern")))?;
    for rule in unmatched_rules {
        console.line(format_args!("  matches nothing: {rule}"))?;
    }
    for root in &status.capture_roots {
        console.line(format_args!("also captures: {} ({})", root.path.display(), root.source))?;
    }
    for count in &status.streams {
        console.line(format_args!("  {}: {} turns", count.stream, count.turns))?;
    }
    status.held.iter().try_for_each(|path| console.line(format_args!("held: {path}")))?;
    status
        .failed
        .iter()
        .try_for_each(|problem| console.line(format_args!("failed: {}", problem.message)))?;
    if !status.failed.is_empty() {
        console.line(format_args!(
            "last pass: {}, with {}",
            when(status.last_pass),
            counted(status.failed.len(), "failure")
        ))?;
    }
    console.line(format_args!("last good pass: {}", when(status.last_good_pass)))
}
