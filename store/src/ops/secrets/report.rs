//! What `secrets` is asked, and what it tells.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnrecord_core::{Digest, ObjectRef, Problem, StreamId, TurnId};

use crate::ops::compact::Compacted;
use crate::ops::forget::Forgotten;

/// Which credentials are meant, and what to do about them. It has no `Debug`, since a caller may
/// give a credential in place of its id.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(description = "Which credentials are meant, and what to do about them.")]
pub struct SecretsOptions {
    /// Only the credentials with these ids, or unique prefixes of them.
    pub ids: Vec<String>,
    /// Only credentials of these kinds, such as `github-token`.
    pub kinds: Vec<String>,
    /// Capture, forget whatever holds one of them, and compact.
    pub forget: bool,
    /// With `forget`, report what would be forgotten, and write nothing.
    pub dry_run: bool,
}

/// The credentials in a record.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Secrets {
    /// Each credential once, by kind.
    pub credentials: Vec<FoundCredential>,
    /// What was forgotten, if that was asked for and there was a credential.
    pub forgotten: Option<Forgotten>,
    /// What the compaction after that removed.
    pub compacted: Option<Compacted>,
    /// What could not be captured, searched, forgotten or erased.
    pub problems: Vec<Problem>,
}

/// One credential, with every place that holds it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FoundCredential {
    /// What to choose it by. It is the same on every machine.
    pub id: String,
    /// What it is, such as `github-token`.
    pub kind: String,
    /// Enough to recognise it by, and too little to use.
    pub masked: String,
    /// How far it has been dealt with.
    pub state: CredentialState,
    /// How often it occurs in all.
    pub count: usize,
    /// Where it is, or was until this call erased it.
    pub places: Vec<CredentialPlace>,
    /// What a tombstone knows it by.
    #[serde(skip)]
    pub(super) digest: Digest,
}

/// How far a credential has been dealt with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CredentialState {
    /// Some place that holds it has not been forgotten.
    Exposed,
    /// Every place is forgotten, but the bytes are still on the disk.
    Forgotten,
    /// This call removed it from the record.
    Erased,
}

/// A line or an object that holds a credential.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CredentialPlace {
    /// The file, relative to the record's folder.
    pub file: String,
    /// What holds it there.
    pub holder: CredentialHolder,
    /// The stream that the line, or the object's turn, belongs to.
    pub stream: Option<StreamId>,
    /// The turn's thread.
    pub thread: Option<String>,
    /// The turn that holds it, or that mentions the object.
    pub turn: Option<TurnId>,
    /// The turn's number, if it is a session's line.
    pub line: Option<u64>,
    /// The object that holds it.
    pub object: Option<ObjectRef>,
    /// How often it occurs there.
    pub count: usize,
    /// Whether a tombstone covers this place.
    pub forgotten: bool,
}

/// What holds a credential.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CredentialHolder {
    /// A turn in a journal.
    Turn,
    /// An object.
    Object,
    /// A line within a journal that is damaged, or of a later version.
    UnreadLine,
    /// An unfinished or damaged last line of a journal.
    Tail,
    /// A line in quarantine, or in a copy that another program left beside a journal.
    #[serde(rename = "side_file")]
    StrayCopy,
}
