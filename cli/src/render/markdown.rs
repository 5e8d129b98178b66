//! A conversation as a Markdown document.
//!
//! What was said keeps its formatting inside a block quote, which ends any fence or list that it
//! leaves open. Its raw HTML, images and link definitions are escaped, and the result is parsed
//! again to check that. A text that fails the check goes into a code block, as tools' output does.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use turnrecord_core::conversation::{Conversation, Entry, EntryKind, ToolCall};

use super::facts;
use super::untrusted::{DIALECT, block, may_link_to, one_line};

pub fn document(conversation: &Conversation) -> String {
    let mut blocks = vec![format!("# {}", escaped(&facts::title(conversation)))];
    let facts = facts::header(conversation).into_iter();
    let mut list: Vec<_> =
        facts.map(|(label, value)| format!("- **{label}:** {}", escaped(&value))).collect();
    let files = facts::changed_files(conversation);
    if !files.is_empty() {
        list.push("- **Changed:**".to_owned());
        list.extend(files.iter().map(|file| format!("  - {}", code(&facts::change(file)))));
    }
    list.extend(facts::notes(conversation).iter().map(|it| format!("- **Note:** {}", escaped(it))));
    blocks.push(list.join("\n"));

    add_entries(conversation, "##", &mut blocks);
    for subagent in facts::with_subagents(conversation).into_iter().skip(1) {
        blocks.push(format!("## Subagent: {}", escaped(&facts::title(subagent))));
        blocks.push(code(&subagent.thread));
        add_entries(subagent, "###", &mut blocks);
    }
    blocks.join("\n\n") + "\n"
}

fn add_entries(conversation: &Conversation, level: &str, blocks: &mut Vec<String>) {
    let mut previous_speaker = String::new();
    for entry in &conversation.events {
        let speaker = facts::speaker(entry);
        if speaker != previous_speaker
            || !matches!(entry.kind, EntryKind::Reply | EntryKind::ToolCall)
        {
            let when = entry.ts.map(|ts| facts::local(ts, " · %F %H:%M")).unwrap_or_default();
            blocks.push(format!("{level} {}{when}", escaped(&speaker)));
        }
        previous_speaker = speaker;
        match (&entry.tool, entry.kind) {
            (Some(call), _) => add_call(entry, call, blocks),
            (None, EntryKind::Failure | EntryKind::Injected | EntryKind::Instructions) => {
                blocks.push(fenced("text", &entry.text));
            }
            (None, _) => blocks.push(quoted(&entry.text)),
        }
    }
}

fn add_call(entry: &Entry, call: &ToolCall, blocks: &mut Vec<String>) {
    blocks.push(format!("**Tool:** {}{}", code(&entry.text), facts::outcome_suffix(call)));
    let arguments = facts::arguments(&entry.text, call).into_iter().map(|(name, value)| {
        if name.is_empty() { value.into_owned() } else { format!("{name}: {value}") }
    });
    let arguments = arguments.collect::<Vec<_>>().join("\n");
    if !arguments.is_empty() {
        blocks.push(fenced("input", &arguments));
    }
    for edit in &call.edits {
        if !entry.text.contains(&edit.path) {
            blocks.push(code(&edit.path));
        }
        blocks.push(fenced("diff", &edit.diff));
    }
    let output = call.output.as_deref().filter(|output| !output.trim().is_empty());
    blocks.extend(output.map(|output| fenced("text", output)));
    if let Some(thread) = &call.subagent {
        blocks.push(format!("It started the subagent {}.", code(thread)));
    }
}

/// One line in which nothing is markup.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text).chars() {
        if "\\`*_[]<>&#|~$!".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// More backticks than `text` has in a row, and at least `least`.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (text, fence) = (one_line(text), backticks(text, 1));
    let padding = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn fenced(language: &str, text: &str) -> String {
    let text = block(text);
    let fence = backticks(&text, 3);
    format!("{fence}{language}\n{text}\n{fence}")
}

fn quoted(text: &str) -> String {
    let quote = format!("> {}", block(text).replace('\n', "\n> "));
    let quote = defused(&quote);
    // A bar splits a code span where tables are known, so the two readings differ.
    if [DIALECT, Options::empty()].into_iter().all(|dialect| is_inert(&quote, dialect)) {
        quote
    } else {
        fenced("text", text)
    }
}

/// `source` with a backslash before whatever could begin HTML, an image, a link's definition or a
/// link that is not allowed. Code and allowed links stay as they are.
fn defused(source: &str) -> String {
    let spared = Parser::new_ext(source, DIALECT).into_offset_iter().filter_map(
        |(event, place)| match event {
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => Some(place),
            Event::Start(Tag::Link {
                link_type: LinkType::Inline | LinkType::Autolink,
                dest_url,
                ..
            }) if may_link_to(&dest_url) => Some(place),
            _ => None,
        },
    );
    let (mut out, mut copied) = (String::with_capacity(source.len()), 0);
    for Range { start, end } in spared.chain(std::iter::once(source.len()..source.len())) {
        if start < copied {
            continue;
        }
        let (mut previous, mut is_escaped) = (' ', false);
        for c in source[copied..start].chars() {
            if !is_escaped && matches!((previous, c), (_, '<') | ('!', '[') | (']', '(' | ':')) {
                out.push('\\');
            }
            out.push(c);
            (previous, is_escaped) = (c, c == '\\' && !is_escaped);
        }
        out.push_str(&source[start..end]);
        copied = end;
    }
    out
}

/// Whether `source` gives only formatted text and allowed links, and defines nothing for others.
fn is_inert(source: &str, dialect: Options) -> bool {
    let mut parser = Parser::new_ext(source, dialect);
    parser.reference_definitions().iter().next().is_none()
        && parser.all(|event| match event {
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => false,
            Event::Start(Tag::Link { dest_url, .. }) => may_link_to(&dest_url),
            // An entity can stand for a control character.
            Event::Text(text) => text.lines().all(|line| one_line(line) == line),
            _ => true,
        })
}
