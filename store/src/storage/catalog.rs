//! Which journals exist.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};

use rustix::fs::{AtFlags, FileType};
use turnrecord_core::trust::is_seal_stream;
use turnrecord_core::{Problem, Result, StreamId};

use super::Storage;
use super::disk::Access;
use super::journal::FileState;
use crate::fs::{At as _, is_apple_double, not_regular};
use crate::layout::JOURNAL_FILE;
use crate::parallel::parallel_map;

const STATS_PER_BATCH: usize = 256;

/// The journals of a record at one moment, at the cost of one `stat` each.
#[derive(Clone, Default)]
pub struct Catalog {
    pub journals: BTreeMap<StreamId, FileState>,
    /// Streams in whose place stands something else, such as a symlink. None is followed.
    pub irregular: BTreeMap<StreamId, Problem>,
    /// Streams whose journal the system would say nothing about.
    pub unreadable: BTreeMap<StreamId, Problem>,
}

impl Catalog {
    pub fn bytes(&self) -> u64 {
        self.journals.values().map(|state| state.length).sum()
    }

    /// The streams that are not among the journals and should be, each with the reason.
    pub fn left_out(&self) -> impl Iterator<Item = (&StreamId, &Problem)> {
        self.irregular.iter().chain(&self.unreadable)
    }

    pub fn problems(&self) -> Vec<Problem> {
        self.left_out().map(|(_, problem)| problem.clone()).collect()
    }
}

/// What stands where a journal belongs.
enum Presence {
    Journal(FileState),
    Irregular,
    Absent,
}

impl Storage {
    pub fn catalog(&self) -> Result<Catalog> {
        self.catalog_of("")
    }

    /// The part of the catalog whose ids start with `prefix`.
    ///
    /// A compaction writes the new generation and then removes the old. A listing that overlaps it
    /// can look for the new one too early and the old one too late, so it looks again until
    /// neither can have happened.
    pub fn catalog_of(&self, prefix: &str) -> Result<Catalog> {
        let mut catalog = Catalog::default();
        let mut folder_state = self.streams_folder_state()?;
        let mut streams = self.list_streams(prefix, &mut catalog)?;
        let mut absent = HashSet::new();
        loop {
            let newly_absent = self.refresh_states(&mut catalog, streams)?;
            let found_new_gaps = newly_absent.iter().any(|stream| !absent.contains(stream));
            absent.extend(newly_absent);
            let earlier_state = std::mem::replace(&mut folder_state, self.streams_folder_state()?);
            if !found_new_gaps && folder_state == earlier_state {
                return Ok(catalog);
            }
            // Only a later generation, with its seal, can stand for a journal that was missed. Other
            // new streams are left to the next listing, or one beside a busy capture would never end.
            streams = self.list_streams(prefix, &mut catalog)?;
            streams.retain(|stream| {
                (stream.generation().1 > 0 || is_seal_stream(stream))
                    && !catalog.journals.contains_key(stream)
                    && !catalog.left_out().any(|(known, _)| known == stream)
            });
            if streams.is_empty() {
                return Ok(catalog);
            }
        }
    }

    /// The streams that have a folder, at the cost of one listing.
    pub fn stream_names(&self) -> Result<Vec<StreamId>> {
        self.list_streams("", &mut Catalog::default())
    }

    /// Whether there is no stream at all, at the cost of reading one entry.
    pub fn is_empty(&self) -> Result<bool> {
        let folder = self.layout.streams_folder();
        Ok(fs::read_dir(&folder).if_found(&folder)?.is_none_or(|mut all| all.next().is_none()))
    }

    /// It changes whenever a stream's folder is made or removed.
    pub fn streams_folder_state(&self) -> Result<Option<FileState>> {
        let folder = self.layout.streams_folder();
        Ok(fs::metadata(&folder).if_found(&folder)?.as_ref().map(FileState::from))
    }

    /// The streams that have a folder. What has a stream's name and is no folder goes to `catalog`.
    fn list_streams(&self, prefix: &str, catalog: &mut Catalog) -> Result<Vec<StreamId>> {
        let folder = self.layout.streams_folder();
        self.disk.before(Access::List, &folder)?;
        let mut streams = Vec::new();
        for entry in fs::read_dir(&folder).if_found(&folder)?.into_iter().flatten() {
            let entry = entry.at(&folder)?;
            let name = entry.file_name().into_string().ok().filter(|name| name.starts_with(prefix));
            let Some(stream) = name.and_then(|name| StreamId::try_from(name).ok()) else {
                continue;
            };
            // A file system that lists no types is asked for each, and the entry may have gone.
            if entry.file_type().map_or(true, |kind| kind.is_dir()) {
                streams.push(stream);
            } else if !is_apple_double(&entry, stream.as_str()) {
                let problem = Problem::new(&stream, &not_regular(&entry.path()));
                catalog.irregular.insert(stream, problem);
            }
        }
        Ok(streams)
    }

    /// Brings `catalog` up to date for `streams`. Returns those of them that have no journal.
    pub fn refresh_states(
        &self,
        catalog: &mut Catalog,
        streams: Vec<StreamId>,
    ) -> Result<Vec<StreamId>> {
        let batches: Vec<_> = streams.chunks(STATS_PER_BATCH).collect();
        let answers = parallel_map(&batches, |batch| {
            // Threads that share a descriptor would contend for it.
            let path = self.layout.streams_folder();
            let folder = File::open(&path).at(&path)?;
            Ok(batch.iter().map(|stream| self.presence(&folder, stream)).collect::<Vec<_>>())
        });
        let answers = answers.into_iter().collect::<Result<Vec<_>>>()?;
        let (mut found, mut absent) = (Vec::with_capacity(streams.len()), Vec::new());
        for (stream, answer) in streams.into_iter().zip(answers.into_iter().flatten()) {
            if let Ok(Presence::Journal(state)) = answer {
                found.push((stream, state));
                continue;
            }
            catalog.journals.remove(&stream);
            match answer {
                Ok(Presence::Irregular) => {
                    let problem =
                        Problem::new(&stream, &not_regular(&self.layout.journal_path(&stream)));
                    catalog.irregular.insert(stream, problem);
                }
                Ok(_) => absent.push(stream),
                Err(error) => {
                    let problem = Problem::new(&stream, &error);
                    catalog.unreadable.insert(stream, problem);
                }
            }
        }
        catalog.journals.append(&mut found.into_iter().collect());
        Ok(absent)
    }

    fn presence(&self, streams_folder: &File, stream: &StreamId) -> Result<Presence> {
        self.disk.before_with(Access::Stat, || self.layout.journal_path(stream))?;
        let relative = [stream.as_str(), JOURNAL_FILE].join("/");
        match rustix::fs::statat(streams_folder, relative, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) if FileType::from_raw_mode(stat.st_mode).is_file() => {
                Ok(Presence::Journal((&stat).into()))
            }
            Ok(_) => Ok(Presence::Irregular),
            Err(rustix::io::Errno::NOENT) => Ok(Presence::Absent),
            Err(cause) => Err(cause).at(&self.layout.journal_path(stream)),
        }
    }
}
