//! Lists the transcripts and side files under some roots. A file is opened only where its name does
//! not give its session's id, and no rule names its path.

use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use turnrecord_core::harness::{self, Harness, stays_inside, transcript_stem};
use turnrecord_core::trust::ignore::Ignore;
use turnrecord_core::{Problem, Result, error, set_aside};

use super::file::SourceFile;
use super::listed::{Folder, Listed, Listing};
use super::roots::TranscriptRoot;
use super::side_file::SideFileOnDisk;
use crate::config::Environment;
use crate::derived::cursors::SourceState;
use crate::fs::{At as _, entries, folder_of, is_apple_double, not_regular};

/// The id of the session in the file at `path`, where the root that it lies under is not known.
pub fn session_id_of_path(harness: &dyn Harness, path: &str) -> Option<String> {
    let mut folders: Vec<_> = path.split('/').collect();
    let name = folders.pop()?;
    let stem = transcript_stem(name).unwrap_or(name);
    // The longest end of the path that the harness knows says the most, as a subagent's does.
    (0..=folders.len()).find_map(|start| harness.session_id(&folders[start..], stem))
}

/// A root with its symlinks resolved, and each path that leads to it.
type DistinctRoot = (&'static dyn Harness, PathBuf, Vec<PathBuf>);

/// Those of `roots` that exist and hold transcripts. One may be reached by several paths.
fn distinct_roots(
    environment: &Environment,
    roots: &[TranscriptRoot],
    problems: &mut Vec<Problem>,
) -> Result<Vec<DistinctRoot>> {
    let mut distinct: Vec<DistinctRoot> = Vec::new();
    for root in roots {
        let (harness, path) =
            (harness::named(&root.source)?, environment.resolve(root.path.clone()));
        if harness.keyed().is_some() {
            continue;
        }
        let real = fs::canonicalize(&path).if_found(&path);
        let Some(real) = set_aside(real, path.display(), problems)?.flatten() else {
            continue;
        };
        match distinct
            .iter_mut()
            .find(|(other, same, _)| other.source() == harness.source() && *same == real)
        {
            Some((_, _, paths)) if paths.contains(&path) => {}
            Some((_, _, paths)) => paths.push(path),
            None => distinct.push((harness, real, vec![path])),
        }
    }
    Ok(distinct)
}

pub fn list(
    environment: &Environment,
    roots: &[TranscriptRoot],
    ignore: &Ignore,
) -> Result<Listing> {
    let mut found = Listing::default();
    for (harness, real, paths) in &distinct_roots(environment, roots, &mut found.problems)? {
        let (root, mut walk) = (&paths[0], Walk::new(*harness, paths, ignore, &mut found));
        let outcome =
            if real.is_dir() { walk.folder(root, real, &[]) } else { walk.one_file(real) };
        set_aside(outcome, root.display(), &mut found.problems)?;
        found.roots.push(root.clone());
    }
    let is_inside_another =
        |root: &PathBuf| found.roots.iter().any(|other| other != root && root.starts_with(other));
    if found.roots.iter().any(is_inside_another) {
        let mut seen = HashSet::new();
        found.transcripts.retain(|file| seen.insert(file.path.clone()));
    }
    Ok(found)
}

/// What [`list`] would find of the transcripts at `paths`, and in the folders named after them.
/// `None` unless each is a regular file that lies under just one of `roots`, behind no symlink.
pub fn list_some(
    environment: &Environment,
    (roots, paths): (&[TranscriptRoot], &[PathBuf]),
    ignore: &Ignore,
) -> Result<Option<Listing>> {
    let mut found = Listing::default();
    let distinct = distinct_roots(environment, roots, &mut found.problems)?;
    for path in paths {
        let Ok(real_path) = fs::canonicalize(path) else { return Ok(None) };
        let holding = Vec::from_iter(distinct.iter().filter(|root| real_path.starts_with(&root.1)));
        let [(harness, real, root_paths)] = holding[..] else { return Ok(None) };
        let mut spellings = root_paths.iter().chain([real]);
        let below = spellings.find_map(|root| path.strip_prefix(root).ok());
        let Some(below) = below.filter(|it| real.join(it) == real_path).and_then(Path::to_str)
        else {
            return Ok(None);
        };
        if !Walk::new(*harness, root_paths, ignore, &mut found).one_session(real, below)? {
            return Ok(None);
        }
    }
    let mut seen = HashSet::new();
    found.transcripts.retain(|file| seen.insert(file.path.clone()));
    Ok(Some(found))
}

struct Walk<'w> {
    harness: &'static dyn Harness,
    /// The paths that lead to the root. The first is the one that is walked.
    root_paths: &'w [PathBuf],
    /// Folders entered through a symlink, each entered once.
    visited: HashSet<(u64, u64)>,
    /// How many folders from the root lead to the last symlink on the way here.
    last_link: usize,
    ignore: &'w Ignore,
    found: &'w mut Listing,
}

impl<'w> Walk<'w> {
    fn new(
        harness: &'static dyn Harness,
        root_paths: &'w [PathBuf],
        ignore: &'w Ignore,
        found: &'w mut Listing,
    ) -> Self {
        Self { harness, root_paths, visited: HashSet::new(), last_link: 0, ignore, found }
    }

    /// Whether a folder that `names` lead to is listed, if it is no symlink.
    fn enters(&self, names: &[&str]) -> bool {
        self.harness.has_side_files_in(names) || self.harness.descends(names)
    }

    /// Lists the transcript at `below` the root `real`, and the folder beside it that has its name.
    /// False if that is no transcript that a walk would find.
    fn one_session(&mut self, real: &Path, below: &str) -> Result<bool> {
        let mut names: Vec<_> = below.split('/').collect();
        let name = names.pop().unwrap_or_default();
        let stem = transcript_stem(name).filter(|_| !name.ends_with(".zst"));
        let is_reached = (1..=names.len()).all(|depth| self.enters(&names[..depth]));
        let Some(stem) = stem.filter(|_| is_reached) else { return Ok(false) };
        let (path, real_path) = (self.root_paths[0].join(below), real.join(below));
        let by_name = self.harness.session_id(&names, stem);
        let Some((id, id_by_name)) = self.ids(&path, (&names, stem), by_name)? else {
            return Ok(false);
        };
        let folder = self.describe(folder_of(&path), folder_of(&real_path), &names);
        let (beside, metadata) = (path.with_file_name(stem), fs::metadata(&path).at(&path));
        let (harness, links) = (self.harness, Vec::new());
        self.add(Listed { harness, id, id_by_name, path, state: None, folder, links }, metadata)?;
        if !self.ignore.is_empty() {
            self.earlier_copies(folder_of(&beside), folder_of(&real_path), (&names, name))?;
        }
        names.push(stem);
        match beside.symlink_metadata().if_found(&beside)? {
            Some(metadata) if metadata.is_dir() && self.enters(&names) => {
                self.folder(&beside, &real_path.with_file_name(stem), &names).map(|()| true)
            }
            other => Ok(other.is_none_or(|metadata| !metadata.is_symlink())),
        }
    }

    /// Lists the side files in the folder at `path` whose names extend the transcript's `name`. Only
    /// such a copy may show that the session has worked in an ignored folder.
    fn earlier_copies(
        &mut self,
        path: &Path,
        real: &Path,
        (names, name): (&[&str], &str),
    ) -> Result<()> {
        for entry in fs::read_dir(path).at(path)? {
            let entry = entry.at(path)?;
            let other = entry.file_name();
            let other = other.to_string_lossy();
            if other.starts_with(name) && other != name && entry.file_type().at(path)?.is_file() {
                self.side_file(
                    &entry,
                    (real != path).then_some(real),
                    &[names, &[&other]].concat(),
                )?;
            }
        }
        Ok(())
    }

    /// Lists the folder at `path`, which is `real` with its symlinks resolved. `names` lead to it
    /// from the root.
    fn folder(&mut self, path: &Path, real: &Path, names: &[&str]) -> Result<()> {
        let mut folder = None;
        for entry in &entries(path)? {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if is_apple_double(entry, &name) {
                continue;
            }
            // A harness that compresses a file removes the plain one last.
            if name.strip_suffix(".zst").is_some_and(|plain| path.join(plain).exists()) {
                continue;
            }
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let is_named = |stem: &&str| {
                self.harness.takes_id_from_header(names, stem)
                    || self.harness.session_id(names, stem).is_some()
            };
            let outcome = match transcript_stem(&name).filter(|_| !is_folder).filter(is_named) {
                Some(stem) => {
                    let folder = folder.get_or_insert_with(|| self.describe(path, real, names));
                    self.transcript(entry, (names, stem), folder.clone())
                }
                None if entry.file_type().is_ok_and(|kind| kind.is_file()) => self.side_file(
                    entry,
                    (real != path).then_some(real),
                    &[names, &[&name]].concat(),
                ),
                None => self.descend(entry, real, &[names, &[&name]].concat()),
            };
            if outcome.is_err() {
                set_aside(outcome, entry.path().display(), &mut self.found.problems)?;
            }
        }
        Ok(())
    }

    fn describe(&self, path: &Path, real: &Path, names: &[&str]) -> Arc<Folder> {
        let by_other_roots =
            self.root_paths[1..].iter().map(|root| root.join(PathBuf::from_iter(names)));
        let aliases = by_other_roots.chain((real != path).then(|| real.to_owned())).collect();
        let project = names.first().filter(|_| self.harness.has_project_folders());
        let project = project.map(|name| (*name).to_owned());
        Arc::new(Folder { root: self.root_paths[0].clone(), project, aliases })
    }

    /// Lists `entry` of the folder `real_parent`, if it is a folder that may hold transcripts.
    fn descend(&mut self, entry: &DirEntry, real_parent: &Path, names: &[&str]) -> Result<()> {
        let path = entry.path();
        let kind = entry.file_type().at(&path)?;
        if kind.is_dir() && self.enters(names) {
            return self.folder(&path, &real_parent.join(entry.file_name()), names);
        }
        if !kind.is_symlink() || !self.harness.descends(names) {
            return Ok(());
        }
        let Some(target) = fs::metadata(&path).if_found(&path)?.filter(fs::Metadata::is_dir) else {
            return Ok(());
        };
        let real = fs::canonicalize(&path).at(&path)?;
        if real_parent.starts_with(&real) {
            return Err(error!(Io, "{}: a symlink loop", path.display()));
        }
        if !self.visited.insert((target.dev(), target.ino())) {
            return Ok(());
        }
        let earlier_link = std::mem::replace(&mut self.last_link, names.len());
        let outcome = self.folder(&path, &real, names);
        self.last_link = earlier_link;
        outcome
    }

    /// Lists the regular file `entry`, which `names` lead to, if it is a side file of some session.
    /// No symlink may lie between it and the folder of that session's transcript.
    fn side_file(&mut self, entry: &DirEntry, real: Option<&Path>, names: &[&str]) -> Result<()> {
        let harness = self.harness;
        let owner = (self.last_link..names.len()).rev().find_map(|depth| {
            let id = harness.session_id(&names[..depth], names[depth].split('.').next()?)?;
            let relative = names[depth..].join("/");
            harness.side_file(&id, &relative).filter(|_| stays_inside(&relative))?;
            Some((id, relative))
        });
        let Some((id, relative)) = owner else { return Ok(()) };
        let (path, real) = (entry.path(), real.map(|folder| folder.join(entry.file_name())));
        if let Some(metadata) = entry.metadata().if_found(&path)? {
            let state = SourceState::from(&metadata);
            self.found.side_files.push(SideFileOnDisk { harness, id, path, relative, real, state });
        }
        Ok(())
    }

    /// The id of the session in the file at `path`, and the one that its name gives if that differs.
    fn ids(
        &self,
        path: &Path,
        (names, stem): (&[&str], &str),
        by_name: Option<String>,
    ) -> Result<Option<(String, Option<String>)>> {
        let mut by_header = None;
        if self.harness.takes_id_from_header(names, stem)
            && self.ignore.matching_file(&path.to_string_lossy()).is_empty()
            && let Some(metadata) = fs::metadata(path).if_found(path)?.filter(|it| it.is_file())
            && let Some(header) = SourceFile::lines(path, metadata.len())?.next()?
        {
            by_header = self.harness.id_in_header(&String::from_utf8_lossy(header.bytes));
        }
        Ok(match by_header {
            Some(id) => Some((id.clone(), by_name.filter(|other| *other != id))),
            None => by_name.map(|id| (id, None)),
        })
    }

    fn transcript(
        &mut self,
        entry: &DirEntry,
        (names, stem): (&[&str], &str),
        folder: Arc<Folder>,
    ) -> Result<()> {
        let path = entry.path();
        let by_name = self.harness.session_id(names, stem);
        let Some((id, id_by_name)) = self.ids(&path, (names, stem), by_name)? else {
            return Ok(());
        };
        let (metadata, links) = if entry.file_type().at(&path)?.is_symlink() {
            (fs::metadata(&path).at(&path), Vec::from_iter(fs::canonicalize(&path)))
        } else {
            // It may have been removed since the folder was read.
            let Some(metadata) = entry.metadata().if_found(&path).transpose() else {
                return Ok(());
            };
            (metadata, Vec::new())
        };
        self.add(
            Listed { harness: self.harness, id, id_by_name, path, state: None, folder, links },
            metadata,
        )
    }

    /// Lists a root that is itself a transcript.
    fn one_file(&mut self, real: &Path) -> Result<()> {
        let (harness, path) = (self.harness, self.root_paths[0].clone());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let by_name = session_id_of_path(harness, &path.to_string_lossy());
        let ids = self.ids(&path, (&[], transcript_stem(&name).unwrap_or(&name)), by_name)?;
        let Some((id, id_by_name)) = ids else { return Ok(()) };
        let folder = Arc::new(Folder { root: path.clone(), project: None, aliases: Vec::new() });
        let links = self.root_paths[1..].iter().cloned().chain([real.to_owned()]).collect();
        let metadata = fs::metadata(&path).at(&path);
        self.add(Listed { harness, id, id_by_name, path, state: None, folder, links }, metadata)
    }

    /// A file that cannot be captured is listed too, since a rule may cover it.
    fn add(&mut self, listed: Listed, metadata: Result<fs::Metadata>) -> Result<()> {
        let state = match metadata {
            Ok(metadata) if metadata.is_file() => Ok(SourceState::from(&metadata)),
            Ok(_) => Err(not_regular(&listed.path)),
            Err(error) => Err(error),
        };
        self.found.transcripts.push(Listed { state: state.as_ref().ok().copied(), ..listed });
        state.map(drop)
    }
}
