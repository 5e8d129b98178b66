//! What someone needs in order to take a conversation over, within a budget of tokens.
//!
//! A handoff only selects and shortens, and says what it left out. Its sections share the budget by
//! weight, and what one does not need goes to the others.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::Serialize;
use turnrecord_core::conversation::{BRIEF_CHARS, Conversation, Entry, EntryKind, excerpt};
use turnrecord_core::{Result, bail};

use super::estimate::{PER_TOKEN, cost, shares, shortened};
use super::facts;
use super::text::show_command;
use super::untrusted::{lines, one_line};
use crate::console::counted;

/// Below this, a shortened text no longer says anything, and is better left out.
const LEAST_ITEM: usize = 40 * PER_TOKEN;
/// The first item of a section may be as short as this.
const LEAST_FIRST_ITEM: usize = 22 * PER_TOKEN;
const HEADER_LINE: usize = 25 * PER_TOKEN;
/// A budget must hold this many sections: the goal and the last state.
const ESSENTIAL_SECTIONS: usize = 2;
const LAST_CALLS: usize = 5;
/// Prompts with such a word are the last to be left out. In other languages, the latest are.
const CORRECTING_WORDS: &[&str] = &[
    "actually",
    "always",
    "avoid",
    "don't",
    "dont",
    "instead",
    "must",
    "never",
    "no",
    "not",
    "rather",
    "revert",
    "shouldn't",
    "stop",
    "undo",
    "wait",
    "wrong",
];

#[derive(Serialize)]
pub struct Handoff {
    pub thread: String,
    pub budget: usize,
    /// The cautious estimate of `text`, which is at most the budget.
    pub estimated_tokens: usize,
    pub text: String,
}

/// One prompt, file, reply or call, with its indentation and its last line break.
struct Item {
    text: String,
    /// Where not all fit, those with the highest rank stay.
    rank: (bool, usize),
}

struct Section {
    heading: &'static str,
    /// What one item is called, when some are left out.
    noun: &'static str,
    weight: usize,
    items: Vec<Item>,
}

/// The handoff of `conversation`. It fails if `budget` is too small to hold one.
pub fn handoff(conversation: &Conversation, budget: usize) -> Result<Handoff> {
    let (header, sections) = (header(conversation), sections(conversation));
    let mut left_out: Vec<_> = sections.iter().map(|section| section.items.len()).collect();
    // The footer is longest while everything counts as left out.
    let fixed = cost(&header) + cost(&footer(conversation, &sections, &left_out));
    let mut by_weight: Vec<_> = (0..sections.len()).collect();
    by_weight.sort_by_key(|&at| Reverse(sections[at].weight));
    let essential = by_weight.iter().take(ESSENTIAL_SECTIONS).map(|&at| sections[at].least());
    let least = (fixed + essential.sum::<usize>()).div_ceil(PER_TOKEN);
    if budget < least {
        bail!(
            InvalidArgument,
            "--budget {budget} is too small: this handoff needs at least {least}"
        );
    }

    // As many sections as can, weightiest first, are promised room for one item.
    let (mut room, mut pending) = (budget.saturating_mul(PER_TOKEN) - fixed, Vec::new());
    for at in by_weight {
        if let Some(rest) = room.checked_sub(sections[at].least()) {
            room = rest;
            pending.push(at);
        }
    }
    // The lightest is written first, so that the weightier get what it could not use.
    let mut texts = vec![String::new(); sections.len()];
    while let Some(&at) = pending.last() {
        let needs = pending.iter().map(|&at| &sections[at]);
        let needs: Vec<_> = needs.map(|it| (it.need() - it.least(), it.weight)).collect();
        let (promised, share) = (sections[at].least(), shares(&needs, room)[pending.len() - 1]);
        (texts[at], left_out[at]) = sections[at].within(promised + share);
        room = room + promised - cost(&texts[at]);
        pending.pop();
    }
    let text = header + &texts.concat() + &footer(conversation, &sections, &left_out);
    let estimated_tokens = cost(&text).div_ceil(PER_TOKEN);
    Ok(Handoff { thread: conversation.thread.clone(), budget, estimated_tokens, text })
}

fn header(conversation: &Conversation) -> String {
    let mut header = "# Handoff\n".to_owned();
    // A title that is only the start of a prompt would spend tokens on saying that twice.
    let is_said = |title: &String| {
        conversation.events.iter().any(|entry| excerpt(&entry.text, BRIEF_CHARS) == *title)
    };
    let title = conversation.title.clone().filter(|title| !is_said(title));
    let facts = [("Title", title), ("In", facts::project(conversation))];
    for (label, value) in facts {
        if let Some(value) = value {
            header += &format!("{label}: {}\n", shortened(&one_line(&value), HEADER_LINE));
        }
    }
    if !conversation.problems.is_empty() {
        header += "Part of the record could not be read.\n";
    }
    header
}

/// `left_out` has the number of items that each section had no room for.
fn footer(conversation: &Conversation, sections: &[Section], left_out: &[usize]) -> String {
    let count = |kind| conversation.events.iter().filter(|entry| entry.kind == kind).count();
    // Most replies and calls are in no section, so those are counted from the conversation.
    let mut counts = IndexMap::from([
        ("prompt", 0),
        ("reply", count(EntryKind::Reply)),
        ("tool call", count(EntryKind::ToolCall)),
    ]);
    for (section, left_out) in sections.iter().zip(left_out) {
        let count = counts.entry(section.noun).or_default();
        match section.noun {
            "reply" | "tool call" => *count -= section.items.len() - left_out,
            _ => *count += left_out,
        }
    }
    counts.extend([
        ("subagent", conversation.subagents.len()),
        ("forgotten line", conversation.forgotten as usize),
        ("undone prompt", conversation.undone as usize),
        ("other version", conversation.other_versions.len()),
    ]);
    let mut list = String::new();
    for (noun, count) in counts {
        match (count, noun.strip_suffix('y')) {
            (0, _) => {}
            (2.., Some(stem)) => list += &format!("{count} {stem}ies, "),
            _ => list += &format!("{}, ", counted(count, noun)),
        }
    }
    let command = show_command(&conversation.thread);
    format!("\nLeft out: {list}text at […]\nRead it all: {}\n", one_line(&command))
}

fn sections(conversation: &Conversation) -> Vec<Section> {
    let entries = &conversation.events;
    let of_kind = |kind| entries.iter().filter(move |entry: &&Entry| entry.kind == kind);
    let section =
        |heading, noun, weight, items: Vec<Item>| Section { heading, noun, weight, items };
    let whole = |entry: &Entry| Item { text: indented("  ", &entry.text), rank: (false, 0) };

    let is_prompt = |entry: &Entry| matches!(entry.kind, EntryKind::Prompt | EntryKind::Command);
    let prompts: Vec<_> = entries.iter().filter(|entry| is_prompt(entry)).collect();
    // A session may open with a greeting or a slash command, which is no goal.
    let goal = prompts.iter().position(|prompt| is_request(prompt)).unwrap_or(0);
    let others = prompts.iter().enumerate().filter(|(position, _)| *position != goal);
    let others = others.map(|(position, prompt)| Item {
        text: indented("- ", &prompt.text),
        rank: (position + 1 == prompts.len() || is_correction(&prompt.text), position),
    });
    let messages = of_kind(EntryKind::Message).enumerate().map(|(position, message)| Item {
        text: indented("- ", &format!("{}: {}", facts::speaker(message), message.text)),
        rank: (position == 0, position),
    });
    let files = facts::changed_files(conversation).into_iter().map(|file| Item {
        text: indented("- ", &facts::change(&file)),
        rank: (false, (file.added + file.removed) as usize),
    });

    let reply = entries.iter().rposition(|entry| entry.kind == EntryKind::Reply);
    let since_reply = &entries[reply.map_or(0, |position| position + 1)..];
    let calls: Vec<_> =
        since_reply.iter().filter_map(|entry| Some((&entry.text, entry.tool.as_ref()?))).collect();
    let calls = calls[calls.len().saturating_sub(LAST_CALLS)..].iter().enumerate();
    let calls = calls.map(|(position, (line, call))| Item {
        text: indented("- ", &format!("{line}{}", facts::outcome_suffix(call))),
        rank: (false, position),
    });
    let is_unanswered = since_reply.iter().any(|entry| entry.kind == EntryKind::Prompt);
    let state = if is_unanswered { "Last state (before the last prompt)" } else { "Last state" };
    // After an earlier failure, the work went on.
    let is_step = |it: &&Entry| it.tool.is_some() || is_prompt(it) || it.kind == EntryKind::Failure;
    let failure = since_reply.iter().rfind(is_step).filter(|it| it.kind == EntryKind::Failure);
    let summary = of_kind(EntryKind::Summary).next_back();

    let mut sections = vec![
        section("Goal", "prompt", 8, Vec::from_iter(prompts.get(goal).copied().map(whole))),
        section("Corrections and later prompts", "prompt", 7, others.collect()),
        section("Messages", "message", 7, messages.collect()),
        section("Files changed", "file", 4, files.collect()),
        section("Earlier work, in summary", "summary", 2, Vec::from_iter(summary.map(whole))),
        section(state, "reply", 8, Vec::from_iter(reply.map(|at| whole(&entries[at])))),
        section("Last tool calls", "tool call", 2, calls.collect()),
        section("It stopped with", "failure", 7, Vec::from_iter(failure.map(whole))),
    ];
    sections.retain(|section| !section.items.is_empty());
    sections
}

impl Section {
    fn heading(&self) -> String {
        format!("\n## {}\n", self.heading)
    }

    fn need(&self) -> usize {
        cost(&self.heading()) + self.items.iter().map(|item| cost(&item.text)).sum::<usize>()
    }

    /// The room for its heading and the start of its best item.
    fn least(&self) -> usize {
        let best = self.items.iter().max_by_key(|item| item.rank);
        cost(&self.heading()) + best.map_or(0, |item| cost(&item.text).min(LEAST_FIRST_ITEM))
    }

    /// Its text at a cost of at most `room`, and how many items that leaves out.
    fn within(&self, room: usize) -> (String, usize) {
        let room = room.saturating_sub(cost(&self.heading()));
        let mut by_rank: Vec<_> = self.items.iter().enumerate().collect();
        by_rank.sort_by_key(|&(position, item)| Reverse((item.rank, position)));
        let (mut kept, mut spent) = (Vec::new(), 0);
        for (position, item) in by_rank {
            let least = if kept.is_empty() { LEAST_FIRST_ITEM } else { LEAST_ITEM };
            let least = cost(&item.text).min(least);
            if spent + least > room {
                break;
            }
            spent += least;
            kept.push((position, item));
        }
        kept.sort_by_key(|(position, _)| *position);
        let needs: Vec<_> = kept.iter().map(|(_, item)| (cost(&item.text), 1)).collect();
        let mut text = if kept.is_empty() { String::new() } else { self.heading() };
        for ((_, item), share) in kept.iter().zip(shares(&needs, room)) {
            text += &shortened(&item.text, share);
        }
        (text, self.items.len() - kept.len())
    }
}

/// `text` after `marker`, with its further lines indented so that none can pass for a heading.
fn indented(marker: &str, text: &str) -> String {
    let lines: Vec<_> = lines(text).filter(|line| !line.trim().is_empty()).collect();
    format!("{marker}{}\n", lines.join("\n  "))
}

/// A command with a few words after it, such as `/model opus`, only changes a setting.
fn is_request(prompt: &Entry) -> bool {
    match prompt.kind {
        EntryKind::Command => prompt.text.split_whitespace().count() > 3,
        _ => prompt.text.trim().len() >= "hello there".len(),
    }
}

fn is_correction(prompt: &str) -> bool {
    let prompt = prompt.to_lowercase().replace('’', "'");
    let mut words = prompt.split(|c: char| !c.is_alphabetic() && c != '\'');
    words.any(|word| CORRECTING_WORDS.contains(&word))
}
