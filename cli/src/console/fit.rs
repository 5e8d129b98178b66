//! Fits text to a number of columns, in which a wide character such as 漢 takes two.

use std::borrow::Cow;
use std::ops::Range;

use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};
use unicode_width::UnicodeWidthStr as _;

use super::printable;

/// An indent never leaves the text fewer columns than this.
const NARROWEST: usize = 10;

/// `text` as one line whose width can be measured: no control character, and no tab.
pub fn measurable(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    if text.contains('\t') { text.replace('\t', "    ").into() } else { text }
}

/// How many columns `text` takes when it is printed.
pub fn columns(text: &str) -> usize {
    measurable(text).width()
}

/// `text` in at most `width` columns, with `…` for what is cut off its end.
pub fn cut(text: &str, width: usize) -> String {
    let tail = if width == 0 { "" } else { "…" };
    ::console::truncate_str(&measurable(text), width, tail).into_owned()
}

/// The lines of `text`, broken between words so that each fits `width` behind `indent`.
pub fn wrap(text: &str, indent: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for line in text.lines().map(measurable) {
        let rows = rows(&line, width.saturating_sub(columns(indent)));
        lines.extend(rows.into_iter().map(|row| format!("{indent}{}", &line[row])));
    }
    lines
}

/// Where to break the [`measurable`] `line`. A word is split only if no row could hold it.
pub fn rows(line: &str, width: usize) -> Vec<Range<usize>> {
    break_up(line, Options::new(width.max(NARROWEST)))
}

/// One of our own sentences as rows that keep its indent. A path, or a command in backticks, is
/// there to be copied, so it is never split: the terminal folds one that is too long.
pub fn sentence_rows(text: &str, width: usize) -> Vec<String> {
    let line = measurable(text);
    let words = line.trim_start_matches(' ');
    let indent = &line[..line.len() - words.len()];
    let glue = |(number, part): (usize, &str)| {
        if number % 2 == 1 { part.replace(' ', "_") } else { part.to_owned() }
    };
    let glued = Vec::from_iter(words.split('`').enumerate().map(glue)).join("`");
    let options = Options::new(width.saturating_sub(indent.len()).max(NARROWEST));
    let rows = break_up(&glued, options.break_words(false));
    rows.into_iter().map(|row| format!("{indent}{}", &words[row])).collect()
}

fn break_up(line: &str, options: Options<'_>) -> Vec<Range<usize>> {
    let options = options
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(WrapAlgorithm::FirstFit);
    let mut end = 0;
    let locate = |row: Cow<'_, str>| {
        // Only spaces lie between one row and the next.
        let start = end + line[end..].find(&*row).unwrap_or_default();
        end = start + row.len();
        start..end
    };
    textwrap::wrap(line, options).into_iter().map(locate).collect()
}

/// A count in at most five columns: `950`, `43.3k`, `120k`, `1.2M`.
pub fn short_count(count: u64) -> String {
    scaled(count, ["", "k", "M", "B", "T"])
}

/// A size: `950 B`, `43.3 kB`, `1.2 GB`.
pub fn short_size(bytes: u64) -> String {
    scaled(bytes, [" B", " kB", " MB", " GB", " TB"])
}

fn scaled(count: u64, units: [&str; 5]) -> String {
    let (mut value, mut step) = (count as f64, 0);
    while value >= 999.5 && step + 1 < units.len() {
        (value, step) = (value / 1000.0, step + 1);
    }
    let decimals = usize::from(step > 0 && value < 99.95);
    format!("{value:.decimals$}{}", units[step])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_tabs_and_controls_count_as_they_are_printed() {
        assert_eq!(cut("漢字漢字", 8), "漢字漢字");
        assert_eq!(cut("漢字漢字", 6), "漢字…");
        assert_eq!(cut("abc", 0), "");
        assert_eq!(columns("\ta\x1b[31m\r"), 7);
        assert_eq!(wrap("漢字漢字漢字漢字", "  ", 13), ["  漢字漢字漢", "  字漢字"]);
    }

    #[test]
    fn wrapping_keeps_words_blank_lines_and_leading_spaces() {
        let lines = wrap("one two --dry-run three\n\n  four", "> ", 16);
        assert_eq!(lines, ["> one two", "> --dry-run", "> three", "> ", ">   four"]);
    }

    #[test]
    fn a_sentence_keeps_its_paths_and_commands_whole() {
        let rows = sentence_rows("  so run `a b c d` on /a/very/long/path/indeed now", 16);
        assert_eq!(rows, ["  so run", "  `a b c d` on", "  /a/very/long/path/indeed", "  now"]);
    }

    #[test]
    fn counts_are_rounded_into_the_next_unit() {
        let counts = [0, 999, 1000, 43_270, 99_960, 999_499, 999_500, 1_234_567].map(short_count);
        assert_eq!(counts, ["0", "999", "1.0k", "43.3k", "100k", "999k", "1.0M", "1.2M"]);
        assert_eq!(short_size(512_300_000), "512 MB");
    }
}
