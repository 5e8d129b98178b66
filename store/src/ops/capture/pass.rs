//! One pass from start to end.

use turnrecord_core::trust::ignore::Ignore;
use turnrecord_core::{Code, Problem, Result, set_aside};

use super::beside::Beside;
use super::following::Following;
use super::logs::capture_logs;
use super::options::{CaptureOptions, Sources};
use super::report::Captured;
use super::scope::{Folders, Scope};
use super::transcripts::{Chooser, capture_transcripts};
use super::unmatched;
use crate::derived::cursors::Cursors;
use crate::derived::index::Index;
use crate::derived::passes::LastPass;
use crate::derived::screened::{RulesOf, Screened};
use crate::parallel::join;
use crate::progress::Progress;
use crate::snapshot::Snapshot;
use crate::sources::Discovery;
use crate::store::Store;
use crate::transaction::Transaction;

/// Runs one pass, and remembers how it went for `--status`.
pub fn run_pass(
    store: &Store,
    options: &CaptureOptions,
    folders: Folders<'_>,
    chooser: Option<Chooser<'_>>,
    progress: &Progress,
) -> Result<Captured> {
    let is_chosen_by_caller = chooser.is_some();
    let outcome = reconcile(store, options, folders, chooser, progress);
    match &outcome {
        Ok(report) => {
            let chosen = is_chosen_by_caller.then_some(report);
            let scope = Scope { settings: &store.settings, options, folders, chosen };
            Following::note(store, &scope, &report.owner);
            let mut last = LastPass { held: report.held.clone(), failed: report.failed.clone() };
            last.inherit(LastPass::load(&store.storage), |path| !scope.covers(path));
            last.save(&store.storage);
        }
        Err(error) if error.code() == Code::Cancelled => {}
        Err(error) => LastPass { held: Vec::new(), failed: vec![Problem::new("capture", error)] }
            .save(&store.storage),
    }
    outcome
}

fn reconcile(
    store: &Store,
    options: &CaptureOptions,
    folders: Folders<'_>,
    chooser: Option<Chooser<'_>>,
    progress: &Progress,
) -> Result<Captured> {
    let (storage, environment) = (&store.storage, store.settings.environment());
    // The rules are read under the lock, so that one which was added during the wait counts.
    let transaction = Transaction::begin_exclusive(store, progress)?;
    let ignore = match &options.ignore {
        Some(patterns) => environment.compile_ignore(patterns.clone())?,
        None => store.settings.ignore()?,
    };
    let owner = &transaction.writer()?.owner;
    let index = Index::of(storage);

    // These three are all the work of a pass with nothing new.
    let load_caches =
        || (Cursors::load(storage, owner), (!options.no_index).then(|| index.manifest()));
    let find = || match options.sources {
        Sources::AwLogs => Ok(Default::default()),
        Sources::All | Sources::Sessions => {
            find_transcripts(store, options, folders, &ignore, progress)
        }
    };
    let (snapshot, ((mut cursors, manifest), found)) =
        join(|| Snapshot::take(store, progress), || join(load_caches, find));
    let (snapshot, (mut found, notices)) = (snapshot?, found?);

    let mut report = Captured { notices, ..Captured::new(owner.clone()) };
    if matches!(folders, Folders::All) && options.sources != Sources::AwLogs {
        report.notices.extend(store.settings.notices_of_unknown_roots());
    }
    let pass = (&transaction, &snapshot);
    let mut files_seen = None;
    let capture = || {
        let unsettled = &capture_transcripts(pass, &mut found, chooser, &mut cursors, &mut report)?;
        let (transaction, snapshot) = pass;
        let beside = Beside { transaction, snapshot, found: &found, ignore: &ignore, unsettled };
        files_seen = beside.capture(&mut cursors, &mut report)?;
        if options.sources == Sources::Sessions {
            return Ok(());
        }
        let folder = options.log_folder(environment)?;
        capture_logs(pass, &folder, &ignore, &mut cursors, &mut report)
    };
    let captured = capture();
    report.notices.extend(transaction.take_notices());
    set_aside(snapshot.require_sound_tombstones(), "tombstones", &mut report.failed)?;

    // The disk flushes while the cores index. Cursors are saved once their lines are safe.
    let mut catalog = snapshot.catalog;
    let make_durable = || {
        transaction.sync()?;
        cursors.save(storage, owner);
        files_seen.iter().for_each(|seen| seen.save(storage, owner));
        Ok(())
    };
    let update_index = || {
        let Some(manifest) = manifest.filter(|_| captured.is_ok()) else { return Ok(Vec::new()) };
        storage.refresh_states(&mut catalog, transaction.appended_to())?;
        Ok([index.update(&catalog, manifest, progress)?.problems(), catalog.problems()].concat())
    };
    let (durable, damaged) = join(make_durable, update_index);
    captured.and(durable)?;
    report.damaged = set_aside(damaged, "index", &mut report.failed)?.unwrap_or_default();
    Ok(report)
}

/// The transcripts in `folders`, and a notice for each changed rule that matches nothing.
fn find_transcripts(
    store: &Store,
    options: &CaptureOptions,
    folders: Folders<'_>,
    ignore: &Ignore,
    progress: &Progress,
) -> Result<(Discovery, Vec<String>)> {
    let rules = if options.ignore.is_some() { RulesOf::Caller } else { RulesOf::File };
    let mut screened = Screened::load(&store.storage, rules);
    let found = folders.find_transcripts(&store.settings, ignore, &mut screened, progress)?;
    if ignore.is_empty() {
        screened.remove();
        return Ok((found, Vec::new()));
    }
    let notices = match folders {
        // A rule may well match something in another folder.
        Folders::Only(_) => Vec::new(),
        Folders::All | Folders::AllOfHook(_) => {
            unmatched::review(store, options, ignore, &found.matched, &mut screened)
        }
    };
    screened.save();
    Ok((found, notices))
}
