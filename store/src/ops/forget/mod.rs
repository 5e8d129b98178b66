//! Writes the tombstones that hide turns on every replica.
//!
//! A forget first captures what is new in the files that the record follows. One of the selections
//! then has a [`Chooser`] go through the journals and stray copies, and the claims against what it
//! found are written. Last, the harnesses' own files are searched for what is left in them.

// Each module uses only those above it.
mod request;

mod lost;

mod report;

mod scanning;

mod chosen;

mod chooser;

mod files;
mod ids;
mod matching;
mod projects;
mod threads;

mod filters;

mod followed;

mod leftovers;

mod latecomers;

use turnrecord_core::credentials::KeyTexts;
use turnrecord_core::plan::forget::Reason;
use turnrecord_core::trust::{Claim, Secret};
use turnrecord_core::{Result, bail};

use self::chooser::{Choice, Chooser};
use self::followed::Followed;
pub(crate) use self::followed::capture_first;
pub(crate) use self::latecomers::{against_earlier_copies, forget_latecomers};
use self::leftovers::Leftovers;
pub use self::lost::LostLines;
pub use self::report::{Forgotten, ForgottenTurn};
pub use self::request::{ForgetFilters, ForgetOptions, Selection};
use super::seal::accept_broken_seals;
use crate::config::Writer;
use crate::progress::Progress;
use crate::snapshot;
use crate::store::Store;
use crate::transaction::Transaction;

/// A request that has been checked.
struct Request<'r> {
    options: &'r ForgetOptions,
    secret: Option<Secret>,
    reason: Option<Reason>,
}

impl<'r> Request<'r> {
    fn check(options: &'r ForgetOptions, keys: &KeyTexts) -> Result<Self> {
        let secret = match &options.selection {
            Selection::Matching(text) => Some(Secret::new(text)?),
            Selection::Credentials(digests) => {
                Some(Secret::of_credentials(digests.clone()).knowing(keys)?)
            }
            Selection::Filtered(filters) => filters.check().map(|()| None)?,
            Selection::Ids(ids) if ids.is_empty() => bail!(InvalidArgument, "give at least one id"),
            Selection::Ids(_) | Selection::Thread(_) | Selection::Lost => None,
        };
        let reason = options.reason.as_deref().map(|text| Reason::new(text, secret.as_ref()));
        let mut request = Self { options, reason: reason.transpose()?, secret };
        // Anyone could otherwise stop a server's expiry, by sending it the reason that it gives.
        if request.is_expiry() {
            request.reason = None;
        }
        Ok(request)
    }

    fn is_expiry(&self) -> bool {
        matches!(&self.options.selection, Selection::Filtered(it) if it.before.is_some())
    }

    /// Whether it is right that nothing is found: nothing is old enough, or it has been erased.
    fn may_find_nothing(&self) -> bool {
        self.is_expiry()
            || matches!(self.options.selection, Selection::Ids(_) | Selection::Thread(_))
    }

    /// What it reaches, and the tombstones for that which this machine has not yet written.
    fn choose(
        &self,
        store: &Store,
        writer: &Writer,
        progress: &Progress,
    ) -> Result<(Choice, Vec<Claim>)> {
        snapshot::read(store, progress, |snapshot| {
            let mut chooser = Chooser::new(snapshot, writer, self.reason.as_ref())?;
            match (&self.options.selection, &self.secret) {
                (_, Some(secret)) => matching::choose(&mut chooser, secret)?,
                (Selection::Ids(ids), _) => ids::choose(&mut chooser, ids)?,
                (Selection::Thread(thread), _) => threads::choose(&mut chooser, thread)?,
                (Selection::Filtered(filters), _) => filters::choose(&mut chooser, filters)?,
                (Selection::Lost, _) => {
                    (chooser.choice.lost, chooser.choice.other_claims) =
                        lost::accept_losses(snapshot, writer)?;
                }
                (Selection::Matching(_) | Selection::Credentials(_), None) => {}
            }
            files::choose_with_lines(&mut chooser)?;
            chooser.finish()
        })
    }
}

pub(crate) fn forget(
    store: &Store,
    options: &ForgetOptions,
    progress: &Progress,
) -> Result<Forgotten> {
    forget_knowing(store, options, &KeyTexts::default(), progress)
}

/// As [`forget`]. Those of the chosen credentials that are among `keys` are found within any word.
pub(crate) fn forget_knowing(
    store: &Store,
    options: &ForgetOptions,
    keys: &KeyTexts,
    progress: &Progress,
) -> Result<Forgotten> {
    let request = Request::check(options, keys)?;
    store.layout.require_root()?;
    let (mut problems, mut captured) = (Vec::new(), None);
    let followed = Followed::of(store, &mut problems)?;
    let mut broken_seals = Vec::new();
    if matches!(options.selection, Selection::Lost) {
        broken_seals = accept_broken_seals(store, options.dry_run, progress, &mut problems)?;
    }
    let (choice, tombstones) = if options.dry_run {
        let (choice, claims) = request.choose(store, &store.settings.writer()?, progress)?;
        (choice, claims.len())
    } else {
        if !matches!(options.selection, Selection::Lost) {
            captured = followed.capture(store, progress, &mut problems)?;
        }
        let transaction = Transaction::begin_exclusive(store, progress)?;
        let (choice, claims) = request.choose(store, transaction.writer()?, progress)?;
        progress.begin("forget", claims.len() as u64);
        transaction.write_tombstones(&claims, options.reason.as_deref())?;
        (choice, claims.len())
    };
    let mut awaiting = Vec::new();
    if !options.dry_run {
        // This also saves the new claims in their cache, from which whoever is appending learns of them.
        awaiting = snapshot::read_without_index(store, progress, |now| now.awaiting_erasure())?;
    }

    let mut leftovers = Leftovers { store, followed: &followed, progress, problems: &mut problems };
    let source_files = match &request.secret {
        Some(secret) => {
            // A credential is left out whenever its line comes.
            if let Some(captured) = captured.as_ref().filter(|_| choice.credentials.is_empty()) {
                leftovers.check_held_back(captured, secret)?;
            }
            leftovers.of_secret(secret, &choice)?
        }
        None => leftovers.of_turns(&choice)?,
    };

    let mut notices = captured.map(|captured| captured.notices).unwrap_or_default();
    notices.extend(choice.notices());
    let mut all_problems = choice.problems;
    for problem in problems {
        if !all_problems.contains(&problem) {
            all_problems.push(problem);
        }
    }
    let is_empty = choice.list.is_empty()
        && choice.objects.is_empty()
        && choice.fragments.is_empty()
        && choice.lost.is_empty()
        && broken_seals.is_empty();
    Ok(Forgotten {
        turns: choice.list,
        already_forgotten: choice.already_forgotten.len(),
        threads: choice.threads.into_iter().collect(),
        objects: choice.objects.into_iter().collect(),
        damaged_lines: choice.fragments.len(),
        credentials: choice.credentials.len(),
        lost: choice.lost,
        broken_seals,
        awaiting,
        tombstones,
        dry_run: options.dry_run,
        source_files: source_files.iter().map(|path| path.display().to_string()).collect(),
        notices,
        problems: all_problems,
        is_miss: is_empty && !request.may_find_nothing(),
    })
}
