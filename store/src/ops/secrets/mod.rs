//! Lists the credentials in a record, and closes a leak: capture, forget and compact in one call.

// Each module uses only those above it.
mod report;

mod survey;

use std::collections::{HashMap, HashSet};

use turnrecord_core::credentials::{self, KeyFinder, KeyTexts, mask};
use turnrecord_core::{Problem, Result, bail, error};

pub use self::report::{
    CredentialHolder, CredentialPlace, CredentialState, FoundCredential, Secrets, SecretsOptions,
};
use self::survey::{ID_DIGITS, Surveyed, survey};
use super::compact::compact;
use super::forget::{ForgetOptions, Selection, capture_first, forget_knowing};
use crate::progress::Progress;
use crate::snapshot;
use crate::store::Store;

/// A shorter prefix of an id is too easily a slip, and forgetting cannot be undone.
const MIN_ID_DIGITS: usize = 4;

pub(crate) fn secrets(
    store: &Store,
    options: &SecretsOptions,
    progress: &Progress,
) -> Result<Secrets> {
    check(options)?;
    store.layout.require_root()?;
    let mut report = Secrets::default();
    if options.forget && !options.dry_run {
        report.problems = capture_first(store, progress)?;
    }
    let Surveyed { found, keys, problems } =
        snapshot::read_without_index(store, progress, |now| {
            survey(now, &[], &KeyFinder::default())
        })?;
    report.problems.extend(problems);
    report.credentials = choose(found, options)?;
    if options.forget && !report.credentials.is_empty() {
        forget_and_erase(store, &mut report, &keys, options.dry_run, progress)?;
    }
    // Each step meets the same unreadable file.
    let mut seen = HashSet::new();
    report.problems.retain(|problem| seen.insert(problem.message.clone()));
    Ok(report)
}

/// No error here repeats what was given, which may be the credential itself.
fn check(options: &SecretsOptions) -> Result<()> {
    let is_id = |id: &String| {
        (MIN_ID_DIGITS..=ID_DIGITS).contains(&id.len()) && id.bytes().all(|c| c.is_ascii_hexdigit())
    };
    if !options.ids.iter().all(is_id) {
        bail!(
            InvalidArgument,
            "a credential's id is {MIN_ID_DIGITS} to {ID_DIGITS} hex digits, as `secrets` lists it"
        );
    }
    let kinds = credentials::kinds();
    if !options.kinds.iter().all(|kind| kinds.contains(kind.as_str())) {
        bail!(InvalidArgument, "unknown kind; the kinds are {}", Vec::from_iter(kinds).join(", "));
    }
    if options.dry_run && !options.forget {
        bail!(InvalidArgument, "a dry run is only for forgetting");
    }
    Ok(())
}

fn choose(
    mut found: Vec<FoundCredential>,
    options: &SecretsOptions,
) -> Result<Vec<FoundCredential>> {
    found.retain(|one| options.kinds.is_empty() || options.kinds.contains(&one.kind));
    let ids: Vec<_> = options.ids.iter().map(|id| id.to_ascii_lowercase()).collect();
    for id in &ids {
        match found.iter().filter(|one| one.id.starts_with(id)).count() {
            0 => bail!(NotFound, "no credential {id}"),
            1 => {}
            count => bail!(InvalidArgument, "{count} credentials have an id that starts with {id}"),
        }
    }
    found.retain(|one| ids.is_empty() || ids.iter().any(|id| one.id.starts_with(id)));
    Ok(found)
}

fn forget_and_erase(
    store: &Store,
    report: &mut Secrets,
    keys: &KeyTexts,
    dry_run: bool,
    progress: &Progress,
) -> Result<()> {
    let digests = Vec::from_iter(report.credentials.iter().map(|credential| credential.digest));
    let finder = keys.finder(&digests)?;
    let options = ForgetOptions { dry_run, ..Selection::Credentials(digests).into() };
    let mut forgotten = forget_knowing(store, &options, keys, progress)?;
    for thread in forgotten.turns.iter_mut().filter_map(|turn| turn.thread.as_mut()) {
        *thread = mask(thread).into();
    }
    report.problems.extend(forgotten.problems.clone());
    report.forgotten = Some(forgotten);
    if dry_run {
        return Ok(());
    }
    let compacted = compact(store, progress)?;
    report.problems.extend(compacted.problems.clone());
    report.compacted = Some(compacted);

    // Only another look can say that a credential has gone.
    let Surveyed { found: left, problems, .. } =
        snapshot::read_without_index(store, progress, |now| {
            survey(now, &report.credentials, &finder)
        })?;
    let mut left: HashMap<_, _> = left.into_iter().map(|one| (one.digest, one)).collect();
    for credential in &mut report.credentials {
        match left.remove(&credential.digest) {
            Some(remaining) => *credential = remaining,
            None if problems.is_empty() => credential.state = CredentialState::Erased,
            // It may still be in what could not be read.
            None => credential.state = CredentialState::Forgotten,
        }
        if credential.state == CredentialState::Exposed {
            let subject = format!("credential {}", credential.id);
            let error = error!(PartlyDone, "some places still hold it; forget their turns by id");
            report.problems.push(Problem::new(subject, &error));
        }
    }
    report.problems.extend(problems);
    Ok(())
}
