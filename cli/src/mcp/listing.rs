//! `search_sessions` and `list_sessions`.

use jiff::Timestamp;
use serde::Deserialize;
use turnrecord_core::harness::HARNESSES;
use turnrecord_core::keys::Status;
use turnrecord_core::{Result, bail};
use turnrecord_store::{Choices, FindOptions, FoundSession, SessionOptions, SessionSummary};

use super::reply::{NOT_WHOLE, field, first_items, framed, harmless, room_within};
use super::view::View;
use crate::console::{counted, local_time, short_id};

const USUAL_RESULTS: usize = 8;
const USUAL_SESSIONS: usize = 20;

#[derive(Deserialize)]
pub struct Request {
    query: Option<String>,
    file: Option<String>,
    since: Option<String>,
    before: Option<String>,
    source: Option<Choices>,
    limit: Option<usize>,
    #[serde(default)]
    offset: usize,
    max_bytes: Option<usize>,
}

impl Request {
    /// The record's own check would list the sources that it has, in other projects too.
    fn sources(&self, others: &[&str]) -> Result<Option<Choices>> {
        let known = HARNESSES.iter().map(|harness| harness.source()).chain(others.iter().copied());
        let (known, sources) =
            (Vec::from_iter(known), self.source.as_ref().map(Choices::as_sources));
        sources.iter().try_for_each(|sources| sources.check("source", &known)).map(|()| sources)
    }
}

pub fn search(view: &View<'_>, request: &Request) -> Result<String> {
    if request.query.is_none() && request.file.is_none() {
        bail!(InvalidArgument, "query must be a question or keywords. list_sessions needs none.");
    }
    let shared = &view.shared;
    let options = FindOptions {
        file: request.file.as_ref().map(Into::into),
        since: request.since.clone(),
        before: request.before.clone(),
        source: request.sources(if shared.has_all_projects {
            &Choices::MESSENGERS
        } else {
            &[]
        })?,
        limit: Some(request.offset.saturating_add(request.limit.unwrap_or(USUAL_RESULTS))),
        exclude: view.asking.clone(),
        within: (!shared.has_all_projects).then(|| shared.transcripts.clone()),
        withheld: shared.withheld.clone(),
        is_for_agent: true,
        ..FindOptions::default()
    };
    let query = request.query.as_deref().unwrap_or_default();
    let found = view.record.find(query, &options, view.progress)?;
    let items = found.sessions.iter().skip(request.offset).map(result_text);
    let (history, count) = first_items(items, room_within(request.max_bytes));
    let (end, total, reach) = (request.offset + count, found.total, view.reach());
    let mut notes = vec![match count {
        0 if total > 0 => {
            format!("Only {} fit, so give a smaller offset.", counted(total, "session"))
        }
        0 => format!("No session {reach} fits. Try other or fewer words, or list_sessions."),
        _ => format!(
            "Results {} to {end} of {total} {reach}. To read one, call read_session with its thread, \
             and an id as around. In a long output, add look_for.",
            request.offset + 1
        ),
    }];
    if count > 0 && end < total {
        notes.push(format!("{} more left out: call again with offset {end}.", total - end));
    }
    if found.weak {
        notes.push("None fits well, so the record may have no answer.".to_owned());
    }
    if !found.respelt.is_empty() {
        notes.push("Some words are not in the record, so words like them were taken.".to_owned());
    }
    if view.asking.iter().any(|thread| shared.transcripts.contains(thread)) {
        notes.push("The session that is asking is left out.".to_owned());
    }
    notes.extend((!found.problems.is_empty()).then(|| NOT_WHOLE.to_owned()));
    Ok(if count == 0 { notes.join("\n") } else { framed(&history, &notes) })
}

pub fn list(view: &View<'_>, request: &Request) -> Result<String> {
    let limit = request.limit.unwrap_or(USUAL_SESSIONS);
    let options = SessionOptions {
        since: request.since.clone(),
        before: request.before.clone(),
        source: request.sources(&[])?,
        // One more tells whether the list goes on.
        limit: Some(request.offset.saturating_add(limit + 1)),
        within: Some(view.shared.transcripts.clone()),
        ..SessionOptions::default()
    };
    let list = view.record.sessions(&options, view.progress)?;
    let sessions = list.sessions.iter().skip(request.offset).take(limit);
    let items = sessions.map(|session| session_text(session, view));
    let (history, count) = first_items(items, room_within(request.max_bytes));
    let (end, reach) = (request.offset + count, view.reach());
    let mut notes = vec![match count {
        0 => format!("No session {reach} fits."),
        _ => format!("Sessions {} to {end} {reach}, newest first.", request.offset + 1),
    }];
    if end < list.sessions.len() {
        notes.push(format!("Older ones are left out: call again with offset {end}."));
    }
    notes.extend((!list.problems.is_empty()).then(|| NOT_WHOLE.to_owned()));
    Ok(if count == 0 { notes.join("\n") } else { framed(&history, &notes) })
}

/// The thread comes first, so that an item that has to be cut can still be read.
fn heading(thread: &str, time: Timestamp, folder: Option<&str>, title: Option<&str>) -> String {
    let folder = folder.map(|folder| format!("  {}", field(folder))).unwrap_or_default();
    let title = title.map(|title| format!("\n  title: {}", field(title))).unwrap_or_default();
    format!("{}  {}{folder}{title}", field(thread), local_time(time))
}

fn result_text(session: &FoundSession) -> String {
    let thread = session.thread.as_deref().unwrap_or("(no thread)");
    let mut text = heading(thread, session.ts, session.cwd.as_deref(), session.title.as_deref());
    for hit in &session.hits {
        let speaker = field(hit.from_name.as_ref().unwrap_or(&hit.role));
        let status = if hit.status == Some(Status::Failed) { " [signature failed]" } else { "" };
        let place = hit.thread.as_ref().map(|it| format!(" in {}", field(it))).unwrap_or_default();
        let snip = harmless(&hit.snip);
        text += &format!("\n  {} {speaker}{status}{place}: {snip}", short_id(hit.id));
    }
    if !session.missing.is_empty() {
        text += &format!("\n  lacks: {}", field(&session.missing.join(", ")));
    }
    text
}

fn session_text(session: &SessionSummary, view: &View<'_>) -> String {
    let SessionSummary { thread, last_ts, cwd, title, .. } = session;
    let mut text = heading(thread, *last_ts, cwd.as_deref(), title.as_deref());
    text += &format!("\n  {}", counted(session.prompts, "prompt"));
    if view.asking.contains(thread) {
        text += "; this is the session that is asking";
    }
    text
}
