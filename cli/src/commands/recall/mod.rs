//! `recall`.

mod conversation;
mod hits;

use std::cell::RefCell;

use serde::ser::{Error as _, SerializeSeq as _};
use serde::{Serialize, Serializer};
use turnrecord_core::harness::Content;
use turnrecord_core::keys::Status;
use turnrecord_core::{Result, Turn};
use turnrecord_store::{Order, Record, WindowBounds, WindowTurn};

use self::conversation::Conversation;
use crate::console::{warn, warn_all, with_progress};
use crate::{Context, Exit, args};

pub fn run(args: &args::Recall, context: &mut Context) -> Result<Exit> {
    if args.reindex {
        let (counts, problems) = with_progress(|progress| context.record.reindex(progress))?;
        context.console.line(serde_json::json!(counts))?;
        return Ok(Exit::success_if(warn_all(&problems)));
    }
    match (&args.show, &args.thread) {
        (Some(id), _) => show(id, args, context),
        (_, Some(thread)) if args.query.is_empty() => read_thread(thread, args, context),
        _ => hits::search(args, context),
    }
}

fn no_matches() -> Exit {
    warn("no matches");
    Exit::Failure
}

fn show(id: &str, args: &args::Recall, context: &mut Context) -> Result<Exit> {
    let Context { record, console, json, .. } = context;
    let turn = with_progress(|progress| record.show(id, progress))?;
    let Some(reach) = args.context else {
        if record.source_status(&turn) == Some(Status::Failed) {
            warn("signature failed: this message may not be from whom it says");
        }
        return console.json(&turn).map(|()| Exit::Success);
    };
    let around = Around::find(record, turn.thread(), turn.id(), reach)?;
    let id = turn.id();
    let turns = around.before.into_iter().chain([turn]).chain(around.after).map(Ok);
    if *json {
        return console.json(&Turns::new(record, turns, false)).map(|()| Exit::Success);
    }
    Conversation::new(record, console, args.full)
        .marking(id)
        .print_all(turns)
        .map(|()| Exit::Success)
}

fn read_thread(thread: &str, args: &args::Recall, context: &mut Context) -> Result<Exit> {
    #[derive(Serialize)]
    struct Page<T> {
        thread: String,
        total: usize,
        from: usize,
        to: usize,
        remaining: usize,
        turns: T,
    }
    let Context { record, console, json, .. } = context;
    let bounds =
        WindowBounds { after: args.after.clone(), until: args.until.clone(), limit: args.limit };
    let order = if *json { Order::Journal } else { Order::Time };
    let window = with_progress(|progress| record.window(thread, &bounds, order, progress))?;
    let is_whole = warn_all(&window.turns.problems);
    if *json {
        let (thread, turns) =
            (window.turns.name.clone(), Turns::new(record, window.turns, args.ids_only));
        console.json(&Page {
            thread,
            total: window.total,
            from: window.from,
            to: window.to,
            remaining: window.remaining,
            turns,
        })?;
    } else if window.total == 0 {
        return Ok(no_matches());
    } else {
        Conversation::new(record, console, args.full).print_all(window.turns)?;
    }
    Ok(Exit::success_if(is_whole))
}

/// A JSON array of turns with their text, written as they are read.
struct Turns<'r, I> {
    record: &'r Record,
    turns: RefCell<I>,
    ids_only: bool,
}

impl<'r, I> Turns<'r, I> {
    fn new(record: &'r Record, turns: I, ids_only: bool) -> Self {
        Self { record, turns: RefCell::new(turns), ids_only }
    }
}

impl<I: Iterator<Item = Result<Turn<'static>>>> Serialize for Turns<'_, I> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut array = to.serialize_seq(None)?;
        for turn in &mut *self.turns.borrow_mut() {
            let turn = turn.map_err(S::Error::custom)?;
            let status = self.record.source_status(&turn);
            array.serialize_element(&WindowTurn::new(
                &turn,
                &Content::of(turn.json()),
                status,
                self.ids_only,
            ))?;
        }
        array.end()
    }
}

/// The turns that have text on either side of one.
#[derive(Default)]
struct Around {
    before: Vec<Turn<'static>>,
    after: Vec<Turn<'static>>,
}

impl Around {
    fn find(
        record: &Record,
        thread: Option<&str>,
        id: turnrecord_core::TurnId,
        reach: usize,
    ) -> Result<Self> {
        let Some(thread) = thread.filter(|_| reach > 0) else { return Ok(Self::default()) };
        let mut thread = with_progress(|progress| record.thread(thread, Order::Time, progress))?;
        let Some(place) = thread.ids().position(|other| other == id) else {
            return Ok(Self::default());
        };
        let length = thread.remaining();
        let mut with_text = |places: &mut dyn Iterator<Item = usize>| {
            let turns = places.filter_map(|place| thread.peek(place).transpose());
            let has_text = |turn: &Turn<'_>| !Content::of(turn.json()).parts().is_empty();
            turns
                .filter(|turn| turn.as_ref().map_or(true, has_text))
                .take(reach)
                .collect::<Result<Vec<_>>>()
        };
        let (mut before, after) =
            (with_text(&mut (0..place).rev())?, with_text(&mut (place + 1..length))?);
        before.reverse();
        Ok(Self { before, after })
    }
}
