//! A transcript that a harness has on this machine.

use std::path::Path;

use turnrecord_core::harness::Session;
use turnrecord_core::lineage::Version;
use turnrecord_core::plan::restore::{Comparison, compare, is_abandoned};
use turnrecord_core::turn::line::RawLine;
use turnrecord_core::{Result, bail};

use crate::fs::{At as _, not_regular};
use crate::progress::Progress;
use crate::sources::{SourceFile, Transcript, TranscriptFile};

/// A harness's transcript as it was when it was found.
pub struct LocalFile(pub TranscriptFile);

impl LocalFile {
    /// The file at `path`, taken for a transcript of `session`, if there is one.
    pub fn at(session: &Session, path: &Path) -> Result<Option<Self>> {
        let Some(metadata) = path.metadata().if_found(path)? else {
            if path.is_symlink() {
                bail!(
                    Io,
                    "{} is a symlink that leads nowhere; mend it or delete it",
                    path.display()
                );
            }
            return Ok(None);
        };
        if !metadata.is_file() {
            return Err(not_regular(path));
        }
        Ok(Some(Self(TranscriptFile::new(session, path, &metadata))))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// How it stands to `version`, and whether it ends in a line that is not finished.
    pub fn compare(&self, version: &Version, progress: &Progress) -> Result<(Comparison, bool)> {
        progress.begin("compare", self.0.state.length());
        let mut transcript = Transcript::open(&self.0, progress)?;
        Ok((compare(&mut transcript, version)?, transcript.waits))
    }

    /// Whether nothing has written to it for so long that an unfinished line will stay so.
    pub fn is_at_rest(&self) -> bool {
        let written = self.path().metadata().and_then(|metadata| metadata.modified());
        written.is_ok_and(|time| match time.elapsed() {
            Ok(age) => is_abandoned(age),
            // Another machine's clock may have given it that time.
            Err(_) => is_abandoned(self.0.state.age()),
        })
    }

    /// Whether `version` has all the lines that it has, or will have.
    pub fn is_within(&self, version: &Version, progress: &Progress) -> Result<bool> {
        let (comparison, is_unfinished) = self.compare(version, progress)?;
        Ok(comparison.held.is_within_version() && (!is_unfinished || self.is_at_rest()))
    }

    /// Shows `visit` each line as the harness reads it, with the offset of its end, for as long as
    /// that returns true.
    pub fn read_while(&self, mut visit: impl FnMut(&str, u64) -> bool) -> Result<()> {
        let mut lines = SourceFile::lines(self.path(), self.0.state.length())?;
        while let Some(line) = lines.next()?
            && visit(RawLine::new(line.bytes).text(), line.offset + line.length())
        {}
        Ok(())
    }
}
