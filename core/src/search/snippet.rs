//! Cuts the stretch of a text that shows why it matched.

use std::ops::Range;

use super::Words;
use super::occurrences::Occurrence;

const WORDS_BEFORE: usize = 6;
const SNIPPET_WORDS: usize = 24;
const SNIPPET_BYTES: usize = 400;
/// A snippet is built around one of this many first occurrences.
const MAX_ANCHORS: usize = 256;

/// A stretch of matching text on one line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snippet {
    /// The stretch, with an ellipsis on each side where the text goes on.
    pub text: String,
    /// The byte ranges of `text` that matched, in order.
    pub highlights: Vec<Range<usize>>,
}

/// The first of `occurrences`, as far as a snippet could show them.
fn within_reach(occurrences: impl Iterator<Item = Occurrence>) -> Vec<Occurrence> {
    let mut found: Vec<Occurrence> = Vec::new();
    for occurrence in occurrences {
        if let Some(last_anchor) = found.get(MAX_ANCHORS - 1)
            && occurrence.words.start > last_anchor.words.start + SNIPPET_WORDS
        {
            break;
        }
        found.push(occurrence);
    }
    found
}

/// The snippet where `occurrences`, which are in the order of `text`, lie closest together.
pub(super) fn snippet(text: &str, occurrences: impl Iterator<Item = Occurrence>) -> Snippet {
    let found = within_reach(occurrences);
    let Some(densest) = (0..found.len().min(MAX_ANCHORS)).rev().max_by_key(|&first| {
        let reach = found[first].words.start + SNIPPET_WORDS - WORDS_BEFORE;
        found[first..].iter().take_while(|next| next.words.start < reach).count()
    }) else {
        return Snippet::default();
    };
    let anchor = found[densest].bytes.clone();
    let lead = text.ceil_char_boundary(anchor.start.saturating_sub(SNIPPET_BYTES / 4));
    let before: Vec<_> =
        Words::new(&text[lead..anchor.start]).map(|(_, place)| lead + place.start).collect();
    let start = match before.len().checked_sub(WORDS_BEFORE + 1) {
        Some(dropped) => before[dropped + 1],
        None if lead == 0 => 0,
        None => before.get(1).copied().unwrap_or(anchor.start),
    };
    let limit = text.floor_char_boundary(start + SNIPPET_BYTES);
    let beyond =
        Words::new(&text[start..limit]).nth(SNIPPET_WORDS).map(|(_, place)| start + place.start);
    let end = beyond.unwrap_or(limit).max(anchor.end.min(limit));

    let mut snippet =
        Snippet { text: if start > 0 { "… " } else { "" }.to_owned(), highlights: Vec::new() };
    let mut written = start;
    for occurrence in found.iter().take_while(|occurrence| occurrence.bytes.start < end) {
        let marked = occurrence.bytes.start.max(written)..occurrence.bytes.end.min(end);
        if !marked.is_empty() {
            push_on_one_line(&text[written..marked.start], &mut snippet.text);
            let from = snippet.text.len();
            push_on_one_line(&text[marked.clone()], &mut snippet.text);
            snippet.highlights.push(from..snippet.text.len());
            written = marked.end;
        }
    }
    let tail = text[written..end].trim_end();
    push_on_one_line(tail, &mut snippet.text);
    snippet.text.push_str(if text[end..].trim_start().is_empty() { "" } else { " …" });
    snippet
}

fn push_on_one_line(text: &str, line: &mut String) {
    for c in super::words::without_terminal_codes(text).chars() {
        if !c.is_whitespace() {
            line.push(c);
        } else if !line.is_empty() && !line.ends_with(' ') {
            line.push(' ');
        }
    }
}
