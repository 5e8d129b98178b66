//! JSON: a tree for what we write and hash, and a view for what other programs wrote.
//!
//! - [`Json`] is the tree that turns and messages are made of. It borrows its strings from the text
//!   or host object that it came from, and keeps what a map would hide: member order, repeated keys,
//!   and the difference between `1` and `1.0`. [`Json::parse`] is strict, and its errors point at
//!   the value at fault. [`object!`](crate::object) builds one.
//! - [`canonical`] writes the one spelling that ids and signatures are computed over. It takes any
//!   [`Value`]: a tree, or a host language's object as it stands. [`writer`] spells each value for
//!   it, and for awid's form, which has every number.
//! - [`View`] reads a transcript's record. A short one is parsed into a tree. A long one is read
//!   where it lies, because a tree of millions of tiny values takes dozens of times their text.
//!
//! serde_json decides what is JSON in every case.
//!
//! ```
//! use turnrecord_core::{Json, canonical, object};
//!
//! let parsed = Json::parse(r#"{"to": "bob", "tries": 2}"#)?;
//! assert!(parsed["missing"]["deeper"].is_null());
//! let built = object! { "tries" => 2, "to" => "bob" };
//! assert_eq!(canonical::to_string(&built)?, canonical::to_string(&parsed)?);
//! # Ok::<(), turnrecord_core::Error>(())
//! ```

// Each module uses only those above it.
mod spelling;

mod parse;

mod output;

pub mod writer;

mod value;

pub mod canonical;

mod already_canonical;

mod view;

mod damage;

use std::borrow::Cow;
use std::fmt;
use std::ops::Index;

pub(crate) use already_canonical::kept_stretches;
pub(crate) use damage::Unclosed;
pub use damage::WholeObjects;
pub use parse::{Keep, mend_lone_surrogates, text_of};
pub(crate) use parse::{is_object, lone_surrogate, respell_lone_surrogates};
use serde::{Serialize, Serializer};
pub use value::{Shape, Value};
pub use view::View;
pub(crate) use view::{Document, unescape_if_json};

use crate::{Result, bail};

/// How deeply arrays and objects may nest.
pub const MAX_DEPTH: usize = 128;

/// An object's key and its value.
pub type Member<'a> = (Cow<'a, str>, Json<'a>);

/// A JSON value, whose strings may borrow from the text that it was parsed from.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Json<'a> {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number that fits 64 bits and was written with no fraction or exponent.
    Int(i64),
    /// Any other number.
    Float(f64),
    /// A string, with its escapes resolved.
    Str(Cow<'a, str>),
    /// An array.
    Array(Vec<Json<'a>>),
    /// An object's members in their order, repeated keys included.
    Object(Vec<Member<'a>>),
}

/// The depth inside a container found at `depth`. Every walk, a host's too, descends through this.
pub fn descend(depth: usize) -> Result<usize> {
    if depth >= MAX_DEPTH {
        bail!(TooDeep, "values nest deeper than the limit of {MAX_DEPTH}, or in a cycle");
    }
    Ok(depth + 1)
}

/// A report as compact JSON.
pub fn to_text(report: &impl Serialize) -> String {
    serde_json::to_string(report).expect("reports have only string keys")
}

/// What serde_json says is wrong, for a caller who knows better than it where.
pub fn without_place(cause: &serde_json::Error) -> String {
    let message = cause.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(what, _)| what).to_owned()
}

impl<'a> Json<'a> {
    /// A member's value. Of repeated keys the last wins, as in JavaScript and Python.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members().iter().rev().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// A member's value, unless it is null.
    pub fn present(&self, key: &str) -> Option<&Self> {
        self.get(key).filter(|value| !value.is_null())
    }

    /// An object's members; nothing for other values.
    pub fn members(&self) -> &[Member<'a>] {
        match self {
            Self::Object(members) => members,
            _ => &[],
        }
    }

    /// An array's items; nothing for other values.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::Array(items) => items,
            _ => &[],
        }
    }

    /// Whether this is null.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether this is an object.
    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    /// The string, unless it is empty.
    pub fn as_filled_str(&self) -> Option<&str> {
        self.as_str().filter(|text| !text.is_empty())
    }

    /// The number, if this is an integer. `1.0` is not.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            _ => None,
        }
    }

    /// Sets an object's member, in its old place if it had one.
    pub fn set(&mut self, key: impl Into<Cow<'a, str>>, value: impl Into<Self>) {
        let (Self::Object(members), key) = (self, key.into()) else { return };
        match members.iter_mut().rev().find(|(name, _)| *name == key) {
            Some((_, old)) => *old = value.into(),
            None => members.push((key, value.into())),
        }
    }

    /// Removes every member of an object that has this key.
    pub fn remove(&mut self, key: &str) {
        if let Self::Object(members) = self {
            members.retain(|(name, _)| name != key);
        }
    }

    /// The same value, with every string borrowed from this one.
    pub fn borrowed(&self) -> Json<'_> {
        match self {
            Self::Str(text) => Json::Str(Cow::Borrowed(text)),
            Self::Array(items) => items.iter().map(Self::borrowed).collect(),
            Self::Object(members) => Json::Object(
                members
                    .iter()
                    .map(|(key, value)| (Cow::Borrowed(&**key), value.borrowed()))
                    .collect(),
            ),
            scalar => scalar.clone(),
        }
    }

    /// The same value, borrowing nothing.
    pub fn into_owned(self) -> Json<'static> {
        match self {
            Self::Null => Json::Null,
            Self::Bool(value) => Json::Bool(value),
            Self::Int(number) => Json::Int(number),
            Self::Float(number) => Json::Float(number),
            Self::Str(text) => text.into_owned().into(),
            Self::Array(items) => items.into_iter().map(Self::into_owned).collect(),
            Self::Object(members) => Json::Object(
                members
                    .into_iter()
                    .map(|(key, value)| (key.into_owned().into(), value.into_owned()))
                    .collect(),
            ),
        }
    }
}

/// `json["a"]["b"]` is null where there is no such member.
impl<'a> Index<&str> for Json<'a> {
    type Output = Json<'a>;

    fn index(&self, key: &str) -> &Self {
        self.get(key).unwrap_or(&Json::Null)
    }
}

impl PartialEq<&str> for Json<'_> {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == Some(text)
    }
}

/// Compact JSON in the members' own order. For the canonical form see [`crate::canonical`].
impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&to_text(self))
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => to.serialize_unit(),
            Self::Bool(value) => to.serialize_bool(*value),
            Self::Int(number) => to.serialize_i64(*number),
            Self::Float(number) => to.serialize_f64(*number),
            Self::Str(text) => to.serialize_str(text),
            Self::Array(items) => to.collect_seq(items),
            Self::Object(members) => {
                to.collect_map(members.iter().map(|(key, value)| (key, value)))
            }
        }
    }
}

impl<'a, T: Into<Json<'a>>> FromIterator<T> for Json<'a> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

/// A member's value in [`object!`](crate::object), where `None` leaves the member out.
pub trait MemberValue<'a> {
    /// The value, or `None` if the member is to be left out.
    fn member_value(self) -> Option<Json<'a>>;
}

impl<'a, T: Into<Json<'a>>> MemberValue<'a> for Option<T> {
    fn member_value(self) -> Option<Json<'a>> {
        self.map(Into::into)
    }
}

impl<'a> MemberValue<'a> for Json<'a> {
    fn member_value(self) -> Option<Json<'a>> {
        Some(self)
    }
}

macro_rules! json_from {
    ($($value:ident: $type:ty => $json:expr,)+) => {$(
        impl<'a> From<$type> for Json<'a> {
            fn from($value: $type) -> Self {
                $json
            }
        }

        impl<'a> MemberValue<'a> for $type {
            fn member_value(self) -> Option<Json<'a>> {
                Some(self.into())
            }
        }
    )+};
}

json_from! {
    value: bool => Json::Bool(value),
    number: i32 => Json::Int(number.into()),
    number: i64 => Json::Int(number),
    number: u64 => i64::try_from(number).map_or(Json::Float(number as f64), Json::Int),
    number: usize => (number as u64).into(),
    number: f64 => Json::Float(number),
    text: &'a str => Json::Str(text.into()),
    text: String => Json::Str(text.into()),
    text: Cow<'a, str> => Json::Str(text),
    json: &'a Json<'a> => json.borrowed(),
}

/// Builds a [`Json`] object from `"key" => value` pairs, leaving out those whose value is `None`.
#[macro_export]
macro_rules! object {
    ($($key:expr => $value:expr),* $(,)?) => {{
        let members = [$((::std::borrow::Cow::from($key), $crate::json::MemberValue::member_value($value))),*];
        let mut present = Vec::with_capacity(members.len());
        present.extend(members.into_iter().filter_map(|(key, value)| Some((key, value?))));
        $crate::Json::Object(present)
    }};
}
