//! `sessions`.

use std::path::Path;

use turnrecord_core::search::excerpt;
use turnrecord_core::{Result, StreamId};
use turnrecord_store::{SessionList, SessionOptions, SessionSummary};

use crate::console::{
    Console, DIM, HEADING, PLAIN, counted, local_time, warn, warn_all, with_progress,
};
use crate::{Context, Exit, args};

const TITLE_CHARS: usize = 96;

pub fn list(args: &args::Sessions, context: &mut Context) -> Result<Exit> {
    let options = SessionOptions {
        since: args.since.clone(),
        cwd: args.cwd.clone(),
        limit: args.limit,
        ..Default::default()
    };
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
