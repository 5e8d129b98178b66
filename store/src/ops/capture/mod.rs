//! Capture: one pass that reconciles transcripts and aw logs with the record. Hooks and the
//! watcher only decide when to run it.

pub mod home;
pub mod logs;
pub mod queue;
pub mod report;
pub mod session;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

pub use home::{HomeCapture, HomeSession, HomeStatus, Span, Unattributed};
pub use report::{Captured, LogCounts, SourceCounts};
use serde::{Deserialize, Serialize};
use turnrecord_core::trust::tombstone::Tombstones;
use turnrecord_core::{Problem, Result, set_aside};

use crate::Progress;
use crate::config::Writer;
use crate::derived::cursors::{Cursor, Cursors, State};
use crate::fs::Unsynced;
use crate::parallel::{join, parallel_map};
use crate::sources::discover::Discovery;
pub(crate) use crate::sources::discover::{TranscriptFile, discover};
pub use crate::sources::discover::{TranscriptRoot, list_transcripts};
pub(crate) use crate::sources::transcript::Transcript;
use crate::storage::catalog::Catalog;
use crate::storage::lock::FolderLock;
use crate::store::Store;

/// What a pass reads. The default is everything, from the usual places, and then the index.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CaptureOptions {
    pub sessions_only: bool,
    pub aw_only: bool,
    pub no_index: bool,
    /// Folders of transcripts, in place of the harnesses' own.
    pub roots: Option<Vec<TranscriptRoot>>,
    /// In place of `~/.config/aw/logs`.
    pub comm_log_dir: Option<PathBuf>,
    /// Patterns, in place of `<root>/ignore`.
    pub ignore: Option<Vec<String>>,
}

/// Picks the transcripts that a pass captures.
type Wanted<'w> = &'w mut dyn FnMut(&TranscriptFile) -> Result<bool>;

/// What all the work of one pass shares.
struct Pass<'p> {
    record: &'p Store,
    writer: Writer,
    catalog: Catalog,
    /// Read only once something is to be appended.
    tombstones: OnceLock<Result<Tombstones>>,
    unsynced: Unsynced,
    progress: &'p Progress,
    _exclusive: FolderLock,
}

/// Runs one pass, after any that is running. A file that fails is named and the rest captured.
pub fn capture(store: &Store, options: &CaptureOptions, progress: &Progress) -> Result<Captured> {
    crate::ops::capture::queue::run_queued(&store, progress, || {
        crate::ops::capture::pass(&store, options, &mut |_| Ok(true), progress)
    })
}

/// One pass over the transcripts that `wanted` picks, remembered for `--status`.
fn pass(
    store: &Store,
    options: &CaptureOptions,
    wanted: Wanted<'_>,
    progress: &Progress,
) -> Result<Captured> {
    let outcome = crate::ops::capture::reconcile(&store, options, wanted, progress);
    crate::ops::status::remember_pass(&store, &outcome);
    outcome
}

fn reconcile(
    store: &Store,
    options: &CaptureOptions,
    wanted: Wanted<'_>,
    progress: &Progress,
) -> Result<Captured> {
    let environment = &store.settings.environment;
    let ignore = options
        .ignore
        .clone()
        .map_or_else(|| store.settings.ignore(), |patterns| environment.compile_ignore(patterns))?;
    let exclusive = store.storage.lock_root(progress)?;
    let begin = || Pass::begin(store, exclusive, progress);
    let find = || {
        let roots = if options.aw_only { Some(Vec::new()) } else { options.roots.clone() };
        discover(environment, &roots.map_or_else(|| environment.transcript_roots(), Ok)?, &ignore)
    };
    let owner = store.settings.owner()?;
    let caches = || {
        (
            Cursors::load(&store.derived, &owner),
            (!options.no_index).then(|| store.derived.committed_index()),
        )
    };
    // These three are all the work of a pass with nothing new.
    let (pass, ((mut cursors, manifest), found)) = join(begin, || join(caches, find));
    let (mut pass, found) = (pass?, found?);

    let mut report = Captured::new(pass.writer.owner.clone());
    let mut outcome = pass.capture_sessions(found, wanted, &mut cursors, &mut report);
    if outcome.is_ok() && !options.sessions_only {
        let folder = options.comm_log_dir.clone().map_or_else(|| environment.comm_log_folder(), Ok);
        outcome = folder
            .and_then(|folder| pass.capture_logs(&folder, &ignore, &mut cursors, &mut report));
    }
    store.storage.refresh_states(&mut pass.catalog, pass.unsynced.streams())?;
    // The disk flushes while the cores index. Cursors are saved once their lines are safe.
    let settle = || pass.unsynced.sync().map(|()| cursors.save());
    let index = || {
        manifest
            .filter(|_| outcome.is_ok())
            .map(|manifest| store.derived.index_catalog(&pass.catalog, manifest, progress))
    };
    let (settled, indexed) = join(settle, index);
    settled.and(outcome)?;
    report.damaged =
        set_aside(indexed.transpose(), "index", &mut report.failed)?.flatten().unwrap_or_default();
    Ok(report)
}

impl<'p> Pass<'p> {
    fn begin(record: &'p Store, exclusive: FolderLock, progress: &'p Progress) -> Result<Self> {
        let (writer, catalog) = (record.settings.writer()?, record.storage.catalog()?);
        let (tombstones, unsynced) = Default::default();
        Ok(Self { record, writer, catalog, tombstones, unsynced, progress, _exclusive: exclusive })
    }

    fn tombstones(&self) -> Result<&Tombstones> {
        let load = || {
            Ok(self
                .record
                .derived
                .ledger(&self.catalog, self.progress)?
                .into_tombstones(self.record.settings.authority()?))
        };
        self.tombstones.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    fn capture_sessions(
        &self,
        found: Discovery,
        wanted: Wanted<'_>,
        cursors: &mut Cursors,
        report: &mut Captured,
    ) -> Result<()> {
        report.failed.extend(found.problems);
        found.ignored.into_iter().for_each(|source| report.count_ignored(source));
        cursors.forget_transcripts_gone_from(&found.roots, &found.files);

        // Files that share a session go to one worker, in order, so that revisions are numbered
        // the same on every run. Case is folded as some file systems fold it.
        let mut changed = BTreeMap::<String, Vec<(&TranscriptFile, Option<Cursor>)>>::new();
        for file in &found.files {
            if set_aside(wanted(file), file.path.display(), &mut report.failed)? != Some(true) {
                continue;
            }
            match cursors.transcripts.get(&*file.key()) {
                Some(cursor) if cursor.is_current(file, &self.catalog) => {
                    report.count(file, cursor, 0)
                }
                cursor => {
                    let session = file.session().stream_source.to_lowercase();
                    changed.entry(session).or_default().push((file, cursor.cloned()));
                }
            }
        }
        let mut sessions: Vec<_> = changed.into_values().collect();
        let bytes = |files: &[(&TranscriptFile, _)]| {
            files.iter().map(|(file, _)| file.state.length()).sum::<u64>()
        };
        sessions.sort_by_key(|files| std::cmp::Reverse(bytes(files)));
        self.progress.begin("capture", sessions.iter().map(|files| bytes(files)).sum());
        let outcomes = parallel_map(&sessions, |files| self.capture_session(files));

        let mut cancelled = Ok(());
        for ((file, _), (appended, cursor)) in
            sessions.iter().flatten().zip(outcomes.into_iter().flatten())
        {
            cursors.remove_transcript(&file.key());
            match set_aside(cursor, file.path.display(), &mut report.failed) {
                Ok(Some(cursor)) => {
                    report.count(file, &cursor, appended);
                    cursors.transcripts.insert(file.key().into_owned(), cursor);
                }
                Ok(None) => report.count(
                    file,
                    &Cursor { file: file.state, state: State::Failed, waits: false },
                    appended,
                ),
                Err(error) => cancelled = Err(error),
            }
        }
        report.failed.sort_by(|a: &Problem, b| a.subject.cmp(&b.subject));
        cancelled
    }
}
