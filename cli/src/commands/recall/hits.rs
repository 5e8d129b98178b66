//! Searches, and prints the hits.

use indexmap::IndexMap;
use serde::Serialize;
use turnrecord_core::harness::Content;
use turnrecord_core::{Kind, Result, Turn};
use turnrecord_store::{Around, Choices, FindOptions, Found, Hit, SearchOptions, ShortThreads};

use super::conversation::Heading;
use super::{Turns, around, no_matches};
use crate::commands::find;
use crate::console::{Console, DIM, HEADING, warn_all, with_progress};
use crate::{Context, Exit, args};

const CLOSEST_SESSIONS: usize = 3;
const CONTEXT_CHARS: usize = 200;

pub fn search(args: &args::Recall, context: &mut Context) -> Result<Exit> {
    let names = context.short_threads()?;
    let Context { record, console, json, .. } = context;
    let (query, filters) = (args.query.join(" "), &args.filters);
    let options = SearchOptions {
        stream: args.stream.clone(),
        to: filters.to.clone(),
        kind: filters.kind.clone(),
        thread: args.thread.clone(),
        from: filters.from.clone(),
        role: Choices::given(&filters.role),
        source: Choices::given(&filters.source),
        since: filters.since.clone(),
        before: filters.before.clone(),
        cwd: filters.cwd.clone(),
        limit: args.limit,
        sort: filters.sort(),
    };
    let found = with_progress(|progress| record.search(&query, &options, progress))?;
    warn_all(&found.problems);
    let with_context = |hit: Hit| {
        Ok((around(record, hit.thread.as_deref(), hit.id, args.context.unwrap_or(0))?, hit))
    };
    let hits = found.hits.into_iter().map(with_context).collect::<Result<Vec<_>>>()?;

    if *json {
        #[derive(Serialize)]
        struct Shown<T> {
            #[serde(flatten)]
            hit: Hit,
            #[serde(skip_serializing_if = "Option::is_none")]
            before: Option<T>,
            #[serde(skip_serializing_if = "Option::is_none")]
            after: Option<T>,
        }
        let turns = |turns: Vec<Turn<'static>>| {
            args.context.map(|_| Turns::new(record, turns.into_iter().map(Ok), false))
        };
        let shown = hits.into_iter().map(|(around, hit)| Shown {
            hit,
            before: turns(around.before),
            after: turns(around.after),
        });
        console.json(&shown.collect::<Vec<_>>())?;
    } else if hits.is_empty() {
        let exit = no_matches();
        if console.is_terminal() {
            print_closest(&query, args, context)?;
        }
        return Ok(exit);
    } else if console.is_terminal() {
        print_grouped(&hits, &names, console)?;
    } else {
        for (around, hit) in &hits {
            heading(hit).print_piped(console)?;
            print_snippet(hit, around, console)?;
            console.line(format_args!("    {}", hit.id))?;
        }
    }
    Ok(Exit::Success)
}

fn print_closest(query: &str, args: &args::Recall, context: &mut Context) -> Result<()> {
    let options = FindOptions {
        stream: args.stream.clone(),
        thread: args.thread.clone(),
        limit: Some(CLOSEST_SESSIONS),
        ..find::options_of(&args.filters)
    };
    // The search has named any damage, and a query that is too much for `find` has no closest.
    let found = with_progress(|progress| context.record.find(query, &options, progress))
        .unwrap_or_default();
    if found.total > 0 {
        context.console.line("The closest sessions, by `turn-record find`:")?;
        find::print(&Found { total: found.sessions.len(), ..found }, context)?;
    }
    Ok(())
}

fn heading(hit: &Hit) -> Heading<'_> {
    let (to, thread) = (hit.to_name.as_deref(), hit.thread.as_deref());
    Heading {
        id: hit.id,
        ts: &hit.ts,
        kind: &hit.kind,
        from: &hit.from_name,
        to,
        thread,
        loc: &hit.loc,
        status: hit.status,
    }
}

/// Threads come in the order of their best hit.
fn print_grouped(
    hits: &[(Around, Hit)],
    names: &ShortThreads,
    console: &mut Console,
) -> Result<()> {
    let mut threads = IndexMap::<&str, Vec<_>>::new();
    for found @ (_, hit) in hits {
        threads
            .entry(hit.thread.as_deref().unwrap_or(hit.stream.as_str()))
            .or_default()
            .push(found);
    }
    for (thread, hits) in threads {
        let (_, first) = hits[0];
        let name = names.short_thread(thread);
        console.wrapped("", &[(HEADING, &name), (DIM, "  "), (DIM, &first.source)])?;
        for (around, hit) in hits {
            heading(hit).print_for_people("  ", &hit.role, false, console)?;
            print_snippet(hit, around, console)?;
        }
        console.line("")?;
    }
    Ok(())
}

fn print_snippet(hit: &Hit, around: &Around, console: &mut Console) -> Result<()> {
    around.before.iter().try_for_each(|turn| print_context(turn, console))?;
    console.wrapped("    ", &find::highlighted(&hit.snip, &hit.highlights))?;
    around.after.iter().try_for_each(|turn| print_context(turn, console))
}

fn print_context(turn: &Turn<'_>, console: &mut Console) -> Result<()> {
    for part in Content::of(turn.json()).parts() {
        let speaker = if turn.kind() == Kind::Session { part.role.name() } else { turn.from() };
        console.fitted(&[(
            DIM,
            &format!(
                "    | {speaker}: {}",
                turnrecord_core::conversation::excerpt(&part.text, CONTEXT_CHARS)
            ),
        )])?;
    }
    Ok(())
}
