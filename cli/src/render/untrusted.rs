//! What every form does with a transcript's text before it shows it.

use std::borrow::Cow;

use pulldown_cmark::Options;

pub use crate::console::printable as one_line;

/// The lines of `text`, without blank ones at either end. Colour codes are dropped, and whatever
/// could move the cursor or reorder text is spelt out.
pub fn lines(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let lines = text.trim_end().lines().skip_while(|line| line.trim().is_empty());
    lines.map(|line| one_line(line.trim_end_matches('\r')))
}

/// All of [`lines`] in one piece.
pub fn block(text: &str) -> String {
    lines(text).collect::<Vec<_>>().join("\n")
}

/// Whether a link may lead to `address`. Any other could run code or open a reader's own files.
pub fn may_link_to(address: &str) -> bool {
    let starts_with = |scheme: &str| {
        address.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    ["http://", "https://", "mailto:"].into_iter().any(starts_with) && one_line(address) == address
}

/// The Markdown that models write: CommonMark, with GitHub's most used additions.
pub const DIALECT: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);
