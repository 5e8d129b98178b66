//! What makes a turn sound: its version, its id, its envelope signature and the consistency rule.

use super::{with_core, write_core};
use crate::keys::{Status, verify_signature};
use crate::{Digest, Hasher, Json, Result, TurnId, bail, canonical, error};

/// The id of a turn that may be served. The source signature is left to whoever shows it.
pub(crate) fn sound_id(turn: &Json<'_>) -> Result<TurnId> {
    check_version(turn)?;
    let is_long =
        turn["body"]["line"].as_str().is_some_and(|line| line.len() > canonical::STRING_PIECE);
    // Only an envelope signature needs the whole core at once.
    let id = if is_long && turn.present("sig").is_none() {
        let id = id_without_copying(turn)?;
        check_id(turn, id)?;
        id
    } else {
        with_core(turn, |core| {
            let id = TurnId(Digest::of(core));
            check_id(turn, id).and_then(|()| envelope_signer(turn, core)).map(|_| id)
        })?
    };
    check_consistency(turn).map(|_| id)
}

fn id_without_copying(turn: &Json<'_>) -> Result<TurnId> {
    let mut hasher = Hasher::default();
    let mut out = canonical::Streamed(|bytes: &[u8]| hasher.update(bytes));
    write_core(turn, &mut out)?;
    Ok(TurnId(hasher.finish()))
}

pub(crate) fn check_version(turn: &Json<'_>) -> Result<()> {
    match turn["v"] {
        Json::Int(version @ 2..) => bail!(LaterVersion, "the turn is of format version {version}"),
        _ => Ok(()),
    }
}

pub(crate) fn check_id(turn: &Json<'_>, id: TurnId) -> Result<()> {
    // The core leaves these two out, so its own check for repeated keys does not see them.
    for key in ["id", "sig"] {
        if turn.members().iter().filter(|(name, _)| name == key).count() > 1 {
            return Err(error!(DuplicateKey, "an object has a key twice").under(key));
        }
    }
    if turn["id"].as_str().and_then(|claimed| claimed.parse().ok()) != Some(id) {
        bail!(IdMismatch, "turn id is missing or does not match the content");
    }
    Ok(())
}

/// Who signed `turn`'s envelope over `core`, if it has one.
pub(crate) fn envelope_signer<'t>(turn: &'t Json<'_>, core: &[u8]) -> Result<Option<&'t str>> {
    let Some(sig) = turn.present("sig") else { return Ok(None) };
    canonical::write(sig, 1, &mut Vec::new()).map_err(|error| error.under("sig"))?;
    match (sig["by"].as_str(), sig["sig"].as_str()) {
        (Some(by), Some(signature))
            if verify_signature(by, core, signature) == Status::Verified =>
        {
            Ok(Some(by))
        }
        _ => bail!(BadEnvelopeSignature, "the envelope signature does not hold"),
    }
}

/// The consistency rule: what a turn repeats from its `signed_payload` must equal it.
/// False where there is no payload to compare with.
pub fn check_consistency(turn: &Json<'_>) -> Result<bool> {
    let Some(payload) = turn["signed_payload"].as_str().and_then(parse_payload) else {
        return Ok(false);
    };
    // Release 0.1 copied an empty `from`, as the contract allows, and those turns stay sound.
    let has_empty_from = turn["from"] == "" && payload["from"] == "";
    let sender = if has_empty_from { payload.get("from") } else { payload_sender(&payload) };
    let repeated = [
        ("ts", turn.get("ts"), payload.get("timestamp")),
        ("from", turn.get("from"), sender),
        ("to", turn.get("to"), payload.get("to")),
        ("body.subject", turn["body"].get("subject"), payload.get("subject")),
        ("body.text", turn["body"].get("text"), payload.get("body")),
    ];
    for (field, ours, signed) in repeated {
        // Objects are equal in any member order.
        if ours != signed && ours.map(canonical::to_vec) != signed.map(canonical::to_vec) {
            bail!(
                InconsistentPayload,
                "signed consistency violation: {field} differs from signed_payload"
            );
        }
    }
    Ok(true)
}

/// A `signed_payload` as the server reads it, if it is an object.
pub(crate) fn parse_payload(text: &str) -> Option<Json<'_>> {
    Json::parse_leniently(text, |_| true).ok().filter(Json::is_object)
}

/// A payload's `from`, or its `from_did` where that is absent or empty. An empty `from` stays if
/// nothing can replace it, since a turn with no `from` could not be stored.
pub(crate) fn payload_sender<'p, 'a>(payload: &'p Json<'a>) -> Option<&'p Json<'a>> {
    match payload.present("from") {
        Some(from) if *from != "" || payload["from_did"].as_str().is_none() => Some(from),
        _ => payload.get("from_did"),
    }
}
