//! Which version of a session is current.

use super::Journals;
use super::generations::live_generations;
use super::outline::Outline;
use super::version::Version;
use crate::harness::Session;
use crate::trust::{Comparison, Head, Standing};
use crate::{Problem, Result, StreamId, set_aside};

/// Every version of one session, under all owners.
///
/// A version that continues another replaces it. Of those that truly differ, the current one has
/// the latest last line. Where this machine has a version, the current one is the latest of those
/// that it trusts, or one that continues that.
#[derive(Debug)]
pub struct Versions {
    /// This machine's first, then by owner and revision. Never empty.
    all: Vec<Version>,
    /// How many of them are this machine's.
    own: usize,
    /// Those that are this machine's or a trusted one's. Where it has none itself, all of them.
    trusted: Vec<usize>,
    current: usize,
}

impl Versions {
    /// Reads the versions of `session`, if it has any.
    pub fn read(journals: &impl Journals, session: &Session) -> Result<Option<Self>> {
        let tombstones = journals.tombstones()?;
        let mut all = Vec::<Version>::new();
        for stream in live_generations(journals, session)? {
            let Some(revision) = session.revision_of(&stream) else { continue };
            let mut problems = Vec::new();
            let outline = journals.outline(&stream, &session.thread);
            let version = match set_aside(outline, &stream, &mut problems)? {
                Some(outline) => {
                    let standing = standing_of(journals, &stream, &outline);
                    let standing = set_aside(standing, &stream, &mut problems)?;
                    Version::new(revision, stream, outline).against_seal(standing, problems)
                }
                None => Version::unread(revision, stream, problems),
            };
            match all.last_mut() {
                Some(earlier)
                    if earlier.revision == version.revision && earlier.agrees_with(&version) =>
                {
                    earlier.join(version);
                }
                _ => all.push(version),
            }
        }
        for version in &mut all {
            version.account_for_gaps(&tombstones.omissions(&version.revision, &session.thread));
        }
        let is_own = |version: &Version| tombstones.policy().owns(&version.revision);
        all.sort_by_key(|version| !is_own(version));
        let own = all.iter().filter(|version| is_own(version)).count();
        let mut trusted = Vec::new();
        for (position, version) in all.iter().enumerate() {
            if own == 0 || position < own || is_trusted(journals, version)? {
                trusted.push(position);
            }
        }
        let versions = Self { all, own, trusted, current: 0 };
        Ok(versions.choose().map(|current| Self { current, ..versions }))
    }

    fn choose(&self) -> Option<usize> {
        let latest = &self.all[self.latest_of(&self.trusted)?];
        let mut continuations: Vec<_> = (0..self.all.len()).collect();
        continuations.retain(|other| self.all[*other].continues(latest));
        self.latest_of(&continuations)
    }

    /// Of the `candidates` that no other of them replaces, the one with the latest last line.
    fn latest_of(&self, candidates: &[usize]) -> Option<usize> {
        let is_replaced = |old: usize| candidates.iter().any(|new| self.replaces(*new, old));
        let standing = candidates.iter().copied().filter(|position| !is_replaced(*position));
        standing
            .max_by_key(|position| (self.all[*position].last_instant(), self.preference(*position)))
    }

    fn replaces(&self, new: usize, old: usize) -> bool {
        let (new_version, old_version) = (&self.all[new], &self.all[old]);
        new != old
            && new_version.continues(old_version)
            && (!old_version.continues(new_version) || self.preference(new) > self.preference(old))
    }

    /// Breaks a tie: this machine's, then the later revision. An edit in the middle
    /// of a transcript leaves its last line as it was, and the later revision has the edit.
    fn preference(&self, position: usize) -> (bool, usize) {
        (position < self.own, position)
    }

    /// All of them, replaced ones too: this machine's first, then by owner and revision.
    pub fn all(&self) -> &[Version] {
        &self.all
    }

    /// The version that a plain `restore` gives.
    pub fn current(&self) -> &Version {
        &self.all[self.current]
    }

    /// The version that `name` means: one of its generations, or an earlier name of it.
    pub fn named(&self, name: &StreamId) -> Option<&Version> {
        let by_generation = self.all.iter().find(|version| version.generations.contains(name));
        by_generation.or_else(|| {
            let was_called = |version: &&Version| {
                version.revision == *name
                    || (name.may_succeed(&version.revision) && version.stream().may_succeed(name))
            };
            self.all.iter().find(was_called)
        })
    }

    /// The streams of the versions that hold something which `chosen` does not, and that no other
    /// replaces.
    pub fn others(&self, chosen: &Version) -> Vec<StreamId> {
        let mut others = Vec::new();
        for (position, version) in self.all.iter().enumerate() {
            let is_replaced = || (0..self.all.len()).any(|new| self.replaces(new, position));
            if !std::ptr::eq(version, chosen) && !chosen.continues(version) && !is_replaced() {
                others.push(version.stream().clone());
            }
        }
        others
    }

    /// Where the current version is another owner's continuation of one of this machine's: that
    /// version, and the number of its last line.
    pub fn continued_from(&self) -> Option<(&Version, u64)> {
        if self.current < self.own {
            return None;
        }
        let continued = self.all[..self.own].iter().filter(|own| self.current().continues(own));
        continued.map(|own| (own, own.last_number())).max_by_key(|(_, last)| *last)
    }

    /// What is wrong with the current version, and with any other that might be current if it
    /// could be read whole.
    pub fn problems(&self) -> Vec<Problem> {
        let current = self.current();
        let matters = |(position, version): &(usize, &Version)| {
            let [is_trusted, current_is_trusted] =
                [position, &self.current].map(|it| self.trusted.contains(it));
            let may_continue_it =
                version.agrees_with(current) && version.last_number() > current.last_number();
            // It may seem replaced only because the lines in which it differs cannot be read.
            let may_outrank_it = (*position < self.own && self.current >= self.own)
                || (is_trusted && !current_is_trusted)
                || ((is_trusted || !current_is_trusted)
                    && version.last_instant() >= current.last_instant());
            *position == self.current
                || version.may_end_later()
                || may_continue_it
                || may_outrank_it
        };
        let doubtful = self.all.iter().enumerate().filter(matters);
        doubtful.flat_map(|(_, version)| version.problems.clone()).collect()
    }
}

/// How `stream` stands to its seal. Its `outline` nearly always tells, and spares a second read.
fn standing_of(journals: &impl Journals, stream: &StreamId, outline: &Outline) -> Result<Standing> {
    let seals = journals.seals()?;
    let mut comparison = Comparison::new(seals.heads(stream), Head::default());
    if seals.of(stream).is_some() {
        outline.turns.iter().for_each(|turn| comparison.push(Some(turn.id.0)));
    }
    match comparison.standing() {
        standing if standing.is_sound() => Ok(standing),
        _ => seals.standing(stream, &mut journals.lines(stream)?),
    }
}

fn is_trusted(journals: &impl Journals, version: &Version) -> Result<bool> {
    let names = version.generations.iter().chain([&version.revision]);
    is_trusted_under(journals, version.revision.owner(), names)
}

/// Whether `stream` is this machine's, or that of one which it trusts.
pub fn is_trusted_stream(journals: &impl Journals, stream: &StreamId) -> Result<bool> {
    Ok(journals.tombstones()?.policy().owns(stream)
        || is_trusted_under(journals, stream.owner(), [stream].into_iter())?)
}

/// Anyone can write under a trusted machine's name, so once it has a key, that must have sealed
/// one of `names`.
fn is_trusted_under<'n>(
    journals: &impl Journals,
    owner: &str,
    mut names: impl Iterator<Item = &'n StreamId>,
) -> Result<bool> {
    let policy = journals.tombstones()?.policy();
    if !policy.trusts(owner) {
        return Ok(false);
    }
    let seals = journals.seals()?;
    Ok(policy.keys_of(owner).is_empty() || names.any(|stream| seals.is_sealed_by_trusted(stream)))
}

impl IntoIterator for Versions {
    type Item = Version;
    type IntoIter = std::vec::IntoIter<Version>;

    /// In the order of [`Versions::all`].
    fn into_iter(self) -> Self::IntoIter {
        self.all.into_iter()
    }
}
