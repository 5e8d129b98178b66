//! Splits an exported file into its rows, however it was laid out.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Error, Result, error, json};

/// One item of a batch that could not be handled. The others were.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    /// Its position, counted from 0.
    pub index: usize,
    #[serde(flatten)]
    pub error: Error,
}

/// The text of each row in JSON Lines, in pretty-printed documents, in arrays and in
/// `{"messages": [...]}`. A row that is not JSON is an error, and the rest follow it.
pub fn split(file: &[u8]) -> impl Iterator<Item = Result<&str>> {
    Documents { file, offset: 0, line: 1, counted: 0 }.flat_map(|document| match document {
        Ok(document) => unwrap(document).into_iter().map(|row| Ok(row.get())).collect(),
        Err(error) => vec![Err(error)],
    })
}

fn unwrap(document: &RawValue) -> Vec<&RawValue> {
    #[derive(Deserialize)]
    struct Page<'a> {
        #[serde(borrow)]
        messages: Vec<&'a RawValue>,
        // A row is no page, even if it has an unknown field named `messages`.
        #[serde(alias = "schema_version", alias = "message_id", alias = "ts")]
        row_field: Option<IgnoredAny>,
    }
    let text = document.get();
    let rows = if text.starts_with('[') {
        serde_json::from_str(text).ok()
    } else {
        let page =
            text.contains(r#""messages""#).then(|| serde_json::from_str::<Page<'_>>(text).ok());
        page.flatten().filter(|page| page.row_field.is_none()).map(|page| page.messages)
    };
    rows.unwrap_or_else(|| vec![document])
}

struct Documents<'a> {
    file: &'a [u8],
    offset: usize,
    /// The line number at `counted`; lines are counted only when an error needs one.
    line: usize,
    counted: usize,
}

impl<'a> Iterator for Documents<'a> {
    type Item = Result<&'a RawValue>;

    fn next(&mut self) -> Option<Self::Item> {
        let rest = self.file[self.offset..].trim_ascii_start();
        // Files joined with `cat` have a byte order mark before any document.
        let rest = rest.strip_prefix("\u{feff}".as_bytes()).unwrap_or(rest).trim_ascii_start();
        let start = self.file.len() - rest.len();
        let mut parser = serde_json::Deserializer::from_slice(rest).into_iter();
        let cause = match parser.next()? {
            Ok(document) => {
                self.offset = start + parser.byte_offset();
                return Some(Ok(document));
            }
            Err(cause) => cause,
        };
        // A broken document ends where a line next opens one in its first column.
        let opens_document = |newline: &usize| matches!(rest.get(newline + 1), Some(b'{' | b'['));
        self.offset =
            start + memchr::memchr_iter(b'\n', rest).find(opens_document).unwrap_or(rest.len());
        self.line += memchr::memchr_iter(b'\n', &self.file[self.counted..start]).count();
        self.counted = start;
        let (first, at) = (self.line, self.line + cause.line().saturating_sub(1));
        let cause = json::without_place(&cause);
        Some(Err(error!(
            InvalidJson,
            "the text from line {first} is not JSON: {cause} on line {at}"
        )))
    }
}

/// The text of each item of a JSON array.
pub fn items(array: &str) -> Result<Vec<&str>> {
    let items: Vec<&RawValue> = serde_json::from_str(array)
        .map_err(|_| error!(InvalidArgument, "a batch is a JSON array"))?;
    Ok(items.into_iter().map(RawValue::get).collect())
}
