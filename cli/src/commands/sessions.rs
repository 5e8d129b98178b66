//! `sessions` and `restore`.

use std::path::Path;

use turnrecord_core::search::excerpt;
use turnrecord_core::{Result, bail};
use turnrecord_store::{Progress, RestoreOptions, Restored, SessionOptions, SessionSummary};

use crate::console::{
    Console, DIM, HEADING, PLAIN, counted, local_time, shell_command, warn, with_progress,
};
use crate::{Context, Exit, args};

const TITLE_CHARS: usize = 96;

pub fn list(args: &args::Sessions, context: &mut Context) -> Result<Exit> {
    let options =
        SessionOptions { since: args.since.clone(), cwd: args.cwd.clone(), limit: args.limit };
    let sessions = with_progress(|progress| context.record.sessions(&options, progress))?;
    if sessions.is_empty() && !context.json {
        warn("no sessions");
        return Ok(Exit::Failure);
    }
    let home = context.record.environment().home().ok();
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
    console.line(format_args!("    {}", excerpt(title, TITLE_CHARS)))
}

pub fn restore(args: &args::Restore, context: &mut Context) -> Result<Exit> {
    let options = RestoreOptions {
        stream: args.stream.clone(),
        output: args.output.clone(),
        to_harness: args.to_harness,
        cwd: args.cwd.clone(),
    };
    let to_file = args.to_harness || args.output.is_some();
    if context.json && !to_file {
        bail!(
            InvalidArgument,
            "--json needs --output or --to-harness, since the transcript would share its output"
        );
    }
    let Context { record, console, .. } = context;
    let mut restore =
        |progress: &Progress| record.restore(&args.thread, &options, console, progress);
    let report = if to_file { with_progress(restore) } else { restore(&Progress::default()) }?;
    if report.forgotten > 0 {
        warn(format_args!("left out {}", counted(report.forgotten, "forgotten line")));
    }
    context.report(&report, print_restored)?;
    Ok(Exit::Success)
}

fn print_restored(report: &Restored, console: &mut Console) -> Result<()> {
    report.paths.iter().try_for_each(|path| console.line(format_args!("wrote {path}")))?;
    let (Some(folder), Some(resume)) = (&report.cwd, &report.resume) else { return Ok(()) };
    let (enter, resume) =
        (shell_command(["cd", folder])?, shell_command(resume.iter().map(String::as_str))?);
    console.line(format_args!("resume with: {enter} && {resume}"))
}
