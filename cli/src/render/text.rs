//! A conversation as lines of plain text, which a terminal may colour and fit to its width.
//!
//! Whatever a transcript says is indented, and only our own headings and marks start a line. So no
//! text can pass for another speaker's.

use std::fmt;

use turnrecord_core::conversation::{Conversation, Entry, EntryKind, ToolCall, excerpt};
use turnrecord_store::ShortThreads;

use super::facts;
use super::untrusted::{lines, one_line};
use crate::console::{counted, local_time, shell_command, short_id};

const LABEL_WIDTH: usize = 9;
const FILES_IN_HEADER: usize = 8;
const SUBAGENT_TITLE_CHARS: usize = 60;

/// What a piece of a line is, by which a terminal colours it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Quiet,
    Title,
    User,
    Speaker,
    Added,
    Removed,
    Alert,
}

/// What to do with a line that is wider than the terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    /// Go on in the next line, indented as far as its first piece reaches.
    Wrap,
    /// Shorten the piece at this position.
    Cut(usize),
    /// Leave it whole, as code and commands must be for copying.
    Keep,
}

/// One line. It holds no control character, and displays as plain text.
pub struct Line {
    pub pieces: Vec<(Tone, String)>,
    pub overflow: Overflow,
}

impl Line {
    pub fn new(overflow: Overflow, pieces: &[(Tone, &str)]) -> Self {
        let pieces = pieces.iter().map(|(tone, text)| (*tone, one_line(text).into_owned()));
        Self { pieces: pieces.collect(), overflow }
    }

    pub fn blank() -> Self {
        Self::new(Overflow::Keep, &[])
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces.iter().try_for_each(|(_, text)| f.write_str(text))
    }
}

/// How much to say of one entry.
#[derive(Clone, Copy, Default)]
pub struct Detail {
    /// Give a call's arguments, diffs and output.
    pub tools: bool,
    /// Point the entry out.
    pub is_marked: bool,
}

/// The title, the facts and the notes.
pub fn header(conversation: &Conversation) -> Vec<Line> {
    let labelled = |label: &str, value: &str| {
        let label = format!("{label:LABEL_WIDTH$}");
        Line::new(Overflow::Wrap, &[(Tone::Quiet, &label), (Tone::Plain, value)])
    };
    let mut header = Vec::new();
    if conversation.title.is_some() {
        let title = facts::title(conversation);
        header.push(Line::new(Overflow::Wrap, &[(Tone::Title, "# "), (Tone::Title, &title)]));
    }
    header.extend(facts::header(conversation).iter().map(|(label, value)| labelled(label, value)));
    let files = facts::changed_files(conversation);
    for (position, file) in files.iter().take(FILES_IN_HEADER).enumerate() {
        header.push(labelled(if position == 0 { "Changed" } else { "" }, &facts::change(file)));
    }
    if files.len() > FILES_IN_HEADER {
        let more = counted(files.len() - FILES_IN_HEADER, "more file");
        header.push(labelled("", &format!("and {more}")));
    }
    header.extend(facts::notes(conversation).iter().map(|note| labelled("Note", note)));
    header
}

/// The lines of `entry`, which is one of `conversation`'s and is shown after `previous`.
pub fn entry(
    conversation: &Conversation,
    (previous, entry): (Option<&Entry>, &Entry),
    detail: Detail,
    names: &ShortThreads,
) -> Vec<Line> {
    let mark = if detail.is_marked { "  <--" } else { "" };
    let previous = previous.map(|previous| previous.kind);
    // The model's replies and calls between two prompts stand under one heading.
    let has_heading = match (previous, entry.kind) {
        (Some(EntryKind::Reply | EntryKind::ToolCall), EntryKind::ToolCall) => false,
        (Some(EntryKind::ToolCall), EntryKind::Reply) => detail.is_marked,
        _ => true,
    };
    let mut out = Vec::new();
    if has_heading || detail.tools || entry.tool.is_none() {
        out.push(Line::blank());
    }
    let is_user = facts::is_sent(entry);
    if has_heading {
        let when = entry.ts.map(|ts| format!("  {}", local_time(ts))).unwrap_or_default();
        out.push(Line::new(
            Overflow::Cut(0),
            &[
                (if is_user { Tone::User } else { Tone::Speaker }, &facts::speaker(entry)),
                (Tone::Quiet, &when),
                (Tone::Quiet, &format!("  {}", short_id(entry.id))),
                (Tone::Alert, if entry.tool.is_none() { mark } else { "" }),
            ],
        ));
    }
    if let Some(call) = &entry.tool {
        out.push(call_line(entry, call, detail.tools, mark));
        if detail.tools {
            add_call_details(&entry.text, call, &mut out);
        }
        out.extend(
            facts::started_by(entry, conversation).map(|it| subagent(it, conversation, names)),
        );
    } else {
        let is_said = is_user || matches!(entry.kind, EntryKind::Reply | EntryKind::Failure);
        add_prose(&entry.text, if is_said { Tone::Plain } else { Tone::Quiet }, &mut out);
    }
    out
}

/// Says that `count` entries are not shown here. `side` is `earlier` or `later`.
pub fn gap(count: usize, side: &str) -> Vec<Line> {
    let entries = if count == 1 { "entry" } else { "entries" };
    let line = Line::new(Overflow::Keep, &[(Tone::Quiet, &format!("… {count} {side} {entries}"))]);
    if count == 0 { Vec::new() } else { vec![Line::blank(), line] }
}

/// A line for each subagent whose call is not known.
pub fn other_subagents(conversation: &Conversation, names: &ShortThreads) -> Vec<Line> {
    let unplaced = facts::unplaced_subagents(conversation);
    let gap = (!unplaced.is_empty()).then(Line::blank);
    gap.into_iter()
        .chain(unplaced.into_iter().map(|it| subagent(it, conversation, names)))
        .collect()
}

/// The command that reads `thread`.
pub fn show_command(thread: &str) -> String {
    // Only a name with a NUL cannot be quoted, and that cannot be typed either.
    shell_command(["turn-record", "show", thread]).unwrap_or_default()
}

/// The command is never cut, so the title comes after it.
fn subagent(subagent: &Conversation, parent: &Conversation, names: &ShortThreads) -> Line {
    let command = show_command(&short_name(subagent, parent, names));
    let title = subagent.title.as_deref().map(|title| excerpt(title, SUBAGENT_TITLE_CHARS));
    let title = title.map(|title| format!("  ({title})")).unwrap_or_default();
    Line::new(
        Overflow::Cut(2),
        &[(Tone::Speaker, "↳ subagent: "), (Tone::Plain, &command), (Tone::Quiet, &title)],
    )
}

/// A subagent's id may be its parent's with more behind a dot, which is too long for one line. The
/// start of that tells it from its siblings.
fn short_name(subagent: &Conversation, parent: &Conversation, names: &ShortThreads) -> String {
    let name = names.short_thread(&subagent.thread);
    let start = name.rfind('.').and_then(|dot| name.get(..dot + ".agent-1234567".len()));
    let is_unique = |start: &&str| {
        parent.subagents.iter().filter(|other| other.thread.contains(start)).count() == 1
    };
    start.filter(|_| name != subagent.thread).filter(is_unique).unwrap_or(&name).to_owned()
}

fn call_line(entry: &Entry, call: &ToolCall, has_details: bool, mark: &str) -> Line {
    let id = if has_details { format!("  {}", short_id(entry.id)) } else { String::new() };
    Line::new(
        if has_details { Overflow::Wrap } else { Overflow::Cut(1) },
        &[
            (if call.is_error { Tone::Alert } else { Tone::Speaker }, "• "),
            (if has_details { Tone::Plain } else { Tone::Quiet }, &entry.text),
            (Tone::Alert, &facts::outcome_suffix(call)),
            (Tone::Quiet, &id),
            (Tone::Alert, mark),
        ],
    )
}

fn add_prose(text: &str, tone: Tone, out: &mut Vec<Line>) {
    let mut is_in_code = false;
    for line in lines(text) {
        let words = line.trim_start();
        is_in_code ^= words.starts_with("```");
        let is_laid_out = is_in_code || words.starts_with('|');
        // An item of a list goes on under its first word.
        let is_bullet = |word: &str| {
            matches!(word, "-" | "*")
                || word.strip_suffix('.').is_some_and(|it| it.parse::<u8>().is_ok())
        };
        let words = words.split_once(' ').filter(|it| is_bullet(it.0)).map_or(words, |it| it.1);
        let lead = format!("  {}", &line[..line.len() - words.len()]);
        out.push(match (line.is_empty(), is_laid_out) {
            (true, _) => Line::blank(),
            (_, true) => Line::new(Overflow::Keep, &[(tone, &lead), (tone, words)]),
            (_, false) => Line::new(Overflow::Wrap, &[(tone, &lead), (tone, words)]),
        });
    }
}

fn add_call_details(line: &str, call: &ToolCall, out: &mut Vec<Line>) {
    let mut add = |margin: &str, tone: Tone, text: &str| {
        out.push(Line::new(Overflow::Keep, &[(Tone::Quiet, margin), (tone, text)]));
    };
    for (name, value) in facts::arguments(line, call) {
        let mut margin = if name.is_empty() { "  ".to_owned() } else { format!("  {name}: ") };
        for line in lines(&value) {
            add(&margin, Tone::Plain, &line);
            margin = "    ".to_owned();
        }
    }
    for edit in &call.edits {
        if !line.contains(&edit.path) {
            add(
                "  ",
                Tone::Plain,
                &format!("{} {}", edit.path, facts::line_counts(edit.added, edit.removed)),
            );
        }
        for line in lines(&edit.diff) {
            let tone = match line.as_bytes().first() {
                Some(b'+') => Tone::Added,
                Some(b'-') => Tone::Removed,
                _ => Tone::Quiet,
            };
            add("  ", tone, &line);
        }
    }
    for line in lines(call.output.as_deref().unwrap_or_default()) {
        add("  │ ", Tone::Quiet, &line);
    }
}
