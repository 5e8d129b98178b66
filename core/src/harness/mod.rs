//! What each harness contributes: where its transcripts lie, how it names a session, and which
//! text its lines hold. Storage is the same for all of them.

mod claude;
mod codex;
mod content;
mod pi;
mod session;

pub use content::{Content, records};
pub use session::{Session, is_session_stream};

use crate::conversation::Part;
use crate::{Json, Result, error};

pub const HARNESSES: [&dyn Harness; 3] = [&claude::Claude, &pi::Pi, &codex::Codex];

pub fn by_source(source: &str) -> Option<&'static dyn Harness> {
    HARNESSES.into_iter().find(|harness| harness.source() == source)
}

/// The harness that a caller named, by source (`cc`) or by program (`claude`).
pub fn named(name: &str) -> Result<&'static dyn Harness> {
    let found =
        HARNESSES.into_iter().find(|harness| harness.source() == name || harness.program() == name);
    found.ok_or_else(|| error!(InvalidArgument, "unknown session format {name:?}"))
}

/// A folder of transcripts.
#[derive(Clone, Copy, Debug)]
pub enum Root {
    /// A path below the home folder.
    Home(&'static str),
    /// A path below each folder in the home folder whose name starts with the prefix.
    EachInHome { prefix: &'static str, path: &'static str },
    /// A path below the folder that an environment variable names.
    Variable { name: &'static str, path: &'static str },
}

/// Where a harness would look for a session, and the command that resumes it.
pub struct Placement {
    /// Relative to the first of the harness's roots that applies.
    pub path: String,
    pub resume: Vec<String>,
}

pub trait Harness: Sync {
    /// Its name in threads, stream ids and provenance.
    fn source(&self) -> &'static str;

    fn program(&self) -> &'static str;

    /// Its roots. The first is where it writes if that variable is set, else the first `Home`.
    fn roots(&self) -> &'static [Root];

    /// Whether transcripts may lie in or below `folders`, a path from a root.
    fn descends(&self, folders: &[&str]) -> bool;

    /// The id of the session in the file `<stem>.jsonl` in `folders`, if it is a transcript.
    fn session_id(&self, folders: &[&str], stem: &str) -> Option<String>;

    /// The session that started a subagent's.
    fn parent<'i>(&self, _id: &'i str) -> Option<&'i str> {
        None
    }

    /// Adds the text that one record holds.
    fn extract<'r>(&self, record: &'r Json<'_>, parts: &mut Vec<Part<'r>>);

    fn working_folder<'r>(&self, record: &'r Json<'_>) -> Option<&'r str>;

    fn title<'r>(&self, _record: &'r Json<'_>) -> Option<&'r str> {
        None
    }

    /// Where the session `id`, begun at `ts`, belongs when its working folder is `folder`.
    fn place(&self, id: &str, ts: &str, folder: &str) -> Placement;
}

/// A transcript's name without `.jsonl` or `.jsonl.zst`.
pub fn transcript_stem(file_name: &str) -> Option<&str> {
    let plain = file_name.strip_suffix(".zst").unwrap_or(file_name);
    plain.strip_suffix(".jsonl").filter(|stem| !stem.is_empty())
}
