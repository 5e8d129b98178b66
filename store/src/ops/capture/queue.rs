//! One pass at a time. A hook that finds a pass running leaves a request and returns, so hooks
//! never pile up.

use std::path::PathBuf;

use turnrecord_core::{Digest, Result};

use super::{CaptureOptions, Captured};
use crate::Progress;
use crate::derived::cache;
use crate::fs::{DRAFT_PREFIX, files_in, remove_file};
use crate::storage::lock::FolderLock;
use crate::store::Store;

/// Runs `pass` once no other is running, and then any that hooks asked for meanwhile.
pub(crate) fn run_queued<T>(
    store: &Store,
    progress: &Progress,
    pass: impl FnOnce() -> Result<T>,
) -> Result<T> {
    // Without `index/` only requests are lost: the root's lock still keeps passes apart.
    let turn = FolderLock::wait(&store.layout.requests_folder(), progress).ok();
    progress.check()?;
    let outcome = pass();
    drop(turn);
    // Their failures are theirs, and `--status` shows them.
    let _ = crate::ops::capture::queue::serve_requests(&store, progress);
    outcome
}

/// Asks for a pass, and runs it unless another process is running one. Returns the report of
/// the last pass run here, if any.
pub fn request_capture(
    store: &Store,
    options: &CaptureOptions,
    progress: &Progress,
) -> Result<Option<Captured>> {
    // The request carries its roots, since the process that serves it has another environment.
    let roots =
        options.roots.clone().map_or_else(|| store.settings.environment.transcript_roots(), Ok)?;
    let request = CaptureOptions { roots: Some(roots), ..options.clone() };
    // Equal requests share a name, so any number of them costs one pass.
    let name = Digest::of(format!("{request:?}").as_bytes()).to_string();
    cache::save(&store.layout.requests_folder().join(name), &request)?;
    crate::ops::capture::queue::serve_requests(&store, progress)
}

fn pending_requests(store: &Store) -> Result<Vec<PathBuf>> {
    let mut files = files_in(&store.layout.requests_folder())?;
    files.retain(|file| {
        !file.file_name().unwrap_or_default().to_string_lossy().starts_with(DRAFT_PREFIX)
    });
    Ok(files)
}

fn serve_requests(store: &Store, progress: &Progress) -> Result<Option<Captured>> {
    let mut outcome = Ok(None);
    // Requests are looked for after the lock is let go, so that none falls between two holders.
    while !crate::ops::capture::queue::pending_requests(&store)?.is_empty()
        && let Some(_turn) = FolderLock::try_take(&store.layout.requests_folder())?
    {
        for path in crate::ops::capture::queue::pending_requests(&store)? {
            progress.check()?;
            let request = cache::load::<CaptureOptions>(&path).unwrap_or_default();
            remove_file(&path)?;
            outcome =
                crate::ops::capture::pass(&store, &request, &mut |_| Ok(true), progress).map(Some);
        }
    }
    outcome
}
