//! The aw client's comm log and interaction log, projected to the byte as the JS reference does.
//!
//! What the turn has a field for is lifted onto it. All else stays in `provenance.origin`, beside
//! the key `~`, whose markers say how to get the entry back.

use crate::canonical::MAX_INTEGER;
use crate::error::pointer_step;
use crate::json::Member;
use crate::messages::aweb::THREAD_PREFIX;
use crate::{Json, Result, Turn, bail, error, object};

const MARKERS: &str = "~";
const LIFTED_FROM_COMM_LOG: [&str; 8] =
    ["ts", "from", "to", "subject", "body", "ch", "conversation_id", "session_id"];
const LIFTED_FROM_INTERACTION_LOG: [&str; 6] = ["ts", "kind", "from", "to", "subject", "text"];

/// Whether the client encrypted the line, leaving nothing to project.
pub fn is_sealed(entry: &Json<'_>) -> bool {
    ["key_id", "enc", "ct"].into_iter().all(|key| entry.get(key).is_some())
}

/// Projects an entry of the comm log of `account`, which logs its own sends with no `from`.
pub fn project_comm(entry: &Json<'_>, account: &str) -> Result<Turn<'static>> {
    let flag = |key| entry.get(key).is_none().then_some(true);
    let markers = object! {
        "log" => "commlog",
        "account" => account,
        "thread_key" => entry.get("session_id").map(|_| "session_id"),
        "from_omitted" => flag("from"),
        "body_omitted" => flag("body"),
    };
    let kind = if entry["ch"] == "chat" { "chat" } else { "mail" };
    let speaker = if entry["dir"] == "recv" { "unknown" } else { account };
    let mut core =
        core(entry, kind, speaker, "body", origin(entry, &LIFTED_FROM_COMM_LOG, markers))?;
    if let Some(conversation) = entry.present("conversation_id").or(entry.get("session_id")) {
        let id = conversation.as_str().map_or_else(|| conversation.to_string(), str::to_owned);
        core.set("thread", format!("{THREAD_PREFIX}{id}"));
    }
    Turn::finish(core.into_owned(), None)
}

/// Projects an entry of a workspace's interaction log.
pub fn project_interaction(
    entry: &Json<'_>,
    account: &str,
    workspace: Option<&str>,
) -> Result<Turn<'static>> {
    let (kind, direction) = match entry["kind"].as_str().and_then(|kind| kind.split_once('_')) {
        Some((kind @ ("mail" | "chat"), "out")) => (kind, Some("send")),
        Some((kind @ ("mail" | "chat"), "in")) => (kind, Some("recv")),
        _ => ("note", None),
    };
    let markers = object! {
        "log" => "interaction",
        "account" => account,
        "entry_kind" => entry.get("kind"),
        "workspace" => workspace,
        "dir" => direction,
        "from_omitted" => entry.get("from").is_none().then_some(true),
    };
    let speaker = if direction == Some("recv") { "unknown" } else { account };
    let core =
        core(entry, kind, speaker, "text", origin(entry, &LIFTED_FROM_INTERACTION_LOG, markers))?;
    Turn::finish(core.into_owned(), None)
}

fn core<'e>(
    entry: &'e Json<'_>,
    kind: &'e str,
    speaker: &'e str,
    text_key: &str,
    origin: Json<'e>,
) -> Result<Json<'e>> {
    if !entry.is_object() {
        bail!(NotObject, "a log entry is an object");
    }
    Ok(object! {
        "v" => 1,
        "ts" => entry.get("ts").ok_or_else(|| error!(Missing, "the entry has no time").under("ts"))?,
        "from" => entry.present("from").map_or(speaker.into(), Json::borrowed),
        "to" => entry.get("to"),
        "kind" => kind,
        "body" => object! {
            "subject" => entry.get("subject"),
            "text" => entry.present(text_key).map_or("".into(), Json::borrowed),
        },
        "provenance" => object! { "source" => "aw-log", "fidelity" => "projected", "origin" => origin },
    })
}

fn origin<'e>(entry: &'e Json<'_>, lifted: &[&str], mut markers: Json<'e>) -> Json<'e> {
    let mut origin = entry.borrowed();
    lifted.iter().for_each(|key| origin.remove(key));
    let mut paths = Vec::new();
    spell_fractions(&mut origin, "", &mut paths);
    if !paths.is_empty() {
        markers.set("float_paths", paths.into_iter().collect::<Json<'_>>());
    }
    origin.set(MARKERS, markers);
    origin
}

/// Turns each number that a core cannot hold into a string, and notes its path.
fn spell_fractions(value: &mut Json<'_>, path: &str, paths: &mut Vec<String>) {
    let spelt = match value {
        Json::Float(number) if number.fract() == 0.0 && number.abs() <= MAX_INTEGER as f64 => {
            return *value = Json::Int(*number as i64);
        }
        Json::Float(number) => ryu_js::Buffer::new().format(*number).to_owned(),
        Json::Int(number) if number.unsigned_abs() > MAX_INTEGER.unsigned_abs() => {
            number.to_string()
        }
        Json::Array(items) => {
            let items = items.iter_mut().enumerate();
            return items.for_each(|(position, item)| {
                spell_fractions(item, &format!("{path}/{position}"), paths)
            });
        }
        Json::Object(members) => {
            order_as_javascript(members);
            let slash = if path.is_empty() { "" } else { "/" };
            return members.iter_mut().for_each(|(key, value)| {
                spell_fractions(value, &format!("{path}{slash}{}", pointer_step(key)), paths)
            });
        }
        _ => return,
    };
    paths.push(path.to_owned());
    *value = spelt.into();
}

/// A JavaScript object lists array indices first, and a repeated key in its first place with its
/// last value. The order of `float_paths`, and so the id, follows from that.
fn order_as_javascript(members: &mut Vec<Member<'_>>) {
    let unique: indexmap::IndexMap<_, _> = members.drain(..).collect();
    members.extend(unique);
    let index = |key: &str| key.parse::<u32>().ok().filter(|index| index.to_string() == key);
    members.sort_by_key(|(key, _)| index(key).unwrap_or(u32::MAX));
}

/// The comm log entry that `turn` came from.
pub fn unproject_comm(turn: &Json<'_>) -> Result<Json<'static>> {
    let (mut entry, markers) = restore(turn, "commlog")?;
    entry.set("ch", &turn["kind"]);
    if markers.get("body_omitted").is_none() {
        entry.set("body", &turn["body"]["text"]);
    }
    if let Some(conversation) =
        turn["thread"].as_str().and_then(|thread| thread.strip_prefix(THREAD_PREFIX))
    {
        entry.set(markers["thread_key"].as_str().unwrap_or("conversation_id"), conversation);
    }
    Ok(entry.into_owned())
}

/// The interaction log entry that `turn` came from. One that had no `text` gets an empty one.
pub fn unproject_interaction(turn: &Json<'_>) -> Result<Json<'static>> {
    let (mut entry, markers) = restore(turn, "interaction")?;
    if let Some(kind) = markers.get("entry_kind") {
        entry.set("kind", kind);
    }
    entry.set("text", &turn["body"]["text"]);
    Ok(entry.into_owned())
}

/// What both logs' entries share, and the turn's markers.
fn restore<'t>(turn: &'t Json<'t>, log: &str) -> Result<(Json<'t>, &'t Json<'t>)> {
    let origin = &turn["provenance"]["origin"];
    let markers = &origin[MARKERS];
    if markers["log"] != log {
        bail!(InvalidTurn, "the turn was not projected from an aw {log} entry");
    }
    let mut entry = origin.borrowed();
    entry.remove(MARKERS);
    for path in markers["float_paths"].items().iter().filter_map(Json::as_str) {
        if let Some(value) = path.split('/').try_fold(&mut entry, step_into)
            && let Some(Ok(number @ (Json::Float(_) | Json::Int(_)))) =
                value.as_str().map(Json::parse)
        {
            *value = number.into_owned();
        }
    }
    let from = turn.get("from").filter(|_| markers.get("from_omitted").is_none());
    let lifted = [
        ("ts", turn.get("ts")),
        ("from", from),
        ("to", turn.get("to")),
        ("subject", turn["body"].get("subject")),
    ];
    for (key, value) in lifted {
        if let Some(value) = value {
            entry.set(key, value);
        }
    }
    Ok((entry, markers))
}

fn step_into<'v, 'a>(value: &'v mut Json<'a>, step: &str) -> Option<&'v mut Json<'a>> {
    match value {
        Json::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
        Json::Object(members) => {
            members.iter_mut().find(|(key, _)| pointer_step(key) == step).map(|(_, value)| value)
        }
        _ => None,
    }
}
