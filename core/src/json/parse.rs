//! Text to [`Json`], through serde_json.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::spelling::push_unescaped;
use super::{Json, descend};
use crate::{Error, Result, error};

/// In a longer text we resolve the escapes of members' strings ourselves. serde_json does it in a
/// buffer of its own, which would be a second copy of a huge transcript line.
const LONG_TEXT: usize = 1 << 20;

/// Which top-level members to build. The others are checked as JSON and skipped, which is faster.
pub type Keep = fn(&str) -> bool;

impl<'a> Json<'a> {
    /// Parses one JSON document. An error carries the pointer of the value at fault.
    pub fn parse(text: &'a str) -> Result<Self> {
        parse(text, |_| true, false, usize::MAX)
    }

    /// [`Self::parse`] for bytes, which must be UTF-8.
    pub fn parse_bytes(bytes: &'a [u8]) -> Result<Self> {
        Self::parse(text_of(bytes)?)
    }

    /// As [`Self::parse`], but fails with `too_large` before it builds more than `values` members
    /// and items.
    pub fn parse_at_most(text: &'a str, values: usize) -> Result<Self> {
        parse(text, |_| true, false, values)
    }

    /// Parses what other programs wrote and we only read. A lone surrogate becomes U+FFFD and
    /// what nests past the limit becomes null, so that neither hides the rest.
    pub fn parse_leniently(text: &'a str, keep: Keep) -> Result<Self> {
        parse(text, keep, true, usize::MAX).or_else(|error| match mend_lone_surrogates(text) {
            Cow::Owned(mended) => parse(&mended, keep, true, usize::MAX).map(Json::into_owned),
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

fn parse(text: &str, keep: Keep, lenient: bool, values: usize) -> Result<Json<'_>> {
    let context =
        Context { text, keep, lenient, values_left: values.into(), failure: RefCell::default() };
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    let mut json = Json::Null;
    let parsed = Builder { slot: &mut json, depth: 0, context: &context }.deserialize(&mut parser);
    parsed.and_then(|()| parser.end()).map(|()| json).map_err(|cause| {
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
        lone_surrogate()
    } else if cause.starts_with("number out of range") {
        crate::canonical::invalid_number()
    } else {
        error!(InvalidJson, "not JSON: {cause}")
    }
}

pub(crate) fn lone_surrogate() -> Error {
    error!(LoneSurrogate, "a string holds a lone surrogate")
}

struct Context<'de> {
    text: &'de str,
    keep: Keep,
    lenient: bool,
    values_left: Cell<usize>,
    failure: RefCell<Failure>,
}

/// What serde's error type has no room for: our own error, and the way to it, innermost first.
#[derive(Default)]
struct Failure {
    error: Option<Error>,
    steps: Vec<String>,
}

/// Builds a value where it will stay, since handing each one up through serde costs more than parsing it.
struct Builder<'b, 'de> {
    slot: &'b mut Json<'de>,
    depth: usize,
    context: &'b Context<'de>,
}

impl<'de> Context<'de> {
    fn descend<E: de::Error>(&self, depth: usize) -> Result<usize, E> {
        descend(depth).map_err(|error| {
            self.failure.borrow_mut().error = Some(error);
            E::custom("too deep")
        })
    }

    fn count_value<E: de::Error>(&self) -> Result<(), E> {
        let Some(left) = self.values_left.get().checked_sub(1) else {
            self.failure.borrow_mut().error = Some(error!(TooLarge, "there are too many values"));
            return Err(E::custom("too wide"));
        };
        self.values_left.set(left);
        Ok(())
    }

    /// Whether the text is long, and a string follows `key`, which is a slice of it.
    fn has_long_text_and_string_after(&self, key: &str) -> bool {
        if self.text.len() <= LONG_TEXT {
            return false;
        }
        let closing_quote = key.as_ptr().addr() - self.text.as_ptr().addr() + key.len();
        let value = self.text[closing_quote + 1..].trim_ascii_start().strip_prefix(':');
        value.is_some_and(|value| value.trim_ascii_start().starts_with('"'))
    }

    fn unescape<E: de::Error>(&self, string: &'de RawValue) -> Result<Json<'de>, E> {
        let spelt = &string.get()[1..string.get().len() - 1];
        if !spelt.contains('\\') {
            return Ok(spelt.into());
        }
        let mut text = String::with_capacity(spelt.len());
        if !push_unescaped(spelt, &mut text) && !self.lenient {
            self.failure.borrow_mut().error = Some(lone_surrogate());
            return Err(E::custom("lone surrogate"));
        }
        Ok(text.into())
    }

    fn failed_under(&self, step: impl ToString) {
        self.failure.borrow_mut().steps.push(step.to_string());
    }
}

impl<'de> Builder<'_, 'de> {
    fn put<E>(self, value: impl Into<Json<'de>>) -> Result<(), E> {
        // The slot holds null, which needs no dropping.
        std::mem::forget(std::mem::replace(self.slot, value.into()));
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_, 'de> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        if self.context.lenient && self.depth == super::MAX_DEPTH {
            return from.deserialize_ignored_any(IgnoredAny).map(drop);
        }
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.put(value)
    }

    fn visit_i64<E>(self, number: i64) -> Result<(), E> {
        self.put(number)
    }

    fn visit_u64<E>(self, number: u64) -> Result<(), E> {
        self.put(number)
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        self.put(number)
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<(), E> {
        self.put(text)
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.put(text.to_owned())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        let (depth, context) = (self.context.descend(self.depth)?, self.context);
        let mut items = Vec::new();
        loop {
            let mut item = Json::Null;
            match array
                .next_element_seed(Builder { slot: &mut item, depth, context })
                .inspect_err(|_| context.failed_under(items.len()))?
            {
                Some(()) => context.count_value().map(|()| items.push(item))?,
                None => return self.put(Json::Array(items)),
            }
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let (depth, context) = (self.context.descend(self.depth)?, self.context);
        let mut members = Vec::with_capacity(if self.depth == 0 { 12 } else { 4 });
        let mut unescaped = String::new();
        while let Some(borrowed) = object.next_key_seed(Key(&mut unescaped))? {
            if self.depth == 0 && !(context.keep)(borrowed.unwrap_or(&unescaped)) {
                object.next_value::<IgnoredAny>()?;
                continue;
            }
            context.count_value()?;
            let key =
                borrowed.map_or_else(|| Cow::Owned(std::mem::take(&mut unescaped)), Cow::Borrowed);
            members.push((key, Json::Null));
            let (key, slot) = members.last_mut().expect("one was just added");
            let built = if borrowed.is_some_and(|key| context.has_long_text_and_string_after(key)) {
                let string = object.next_value().and_then(|string| context.unescape(string));
                string.map(|string| *slot = string)
            } else {
                object.next_value_seed(Builder { slot, depth, context })
            };
            built.inspect_err(|_| context.failed_under(key))?;
        }
        self.put(Json::Object(members))
    }
}

/// Gives a key borrowed from the text or, if it had escapes, puts it in the string.
struct Key<'k>(&'k mut String);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = Option<&'de str>;

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for Key<'_> {
    type Value = Option<&'de str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_borrowed_str<E>(self, key: &'de str) -> Result<Self::Value, E> {
        Ok(Some(key))
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        key.clone_into(self.0);
        Ok(None)
    }
}
