//! Derived files. Each carries a checksum, and one that fails it is as good as absent.

use std::io::{Read as _, Write as _};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use turnrecord_core::{Result, error};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::fs::{At as _, DRAFT_PREFIX, create_folder, folder_of, open_regular};

/// Raise this when the layout or meaning of anything derived changes; old files are then rebuilt.
const LAYOUT: u64 = 1;

pub fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let mut bytes = Vec::new();
    open_regular(path).ok()??.0.read_to_end(&mut bytes).ok()?;
    let (content, checksum) = bytes.split_last_chunk()?;
    (xxh3_64_with_seed(content, LAYOUT).to_le_bytes() == *checksum)
        .then(|| postcard::from_bytes(content).ok())?
}

/// Replaces the file atomically. It is not synced: after a power cut it is older or absent.
pub fn save<T: Serialize>(path: &Path, value: &T) -> Result<()> {
    let mut bytes = postcard::to_stdvec(value)
        .map_err(|cause| error!(Internal, "{}: {cause}", path.display()))?;
    bytes.extend(xxh3_64_with_seed(&bytes, LAYOUT).to_le_bytes());
    create_folder(folder_of(path))?;
    let mut draft =
        tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder_of(path)).at(path)?;
    draft.write_all(&bytes).at(path)?;
    draft.persist(path).at(path).map(drop)
}
