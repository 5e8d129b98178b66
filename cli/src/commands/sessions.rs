//! `sessions` and `restore`.

use std::path::Path;

use turnrecord_core::search::excerpt;
use turnrecord_core::{Result, StreamId, bail};
use turnrecord_store::{
    Destination, Progress, Restored, SessionList, SessionOptions, SessionSummary,
};

use crate::console::{
    Console, DIM, HEADING, PLAIN, counted, local_time, shell_command, warn, warn_all, with_progress,
};
use crate::{Context, Exit, args};

const TITLE_CHARS: usize = 96;

pub fn list(args: &args::Sessions, context: &mut Context) -> Result<Exit> {
    let options =
        SessionOptions { since: args.since.clone(), cwd: args.cwd.clone(), limit: args.limit };
    let SessionList { sessions, problems } =
        with_progress(|progress| context.record.sessions(&options, progress))?;
    warn_all(&problems);
    if sessions.is_empty() && !context.json {
        warn("no sessions");
        return Ok(Exit::Failure);
    }
    let home = context.record.settings().environment().home().ok();
    context.report(&sessions, |sessions, console| {
        sessions.iter().try_for_each(|session| print(session, home.as_deref(), console))
    })?;
    Ok(Exit::Success)
}

fn print(session: &SessionSummary, home: Option<&Path>, console: &mut Console) -> Result<()> {
    let folder = session.cwd.as_deref().unwrap_or("-");
    let in_home = home.and_then(|home| Path::new(folder).strip_prefix(home).ok());
    let folder =
        in_home.map_or(folder.to_owned(), |rest| Path::new("~").join(rest).display().to_string());
    let subagents = match session.subagents.len() {
        0 => String::new(),
        count => format!(" + {}", counted(count, "subagent")),
    };
    let facts = format!(
        "{}  {:<5}  {folder}  {}{subagents}",
        local_time(session.last_ts),
        session.source,
        counted(session.turns, "turn")
    );
    console.styled(&[(HEADING, &facts), (PLAIN, "  "), (DIM, &session.thread)])?;
    let title = session.title.as_deref().unwrap_or("(no prompt)");
    console.line(format_args!("    {}", excerpt(title, TITLE_CHARS)))?;
    match other_versions(&session.stream, &session.other_versions) {
        Some(versions) => console.styled(&[(DIM, "    "), (DIM, &versions)]),
        None => Ok(()),
    }
}

/// Names the versions of a session that differ from `stream`, if there are any.
pub fn other_versions(stream: &StreamId, others: &[StreamId]) -> Option<String> {
    let others: Vec<_> = others.iter().map(StreamId::as_str).collect();
    (!others.is_empty())
        .then(|| format!("version {stream}; --stream selects another: {}", others.join(", ")))
}

pub fn restore(args: &args::Restore, context: &mut Context) -> Result<Exit> {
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
