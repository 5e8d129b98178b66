//! Captures what harnesses keep of sessions outside their lines: side files, names and titles.
//!
//! This comes after the transcripts, and takes only what belongs to one that the record now has.
//! So whatever keeps a session out keeps these out too.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use jiff::Timestamp;
use turnrecord_core::harness::{FILES_SOURCE, Kept};
use turnrecord_core::trust::ignore::Ignore;
use turnrecord_core::{Problem, Result, set_aside};

use super::keeping::Keeper;
use super::report::Captured;
use crate::derived::cursors::Cursors;
use crate::derived::side_files::{FilesSeen, key_of};
use crate::fs::folder_of;
use crate::snapshot::Snapshot;
use crate::sources::{Discovery, SideFileOnDisk, Titles, TranscriptFile, read_titles, titles_file};
use crate::transaction::Transaction;

/// What has yet to be compared with the record for one transcript, each thing with its key.
#[derive(Default)]
struct Pending<'f> {
    name: Option<u64>,
    title: Option<(u64, Kept, Timestamp)>,
    files: Vec<(u64, &'f SideFileOnDisk)>,
}

/// One pass over those things.
pub struct Beside<'b> {
    pub transaction: &'b Transaction<'b>,
    pub snapshot: &'b Snapshot<'b>,
    pub found: &'b Discovery,
    pub ignore: &'b Ignore,
    /// The positions in `found` of the transcripts whose streams are not as the last pass left them.
    pub unsettled: &'b HashSet<usize>,
}

impl<'b> Beside<'b> {
    /// Returns what to remember once the new turns are on disk, if that has changed.
    pub fn capture(
        &self,
        cursors: &mut Cursors,
        report: &mut Captured,
    ) -> Result<Option<FilesSeen>> {
        let (storage, owner) = (self.transaction.storage(), &self.transaction.writer()?.owner);
        let mut seen = FilesSeen::load(storage, owner, &self.snapshot.catalog);
        let (pending, present) = self.pending(&seen, cursors, &mut report.failed)?;
        if pending.is_empty() {
            return Ok(None);
        }
        // Keys of files that have changed or gone are dropped now and then, at the cost of one comparison.
        // A pass over some sessions has walked no root, and cannot tell which those are.
        if !self.found.roots.is_empty() && seen.keys.len() > 2 * present.len() + 10_000 {
            seen.keys.retain(|key| present.contains(key));
        }
        let stream = owner.stream(FILES_SOURCE)?;
        let mut keeper = Keeper::new(self.transaction, self.snapshot, self.found);
        let files = pending.values().flat_map(|pending| &pending.files);
        self.snapshot.progress.begin("files", files.map(|(_, it)| it.state.length()).sum());
        for (position, Pending { name, title, files }) in pending {
            let transcript = &self.found.files[position];
            let mut note = |key, path: &Path, is_done| {
                if set_aside(is_done, path.display(), &mut report.failed)? == Some(true) {
                    seen.keys.insert(key);
                }
                Ok::<_, turnrecord_core::Error>(())
            };
            if let Some(key) = name {
                note(key, &transcript.path, keeper.keep_name(transcript).map(|()| true))?;
            }
            if let Some((key, title, given)) = title {
                let outcome = keeper.keep_title(transcript, (title, given), cursors);
                note(key, &transcript.path, outcome.map(|()| true))?;
            }
            for (key, file) in files {
                self.snapshot.progress.advance(file.state.length())?;
                note(key, &file.path, keeper.keep_file(transcript, file))?;
            }
        }
        let Some(added) = set_aside(keeper.finish(), &stream, &mut report.failed)? else {
            return Ok(None);
        };
        report.files += added;
        let current = self.snapshot.current_generation(&stream)?;
        let streams = self.snapshot.files_streams().into_iter().filter(|it| **it != current);
        seen.journals.clear();
        for stream in streams.chain([&current]) {
            if let Ok(Some(journal)) = storage.journal(stream) {
                seen.journals.push((stream.clone(), journal.position()?));
            }
        }
        Ok(Some(seen))
    }

    /// What is new, by its transcript's position, and the keys of all that is there.
    fn pending(
        &self,
        seen: &FilesSeen,
        cursors: &Cursors,
        problems: &mut Vec<Problem>,
    ) -> Result<(BTreeMap<usize, Pending<'b>>, HashSet<u64>)> {
        let (mut pending, mut present) = (BTreeMap::<usize, Pending<'_>>::new(), Vec::new());
        let mut is_new = |key: u64| {
            present.push(key);
            !seen.keys.contains(&key)
        };
        let is_stored = |file: &TranscriptFile| {
            cursors.transcripts.get(&*file.key()).is_some_and(|cursor| cursor.stream().is_some())
        };
        let mut titles = HashMap::new();
        for (position, file) in self.found.files.iter().enumerate() {
            if file.harness.has_own_names()
                && let key = key_of((file.path.as_os_str(), &file.id))
                && is_new(key)
                && is_stored(file)
            {
                pending.entry(position).or_default().name = Some(key);
            }
            let root = file.root().as_os_str();
            if !titles.contains_key(root) {
                titles.insert(root, self.titles_for(file, problems)?);
            }
            if let Some((title, given)) = titles[root].of(file.harness, &file.id) {
                let key = key_of((&file.id, title, given));
                if (is_new(key) || self.unsettled.contains(&position)) && is_stored(file) {
                    let title = (key, Kept::Title(title.clone()), *given);
                    pending.entry(position).or_default().title = Some(title);
                }
            }
        }
        let mut by_place = None;
        for file in &self.found.side_files {
            let key = key_of((file.path.as_os_str(), &file.id, file.state));
            if is_new(key)
                && let places = by_place.get_or_insert_with(|| self.transcripts_by_place())
                && let Some(position) = places.get(&(file.transcript_folder(), &file.id))
                && is_stored(&self.found.files[*position])
            {
                pending.entry(*position).or_default().files.push((key, file));
            }
        }
        let present = if pending.is_empty() { HashSet::new() } else { HashSet::from_iter(present) };
        Ok((pending, present))
    }

    fn transcripts_by_place(&self) -> HashMap<(&'b Path, &'b String), usize> {
        let files = self.found.files.iter().enumerate();
        files.map(|(position, file)| ((folder_of(&file.path), &file.id), position)).collect()
    }

    /// The titles that are listed beside the root of `file`.
    fn titles_for(&self, file: &TranscriptFile, problems: &mut Vec<Problem>) -> Result<Titles> {
        let is_let_in = |path: &std::path::PathBuf| {
            self.ignore.matching_file(&path.to_string_lossy()).is_empty()
        };
        let Some(path) = titles_file(file.harness, file.root()).filter(is_let_in) else {
            return Ok(Titles::default());
        };
        let titles = read_titles(file.harness, file.root());
        Ok(set_aside(titles, path.display(), problems)?.unwrap_or_default())
    }
}
