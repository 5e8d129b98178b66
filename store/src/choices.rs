//! A filter that takes one value or several.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use turnrecord_core::{Result, bail, harness};

/// The role of a harness's standing instructions, which every session repeats.
pub const INSTRUCTIONS: &str = "instructions";

/// The values that a filter lets through: given as one, as several joined by commas, or as a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choices(Vec<String>);

impl Choices {
    /// The roles of a session's text.
    pub const ROLES: [&str; 8] = [
        "user",
        "assistant",
        "thinking",
        "tool_use",
        "tool_result",
        "system",
        "attachment",
        INSTRUCTIONS,
    ];

    /// The sources of mail and chat.
    pub const MESSENGERS: [&str; 4] = ["aweb-mail", "aweb-chat", "aw-log", "c2c"];

    /// The values of a flag that may be repeated, or `None` if it was not given.
    pub fn given(flags: &[String]) -> Option<Self> {
        (!flags.is_empty()).then(|| flags.join(",").into())
    }

    /// Just `name`, even if it holds a comma.
    pub fn only(name: &str) -> Self {
        Self(vec![name.to_owned()])
    }

    /// Each value.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Whether `name` is one of the values.
    pub fn contains(&self, name: &str) -> bool {
        self.names().any(|chosen| chosen == name)
    }

    /// Whether text of `role` passes `roles`. Standing instructions pass only if asked for by name.
    pub fn admit_role(roles: Option<&Self>, role: &str) -> bool {
        roles.map_or(role != INSTRUCTIONS, |roles| roles.contains(role))
    }

    /// These values as sources, where a harness may also go by its program's name.
    #[must_use]
    pub fn as_sources(&self) -> Self {
        let source = |name| harness::named(name).map_or(name, |harness| harness.source());
        Self(self.names().map(|name| source(name).to_owned()).collect())
    }

    /// Refuses a value that is not among the `known` ones, and lists those. `what` is a noun such
    /// as `role`.
    pub fn check(&self, what: &str, known: &[&str]) -> Result<()> {
        let unknown = self.names().find(|name| !known.contains(name));
        if unknown.is_some() || self.0.is_empty() {
            let (unknown, known) = (unknown.unwrap_or_default(), known.join(", "));
            bail!(InvalidArgument, "unknown {what} {unknown:?}; the {what}s are {known}");
        }
        Ok(())
    }
}

impl From<&str> for Choices {
    fn from(text: &str) -> Self {
        let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
        Self(names.map(str::to_owned).collect())
    }
}

impl From<String> for Choices {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl<'de> Deserialize<'de> for Choices {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a string or a list of strings")]
        enum Given {
            Joined(String),
            Listed(Vec<String>),
        }
        Ok(match Given::deserialize(from)? {
            Given::Joined(text) => text.into(),
            Given::Listed(names) => Self(names),
        })
    }
}

impl JsonSchema for Choices {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Choices".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "array"], "items": {"type": "string"}})
    }
}
