//! A conversation's entries on the page: each prompt, and under it all that the agent then did.

use std::collections::{HashMap, HashSet};

use maud::{Markup, html};
use turnrecord_core::TurnId;
use turnrecord_core::conversation::{Conversation, Entry, EntryKind};

use super::calls;
use super::prose::prose;
use crate::console::counted;
use crate::render::facts::{self, is_sent};
use crate::render::untrusted::{block, one_line};

/// From this many calls in a row, they fold into one line.
const SHORTEST_RUN: usize = 4;
/// A longer prompt shows only its start, until the reader asks for the rest.
const LONG_PROMPT_LINES: usize = 24;
const CHARS_IN_A_LINE: usize = 100;
const ANCHOR_DIGITS: usize = 12;

/// Writes entries, and remembers what must be on the page only once.
#[derive(Default)]
pub struct Writer<'c> {
    /// How many entries of each turn have an anchor.
    anchors: HashMap<TurnId, usize>,
    subagents: HashSet<&'c str>,
    /// The prompts and messages of the conversation itself, with their anchors.
    pub outline: Vec<(String, &'c Entry)>,
    /// For each file, the anchor of the first call that changed it.
    pub first_edits: HashMap<&'c str, String>,
    depth: usize,
}

impl<'c> Writer<'c> {
    pub fn entries(&mut self, conversation: &'c Conversation) -> Markup {
        let stretches = conversation.events.chunk_by(|a, b| !is_sent(a) && !is_sent(b));
        let unplaced = facts::unplaced_subagents(conversation);
        html! {
            @for stretch in stretches {
                @if is_sent(&stretch[0]) {
                    (self.spoken(&stretch[0]))
                } @else {
                    (self.answer(conversation, stretch))
                }
            }
            @if !unplaced.is_empty() {
                section.answer {
                    .speaker { b { "Subagents" } }
                    @for subagent in unplaced { (self.subagent(subagent)) }
                }
            }
        }
    }

    /// The start of the turn's id, so that a link holds in a later export too.
    fn anchor(&mut self, entry: &Entry) -> String {
        let count = self.anchors.entry(entry.id).or_default();
        *count += 1;
        let digits = &entry.id.0.to_string()[..ANCHOR_DIGITS];
        if *count == 1 { format!("t-{digits}") } else { format!("t-{digits}-{count}") }
    }

    fn spoken(&mut self, entry: &'c Entry) -> Markup {
        let anchor = self.anchor(entry);
        if self.depth == 0 {
            self.outline.push((anchor.clone(), entry));
        }
        let speaker = match entry.kind {
            EntryKind::Prompt if self.depth > 0 => "Task".to_owned(),
            EntryKind::Prompt | EntryKind::Command => "User".to_owned(),
            _ => facts::speaker(entry).replace(" -> ", " → "),
        };
        let height = entry.text.lines().map(|line| 1 + line.len() / CHARS_IN_A_LINE);
        let is_long = height.sum::<usize>() > LONG_PROMPT_LINES;
        html! {
            section.prompt id=(anchor) {
                .speaker { b { (one_line(&speaker)) } " " (time(entry, &anchor)) }
                .prose.long[is_long] { (prose(&entry.text)) }
                @if is_long { details.more { summary { "Whole text" } } }
            }
        }
    }

    /// All that stands between two prompts.
    fn answer(&mut self, conversation: &'c Conversation, entries: &'c [Entry]) -> Markup {
        let anchor = self.anchor(&entries[0]);
        let model = entries.iter().find_map(|entry| entry.model.as_deref());
        // A call that started a subagent stays out of runs, so that the subagent is in view.
        let is_step = |entry: &Entry| {
            !matches!(entry.kind, EntryKind::Reply | EntryKind::Summary | EntryKind::Failure)
                && facts::started_by(entry, conversation).is_none()
        };
        html! {
            section.answer id=(anchor) {
                .speaker {
                    b { (one_line(facts::program(conversation))) } " "
                    @if let Some(model) = model { span { (one_line(model)) } " " }
                    (time(&entries[0], &anchor))
                }
                @for run in entries.chunk_by(|a, b| is_step(a) && is_step(b)) {
                    @let calls = Vec::from_iter(run.iter().filter_map(|it| it.tool.as_ref()));
                    @let steps = html! { @for entry in run { (self.step(conversation, entry)) } };
                    @if calls.len() >= SHORTEST_RUN {
                        details.run { summary { (calls::run_summary(&calls)) } .steps { (steps) } }
                    } @else {
                        (steps)
                    }
                }
            }
        }
    }

    fn step(&mut self, conversation: &'c Conversation, entry: &'c Entry) -> Markup {
        let anchor = self.anchor(entry);
        if let Some(call) = &entry.tool {
            for edit in call.edits.iter().filter(|_| !call.is_error) {
                self.first_edits.entry(&edit.path).or_insert_with(|| format!("{anchor}-inside"));
            }
            let subagent = facts::started_by(entry, conversation);
            return html! {
                (calls::call(entry, call, &anchor))
                @if let Some(subagent) = subagent { (self.subagent(subagent)) }
            };
        }
        let (label, is_markdown) = match entry.kind {
            EntryKind::Reply => return html! { .prose id=(anchor) { (prose(&entry.text)) } },
            EntryKind::Thinking => ("Thinking".to_owned(), true),
            EntryKind::Summary => ("Summary of the conversation so far".to_owned(), true),
            EntryKind::Failure => ("Stopped".to_owned(), false),
            _ => (facts::speaker(entry), false),
        };
        let start = entry.text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        let start = &start[..start.floor_char_boundary(2 * CHARS_IN_A_LINE)];
        html! {
            details.aside id=(anchor) {
                summary {
                    span.name { (one_line(&label)) } " "
                    span.subject { (one_line(start.trim_matches(['*', '#', ' ']))) }
                }
                @if is_markdown {
                    .prose { (prose(&entry.text)) }
                } @else {
                    .inside { pre.output { (block(&entry.text)) } }
                }
            }
        }
    }

    fn subagent(&mut self, subagent: &'c Conversation) -> Markup {
        // Several calls may address one subagent.
        if !self.subagents.insert(&subagent.thread) {
            return html! {};
        }
        self.depth += 1;
        let entries = self.entries(subagent);
        self.depth -= 1;
        let calls = subagent.events.iter().filter(|entry| entry.tool.is_some()).count();
        html! {
            details.subagent {
                summary {
                    span.name { "Subagent" } " "
                    span.subject { (one_line(&facts::title(subagent))) }
                    @if calls > 0 { " " span.counts { (counted(calls, "tool call")) } }
                }
                .nested { (entries) }
            }
        }
    }
}

/// The entry's time, as a link to it.
fn time(entry: &Entry, anchor: &str) -> Markup {
    html! {
        a.when href={ "#" (anchor) } {
            @match entry.ts {
                Some(ts) => time datetime=(ts) { (facts::local(ts, "%b %-d, %H:%M")) },
                None => "#",
            }
        }
    }
}
