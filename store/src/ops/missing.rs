//! Puts back all of this machine's sessions that their harnesses have deleted.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnrecord_core::harness::Session;
use turnrecord_core::{Code, Problem, Result, set_aside};

use super::ignore::ignored_sessions;
use super::restore::{Family, Giving, Purpose, is_cut};
use crate::fs::folder_of;
use crate::ops::presence::Presence;
use crate::progress::Progress;
use crate::snapshot::{self, Snapshot};
use crate::store::Store;

/// How to put back what the harnesses have deleted.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MissingOptions {
    /// Say what would be written, and write nothing.
    pub dry_run: bool,
}

/// What was put back.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct PutBack {
    /// The sessions of which some file was written.
    pub threads: Vec<String>,
    /// Those files.
    pub paths: Vec<String>,
    /// How many lines were left out because they are forgotten.
    pub forgotten: u64,
    /// What is worth knowing, though nothing is wrong.
    pub notes: Vec<String>,
    /// What could not be put back, or not whole.
    pub problems: Vec<Problem>,
}

pub fn restore_missing(
    store: &Store,
    options: &MissingOptions,
    progress: &Progress,
) -> Result<PutBack> {
    let ignored = ignored_sessions(store, progress)?;
    let purpose = Purpose::Missing { ignored: &ignored.threads, is_dry_run: options.dry_run };
    // What was written before a read starts again is still told.
    let mut report = PutBack::default();
    snapshot::read(store, progress, |snapshot| {
        let local = Presence::find(store)?;
        let heads = Vec::from_iter(lacking_files(snapshot, &local, &ignored.threads)?);
        progress.begin("restore", heads.len() as u64);
        let outcomes = progress.map(&heads, |thread| {
            let Some(head) = Session::from_thread(thread) else { return Ok(None) };
            let giving = Giving { snapshot, local: &local, purpose };
            match giving.give(&Family::of(snapshot, &head)?, None, None) {
                Err(error) if error.code() == Code::Forgotten => Ok(None),
                outcome => outcome.map(Some),
            }
        })?;
        report.problems = [ignored.problems.clone(), snapshot.all_problems()?].concat();
        let (mut interruption, mut not_in_files) = (Ok(()), BTreeMap::<_, u64>::new());
        for (thread, outcome) in heads.iter().zip(outcomes) {
            if outcome.as_ref().is_err_and(|error| error.code() == Code::UnsupportedVersion)
                && let Some(harness) =
                    Session::from_thread(thread).and_then(|it| it.harness.keyed())
            {
                *not_in_files.entry(harness.name).or_default() += 1;
                continue;
            }
            match set_aside(outcome, thread, &mut report.problems) {
                Ok(Some(Some(restored))) => {
                    report.threads.extend((!restored.paths.is_empty()).then_some(restored.thread));
                    report.paths.extend(restored.paths);
                    report.forgotten += restored.forgotten;
                    report
                        .notes
                        .extend(restored.notes.iter().map(|note| format!("{thread}: {note}")));
                    let kept = restored.set_aside.iter();
                    report
                        .notes
                        .extend(kept.map(|path| format!("{thread}: the old file is now {path}")));
                    report.problems.extend(restored.problems);
                }
                Ok(_) => {}
                Err(error) => interruption = Err(error),
            }
        }
        report.notes.extend(not_in_files.into_iter().map(|(name, count)| {
            format!(
                "{name}: {count} of its sessions cannot go back as files; use `turn-record resume` \
                 or `turn-record show --budget 4000` for each that you need"
            )
        }));
        interruption
    })?;
    for names in [&mut report.threads, &mut report.paths] {
        names.sort();
        names.dedup();
    }
    let mut seen = HashSet::new();
    report.problems.retain(|problem| seen.insert(problem.message.clone()));
    Ok(report)
}

/// The conversations that lack a transcript of this machine's, the end of one, or a file beside one.
fn lacking_files(
    snapshot: &Snapshot<'_>,
    local: &Presence,
    ignored: &BTreeSet<String>,
) -> Result<BTreeSet<String>> {
    let (policy, mut heads) = (snapshot.tombstones()?.policy(), BTreeSet::new());
    for (stream, journal) in &snapshot.index()?.manifest.journals {
        let Some(session) = journal.summary.session.as_deref().and_then(Session::from_thread)
        else {
            continue;
        };
        if !policy.owns(stream) || ignored.contains(&session.thread) {
            continue;
        }
        let is_there =
            |name: &str| local.copies(&session).any(|copy| folder_of(copy).join(name).exists());
        if !local.has(snapshot.store, &session)
            || is_cut(snapshot, local, &session)
            || !snapshot.files_of(&session)?.files.iter().all(|it| is_there(&it.path))
        {
            heads.insert(snapshot.families()?.top(&session.thread).to_owned());
        }
    }
    Ok(heads)
}
