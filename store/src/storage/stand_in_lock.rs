//! Locks for folders whose file system refuses `flock`, as NFS and some shares do.
//!
//! The lock is taken on an empty file of the local disk, which stands in for the folder. So it
//! still dies with its holder, reaches all of this user's processes, and leaves nothing on the
//! share. It is a POSIX record lock, which belongs to a whole process: [`HELD`] keeps threads apart.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::{Mutex, PoisonError};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use turnrecord_core::{Digest, Result, bail};

use crate::fs::{At as _, create_folder, private};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Exclusive,
    Shared,
}

struct Held {
    /// Closing it lets the lock go.
    _file: File,
    sharing: Sharing,
    holders: usize,
}

/// By process too, since a forked child inherits this table and none of the locks.
static HELD: Mutex<BTreeMap<(u32, PathBuf), Held>> = Mutex::new(BTreeMap::new());

pub struct StandInLock((u32, PathBuf));

/// Not `$TMPDIR`, on which a hook, a service and a shell may disagree.
fn stand_ins_folder() -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = PathBuf::from(format!("/tmp/turn-record-locks-{user}"));
    create_folder(&folder)?;
    let metadata = fs::symlink_metadata(&folder).at(&folder)?;
    if !metadata.is_dir() || metadata.uid() != user {
        bail!(Io, "{}: not a folder of this user's, so it can hold no lock", folder.display());
    }
    Ok(folder)
}

impl StandInLock {
    /// The lock for `folder`, unless another holder has it or the folder has gone.
    pub fn try_take(folder: &Path, sharing: Sharing) -> Result<Option<Self>> {
        // Such file systems may number a folder anew at each mount, so it goes by its path.
        let Some(real) = fs::canonicalize(folder).if_found(folder)? else { return Ok(None) };
        let name = Digest::of(real.as_os_str().as_encoded_bytes()).to_string();
        let key = (process::id(), stand_ins_folder()?.join(name));
        let mut all = HELD.lock().unwrap_or_else(PoisonError::into_inner);
        match all.get_mut(&key) {
            Some(held) if held.sharing == Sharing::Shared && sharing == Sharing::Shared => {
                held.holders += 1;
            }
            Some(_) => return Ok(None),
            None => {
                let Some(file) = lock_file(&key.1, sharing)? else { return Ok(None) };
                all.insert(key.clone(), Held { _file: file, sharing, holders: 1 });
            }
        }
        drop(all);
        // The last holder may have removed the folder as it let go.
        Ok(Some(Self(key)).filter(|_| folder.exists()))
    }
}

fn lock_file(path: &Path, sharing: Sharing) -> Result<Option<File>> {
    // Truncating renews its time, so that no cleaner of old files takes it while it is held.
    let file = private().read(true).write(true).create(true).truncate(true).open(path).at(path)?;
    let operation = match sharing {
        Sharing::Exclusive => FlockOperation::NonBlockingLockExclusive,
        Sharing::Shared => FlockOperation::NonBlockingLockShared,
    };
    match fcntl_lock(&file, operation) {
        Err(Errno::AGAIN | Errno::ACCESS) => Ok(None),
        Err(cause) => Err(cause).at(path),
        Ok(()) if file.metadata().at(path)?.nlink() == 0 => Ok(None),
        Ok(()) => Ok(Some(file)),
    }
}

impl Drop for StandInLock {
    fn drop(&mut self) {
        let mut all = HELD.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(held) = all.get_mut(&self.0) else { return };
        held.holders -= 1;
        if held.holders == 0 {
            if held.sharing == Sharing::Exclusive {
                let _ = fs::remove_file(&self.0.1);
            }
            all.remove(&self.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holders_in_one_process_share_and_exclude_as_processes_do() {
        let folder = tempfile::tempdir().unwrap();
        let take = |sharing| StandInLock::try_take(folder.path(), sharing).unwrap();
        let (first, second) = (take(Sharing::Shared).unwrap(), take(Sharing::Shared).unwrap());
        drop(first);
        assert!(take(Sharing::Exclusive).is_none());
        drop(second);
        let only = take(Sharing::Exclusive).unwrap();
        assert!(take(Sharing::Shared).is_none() && take(Sharing::Exclusive).is_none());
        let file = only.0.1.clone();
        drop(only);
        assert!(!file.exists());
    }
}
