//! Which streams exist, and which of them a name or a session means.

use std::collections::BTreeMap;
use std::fs::{self, File};

use rustix::fs::{AtFlags, FileType};
use turnrecord_core::harness::Session;
use turnrecord_core::trust::tombstone::Tombstones;
use turnrecord_core::{Json, Problem, Result, StreamId, set_aside};

use crate::fs::{At as _, not_regular};
use crate::layout::JOURNAL_FILE;
use crate::parallel::parallel_map;
use crate::storage::journal::FileState;
use crate::{Progress, Record};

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

impl Record {
    pub fn streams(&self) -> Result<Vec<StreamId>> {
        Ok(self.catalog()?.journals.into_keys().collect())
    }

    pub(crate) fn catalog(&self) -> Result<Catalog> {
        self.catalog_of("")
    }

    /// The part of the catalog whose ids start with `prefix`.
    pub(crate) fn catalog_of(&self, prefix: &str) -> Result<Catalog> {
        let folder = self.streams_folder();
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
            let folder = File::open(self.streams_folder()).at(&self.streams_folder())?;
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
            Ok(_) => Err(not_regular(&self.journal_path(stream))),
            Err(cause) => Err(cause).if_found(&self.journal_path(stream)),
        }
    }

    /// The newest generation of `name`. Where an older one still stands, content decides.
    pub fn resolve(&self, name: &StreamId) -> Result<StreamId> {
        let family = self.catalog_of(name.generation().0)?;
        let mut current = family.journals.contains_key(name).then_some(name);
        let mut tombstones = None;
        for later in family.successors(name) {
            let follows = match current {
                None => !self.is_named_for_its_session(later)?,
                Some(current) => {
                    if tombstones.is_none() {
                        tombstones = Some(self.tombstones(&Progress::default())?);
                    }
                    self.is_superseded(
                        current,
                        self,
                        later,
                        tombstones.as_ref().expect("just loaded"),
                    )?
                }
            };
            current = if follows { Some(later) } else { current };
        }
        Ok(current.unwrap_or(name).clone())
    }

    /// Whether this record's `old` holds nothing that `other`'s `new` lacks, hidden turns aside.
    pub(crate) fn is_superseded(
        &self,
        old: &StreamId,
        other: &Self,
        new: &StreamId,
        tombstones: &Tombstones,
    ) -> Result<bool> {
        let (Some(old), Some(new)) = (self.journal(old)?, other.journal(new)?) else {
            return Ok(false);
        };
        turnrecord_core::lineage::is_superseded(&mut old.lines(), &mut new.lines(), tombstones)
    }

    /// The session whose turns `stream` holds, by its first readable line.
    pub(crate) fn session_of(&self, stream: &StreamId) -> Result<Option<Session>> {
        let Some(journal) = self.journal(stream)? else { return Ok(None) };
        let mut lines = journal.lines();
        while let Some(line) = lines.next()? {
            let turn = Json::parse_bytes(line.bytes).unwrap_or_default();
            let session = turn["thread"].as_str().and_then(Session::from_thread);
            // A name and a thread that disagree mean a damaged line, not another session.
            if let Some(session) =
                session.filter(|session| stream.place_under(&session.stream_source).is_some())
            {
                return Ok(Some(session));
            }
        }
        Ok(None)
    }

    /// Whether the digits that end `stream`'s name belong to a session id, and are no generation.
    pub(crate) fn is_named_for_its_session(&self, stream: &StreamId) -> Result<bool> {
        let session = if turnrecord_core::harness::is_session_stream(&stream) {
            self.session_of(stream)?
        } else {
            None
        };
        Ok(session.is_some_and(|session| session.stream_source == stream.source()))
    }

    /// The newest generation of each version of `session`, by owner and then revision.
    pub(crate) fn streams_of(&self, session: &Session, catalog: &Catalog) -> Result<Vec<StreamId>> {
        let mut newest = BTreeMap::new();
        for (stream, (revision, _)) in catalog.named_for(session) {
            if self.session_of(stream)?.is_none_or(|held| held.thread == session.thread) {
                newest.insert((stream.owner(), revision), stream.clone());
            }
        }
        Ok(newest.into_values().collect())
    }

    /// The streams that hold the session `thread`.
    pub fn session_streams(&self, thread: &str) -> Result<Vec<StreamId>> {
        Session::from_thread(thread)
            .map_or(Ok(Vec::new()), |session| self.streams_of(&session, &self.catalog()?))
    }
}
