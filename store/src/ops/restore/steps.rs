//! What has to happen to each transcript of a conversation, given what its harness has.

use std::path::PathBuf;

use turnrecord_core::lineage::{Version, Versions};
use turnrecord_core::plan::restore::{Held, candidates, check_trust};
use turnrecord_core::{Problem, Result, TurnId, bail, error};

use super::cut::{cut_after, own_version};
use super::local::LocalFile;
use super::members::{Member, Part};
use super::placement::Placement;
use super::purpose::Purpose;
use super::recorded::Recorded;
use super::transcript::Restored;
use super::writing::in_use;
use crate::ops::presence::Presence;
use crate::snapshot::Snapshot;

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
    pub versions: &'p Versions,
    pub version: &'p Version,
    pub start: Recorded,
    pub path: PathBuf,
    pub step: Step,
}

impl Giving<'_> {
    /// The current version, unless the user has chosen another over the ones that end in `declined`.
    /// What a harness deleted is this machine's own version, or a trusted continuation of that.
    pub(super) fn usual_version<'v>(
        &self,
        versions: &'v Versions,
        declined: &[TurnId],
    ) -> Result<&'v Version> {
        if declined.is_empty() && !self.purpose.is_missing() {
            return Ok(versions.current());
        }
        let ways = candidates(self.snapshot, versions, declined)?;
        let Some(own) = own_version(self.snapshot, versions)?.filter(|_| self.purpose.is_missing())
        else {
            return Ok(ways[0]);
        };
        let way = ways.iter().find(|way| way.continues(own)).unwrap_or(&ways[0]);
        Ok(if check_trust(self.snapshot, versions, way)?.is_some() { own } else { way })
    }

    /// What to do for `member`, whose version is `chosen`. `None` if it is left out.
    pub(super) fn plan<'p>(
        &self,
        member: &'p Member,
        chosen: Option<(&'p Versions, &'p Version)>,
        placement: &Placement<'_>,
        report: &mut Restored,
    ) -> Result<Option<Planned<'p>>> {
        let (snapshot, session) = (self.snapshot, &member.session);
        if self.purpose.leaves_out(&session.thread) {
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
            (Some(file), Purpose::Missing { .. }, _) => {
                (file.path().to_owned(), self.step_if_cut(file, (versions, version), report)?)
            }
            (None, Purpose::Missing { .. }, Some(copy)) => (copy.clone(), Step::Keep),
            (Some(file), ..) => self.step_for(file, member, (versions, version), report)?,
            (None, ..) => (path, Step::Create),
        };
        Ok(Some(Planned { member, versions, version, start, path, step }))
    }

    /// What `restore --missing` does with a `file` that is there. One that is empty or broken off
    /// is mended. A harness may take whole lines back on purpose, so that is only told.
    fn step_if_cut(
        &self,
        file: LocalFile,
        (versions, version): (&Versions, &Version),
        report: &mut Restored,
    ) -> Result<Step> {
        let Some((lines, is_unfinished)) = cut_after(self.snapshot, self.local, &file, versions)?
        else {
            return Ok(Step::Keep);
        };
        if !file.compare(version, self.snapshot.progress)?.0.held.is_within_version() {
            return Ok(Step::Keep);
        }
        if is_unfinished {
            return Self::step_if_unfinished(file, report);
        }
        if lines == 0 {
            return Ok(Step::Extend(file, 0));
        }
        report.notes.push(format!(
            "{} has lost what came after line {lines}; `turn-record restore {} --to-harness` adds it",
            file.path().display(),
            report.thread
        ));
        Ok(Step::Keep)
    }

    /// The record has no copy of an unfinished line, so the file that has one is kept.
    fn step_if_unfinished(file: LocalFile, report: &mut Restored) -> Result<Step> {
        if !file.is_at_rest() {
            return Err(in_use(file.path()));
        }
        report.notes.push(format!(
            "{} breaks off in the middle of a line, so a whole one takes its place, and it is kept beside that",
            file.path().display()
        ));
        Ok(Step::Displace(file))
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
            Held::Start(_) if is_unfinished => {
                return Ok((plain, Self::step_if_unfinished(file, report)?));
            }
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
