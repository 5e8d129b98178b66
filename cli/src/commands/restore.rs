//! `restore`.

use turnrecord_core::{Result, bail};
use turnrecord_store::{Destination, MissingOptions, Progress, Restored};

use super::sessions::other_versions;
use crate::console::{Console, counted, shell_command, warn, warn_all, with_progress};
use crate::{Context, Exit, args};

pub fn run(args: &args::Restore, context: &mut Context) -> Result<Exit> {
    let Some(thread) = &args.thread else { return put_back_missing(args.dry_run, context) };
    let to_file = args.to_harness || args.output.is_some();
    if context.json && !to_file {
        bail!(
            InvalidArgument,
            "--json needs --output or --to-harness, since the transcript would share its output"
        );
    }
    let Context { record, console, .. } = context;
    let destination = match &args.output {
        Some(path) => Destination::File(path.clone()),
        None if args.to_harness => Destination::Harness { cwd: args.cwd.clone() },
        None => Destination::Writer(console),
    };
    let restore =
        |progress: &Progress| record.restore(thread, args.stream.as_deref(), destination, progress);
    let report = if to_file { with_progress(restore) } else { restore(&Progress::default()) }?;
    warn_forgotten(report.forgotten);
    report.notes.iter().for_each(warn);
    warn_set_aside(&report.set_aside);
    other_versions(&report.stream, &report.other_versions).into_iter().for_each(warn);
    context.report(&report, print_restored)?;
    Ok(Exit::success_if(warn_all(&report.problems)))
}

fn print_restored(report: &Restored, console: &mut Console) -> Result<()> {
    report.paths.iter().try_for_each(|path| console.line(format_args!("wrote {path}")))?;
    if let ([], [path, ..], []) = (&report.paths[..], &report.present[..], &report.problems[..]) {
        console.line(format_args!("nothing to write: it is all in {path}"))?;
    }
    let Some(words) = &report.resume else { return Ok(()) };
    let command = command_in(report.cwd.as_deref().unwrap_or("."), words)?;
    console.command("resume with: ", &command)
}

fn put_back_missing(dry_run: bool, context: &mut Context) -> Result<Exit> {
    let options = MissingOptions { dry_run };
    let report = with_progress(|progress| context.record.restore_missing(&options, progress))?;
    warn_forgotten(report.forgotten);
    report.notes.iter().for_each(warn);
    context.report(&report, |report, console| {
        let (wrote, put) = if dry_run { ("would write", "would put") } else { ("wrote", "put") };
        report.paths.iter().try_for_each(|path| console.line(format_args!("{wrote} {path}")))?;
        if report.paths.is_empty() && report.problems.is_empty() && report.notes.is_empty() {
            return console.line("the harnesses have all of this machine's sessions");
        }
        let (files, sessions) =
            (counted(report.paths.len(), "file"), counted(report.threads.len(), "session"));
        console.line(format_args!("{put} back {files} of {sessions}"))
    })?;
    Ok(Exit::success_if(warn_all(&report.problems)))
}

pub fn warn_forgotten(lines: u64) {
    if lines > 0 {
        warn(format_args!("left out {}", counted(lines, "forgotten line")));
    }
}

pub fn warn_set_aside(paths: &[String]) {
    for path in paths {
        warn(format_args!(
            "the version that was here is in the record, and its file is now {path}"
        ));
    }
}

/// The shell command that runs `words` in `folder`.
pub fn command_in(folder: &str, words: &[String]) -> Result<String> {
    // A recorded folder may be any text, and `cd` must not take it for an option.
    let folder = if folder.starts_with('-') { format!("./{folder}") } else { folder.to_owned() };
    let command = shell_command(words.iter().map(String::as_str))?;
    Ok(format!("{} && {command}", shell_command(["cd", &folder])?))
}
