//! What a turn says: its searchable text, and a session's title, folder and prompts.

use super::{Harness, by_source};
use crate::Json;
use crate::conversation::{Part, Role, parts};
use crate::json::mend_lone_surrogates;
use crate::turn::line::SessionLine;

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
            .filter(|part| part.role == Role::User && !part.is_placeholder)
            .map(|part| part.text.trim());
        let real = typed.find(|text| {
            *text != "Warmup" && !INJECTED.iter().any(|start| text.starts_with(start))
        });
        real.map(str::to_owned)
    }
}
