//! The copy that a harness still has of a session which is kept by key, and what that lacks.

use std::collections::HashSet;
use std::path::PathBuf;

use turnrecord_core::harness::keyed::{Keyed, Recorded, Revival};
use turnrecord_core::harness::{Root, Session};
use turnrecord_core::lineage::Version;
use turnrecord_core::plan::restore::keys_of;
use turnrecord_core::{Problem, Result, error};

use super::delivery::rest_of;
use super::local::LocalFile;
use super::steps::Giving;
use super::transcript::Restored;
use super::writing::append;
use crate::sources::keyed::Sighting;

/// Whether `revival` puts a session back that its harness lacks.
fn can_deliver(revival: &Revival) -> bool {
    !revival.files.is_empty() || revival.import.is_some()
}

impl Giving<'_> {
    /// The copy of `session` that its harness would find, if it has one.
    pub(super) fn usable_copy(
        &self,
        (harness, is_moved): (&Keyed, bool),
        session: &Session,
        (recorded, revival): (&Recorded, &Revival),
    ) -> Result<Option<&Sighting>> {
        let (store, environment) =
            (self.snapshot.store, self.snapshot.store.settings.environment());
        let mut copies = Vec::from_iter(self.local.sightings(store, session)?);
        let age = |name: &str| harness.formats.iter().position(|format| format.name == name);
        copies.sort_by_key(|copy| age(copy.format));
        if self.purpose.is_missing() || !can_deliver(revival) {
            return Ok(copies.pop());
        }
        // It looks neither in a backup, nor in its usual folder once a variable has moved that.
        let (mut usual, mut moved) = (Vec::<PathBuf>::new(), Vec::new());
        for root in harness.roots {
            usual.extend(environment.folders_of(*root)?);
            if matches!(root, Root::Variable { .. } | Root::Data(_)) {
                moved.extend(root.variable().and_then(|name| environment.path(name)));
            }
        }
        let roots = if moved.is_empty() { usual } else { moved };
        copies.retain(|copy| {
            let is_in_place = |(relative, _): &(String, _)| copy.path.ends_with(relative);
            roots.iter().any(|root| copy.path.starts_with(root))
                // A migration may have left an older one behind.
                && age(copy.format) >= age(&recorded.format)
                && (!is_moved || revival.files.first().is_none_or(is_in_place))
        });
        Ok(copies.pop())
    }

    /// Adds to the harness's `copy` what it lacks of `version`, or says that this cannot be done.
    pub(super) fn bring_up_to_date(
        &self,
        copy: &Sighting,
        version: &Version,
        (recorded, revival): (&Recorded, &Revival),
        report: &mut Restored,
    ) -> Result<()> {
        let (session, shown) = (&copy.session, copy.path.display().to_string());
        if self.purpose.is_missing() || copy.format != recorded.format {
            report.present.push(shown);
            return Ok(());
        }
        let (held, name) = (self.local.keys_in(self.snapshot.store, copy)?, session.harness.name());
        let kept: HashSet<_> = recorded.lines.iter().map(|line| &line.key).collect();
        if version.forgotten > 0 && held.iter().any(|key| !kept.contains(key)) {
            report.notes.push(format!(
                "{shown} still has lines that were forgotten, and the agent will see them; \
                 delete the session in {name} and run this again to go on without them"
            ));
        }
        let lacked = kept.iter().filter(|key| !held.contains(**key)).count();
        if let Some((_, whole)) = revival.files.first().filter(|_| lacked > 0)
            && let Some(rest) = rest_of(session, &copy.path, whole)?
        {
            return self.add_rest(rest, report);
        }
        // What this machine's own copy lacks, the user has undone since it was captured.
        if lacked > 0 && !self.snapshot.tombstones()?.policy().owns(version.stream()) {
            let (machine, thread) = (version.stream().owner(), &session.thread);
            let anew = if !can_deliver(revival) {
                String::new()
            } else {
                format!("delete the session in {name} and run this again, or ")
            };
            let behind = error!(
                Diverged,
                "it went further on {machine}, and that cannot be added to the copy in {shown}; \
                 {anew}give an agent `turn-record show {thread} --budget 4000`"
            );
            report.problems.push(Problem::new(thread, &behind));
        }
        report.present.push(shown);
        Ok(())
    }

    /// Appends `rest` to `file`, if there is any.
    pub(super) fn add_rest(
        &self,
        (file, rest): (LocalFile, &[u8]),
        report: &mut Restored,
    ) -> Result<()> {
        let shown = file.path().display().to_string();
        if rest.is_empty() {
            report.present.push(shown);
            return Ok(());
        } else if !self.purpose.is_dry_run() {
            append(&file, rest, rest.len() as u64)?;
        }
        report.paths.push(shown);
        Ok(())
    }

    /// The first of `ways` that has all that the harness has of `session` here.
    pub fn version_here<'v>(
        &self,
        session: &Session,
        ways: &[&'v Version],
    ) -> Result<Option<&'v Version>> {
        let store = self.snapshot.store;
        let Some(copy) = self.local.sightings(store, session)?.last() else { return Ok(None) };
        let held = self.local.keys_in(store, copy)?;
        let has_all = |way: &&Version| {
            let keys = keys_of(way);
            held.iter().all(|key| keys.contains(key.as_str()))
        };
        Ok(ways.iter().copied().find(has_all))
    }
}
