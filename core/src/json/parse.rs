//! Text to [`Json`], through serde_json.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{Json, descend};
use crate::{Error, Result, error};

/// Which top-level members to build. The others are checked as JSON and skipped, which is faster.
pub type Keep = fn(&str) -> bool;

impl<'a> Json<'a> {
    /// Parses one JSON document. An error carries the pointer of the value at fault.
    pub fn parse(text: &'a str) -> Result<Self> {
        parse(text, |_| true, false)
    }

    pub fn parse_bytes(bytes: &'a [u8]) -> Result<Self> {
        Self::parse(text_of(bytes)?)
    }

    /// The value that `text` starts with, and its length.
    pub(crate) fn parse_first(text: &'a str) -> Option<(Self, usize)> {
        // The depth limit keeps a failed attempt short, where skipping would read to the end.
        let context = Context { keep: |_| true, lenient: false, failure: RefCell::default() };
        let value = Builder { depth: 0, context: &context }
            .deserialize(&mut serde_json::Deserializer::from_str(text))
            .ok()?;
        let mut skipper = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        skipper.next()?.ok()?;
        Some((value, skipper.byte_offset()))
    }

    /// Parses what other programs wrote and we only read. A lone surrogate becomes U+FFFD and
    /// what nests past the limit becomes null, so that neither hides the rest.
    pub fn parse_leniently(text: &'a str, keep: Keep) -> Result<Self> {
        parse(text, keep, true).or_else(|error| match mend_lone_surrogates(text) {
            Cow::Owned(mended) => parse(&mended, keep, true).map(Json::into_owned),
            Cow::Borrowed(_) => Err(error),
        })
    }
}

/// `bytes` as the UTF-8 text that JSON must be.
pub fn text_of(bytes: &[u8]) -> Result<&str> {
    simdutf8::compat::from_utf8(bytes)
        .map_err(|error| error!(InvalidJson, "not UTF-8 at byte {}", error.valid_up_to()))
}

/// Whether `bytes` are one whole JSON object, by syntax alone.
pub(crate) fn is_object(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().starts_with(b"{")
        && serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

/// Replaces each `\uXXXX` escape that is half of a surrogate pair with U+FFFD's.
pub fn mend_lone_surrogates(text: &str) -> Cow<'_, str> {
    respell_lone_surrogates(text, |_| r"\ufffd".to_owned())
}

pub(crate) fn respell_lone_surrogates(text: &str, spell: fn(&str) -> String) -> Cow<'_, str> {
    // Escaped backslashes and whole pairs are matched first, so that they are stepped over.
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\u(d[89a-f][0-9a-f]{2})")
            .expect("the pattern is valid")
    });
    let may_have_one = text.contains(r"\ud") || text.contains(r"\uD");
    if !may_have_one || !ESCAPES.find_iter(text).any(|escape| escape.len() == r"\ud800".len()) {
        return Cow::Borrowed(text);
    }
    ESCAPES.replace_all(text, |escape: &Captures<'_>| match escape.get(1) {
        Some(digits) => spell(digits.as_str()),
        None => escape[0].to_owned(),
    })
}

fn parse(text: &str, keep: Keep, lenient: bool) -> Result<Json<'_>> {
    let context = Context { keep, lenient, failure: RefCell::default() };
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    let parsed = Builder { depth: 0, context: &context }.deserialize(&mut parser);
    parsed.and_then(|json| parser.end().map(|()| json)).map_err(|cause| {
        let Failure { error, steps } = context.failure.take();
        steps.into_iter().fold(error.unwrap_or_else(|| name_syntax_error(&cause)), Error::under)
    })
}

/// serde_json gives its causes as text alone; tests pin the wordings relied on here.
fn name_syntax_error(cause: &serde_json::Error) -> Error {
    let cause = cause.to_string();
    if cause.starts_with("lone leading surrogate")
        || cause.starts_with("unexpected end of hex escape")
    {
        error!(LoneSurrogate, "a string holds a lone surrogate")
    } else if cause.starts_with("number out of range") {
        crate::canonical::invalid_number()
    } else {
        error!(InvalidJson, "not JSON: {cause}")
    }
}

struct Context {
    keep: Keep,
    lenient: bool,
    failure: RefCell<Failure>,
}

/// What serde's error type has no room for: our own error, and the way to it, innermost first.
#[derive(Default)]
struct Failure {
    error: Option<Error>,
    steps: Vec<String>,
}

#[derive(Clone, Copy)]
struct Builder<'c> {
    depth: usize,
    context: &'c Context,
}

impl Builder<'_> {
    fn inner<E: de::Error>(self) -> Result<Self, E> {
        let depth = descend(self.depth).map_err(|error| {
            self.context.failure.borrow_mut().error = Some(error);
            E::custom("too deep")
        })?;
        Ok(Self { depth, ..self })
    }

    fn failed_under(self, step: impl ToString) {
        self.context.failure.borrow_mut().steps.push(step.to_string());
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Json<'de>;

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<Json<'de>, D::Error> {
        if self.context.lenient && self.depth == super::MAX_DEPTH {
            return from.deserialize_ignored_any(IgnoredAny).map(|_| Json::Null);
        }
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Json<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Json<'de>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json<'de>, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Json<'de>, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Json<'de>, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Json<'de>, E> {
        Ok(number.into())
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Json<'de>, E> {
        Ok(text.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Json<'de>, E> {
        Ok(text.to_owned().into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Json<'de>, A::Error> {
        let inner = self.inner()?;
        let mut items = Vec::new();
        while let Some(item) =
            array.next_element_seed(inner).inspect_err(|_| self.failed_under(items.len()))?
        {
            items.push(item);
        }
        Ok(Json::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Json<'de>, A::Error> {
        let inner = self.inner()?;
        let mut members = Vec::with_capacity(if self.depth == 0 { 12 } else { 4 });
        while let Some(Json::Str(key)) = object.next_key_seed(self)? {
            if self.depth > 0 || (self.context.keep)(&key) {
                let value =
                    object.next_value_seed(inner).inspect_err(|_| self.failed_under(&key))?;
                members.push((key, value));
            } else {
                object.next_value::<IgnoredAny>()?;
            }
        }
        Ok(Json::Object(members))
    }
}
