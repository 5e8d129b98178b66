//! File plumbing: private modes, atomic replacement, durability, and errors that name their path.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read as _, Write as _};
use std::mem;
use std::os::unix::fs::{DirBuilderExt as _, OpenOptionsExt as _};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rustix::fs::OFlags;
use rustix::io::Errno;
use turnrecord_core::{Code, Error, Result, error};

/// Names the path in an I/O error.
pub trait At<T> {
    /// The outcome, with an error that says it happened at `path`.
    fn at(self, path: &Path) -> Result<T>;

    /// As [`At::at`], but a path that does not exist is no error.
    fn if_found(self, path: &Path) -> Result<Option<T>>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let cause = cause.into();
            let code = if cause.kind() == ErrorKind::AlreadyExists {
                Code::AlreadyExists
            } else {
                Code::Io
            };
            Error::new(code, format!("{}: {cause}", path.display()))
        })
    }

    fn if_found(self, path: &Path) -> Result<Option<T>> {
        match self.map_err(Into::into) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            outcome => outcome.map(Some).at(path),
        }
    }
}

pub fn create_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at(path)
}

/// Options for a file inside a record: private, never through a symlink, never stuck on a FIFO.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32);
    options
}

/// Opens a regular file inside a record for reading, if it exists.
pub fn open_regular(path: &Path) -> Result<Option<(File, Metadata)>> {
    let Some(file) = private().read(true).open(path).if_found(path)? else { return Ok(None) };
    let metadata = file.metadata().at(path)?;
    if !metadata.is_file() {
        return Err(not_regular(path));
    }
    Ok(Some((file, metadata)))
}

pub fn not_regular(path: &Path) -> Error {
    error!(Io, "{}: not a regular file or folder, so it is left alone", path.display())
}

/// The entries of `folder` in order of name; none if it does not exist.
pub fn entries(folder: &Path) -> Result<Vec<fs::DirEntry>> {
    let Some(entries) = fs::read_dir(folder).if_found(folder)? else { return Ok(Vec::new()) };
    let mut entries = entries.collect::<io::Result<Vec<_>>>().at(folder)?;
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    Ok(entries)
}

/// Whether `entry`, called `name`, is where macOS keeps another file's attributes, as it does on
/// sticks, on shares and in archives. Its name then looks much like the other file's.
pub fn is_apple_double(entry: &fs::DirEntry, name: &str) -> bool {
    const MAGIC: [u8; 4] = [0, 5, 0x16, 7];
    let mut start = [0; 4];
    name.starts_with("._")
        && (open_regular(&entry.path()).ok().flatten())
            .is_some_and(|(mut file, _)| file.read_exact(&mut start).is_ok() && start == MAGIC)
}

/// The regular files in `folder`.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let regular = entries(folder)?
        .into_iter()
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    Ok(regular.map(|entry| entry.path()).collect())
}

pub fn remove_file(path: &Path) -> Result<()> {
    fs::remove_file(path).if_found(path).map(drop)
}

/// What the names of half-written files start with. A killed process may leave one.
pub const DRAFT_PREFIX: &str = ".draft-";

pub fn is_draft(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()))
}

/// A file that takes its name only once it is whole and on disk.
pub struct Draft {
    file: io::BufWriter<tempfile::NamedTempFile>,
    path: PathBuf,
}

impl Draft {
    /// Begins the file that is to be `path`.
    pub fn of(path: &Path) -> Result<Self> {
        let create = || tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder_of(path));
        let file = match create().if_found(path)? {
            Some(file) => file,
            None => create_folder(folder_of(path)).and_then(|()| create().at(path))?,
        };
        Ok(Self { file: io::BufWriter::with_capacity(64 << 10, file), path: path.to_owned() })
    }

    /// Adds `bytes` at its end.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).at(&self.path)
    }

    /// Puts what it has so far on disk, so that finishing it takes no time.
    pub fn sync(&mut self) -> Result<()> {
        self.file.flush().and_then(|()| sync_open(self.file.get_ref().as_file())).at(&self.path)
    }

    /// Closes the file, which is not yet on disk. It is deleted unless it is given its name.
    pub fn close(self) -> Result<tempfile::TempPath> {
        Ok(self.file.into_inner().at(&self.path)?.into_temp_path())
    }

    /// Takes the name, in place of any file that has it.
    pub fn replace(self) -> Result<()> {
        self.finish(|draft, path| Ok(draft.persist(path)?))
    }

    /// Takes the name, unless a file has it.
    pub fn create(self) -> Result<()> {
        self.finish(rename_unless_taken)
    }

    fn finish(self, name: fn(tempfile::TempPath, &Path) -> io::Result<()>) -> Result<()> {
        let file = self.file.into_inner().at(&self.path)?;
        sync_open(file.as_file()).at(&self.path)?;
        name(file.into_temp_path(), &self.path).at(&self.path)?;
        sync(folder_of(&self.path))
    }
}

impl io::Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Writes `path` atomically. A file that exists keeps its mode, and a symlink stays one.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = match fs::canonicalize(path).if_found(path)? {
        Some(target) => target,
        None => {
            fs::read_link(path).map_or_else(|_| path.to_owned(), |link| folder_of(path).join(link))
        }
    };
    let mut draft = Draft::of(&target)?;
    let file = draft.file.get_ref().as_file();
    // On a stick all files have one mode, and asking for it may be refused.
    if let Some(old) = fs::metadata(&target).if_found(path)?
        && old.permissions() != file.metadata().at(path)?.permissions()
    {
        file.set_permissions(old.permissions()).at(path)?;
    }
    draft.write(bytes)?;
    draft.replace()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| sync_open(&file)).at(path)
}

/// Whether `cause` says that the file system lacks a call, as shares and sticks may. A call that
/// it has and that failed, as with a full or broken disk, is never tried another way.
pub fn is_unsupported(cause: &io::Error) -> bool {
    let lacking = [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOSYS, Errno::INVAL, Errno::NOTTY];
    Errno::from_io_error(cause).is_some_and(|errno| lacking.contains(&errno))
}

/// Puts `file` on disk, by the strongest means that its file system has.
pub fn sync_open(file: &File) -> io::Result<()> {
    match file.sync_all() {
        // On macOS that was `F_FULLFSYNC`.
        Err(cause) if is_unsupported(&cause) => plain_sync(file),
        outcome => outcome,
    }
}

fn plain_sync(file: &File) -> io::Result<()> {
    match rustix::fs::fsync(file).map_err(io::Error::from) {
        // Such a file system writes a folder's entries as they change.
        Err(cause) if is_unsupported(&cause) && file.metadata()?.is_dir() => Ok(()),
        #[cfg(target_os = "linux")]
        Err(cause) if is_unsupported(&cause) => Ok(rustix::fs::syncfs(file)?),
        outcome => outcome,
    }
}

/// Renames `draft` to `path`, or fails with `AlreadyExists`.
pub fn rename_unless_taken(draft: tempfile::TempPath, path: &Path) -> io::Result<()> {
    // This tries an exclusive rename, and then a hard link, which FAT refuses with `EPERM`.
    let Err(failure) = draft.persist_noclobber(path) else { return Ok(()) };
    if !is_unsupported(&failure.error) && Errno::from_io_error(&failure.error) != Some(Errno::PERM)
    {
        return Err(failure.error);
    }
    // Every file system can create a file exclusively, so all that is replaced is our empty one.
    private().write(true).create_new(true).open(path)?;
    failure.path.persist(path).map_err(|failure| {
        let _ = fs::remove_file(path);
        failure.error
    })
}

/// Files and folders that were written and are not yet known to be on disk.
#[derive(Default)]
pub struct Unsynced(Mutex<Vec<PathBuf>>);

impl Unsynced {
    pub fn add(&self, path: &Path) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
    }

    pub fn sync(&self) -> Result<()> {
        let mut paths = mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        paths.sort();
        paths.dedup();
        // A compaction may have taken a journal since. It synced the next generation first.
        let exists = |path: &PathBuf| !matches!(path.try_exists(), Ok(false));
        let Some(last) = std::iter::from_fn(|| paths.pop()).find(exists) else { return Ok(()) };
        // After a backlog, one flush of the file system beats thousands of small ones.
        #[cfg(target_os = "linux")]
        if paths.len() > 64 {
            match rustix::fs::syncfs(File::open(&last).at(&last)?).map_err(io::Error::from) {
                Err(cause) if is_unsupported(&cause) => {}
                outcome => return outcome.at(&last),
            }
        }
        for path in paths.iter().filter(|path| exists(path)) {
            // On macOS only the last, `sync_all`, also empties the drive's cache.
            File::open(path).and_then(|file| plain_sync(&file)).at(path)?;
        }
        sync(&last)
    }
}

/// `path` with its symlinks resolved, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real_path(parent).join(name),
        _ => path.to_owned(),
    })
}

/// How many more bytes fit where `path` is or would be, if its file system says.
pub fn free_space(path: &Path) -> Option<u64> {
    let space = path.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    // Some shares give no size at all.
    (space.f_blocks > 0).then(|| space.f_bavail.saturating_mul(space.f_frsize))
}
