//! Immutable blobs, named by their SHA-256.

use std::fs;
use std::io::{BufRead as _, BufReader, Read as _};
use std::path::{Path, PathBuf};

use turnrecord_core::{Digest, Error, Hasher, ObjectRef, Result, error};

use crate::fs::{At as _, Draft, entries, files_in, folder_of, not_regular, open_regular, sync};
use crate::storage::Storage;

impl Storage {
    pub fn has_object(&self, object: ObjectRef) -> bool {
        fs::symlink_metadata(self.layout.object_path(object))
            .is_ok_and(|metadata| metadata.is_file())
    }

    /// Stores `bytes` durably, in place of a damaged copy if there is one.
    pub fn put_object(&self, bytes: &[u8]) -> Result<ObjectRef> {
        let object = ObjectRef::of(bytes);
        if self.check_object(object).is_err() {
            let mut draft = self.draft_object(object)?;
            draft.write(bytes)?;
            self.finish_object(draft)?;
        }
        Ok(object)
    }

    /// The bytes of `object`, checked against its name.
    pub fn get_object(&self, object: ObjectRef) -> Result<Vec<u8>> {
        let path = self.layout.object_path(object);
        let (mut file, _) = open_regular(&path)?.ok_or_else(|| missing(object))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).at(&path)?;
        if ObjectRef::of(&bytes) == object { Ok(bytes) } else { Err(corrupt(object)) }
    }

    pub(crate) fn check_object(&self, object: ObjectRef) -> Result<()> {
        self.stream_object(object, |_| Ok(()))
    }

    /// Copies `object` from `source`, unless it fails its hash there.
    pub(crate) fn copy_object(&self, object: ObjectRef, source: &Self) -> Result<()> {
        let mut draft = self.draft_object(object)?;
        source.stream_object(object, |bytes| draft.write(bytes))?;
        self.finish_object(draft)
    }

    fn stream_object(
        &self,
        object: ObjectRef,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let path = self.layout.object_path(object);
        let (file, _) = open_regular(&path)?.ok_or_else(|| missing(object))?;
        let (mut reader, mut hasher) =
            (BufReader::with_capacity(256 << 10, file), Hasher::default());
        while let bytes @ [_, ..] = reader.fill_buf().at(&path)? {
            hasher.update(bytes);
            take(bytes)?;
            let length = bytes.len();
            reader.consume(length);
        }
        if hasher.finish() == object.0 {
            Ok(())
        } else {
            Err(corrupt(object).about(self.layout.root().display()))
        }
    }

    fn draft_object(&self, object: ObjectRef) -> Result<Draft> {
        let path = self.layout.object_path(object);
        if folder_of(&path).is_symlink() {
            return Err(not_regular(folder_of(&path)));
        }
        Draft::of(&path)
    }

    fn finish_object(&self, draft: Draft) -> Result<()> {
        draft.replace()?;
        // The fan-out folder may be new.
        sync(&self.layout.objects_folder())
    }

    /// Every file among the objects, with the object that it is, unless it is a stray.
    pub(crate) fn object_files(&self) -> Result<Vec<(PathBuf, Option<ObjectRef>)>> {
        let mut files = Vec::new();
        for folder in entries(&self.layout.objects_folder())? {
            if folder.file_type().is_ok_and(|kind| kind.is_dir()) {
                let named = |path: &Path| {
                    named_object(path).filter(|object| self.layout.object_path(*object) == path)
                };
                files.extend(
                    files_in(&folder.path())?.into_iter().map(|path| (path.clone(), named(&path))),
                );
            }
        }
        Ok(files)
    }

    pub(crate) fn objects(&self) -> Result<Vec<ObjectRef>> {
        Ok(self.object_files()?.into_iter().filter_map(|(_, object)| object).collect())
    }
}

/// The object whose digest starts a file's name, as it starts a conflict copy's.
pub fn named_object(path: &Path) -> Option<ObjectRef> {
    Digest::from_hex(path.file_name()?.as_encoded_bytes().get(..64)?).map(ObjectRef)
}

pub fn missing(object: ObjectRef) -> Error {
    error!(MissingObject, "object {object} is not stored")
}

fn corrupt(object: ObjectRef) -> Error {
    error!(CorruptObject, "object {object} does not match its hash")
}
