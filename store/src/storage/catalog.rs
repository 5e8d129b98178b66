//! Which streams exist, and which of them a name or a session means.

use std::collections::BTreeMap;
use std::fs::{self, File};

use rustix::fs::{AtFlags, FileType};
use turnrecord_core::harness::Session;
use turnrecord_core::{Problem, Result, StreamId, set_aside};

use crate::fs::{At as _, not_regular};
use crate::layout::JOURNAL_FILE;
use crate::parallel::parallel_map;
use crate::storage::Storage;
use crate::storage::journal::FileState;

const STATS_PER_BATCH: usize = 256;

/// The journals of a record at one moment, at the cost of one `stat` each.
#[derive(Default)]
pub struct Catalog {
    pub journals: BTreeMap<StreamId, FileState>,
    /// Streams that cannot be read, symlinks among them: no link is followed out of a record.
    pub problems: Vec<Problem>,
}

impl Catalog {
    pub fn bytes(&self) -> u64 {
        self.journals.values().map(|state| state.length).sum()
    }

    /// The streams whose id starts with `prefix`.
    pub fn starting_with<'c>(
        &'c self,
        prefix: &str,
    ) -> impl Iterator<Item = &'c StreamId> + use<'c> {
        let from = (std::ops::Bound::Included(prefix), std::ops::Bound::Unbounded);
        let (streams, prefix) = (self.journals.range::<str, _>(from), prefix.to_owned());
        streams
            .map(|(stream, _)| stream)
            .take_while(move |stream| stream.as_str().starts_with(&prefix))
    }

    pub fn owners(&self) -> impl Iterator<Item = &str> {
        // Each step leaps over all of one owner's streams.
        let after = |owner: &str| {
            let beyond = format!("{owner}~\u{7f}");
            let from = (std::ops::Bound::Included(beyond.as_str()), std::ops::Bound::Unbounded);
            self.journals.range::<str, _>(from).next().map(|(stream, _)| stream.owner())
        };
        std::iter::successors(self.journals.keys().next().map(StreamId::owner), move |owner| {
            after(owner)
        })
    }

    /// The streams named as later generations of `stream`, oldest first.
    pub fn successors(&self, stream: &StreamId) -> Vec<&StreamId> {
        let family = self.starting_with(&format!("{}.", stream.generation().0));
        let mut later: Vec<_> = family.filter(|other| other.may_succeed(stream)).collect();
        later.sort_by_key(|other| other.generation().1);
        later
    }

    /// The streams, of any owner, whose name fits `session`, with the revision and generation.
    pub fn named_for(&self, session: &Session) -> Vec<(&StreamId, (u32, u32))> {
        let source = &session.stream_source;
        let named =
            self.owners().flat_map(|owner| self.starting_with(&format!("{owner}~{source}")));
        let mut named: Vec<_> =
            named.filter_map(|stream| Some((stream, stream.place_under(source)?))).collect();
        named.sort_by_key(|(stream, place)| (stream.owner(), *place));
        named
    }
}

impl Storage {
    pub fn streams(&self) -> Result<Vec<StreamId>> {
        Ok(self.catalog()?.journals.into_keys().collect())
    }

    pub(crate) fn catalog(&self) -> Result<Catalog> {
        self.catalog_of("")
    }

    /// The part of the catalog whose ids start with `prefix`.
    pub(crate) fn catalog_of(&self, prefix: &str) -> Result<Catalog> {
        let folder = self.layout.streams_folder();
        let Some(entries) = fs::read_dir(&folder).if_found(&folder)? else {
            return Ok(Catalog::default());
        };
        let (mut catalog, mut streams) = (Catalog::default(), Vec::new());
        for entry in entries {
            let entry = entry.at(&folder)?;
            let name = entry.file_name().into_string().ok().filter(|name| name.starts_with(prefix));
            match name.and_then(|name| StreamId::try_from(name).ok()) {
                Some(stream) if entry.file_type().is_ok_and(|kind| kind.is_dir()) => {
                    streams.push(stream)
                }
                Some(stream) => {
                    catalog.problems.push(Problem::new(stream, &not_regular(&entry.path())))
                }
                None => {}
            }
        }
        self.refresh_states(&mut catalog, streams).map(|()| catalog)
    }

    /// Brings `catalog` up to date for `streams`.
    pub(crate) fn refresh_states(
        &self,
        catalog: &mut Catalog,
        streams: Vec<StreamId>,
    ) -> Result<()> {
        let batches: Vec<_> = streams.chunks(STATS_PER_BATCH).collect();
        let states = parallel_map(&batches, |batch| {
            // Threads that share a descriptor would contend for it.
            let folder =
                File::open(self.layout.streams_folder()).at(&self.layout.streams_folder())?;
            Ok(batch.iter().map(|stream| self.state(&folder, stream)).collect::<Vec<_>>())
        });
        let states = states.into_iter().collect::<Result<Vec<_>>>()?;
        let mut found = Vec::with_capacity(streams.len());
        for (stream, state) in streams.into_iter().zip(states.into_iter().flatten()) {
            match set_aside(state, &stream, &mut catalog.problems)?.flatten() {
                Some(state) => found.push((stream, state)),
                None => drop(catalog.journals.remove(&stream)),
            }
        }
        catalog.journals.append(&mut found.into_iter().collect());
        Ok(())
    }

    fn state(&self, streams_folder: &File, stream: &StreamId) -> Result<Option<FileState>> {
        match rustix::fs::statat(
            streams_folder,
            [stream.as_str(), JOURNAL_FILE].join("/"),
            AtFlags::SYMLINK_NOFOLLOW,
        ) {
            Ok(stat) if FileType::from_raw_mode(stat.st_mode).is_file() => {
                Ok(Some(FileState::from(&stat)))
            }
            Ok(_) => Err(not_regular(&self.layout.journal_path(stream))),
            Err(cause) => Err(cause).if_found(&self.layout.journal_path(stream)),
        }
    }
}
