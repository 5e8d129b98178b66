//! Runs a query on one text, and cuts the snippet that shows why it matched.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use super::{Phrase, Query, Words};

const WORDS_BEFORE: usize = 6;
const SNIPPET_WORDS: usize = 24;
const SNIPPET_BYTES: usize = 400;

/// A stretch of matching text on one line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snippet {
    pub text: String,
    /// The byte ranges of `text` that matched, in order.
    pub highlights: Vec<Range<usize>>,
}

/// Words of the text that matched something, by number and by byte.
#[derive(Clone)]
struct Occurrence {
    words: Range<usize>,
    bytes: Range<usize>,
}

/// What a query looks for in a text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sought<'q> {
    Phrase(&'q [String], bool),
    Like(&'q String, u8),
}

impl<'q> Sought<'q> {
    fn phrase(phrase: &'q Phrase) -> Self {
        Self::Phrase(&phrase.words, phrase.is_prefix)
    }

    fn length(self) -> usize {
        match self {
            Self::Phrase(words, _) => words.len(),
            Self::Like(..) => 1,
        }
    }

    fn ends(self, recent: &Recent) -> bool {
        let mut latest = recent.iter().rev().map(|(word, _)| word);
        match self {
            Self::Like(wanted, mistakes) => latest
                .next()
                .is_some_and(|word| strsim::osa_distance(word, wanted) <= mistakes.into()),
            Self::Phrase(words, is_prefix) => {
                words.iter().rev().enumerate().all(|(back, wanted)| {
                    latest.next().is_some_and(|word| {
                        word == wanted || (is_prefix && back == 0 && word.starts_with(wanted))
                    })
                })
            }
        }
    }
}

/// The last few words read, with their places.
type Recent = VecDeque<(String, Range<usize>)>;
type Found<'q> = HashMap<Sought<'q>, Vec<Occurrence>>;

impl Query {
    /// The snippet of `text`, if it matches.
    pub fn find_in(&self, text: &str) -> Option<Snippet> {
        let mut found = self.evaluate(&self.scan(text))?;
        found.sort_by_key(|occurrence| occurrence.bytes.start);
        Some(snippet(text, &found))
    }

    fn collect_sought<'q>(&'q self, sought: &mut Vec<Sought<'q>>) {
        match self {
            Self::Phrase(phrase) => sought.push(Sought::phrase(phrase)),
            Self::Near(phrases, _) => sought.extend(phrases.iter().map(Sought::phrase)),
            Self::Like(word, mistakes) => sought.push(Sought::Like(word, *mistakes)),
            Self::All(queries) | Self::Any(queries) => {
                queries.iter().for_each(|query| query.collect_sought(sought))
            }
            Self::Except(wanted, unwanted) => {
                [wanted, unwanted].into_iter().for_each(|query| query.collect_sought(sought))
            }
        }
    }

    /// One pass that keeps only the last few words, since a text may be tens of megabytes.
    fn scan<'q>(&'q self, text: &str) -> Found<'q> {
        let mut sought = Vec::new();
        self.collect_sought(&mut sought);
        let window = sought.iter().map(|sought| sought.length()).max().unwrap_or(1);
        let mut found: Vec<_> = sought.into_iter().map(|sought| (sought, Vec::new())).collect();
        let (mut words, mut recent, mut word) = (Words::new(text), Recent::new(), String::new());
        let mut count = 0;
        while let Some(place) = words.next_into(&mut word) {
            count += 1;
            let spare = if recent.len() == window { recent.pop_front() } else { None };
            let end = place.end;
            recent.push_back((std::mem::replace(&mut word, spare.unwrap_or_default().0), place));
            for (sought, occurrences) in found.iter_mut().filter(|(sought, _)| sought.ends(&recent))
            {
                let start = recent[recent.len() - sought.length()].1.start;
                occurrences
                    .push(Occurrence { words: count - sought.length()..count, bytes: start..end });
            }
        }
        found.into_iter().collect()
    }

    fn evaluate(&self, found: &Found<'_>) -> Option<Vec<Occurrence>> {
        let occurrences = match self {
            Self::Phrase(phrase) => found[&Sought::phrase(phrase)].clone(),
            Self::Like(word, mistakes) => found[&Sought::Like(word, *mistakes)].clone(),
            Self::Near(phrases, distance) => {
                let lists: Vec<_> =
                    phrases.iter().map(|phrase| &found[&Sought::phrase(phrase)][..]).collect();
                first_cluster(lists, *distance)?
            }
            Self::All(queries) => queries
                .iter()
                .map(|query| query.evaluate(found))
                .collect::<Option<Vec<_>>>()?
                .concat(),
            Self::Any(queries) => {
                queries.iter().filter_map(|query| query.evaluate(found)).flatten().collect()
            }
            Self::Except(wanted, unwanted) => {
                wanted.evaluate(found).filter(|_| unwanted.evaluate(found).is_none())?
            }
        };
        (!occurrences.is_empty()).then_some(occurrences)
    }
}

/// The first choice of one occurrence from each list that lies within `distance`.
fn first_cluster(mut lists: Vec<&[Occurrence]>, distance: usize) -> Option<Vec<Occurrence>> {
    loop {
        let heads: Vec<_> =
            lists.iter().map(|list| list.first().cloned()).collect::<Option<_>>()?;
        let last_start = heads.iter().map(|head| head.words.start).max()?;
        let (earliest, head) = heads.iter().enumerate().min_by_key(|(_, head)| head.words.end)?;
        if last_start.saturating_sub(head.words.end) <= distance {
            return Some(heads);
        }
        lists[earliest] = &lists[earliest][1..];
    }
}

fn snippet(text: &str, found: &[Occurrence]) -> Snippet {
    let Some(densest) = (0..found.len().min(256)).rev().max_by_key(|&first| {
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

/// The start of `text` on one line, cut with an ellipsis after `chars` characters.
pub fn excerpt(text: &str, chars: usize) -> String {
    let mut all = text.split_whitespace().flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let start: String = all.by_ref().take(chars).collect();
    start + all.next().map_or("", |_| "…")
}
