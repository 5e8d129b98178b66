//! `show`.

use std::ops::Range;

use anstyle::{AnsiColor, Style};
use turnrecord_core::conversation::Conversation;
use turnrecord_core::{Result, Turn, TurnId, error, time};
use turnrecord_store::{ConversationOptions, Record};

use crate::args::Show;
use crate::console::{
    Console, DIM, HEADING, MATCH, PLAIN, SPEAKER, columns, cut, short_id, warn, warn_all,
    with_progress,
};
use crate::render::facts::with_subagents;
use crate::render::handoff::handoff;
use crate::render::selection::{self, Roles};
use crate::render::text::{self, Detail, Line, Overflow, Tone};
use crate::{Context, Exit};

const USUAL_CONTEXT: usize = 5;

pub fn run(args: &Show, context: &mut Context) -> Result<Exit> {
    let roles = Roles::given(&args.role)?;
    let (mut conversation, marked) = read(args, &roles, &context.record)?;
    if let Some(budget) = args.budget {
        context.report(&handoff(&conversation, budget)?, |handoff, console| {
            handoff.text.lines().try_for_each(|line| console.line(line))
        })?;
    } else {
        roles.keep_in(&mut conversation, marked);
        let (entries, reach) = (&conversation.events, args.context.unwrap_or(USUAL_CONTEXT));
        let window = match args.last {
            Some(count) => Some(selection::last(entries, count as usize)),
            None => marked.and_then(|id| selection::around(entries, id, reach)),
        };
        if context.json {
            window.into_iter().for_each(|window| selection::narrow(&mut conversation, window));
            context.console.json(&conversation)?;
        } else {
            print(&conversation, window, (shows_tools(args, &roles), marked), context)?;
        }
    }
    context.console.flush()?;
    Ok(Exit::success_if(warn_all(&conversation.problems)))
}

fn shows_tools(args: &Show, roles: &Roles) -> bool {
    args.tools || roles.names("tool_result")
}

/// The conversation to show and, for `--around`, the turn to point out in it.
fn read(args: &Show, roles: &Roles, record: &Record) -> Result<(Conversation, Option<TurnId>)> {
    let options = ConversationOptions {
        stream: args.stream.clone(),
        reveal: args.reveal,
        instructions: roles.names("instructions") || args.around.is_some(),
        whole_outputs: shows_tools(args, roles) || args.around.is_some(),
        holding: args.around.clone(),
    };
    let load = |thread: &str| with_progress(|it| record.conversation(thread, &options, it));
    let Some(id) = &args.around else {
        return Ok((load(args.thread.as_deref().unwrap_or_default())?, None));
    };
    let found = with_progress(|progress| record.get(id, progress))?;
    warn_all(&found.problems);
    let turn = found.turn?;
    let Some(own_thread) = turn.thread() else {
        let alone = load("")?;
        return match &args.thread {
            Some(thread) => Err(error!(NotFound, "{id} is not in {thread}, but in no thread")),
            None if alone.events.is_empty() => {
                Err(error!(NotFound, "{id} is in no thread, and has no text"))
            }
            None => Ok((alone, Some(turn.id()))),
        };
    };
    let mut conversation = load(args.thread.as_deref().unwrap_or(own_thread))?;
    let id_in = |it: &Conversation| it.holding.as_ref().map_or(turn.id(), |holding| holding.id);
    let holds = |it: &&Conversation| it.events.iter().any(|entry| entry.is_in_turn(id_in(it)));
    if let Some(holder) = with_subagents(&conversation).into_iter().find(holds) {
        let problems = conversation.problems.clone();
        return Ok((Conversation { problems, ..holder.clone() }, Some(id_in(holder))));
    }
    // The turn may be in a subagent, or in a transcript that continues the thread.
    if own_thread != conversation.thread {
        let own = load(own_thread)?;
        if !with_subagents(&conversation).iter().any(|each| each.thread == own.thread) {
            let thread = &conversation.thread;
            return Err(error!(NotFound, "{id} is not in {thread}, but in {own_thread}"));
        }
        conversation = own;
    }
    let nearest = nearest_in_time(&conversation, &turn, roles);
    warn(format_args!(
        "{} has no entry of its own here, so what is nearest in time is marked",
        short_id(turn.id())
    ));
    Ok((conversation, nearest))
}

fn nearest_in_time(conversation: &Conversation, turn: &Turn<'_>, roles: &Roles) -> Option<TurnId> {
    let instant = time::instant(turn.ts()).unwrap_or_default();
    let entries = conversation.events.iter().filter(|entry| roles.admits(entry));
    let distance =
        |ts: Option<jiff::Timestamp>| ts.unwrap_or_default().duration_since(instant).abs();
    entries.min_by_key(|entry| distance(entry.ts)).map(|entry| entry.id)
}

fn print(
    conversation: &Conversation,
    window: Option<Range<usize>>,
    (tools, marked): (bool, Option<TurnId>),
    context: &mut Context,
) -> Result<()> {
    let has_subagents = !conversation.subagents.is_empty();
    let names = if has_subagents { context.short_threads()? } else { Default::default() };
    let (console, entries) = (&mut context.console, &conversation.events);
    let shown = window.clone().unwrap_or(0..entries.len());
    console.page();
    print_lines(&text::header(conversation), console)?;
    print_lines(&text::gap(shown.start, "earlier"), console)?;
    let mut previous = None;
    for entry in &entries[shown.clone()] {
        let is_marked = marked.is_some_and(|id| entry.is_in_turn(id));
        let detail = Detail { tools: tools || is_marked, is_marked };
        print_lines(&text::entry(conversation, (previous, entry), detail, &names), console)?;
        previous = Some(entry);
        if console.is_closed() {
            break;
        }
    }
    print_lines(&text::gap(entries.len() - shown.end, "later"), console)?;
    if window.is_none() {
        print_lines(&text::other_subagents(conversation, &names), console)?;
    }
    Ok(())
}

fn print_lines(lines: &[Line], console: &mut Console) -> Result<()> {
    lines.iter().try_for_each(|line| {
        let mut pieces: Vec<_> =
            line.pieces.iter().map(|(tone, text)| (style_of(*tone), text.as_str())).collect();
        match (line.overflow, console.width()) {
            (Overflow::Wrap, Some(_)) => console.wrapped(pieces[0].1, &pieces[1..]),
            (Overflow::Cut(position), Some(width)) => {
                let all: usize = pieces.iter().map(|(_, text)| columns(text)).sum();
                let text = pieces[position].1;
                let room = width.saturating_sub(all - columns(text));
                // A lone ellipsis would stick to the piece before it, which may be a command.
                let shortened = cut(text, if room < "  (…".chars().count() { 0 } else { room });
                pieces[position].1 = &shortened;
                console.styled(&pieces)
            }
            _ => console.styled(&pieces),
        }
    })
}

fn style_of(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Quiet => DIM,
        Tone::Title => HEADING,
        Tone::User => AnsiColor::Blue.on_default().bold(),
        Tone::Speaker => SPEAKER,
        Tone::Added => AnsiColor::Green.on_default(),
        Tone::Removed => AnsiColor::Red.on_default(),
        Tone::Alert => MATCH,
    }
}
