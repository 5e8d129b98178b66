//! The file in which a harness lists the titles of its sessions.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use turnrecord_core::harness;
use turnrecord_core::{Json, Result, time};

use super::file::SourceFile;
use super::roots::TranscriptRoot;
use crate::fs::{At as _, folder_of, not_regular};

impl TranscriptRoot {
    /// The file beside this root that has its sessions' titles, if the harness keeps one.
    pub fn titles_file(&self) -> Option<PathBuf> {
        titles_file(harness::named(&self.source).ok()?, &self.path)
    }
}

pub fn titles_file(harness: &dyn harness::Harness, root: &Path) -> Option<PathBuf> {
    let list = harness.title_list(root.file_name()?.to_str()?)?;
    Some(folder_of(root).join(list.file))
}

/// The last title that the list beside `root` gives each session, by id, and when it was given.
pub fn read_titles(
    harness: &dyn harness::Harness,
    root: &Path,
) -> Result<HashMap<String, (String, Timestamp)>> {
    let mut titles = HashMap::new();
    let name = root.file_name().and_then(|name| name.to_str());
    let Some(list) = name.and_then(|name| harness.title_list(name)) else { return Ok(titles) };
    let path = folder_of(root).join(list.file);
    let Some(metadata) = fs::metadata(&path).if_found(&path)? else { return Ok(titles) };
    if !metadata.is_file() {
        return Err(not_regular(&path));
    }
    let changed = Timestamp::try_from(metadata.modified().at(&path)?).unwrap_or_default();
    let mut lines = SourceFile::lines(&path, metadata.len())?;
    while let Some(line) = lines.next()? {
        // As the harness does, this passes over a line that is torn or still being written.
        let bytes = line.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line.bytes);
        let entry = Json::parse_bytes(bytes).unwrap_or_default();
        if let (Some(id), Some(title)) = (entry[list.id].as_str(), entry[list.title].as_str()) {
            let given = entry[list.time].as_str().and_then(time::instant).unwrap_or(changed);
            titles.insert(id.to_owned(), (title.to_owned(), given));
        }
    }
    Ok(titles)
}
