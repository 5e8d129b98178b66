//! Storing objects.

use turnrecord_core::{ObjectRef, Result};

use super::Transaction;
use crate::fs::{folder_of, not_regular};
use crate::storage::{FolderLock, NewFile, Storage};

impl Transaction<'_> {
    /// Keeps any compaction from removing an object until this transaction ends. Between storing
    /// an object and appending its turn, nothing else shows that it is wanted.
    pub(super) fn keep_objects(&self) -> Result<()> {
        if self.root_lock.is_some() {
            return Ok(());
        }
        let lock = || FolderLock::wait_shared(&self.store.layout.objects_folder(), self.progress);
        self.objects_lock.get_or_init(lock).as_ref().map(drop).map_err(Clone::clone)
    }

    /// Stores `bytes` durably, in place of a damaged copy if there is one.
    pub fn put_object(&self, bytes: &[u8]) -> Result<ObjectRef> {
        self.keep_objects()?;
        let object = ObjectRef::of(bytes);
        if self.storage().check_object(object).is_err() {
            self.write_object(object, |file| file.write(bytes))?;
        }
        Ok(object)
    }

    /// Copies `object` from `source`, unless it fails its hash there.
    pub fn copy_object(&self, object: ObjectRef, source: &Storage) -> Result<()> {
        self.write_object(object, |file| source.read_object(object, |block| file.write(block)))
    }

    fn write_object(
        &self,
        object: ObjectRef,
        write: impl FnOnce(&mut NewFile) -> Result<()>,
    ) -> Result<()> {
        let Storage { layout, disk, .. } = self.storage();
        let path = layout.object_path(object);
        if folder_of(&path).is_symlink() {
            return Err(not_regular(folder_of(&path)));
        }
        let mut file = disk.new_file(&path)?;
        write(&mut file)?;
        file.replace()?;
        // The folder for its first two digits may be new.
        disk.sync(&layout.objects_folder())
    }
}
