//! `find`.

use std::ops::Range;

use anstyle::Style;
use turnrecord_core::Result;
use turnrecord_core::harness::Session;
use turnrecord_core::keys::Status;
use turnrecord_core::search::Question;
use turnrecord_store::{Choices, FindOptions, Found, FoundHit, FoundSession, ShortThreads};

use super::sessions::{end_of, from_home};
use crate::console::{
    Console, DIM, HEADING, MATCH, PLAIN, SPEAKER, columns, local_time, shell_command, short_id,
    warn, warn_all, with_progress,
};
use crate::{Context, Exit, args, asking};

pub fn run(args: &args::Find, context: &mut Context) -> Result<Exit> {
    let options = FindOptions {
        stream: args.stream.clone(),
        thread: args.thread.clone(),
        file: args.file.clone(),
        exclude: args.exclude.clone(),
        limit: args.limit,
        reveal: args.reveal,
        ..options_of(&args.filters)
    };
    let question = args.question.join(" ");
    let found = ask(&question, &options, context)?;
    if context.json {
        return context.console.json(&found).map(|()| Exit::Success);
    }
    if found.total == 0 {
        if let Some(project) = &options.cwd {
            let alone = FindOptions { cwd: options.cwd.clone(), ..FindOptions::default() };
            if with_progress(|progress| context.record.find("", &alone, progress))?.total == 0 {
                let why = format!("no session worked in {}", project.display());
                return Ok(context.found_nothing(&why));
            }
        }
        let is_strict = Question::parse(&question)?.is_strict();
        let why = if is_strict { "; quotes, AND, OR and NOT are strict" } else { "" };
        return Ok(context.found_nothing(&format!("nothing in the record fits that{why}")));
    }
    print(&found, context).map(|()| Exit::Success)
}

pub fn options_of(filters: &args::SearchFilters) -> FindOptions {
    FindOptions {
        kind: filters.kind.clone(),
        from: filters.from.clone(),
        to: filters.to.clone(),
        role: Choices::given(&filters.role),
        source: Choices::given(&filters.source),
        since: filters.since.clone(),
        before: filters.before.clone(),
        cwd: filters.cwd.clone(),
        sort: filters.sort(),
        ..FindOptions::default()
    }
}

/// What fits `question`. Damage is named on the way.
pub fn ask(question: &str, options: &FindOptions, context: &Context) -> Result<Found> {
    let mut options = options.clone();
    if options.thread.is_none() && options.stream.is_none() {
        options.exclude.extend(asking_sessions(context)?);
    }
    let found = with_progress(|progress| context.record.find(question, &options, progress))?;
    warn_all(&found.problems);
    Ok(found)
}

/// The sessions of the agent that runs this command, as far as they are captured.
fn asking_sessions(context: &Context) -> Result<Vec<String>> {
    let mut captured = Vec::new();
    for thread in asking::through_a_shell(context.record.settings().environment()) {
        if !context.record.session_streams(&thread)?.is_empty() {
            warn(format_args!("{thread} is asking, and is left out; --thread searches it"));
            captured.push(thread);
        }
    }
    Ok(captured)
}

pub fn print(found: &Found, context: &mut Context) -> Result<()> {
    let (names, home) =
        (context.short_threads()?, context.record.settings().environment().home().ok());
    let console = &mut context.console;
    if found.weak {
        console.line("nothing fits well; these are the closest")?;
    }
    if !found.respelt.is_empty() {
        let lead = "not in the record, so words like them were taken: ";
        console.wrapped("", &[(DIM, lead), (PLAIN, &found.respelt.join(", "))])?;
    }
    if found.weak || !found.respelt.is_empty() {
        console.line("")?;
    }
    for session in &found.sessions {
        let name = name_of(session, &names);
        let title = session.title.as_deref().unwrap_or("(no prompt)");
        console.fitted(&[(HEADING, &name), (PLAIN, "  "), (PLAIN.bold(), title)])?;
        let facts = format!("    {}  {}  ", local_time(session.ts), session.source);
        let folder = from_home(session.cwd.as_deref().unwrap_or_default(), home.as_deref());
        let room =
            console.width().map_or(usize::MAX / 4, |width| width.saturating_sub(columns(&facts)));
        console.fitted(&[(DIM, format!("{facts}{}", end_of(&folder, room)).trim_end())])?;
        session.hits.iter().try_for_each(|hit| print_hit(hit, console))?;
        if !session.missing.is_empty() {
            console.wrapped("    ", &[(DIM, "missing: "), (DIM, &session.missing.join(", "))])?;
        }
        console.line("")?;
    }
    let more = found.total - found.sessions.len();
    if more > 0 {
        console.line(format_args!("{more} more; --limit {} shows all", found.total))?;
    }
    found.sessions.first().map_or(Ok(()), |best| print_next_steps(best, &names, console))
}

/// A message with no thread goes by its id.
fn name_of(session: &FoundSession, names: &ShortThreads) -> String {
    match (&session.thread, session.hits.first()) {
        (Some(thread), _) => names.short_thread(thread),
        (None, hit) => hit.map(|hit| short_id(hit.id)).unwrap_or_default(),
    }
}

fn print_hit(hit: &FoundHit, console: &mut Console) -> Result<()> {
    let speaker = format!("{}: ", hit.from_name.as_ref().unwrap_or(&hit.role));
    let warning = if hit.status == Some(Status::Failed) { "[signature failed] " } else { "" };
    let pieces =
        [vec![(SPEAKER, &*speaker), (MATCH, warning)], highlighted(&hit.snip, &hit.highlights)];
    console.wrapped("    ", &pieces.concat())
}

/// `snippet` in pieces, those that matched with a style of their own.
pub fn highlighted<'s>(snippet: &'s str, highlights: &[Range<usize>]) -> Vec<(Style, &'s str)> {
    let (mut pieces, mut written) = (Vec::new(), 0);
    for marked in highlights {
        pieces
            .extend([(PLAIN, &snippet[written..marked.start]), (MATCH, &snippet[marked.clone()])]);
        written = marked.end;
    }
    pieces.push((PLAIN, &snippet[written..]));
    pieces
}

fn print_next_steps(
    best: &FoundSession,
    names: &ShortThreads,
    console: &mut Console,
) -> Result<()> {
    let name = name_of(best, names);
    let mut suggest = |lead: &str, words: &[&str]| {
        console.command(lead, &shell_command([&["turn-record"], words].concat())?)
    };
    let Some(thread) = &best.thread else {
        return suggest("read it:    ", &["show", "--around", &name]);
    };
    // Anyone can name a thread of mail, and it must not pass for an option.
    let dashes = if name.starts_with('-') { &["--"][..] } else { &[] };
    suggest("read it:    ", &[&["show"], dashes, &[&name]].concat())?;
    if let Some(hit) = best.hits.first() {
        suggest("at the hit: ", &["show", "--around", &short_id(hit.id)])?;
    }
    if Session::from_thread(thread).is_some() {
        suggest("go on:      ", &["resume", &name])?;
    }
    Ok(())
}
