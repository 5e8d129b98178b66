//! Finds a secret in raw bytes, however often and however it was JSON-escaped.

use regex::bytes::{Regex, RegexBuilder};

use crate::{Result, bail, error};

/// Shorter text is in too many turns by chance to be forgotten by matching.
const MIN_CHARS: usize = 4;
const MAX_BYTES: usize = 16 << 10;

/// Text to be forgotten. It has no `Debug`, so that it reaches no log.
pub struct Secret(Regex);

impl Secret {
    /// White space and a byte order mark around `text` come from typing or piping it, and are dropped.
    pub fn new(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
        if text.chars().count() < MIN_CHARS {
            bail!(InvalidArgument, "the text to forget must have at least {MIN_CHARS} characters");
        }
        if text.len() > MAX_BYTES {
            bail!(
                TooLarge,
                "the text to forget is past the limit of {MAX_BYTES} bytes; give a part of it"
            );
        }
        let pattern: String = text.chars().map(spellings).collect();
        let regex = RegexBuilder::new(&pattern).size_limit(1 << 28).build();
        regex
            .map(Self)
            .map_err(|_| error!(TooLarge, "the text to forget is too long; give a part of it"))
    }

    /// Whether `bytes` hold it, in any of its spellings.
    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.0.is_match(bytes)
    }
}

/// Each further level of escaping only adds backslashes, so `\\+` covers any depth.
fn spellings(c: char) -> String {
    let literal = regex::escape(c.encode_utf8(&mut [0; 4]));
    let units: String =
        c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u(?i-u:{unit:04x})")).collect();
    let short = match c {
        '"' => r#"|\\+""#,
        '\\' => r"|\\+",
        '/' => r"|\\+/",
        '\n' => r"|\r\n|(?:\\+r)?\\+n",
        '\r' => r"|\\+r",
        '\t' => r"|\\+t",
        '\u{8}' => r"|\\+b",
        '\u{c}' => r"|\\+f",
        _ => "",
    };
    format!("(?:{literal}|{units}{short})")
}
