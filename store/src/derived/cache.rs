//! Reading and writing one derived file.

use std::io::{Read as _, Write as _};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use turnrecord_core::{Result, error};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::fs::{At as _, DRAFT_PREFIX, create_folder, folder_of, open_regular};

/// A value that is kept in a derived file.
pub trait Cached: Serialize + DeserializeOwned {
    /// Raise this when the value's layout or meaning changes, and older files are made anew.
    /// `cache_versions.rs` fails when that is forgotten.
    const VERSION: u64;
}

/// The value in `path`, unless the file is absent, damaged or of another version.
pub fn load<T: Cached>(path: &Path) -> Option<T> {
    let mut bytes = Vec::new();
    open_regular(path).ok()??.0.read_to_end(&mut bytes).ok()?;
    let (content, checksum) = bytes.split_last_chunk()?;
    if xxh3_64_with_seed(content, T::VERSION).to_le_bytes() != *checksum {
        return None;
    }
    postcard::from_bytes(content).ok()
}

/// Replaces the file atomically. It is not synced: after a power cut it is older or absent.
pub fn save<T: Cached>(path: &Path, value: &T) -> Result<()> {
    let mut bytes = postcard::to_stdvec(value)
        .map_err(|cause| error!(Internal, "{}: {cause}", path.display()))?;
    bytes.extend(xxh3_64_with_seed(&bytes, T::VERSION).to_le_bytes());
    create_folder(folder_of(path))?;
    let mut draft =
        tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder_of(path)).at(path)?;
    draft.write_all(&bytes).at(path)?;
    draft.persist(path).at(path).map(drop)
}
