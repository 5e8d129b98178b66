//! What has to happen to each transcript of a conversation, given what its harness has.

use std::collections::BTreeSet;
use std::path::PathBuf;

use turnrecord_core::lineage::{Version, Versions};
use turnrecord_core::plan::restore::{Held, check_trust};
use turnrecord_core::{Problem, Result, bail, error};

use super::local::LocalFile;
use super::members::{Member, Part};
use super::placement::Placement;
use super::recorded::Recorded;
use super::transcript::Restored;
use super::writing::in_use;
use crate::ops::presence::Presence;
use crate::snapshot::Snapshot;

/// Why a conversation is given back.
#[derive(Clone, Copy)]
pub enum Purpose<'p> {
    /// The user asked for these very lines, whoever wrote them.
    Restore,
    /// An agent is about to act on it. A transcript that went another way is set aside.
    Resume,
    /// Its harness deleted some of it. What is still there stays as it is.
    Missing { ignored: &'p BTreeSet<String>, is_dry_run: bool },
}

pub struct Giving<'g> {
    pub snapshot: &'g Snapshot<'g>,
    pub local: &'g Presence,
    pub purpose: Purpose<'g>,
}

/// What happens to one transcript.
pub enum Step {
    Keep,
    Create,
    /// Append to the harness's file, which has so many lines.
    Extend(LocalFile, u64),
    /// Set the harness's file aside, and create it anew.
    Displace(LocalFile),
}

pub struct Planned<'p> {
    pub member: &'p Member,
    pub version: &'p Version,
    pub start: Recorded,
    pub path: PathBuf,
    pub step: Step,
}

impl Giving<'_> {
    /// The current version. What a harness deleted is this machine's own, if that one is not trusted.
    pub(super) fn usual_version<'v>(&self, versions: &'v Versions) -> Result<&'v Version> {
        let (current, policy) = (versions.current(), self.snapshot.tombstones()?.policy());
        if matches!(self.purpose, Purpose::Missing { .. })
            && check_trust(self.snapshot, versions, current)?.is_some()
        {
            let own = versions.all().iter().filter(|version| policy.owns(version.stream()));
            return Ok(own.max_by_key(|version| version.last_instant()).unwrap_or(current));
        }
        Ok(current)
    }

    /// What to do for `member`, whose version is `chosen`. `None` if it is left out.
    pub(super) fn plan<'p>(
        &self,
        member: &'p Member,
        chosen: Option<(&Versions, &'p Version)>,
        placement: &Placement<'_>,
        report: &mut Restored,
    ) -> Result<Option<Planned<'p>>> {
        let (snapshot, session) = (self.snapshot, &member.session);
        if matches!(self.purpose, Purpose::Missing { ignored, .. } if ignored.contains(&session.thread))
        {
            return Ok(None);
        }
        let chosen = chosen.inspect(|(_, version)| report.add_problems(version.problems.clone()));
        let Some((versions, version)) =
            chosen.filter(|(_, it)| it.visible_lines().next().is_some())
        else {
            if member.part == Part::Needed && self.local.listed(session).is_empty() {
                let gone = error!(
                    NotFound,
                    "{} builds on it, and the record has none of it", report.thread
                );
                report.problems.push(Problem::new(&session.thread, &gone));
            }
            return Ok(None);
        };
        if !matches!(self.purpose, Purpose::Restore)
            && let Some(refusal) = check_trust(snapshot, versions, version)?
        {
            if member.part != Part::Beside {
                let Some((own, _)) = versions.continued_from() else { return Err(refusal) };
                bail!(
                    Refused,
                    "{refusal}, or go on without its lines, with --stream {}",
                    own.stream()
                );
            }
            report.notes.push(format!("left out {}: {refusal}", session.thread));
            return Ok(None);
        }
        let start = Recorded::of_start(snapshot, session, version)?;
        let (path, found) = placement.find(session, &member.conversation, &start.begun)?;
        let (path, step) = match (found, self.purpose, self.local.copies(session).next()) {
            (Some(file), Purpose::Missing { .. }, _) => (file.path().to_owned(), Step::Keep),
            (None, Purpose::Missing { .. }, Some(copy)) => (copy.clone(), Step::Keep),
            (Some(file), ..) => self.step_for(file, member, (versions, version), report)?,
            (None, ..) => (path, Step::Create),
        };
        Ok(Some(Planned { member, version, start, path, step }))
    }

    /// What to do where the harness has `file`, and the path that the transcript then has.
    fn step_for(
        &self,
        file: LocalFile,
        member: &Member,
        (versions, version): (&Versions, &Version),
        report: &mut Restored,
    ) -> Result<(PathBuf, Step)> {
        let (comparison, is_unfinished) = file.compare(version, self.snapshot.progress)?;
        let (path, stream) = (file.path().to_owned(), version.stream());
        let (shown, is_compressed) = (path.display().to_string(), file.0.is_compressed());
        let plain = if is_compressed { path.with_extension("") } else { path.clone() };
        let mut keeping = |path, step| {
            if comparison.forgotten > 0 {
                report.notes.push(format!(
                    "{shown} still has lines that were forgotten, and the agent will see them; \
                     delete it and run this again to go on without them"
                ));
            }
            Ok((path, step))
        };
        let number = match comparison.held {
            Held::All => return keeping(path, Step::Keep),
            Held::More => {
                let kept = keeping(path, Step::Keep);
                report.notes.push(format!(
                    "{shown} goes on after the end of {stream}, and is left as it is"
                ));
                return kept;
            }
            Held::Start(_) if is_unfinished => return Err(in_use(&path)),
            // A harness that has both reads the plain one.
            Held::Start(_) if is_compressed => return Ok((plain, Step::Create)),
            Held::Start(lines) => return keeping(path, Step::Extend(file, lines)),
            Held::OtherLine(number) => number,
        };
        let differs = format!("{shown} differs from {stream} at line {number}");
        if member.part != Part::Live {
            report.notes.push(format!("{differs}, and is left as it is"));
            return Ok((path, Step::Keep));
        }
        if matches!(self.purpose, Purpose::Restore) {
            let thread = &report.thread;
            bail!(
                AlreadyExists,
                "{differs}, and restore never overwrites; `turn-record resume {thread}` lets you choose"
            );
        }
        for other in versions.all() {
            if file.is_within(other, self.snapshot.progress)? {
                return Ok((plain, Step::Displace(file)));
            }
        }
        bail!(
            AlreadyExists,
            "{differs}, and has lines that the record lacks; run `turn-record capture`, or move it away"
        )
    }
}
