//! The index's one commit point: its segments, and what they cover of each journal.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use turnrecord_core::turn::journal::{damaged_last_line, interior_damage};
use turnrecord_core::{ObjectRef, Problem, Result, StreamId, error};

use super::summary::Summary;
use crate::derived::cache::{self, Cached};
use crate::fs::{At as _, files_in};
use crate::storage::{Catalog, FileState, Position};

const FILE: &str = "manifest";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Indexed {
    /// What its documents call the journal. A journal that is indexed again gets a new number,
    /// which kills the old documents.
    pub number: u64,
    pub position: Position,
    pub has_damaged_tail: bool,
    pub summary: Summary,
}

impl Indexed {
    /// The session whose sound lines are all that the journal holds, if there is one.
    pub fn sole_session(&self) -> Option<&str> {
        let is_sound = self.summary.damage.is_none() && !self.has_damaged_tail;
        self.summary.session.as_deref().filter(|_| is_sound && !self.summary.has_others)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Segment {
    pub id: String,
    pub docs: u32,
    /// Its files, and how they stood when they were committed.
    pub files: Vec<(String, FileState)>,
}

impl Segment {
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|(_, state)| state.length).sum()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub journals: BTreeMap<StreamId, Indexed>,
    pub segments: Vec<Segment>,
    pub next_number: u64,
    /// Journals that could not be read this time.
    #[serde(skip)]
    pub unreadable: Vec<Problem>,
}

/// This covers the segments too: raise it when a turn's words, tags or summary change.
impl Cached for Manifest {
    const VERSION: u64 = 13;
}

impl Manifest {
    /// The committed manifest, or an empty one if it or any of its files is damaged.
    pub fn load(folder: &Path) -> Self {
        let is_intact = |(name, state): &(String, FileState)| {
            fs::metadata(folder.join(name)).is_ok_and(|now| FileState::from(&now) == *state)
        };
        // A second try, since a writer removes merged segments just after it commits.
        let intact = |_| {
            cache::load(&folder.join(FILE)).filter(|all: &Self| {
                all.segments.iter().flat_map(|segment| &segment.files).all(is_intact)
            })
        };
        (0..2).find_map(intact).unwrap_or_default()
    }

    /// Commits, then removes the files that no segment needs. The caller holds the folder's lock.
    pub fn commit(&mut self, folder: &Path) -> Result<()> {
        let files = files_in(folder)?;
        let name_of =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        for segment in self.segments.iter_mut().filter(|segment| segment.files.is_empty()) {
            for path in files.iter().filter(|path| name_of(path).starts_with(&segment.id)) {
                segment.files.push((name_of(path), FileState::from(&fs::metadata(path).at(path)?)));
            }
        }
        cache::save(&folder.join(FILE), self)?;
        let needed = self.segments.iter().flat_map(|segment| &segment.files);
        cache::keep_only(folder, needed.map(|(name, _)| name.as_str()).chain([FILE]))
    }

    pub fn covers(&self, catalog: &Catalog) -> bool {
        self.journals
            .iter()
            .map(|(stream, indexed)| (stream, &indexed.position.state))
            .eq(&catalog.journals)
    }

    /// About how many bytes are left to index.
    pub fn backlog(&self, catalog: &Catalog) -> u64 {
        let indexed =
            |stream| self.journals.get(stream).map_or(0, |indexed: &Indexed| indexed.position.end);
        catalog
            .journals
            .iter()
            .map(|(stream, state)| state.length.saturating_sub(indexed(stream)))
            .sum()
    }

    /// The documents of journals as they are, and of journals that have gone or were indexed again.
    pub fn live_and_dead_docs(&self) -> (u64, u64) {
        let live = self.journals.values().map(|indexed| indexed.summary.docs).sum();
        (
            live,
            self.segments
                .iter()
                .map(|segment| u64::from(segment.docs))
                .sum::<u64>()
                .saturating_sub(live),
        )
    }

    /// The journals that are damaged or could not be read.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (stream, indexed) in &self.journals {
            if let Some(offset) = indexed.summary.damage {
                problems.push(Problem::new(stream, &interior_damage(offset)));
            }
            if indexed.has_damaged_tail {
                problems.push(Problem::new(stream, &damaged_last_line(indexed.position.end)));
            }
        }
        let unread = self.journals.values().flat_map(|indexed| &indexed.summary.unread_outputs);
        // One that is only absent may have been erased, or have yet to arrive.
        for object in unread.filter(|(_, state)| state.is_some()).map(|it| ObjectRef(it.0)) {
            let damage = error!(CorruptObject, "this tool output is damaged, and is not searched");
            problems.push(Problem::new(object, &damage));
        }
        problems.extend(self.unreadable.iter().cloned());
        problems
    }
}
