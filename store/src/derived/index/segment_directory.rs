//! The tantivy directory that holds our segments.
//!
//! Tantivy's own commit files stay in memory, since the manifest is what commits. That leaves no
//! lock file for a read-only record to trip on, and no writer thread to outlive a call.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    AntiCallToken, Directory, DirectoryLock, FileHandle, Lock, MmapDirectory, RamDirectory,
    TerminatingWrite, WatchCallback, WatchHandle, WritePtr,
};
use turnrecord_core::Result;

use crate::fs::{Unsynced, private};

#[derive(Clone)]
pub struct SegmentDirectory {
    folder: PathBuf,
    committed: Option<MmapDirectory>,
    memory: RamDirectory,
    /// Present where new segments go to disk rather than to memory.
    written: Option<Arc<Unsynced>>,
}

impl SegmentDirectory {
    pub fn in_memory(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            committed: MmapDirectory::open(folder).ok(),
            memory: RamDirectory::create(),
            written: None,
        }
    }

    pub fn on_disk(folder: &Path) -> Self {
        Self { written: Some(Arc::default()), ..Self::in_memory(folder) }
    }

    /// The same files on disk, with commit files of its own.
    pub fn sibling(&self) -> Self {
        Self { memory: RamDirectory::create(), ..self.clone() }
    }

    pub fn sync(&self) -> Result<()> {
        self.written.as_ref().map_or(Ok(()), |written| written.sync())
    }
}

impl fmt::Debug for SegmentDirectory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folder.fmt(f)
    }
}

struct SegmentFile(File);

impl Write for SegmentFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl TerminatingWrite for SegmentFile {
    /// [`SegmentDirectory::sync`] puts all of a commit's files on disk at once.
    fn terminate_ref(&mut self, _: AntiCallToken) -> io::Result<()> {
        Ok(())
    }
}

impl Directory for SegmentDirectory {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        match &self.committed {
            Some(committed) if !self.memory.exists(path)? => committed.get_file_handle(path),
            _ => self.memory.get_file_handle(path),
        }
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        Ok(self.memory.exists(path)? || self.folder.join(path).exists())
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        let Some(written) = &self.written else { return self.memory.open_write(path) };
        let path = self.folder.join(path);
        let file = private().write(true).create_new(true).open(&path);
        let file = file.map_err(|cause| OpenWriteError::wrap_io_error(cause, path.clone()))?;
        written.add(&path);
        Ok(BufWriter::new(Box::new(SegmentFile(file))))
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.memory.delete(path)
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.memory.atomic_read(path)
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        self.memory.atomic_write(path, data)
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn acquire_lock(&self, _: &Lock) -> Result<DirectoryLock, LockError> {
        Ok(Box::new(()).into())
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}
