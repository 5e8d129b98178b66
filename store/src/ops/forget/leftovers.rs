//! Finds the harnesses' own files that still hold what was forgotten. They are never written.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use turnrecord_core::harness::{self, Session, transcript_stem};
use turnrecord_core::trust::Secret;
use turnrecord_core::{Problem, Result, error, set_aside};

use super::chooser::Choice;
use super::followed::Followed;
use super::scanning::{file_holds, last_line_holds};
use crate::derived::cursors::Cursors;
use crate::fs::{entries, folder_of};
use crate::ops::capture::Captured;
use crate::progress::Progress;
use crate::sources::keyed::{Survey, survey};
use crate::sources::{SideFileOnDisk, TranscriptFile, discover};
use crate::store::Store;

/// A shorter session id is in most files by chance, unless it stands in quotes.
const SHORTEST_BARE_ID: usize = 8;

/// The files of the harnesses, by what each may hold.
#[derive(Default)]
struct HarnessFiles {
    /// Each transcript, with its thread.
    transcripts: Vec<(PathBuf, String)>,
    /// Each file or folder that is named for a transcript, with that one's thread.
    beside_transcripts: Vec<(PathBuf, String)>,
    /// Files and folders that all sessions share, such as prompt history.
    shared: Vec<PathBuf>,
    /// Those beside transcripts that capture takes.
    side_files: Vec<SideFileOnDisk>,
}

/// Those of `side_files` that go with `choice`, whether or not they hold its text.
fn chosen_among(side_files: Vec<SideFileOnDisk>, choice: &Choice) -> Vec<PathBuf> {
    let is_chosen = |file: &SideFileOnDisk| {
        let session = file.session();
        choice.outputs.has(&session, &file.relative)
            || choice.side_files.contains(&(session.thread, file.relative.clone()))
    };
    side_files.into_iter().filter(is_chosen).map(|file| file.path).collect()
}

/// One search of those files.
pub struct Leftovers<'l> {
    pub store: &'l Store,
    pub followed: &'l Followed,
    pub progress: &'l Progress,
    pub problems: &'l mut Vec<Problem>,
}

impl Leftovers<'_> {
    /// The files that hold `secret`, or that `choice` has taken with a line that does.
    pub fn of_secret(&mut self, secret: &Secret, choice: &Choice) -> Result<BTreeSet<PathBuf>> {
        let HarnessFiles { transcripts, beside_transcripts, shared, side_files } = self.list()?;
        let mut files: Vec<_> = transcripts.into_iter().map(|(path, _)| path).collect();
        // A database is there once for each of its sessions.
        files.sort();
        files.dedup();
        for path in beside_transcripts.into_iter().map(|(path, _)| path).chain(shared) {
            self.add_files(path, &mut files)?;
        }
        let mut found = self.holding(files, secret)?;
        found.extend(chosen_among(side_files, choice));
        Ok(found)
    }

    /// The transcripts that `choice` has lines of, and the other files that tell of those lines.
    pub fn of_turns(&mut self, choice: &Choice) -> Result<BTreeSet<PathBuf>> {
        let of_turns = choice.list.iter().filter_map(|turn| turn.thread.as_deref());
        let threads: HashSet<_> =
            of_turns.chain(choice.threads.iter().map(String::as_str)).collect();
        let sessions: Vec<_> = threads.iter().filter_map(|it| Session::from_thread(it)).collect();
        if sessions.is_empty() && choice.samples.is_empty() {
            return Ok(BTreeSet::new());
        }
        let HarnessFiles { transcripts, beside_transcripts, mut shared, side_files } =
            self.list()?;
        let is_chosen = |(_, thread): &(PathBuf, String)| threads.contains(thread.as_str());
        let mut found: BTreeSet<_> =
            transcripts.into_iter().filter(is_chosen).map(|it| it.0).collect();
        found.extend(chosen_among(side_files, choice));
        let mut beside = Vec::new();
        for (path, _) in beside_transcripts.into_iter().filter(is_chosen) {
            self.add_files(path, &mut beside)?;
        }
        let folders: Vec<_> = shared.extract_if(.., |path| path.is_dir()).collect();
        if !choice.samples.is_empty() {
            shared.extend(beside);
            found.extend(self.holding(shared, &Secret::any_of(&choice.samples)?)?);
            return Ok(found);
        }
        // What all sessions share names each by its id, within a file or in a file's name.
        let ids: HashSet<_> = sessions.iter().map(|session| session.id.as_str()).collect();
        for folder in folders {
            let listed = set_aside(entries(&folder), folder.display(), self.problems)?;
            for path in listed.into_iter().flatten().map(|entry| entry.path()) {
                if ids.contains(&*stem_of(&path)) {
                    self.add_files(path, &mut beside)?;
                }
            }
        }
        let spell = |id: &str| {
            if id.len() < SHORTEST_BARE_ID { format!("\"{id}\"") } else { id.to_owned() }
        };
        found.extend(beside);
        found.extend(self.holding(shared, &Secret::any_literal(ids.into_iter().map(spell))?)?);
        Ok(found)
    }

    /// Names each transcript that has `secret` in a line which capture has had to hold back. No
    /// tombstone can name such a line yet.
    pub fn check_held_back(&mut self, captured: &Captured, secret: &Secret) -> Result<()> {
        for name in captured.held.iter().chain(&captured.incomplete) {
            if transcript_stem(name).is_none() && !captured.held.contains(name) {
                continue;
            }
            let holds_it = if captured.held.contains(name) {
                file_holds(Path::new(name), secret, self.progress)
            } else {
                last_line_holds(Path::new(name), secret)
            };
            if set_aside(holds_it, name, self.problems)? == Some(true) {
                let pending = error!(
                    Incomplete,
                    "the text is in a line that cannot be captured yet; forget again once its \
                     session has gone on, or delete the line"
                );
                self.problems.push(Problem::new(name, &pending));
            }
        }
        Ok(())
    }

    fn list(&mut self) -> Result<HarnessFiles> {
        let (settings, followed) = (&self.store.settings, self.followed);
        let mut files = HarnessFiles::default();
        let logs = Cursors::load(&self.store.storage, &settings.owner()?).logs;
        files.shared.extend(logs.into_keys().map(PathBuf::from));
        let roots = [&followed.folders[..], &followed.strays].concat();
        if roots.is_empty() {
            return Ok(files);
        }
        // An ignored session stays closed, here too.
        let found = settings.ignore().and_then(|it| discover(settings.environment(), &roots, &it));
        if let Some(found) = set_aside(found, "capture", self.problems)? {
            self.problems.extend(found.problems);
            self.add_transcripts(&found.files, &mut files)?;
            files.side_files = found.side_files;
        }
        let keyed = settings.ignore().and_then(|it| survey(self.store, &roots, &it, self.progress));
        let keyed = set_aside(keyed, "capture", self.problems)?;
        for seen in keyed.iter().flat_map(Survey::sightings).filter(|seen| !seen.is_ignored) {
            for path in seen.read_with {
                if path.to_string_lossy().contains(&seen.session.id) {
                    files.beside_transcripts.push((path, seen.session.thread.clone()));
                } else if !files.shared.contains(&path) {
                    files.shared.push(path);
                }
            }
            files.transcripts.push((seen.path, seen.session.thread));
        }
        for root in followed.folders.iter().filter(|root| !root.is_keyed()) {
            let (harness, home) = (harness::named(&root.source)?, folder_of(&root.path));
            let root_name = root.path.file_name().unwrap_or_default().to_string_lossy();
            for entry in
                set_aside(entries(home), home.display(), self.problems)?.unwrap_or_default()
            {
                if harness.kept_beside_root(&root_name, &entry.file_name().to_string_lossy()) {
                    files.shared.push(entry.path());
                }
            }
        }
        Ok(files)
    }

    fn add_transcripts(
        &mut self,
        found: &[TranscriptFile],
        files: &mut HarnessFiles,
    ) -> Result<()> {
        let mut folders = BTreeMap::<&Path, BTreeMap<String, &TranscriptFile>>::new();
        for file in found {
            // It may have been captured under the id that its name gives.
            for id in file.id_by_name.iter().chain([&file.id]) {
                files.transcripts.push((file.path.clone(), Session::new(file.harness, id).thread));
            }
            folders.entry(folder_of(&file.path)).or_default().insert(stem_of(&file.path), file);
        }
        for (folder, by_stem) in folders {
            let listed = set_aside(entries(folder), folder.display(), self.problems)?;
            for entry in listed.unwrap_or_default() {
                let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
                if transcript_stem(&name).is_some() {
                    continue;
                }
                if let Some(file) = by_stem.get(&stem_of(&path)) {
                    files.beside_transcripts.push((path, file.session().thread));
                } else if by_stem
                    .values()
                    .take(1)
                    .any(|it| it.harness.kept_beside_transcripts(&name))
                {
                    files.shared.push(path);
                }
            }
        }
        Ok(())
    }

    /// Adds the file at `path`, or all that are below it. Subagents' transcripts are not among
    /// them, since each may be ignored.
    fn add_files(&mut self, path: PathBuf, files: &mut Vec<PathBuf>) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path.is_file() && !(name.starts_with("agent-") && transcript_stem(&name).is_some()) {
            files.push(path);
        } else if path.is_dir() && !path.is_symlink() {
            for entry in
                set_aside(entries(&path), path.display(), self.problems)?.unwrap_or_default()
            {
                self.add_files(entry.path(), files)?;
            }
        }
        Ok(())
    }

    fn holding(&mut self, files: Vec<PathBuf>, secret: &Secret) -> Result<BTreeSet<PathBuf>> {
        let (progress, mut found) = (self.progress, BTreeSet::new());
        progress.begin("sources", files.len() as u64);
        let answers = progress.map(&files, |path| file_holds(path, secret, progress))?;
        for (path, holds_it) in files.into_iter().zip(answers) {
            if set_aside(holds_it, path.display(), self.problems)? == Some(true) {
                found.insert(path);
            }
        }
        Ok(found)
    }
}

/// A file's name up to its first dot.
fn stem_of(path: &Path) -> String {
    path.file_prefix().unwrap_or_default().to_string_lossy().into_owned()
}
