//! A conversation as one page that needs no network and no script.
//!
//! Maud escapes every value, and [`prose`] lets no markup of a transcript through. Should either
//! fail, the page's Content-Security-Policy still allows nothing but its own style sheet.

// Each module uses only those above it.
mod prose;

mod calls;

mod entries;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use turnrecord_core::Digest;
use turnrecord_core::conversation::{Conversation, EntryKind, excerpt};

use self::entries::Writer;
use super::facts;
use super::untrusted::one_line;
use crate::console::counted;

const STYLE: &str = concat!(
    include_str!("page.css"),
    include_str!("prose.css"),
    include_str!("folds.css"),
    include_str!("media.css")
);
const OUTLINE_CHARS: usize = 60;
/// A longer list of changed files starts folded.
const FILES_IN_VIEW: usize = 8;

/// `is_masked` says whether credentials were masked in `conversation`.
pub fn page(conversation: &Conversation, is_masked: bool) -> String {
    let style_hash = BASE64_STANDARD.encode(Digest::of(STYLE.as_bytes()).0);
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style_hash}'; base-uri 'none'; form-action 'none'"
    );
    let mut writer = Writer::default();
    let entries = writer.entries(conversation);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta http-equiv="x-dns-prefetch-control" content="off";
                meta name="referrer" content="no-referrer";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (one_line(&facts::title(conversation))) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                (header(conversation, &writer))
                (outline(&writer))
                main { (entries) }
                footer {
                    "Exported by turn-record from " code { (one_line(&conversation.thread)) } ". "
                    @if is_masked { "Recognised credentials are masked." }
                    @else { "Credentials are not masked." }
                }
            }
        }
    };
    page.into_string() + "\n"
}

fn header(conversation: &Conversation, writer: &Writer<'_>) -> Markup {
    let models = (!conversation.models.is_empty()).then(|| conversation.models.join(", "));
    let facts = [
        ("Project", facts::project(conversation)),
        ("Model", models),
        ("Date", facts::period(conversation)),
        ("Tokens", facts::tokens(conversation)),
        ("Parent", conversation.parent.clone()),
        ("Fork of", conversation.forked_from.clone()),
    ];
    html! {
        header {
            p.kicker { b { (one_line(facts::program(conversation))) } (size(conversation)) }
            h1 { (one_line(&facts::title(conversation))) }
            dl.facts {
                @for (label, value) in facts {
                    @if let Some(value) = value { dt { (label) } dd { (one_line(&value)) } }
                }
            }
            (files(conversation, writer))
            @for note in facts::notes(conversation) { p.note { (one_line(&note)) } }
        }
    }
}

/// How much the page holds, such as ` · 3 prompts · 41 tool calls`.
fn size(conversation: &Conversation) -> String {
    let count = |kind| conversation.events.iter().filter(|entry| entry.kind == kind).count();
    let counts = [
        (count(EntryKind::Prompt), "prompt"),
        (count(EntryKind::Message), "message"),
        (count(EntryKind::ToolCall), "tool call"),
        (conversation.subagents.len(), "subagent"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    counts.map(|(count, noun)| format!(" · {}", counted(count, noun))).collect()
}

fn files(conversation: &Conversation, writer: &Writer<'_>) -> Markup {
    let files = facts::changed_files(conversation);
    let (added, removed) =
        files.iter().fold((0, 0), |sum, file| (sum.0 + file.added, sum.1 + file.removed));
    html! {
        @if !files.is_empty() {
            details.files open[files.len() <= FILES_IN_VIEW] {
                summary {
                    span.name { (counted(files.len(), "file")) " changed" } " "
                    (calls::line_counts(added, removed))
                }
                ul {
                    @for file in &files {
                        li {
                            @match writer.first_edits.get(file.path.as_str()) {
                                Some(anchor) => a href={ "#" (anchor) } { (one_line(&file.path)) },
                                None => span { (one_line(&file.path)) },
                            }
                            " " (calls::line_counts(file.added, file.removed))
                        }
                    }
                }
            }
        }
    }
}

/// The prompts, as links. A wide window shows them beside the conversation.
fn outline(writer: &Writer<'_>) -> Markup {
    html! {
        @if writer.outline.len() > 1 {
            nav aria-label="Outline" {
                ol {
                    @for (anchor, entry) in &writer.outline {
                        li {
                            a href={ "#" (anchor) } {
                                (one_line(&excerpt(&entry.text, OUTLINE_CHARS)))
                            }
                        }
                    }
                }
            }
        }
    }
}
