//! `read_session`.

use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;
use turnrecord_core::conversation::{Conversation, Entry};
use turnrecord_core::credentials::mask;
use turnrecord_core::{Code, Result, Turn, TurnId, bail, error, time};
use turnrecord_store::KeptConversation;

use super::cursor::{Cursor, Form};
use super::document::{Document, roles_of};
use super::reply::{NOT_WHOLE, cut, field, framed, room_within};
use super::view::View;
use crate::render::facts::with_subagents;
use crate::render::handoff::handoff;

/// A handoff's estimate takes at least one token for this many bytes.
const BYTES_PER_TOKEN: usize = 3;
const FEWEST_DIGITS: usize = 4;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Request {
    thread: Option<String>,
    cursor: Option<String>,
    around: Option<String>,
    look_for: Option<String>,
    last: bool,
    handoff: bool,
    tools: bool,
    max_bytes: Option<usize>,
}

/// What was read last, so that the next page costs only a page.
#[derive(Default)]
pub struct Reader {
    kept: Option<KeptConversation>,
    /// With the thread that it is of, which is the kept conversation's or a subagent's.
    document: Option<(String, Arc<Document>)>,
}

/// Where a page begins or ends.
enum Place {
    From(usize),
    Near(usize),
    Until(usize),
}

/// The turn that starts with `digits`, if `entry` or its result is some of that.
fn turn_of(entry: &Entry, digits: &str) -> Option<TurnId> {
    let call = entry.tool.as_ref();
    let ids = [Some(entry.id), call.and_then(|it| it.result_id), call.and_then(|it| it.file_id)];
    ids.into_iter().flatten().find(|id| id.to_string()["t1:".len()..].starts_with(digits))
}

/// The part of `conversation` that holds the turn that starts with `digits`, and its entry there.
fn holder_of<'c>(
    conversation: &'c Conversation,
    digits: &str,
) -> Option<(&'c Conversation, &'c Entry)> {
    let is_said = |entry: &&Entry| entry.usage.is_none() && turn_of(entry, digits).is_some();
    with_subagents(conversation)
        .into_iter()
        .find_map(|it| Some((it, it.events.iter().find(is_said)?)))
}

/// The turn that starts with `digits`. A withheld one gives the same answer as one that is unknown.
fn shared_turn(view: &View<'_>, digits: &str) -> Result<Turn<'static>> {
    let turn = view.record.get(&format!("t1:{digits}"), view.progress).and_then(|it| it.turn);
    let turn = turn.ok().filter(|turn| turn.thread().is_some_and(|it| view.shared.admits(it)));
    turn.ok_or_else(no_such_turn)
}

fn no_such_turn() -> turnrecord_core::Error {
    error!(
        InvalidArgument,
        "This session has no such turn. Give an id from search_sessions, with its thread."
    )
}

impl Reader {
    pub fn read(&mut self, view: &View<'_>, request: &Request) -> Result<String> {
        let Some(name) = &request.thread else {
            bail!(
                InvalidArgument,
                "thread is needed. search_sessions and list_sessions give threads."
            );
        };
        let cursor: Option<Cursor> = request.cursor.as_deref().map(str::parse).transpose()?;
        let starts = [request.around.is_some(), request.last, request.handoff];
        if cursor.is_none() && starts.into_iter().filter(|is_given| *is_given).count() > 1 {
            bail!(InvalidArgument, "Give only one of around, last and handoff.");
        }
        let whole_outputs = match &cursor {
            Some(cursor) => cursor.form == Form::Tools,
            None => request.tools || request.around.is_some(),
        };
        let conversation = self.load(view, name, whole_outputs)?;
        let room = room_within(request.max_bytes);
        let form = if request.tools { Form::Tools } else { Form::Talk };
        let mut notes =
            Vec::from_iter((!conversation.problems.is_empty()).then(|| NOT_WHOLE.to_owned()));

        // A model that goes on often repeats the arguments with which it began, so a cursor rules.
        let (document, mut place) = if let Some(cursor) = &cursor {
            self.at_cursor(view, &conversation, cursor, &mut notes)?
        } else if request.handoff {
            return handoff_within(&conversation, room, notes);
        } else if let Some(id) = &request.around {
            self.around(view, &conversation, (id, form), &mut notes)?
        } else {
            let document = self.document(view, &conversation, form)?;
            let place =
                if request.last { Place::Until(document.text.len()) } else { Place::From(0) };
            (document, place)
        };
        if let Some(wanted) = &request.look_for {
            let found = match place {
                Place::From(at) | Place::Near(at) => {
                    document.text[at..].find(wanted).map(|it| at + it)
                }
                Place::Until(at) => document.text[..at].rfind(wanted),
            };
            match found {
                // Going back from a cursor would give some of the last page again.
                Some(at)
                    if cursor.is_some()
                        && matches!(place, Place::From(from) if at < from + room / 2) => {}
                Some(at) => place = Place::Near(at),
                None => notes.push(
                    "The text of look_for is not there, so nothing is skipped. Output needs tools."
                        .to_owned(),
                ),
            }
        }
        let page = match place {
            Place::From(start) => document.page_from(start, room),
            Place::Near(at) => document.page_from(document.page_until(at, room / 4).start, room),
            Place::Until(end) => document.page_until(end, room),
        };
        notes.extend(notes_on(&document, &page, !matches!(place, Place::From(_))));
        Ok(framed(&document.text[page], &notes))
    }

    fn load(
        &mut self,
        view: &View<'_>,
        name: &str,
        whole_outputs: bool,
    ) -> Result<Arc<Conversation>> {
        let thread = view.thread_named(name)?;
        let (before, document) = (self.kept.take(), self.document.take());
        let kept = view.record.shared_conversation(
            (&thread, whole_outputs),
            &view.shared,
            before.clone(),
            view.progress,
        );
        let kept = kept.map_err(|cause| match cause.code() {
            Code::NotFound => view.no_such_thread(name),
            _ => cause,
        })?;
        let is_same = before.is_some_and(|it| Arc::ptr_eq(&it.conversation, &kept.conversation));
        self.document = document.filter(|_| is_same);
        Ok(self.kept.insert(kept).conversation.clone())
    }

    fn document(
        &mut self,
        view: &View<'_>,
        of: &Conversation,
        form: Form,
    ) -> Result<Arc<Document>> {
        let known =
            self.document.take().filter(|(thread, it)| *thread == of.thread && it.form == form);
        let document = match known {
            Some((_, document)) => document,
            None => Arc::new(Document::of(of, form, view.progress)?),
        };
        Ok(self.document.insert((of.thread.clone(), document)).1.clone())
    }

    fn at_cursor(
        &mut self,
        view: &View<'_>,
        conversation: &Conversation,
        cursor: &Cursor,
        notes: &mut Vec<String>,
    ) -> Result<(Arc<Document>, Place)> {
        // `around` may have led into a subagent.
        let turn = &cursor.anchor.turn;
        let is_own = conversation.subagents.is_empty() || turn.is_empty();
        let holder = if is_own { None } else { holder_of(conversation, turn) };
        let document = self.document(view, holder.map_or(conversation, |it| it.0), cursor.form)?;
        let position = document.position_of(cursor).unwrap_or_else(|nearest| {
            notes.push(
                "The cursor's place has changed or is gone, so a little may repeat.".to_owned(),
            );
            nearest
        });
        Ok((
            document,
            if cursor.is_backward { Place::Until(position) } else { Place::From(position) },
        ))
    }

    fn around(
        &mut self,
        view: &View<'_>,
        conversation: &Conversation,
        (id, form): (&str, Form),
        notes: &mut Vec<String>,
    ) -> Result<(Arc<Document>, Place)> {
        let digits = id.trim().trim_start_matches("t1:");
        if digits.len() < FEWEST_DIGITS {
            return Err(no_such_turn());
        }
        if let Some((holder, entry)) = holder_of(conversation, digits) {
            // What a search found in a call or its output must be on the page.
            let is_talk = entry.tool.is_none() && roles_of(Form::Talk)?.admits(entry);
            let document = self.document(view, holder, if is_talk { form } else { Form::Tools })?;
            if holder.thread != conversation.thread {
                notes.push("This is a subagent's part of the session.".to_owned());
            }
            let start = document.start_of(holder, entry.id).unwrap_or_default();
            return Ok((document, Place::Near(start)));
        }
        let turn = shared_turn(view, digits)?;
        // Its own thread may be one that continues the conversation, which only a read can tell.
        let own = self.load(view, turn.thread().unwrap_or_default(), true)?;
        if !with_subagents(conversation).iter().any(|it| it.thread == own.thread) {
            return Err(no_such_turn());
        }
        notes.push(
            "That turn is undone or stands apart, so this is what is nearest in time.".to_owned(),
        );
        let time = time::instant(turn.ts()).unwrap_or_default().as_millisecond().unsigned_abs();
        let document = self.document(view, &own, form)?;
        let start = document.start_at_time(time);
        Ok((document, Place::Near(start)))
    }
}

/// Where `page` lies, and how to get what it leaves out.
fn notes_on(document: &Document, page: &Range<usize>, may_go_back: bool) -> Vec<String> {
    let (start, end, total) = (page.start, page.end, document.text.len());
    let mut notes = vec![format!("Bytes {start} to {end} of {total}.")];
    if start > 0 && !document.text[..start].ends_with('\n') {
        notes[0] += " It begins within a line.";
    }
    if document.form == Form::Talk {
        notes[0] += " Tool output is left out: start with tools true to get it.";
    }
    if start > 0 && may_go_back {
        notes.push(format!(
            "For what came before, give cursor \"{}\".",
            document.cursor_at(start, true)
        ));
    }
    notes.push(if end < total {
        format!("To go on, give the same thread and cursor \"{}\".", document.cursor_at(end, false))
    } else {
        "This is the end.".to_owned()
    });
    notes
}

fn handoff_within(
    conversation: &Conversation,
    room: usize,
    mut notes: Vec<String>,
) -> Result<String> {
    let too_small = |_| error!(InvalidArgument, "This handoff needs a larger max_bytes.");
    let text = handoff(conversation, room / BYTES_PER_TOKEN).map_err(too_small)?.text;
    // Its last line is the command that reads it all.
    let text = text.trim_end().rsplit_once('\n').map_or("", |(rest, _)| rest);
    let text = format!("{}\nThread: {}", mask(text), field(&conversation.thread));
    notes.push("To read it all, call read_session without handoff.".to_owned());
    Ok(framed(&cut(&text, room), &notes))
}
