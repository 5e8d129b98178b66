//! What the lines of a journal add up to.

use serde::{Deserialize, Serialize};
use turnrecord_core::conversation::{
    Awaited, BestTitle, CallResult, Event, MAX_SEPARATE_PARTS, Marks, Outcomes, Part, PartKind,
    Role, may_quote_the_record,
};
use turnrecord_core::harness::{Content, Kept, Ties, by_source};
use turnrecord_core::lineage::Numbering;
use turnrecord_core::turn::line::SessionLine;
use turnrecord_core::{Digest, Json, Kind, time};

use crate::storage::FileState;

/// What the lines of a journal add up to. Text is given by offset, and read when it is shown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub turns: u64,
    pub docs: u64,
    pub has_tombstones: bool,
    /// Where the first damaged line starts.
    pub damage: Option<u64>,
    /// The thread of its first line of a session.
    pub session: Option<String>,
    /// Whether it has anything but numbered lines of that session, of a harness that we know.
    pub has_others: bool,
    /// How many turns of a session it has.
    pub lines: u64,
    pub folder: Option<String>,
    /// The first and the latest instant among those, in microseconds.
    pub begun: Option<i64>,
    pub latest: Option<i64>,
    pub title: BestTitle<u64>,
    pub ties: Option<Box<Ties>>,
    /// The fingerprints of its openings, which a fork's copy shares.
    pub openings: Vec<Digest>,
    pub numbering: Numbering,
    /// The sum of the weights of those turns' parts.
    pub size: f32,
    pub outcomes: Outcomes,
    /// Where its turns of kind `file` stand that give a session a title or a parent.
    pub labels: Vec<u64>,
    /// The tool outputs that could not be read, each with the state of its file if there was one.
    pub unread_outputs: Vec<(Digest, Option<FileState>)>,
}

/// The instant of `turn`, in microseconds.
pub fn instant_of(turn: &Json<'_>) -> Option<i64> {
    Some(time::instant(turn["ts"].as_str()?)?.as_microsecond())
}

impl Summary {
    /// Takes in `turn`, which stands at `offset`, and adds to `marks` what counting needs of it.
    /// Its parts are returned and `see` is given its events, so that it is decoded only once.
    pub fn add<'c>(
        &mut self,
        (turn, content): (&Json<'_>, &'c Content<'_>),
        offset: u64,
        mut see: impl FnMut(&Event<'_>),
        marks: &mut Marks,
    ) -> Vec<Part<'c>> {
        self.turns += 1;
        self.has_tombstones |= Kind::of(turn) == Kind::Tombstone;
        if Kind::of(turn) != Kind::Session {
            self.has_others = true;
            let is_label = Kept::of(turn).is_some_and(|(session, kept)| kept.is_label(&session));
            self.labels.extend(is_label.then_some(offset));
            return content.parts();
        }
        let (thread, instant) = (turn["thread"].as_str(), instant_of(turn));
        self.lines += 1;
        self.begun = self.begun.or(instant);
        self.latest = self.latest.max(instant);
        if self.session.is_none() {
            self.session = thread.map(str::to_owned);
        }
        let harness = turn["provenance"]["source"].as_str().and_then(by_source);
        let line = SessionLine::of(turn);
        self.has_others |= thread.is_none()
            || thread != self.session.as_deref()
            || harness.is_none()
            || line.as_ref().is_none_or(|line| line.number == 0);
        if let Some(line) = line {
            self.numbering.push(line.number);
            if let (None, Some((_, id))) =
                (&self.ties, thread.and_then(|it| it.split_once(":session:")))
            {
                self.ties =
                    content.ties(id, line.number).filter(|it| *it != Ties::default()).map(Box::new);
            }
        }
        self.openings.extend(content.opening());
        marks.begin_line(instant.unwrap_or_default().div_euclid(1_000_000));
        // Each call's id, with whether it changes a file.
        let (mut calls, mut results) = (Vec::new(), Vec::new());
        let parts = content.parts_showing(|event| {
            match event {
                _ if calls.len() + results.len() >= MAX_SEPARATE_PARTS => {}
                Event::ToolCall { id, .. } => calls.push((id.unwrap_or_default(), false)),
                Event::FileEdit(..) => calls.last_mut().into_iter().for_each(|call| call.1 = true),
                Event::ToolResult { call, output, is_error } => results.push(CallResult {
                    call: call.unwrap_or_default(),
                    offset,
                    is_error: *is_error,
                    is_saved: harness.is_some_and(|it| it.preview_in(output).is_some()),
                }),
                _ => {}
            }
            see(event);
            if let (None, Event::Folder(folder)) = (&self.folder, event) {
                self.folder = Some(folder.to_string());
            }
            self.title.add(event, |_| offset);
            marks.add(event);
        });
        let of_calls = parts.iter().enumerate().filter(|(_, part)| part.role == Role::ToolUse);
        for ((id, is_edit), (number, part)) in calls.into_iter().zip(of_calls) {
            if part.kind == PartKind::Lookup {
                self.outcomes.add_call(id, Awaited::Lookup);
            } else if is_edit {
                self.outcomes.add_call(id, Awaited::Edit(offset, number));
            } else if may_quote_the_record(&part.text) {
                self.outcomes.add_call(id, Awaited::MayQuote);
            }
        }
        results.into_iter().for_each(|result| self.outcomes.add_result(result));
        self.size += parts.iter().map(|part| part.kind.weight(false)).sum::<f32>();
        parts
    }

    /// Adds the summary of the lines that follow.
    pub fn extend(&mut self, later: Self) {
        self.turns += later.turns;
        self.docs += later.docs;
        self.has_tombstones |= later.has_tombstones;
        self.damage = self.damage.or(later.damage);
        self.has_others |= later.has_others
            || self.session.as_ref().zip(later.session.as_ref()).is_some_and(|(a, b)| a != b);
        self.session = self.session.take().or(later.session);
        self.lines += later.lines;
        self.folder = self.folder.take().or(later.folder);
        self.begun = self.begun.or(later.begun);
        self.latest = self.latest.max(later.latest);
        self.title.extend(later.title);
        self.ties = self.ties.take().or(later.ties);
        self.openings.extend(later.openings);
        self.numbering.extend(later.numbering);
        self.size += later.size;
        self.outcomes.extend(later.outcomes);
        self.labels.extend(later.labels);
        self.unread_outputs.extend(later.unread_outputs);
    }
}
