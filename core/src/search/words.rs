//! Splits text into folded words, the same way for the index and for queries.

use std::ops::Range;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// A longer word is cut here. A SHA-512 in hex fits.
const MAX_WORD: usize = 128;
/// A word this long makes us look for a base64 payload from there on.
const SUSPICIOUS_WORD: usize = 20;
/// Longer than API keys and signatures, which people do search for.
const MIN_PAYLOAD: usize = 160;
/// Encoders wrap at 60, 64 or 76 characters.
const MIN_WRAPPED_LINE: usize = 60;
const ESCAPE: u8 = 0x1b;

/// The words of a text: runs of letters and digits, in lower case and without accents. In scripts
/// that put no space between words, each character is one, and a query finds them as a phrase.
pub struct Words<'t> {
    text: &'t str,
    at: usize,
    /// Text before this offset is known not to be base64.
    cleared: usize,
}

impl<'t> Words<'t> {
    /// Starts at the beginning of `text`.
    pub fn new(text: &'t str) -> Self {
        Self { text, at: 0, cleared: 0 }
    }

    /// Puts the next word in `word`, and returns where it stands in the text.
    #[inline]
    pub fn next_into(&mut self, word: &mut String) -> Option<Range<usize>> {
        let bytes = self.text.as_bytes();
        loop {
            self.at += bytes[self.at..].iter().position(|&byte| !SEPARATES[usize::from(byte)])?;
            let start = self.at;
            if bytes[start] == ESCAPE {
                self.at += terminal_code_length(&bytes[start..]);
                continue;
            }
            self.at +=
                bytes[start..].iter().take_while(|&&byte| IN_WORD[usize::from(byte)]).count();
            if self.at - start >= SUSPICIOUS_WORD && self.skip_payload(start) {
                continue;
            }
            word.clear();
            word.push_str(&self.text[start..self.at.min(start + MAX_WORD)]);
            word.make_ascii_lowercase();
            if bytes.get(self.at).is_some_and(|byte| !byte.is_ascii()) {
                self.continue_beyond_ascii(word);
            }
            if !word.is_empty() {
                return Some(start..self.at);
            }
        }
    }

    fn continue_beyond_ascii(&mut self, word: &mut String) {
        let mut closed = false;
        for c in self.text[self.at..].chars() {
            let stands_alone = is_unspaced(c);
            let continues = if is_common_symbol(c) {
                false
            } else if !stands_alone && is_combining_mark(c) {
                !word.is_empty()
            } else {
                !closed && if stands_alone { word.is_empty() } else { c.is_alphanumeric() }
            };
            if !continues {
                // With no word begun, `c` is a separator to step over.
                self.at += if word.is_empty() { c.len_utf8() } else { 0 };
                return;
            }
            closed |= stands_alone;
            self.at += c.len_utf8();
            if word.len() < MAX_WORD {
                fold(c, word);
            }
        }
    }

    /// Steps over base64 that starts at `start`, wrapped or not.
    fn skip_payload(&mut self, start: usize) -> bool {
        if start < self.cleared {
            return false;
        }
        let (mut length, mut line, mut capitals, mut hex) = (0, 0, 0, 0);
        for &byte in &self.text.as_bytes()[start..] {
            match byte {
                // The first line was entered part-way.
                b'\n' if line >= MIN_WRAPPED_LINE || line == length => line = 0,
                b'+' | b'/' => line += 1,
                _ if byte.is_ascii_alphanumeric() => line += 1,
                _ => break,
            }
            length += 1;
            capitals += usize::from(byte.is_ascii_uppercase());
            hex += usize::from(byte.is_ascii_hexdigit() || byte == b'\n');
        }
        // A short last line may be prose, and stays.
        let length = if line < length && line < MIN_WRAPPED_LINE { length - line } else { length };
        self.cleared = start + length;
        // Base64 is two fifths capitals; paths, identifiers and lists of hashes are not.
        let is_payload =
            length >= MIN_PAYLOAD && capitals * 4 > length && (hex < length || capitals == hex);
        if is_payload {
            self.at = self.cleared;
        }
        is_payload
    }
}

impl Iterator for Words<'_> {
    type Item = (String, Range<usize>);

    fn next(&mut self) -> Option<Self::Item> {
        let mut word = String::new();
        self.next_into(&mut word).map(|place| (word, place))
    }
}

/// `text` in pieces of at most `bytes` each that together have all its words, so that an index can
/// take a huge text a little at a time. There is always a piece, and a short text is its own.
///
/// What lies between two pieces is no word, or the end of one that is longer than a piece.
pub fn pieces(text: &str, bytes: usize) -> Vec<&str> {
    if text.len() <= bytes {
        return vec![text];
    }
    let (mut words, mut word) = (Words::new(text), String::new());
    let mut pieces = Vec::new();
    let mut piece = words.next_into(&mut word).unwrap_or_default();
    let cut = |piece: Range<usize>| {
        &text[piece.start..piece.end.min(text.floor_char_boundary(piece.start + bytes))]
    };
    while let Some(place) = words.next_into(&mut word) {
        if place.end - piece.start <= bytes {
            piece.end = place.end;
        } else {
            pieces.push(cut(piece));
            piece = place;
        }
    }
    pieces.push(cut(piece));
    pieces
}

const fn byte_table(letters_and_digits: bool) -> [bool; 256] {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte.is_ascii() {
        table[byte as usize] = byte != ESCAPE && byte.is_ascii_alphanumeric() == letters_and_digits;
        byte += 1;
    }
    table
}

static IN_WORD: [bool; 256] = byte_table(true);
static SEPARATES: [bool; 256] = byte_table(false);

/// The length of the colour or cursor code that `bytes` start with.
fn terminal_code_length(bytes: &[u8]) -> usize {
    let Some(rest) = bytes.strip_prefix(b"\x1b[") else { return 1 };
    let parameters = rest.iter().take_while(|byte| (0x20..0x40).contains(*byte)).count();
    2 + parameters + usize::from(rest.get(parameters).is_some_and(u8::is_ascii_alphabetic))
}

/// Punctuation, arrows and box drawing fill tool output, and need no look at Unicode's tables.
fn is_common_symbol(c: char) -> bool {
    matches!(c, '\u{2010}'..='\u{205e}' | '\u{2190}'..='\u{23ff}' | '\u{2500}'..='\u{2775}')
}

pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{3041}'..='\u{3096}' | '\u{30a1}'..='\u{30fa}' | '\u{30fc}' | '\u{ff66}'..='\u{ff9d}' // kana
        | '\u{3005}' | '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}'
        | '\u{20000}'..='\u{323af}' // ideographs
        | '\u{ac00}'..='\u{d7a3}' // Hangul, whose particles join the word before them
        | '\u{e01}'..='\u{e30}' | '\u{e32}' | '\u{e40}'..='\u{e46}' // Thai
    )
}

fn fold(c: char, word: &mut String) {
    if ('\u{4e00}'..='\u{9fff}').contains(&c) {
        return word.push(c);
    }
    decompose_compatible(c, |piece| {
        for lower in piece.to_lowercase() {
            match lower {
                '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}' => {}
                // Letters whose accent or form Unicode does not decompose.
                'ß' => word.push_str("ss"),
                'ς' => word.push('σ'),
                'ø' => word.push('o'),
                'ł' => word.push('l'),
                'đ' => word.push('d'),
                'ı' => word.push('i'),
                _ => word.push(lower),
            }
        }
    });
}

/// `text` without its colour and cursor codes.
pub fn without_terminal_codes(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(code) = rest.find("\x1b[") {
        plain.push_str(&rest[..code]);
        rest = &rest[code + terminal_code_length(&rest.as_bytes()[code..])..];
    }
    plain + rest
}
