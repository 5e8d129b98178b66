//! What the ignore rules made of each transcript and journal, so that only a changed one is read
//! again. Paths, sessions and rules are all given by their keys: nothing here is text.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use turnrecord_core::trust::ignore::{Findings, Ignore, Key, Matches};

use super::cache::{self, Cached};
use super::cursors::{Place, SourceState};
use crate::fs::remove_file;
use crate::storage::{FileState, Storage};

/// What is known of one transcript.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mark {
    /// The key of the root that it was found under.
    pub root: u64,
    pub findings: Findings,
    /// Whether a rule matches its path or its id.
    pub is_named: bool,
    /// The rules that its project folder suggests, for as long as it names no working folder.
    pub guessed: Matches,
    pub reading: Option<Reading>,
    /// Whether the rules have changed since.
    pub is_stale: bool,
}

/// How far a transcript was read, and what kinds of line it had.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reading {
    pub file: SourceState,
    pub place: Place,
    pub names_folder: bool,
    pub expects_folder: bool,
    pub has_opening: bool,
}

/// The marks of all transcripts, by the key of their paths.
#[derive(Default, Serialize, Deserialize)]
pub struct Marks {
    meaning: Option<Key>,
    pub by_path: HashMap<u64, Mark>,
    #[serde(skip)]
    pub is_changed: bool,
}

impl Cached for Marks {
    const VERSION: u64 = 1;
}

/// Which transcripts of one listing are ignored. It spares a pass with nothing new the marks.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// A hash of the rules, and of each transcript's paths and state.
    pub listing: u64,
    /// The meaning of the rules.
    pub rules: Option<Key>,
    /// The threads of all transcripts that a rule covers, those that have gone too.
    pub covered: BTreeSet<Key>,
    /// The positions in the listing of those that are ignored, in order.
    pub ignored: Vec<usize>,
    /// The rules that match one of them.
    pub matched: Matches,
    /// Whether one of the others came from a session that was not seen.
    pub has_orphans: bool,
}

/// The rules that have matched nothing since they, or the ignore file, last changed.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unmatched {
    pub meaning: Key,
    pub file: Option<SourceState>,
    pub rules: Matches,
    pub told: Told,
}

/// Who has been given a notice. Nobody reads a hook's output, so the next caller gets it too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Told {
    Nobody,
    Unattended,
    Caller,
}

/// The little that every pass needs.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Latest {
    pub verdict: Option<Verdict>,
    pub unmatched: Option<Unmatched>,
}

impl Cached for Latest {
    const VERSION: u64 = 2;
}

/// Where rules are from. Each has its own files, so none undoes another's work.
#[derive(Clone, Copy)]
pub enum RulesOf {
    File,
    Caller,
    /// A remote whose rules have this meaning.
    Remote(Key),
}

impl RulesOf {
    fn path(self, storage: &Storage, name: &str) -> PathBuf {
        storage.layout.derived(&match self {
            Self::File => format!("ignore/{name}"),
            Self::Caller => format!("ignore/{name}-of-caller"),
            Self::Remote(meaning) => format!("ignore/{name}-of-{meaning}"),
        })
    }
}

/// What earlier passes found. The default knows nothing, and is never saved.
#[derive(Default)]
pub struct Screened {
    /// The files of `latest` and of `marks`.
    paths: Option<[PathBuf; 2]>,
    pub latest: Latest,
    latest_as_loaded: Latest,
    marks: Option<Marks>,
}

impl Screened {
    pub fn load(storage: &Storage, rules: RulesOf) -> Self {
        let paths = ["latest", "transcripts"].map(|name| rules.path(storage, name));
        let latest: Latest = cache::load(&paths[0]).unwrap_or_default();
        Self { paths: Some(paths), latest_as_loaded: latest.clone(), latest, marks: None }
    }

    /// The marks, which are stale if they were made by other rules than `ignore`. What a rule that
    /// remains has matched is kept, since that transcript may be gone.
    pub fn marks(&mut self, ignore: &Ignore) -> &mut Marks {
        let load = || self.paths.as_ref().and_then(|[_, path]| cache::load(path));
        let marks = self.marks.get_or_insert_with(|| load().unwrap_or_default());
        if marks.meaning != Some(ignore.meaning()) {
            let remaining = ignore.keys();
            for mark in marks.by_path.values_mut() {
                mark.findings.rules.retain(|rule| remaining.contains(rule));
                mark.is_stale = true;
            }
            (marks.meaning, marks.is_changed) = (Some(ignore.meaning()), true);
        }
        marks
    }

    /// Saves what has changed. If that fails, the next pass reads the transcripts again.
    pub fn save(&self) {
        let Some([latest_path, marks_path]) = &self.paths else { return };
        if let Some(marks) = self.marks.as_ref().filter(|marks| marks.is_changed) {
            let _ = cache::save(marks_path, marks);
        }
        if self.latest != self.latest_as_loaded {
            let _ = cache::save(latest_path, &self.latest);
        }
    }

    /// For when there are no rules left.
    pub fn remove(self) {
        for path in self.paths.iter().flatten() {
            let _ = remove_file(path);
        }
    }

    /// The rules of `ignore` that matched nothing in the last pass.
    pub fn unmatched_among(&self, ignore: &Ignore) -> Vec<String> {
        let unmatched = self.latest.unmatched.as_ref();
        unmatched.map(|unmatched| ignore.patterns_of(&unmatched.rules)).unwrap_or_default()
    }
}

/// What is known of one session's journal.
#[derive(Clone, Serialize, Deserialize)]
pub struct JournalMark {
    pub journal: FileState,
    pub findings: Findings,
    /// The rules that match where its harness would usually keep the transcript.
    pub by_usual_place: Matches,
    pub names_folder: bool,
    pub skips_lines: bool,
}

/// The marks of the sessions' journals, by the key of their streams.
#[derive(Serialize, Deserialize)]
pub struct JournalMarks {
    meaning: Key,
    pub by_stream: HashMap<Key, JournalMark>,
}

impl Cached for JournalMarks {
    const VERSION: u64 = 2;
}

const JOURNALS: &str = "journals";

impl JournalMarks {
    pub fn none(ignore: &Ignore) -> Self {
        Self { meaning: ignore.meaning(), by_stream: HashMap::new() }
    }

    /// Those that were made by the rules of `ignore`.
    pub fn load(storage: &Storage, rules: RulesOf, ignore: &Ignore) -> Self {
        let saved = cache::load::<Self>(&rules.path(storage, JOURNALS));
        saved.filter(|it| it.meaning == ignore.meaning()).unwrap_or_else(|| Self::none(ignore))
    }

    /// If this fails, the journals are read again.
    pub fn save(&self, storage: &Storage, rules: RulesOf) {
        let _ = cache::save(&rules.path(storage, JOURNALS), self);
    }
}
