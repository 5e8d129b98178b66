//! Rows to turns and back. A row may come from the vectors, the database or the HTTP API.

use std::str::FromStr;

use super::{ENCRYPTED, THREAD_PREFIX, envelope};
use crate::turn::soundness::{check_consistency, parse_payload, payload_sender};
use crate::turn::{Projection, body_by_reference, body_ref};
use crate::{Error, Json, ObjectRef, Result, Turn, bail, canonical, error, object, time};

/// The only columns that are read, so that a binding need not convert the others.
pub const COLUMNS: [&str; 22] = [
    "message_id",
    "conversation_id",
    "session_id",
    "signature",
    "signed_payload",
    "content_mode",
    "encrypted_envelope",
    "from",
    "from_address",
    "from_alias",
    "from_agent",
    "from_did",
    "from_stable_id",
    "to",
    "to_alias",
    "to_did",
    "to_stable_id",
    "priority",
    "subject",
    "body",
    "created_at",
    "timestamp",
];

/// What an unsigned message keeps in `origin`, where a signed one has it in its payload.
const UNSIGNED_ORIGIN: [&str; 5] =
    ["from_did", "from_stable_id", "to_did", "to_stable_id", "priority"];

/// Which of aweb's two services carried a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// Mail, which has subjects.
    Mail,
    /// Chat, which has sessions.
    Chat,
}

impl FromStr for Channel {
    type Err = Error;

    fn from_str(kind: &str) -> Result<Self> {
        match kind {
            "mail" => Ok(Self::Mail),
            "chat" => Ok(Self::Chat),
            _ => bail!(InvalidArgument, "a message's kind is mail or chat"),
        }
    }
}

/// Projects a row. With no `kind`, the payload or else the row's columns tell it.
pub fn project(row: &Json<'_>, kind: Option<Channel>) -> Result<Projection<'static>> {
    if !row.is_object() {
        bail!(NotObject, "a row is an object");
    }
    let signed = row["signature"].as_filled_str().zip(row["signed_payload"].as_filled_str());
    let payload = signed.and_then(|(_, payload)| parse_payload(payload));
    let has_chat_columns = row.present("session_id").or(row.present("from_agent")).is_some();
    let kind = kind.or_else(|| payload.as_ref()?["type"].as_str()?.parse().ok());
    let (kind, source) =
        match kind.unwrap_or(if has_chat_columns { Channel::Chat } else { Channel::Mail }) {
            Channel::Mail => ("mail", "aweb-mail"),
            Channel::Chat => ("chat", "aweb-chat"),
        };
    let conversation = text(row, "conversation_id")?.or(text(row, "session_id")?);
    let mut origin =
        object! { "message_id" => text(row, "message_id")?, "conversation_id" => conversation };
    let mut objects = Vec::new();

    let mut core = match &payload {
        Some(payload) => object! {
            "v" => 1,
            "ts" => payload.get("timestamp"),
            "from" => payload_sender(payload),
            "to" => payload.get("to"),
            "body" => object! { "subject" => payload.get("subject"), "text" => payload.get("body") },
        },
        // A payload that cannot be read is kept as it is, beside what the columns say.
        None => from_columns(row, &mut origin, &mut objects)?,
    };
    if let Some(conversation) = conversation {
        core.set("thread", format!("{THREAD_PREFIX}{conversation}"));
    }
    core.set("kind", kind);
    if let Some((signature, payload)) = signed {
        core.set("signature", signature);
        core.set("signed_payload", payload);
    }
    core.set(
        "provenance",
        object! { "source" => source, "fidelity" => "projected", "origin" => origin },
    );
    Ok(Projection { turn: Turn::finish(core.into_owned(), None)?, objects })
}

fn from_columns<'r>(
    row: &'r Json<'_>,
    origin: &mut Json<'r>,
    objects: &mut Vec<String>,
) -> Result<Json<'r>> {
    for key in UNSIGNED_ORIGIN {
        if let Some(value) = row.present(key) {
            origin.set(key, value);
        }
    }
    origin.set("timestamp_source", "created_at");
    let body = if row["content_mode"] == ENCRYPTED {
        origin.set("content_mode", ENCRYPTED);
        let sealed = sealed_envelope(row).map_err(|error| error.under("encrypted_envelope"))?;
        let body = body_by_reference(sealed.as_bytes(), "application/json");
        objects.push(sealed);
        body
    } else {
        object! { "subject" => text(row, "subject")?, "text" => text(row, "body")? }
    };
    let first_of =
        |keys: &[&str]| keys.iter().filter_map(|key| row.present(key)).find(|name| **name != "");
    let from = first_of(&["from", "from_address", "from_alias", "from_agent", "from_did"]);
    Ok(object! {
        "v" => 1,
        "ts" => created_at(row)?,
        "from" => from.ok_or_else(|| error!(Missing, "the row names no sender").under("from"))?,
        "to" => first_of(&["to", "to_alias", "to_did"]),
        "body" => body,
    })
}

fn sealed_envelope(row: &Json<'_>) -> Result<String> {
    let envelope = envelope::of_row(row)?;
    if envelope.members().is_empty() {
        bail!(Missing, "an encrypted row needs its envelope");
    }
    canonical::to_string(&envelope)
}

fn text<'r>(row: &'r Json<'_>, column: &str) -> Result<Option<&'r str>> {
    let as_text = |value: &'r Json<'_>| {
        value.as_str().ok_or_else(|| error!(WrongType, "expected text").under(column))
    };
    row.present(column).map(as_text).transpose()
}

/// The row's time in UTC, with the precision that it came in.
fn created_at(row: &Json<'_>) -> Result<String> {
    let column = if row.present("created_at").is_none() && row.present("timestamp").is_some() {
        "timestamp"
    } else {
        "created_at"
    };
    let time =
        text(row, column)?.ok_or_else(|| error!(Missing, "the row has no time").under(column))?;
    let (whole_seconds, fraction) = time::split_fraction(time);
    let instant = whole_seconds.parse().map_err(|_| {
        error!(UnknownValue, "expected an RFC 3339 time with its offset; a naive time is ambiguous")
            .under(column)
    })?;
    Ok(time::utc_with_fraction(instant, fraction))
}

/// The row that `turn` came from. An encrypted message needs `envelope`, the object that its body
/// refers to.
pub fn unproject(turn: &Json<'_>, envelope: Option<&[u8]>) -> Result<Json<'static>> {
    let (origin, body) = (&turn["provenance"]["origin"], &turn["body"]);
    if !turn["provenance"]["source"].as_str().is_some_and(|source| source.starts_with("aweb-")) {
        bail!(InvalidTurn, "the turn was not projected from an aweb row");
    }
    check_consistency(turn)?;
    let mut row = turn["signed_payload"].as_str().and_then(parse_payload).unwrap_or_else(|| {
        object! {
            "from" => turn.get("from"),
            "to" => turn.get("to"),
            "subject" => body.get("subject"),
            "body" => body.get("text"),
            "created_at" => turn.get("ts"),
        }
    });
    let from_origin =
        ["message_id", "conversation_id", "content_mode"].into_iter().chain(UNSIGNED_ORIGIN);
    let from_turn = ["signature", "signed_payload"].map(|key| (key, turn.get(key)));
    for (key, value) in from_origin.map(|key| (key, origin.get(key))).chain(from_turn) {
        if let Some(value) = value {
            row.set(key, value);
        }
    }
    if origin["content_mode"] == ENCRYPTED {
        let Some(envelope) = envelope.filter(|bytes| body_ref(turn) == Some(ObjectRef::of(bytes)))
        else {
            bail!(MissingObject, "an encrypted message needs the object that its body refers to");
        };
        row.set("encrypted_envelope", Json::parse_bytes(envelope)?);
    }
    Ok(row.into_owned())
}
