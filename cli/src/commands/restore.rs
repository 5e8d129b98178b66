//! `restore`.

use turnrecord_core::{Result, bail};
use turnrecord_store::{Destination, Progress, Restored};

use super::sessions::other_versions;
use crate::console::{Console, counted, shell_command, warn, warn_all, with_progress};
use crate::{Context, Exit, args};

pub fn run(args: &args::Restore, context: &mut Context) -> Result<Exit> {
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
    let restore = |progress: &Progress| {
        record.restore(&args.thread, args.stream.as_deref(), destination, progress)
    };
    let report = if to_file { with_progress(restore) } else { restore(&Progress::default()) }?;
    if report.forgotten > 0 {
        warn(format_args!("left out {}", counted(report.forgotten, "forgotten line")));
    }
    report.notes.iter().for_each(warn);
    other_versions(&report.stream, &report.other_versions).into_iter().for_each(warn);
    context.report(&report, print_restored)?;
    Ok(Exit::success_if(warn_all(&report.problems)))
}

fn print_restored(report: &Restored, console: &mut Console) -> Result<()> {
    report.paths.iter().try_for_each(|path| console.line(format_args!("wrote {path}")))?;
    let (Some(folder), Some(resume)) = (&report.cwd, &report.resume) else { return Ok(()) };
    let (enter, resume) =
        (shell_command(["cd", folder])?, shell_command(resume.iter().map(String::as_str))?);
    console.line(format_args!("resume with: {enter} && {resume}"))
}
