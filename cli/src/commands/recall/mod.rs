//! `recall`.

mod conversation;
mod hits;

use std::cell::RefCell;

use serde::ser::{Error as _, SerializeSeq as _};
use serde::{Serialize, Serializer};
use turnrecord::compat::index::IndexCounts;
use turnrecord::compat::paging::{Page, PageEntry};
use turnrecord_core::harness::{Content, Kept};
use turnrecord_core::keys::Status;
use turnrecord_core::{Result, Turn, TurnId};
use turnrecord_store::{Around, Order, Record, ThreadOptions};

use self::conversation::Conversation;
use super::sessions::other_versions;
use crate::console::{warn, warn_all, with_progress};
use crate::{Context, Exit, args};

pub fn run(args: &args::Recall, context: &mut Context) -> Result<Exit> {
    if args.reindex {
        let counts = with_progress(|progress| context.record.reindex(progress))?;
        context.console.line(serde_json::json!(IndexCounts::from(&counts)))?;
        return Ok(Exit::success_if(warn_all(&counts.problems)));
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
    let found = with_progress(|progress| record.get(id, progress))?;
    warn_all(&found.problems);
    let turn = found.turn?;
    let Some(reach) = args.context else {
        if record.source_status(&turn) == Some(Status::Failed) {
            warn("signature failed: this message may not be from whom it says");
        }
        if Kept::searched_object(turn.json()).is_some() {
            warn("this turn names a tool's output; add --context 0 to read that");
        }
        return console.json(&turn).map(|()| Exit::Success);
    };
    let around = around(record, turn.thread(), turn.id(), reach)?;
    warn_all(&around.problems);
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
    let Context { record, console, json, .. } = context;
    let options = ThreadOptions {
        after: args.after.clone(),
        until: args.until.clone(),
        limit: args.limit,
        stream: args.stream.clone(),
        order: if *json { Order::Paging } else { Order::Reading },
    };
    let thread = with_progress(|progress| record.thread(thread, &options, progress))?;
    let is_whole = warn_all(&thread.problems);
    if *json {
        console.json(&Page::of(thread, |turns| Turns::new(record, turns, args.ids_only)))?;
    } else if thread.window.total == 0 {
        return Ok(no_matches());
    } else {
        if let Some(versions) =
            thread.stream.as_ref().and_then(|stream| other_versions(stream, &thread.other_versions))
        {
            let shown = if args.stream.is_some() {
                "showing"
            } else {
                "showing the lines of all versions, the current being"
            };
            warn(format_args!("{shown} {versions}"));
        }
        Conversation::new(record, console, args.full).print_all(thread)?;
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
            let output = self.record.output_of(&turn).map_err(S::Error::custom)?;
            let content = Content::with_output(turn.json(), output.as_deref());
            let entry = PageEntry::new(&turn, &content, self.record.source_status(&turn));
            array.serialize_element(&if self.ids_only { entry.sized() } else { entry })?;
        }
        array.end()
    }
}

/// The turns that have text on either side of one. A turn with no thread has none.
fn around(record: &Record, thread: Option<&str>, id: TurnId, reach: usize) -> Result<Around> {
    match thread {
        Some(thread) if reach > 0 => {
            with_progress(|progress| record.around(thread, id, reach, progress))
        }
        _ => Ok(Around::default()),
    }
}
