//! The pieces of text in a turn, and the list that keeps their number in bounds.

use std::borrow::Cow;

use serde::Serialize;

use super::event::Event;
use super::role::Role;
use super::shapes::call_text;
use crate::{Json, Kind};

/// This many parts of a turn stand alone. Later ones are joined, since each part costs some
/// hundred bytes here and in the index, however short its text.
pub const MAX_SEPARATE_PARTS: usize = 1024;
/// A joined part gets this much room once, so that it is never copied as it grows.
const JOINED_BYTES: usize = 64 << 10;
/// A text of this many bytes is worth a part of its own.
const LONG_TEXT: usize = 4 << 10;
/// How many roles may have joined parts before unknown ones share [`OTHER_ROLES`].
const MAX_JOINED_ROLES: usize = 16;
const OTHER_ROLES: Role<'static> = Role::Other("other");

/// Text with the role of whoever produced it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Part<'r> {
    /// Who or what produced the text.
    pub role: Role<'r>,
    /// The text, which is never blank.
    pub text: Cow<'r, str>,
    /// The text stands for an image or a document.
    #[serde(skip)]
    pub is_placeholder: bool,
    /// The text waited in a queue, and a later line may have it again.
    #[serde(skip)]
    pub is_queued: bool,
}

/// The parts of one turn, as they are collected.
///
/// Past [`MAX_SEPARATE_PARTS`], a short text is added on a new line to the latest part of its role.
#[derive(Default)]
pub struct Parts<'r> {
    parts: Vec<Part<'r>>,
    /// The positions in `parts` of those that take more text, one for each role.
    growing: Vec<usize>,
    is_queued: bool,
}

impl<'r> Parts<'r> {
    /// Adds the text of `event`, if it has any.
    pub fn add_event(&mut self, event: Event<'r>) {
        match event {
            Event::Prompt(text) => self.add(Role::User, text),
            Event::Reply(text) => self.add(Role::Assistant, text),
            Event::Thinking(text) => self.add(Role::Thinking, text),
            Event::ToolCall { name, input, .. } => self.add(Role::ToolUse, call_text(&name, input)),
            Event::ToolResult { output, .. } => self.add(Role::ToolResult, output),
            Event::Title(text, _) => self.add(Role::System, text),
            Event::Summary(role, text) | Event::Injected(role, text) => self.add(role, text),
            Event::Instructions(text) => self.add(Role::Instructions, text),
            Event::Placeholder(role, text) => {
                self.push(Part {
                    role,
                    text: text.into(),
                    is_placeholder: true,
                    is_queued: self.is_queued,
                });
            }
            Event::Queued => self.is_queued = true,
            _ => {}
        }
    }

    /// Adds the subject and text of a turn that is not a session's.
    pub fn add_message(&mut self, turn: &'r Json<'_>) {
        let role = Role::Other(Kind::of(turn).name());
        match ["subject", "text"].map(|key| turn["body"][key].as_filled_str()) {
            [Some(subject), Some(text)] => self.add(role, [subject, text].join("\n")),
            [Some(only), None] | [None, Some(only)] => self.add(role, only),
            [None, None] => {}
        }
    }

    /// Adds `text`, unless it is blank.
    pub fn add(&mut self, role: Role<'r>, text: impl Into<Cow<'r, str>>) {
        let text = text.into();
        if !text.trim_start().is_empty() {
            self.push(Part { role, text, is_placeholder: false, is_queued: self.is_queued });
        }
    }

    /// The parts, in the order in which they began.
    pub fn into_vec(self) -> Vec<Part<'r>> {
        self.parts
    }

    fn push(&mut self, mut part: Part<'r>) {
        if self.parts.len() < MAX_SEPARATE_PARTS || part.text.len() >= LONG_TEXT {
            return self.parts.push(part);
        }
        let is_unknown = matches!(part.role, Role::Other(_));
        if is_unknown && self.growing.len() >= MAX_JOINED_ROLES && self.slot(part.role).is_none() {
            part.role = OTHER_ROLES;
        }
        if let Some(slot) = self.slot(part.role) {
            let joined = &mut self.parts[self.growing[slot]];
            if joined.text.len() + part.text.len() < JOINED_BYTES {
                let text = joined.text.to_mut();
                text.reserve_exact(JOINED_BYTES - text.len());
                text.extend(["\n", &part.text]);
                joined.is_placeholder &= part.is_placeholder;
                return;
            }
            self.growing.swap_remove(slot);
        }
        self.growing.push(self.parts.len());
        self.parts.push(part);
    }

    /// Where in `growing` the part of `role` is.
    fn slot(&self, role: Role<'_>) -> Option<usize> {
        self.growing.iter().position(|&position| self.parts[position].role == role)
    }
}
