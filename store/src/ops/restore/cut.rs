//! Finds the transcripts that have lost lines which this machine captured from them.

use std::path::PathBuf;

use turnrecord_core::Result;
use turnrecord_core::harness::Session;
use turnrecord_core::lineage::{Version, Versions};
use turnrecord_core::plan::restore::Held;

use super::local::LocalFile;
use crate::ops::presence::Presence;
use crate::snapshot::Snapshot;

/// The latest of this machine's own versions.
pub fn own_version<'v>(
    snapshot: &Snapshot<'_>,
    versions: &'v Versions,
) -> Result<Option<&'v Version>> {
    let policy = snapshot.tombstones()?.policy();
    let own = versions.all().iter().filter(|version| policy.owns(version.stream()));
    let is_current = |version: &Version| std::ptr::eq(version, versions.current());
    Ok(own.max_by_key(|version| (is_current(version), version.last_instant())))
}

/// If `file` has only the start of this machine's version: how many whole lines, and whether part
/// of another.
pub fn cut_after(
    snapshot: &Snapshot<'_>,
    local: &Presence,
    file: &LocalFile,
    versions: &Versions,
) -> Result<Option<(u64, bool)>> {
    if !local.may_be_cut(&file.0.session()) || file.0.is_compressed() {
        return Ok(None);
    }
    let Some(own) = own_version(snapshot, versions)? else { return Ok(None) };
    let (comparison, is_unfinished) = file.compare(own, snapshot.progress)?;
    let Held::Start(lines) = comparison.held else { return Ok(None) };
    Ok(Some((lines, is_unfinished)))
}

/// Whether every transcript of `session` is cut short. One that cannot be read counts as cut, so
/// that the attempt to mend it reports the cause.
pub fn is_cut(snapshot: &Snapshot<'_>, local: &Presence, session: &Session) -> bool {
    let is_whole = |path: &PathBuf| -> Result<bool> {
        let (Some(file), Some(versions)) =
            (LocalFile::at(session, path)?, snapshot.versions(session)?)
        else {
            return Ok(false);
        };
        Ok(cut_after(snapshot, local, &file, &versions)?.is_none())
    };
    local.may_be_cut(session)
        && !local.listed(session).iter().any(|path| is_whole(path) == Ok(true))
}
