//! c2c messages, schema v1: validating, writing, and reading what the c2c command prints.

mod project;

pub use project::{project, unproject};
use serde::Serialize;

use crate::messages::rows;
use crate::{Error, Json, Result, bail, error, object};

const TYPES: &[&str] = &["dm", "room", "system"];
const SOURCES: &[&str] = &["local", "relay"];
const DELIVERY_STATES: &[&str] = &["queued", "queued_offline", "accepted", "delivered"];
/// c2c's integers have 63 bits.
const MAX_TS: f64 = (1_u64 << 62) as f64;

/// A valid message: the fields of v1 alone, in c2c's own order.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Message(Json<'static>);

impl Message {
    /// Parses and validates one message. A byte order mark before it is ignored.
    pub fn parse(text: &str) -> Result<Self> {
        Self::validate(&Json::parse(text.trim_start_matches('\u{feff}'))?)
    }

    /// Checks fields in c2c's order, so that the first fault is the one c2c would name.
    pub fn validate(document: &Json<'_>) -> Result<Self> {
        let fields = Fields::of(document)?;
        if fields.required("schema_version", Json::as_int)? != 1 {
            return Err(error!(UnsupportedVersion, "only schema version 1 is known")
                .under("schema_version"));
        }
        let kind = fields.choice("type", TYPES)?.ok_or_else(|| missing("type"))?;
        let from = sender(fields.required("from", Some)?).map_err(|error| error.under("from"))?;
        let (to, content) =
            (fields.required("to", Json::as_str)?, fields.required("content", Json::as_str)?);
        let message = object! {
            "schema_version" => 1,
            "type" => kind,
            "message_id" => fields.optional("message_id", Json::as_str)?,
            "ts" => fields.optional("ts", seconds)?,
            "from" => from,
            "to" => to,
            "source" => fields.choice("source", SOURCES)?,
            "content" => content,
            "in_reply_to" => fields.optional("in_reply_to", Json::as_str)?,
            "delivery" => delivery(&fields)?,
        };
        Ok(Self(message.into_owned()))
    }

    /// The message as a JSON object.
    pub fn json(&self) -> &Json<'static> {
        &self.0
    }

    /// Compact JSON, followed by those members of `legacy` whose keys are not yet written.
    pub fn to_text(&self, legacy: Option<&Json<'_>>) -> Result<String> {
        let mut document = self.0.borrowed();
        for (key, value) in
            legacy.map(Fields::of).transpose()?.iter().flat_map(|fields| fields.0.members())
        {
            if document.get(key).is_none() {
                document.set(&**key, value);
            }
        }
        Ok(document.to_string())
    }
}

fn sender<'d>(from: &'d Json<'d>) -> Result<Json<'d>> {
    let fields = Fields::of(from)?;
    let alias = fields.required("alias", Json::as_str)?;
    if alias.trim_ascii().is_empty() {
        return Err(error!(Empty, "the alias is blank").under("alias"));
    }
    Ok(object! {
        "alias" => alias,
        "host_id" => fields.optional("host_id", Json::as_str)?,
        "address" => fields.optional("address", Json::as_str)?,
    })
}

fn delivery<'d>(message: &Fields<'d>) -> Result<Option<Json<'d>>> {
    let Some(fields) = message.optional("delivery", |value| Fields::of(value).ok())? else {
        return Ok(None);
    };
    let state = fields.choice("state", DELIVERY_STATES).map_err(|error| error.under("delivery"))?;
    Ok(state.map(|state| object! { "state" => state }))
}

fn seconds(value: &Json<'_>) -> Option<f64> {
    let seconds = if let Json::Float(seconds) = value { *seconds } else { value.as_int()? as f64 };
    (seconds.abs() < MAX_TS).then_some(seconds)
}

fn missing(key: &str) -> Error {
    error!(Missing, "a required field is missing").under(key)
}

/// An object as c2c reads it: of repeated keys the first wins, and null is a wrong type.
struct Fields<'d>(&'d Json<'d>);

impl<'d> Fields<'d> {
    fn of(value: &'d Json<'d>) -> Result<Self> {
        if !value.is_object() {
            bail!(NotObject, "expected an object");
        }
        Ok(Self(value))
    }

    fn optional<T>(&self, key: &str, read: fn(&'d Json<'d>) -> Option<T>) -> Result<Option<T>> {
        let value = self.0.members().iter().find(|(name, _)| name == key);
        value
            .map(|(_, value)| read(value).ok_or_else(|| error!(WrongType, "wrong type").under(key)))
            .transpose()
    }

    fn required<T>(&self, key: &str, read: fn(&'d Json<'d>) -> Option<T>) -> Result<T> {
        self.optional(key, read)?.ok_or_else(|| missing(key))
    }

    fn choice(&self, key: &str, allowed: &[&str]) -> Result<Option<&'d str>> {
        match self.optional(key, Json::as_str)? {
            Some(value) if !allowed.contains(&value) => {
                Err(error!(UnknownValue, "expected one of {}", allowed.join(", ")).under(key))
            }
            value => Ok(value),
        }
    }
}

/// Whether `document` is a monitor event that carries no message.
pub fn is_other_event(document: &Json<'_>) -> bool {
    document.get("event_type").is_some_and(|kind| *kind != "message")
}

/// What one of c2c's commands printed.
#[derive(Debug, Default, Serialize)]
pub struct Output {
    /// The valid messages, in order.
    pub messages: Vec<Message>,
    /// Monitor events that were not messages.
    pub skipped: usize,
    /// The rows that were neither.
    pub errors: Vec<rows::Failure>,
}

/// Reads the output of `send`, `poll-inbox`, `relay dm poll` or `monitor`.
pub fn read(printed: &[u8]) -> Output {
    let mut output = Output::default();
    for (index, row) in rows::split(printed).enumerate() {
        let document = row.and_then(Json::parse);
        if document.as_ref().is_ok_and(is_other_event) {
            output.skipped += 1;
            continue;
        }
        match document.and_then(|document| Message::validate(&document)) {
            Ok(message) => output.messages.push(message),
            Err(error) => output.errors.push(rows::Failure { index, error }),
        }
    }
    output
}
