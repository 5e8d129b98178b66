//! A pass over only the sessions that a hook or the watcher has named. Its cost does not depend on
//! how many others there are.
//!
//! It captures them as a full pass would, and leaves the rest, and indexing, to the next full pass.
//! Whenever it cannot be sure to do just the same, it declines, and a full pass runs instead.

use turnrecord_core::lineage::named_for;
use turnrecord_core::{Result, set_aside};

use super::beside::Beside;
use super::options::{CaptureOptions, Sources};
use super::report::Captured;
use super::scope::Folders;
use super::transcripts::capture_transcripts;
use crate::derived::baseline::Baseline;
use crate::derived::cursors::Cursors;
use crate::derived::screened::{RulesOf, Screened};
use crate::snapshot::Snapshot;
use crate::sources::{Discovery, TranscriptFile, discover_some};
use crate::transaction::Transaction;

/// With fewer journals a full pass takes hardly longer, so it is always run.
pub const FEWEST_JOURNALS: usize = 200;

/// A transcript whose cursor is not among the recent ones is compared with its stream. Past this
/// size a full pass is quicker, since that has every cursor.
const LONGEST_COMPARED: u64 = 4 << 20;

/// Whether a pass with these options is one that later quick passes may stand in for.
pub fn is_usual(options: &CaptureOptions, folders: Folders<'_>) -> bool {
    options.ignore.is_none()
        && options.sources != Sources::AwLogs
        && !matches!(folders, Folders::Only(_))
}

/// The sessions that have changed, with all that it takes to capture them.
pub struct QuickPass<'p> {
    transaction: &'p Transaction<'p>,
    snapshot: Snapshot<'p>,
    found: Discovery,
    cursors: Cursors,
}

impl<'p> QuickPass<'p> {
    /// The pass for `options.changed`, unless a full one is needed. Nothing is written yet.
    pub fn prepare(
        transaction: &'p Transaction<'p>,
        options: &CaptureOptions,
        folders: Folders<'_>,
    ) -> Result<Option<Self>> {
        let (store, progress) = (transaction.store, transaction.progress);
        if options.changed.is_empty() || !is_usual(options, folders) {
            return Ok(None);
        }
        let Some(baseline) = Baseline::recent(&store.storage) else { return Ok(None) };
        let (ignore, roots) = (store.settings.ignore()?, folders.roots(&store.settings)?.roots);
        let screened = Screened::load(&store.storage, RulesOf::File);
        let (places, rules) =
            ((&roots[..], &options.changed[..]), (&ignore, screened.latest.verdict.as_ref()));
        let found = discover_some(store.settings.environment(), places, rules, progress)?;
        let Some(found) = found.filter(|found| found.problems.is_empty()) else { return Ok(None) };

        let sessions = Vec::from_iter(found.files.iter().map(TranscriptFile::session));
        let Some(known) = baseline.for_sessions(&store.storage, &sessions)? else {
            return Ok(None);
        };
        let snapshot = Snapshot::of_some_journals(store, known, progress);
        let owner = &transaction.writer()?.owner;
        let cursors = Cursors::load_recent(&store.storage, owner);
        let is_known = |file: &TranscriptFile| {
            named_for(&snapshot.catalog.journals, &file.session()).iter().any(|it| owner.owns(it))
                && (file.state.length() <= LONGEST_COMPARED
                    || cursors.transcripts.contains_key(&*file.key()))
        };
        Ok(found.files.iter().all(is_known).then_some(Self {
            transaction,
            snapshot,
            found,
            cursors,
        }))
    }

    /// Captures the sessions. It returns what it looked at, and its report.
    pub fn run(self) -> Result<(Discovery, Captured)> {
        let Self { transaction, ref snapshot, mut found, mut cursors } = self;
        let (storage, owner) = (transaction.storage(), &transaction.writer()?.owner);
        let (mut report, ignore) =
            (Captured::new(owner.clone()), transaction.store.settings.ignore()?);
        let mut capture = || {
            let pass = (transaction, snapshot);
            let unsettled =
                &capture_transcripts(pass, &mut found, None, &mut cursors, &mut report)?;
            let beside =
                Beside { transaction, snapshot, found: &found, ignore: &ignore, unsettled };
            beside.capture(&mut cursors, &mut report)
        };
        let files_seen = capture();
        report.notices.extend(transaction.take_notices());
        set_aside(snapshot.require_sound_tombstones(), "tombstones", &mut report.failed)?;
        transaction.sync()?;
        if cursors.is_changed {
            // If that fails, the next pass compares again.
            let _ = cursors.write_recent(storage, owner);
        }
        files_seen?.iter().for_each(|seen| seen.save(storage, owner));
        Ok((found, report))
    }
}
