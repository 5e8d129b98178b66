//! Finds the whole values in damaged text, in linear time.
//!
//! The plain way is to try a parse at every opening bracket. That is quadratic in `[[[[`, since
//! each try reads to the end. But a bracket that was still open where one try failed can only fail
//! at the same place, so it needs no try of its own.

use fixedbitset::FixedBitSet;
use serde::de::IgnoredAny;

use super::View;
use super::spelling::is_escaped;

/// The offsets of a text's brackets that are known to open no whole value.
#[derive(Default)]
pub(crate) struct Unclosed(FixedBitSet);

impl Unclosed {
    pub fn contains(&self, offset: usize) -> bool {
        self.0.contains(offset)
    }

    /// Notes the brackets left open by a parse of `text[start..]` that failed with `cause`.
    pub fn note_failure(&mut self, text: &[u8], start: usize, cause: &serde_json::Error) {
        self.0.grow(text.len());
        let read = before_failure(&text[start..], cause);
        let is_delimiter = |at: usize| read[at] == b'"' && !is_escaped(read, at);
        let mut in_string = (0..read.len()).filter(|&at| is_delimiter(at)).count() % 2 == 1;
        // Going backwards takes one counter, where going forwards would take a stack.
        let mut closers = 0_usize;
        for (at, byte) in read.iter().enumerate().rev() {
            match byte {
                b'"' if is_delimiter(at) => in_string = !in_string,
                _ if in_string => {}
                b']' | b'}' => closers += 1,
                b'[' | b'{' if closers > 0 => closers -= 1,
                b'[' | b'{' => self.0.insert(start + at),
                _ => {}
            }
        }
    }
}

/// The start of `text` that was sound, without the byte that `cause` objects to.
fn before_failure<'t>(text: &'t [u8], cause: &serde_json::Error) -> &'t [u8] {
    if cause.is_eof() {
        return text;
    }
    let line_start = match cause.line().checked_sub(2) {
        Some(earlier) => memchr::memchr_iter(b'\n', text).nth(earlier).map_or(0, |end| end + 1),
        None => 0,
    };
    &text[..(line_start + cause.column()).saturating_sub(1)]
}

/// The objects that can be picked whole out of a damaged text, outermost and leftmost first.
/// Empty ones are passed over.
pub struct WholeObjects<'a> {
    text: &'a str,
    offset: usize,
    unclosed: Unclosed,
}

impl<'a> WholeObjects<'a> {
    /// What can be read from `text`.
    pub fn of(text: &'a str) -> Self {
        Self { text, offset: 0, unclosed: Unclosed::default() }
    }

    /// Each value that was found, in order.
    pub fn views(self) -> impl Iterator<Item = View<'a>> {
        self.map(View::of_checked_text)
    }
}

impl<'a> Iterator for WholeObjects<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let bytes = self.text.as_bytes();
        loop {
            let start = self.offset + memchr::memchr(b'{', &bytes[self.offset..])?;
            self.offset = start + 1;
            if bytes.get(start + 1) != Some(&b'"') || self.unclosed.contains(start) {
                continue;
            }
            let mut parser = serde_json::Deserializer::from_str(&self.text[start..]).into_iter();
            match parser.next()? {
                Ok(IgnoredAny) => {
                    self.offset = start + parser.byte_offset();
                    return Some(&self.text[start..self.offset]);
                }
                Err(cause) => self.unclosed.note_failure(bytes, start, &cause),
            }
        }
    }
}
