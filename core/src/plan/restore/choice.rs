//! Which version of a session an agent may be given.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::lineage::{
    CurrentFile, FileTurn, Journals, SessionFiles, Version, Versions, is_trusted_stream,
};
use crate::{Error, Result, StreamId, TurnId, error};

/// The versions that a user may want to go on with. There are several if machines that are trusted
/// went different ways. A version is passed over while it ends in one of the turns `declined`.
///
/// Of one owner's versions only the latest counts, since the others are what a harness rewrote.
pub fn candidates<'v>(
    journals: &impl Journals,
    versions: &'v Versions,
    declined: &[TurnId],
) -> Result<Vec<&'v Version>> {
    let current = versions.current();
    let mut others =
        Vec::from_iter(versions.others(current).iter().filter_map(|it| versions.named(it)));
    others.sort_by_key(|version| Reverse(version.last_instant()));
    let is_declined = |version: &Version| {
        version.visible_lines().next_back().is_some_and(|last| declined.contains(&last.id))
    };
    let mut found = Vec::<&Version>::new();
    for version in [current].into_iter().chain(others) {
        let owner = version.revision.owner();
        // One that is trusted and not yet sealed is offered, and refused only if it is chosen.
        if !is_declined(version)
            && journals.tombstones()?.policy().trusts(owner)
            && found.iter().all(|later| later.revision.owner() != owner)
        {
            found.push(version);
        }
    }
    Ok(if found.is_empty() { vec![current] } else { found })
}

/// Why an agent must not be given `version`, if it must not. An agent acts on what its transcript
/// says, so each line must be this machine's, or a trusted one's under that one's seal.
pub fn check_trust(
    journals: &impl Journals,
    versions: &Versions,
    version: &Version,
) -> Result<Option<Error>> {
    let policy = journals.tombstones()?.policy();
    for holder in versions.all().iter().filter(|holder| holder.continues(version)) {
        let stream = holder.stream();
        let is_proved = holder.is_all_sealed() || policy.keys_of(stream.owner()).is_empty();
        if policy.owns(stream) || (is_proved && is_trusted_stream(journals, stream)?) {
            return Ok(None);
        }
    }
    distrust(journals, version.stream()).map(Some)
}

/// The error for lines of `stream` that an agent must not be given, with what to do about it.
pub fn distrust(journals: &impl Journals, stream: &StreamId) -> Result<Error> {
    let owner = stream.owner();
    Ok(if journals.tombstones()?.policy().trusts(owner) {
        error!(
            Refused,
            "{stream} has lines that {owner} has not sealed, so anyone may have written them; \
             run `turn-record seal` on {owner}, and sync again"
        )
    } else {
        error!(
            Refused,
            "{stream} comes from {owner}, which this machine does not trust, and an agent acts on \
             what it is given; if that machine is yours, run `turn-record trust {owner}`"
        )
    })
}

/// The side files that go with `version`, of all that its session's `turns` keep. What another
/// machine wrote after it went its own way counts only where there is nothing else.
pub fn files_for(turns: &[FileTurn], versions: &Versions, version: &Version) -> Vec<CurrentFile> {
    let mut by_age = Vec::from_iter(versions.all());
    by_age.sort_by_key(|it| it.last_instant());
    let mut latest = BTreeMap::new();
    latest.extend(by_age.into_iter().map(|it| (it.stream().owner(), it)));
    latest.remove(version.stream().owner());
    let partings = Vec::from_iter(latest.into_values().filter_map(|other| {
        let mut lines = other.visible_lines();
        let first = lines.find(|line| match version.line(line.number()) {
            Some(ours) => ours.line != line.line,
            None => version.lines().next_back().is_some_and(|last| last.number() < line.number()),
        })?;
        Some((other.stream().owner(), first.instant))
    }));
    let fits = |turn: &&FileTurn| {
        let is_after =
            |(owner, since): &(&str, _)| *owner == turn.stream.owner() && turn.instant >= *since;
        turn.is_trusted && !partings.iter().any(is_after)
    };
    let both = [SessionFiles::of(turns), SessionFiles::of(turns.iter().filter(fits))];
    let by_path = both.into_iter().flat_map(|it| it.files).map(|file| (file.path.clone(), file));
    let mut files = BTreeMap::new();
    files.extend(by_path);
    files.into_values().collect()
}

/// The number of the first line that `versions` do not all share.
pub fn first_difference(versions: &[&Version]) -> u64 {
    let differs = |version: &Version, other: &Version| {
        let mut lines = version.visible_lines();
        let first =
            lines.find(|line| other.line(line.number()).is_some_and(|it| it.line != line.line));
        first.map(|line| line.number())
    };
    let pairs = versions.iter().flat_map(|one| versions.iter().map(move |other| (one, other)));
    pairs.filter_map(|(one, other)| differs(one, other)).min().unwrap_or(1)
}
