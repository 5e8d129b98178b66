//! A conversation as one text, of which each page is a range of bytes.

use std::collections::HashMap;
use std::ops::Range;

use turnrecord_core::conversation::{Conversation, EntryKind};
use turnrecord_core::credentials::mask;
use turnrecord_core::{Digest, Result, TurnId};
use turnrecord_store::{Progress, ShortThreads};

use super::cursor::{Anchor, Cursor, Form};
use super::reply::{cut, length_within};
use crate::console::short_id;
use crate::render::selection::Roles;
use crate::render::text::{self, Detail, Line};

const HEADER_LINE_BYTES: usize = 400;
const CHECKED_BYTES: usize = 64;

pub struct Document {
    pub form: Form,
    pub text: String,
    /// The header and then each entry, with where its text starts.
    entries: Vec<(Anchor, usize)>,
}

fn digits_of(id: TurnId) -> String {
    short_id(id).trim_start_matches("t1:").to_owned()
}

/// A subagent's line gives a command, where a model needs a tool.
fn line_text(line: &Line) -> String {
    let text = line.to_string();
    if text.starts_with('↳') {
        text.replacen("turn-record show", "read_session", 1)
    } else {
        text
    }
}

/// Which entries the pages of `form` hold. Injected text is never among them: it has summaries of
/// other sessions, and the output of commands that the user ran.
pub fn roles_of(form: Form) -> Result<Roles> {
    let extras: &[_] = if form == Form::Tools { &[EntryKind::Thinking] } else { &[] };
    Ok(Roles::given(&[])?.usually_with(extras))
}

impl Document {
    pub fn of(conversation: &Conversation, form: Form, progress: &Progress) -> Result<Self> {
        let (names, roles) = (ShortThreads::default(), roles_of(form)?);
        let mut document = Self { form, text: String::new(), entries: Vec::new() };
        let header = text::header(conversation).into_iter();
        let header = header.chain(text::other_subagents(conversation, &names));
        let header = header.map(|line| cut(&mask(&line_text(&line)), HEADER_LINE_BYTES));
        document.add(Anchor { turn: String::new(), number: 0, time: 0 }, header);

        let detail = Detail { tools: form == Form::Tools, ..Detail::default() };
        let (mut previous, mut counts) = (None, HashMap::<TurnId, usize>::new());
        for entry in conversation.events.iter().filter(|entry| roles.admits(entry)) {
            progress.check()?;
            let number = *counts.entry(entry.id).and_modify(|count| *count += 1).or_default();
            let time = entry.ts.and_then(|ts| ts.as_millisecond().try_into().ok()).unwrap_or(0);
            let lines = text::entry(conversation, (previous, entry), detail, &names);
            document.add(
                Anchor { turn: digits_of(entry.id), number, time },
                lines.iter().map(line_text),
            );
            previous = Some(entry);
        }
        Ok(document)
    }

    /// An entry is masked again, whole, since dropping colour codes may have joined a credential.
    fn add(&mut self, anchor: Anchor, lines: impl Iterator<Item = String>) {
        self.entries.push((anchor, self.text.len()));
        self.text += &mask(&lines.map(|line| line + "\n").collect::<String>());
    }

    /// Where the first entry starts that holds some of the turn `id`.
    pub fn start_of(&self, conversation: &Conversation, id: TurnId) -> Option<usize> {
        let entry = conversation.events.iter().find(|entry| entry.is_in_turn(id))?;
        let turn = digits_of(entry.id);
        self.entries.iter().find(|(anchor, _)| anchor.turn == turn).map(|(_, start)| *start)
    }

    /// Where the first entry starts that is no older than `time`.
    pub fn start_at_time(&self, time: u64) -> usize {
        let found = self.entries.iter().find(|(anchor, _)| anchor.time >= time);
        found.map_or(self.text.len(), |(_, start)| *start)
    }

    fn check_of(&self, start: usize, position: usize) -> u16 {
        let before =
            &self.text.as_bytes()[start.max(position.saturating_sub(CHECKED_BYTES))..position];
        u16::from_str_radix(&Digest::of(before).to_string()[..4], 16).unwrap_or_default()
    }

    fn entry_at(&self, position: usize) -> &(Anchor, usize) {
        &self.entries[self.entries.partition_point(|(_, start)| *start <= position) - 1]
    }

    pub fn cursor_at(&self, position: usize, is_backward: bool) -> Cursor {
        let (anchor, start) = self.entry_at(position).clone();
        let (offset, check) = (position - start, self.check_of(start, position));
        Cursor { form: self.form, is_backward, anchor, offset, check }
    }

    /// Where `cursor` points. If its entry has changed or is gone, this gives as `Err` the nearest
    /// place from which nothing is skipped.
    pub fn position_of(&self, cursor: &Cursor) -> std::result::Result<usize, usize> {
        let Some(at) = self.entries.iter().position(|(anchor, _)| *anchor == cursor.anchor) else {
            return Err(self.start_at_time(cursor.anchor.time));
        };
        let start = self.entries[at].1;
        let end = self.entries.get(at + 1).map_or(self.text.len(), |(_, start)| *start);
        let position = start.saturating_add(cursor.offset);
        if position <= end
            && self.text.is_char_boundary(position)
            && self.check_of(start, position) == cursor.check
        {
            return Ok(position);
        }
        Err(if cursor.is_backward { end } else { start })
    }

    /// The page that begins at `start`. It ends with an entry, a line or a word, if that wastes
    /// little of `room`.
    pub fn page_from(&self, start: usize, room: usize) -> Range<usize> {
        let end = start + length_within(self.text[start..].chars(), room);
        if end == self.text.len() {
            return start..end;
        }
        let after = |c: char| self.text[start..end].rfind(c).map(|at| start + at + 1);
        let breaks = [Some(self.entry_at(end).1), after('\n'), after(' ')];
        start..breaks.into_iter().flatten().find(|at| *at > end - (end - start) / 4).unwrap_or(end)
    }

    /// Likewise, the page that ends at `end`.
    pub fn page_until(&self, end: usize, room: usize) -> Range<usize> {
        let start = end - length_within(self.text[..end].chars().rev(), room);
        if start == 0 {
            return start..end;
        }
        let entry = self.entries.iter().map(|(_, at)| *at).find(|at| *at >= start);
        let after = |c: char| self.text[start..end].find(c).map(|at| start + at + 1);
        let breaks = [entry, after('\n'), after(' ')];
        breaks.into_iter().flatten().find(|at| *at < start + (end - start) / 2).unwrap_or(start)
            ..end
    }
}
