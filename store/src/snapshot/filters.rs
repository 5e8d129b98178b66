//! Checks a filter's values, since a slip of the keyboard would pass for a record with no match.

use turnrecord_core::Result;
use turnrecord_core::harness::HARNESSES;

use super::Snapshot;
use crate::choices::Choices;
use crate::derived::index::Tag;

const KINDS: [&str; 4] = ["session", "mail", "chat", "note"];
/// An error lists at most about this many of the values that only this record has.
const HELD_TO_LIST: usize = 20;

impl Snapshot<'_> {
    /// Checks what a person typed. A program may well ask for a kind that nobody has written yet.
    pub fn check_typed(
        &self,
        kind: Option<&str>,
        roles: Option<&Choices>,
        sources: Option<&Choices>,
    ) -> Result<()> {
        if !self.store.takes_thread_prefixes {
            return Ok(());
        }
        kind.into_iter().try_for_each(|kind| self.check_kinds(&Choices::only(kind)))?;
        roles.into_iter().try_for_each(|roles| self.check_roles(roles))?;
        sources.into_iter().try_for_each(|sources| self.checked_sources(sources).map(drop))
    }

    /// Refuses a role that neither this release nor this record knows.
    pub fn check_roles(&self, roles: &Choices) -> Result<()> {
        // A message's text has its kind for a role.
        let known = [&Choices::ROLES[..], &KINDS[1..]].concat();
        self.check_filter(roles, "role", Tag::Role, known)
    }

    /// Likewise for a kind.
    pub fn check_kinds(&self, kinds: &Choices) -> Result<()> {
        self.check_filter(kinds, "kind", Tag::Kind, KINDS.to_vec())
    }

    /// Likewise for a source. Returns them as turns spell them, with `cc` for `claude`.
    pub fn checked_sources(&self, sources: &Choices) -> Result<Choices> {
        let known =
            HARNESSES.iter().map(|harness| harness.source()).chain(Choices::MESSENGERS).collect();
        let sources = sources.as_sources();
        self.check_filter(&sources, "source", Tag::Source, known).map(|()| sources)
    }

    fn check_filter(&self, given: &Choices, what: &str, tag: Tag, known: Vec<&str>) -> Result<()> {
        if given.check(what, &known).is_ok() {
            return Ok(());
        }
        let index = self.index()?;
        let mut held = Vec::new();
        for name in given.names() {
            let first = index.values_starting_with(tag, name, usize::MAX)?.into_iter().next();
            held.extend(first.filter(|first| first == name));
        }
        // A library's error names nothing of the record that its caller did not.
        if self.store.takes_thread_prefixes {
            held.extend(index.values_starting_with(tag, "", HELD_TO_LIST)?);
        }
        let mut all = known;
        for name in &held {
            if !all.contains(&name.as_str()) {
                all.push(name);
            }
        }
        given.check(what, &all)
    }
}
