//! Turns: their canonical core, their id, and the line that a journal holds.

// Each module uses only those above it.
mod kind;

pub mod line;

pub mod keyed;

pub mod soundness;

pub mod damage;

mod gist;
pub mod journal;

use std::cell::Cell;
use std::io::Write as _;

use serde::Serialize;

pub use self::gist::gist;
pub use self::kind::Kind;
use crate::json::{Shape, Value, kept_stretches};
use crate::keys::SigningKey;
use crate::turn::journal::MAX_JOURNAL_LINE;
use crate::{Digest, Hasher, Json, ObjectRef, Result, TurnId, bail, canonical, error, object};

/// The canonical bytes of `turn` without its `id` and `sig`.
pub fn core_bytes<'a>(turn: impl Value<'a>) -> Result<Vec<u8>> {
    with_core(turn, |core| Ok(core.to_vec()))
}

/// The id that `turn`'s content gives it, whatever id it claims.
pub fn turn_id<'a>(turn: impl Value<'a>) -> Result<TurnId> {
    with_core(turn, |core| Ok(TurnId(Digest::of(core))))
}

/// As [`turn_id`], for a turn's JSON text. One that is canonical already is not parsed.
pub fn turn_id_of_text(text: &str) -> Result<TurnId> {
    match id_of_canonical(text) {
        Some(id) => Ok(id),
        None => turn_id(&Json::parse(text)?),
    }
}

/// The id of the turn `text`, if its core stands there in canonical form.
fn id_of_canonical(text: &str) -> Option<TurnId> {
    let mut hasher = Hasher::default();
    hasher.update(b"{");
    for (position, stretch) in kept_stretches(text, is_in_core)?.into_iter().enumerate() {
        if position > 0 {
            hasher.update(b",");
        }
        hasher.update(stretch.as_bytes());
    }
    hasher.update(b"}");
    Some(TurnId(hasher.finish()))
}

/// Whether a turn's member with this key is covered by its id.
fn is_in_core(key: &str) -> bool {
    key != "id" && key != "sig"
}

/// Lends `turn`'s core to `work`, from a buffer that the thread keeps unless it has grown large.
pub(crate) fn with_core<'a, T>(
    turn: impl Value<'a>,
    work: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    const LARGEST_KEPT: usize = 1 << 20;
    thread_local!(static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
    let mut core = BUFFER.take();
    core.clear();
    let outcome = write_core(turn, &mut core).and_then(|()| work(&core));
    if core.capacity() <= LARGEST_KEPT {
        BUFFER.set(core);
    }
    outcome
}

fn write_core<'a>(turn: impl Value<'a>, out: &mut impl canonical::Output) -> Result<()> {
    if !matches!(turn.shape()?, Shape::Object) {
        bail!(InvalidTurn, "a turn is a JSON object");
    }
    canonical::write_object(turn, is_in_core, 0, out)
}

fn envelope<'k>(key: &'k SigningKey, core: &[u8]) -> Json<'k> {
    object! { "by" => key.did(), "sig" => key.sign(core) }
}

/// Appends `turn`'s journal line to `out`: its core, then its id, then its own `sig` or else
/// `key`'s. The core is escaped once, and hashed and signed where it lies.
pub fn write_line(turn: &Json<'_>, key: Option<&SigningKey>, out: &mut Vec<u8>) -> Result<TurnId> {
    let start = out.len();
    let mut write = || {
        write_core(turn, out)?;
        let id = TurnId(Digest::of(&out[start..]));
        let sig =
            turn.present("sig").map(Json::borrowed).or_else(|| Some(envelope(key?, &out[start..])));
        out.pop();
        let comma = if out.len() == start + 1 { "" } else { "," };
        write!(out, r#"{comma}"id":"{id}""#).expect("a Vec accepts every write");
        if let Some(sig) = sig {
            out.extend_from_slice(br#","sig":"#);
            canonical::write(&sig, 1, out).map_err(|error| error.under("sig"))?;
        }
        out.extend_from_slice(b"}\n");
        Ok(id)
    };
    write().inspect_err(|_| out.truncate(start))
}

/// A turn made ready to append.
#[derive(Clone, Debug)]
pub struct Prepared {
    /// The id that the turn claims.
    pub id: TurnId,
    /// The journal line, newline included.
    pub line: Vec<u8>,
    /// Its author.
    pub from: String,
    /// The object that must be stored first.
    pub object: Option<ObjectRef>,
}

/// Checks a turn for appending. One that has an id must be sound; one that has none gets it.
pub fn prepare(turn: &Json<'_>, key: Option<&SigningKey>) -> Result<Prepared> {
    let mut line = Vec::new();
    let id = write_line(turn, key, &mut line)?;
    line.shrink_to_fit();
    check_required_fields(turn)?;
    if turn.get("id").is_some() {
        soundness::check_id(turn, id)?;
    }
    if turn.present("sig").is_some() {
        soundness::envelope_signer(turn, &core_bytes(turn)?)?;
    }
    soundness::check_consistency(turn)?;
    if line.len() > MAX_JOURNAL_LINE {
        bail!(TooLarge, "the turn is past the limit of {MAX_JOURNAL_LINE} bytes");
    }
    Ok(Prepared {
        id,
        line,
        from: turn["from"].as_str().unwrap_or_default().to_owned(),
        object: body_ref(turn),
    })
}

fn check_required_fields(turn: &Json<'_>) -> Result<()> {
    let wrong = |expected| error!(InvalidTurn, "a turn needs {expected}");
    if turn["v"] != Json::Int(1) {
        return Err(wrong("the version 1").under("v"));
    }
    if let Some(key) = ["ts", "from", "kind"].into_iter().find(|key| turn[key].as_str().is_none()) {
        return Err(wrong("a string").under(key));
    }
    if let Some(key) = ["body", "provenance"].into_iter().find(|key| !turn[key].is_object()) {
        return Err(wrong("an object").under(key));
    }
    match ["source", "fidelity"].into_iter().find(|key| turn["provenance"][key].as_str().is_none())
    {
        Some(key) => Err(wrong("a string").under(key).under("provenance")),
        None => Ok(()),
    }
}

/// The object that `turn`'s body refers to.
pub fn body_ref(turn: &Json<'_>) -> Option<ObjectRef> {
    turn["body"]["ref"].as_str()?.parse().ok()
}

/// A body that refers to `bytes`, stored as an object.
pub(crate) fn body_by_reference(bytes: &[u8], media_type: &'static str) -> Json<'static> {
    object! { "ref" => ObjectRef::of(bytes).to_string(), "media_type" => media_type, "bytes" => bytes.len() }
}

/// A version 1 turn whose id has been recomputed, and whose envelope signature, if any, holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn<'a> {
    json: Json<'a>,
    id: TurnId,
}

impl<'a> Turn<'a> {
    /// Gives `core` its id and, with a key, an envelope signature. A `sig` that it already has is
    /// kept only while it still holds.
    pub fn finish(mut core: Json<'a>, key: Option<&SigningKey>) -> Result<Self> {
        let bytes = core_bytes(&core)?;
        let id = TurnId(Digest::of(&bytes));
        core.set("id", id.to_string());
        match key {
            Some(key) => core.set("sig", envelope(key, &bytes).into_owned()),
            None if soundness::envelope_signer(&core, &bytes).is_err() => core.remove("sig"),
            None => {}
        }
        Ok(Self { json: core, id })
    }

    /// Accepts a finished turn, rejecting only what the contract rejects.
    pub fn accept(json: Json<'a>) -> Result<Self> {
        soundness::sound_id(&json).map(|id| Self { json, id })
    }

    /// Reads a journal line, and checks it as a turn.
    pub fn parse(line: &'a [u8]) -> Result<Self> {
        Self::accept(Json::parse_bytes(line)?)
    }

    /// The hash of its content.
    pub fn id(&self) -> TurnId {
        self.id
    }

    /// All its members.
    pub fn json(&self) -> &Json<'a> {
        &self.json
    }

    /// All its members, to keep.
    pub fn into_json(self) -> Json<'a> {
        self.json
    }

    /// A turn that no longer borrows its line.
    pub fn into_owned(self) -> Turn<'static> {
        Turn { json: self.json.into_owned(), id: self.id }
    }

    /// The turn as a journal line, newline included.
    pub fn to_line(&self) -> Vec<u8> {
        let mut line = Vec::new();
        write_line(&self.json, None, &mut line).expect("a turn's core and sig were checked");
        line
    }

    /// Its time, as it was written.
    pub fn ts(&self) -> &str {
        self.json["ts"].as_str().unwrap_or_default()
    }

    /// Its author.
    pub fn from(&self) -> &str {
        self.json["from"].as_str().unwrap_or_default()
    }

    /// The recipients, joined by commas.
    pub fn to(&self) -> Option<String> {
        match &self.json["to"] {
            Json::Array(names) => {
                Some(names.iter().filter_map(Json::as_str).collect::<Vec<_>>().join(","))
            }
            name => name.as_str().map(str::to_owned),
        }
    }

    /// What sort of turn it is.
    pub fn kind(&self) -> Kind<'_> {
        Kind::of(&self.json)
    }

    /// The conversation that it belongs to, if any.
    pub fn thread(&self) -> Option<&str> {
        self.json["thread"].as_str()
    }

    /// Where it came from, as `provenance.source` says.
    pub fn source(&self) -> &str {
        self.json["provenance"]["source"].as_str().unwrap_or_default()
    }

    /// The did:key of its envelope signature, which was checked with the turn.
    pub fn signer(&self) -> Option<&str> {
        self.json["sig"]["by"].as_str()
    }

    /// Whether it carries a signature, good or not.
    pub fn is_signed(&self) -> bool {
        self.json.present("sig").is_some()
    }
}

impl Serialize for Turn<'_> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(to)
    }
}

/// A projected turn, with the objects that must be stored beside it.
#[derive(Clone, Debug, Serialize)]
pub struct Projection<'a> {
    /// The turn.
    pub turn: Turn<'a>,
    /// The texts that it refers to, which are stored beside it as objects.
    pub objects: Vec<String>,
}

impl<'a> From<Turn<'a>> for Projection<'a> {
    fn from(turn: Turn<'a>) -> Self {
        Self { turn, objects: Vec::new() }
    }
}
