//! What makes a turn sound, and the full report on one.

use serde::Serialize;

use crate::keys::{Status, verify_signature};
use crate::turn::{core_bytes, with_core};
use crate::{Digest, Error, Json, Result, TurnId, aweb, bail, canonical, error};

/// The outcome of one check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Passed,
    Failed,
    /// There was nothing to check.
    Absent,
}

/// What was checked on a turn, who signed it, and why it failed.
#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    /// Nothing failed.
    pub ok: bool,
    /// The record would serve the turn: at most its source signature failed.
    pub sound: bool,
    /// The id that the content gives.
    pub id: Option<TurnId>,
    pub id_check: Check,
    pub envelope: Check,
    /// The did:key whose envelope signature holds.
    pub envelope_signer: Option<String>,
    pub consistency: Check,
    /// The source signature's status, as aweb would give it.
    pub source: Status,
    /// The did:key whose source signature holds.
    pub source_signer: Option<String>,
    pub reasons: Vec<Error>,
}

impl Verification {
    /// The report on something that could not be read as a turn at all.
    pub fn unreadable(reason: Error) -> Self {
        Self {
            ok: false,
            sound: false,
            id: None,
            id_check: Check::Failed,
            envelope: Check::Absent,
            envelope_signer: None,
            consistency: Check::Absent,
            source: Status::Unverified,
            source_signer: None,
            reasons: vec![reason],
        }
    }
}

/// Runs every check on `turn`, even after one has failed.
pub fn verify_turn(turn: &Json<'_>) -> Verification {
    let core = match check_version(turn).and_then(|()| core_bytes(turn)) {
        Ok(core) => core,
        Err(reason) => return Verification::unreadable(reason),
    };
    let id = TurnId(Digest::of(&core));
    let signer = envelope_signer(turn, &core);
    let mut reasons = Vec::new();
    let mut record = |outcome: Result<bool>| match outcome {
        Ok(true) => Check::Passed,
        Ok(false) => Check::Absent,
        Err(reason) => {
            reasons.push(reason);
            Check::Failed
        }
    };
    let id_check = record(check_id(turn, id).map(|()| true));
    let envelope = record(signer.clone().map(|signer| signer.is_some()));
    let consistency = record(check_consistency(turn));
    let sound = reasons.is_empty();
    let source = aweb::turn_verdict(turn, None);
    reasons.extend(source.failure());
    Verification {
        ok: reasons.is_empty(),
        sound,
        id: Some(id),
        id_check,
        envelope,
        envelope_signer: signer.ok().flatten().map(str::to_owned),
        consistency,
        source: source.status,
        source_signer: source.signer,
        reasons,
    }
}

/// The id of a turn that may be served. The source signature is left to whoever shows it.
pub(crate) fn sound_id(turn: &Json<'_>) -> Result<TurnId> {
    check_version(turn)?;
    let id = with_core(turn, |core| {
        let id = TurnId(Digest::of(core));
        check_id(turn, id).and_then(|()| envelope_signer(turn, core)).map(|_| id)
    })?;
    check_consistency(turn).map(|_| id)
}

fn check_version(turn: &Json<'_>) -> Result<()> {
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
    let Some(payload) = turn["signed_payload"].as_str().and_then(aweb::parse_payload) else {
        return Ok(false);
    };
    let repeated = [
        ("ts", turn.get("ts"), payload.get("timestamp")),
        ("from", turn.get("from"), aweb::payload_sender(&payload)),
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
