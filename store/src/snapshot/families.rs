//! How the sessions belong together, from what the index has of each stream.

use std::collections::HashMap;

use turnrecord_core::Result;
use turnrecord_core::harness::{Families, Member, Session, transcript_stem};
use turnrecord_core::trust::thread_digest;

use super::Snapshot;

impl Snapshot<'_> {
    /// Which sessions are subagents, continuations and forks of which.
    pub fn families(&self) -> Result<&Families> {
        self.families.get_or_init(|| self.find_families()).as_ref().map_err(Clone::clone)
    }

    fn find_families(&self) -> Result<Families> {
        let (journals, tombstones) = (&self.index()?.manifest.journals, self.tombstones()?);
        let (mut members, mut orphans) = (Vec::new(), Vec::new());
        for (stream, indexed) in journals {
            let summary = &indexed.summary;
            let Some(thread) = summary.session.as_deref() else { continue };
            let is_trusted = tombstones.policy().trusts(stream.owner());
            members.push(Member {
                thread,
                ties: summary.ties.as_deref(),
                begun: summary.begun,
                is_trusted,
            });
            // An erased header leaves its parent in its tombstone.
            if summary.ties.is_none()
                && !summary.numbering.is_unbroken()
                && let Some(revision) =
                    Session::from_thread(thread).and_then(|it| it.revision_of(stream))
            {
                orphans.extend(tombstones.parents_of(&revision).map(|parent| (parent, thread)));
            }
        }
        let mut families = Families::new(members.iter().copied());
        if !orphans.is_empty() {
            let threads: HashMap<_, _> =
                members.iter().map(|it| (thread_digest(it.thread), it.thread)).collect();
            for (parent, thread) in orphans {
                let Some(parent) = threads.get(&parent) else { continue };
                if self.is_named_as_continuing(thread, parent)? {
                    families.join(parent, thread);
                } else {
                    families.adopt(parent, thread);
                }
            }
        }
        let nested = self.labels()?.keys().filter_map(|thread| Session::from_thread(thread));
        let mut nested = Vec::from_iter(nested.filter(|it| families.has(&it.thread)));
        nested.sort_by(|a, b| a.thread.cmp(&b.thread));
        for session in nested {
            for parent in self.parents_by_name(&session)? {
                families.adopt(&parent.thread, &session.thread);
            }
        }
        Ok(families)
    }

    /// Whether the name that was kept for the transcript of `thread` has the id of `first` too.
    fn is_named_as_continuing(&self, thread: &str, first: &str) -> Result<bool> {
        let (Some(session), Some(first)) =
            (Session::from_thread(thread), Session::from_thread(first))
        else {
            return Ok(false);
        };
        let name = self.files_of(&session)?.name.unwrap_or_default();
        let ids = transcript_stem(&name).map(|stem| session.harness.other_ids(stem));
        Ok(ids.is_some_and(|ids| ids.contains(&first.id.as_str())))
    }
}
