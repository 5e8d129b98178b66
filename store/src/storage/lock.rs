//! Locks. Our processes exclude each other with the kernel's, which die with their holder. A
//! stream also gets the `.lock` file that JS writers go by.

use std::fs::{self, File, TryLockError};
use std::io::{Read as _, Write as _};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{process, thread};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};
use turnrecord_core::{Result, StreamId, bail};

use super::Storage;
use super::stand_in_lock::{Sharing, StandInLock};
use crate::Progress;
use crate::config::hostname;
use crate::fs::{
    At as _, create_folder, folder_of, is_unsupported, not_regular, open_regular, private,
    real_path, remove_file, rename_unless_taken,
};

const TOKEN_FILE: &str = ".lock";
const TOKEN_DRAFT: &str = ".lock.new";
/// Marks a token as written by this implementation.
const NONCE_PREFIX: &str = "turnrecord-";
const REFRESH_INTERVAL: Duration = Duration::from_secs(5);
const SHORTEST_POLL: Duration = Duration::from_micros(100);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// How long to wait for a stream's lock, and when another host's counts as abandoned.
#[derive(Clone, Copy, Debug)]
pub struct LockPatience {
    /// How long to wait before giving up.
    pub timeout: Duration,
    /// The age at which another host's token is taken over.
    pub stale_after: Duration,
}

impl Default for LockPatience {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(10), stale_after: Duration::from_secs(30) }
    }
}

/// When a wait that begins now is given up.
pub fn deadline_after(timeout: Duration) -> Instant {
    /// No clock overflows with this, and no caller outlives it.
    const FOREVER: Duration = Duration::from_secs(u32::MAX as u64);
    Instant::now() + timeout.min(FOREVER)
}

/// A lock on a folder itself, so that there is no lock file to sync by mistake.
pub enum FolderLock {
    Itself(File),
    StandIn { _held: StandInLock },
}

/// Whether `cause` says that a folder cannot be locked there. NFS locks only what is open for
/// writing, which a folder never is.
fn refuses_locks(cause: &std::io::Error) -> bool {
    is_unsupported(cause) || matches!(Errno::from_io_error(cause), Some(Errno::NOLCK | Errno::BADF))
}

/// Whether `handle` is no longer the folder at `path`. Its count of links would not tell on macOS,
/// where a removed folder keeps two.
fn is_removed(handle: &File, path: &Path) -> Result<bool> {
    let inode = handle.metadata().at(path)?.ino();
    Ok(fs::metadata(path).if_found(path)?.is_none_or(|now| now.ino() != inode))
}

/// Fails if `folder` is that of a stream whose name differs only in letter case, as it is on a disk
/// that ignores case. The two would write one journal. On macOS a real path is spelt as on disk.
fn refuse_other_spelling(folder: &Path, stream: &StreamId) -> Result<()> {
    let real = real_path(folder);
    let name = real.file_name().unwrap_or_default().to_string_lossy();
    if name != stream.as_str() && name.eq_ignore_ascii_case(stream.as_str()) {
        bail!(
            InvalidName,
            "this disk ignores letter case, so it cannot hold {stream} beside {name}"
        );
    }
    Ok(())
}

impl FolderLock {
    /// The lock, unless another holder has it.
    pub fn try_take(folder: &Path) -> Result<Option<Self>> {
        Self::try_with(folder, Sharing::Exclusive)
    }

    /// Waits for the lock, and creates the folder if need be.
    pub fn wait(folder: &Path, progress: &Progress) -> Result<Self> {
        Self::wait_with(folder, Sharing::Exclusive, progress, None)
    }

    fn try_with(folder: &Path, sharing: Sharing) -> Result<Option<Self>> {
        let Some(handle) = File::open(folder).if_found(folder)? else { return Ok(None) };
        let outcome = match sharing {
            Sharing::Exclusive => handle.try_lock(),
            Sharing::Shared => handle.try_lock_shared(),
        };
        match outcome {
            // The last holder may have removed the folder as it let go.
            Ok(()) if is_removed(&handle, folder)? => Ok(None),
            Ok(()) => Ok(Some(Self::Itself(handle))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) if refuses_locks(&cause) => {
                Ok(StandInLock::try_take(folder, sharing)?.map(|_held| Self::StandIn { _held }))
            }
            Err(TryLockError::Error(cause)) => Err(cause).at(folder),
        }
    }

    fn wait_with(
        folder: &Path,
        sharing: Sharing,
        progress: &Progress,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        loop {
            create_folder(folder)?;
            if let Some(held) = Self::try_with(folder, sharing)? {
                return Ok(held);
            }
            progress.check()?;
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                bail!(LockTimeout, "timed out waiting for lock on {}", folder.display());
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing is not enough while a child forked by another thread shares the descriptor.
        if let Self::Itself(handle) = self {
            let _ = handle.unlock();
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Token {
    pid: i32,
    host: String,
    #[serde(default)]
    nonce: String,
    #[serde(default)]
    acquired_at: serde_json::Value,
}

/// The right to write one stream.
pub struct StreamLock {
    pub stream: StreamId,
    folder: PathBuf,
    token: File,
    refreshed: Instant,
    _kernel: FolderLock,
}

impl Storage {
    /// Waits to be the only one that captures, syncs, forgets, compacts or repairs here.
    pub fn lock_root(&self, progress: &Progress) -> Result<FolderLock> {
        self.wait_for(self.layout.root(), Sharing::Exclusive, progress)
    }

    /// Waits until no object is being removed. Any number may hold this.
    pub fn lock_objects_to_keep(&self, progress: &Progress) -> Result<FolderLock> {
        self.lock_objects(Sharing::Shared, progress)
    }

    /// Waits until no object is being stored.
    pub fn lock_objects_to_remove(&self, progress: &Progress) -> Result<FolderLock> {
        self.lock_objects(Sharing::Exclusive, progress)
    }

    /// The kernel lets new sharers pass one who waits, and a busy server always has some. So
    /// everyone goes through the folder above, which one who waits keeps shut.
    fn lock_objects(&self, sharing: Sharing, progress: &Progress) -> Result<FolderLock> {
        let folder = self.layout.objects_folder();
        let _gate = self.wait_for(folder_of(&folder), sharing, progress)?;
        self.wait_for(&folder, sharing, progress)
    }

    fn wait_for(&self, folder: &Path, sharing: Sharing, progress: &Progress) -> Result<FolderLock> {
        FolderLock::wait_with(folder, sharing, progress, self.root_timeout.map(deadline_after))
    }

    /// Waits to be the only writer of `stream`, for as long as `patience` allows.
    pub(crate) fn lock_stream(&self, stream: &StreamId) -> Result<StreamLock> {
        self.lock_stream_until(stream, deadline_after(self.patience.timeout))
    }

    /// As [`Self::lock_stream`], for a caller that began to wait earlier.
    pub(crate) fn lock_stream_until(
        &self,
        stream: &StreamId,
        deadline: Instant,
    ) -> Result<StreamLock> {
        let (folder, started) = (self.layout.stream_folder(stream), Instant::now());
        loop {
            create_folder(&folder)?;
            if fs::symlink_metadata(&folder).is_ok_and(|metadata| metadata.is_symlink()) {
                return Err(not_regular(&folder));
            }
            if cfg!(target_os = "macos") {
                refuse_other_spelling(&folder, stream)?;
            }
            if let Some(kernel) = FolderLock::try_take(&folder)?
                && let Some(token) = place_token(&folder, self.patience)?
            {
                return Ok(StreamLock {
                    stream: stream.clone(),
                    folder,
                    token,
                    refreshed: Instant::now(),
                    _kernel: kernel,
                });
            }
            if Instant::now() >= deadline {
                bail!(
                    LockTimeout,
                    "timed out waiting for lock on stream {stream} ({})",
                    folder.join(TOKEN_FILE).display()
                );
            }
            // Most holders let go within a fraction of a millisecond.
            thread::sleep((started.elapsed() / 4).clamp(SHORTEST_POLL, POLL_INTERVAL));
        }
    }
}

/// Creates the token whole, by renaming: an empty one left by a kill would block for 30 s.
fn place_token(folder: &Path, patience: LockPatience) -> Result<Option<File>> {
    let (path, draft_path) = (folder.join(TOKEN_FILE), folder.join(TOKEN_DRAFT));
    if let Some((held, metadata)) = open_regular(&path)? {
        let age = metadata.modified().at(&path)?.elapsed().unwrap_or_default();
        if !is_abandoned(held).unwrap_or(age > patience.stale_after) {
            return Ok(None);
        }
        remove_file(&path)?;
    }
    let now = jiff::Timestamp::now();
    let token = Token {
        pid: process::id().cast_signed(),
        host: hostname(),
        nonce: format!("{NONCE_PREFIX}{}", now.as_nanosecond()),
        acquired_at: format!("{now:.3}").into(),
    };
    let create = || private().write(true).create_new(true).open(&draft_path);
    let mut file =
        create().or_else(|_| fs::remove_file(&draft_path).and_then(|()| create())).at(folder)?;
    let draft = tempfile::TempPath::try_from_path(&draft_path).at(&draft_path)?;
    file.write_all((serde_json::to_string(&token).at(&path)? + "\n").as_bytes()).at(&path)?;
    match rename_unless_taken(draft, &path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => Ok(None),
        outcome => outcome.map(|()| Some(file)).at(&path),
    }
}

/// Whether a token's holder is gone, if that can be told on this host.
fn is_abandoned(token: File) -> Option<bool> {
    let token: Token = serde_json::from_reader(std::io::BufReader::new(token.take(4096))).ok()?;
    let pid = Pid::from_raw(token.pid.max(0)).filter(|_| token.host == hostname())?;
    // The caller has the kernel's lock, which a live holder of our own kind would not have let go.
    Some(token.nonce.starts_with(NONCE_PREFIX) || test_kill_process(pid) == Err(Errno::SRCH))
}

impl StreamLock {
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Keeps the token from looking abandoned during long work.
    pub fn refresh(&mut self) -> Result<()> {
        if self.refreshed.elapsed() > REFRESH_INTERVAL {
            self.token.set_modified(SystemTime::now()).at(&self.folder)?;
            self.refreshed = Instant::now();
        }
        Ok(())
    }

    pub fn is_lock_file(path: &Path) -> bool {
        path.ends_with(TOKEN_FILE) || path.ends_with(TOKEN_DRAFT)
    }
}

impl Drop for StreamLock {
    fn drop(&mut self) {
        let path = self.folder.join(TOKEN_FILE);
        // A token that was taken for stale and replaced belongs to its new holder.
        if self.token.metadata().is_ok_and(|metadata| metadata.nlink() > 0) {
            let _ = fs::remove_file(path);
        }
        // This succeeds only where no journal was written, or the stream was retired.
        let _ = fs::remove_dir(&self.folder);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_is_made_anew_is_not_the_one_that_was_opened() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("stream");
        create_folder(&folder).unwrap();
        let handle = File::open(&folder).unwrap();
        assert!(!is_removed(&handle, &folder).unwrap());
        fs::remove_dir(&folder).unwrap();
        assert!(is_removed(&handle, &folder).unwrap());
        create_folder(&folder).unwrap();
        assert!(is_removed(&handle, &folder).unwrap());
    }

    #[test]
    fn a_stream_is_refused_the_folder_of_another_spelling() {
        let streams = tempfile::tempdir().unwrap();
        let (first, second) = (streams.path().join("desk~aw"), streams.path().join("Desk~aw"));
        create_folder(&first).unwrap();
        // Where the disk tells cases apart, a link makes both names lead to one folder.
        if !second.exists() {
            std::os::unix::fs::symlink(&first, &second).unwrap();
        }
        refuse_other_spelling(&first, &"desk~aw".parse().unwrap()).unwrap();
        let refusal = refuse_other_spelling(&second, &"Desk~aw".parse().unwrap()).unwrap_err();
        assert!(refusal.to_string().contains("Desk~aw beside desk~aw"));
    }
}
