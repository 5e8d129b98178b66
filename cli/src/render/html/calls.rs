//! A tool's call on the page: one line, which opens to its arguments, diffs and output.

use indexmap::IndexMap;
use maud::{Markup, html};
use turnrecord_core::conversation::{Edit, Entry, ToolCall};

use crate::console::counted;
use crate::render::facts;
use crate::render::untrusted::{block, lines, one_line};

/// The most bytes of one output on a page. A browser hangs while it lays out tens of megabytes.
const MAX_OUTPUT: usize = 512 << 10;

/// `+21 -19`, in colour.
pub fn line_counts(added: u64, removed: u64) -> Markup {
    html! { span.counts { span.added { "+" (added) } @if removed > 0 { " " span.removed { "-" (removed) } } } }
}

fn total_counts<'e>(edits: impl Iterator<Item = &'e Edit>) -> Option<(u64, u64)> {
    edits.map(|edit| (edit.added, edit.removed)).reduce(|a, b| (a.0 + b.0, a.1 + b.1))
}

pub fn call(entry: &Entry, call: &ToolCall, anchor: &str) -> Markup {
    let (name, rest) = match entry.text.strip_prefix(&call.name) {
        Some(rest) => (call.name.as_str(), rest),
        None => ("", entry.text.as_str()),
    };
    // The counts are taken off the line's end, to be coloured and never cut.
    let counted = total_counts(call.edits.iter()).and_then(|(added, removed)| {
        Some((
            rest.strip_suffix(&format!(" {}", facts::line_counts(added, removed)))?,
            line_counts(added, removed),
        ))
    });
    let subject = counted.as_ref().map_or(rest, |(subject, _)| subject).trim();
    let arguments = facts::arguments(&entry.text, call);
    let output = call.output.as_deref().unwrap_or_default();
    html! {
        details.call.failed[call.is_error] id=(anchor) {
            summary {
                span.name { (one_line(name)) } " "
                span.subject { (one_line(subject)) }
                @if let Some((_, counts)) = &counted { " " (counts) }
                @if let Some(outcome) = facts::outcome(call) { " " span.badge { (outcome) } }
            }
            .inside id={ (anchor) "-inside" } {
                @if !arguments.is_empty() {
                    dl.arguments {
                        @for (name, value) in &arguments {
                            dt { (one_line(if name.is_empty() { "input" } else { name })) }
                            dd { (block(value)) }
                        }
                    }
                }
                @for edit in &call.edits { (diff(edit, !entry.text.contains(&edit.path))) }
                @if !output.trim().is_empty() {
                    (shortened(output))
                } @else if call.edits.is_empty() {
                    p.nothing { @if call.output.is_some() { "No output" } @else { "No result" } }
                }
            }
        }
    }
}

/// All of `output`, or else its two ends.
fn shortened(output: &str) -> Markup {
    if output.len() <= MAX_OUTPUT {
        return output_block(output);
    }
    let head = &output[..output.floor_char_boundary(MAX_OUTPUT / 2)];
    let tail = &output[output.ceil_char_boundary(output.len() - MAX_OUTPUT / 2)..];
    let left_out = counted(output.len() - head.len() - tail.len(), "byte");
    html! {
        (output_block(head))
        p.nothing { (left_out) " left out here. An export as md or jsonl has all of this output." }
        (output_block(tail))
    }
}

fn output_block(output: &str) -> Markup {
    let output = block(output);
    if output.lines().any(|line| line.starts_with("diff --git ")) {
        return coloured(&output);
    }
    html! { pre.output { (output) } }
}

fn diff(edit: &Edit, is_named: bool) -> Markup {
    html! {
        @if is_named { .file { (one_line(&edit.path)) " " (line_counts(edit.added, edit.removed)) } }
        (coloured(&edit.diff))
    }
}

fn coloured(diff: &str) -> Markup {
    let headings = ["@@", "diff --git ", "+++ b/", "--- a/"];
    html! {
        pre.diff {
            @for line in lines(diff) {
                @match line.as_bytes().first() {
                    _ if headings.iter().any(|it| line.starts_with(it)) => span.hunk { (line) "\n" },
                    Some(b'+') => ins { (line) "\n" },
                    Some(b'-') => del { (line) "\n" },
                    _ => span { (line) "\n" },
                }
            }
        }
    }
}

/// The line that stands for a run of calls: how many, of which tools, and what they changed.
pub fn run_summary(calls: &[&ToolCall]) -> Markup {
    let mut by_tool = IndexMap::<&str, usize>::new();
    for call in calls.iter().filter(|call| !call.name.is_empty()) {
        *by_tool.entry(&call.name).or_default() += 1;
    }
    let tools = by_tool.iter().map(|(name, count)| match count {
        1 => (*name).to_owned(),
        _ => format!("{name} ×{count}"),
    });
    let failures = calls.iter().filter(|call| call.is_error).count();
    let made = calls.iter().filter(|call| !call.is_error).flat_map(|call| &call.edits);
    html! {
        span.name { (counted(calls.len(), "tool call")) } " "
        span.subject { (one_line(&tools.collect::<Vec<_>>().join(", "))) }
        @if let Some((added, removed)) = total_counts(made) { " " (line_counts(added, removed)) }
        @if failures > 0 { " " span.badge { (failures) " failed" } }
    }
}
