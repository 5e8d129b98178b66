//! c2c messages to turns and back. `delivery` and `source` differ by observer, and stay out.

use jiff::Timestamp;

use super::Message;
use crate::{Json, Result, Turn, bail, error, object, time};

/// The turn for `message`, in the thread of its room or of its two speakers.
pub fn project(message: &Message) -> Result<Turn<'static>> {
    let message = message.json();
    let from = &message["from"];
    let [alias, to] =
        [&from["alias"], &message["to"]].map(|name| name.as_str().unwrap_or_default());
    let thread = if message["type"] == "room" {
        // A poll addresses a room's message to `alias#room`.
        format!("c2c:room:{}", to.split_once('#').map_or(to, |(_, room)| room))
    } else {
        format!("c2c:dm:{},{}", alias.min(to), alias.max(to))
    };
    let seconds = if let Json::Float(seconds) = message["ts"] { Some(seconds) } else { None };
    let ts = rfc3339(seconds.unwrap_or(0.0)).ok_or_else(|| {
        error!(UnknownValue, "expected epoch seconds within the years 0 to 9999").under("ts")
    })?;
    let core = object! {
        "v" => 1,
        "ts" => ts,
        "from" => alias,
        "to" => to,
        "thread" => thread,
        "kind" => if message["type"] == "system" { "note" } else { "chat" },
        "body" => object! { "text" => &message["content"] },
        "provenance" => object! {
            "source" => "c2c",
            "fidelity" => "projected",
            "origin" => object! {
                "type" => &message["type"],
                "message_id" => message.get("message_id"),
                "in_reply_to" => message.get("in_reply_to"),
                "host_id" => from.get("host_id"),
                "address" => from.get("address"),
                "timestamp_source" => seconds.is_none().then_some("none"),
            },
        },
    };
    Turn::finish(core.into_owned(), None)
}

/// The message that `turn` came from, without `delivery` and `source`.
pub fn unproject(turn: &Json<'_>) -> Result<Message> {
    let origin = &turn["provenance"]["origin"];
    if turn["provenance"]["source"] != "c2c" {
        bail!(InvalidTurn, "the turn was not projected from a c2c message");
    }
    let seconds = || {
        turn["ts"]
            .as_str()
            .and_then(epoch_seconds)
            .ok_or_else(|| error!(InvalidTurn, "not a time").under("ts"))
    };
    Message::validate(&object! {
        "schema_version" => 1,
        "type" => origin.get("type"),
        "message_id" => origin.get("message_id"),
        "ts" => (origin["timestamp_source"] != "none").then(seconds).transpose()?,
        "from" => object! { "alias" => turn.get("from"), "host_id" => origin.get("host_id"), "address" => origin.get("address") },
        "to" => turn.get("to"),
        "content" => turn["body"].get("text"),
        "in_reply_to" => origin.get("in_reply_to"),
    })
}

/// Keeps the digits of the float's shortest spelling, so that it comes back equal.
fn rfc3339(seconds: f64) -> Option<String> {
    const YEAR_ZERO: f64 = -62_167_219_200.0;
    let spelt = seconds.to_string();
    let digits = spelt.split_once('.').map_or("", |(_, digits)| digits);
    let fraction = if seconds < 0.0 { complement(digits) } else { digits.to_owned() };
    let whole =
        Timestamp::from_second(seconds.floor() as i64).ok().filter(|_| seconds >= YEAR_ZERO)?;
    Some(time::utc_with_fraction(whole, &fraction))
}

fn epoch_seconds(ts: &str) -> Option<f64> {
    let (whole, digits) = time::split_fraction(ts);
    let (whole, digits) =
        (whole.parse::<Timestamp>().ok()?.as_second(), digits.trim_end_matches('0'));
    let spelt = if whole < 0 && !digits.is_empty() {
        format!("-{}.{}", -(whole + 1), complement(digits))
    } else {
        format!("{whole}.{digits}")
    };
    spelt.parse().ok()
}

/// The digits of one minus a fraction that does not end in 0: before 1970, a float counts back
/// from the next second while a date counts on from the last.
fn complement(digits: &str) -> String {
    let from = |place| if place + 1 == digits.len() { 10 } else { 9 };
    digits
        .bytes()
        .enumerate()
        .map(|(place, digit)| char::from(b'0' + from(place) - (digit - b'0')))
        .collect()
}
