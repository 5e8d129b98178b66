//! Puts back the files that lay beside a transcript, and brings those that are there up to date.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use turnrecord_core::harness::{Kept, MAX_SIDE_FILE, Session};
use turnrecord_core::lineage::{CurrentFile, FileTurn};
use turnrecord_core::plan::restore::{distrust, files_for};
use turnrecord_core::{Code, ObjectRef, Result, StreamId, bail, set_aside};

use super::placement::Placement;
use super::purpose::Purpose;
use super::recorded::Recorded;
use super::steps::{Giving, Planned};
use super::transcript::Restored;
use crate::fs::{At as _, Draft, Unsynced, folder_of, not_regular, rename_unless_taken};
use crate::snapshot::Snapshot;

/// The side files of one conversation. They share their waits for the disk.
pub struct SideFiles<'s> {
    snapshot: &'s Snapshot<'s>,
    purpose: Purpose<'s>,
    /// By stream, the offsets of the turns that its owner's seal covers.
    sealed: HashMap<StreamId, HashSet<u64>>,
    /// By path, each with the content that it is to replace, if any.
    drafts: BTreeMap<PathBuf, (tempfile::TempPath, Option<ObjectRef>)>,
}

/// The paths and contents that a session's visible turns keep.
type Held<'h> = HashSet<(&'h str, ObjectRef)>;

impl<'s> SideFiles<'s> {
    pub fn new(Giving { snapshot, purpose, .. }: &Giving<'s>) -> Self {
        Self { snapshot, purpose: *purpose, sealed: HashMap::new(), drafts: BTreeMap::new() }
    }

    /// Adds those of the transcript that was `planned`.
    pub fn add_own(&mut self, planned: &Planned<'_>, report: &mut Restored) -> Result<()> {
        let turns = self.turns_of(&planned.member.session)?;
        let files = files_for(turns, planned.versions, planned.version);
        let folder = folder_of(&planned.path);
        self.add(turns, files.iter().map(|file| (folder, file)), report)
    }

    /// Adds the outputs of other sessions that the transcript at `path` points to, as a fork does.
    pub fn add_borrowed(
        &mut self,
        (live, recorded, path): (&Session, &Recorded, &Path),
        placement: &Placement<'_>,
        report: &mut Restored,
    ) -> Result<()> {
        for (id, outputs) in &recorded.borrowed {
            let lender = Session::new(live.harness, id);
            if self.purpose.leaves_out(&lender.thread) {
                continue;
            }
            let place = |file: CurrentFile| {
                // A line may name a folder of outputs.
                let mut names = Path::new(&file.path).ancestors().filter_map(Path::to_str);
                let named = names.find_map(|name| outputs.get(name))?;
                let is_beside = named.file_name().is_some() && folder_of(named) == placement.root();
                Some((if is_beside { named.as_path() } else { folder_of(path) }, file))
            };
            let files = self.snapshot.files_of(&lender)?.files;
            let files = Vec::from_iter(files.into_iter().filter_map(place));
            self.add(self.turns_of(&lender)?, files.iter().map(|(at, file)| (*at, file)), report)?;
        }
        Ok(())
    }

    fn turns_of(&self, session: &Session) -> Result<&'s [FileTurn]> {
        Ok(self.snapshot.kept_files()?.turns.get(&session.thread).map_or(&[], Vec::as_slice))
    }

    /// Adds `files`, each with the folder that its path starts from. Their session has `turns`.
    fn add<'f>(
        &mut self,
        turns: &[FileTurn],
        files: impl Iterator<Item = (&'f Path, &'f CurrentFile)>,
        report: &mut Restored,
    ) -> Result<()> {
        let held = Held::from_iter(turns.iter().filter_map(|turn| match &turn.kept {
            Kept::File { path, object, .. } if !turn.is_hidden => Some((path.as_str(), *object)),
            _ => None,
        }));
        for (folder, file) in files {
            self.snapshot.progress.check()?;
            let outcome = self.add_one(folder, file, &held, report);
            set_aside(outcome, folder.join(&file.path).display(), &mut report.problems)?;
        }
        Ok(())
    }

    fn add_one(
        &mut self,
        folder: &Path,
        file: &CurrentFile,
        held: &Held<'_>,
        report: &mut Restored,
    ) -> Result<()> {
        let (path, storage) = (folder.join(&file.path), &self.snapshot.store.storage);
        let shown = path.display().to_string();
        let here = match self.purpose {
            Purpose::Missing { .. } if path.is_file() => Some(file.object),
            _ => content_of(&path)?,
        };
        if here == Some(file.object) {
            report.present.push(shown);
            return Ok(());
        }
        if !matches!(self.purpose, Purpose::Restore) && !self.is_vouched_for(&file.turn)? {
            let reason = distrust(self.snapshot, &file.turn.stream)?;
            report.notes.push(format!("left out {}: {reason}", file.path));
            return Ok(());
        }
        if let Some(here) = here
            && !(held.contains(&(file.path.as_str(), here)) && storage.check_object(here).is_ok())
        {
            report
                .notes
                .push(format!("{shown} has content that the record lacks, and is left as it is"));
            report.present.push(shown);
            return Ok(());
        }
        // Capture follows no symlink here, and one may lead anywhere.
        if let Some(link) =
            path.ancestors().take_while(|it| *it != folder).find(|it| it.is_symlink())
        {
            bail!(
                Refused,
                "{} is a symlink, and no side file is written through one",
                link.display()
            );
        }
        if self.purpose.is_dry_run() {
            report.paths.push(shown);
            return Ok(());
        }
        let (bytes, mut draft) = (storage.get_object(file.object)?, Draft::of(&path)?);
        draft.write(&bytes)?;
        self.drafts.insert(path, (draft.close()?, here));
        Ok(())
    }

    /// Whether an agent may be given the file that `turn` names: it is this machine's, or a trusted
    /// one's under that one's seal.
    fn is_vouched_for(&mut self, turn: &FileTurn) -> Result<bool> {
        let (snapshot, stream) = (self.snapshot, &turn.stream);
        let policy = snapshot.tombstones()?.policy();
        if !turn.is_trusted || policy.owns(stream) || policy.keys_of(stream.owner()).is_empty() {
            return Ok(turn.is_trusted);
        }
        if !self.sealed.contains_key(stream) {
            let (journal, mut offsets) = (snapshot.journal(stream)?, HashSet::new());
            let mut lines = journal.lines();
            for _ in 0..snapshot.standing(stream)?.proved() {
                offsets.extend(lines.next()?.map(|line| line.offset));
            }
            self.sealed.insert(stream.clone(), offsets);
        }
        Ok(self.sealed[stream].contains(&turn.offset))
    }

    /// Gives each file its name, once all are on disk.
    pub fn finish(self, report: &mut Restored) -> Result<()> {
        let unsynced = Unsynced::default();
        self.drafts.values().for_each(|(draft, _)| unsynced.add(draft));
        unsynced.sync()?;
        for (path, (draft, old)) in self.drafts {
            let outcome = match old {
                None => rename_unless_taken(draft, &path).at(&path),
                Some(_) => replace(draft, &path, old),
            };
            // Another conversation that is put back at the same time may have brought it.
            if !outcome.as_ref().is_err_and(|error| error.code() == Code::AlreadyExists)
                && set_aside(outcome, path.display(), &mut report.problems)?.is_some()
            {
                unsynced.add(folder_of(&path));
                report.paths.push(path.display().to_string());
            }
        }
        unsynced.sync()
    }
}

fn replace(draft: tempfile::TempPath, path: &Path, old: Option<ObjectRef>) -> Result<()> {
    if content_of(path)? != old {
        bail!(Refused, "{} is being written, so it is left alone", path.display());
    }
    draft.persist(path).at(path)
}

/// The name that the content of the file at `path` has as an object, if there is such a file.
fn content_of(path: &Path) -> Result<Option<ObjectRef>> {
    let Some(metadata) = path.metadata().if_found(path)? else { return Ok(None) };
    if !metadata.is_file() {
        return Err(not_regular(path));
    }
    if metadata.len() > MAX_SIDE_FILE {
        bail!(TooLarge, "{} is too large for the record, so it is left alone", path.display());
    }
    Ok(Some(ObjectRef::of(&fs::read(path).at(path)?)))
}
