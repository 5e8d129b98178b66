//! Gives a conversation that is kept by key back to its harness, in the way that the harness names.

use std::fs;
use std::path::Path;

use turnrecord_core::harness::Session;
use turnrecord_core::harness::keyed::{Keyed, Recorded, Revival};
use turnrecord_core::lineage::Version;
use turnrecord_core::plan::restore::{check_revival, check_trust};
use turnrecord_core::{Code, Error, Result, bail, error, set_aside};

use super::delivery::{create, import, lacking, rest_of, root_for};
use super::folder::{chosen_folder, folder_fault, no_folder};
use super::members::{Family, Part};
use super::purpose::Purpose;
use super::records::read_records;
use super::steps::Giving;
use super::transcript::{Restored, in_the_way, versions_of};
use crate::config::Environment;
use crate::fs::At as _;
use crate::snapshot::select_version;

/// Where a conversation resumes.
struct Setting {
    harness: &'static Keyed,
    folder: Option<String>,
    /// Whether that is another than the recorded one.
    is_moved: bool,
}

/// The error for a session that its harness has no way to take.
fn no_way_back(session: &Session, why: &str) -> Error {
    let thread = &session.thread;
    error!(
        UnsupportedVersion,
        "{why}; `turn-record show {thread} --budget 4000` sums it up for any agent"
    )
}

impl Giving<'_> {
    /// As [`Self::give`], for a conversation of `harness`.
    pub(super) fn revive(
        &self,
        (harness, family): (&'static Keyed, &Family),
        stream: Option<&str>,
        cwd: Option<&Path>,
    ) -> Result<Restored> {
        let (snapshot, head) = (self.snapshot, &family.head);
        let versions = versions_of(snapshot, head)?;
        let mut declined = snapshot.store.settings.config()?.declined_versions;
        let declined = declined.remove(&head.thread).unwrap_or_default();
        let version = match stream {
            Some(_) => select_version(&versions, &head.thread, stream)?,
            None => self.usual_version(&versions, &declined)?,
        };
        let is_named = !std::ptr::eq(version, versions.current());
        let mut report = Restored::of(snapshot, head, (&versions, version), is_named)?;
        let mut recorded = read_records(snapshot, head, version, &mut report.problems)?;
        if recorded.lines.is_empty() && version.forgotten > 0 {
            bail!(Forgotten, "every line of {} is forgotten", head.thread);
        } else if !matches!(self.purpose, Purpose::Restore)
            && let Some(refusal) = check_trust(snapshot, &versions, version)?
        {
            return Err(refusal);
        }
        if recorded.lines.is_empty() {
            bail!(NotFound, "the record has no line of {} that can be read", head.thread);
        }
        let own = recorded.header.folders.first().map(String::as_str);
        let chosen = chosen_folder(snapshot.store, own, cwd)?.filter(|it| Some(&**it) != own);
        let (is_moved, folder) = (chosen.is_some(), chosen.or(own.map(str::to_owned)));
        let setting = Setting { harness, folder, is_moved };

        let revival =
            setting.revival(snapshot.store.settings.environment(), head, &mut recorded)?;
        let fault = folder_fault(head, setting.folder.as_deref());
        match (fault.filter(|_| !revival.command.is_empty()), self.purpose) {
            (Some(fault), Purpose::Resume) => return Err(fault),
            (Some(fault), Purpose::Restore) => report.notes.push(fault.to_string()),
            _ => {}
        }
        report.forgotten = 0;
        if !self.purpose.leaves_out(&head.thread) {
            self.deliver(&setting, (head, version), (&recorded, &revival), &mut report)?;
        }
        report.lines = if report.paths.is_empty() { 0 } else { recorded.lines.len() as u64 };
        for member in family.members.iter().filter(|member| member.part != Part::Live) {
            match self.revive_subagent(&setting, &member.session, &mut report) {
                // The conversation goes on without it.
                Err(error) if error.code() == Code::UnsupportedVersion => {}
                outcome => drop(set_aside(outcome, &member.session.thread, &mut report.problems)?),
            }
        }
        report.notes.extend(revival.remark.filter(|_| !self.purpose.is_missing()));
        let resume = report.resume.take().or(Some(revival.command)).filter(|it| !it.is_empty());
        Ok(Restored { cwd: setting.folder, resume, ..report })
    }

    fn revive_subagent(
        &self,
        setting: &Setting,
        session: &Session,
        report: &mut Restored,
    ) -> Result<()> {
        let versions = self.snapshot.versions(session)?;
        let Some(versions) = versions.filter(|_| !self.purpose.leaves_out(&session.thread)) else {
            return Ok(());
        };
        let version = self.usual_version(&versions, &[])?;
        report.add_problems(version.problems.clone());
        let mut recorded = read_records(self.snapshot, session, version, &mut report.problems)?;
        if recorded.lines.is_empty() {
            return Ok(());
        } else if !matches!(self.purpose, Purpose::Restore)
            && let Some(refusal) = check_trust(self.snapshot, &versions, version)?
        {
            report.notes.push(format!("left out {}: {refusal}", session.thread));
            return Ok(());
        }
        let environment = self.snapshot.store.settings.environment();
        let revival = setting.revival(environment, session, &mut recorded)?;
        // Under a new id it would be nobody's subagent, and be resumed in its parent's place.
        if revival.import.as_ref().is_some_and(|export| export.then.is_some()) {
            return Ok(());
        }
        self.deliver(setting, (session, version), (&recorded, &revival), report)
    }

    /// Brings one session to its harness, unless that has it.
    fn deliver(
        &self,
        setting: &Setting,
        (session, version): (&Session, &Version),
        (recorded, revival): (&Recorded, &Revival),
        report: &mut Restored,
    ) -> Result<()> {
        let (environment, name) =
            (self.snapshot.store.settings.environment(), setting.harness.name);
        let folder = setting.folder.as_deref().unwrap_or_default();
        if let Some(copy) =
            self.usable_copy((setting.harness, setting.is_moved), session, (recorded, revival))?
        {
            return self.bring_up_to_date(copy, version, (recorded, revival), report);
        }
        if let Some((relative, whole)) = revival.files.first() {
            if folder.is_empty() && !revival.command.is_empty() && recorded.header.project.is_none()
            {
                return Err(no_folder(session));
            }
            let root = root_for(environment, setting.harness, relative)?.ok_or_else(|| {
                no_way_back(
                    session,
                    &format!("{name} has no folder for sessions here until it is started"),
                )
            })?;
            let (path, files) = (root.join(relative), lacking(&root, revival, folder)?);
            // Capture finds no session in it, so it is empty or broken off.
            if files.first().is_none_or(|(first, _)| *first != path) {
                let rest = rest_of(session, &path, whole)?.ok_or_else(|| in_the_way(&path))?;
                self.add_rest(rest, report)?;
            }
            if !self.purpose.is_dry_run() {
                create(&files)?;
            }
            report.paths.extend(files.iter().map(|(path, _)| path.display().to_string()));
        } else if let Some(export) = &revival.import {
            if self.purpose.is_missing() {
                bail!(UnsupportedVersion, "only {name}'s importer can take it");
            }
            folder_fault(session, setting.folder.as_deref()).map_or(Ok(()), Err)?;
            let export = import(environment, export, folder)?;
            report.resume.clone_from(&export.then);
            report.notes.push(format!("gave {} to `{}`", session.thread, export.command.join(" ")));
            if export.then.is_some() {
                report
                    .notes
                    .push("it goes on under a new id, which is the one to resume next time".into());
            }
        } else {
            return Err(no_way_back(
                session,
                &format!("{name} does not have it here, and cannot be given it"),
            ));
        }
        report.forgotten += version.forgotten;
        Ok(())
    }
}

impl Setting {
    fn revival(
        &self,
        environment: &Environment,
        session: &Session,
        recorded: &mut Recorded,
    ) -> Result<Revival> {
        let Some(revive) = self.harness.revive else {
            let why = format!("{} has no way to resume a session from outside", self.harness.name);
            return Err(no_way_back(session, &why));
        };
        let make = |recorded: &Recorded| {
            let revival = revive(recorded, self.folder.as_deref().unwrap_or_default());
            revival.map_err(|cause| no_way_back(session, &cause.to_string()))
        };
        let mut revival = make(recorded)?;
        if let Some(relative) = revival.consults
            && let Some(root) = root_for(environment, self.harness, relative)?
        {
            let path = root.join(relative);
            if let Some(bytes) = fs::read(&path).if_found(&path)? {
                recorded.consulted = bytes;
                revival = make(recorded)?;
            }
        }
        check_revival(session, self.harness, &revival).map(|()| revival)
    }
}
