//! `sessions`.

use std::path::Path;

use turnrecord_core::conversation::excerpt;
use turnrecord_core::{Result, StreamId};
use turnrecord_store::{Choices, SessionList, SessionOptions, SessionSummary};

use crate::console::{
    Console, DIM, HEADING, MATCH, PLAIN, columns, counted, local_time, warn_all, with_progress,
};
use crate::{Context, Exit, args};

const TITLE_CHARS: usize = 96;
const ONLY_IN_RECORD: &str = "  only in the record";
/// A warm-up is the harness's greeting and the answer to it.
const WARM_UP_TURNS: u64 = 2;
/// A folder is not cut shorter than this.
const NARROWEST_FOLDER: usize = 16;

pub fn list(args: &args::Sessions, context: &mut Context) -> Result<Exit> {
    let options = SessionOptions {
        since: args.filters.since.clone(),
        before: args.filters.before.clone(),
        source: Choices::given(&args.filters.source),
        cwd: args.filters.cwd.clone(),
        limit: args.limit,
        within: None,
    };
    let SessionList { sessions, problems } =
        with_progress(|progress| context.record.sessions(&options, progress))?;
    warn_all(&problems);
    if sessions.is_empty() && !context.json {
        return Ok(context.found_nothing("no sessions"));
    }
    let (home, names) =
        (context.record.settings().environment().home().ok(), context.short_threads()?);
    context.console.page();
    context.report(&sessions, |sessions, console| {
        // On a terminal they would crowd out the sessions that someone has worked in.
        let folds = console.is_terminal() && !sessions.iter().all(is_warm_up);
        let (folded, listed): (Vec<_>, Vec<_>) =
            sessions.iter().partition(|session| folds && is_warm_up(session));
        for session in listed {
            let folder = from_home(session.cwd.as_deref().unwrap_or("-"), home.as_deref());
            match console.width() {
                Some(width) => print_to_fit(
                    session,
                    (&names.short_thread(&session.thread), &folder),
                    width,
                    console,
                ),
                None => print(session, &folder, console),
            }?;
            if let Some(versions) = other_versions(&session.stream, &session.other_versions) {
                console.wrapped("    ", &[(DIM, &versions)])?;
            }
        }
        if !folded.is_empty() {
            let count = counted(folded.len(), "warm-up");
            console
                .wrapped("", &[(DIM, &format!("and {count} of subagents; --json lists all"))])?;
        }
        Ok(())
    })?;
    Ok(Exit::Success)
}

/// `folder` with `~` for `home`.
pub fn from_home(folder: &str, home: Option<&Path>) -> String {
    let rest = home.and_then(|home| Path::new(folder).strip_prefix(home).ok());
    rest.map_or(folder.to_owned(), |rest| {
        Path::new("~").join(rest).components().as_path().display().to_string()
    })
}

/// The end of `folder` in `width` columns, since that tells projects apart.
pub fn end_of(folder: &str, width: usize) -> String {
    if columns(folder) <= width {
        return folder.to_owned();
    }
    let start = folder.floor_char_boundary(folder.len().saturating_sub(4 * width));
    let mut ends = folder[start..]
        .char_indices()
        .map(|(at, _)| &folder[start + at..])
        .filter(|end| columns(end) < width);
    let longest = ends.clone().next().unwrap_or_default();
    format!("…{}", ends.find(|end| end.starts_with('/')).unwrap_or(longest))
}

fn prompts_of(session: &SessionSummary) -> String {
    let prompts =
        if session.is_subagent { "subagent".into() } else { counted(session.prompts, "prompt") };
    match session.subagents.len() {
        0 => prompts,
        count => format!("{prompts} + {}", counted(count, "subagent")),
    }
}

/// Claude Code starts subagents that it gives no task, even for a session that it never saves.
fn is_warm_up(session: &SessionSummary) -> bool {
    session.is_subagent
        && session.source == "cc"
        && session.prompts == 0
        && session.title.is_none()
        && session.turns <= WARM_UP_TURNS
}

fn title_of(session: &SessionSummary) -> &str {
    let none = if is_warm_up(session) { "(a subagent's warm-up)" } else { "(no prompt)" };
    session.title.as_deref().unwrap_or(none)
}

fn print(session: &SessionSummary, folder: &str, console: &mut Console) -> Result<()> {
    let SessionSummary { source, machine, thread, .. } = session;
    let (time, turns) = (local_time(session.last_ts), counted(session.turns, "turn"));
    let mark = if session.only_in_record { ONLY_IN_RECORD } else { "" };
    let facts =
        format!("{time}  {source:<5}  {folder}  {turns}, {}  {machine}{mark}", prompts_of(session));
    console.styled(&[(HEADING, &facts), (PLAIN, "  "), (DIM, thread)])?;
    console.line(format_args!("    {}", excerpt(title_of(session), TITLE_CHARS)))
}

fn print_to_fit(
    session: &SessionSummary,
    (name, folder): (&str, &str),
    width: usize,
    console: &mut Console,
) -> Result<()> {
    let mark = if session.only_in_record { ONLY_IN_RECORD } else { "" };
    let room = width.saturating_sub(columns(name) + 2 + mark.len());
    let title = crate::console::cut(title_of(session), room);
    console.fitted(&[(HEADING, name), (PLAIN, "  "), (PLAIN, &title), (MATCH, mark)])?;
    let before = format!("    {}  {}  ", local_time(session.last_ts), session.source);
    let after = format!("  {}  {}", prompts_of(session), session.machine);
    let room = width.saturating_sub(columns(&before) + columns(&after)).max(NARROWEST_FOLDER);
    console.fitted(&[(DIM, &before), (DIM, &end_of(folder, room)), (DIM, &after)])
}

/// Names the versions of a session that differ from `stream`, if there are any.
pub fn other_versions(stream: &StreamId, others: &[StreamId]) -> Option<String> {
    let others: Vec<_> = others.iter().map(StreamId::as_str).collect();
    (!others.is_empty())
        .then(|| format!("version {stream}; --stream selects another: {}", others.join(", ")))
}
