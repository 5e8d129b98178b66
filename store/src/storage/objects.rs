//! Immutable blobs, named by their SHA-256.

use std::fs;
use std::path::PathBuf;

use turnrecord_core::{Digest, Error, Hasher, ObjectRef, Result, bail, error};

use super::lines::ReadAt as _;
use super::{FileState, Storage};
use crate::fs::{entries, files_in};

/// A file among the objects.
pub struct ObjectFile {
    pub path: PathBuf,
    /// The object whose digest starts its name, as it also starts a conflict copy's.
    pub named: Option<ObjectRef>,
}

impl Storage {
    pub fn has_object(&self, object: ObjectRef) -> bool {
        fs::symlink_metadata(self.layout.object_path(object)).is_ok_and(|found| found.is_file())
    }

    /// The bytes of `object`, checked against its name.
    pub fn get_object(&self, object: ObjectRef) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_object(object, |block| {
            bytes.extend_from_slice(block);
            Ok(())
        })?;
        Ok(bytes)
    }

    /// The bytes of `object` as text, with U+FFFD for what is not UTF-8.
    pub fn object_text(&self, object: ObjectRef) -> Result<String> {
        let text = String::from_utf8(self.get_object(object)?);
        Ok(text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    /// The state of the file of `object`, if there is one.
    pub fn object_state(&self, object: ObjectRef) -> Option<FileState> {
        fs::symlink_metadata(self.layout.object_path(object)).ok().map(|it| FileState::from(&it))
    }

    pub fn check_object(&self, object: ObjectRef) -> Result<()> {
        self.read_object(object, |_| Ok(()))
    }

    /// Gives `take` the bytes of `object` a block at a time, and then fails if they were not its.
    pub fn read_object(
        &self,
        object: ObjectRef,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let Some((mut file, metadata)) = self.disk.open(&self.layout.object_path(object))? else {
            return Err(missing_object(object));
        };
        let mut block = vec![0; metadata.len().clamp(1, 256 << 10) as usize];
        let (mut hasher, mut offset) = (Hasher::default(), 0);
        while let read @ 1.. = file.read_at(&mut block, offset)? {
            hasher.update(&block[..read]);
            take(&block[..read])?;
            offset += read as u64;
        }
        if hasher.finish() != object.0 {
            bail!(
                CorruptObject,
                "{}: object {object} does not match its hash",
                self.layout.root().display()
            );
        }
        Ok(())
    }

    /// Every file among the objects, strays too.
    pub fn object_files(&self) -> Result<Vec<ObjectFile>> {
        let mut files = Vec::new();
        for folder in entries(&self.layout.objects_folder())? {
            if !folder.file_type().is_ok_and(|kind| kind.is_dir()) {
                continue;
            }
            for path in files_in(&folder.path())? {
                let digits = path.file_name().and_then(|name| name.as_encoded_bytes().get(..64));
                let named = digits.and_then(Digest::from_hex).map(ObjectRef);
                files.push(ObjectFile { path, named });
            }
        }
        Ok(files)
    }

    /// The objects that are stored.
    pub fn objects(&self) -> Result<Vec<ObjectRef>> {
        let in_place = |file: ObjectFile| {
            file.named.filter(|object| self.layout.object_path(*object) == file.path)
        };
        Ok(self.object_files()?.into_iter().filter_map(in_place).collect())
    }
}

pub fn missing_object(object: ObjectRef) -> Error {
    error!(MissingObject, "object {object} is not stored")
}
