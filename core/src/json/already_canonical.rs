//! Recognises text that is canonical as it stands, as a journal's lines are.
//!
//! Such text can be hashed where it lies, with no tree built and nothing written again. This never
//! says why a text is not canonical, and may decline one that is: the caller then parses it, and
//! the parser and the writer have the last word.

use smallvec::SmallVec;

use super::canonical::MAX_INTEGER;
use super::output::{escape_marks, needs_escape};
use super::{Keep, MAX_DEPTH};

/// If the members of the object `text` that pass `keep` are canonical and in order, the stretches of
/// it that hold them. Joined by commas and put in braces, those are the members' canonical form.
pub(crate) fn kept_stretches(text: &str, keep: Keep) -> Option<SmallVec<[&str; 3]>> {
    let mut scanner = Scanner { text, at: 0 };
    let (mut stretches, mut stretch_start, mut previous_key) = (SmallVec::new(), None, None);
    scanner.expect(b'{')?;
    loop {
        let member_start = scanner.at;
        let key = scanner.key()?;
        scanner.value(1)?;
        if keep(key) {
            follows(&mut previous_key, key)?;
            stretch_start.get_or_insert(member_start);
        } else if let Some(start) = stretch_start.take() {
            stretches.push(&text[start..member_start - 1]);
        }
        if !scanner.skip(b',') {
            break;
        }
    }
    stretches.extend(stretch_start.map(|start| &text[start..scanner.at]));
    scanner.expect(b'}')?;
    matches!(&text[scanner.at..], "" | "\n").then_some(stretches)
}

/// Requires that `key` sorts after `previous`, and puts it in that one's place.
fn follows<'t>(previous: &mut Option<&'t str>, key: &'t str) -> Option<()> {
    let is_in_order = |previous| super::writer::key_order(previous, key).is_lt();
    previous.replace(key).is_none_or(is_in_order).then_some(())
}

/// Each method steps over what it is named for, or gives `None` if that is not there in canonical form.
struct Scanner<'t> {
    text: &'t str,
    at: usize,
}

impl<'t> Scanner<'t> {
    fn rest(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn skip(&mut self, byte: u8) -> bool {
        let is_next = self.rest().first() == Some(&byte);
        self.at += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, byte: u8) -> Option<()> {
        self.skip(byte).then_some(())
    }

    /// A value that lies within `depth` containers.
    fn value(&mut self, depth: usize) -> Option<()> {
        match self.rest().first()? {
            b'"' => self.string().map(drop),
            b'{' if depth < MAX_DEPTH => self.object(depth + 1),
            b'[' if depth < MAX_DEPTH => self.array(depth + 1),
            b'-' | b'0'..=b'9' => self.integer(),
            _ => {
                let words = ["null", "true", "false"];
                let word = words.iter().find(|word| self.rest().starts_with(word.as_bytes()))?;
                self.at += word.len();
                Some(())
            }
        }
    }

    fn object(&mut self, depth: usize) -> Option<()> {
        let mut previous_key = None;
        self.list(b'}', |scanner| {
            follows(&mut previous_key, scanner.key()?)?;
            scanner.value(depth)
        })
    }

    fn array(&mut self, depth: usize) -> Option<()> {
        self.list(b']', |scanner| scanner.value(depth))
    }

    /// An opening bracket, any number of `item`s with commas between them, and `closing`.
    fn list(&mut self, closing: u8, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.at += 1;
        if self.skip(closing) {
            return Some(());
        }
        item(self)?;
        while self.skip(b',') {
            item(self)?;
        }
        self.expect(closing)
    }

    /// A key and its colon. One with an escape is declined, since it does not sort as it is spelt.
    fn key(&mut self) -> Option<&'t str> {
        let start = self.at + 1;
        let has_escapes = self.string()?;
        let key = &self.text[start..self.at - 1];
        (!has_escapes && self.skip(b':')).then_some(key)
    }

    /// A string. Says whether it has escapes.
    fn string(&mut self) -> Option<bool> {
        self.expect(b'"')?;
        let mut has_escapes = false;
        loop {
            self.at += plain_length(self.rest());
            self.at += match self.rest() {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'n' | b't' | b'r' | b'b' | b'f', ..] => 2,
                // These five have the short escapes above.
                [b'\\', b'u', b'0', b'0', b'0', b'8' | b'9' | b'a' | b'c' | b'd', ..] => {
                    return None;
                }
                [b'\\', b'u', b'0', b'0', b'0' | b'1', b'0'..=b'9' | b'a'..=b'f', ..] => 6,
                _ => return None,
            };
            has_escapes = true;
        }
        self.at += 1;
        Some(has_escapes)
    }

    fn integer(&mut self) -> Option<()> {
        let is_negative = self.skip(b'-');
        let length = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        let digits = &self.text[self.at..self.at + length];
        self.at += length;
        let has_needless_zero = digits.starts_with('0') && (length > 1 || is_negative);
        (!has_needless_zero && digits.parse::<i64>().ok()? <= MAX_INTEGER).then_some(())
    }
}

/// How many bytes at the start of `bytes` stand for themselves in a string.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    let (words, last) = bytes.as_chunks();
    for (position, word) in words.iter().enumerate() {
        let marks = escape_marks(word);
        if marks != 0 {
            return 8 * position + marks.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + last.iter().take_while(|byte| !needs_escape(**byte)).count()
}
