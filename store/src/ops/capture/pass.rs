//! One pass from start to end.

use turnrecord_core::trust::ignore::{Ignore, Matches};
use turnrecord_core::{Code, Owner, Problem, Result, set_aside};

use super::beside::Beside;
use super::following::Following;
use super::keyed::KeyedPass;
use super::logs::capture_logs;
use super::options::{CaptureOptions, Sources};
use super::quick::{self, QuickPass};
use super::report::Captured;
use super::scope::{Folders, Scope};
use super::transcripts::{Chooser, capture_transcripts};
use super::unmatched;
use crate::derived::baseline::Baseline;
use crate::derived::cursors::Cursors;
use crate::derived::index::Index;
use crate::derived::keyed_cursors::{KeyedCursors, SessionCursor};
use crate::derived::passes::LastPass;
use crate::derived::screened::{RulesOf, Screened};
use crate::parallel::join;
use crate::progress::Progress;
use crate::snapshot::Snapshot;
use crate::sources::keyed::Survey;
use crate::sources::{Discovery, TranscriptRoot, TranscriptRoots};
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
    let mut named = None;
    // The rules are read under the lock, so that one which was added during the wait counts.
    let outcome = Transaction::begin_exclusive(store, progress).and_then(|transaction| {
        // Whatever keeps a quick pass from starting, the full one meets too, and reports.
        match QuickPass::prepare(&transaction, options, folders) {
            Ok(Some(quick)) if !is_chosen_by_caller => {
                let (found, report) = quick.run()?;
                named = Some(found);
                Ok(report)
            }
            _ => reconcile(&transaction, options, folders, chooser),
        }
    });
    match &outcome {
        Ok(report) => {
            let chosen = is_chosen_by_caller.then_some(report);
            let scope = Scope {
                settings: &store.settings,
                options,
                folders,
                chosen,
                named: named.as_ref(),
            };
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
    transaction: &Transaction<'_>,
    options: &CaptureOptions,
    folders: Folders<'_>,
    chooser: Option<Chooser<'_>>,
) -> Result<Captured> {
    let (store, progress) = (transaction.store, transaction.progress);
    let (storage, environment) = (&store.storage, store.settings.environment());
    let is_usual = chooser.is_none() && quick::is_usual(options, folders);
    let ignore = match &options.ignore {
        Some(patterns) => environment.compile_ignore(patterns.clone())?,
        None => store.settings.ignore()?,
    };
    let owner = &transaction.writer()?.owner;
    let index = Index::of(storage);

    // These three are all the work of a pass with nothing new.
    let load_caches =
        || (Cursors::load(storage, owner), (!options.no_index).then(|| index.manifest()));
    let TranscriptRoots { roots, problems } = match options.sources {
        Sources::AwLogs => TranscriptRoots::default(),
        Sources::All | Sources::Sessions => folders.roots(&store.settings)?,
    };
    let find = || {
        if options.sources == Sources::AwLogs {
            return Ok((Discovery::default(), None));
        }
        let rules = if options.ignore.is_some() { RulesOf::Caller } else { RulesOf::File };
        let mut screened = Screened::load(storage, rules);
        let places = (&store.settings, &roots[..]);
        let found = folders.find_transcripts(places, &ignore, &mut screened, progress);
        found.map(|found| (found, Some(screened)))
    };
    let (snapshot, ((mut cursors, manifest), found)) =
        join(|| Snapshot::take(store, progress), || join(load_caches, find));
    let (snapshot, (mut found, screened)) = (snapshot?, found?);
    found.problems.extend(problems);
    let mut survey = survey_keyed(&snapshot, owner, &roots, &ignore)?;

    let mut report = Captured::new(owner.clone());
    if matches!(folders, Folders::All) && options.sources != Sources::AwLogs {
        report.notices.extend(store.settings.notices_of_unknown_roots());
    }
    let pass = (transaction, &snapshot);
    let mut files_seen = None;
    let capture = || {
        let may_begin = chooser.is_none();
        let unsettled = &capture_transcripts(pass, &mut found, chooser, &mut cursors, &mut report)?;
        let (transaction, snapshot) = pass;
        let beside = Beside { transaction, snapshot, found: &found, ignore: &ignore, unsettled };
        files_seen = beside.capture(&mut cursors, &mut report)?;
        if let Some(survey) = &mut survey {
            let is_patient = !options.is_impatient;
            let keyed = KeyedPass { transaction, snapshot, ignore: &ignore, may_begin, is_patient };
            keyed.capture(survey, &mut report)?;
            found.matched.extend(&survey.matched);
        }
        if let Some(screened) = screened {
            let notices =
                review_rules(store, (options, folders), &ignore, &found.matched, screened);
            report.notices.splice(..0, notices);
        }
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
    let is_large = catalog.journals.len().max(found.files.len()) >= quick::FEWEST_JOURNALS;
    let make_durable = move || {
        drop(found);
        transaction.sync()?;
        cursors.save(storage, owner);
        // If that fails, the next pass reads those sources again.
        let _ = survey.as_ref().map(|survey| survey.cursors.save(storage, owner));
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
    if is_usual && is_large {
        // Without it, the next pass is a full one too.
        let _ = Baseline::renew(storage, &catalog, progress);
    }
    Ok(report)
}

/// The sessions under `roots` that are kept by key, if there is a folder for any.
fn survey_keyed(
    snapshot: &Snapshot<'_>,
    owner: &Owner,
    roots: &[TranscriptRoot],
    ignore: &Ignore,
) -> Result<Option<Survey>> {
    if !roots.iter().any(TranscriptRoot::is_keyed) {
        return Ok(None);
    }
    let (store, journals) = (snapshot.store, &snapshot.catalog.journals);
    let is_stale = |session: &SessionCursor| {
        session.stored.as_ref().is_some_and(|it| journals.get(&it.stream) != Some(&it.journal))
    };
    let cursors = KeyedCursors::load(&store.storage, owner);
    Survey::take((store.settings.environment(), roots), ignore, cursors, is_stale).map(Some)
}

/// Saves what is known of the rules, and gives a notice for each changed one that matches nothing.
fn review_rules(
    store: &Store,
    (options, folders): (&CaptureOptions, Folders<'_>),
    ignore: &Ignore,
    matched: &Matches,
    mut screened: Screened,
) -> Vec<String> {
    if ignore.is_empty() {
        screened.remove();
        return Vec::new();
    }
    let notices = match folders {
        // A rule may well match something in another folder.
        Folders::Only(_) => Vec::new(),
        Folders::All | Folders::AllOfHook(_) => {
            unmatched::review(store, options, ignore, matched, &mut screened)
        }
    };
    screened.save();
    notices
}
