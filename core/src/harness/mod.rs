//! What each harness contributes: where its transcripts lie, how it names a session, and which
//! text its lines hold. Storage is the same for all of them.

mod claude;
mod codex;
mod parts;
mod pi;

use serde::Serialize;

pub use parts::Part;

use crate::json::mend_lone_surrogates;
use crate::session::{RawLine, SessionLine};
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

/// The session id that a transcript's path gives, where its root is not known.
pub fn session_id_of_path(harness: &dyn Harness, path: &str) -> Option<String> {
    let mut folders: Vec<_> = path.split('/').collect();
    let stem = transcript_stem(folders.pop()?)?;
    // The longest end of the path that the harness knows says the most, as a subagent's does.
    (0..=folders.len()).find_map(|start| harness.session_id(&folders[start..], stem))
}

/// The records on a line: one, or those that can be picked whole out of a damaged line.
pub fn records(line: &str) -> Vec<Json<'_>> {
    // Claude Code repeats every tool result under this key, for its own display.
    let keep = |key: &str| key != "toolUseResult";
    if let Ok(record) = Json::parse_leniently(line, keep) {
        return vec![record];
    }
    let line = mend_lone_surrogates(line);
    let mut found = Vec::new();
    let mut rest = &*line;
    while let Some(start) = rest.find("{\"") {
        let record = Json::parse_first(&rest[start..]);
        rest = &rest[start + record.as_ref().map_or(1, |(_, length)| *length)..];
        found.extend(record.map(|(record, _)| record.into_owned()));
    }
    found
}

/// A turn opened for reading: a session turn's line is parsed once, for all that is asked of it.
pub struct Content<'t> {
    turn: &'t Json<'t>,
    session: Option<(&'static dyn Harness, Vec<Json<'t>>)>,
}

impl<'t> Content<'t> {
    pub fn of(turn: &'t Json<'t>) -> Self {
        let harness = turn["provenance"]["source"].as_str().and_then(by_source);
        let session =
            harness.zip(SessionLine::of(turn)).map(|(harness, line)| (harness, records(line.text)));
        Self { turn, session }
    }

    /// The searchable text. Bookkeeping has none.
    pub fn parts(&self) -> Vec<Part<'_>> {
        let mut parts = Vec::new();
        match &self.session {
            Some((harness, records)) => {
                records.iter().for_each(|record| harness.extract(record, &mut parts))
            }
            None => parts::add_message(self.turn, &mut parts),
        }
        parts
    }

    pub fn working_folder(&self) -> Option<&str> {
        let (harness, records) = self.session.as_ref()?;
        records.iter().find_map(|record| harness.working_folder(record))
    }

    pub fn title(&self) -> Option<&str> {
        let (harness, records) = self.session.as_ref()?;
        records.iter().find_map(|record| harness.title(record))
    }

    /// What a person typed, as opposed to what a harness injects in their name.
    pub fn prompt(&self) -> Option<String> {
        const INJECTED: [&str; 5] = [
            "<",
            "Caveat:",
            "# AGENTS.md",
            "[Request interrupted",
            "This session is being continued",
        ];
        let (_, records) = self.session.as_ref()?;
        if records.iter().any(|record| record["isMeta"] == Json::Bool(true)) {
            return None;
        }
        let parts = self.parts();
        let mut typed = parts
            .iter()
            .filter(|part| part.role == "user" && !part.is_placeholder)
            .map(|part| part.text.trim());
        let real = typed.find(|text| {
            *text != "Warmup" && !INJECTED.iter().any(|start| text.starts_with(start))
        });
        real.map(str::to_owned)
    }
}

/// One piece of a transcript's text, with its place.
#[derive(Debug, Serialize)]
pub struct Excerpt {
    pub loc: String,
    pub role: String,
    pub text: String,
    pub ts: String,
}

/// All the text in a whole transcript.
pub fn excerpts(harness: &dyn Harness, transcript: &[u8]) -> Vec<Excerpt> {
    let mut excerpts = Vec::new();
    for (line, number) in transcript.split(|byte| *byte == b'\n').zip(1..) {
        for record in records(RawLine::new(line).text()) {
            let mut parts = Vec::new();
            harness.extract(&record, &mut parts);
            excerpts.extend(parts.into_iter().map(|part| Excerpt {
                loc: format!("line:{number}"),
                role: part.role.to_owned(),
                text: part.text.into_owned(),
                ts: record["timestamp"].as_str().unwrap_or_default().to_owned(),
            }));
        }
    }
    excerpts
}

/// A transcript's last stamp, and how many lines are not blank.
pub fn survey(transcript: &[u8]) -> (Option<String>, usize) {
    let events =
        || transcript.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    (events().rev().find_map(|line| RawLine::new(line).stamp()), events().count())
}
