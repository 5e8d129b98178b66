//! A file that a harness keeps beside a transcript.

use std::io::Read as _;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use turnrecord_core::harness::{Harness, MAX_SIDE_FILE, Session};
use turnrecord_core::{Result, bail};

use crate::derived::cursors::SourceState;
use crate::fs::{At as _, open_regular};

/// A regular file that its harness's list allows.
pub struct SideFileOnDisk {
    pub harness: &'static dyn Harness,
    /// Its session's id.
    pub id: String,
    pub path: PathBuf,
    /// The end of `path`, from the folder of its session's transcript.
    pub relative: String,
    /// The same file with the symlinks above it resolved, if that is another path.
    pub real: Option<PathBuf>,
    pub state: SourceState,
}

impl SideFileOnDisk {
    pub fn session(&self) -> Session {
        Session::new(self.harness, &self.id)
    }

    /// The folder of its session's transcript.
    pub fn transcript_folder(&self) -> &Path {
        self.path.ancestors().nth(self.relative.split('/').count()).unwrap_or(&self.path)
    }

    /// Its bytes and when they were written, or `None` if it has changed since it was found. The
    /// next pass then takes it.
    pub fn read(&self) -> Result<Option<(Vec<u8>, Timestamp)>> {
        let (path, length) = (&self.path, self.state.length());
        if length > MAX_SIDE_FILE {
            bail!(
                TooLarge,
                "it is past the limit of {MAX_SIDE_FILE} bytes for a file beside a transcript; \
                 `turn-record ignore` with its path accepts that"
            );
        }
        self.state.wait_for_next_tick();
        let Some((file, _)) = open_regular(path)? else { return Ok(None) };
        let mut bytes = Vec::with_capacity(length as usize);
        (&file).take(length).read_to_end(&mut bytes).at(path)?;
        let now = file.metadata().at(path)?;
        let written = Timestamp::try_from(now.modified().at(path)?).unwrap_or_default();
        Ok((self.state == (&now).into()).then_some((bytes, written)))
    }
}
