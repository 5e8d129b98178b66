//! All the claims of a record, ready to be asked what is hidden, what may be erased, what capture
//! must leave out and which gaps are explained.

mod naming;

mod barring;

use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;

use super::claim::{Claim, numbered_digest};
use super::forks::Fork;
use super::omissions::Omissions;
use super::policy::{Policy, Power};
use super::said::says;
use crate::conversation::message_key;
use crate::harness::Kept;
use crate::turn::damage::{self, Half};
use crate::turn::journal;
use crate::turn::line::{RawLine, SessionLine};
use crate::{Digest, Json, Kind, ObjectRef, StreamId, Turn, TurnId};

/// A claim, with where it was found and what it can do.
#[derive(Debug)]
struct Held {
    claim: Claim,
    /// The position in [`Tombstones::streams`] of the stream that it stands in.
    stream: usize,
    power: Power,
}

/// What is asked of a claim.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Hide,
    Bar,
    Erase,
}

/// Keys with the positions of the claims that name them, sorted: one allocation, however many.
#[derive(Debug, Default)]
struct Names(Vec<(Digest, usize)>);

impl Names {
    fn within(&self, keys: RangeInclusive<Digest>) -> impl Iterator<Item = (Digest, usize)> {
        let first = self.0.partition_point(|(key, _)| key < keys.start());
        self.0[first..].iter().copied().take_while(move |(key, _)| keys.contains(key))
    }

    fn of(&self, key: Digest) -> impl Iterator<Item = usize> {
        self.within(key..=key).map(|(_, position)| position)
    }
}

/// The claims of a record's tombstones, each with the [`Power`] that a [`Policy`] gives it.
#[derive(Debug, Default)]
pub struct Tombstones {
    policy: Policy,
    streams: Vec<StreamId>,
    held: Vec<Held>,
    by_id: OnceLock<Names>,
    by_line: HashMap<String, HashMap<Digest, Vec<usize>>>,
    /// Lines that are meant in every thread.
    by_any_line: Names,
    /// Only claims that erase are here, and in `by_object`.
    by_fork: Names,
    by_object: Names,
    by_thread: Names,
    by_message: Names,
    /// Only claims that erase are here, since looking for a credential takes time.
    by_credential: Names,
    by_remains: HashMap<Half, Vec<usize>>,
    by_fragment: Names,
    by_revision: HashMap<StreamId, Vec<usize>>,
    /// The numbers of blank lines that release 0.1 forgot, naming neither thread nor revision.
    unplaced_numbers: Vec<Range<u64>>,
    has_bare_claims: bool,
    has_unplaced_targets: bool,
    /// The revisions that have lost lines from their end, each with its thread.
    cut_short: Vec<(StreamId, String)>,
}

impl Tombstones {
    /// From the claims that each stream holds, in their order.
    pub fn new(policy: Policy, streams: impl IntoIterator<Item = (StreamId, Vec<Claim>)>) -> Self {
        let mut all = Self { policy, ..Self::default() };
        for (stream, claims) in streams.into_iter().filter(|(_, claims)| !claims.is_empty()) {
            all.streams.push(stream.clone());
            all.held.reserve(claims.len());
            for (position, claim) in claims.into_iter().enumerate() {
                let power = all.policy.power_of(&claim, &stream, position);
                all.add(claim, power);
            }
        }
        for names in [
            &mut all.by_any_line,
            &mut all.by_fork,
            &mut all.by_object,
            &mut all.by_thread,
            &mut all.by_message,
            &mut all.by_credential,
            &mut all.by_fragment,
        ] {
            names.0.sort_unstable();
        }
        all
    }

    fn add(&mut self, mut claim: Claim, power: Power) {
        claim.sort_digests();
        let position = self.held.len();
        let at = |key: &Digest| (*key, position);
        self.by_thread.0.extend(claim.threads.iter().map(at));
        self.by_message.0.extend(claim.messages.iter().map(at));
        self.by_fragment.0.extend(claim.fragments.iter().map(at));
        if power == Power::Erases {
            self.by_credential.0.extend(claim.credentials.iter().map(at));
            self.by_fork.0.extend(claim.forks.iter().map(at));
            self.by_object.0.extend(claim.barred_objects().iter().map(at));
        }
        for half in &claim.remains {
            self.by_remains.entry(*half).or_default().push(position);
        }
        self.has_bare_claims |= !claim.targets.is_empty() && claim.is_bare();
        self.has_unplaced_targets |= claim.has_unplaced_targets();
        if let Some((thread, _)) = &claim.line {
            let lines = self.by_line.entry(thread.clone()).or_default();
            for digest in claim.line_digests() {
                lines.entry(digest).or_default().push(position);
                self.by_any_line.0.extend(claim.is_everywhere.then(|| at(&digest)));
            }
        } else if !claim.targets.is_empty() && claim.revisions.is_empty() {
            self.unplaced_numbers.extend(claim.numbers.clone());
        }
        for revision in &claim.revisions {
            self.by_revision.entry(revision.clone()).or_default().push(position);
            if let Some((thread, _)) = &claim.reached {
                self.cut_short.push((revision.clone(), thread.clone()));
            }
        }
        self.held.push(Held { claim, stream: self.streams.len() - 1, power });
    }

    /// A forgotten thread may have a million targets, and many callers ask about no id at all.
    fn by_id(&self) -> &Names {
        self.by_id.get_or_init(|| {
            let mut names = Vec::with_capacity(self.claims().map(|it| it.targets.len()).sum());
            for (position, claim) in self.claims().enumerate() {
                names.extend(claim.targets.iter().map(|target| (target.0, position)));
            }
            names.sort_unstable();
            Names(names)
        })
    }

    /// Whose word counts in this record.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Every claim, honoured or not.
    pub fn claims(&self) -> impl ExactSizeIterator<Item = &Claim> {
        self.held.iter().map(|held| &held.claim)
    }

    /// Every claim, with its stream and its power.
    pub fn weighed(&self) -> impl Iterator<Item = (&Claim, &StreamId, Power)> {
        self.held.iter().map(|held| (&held.claim, &self.streams[held.stream], held.power))
    }

    /// The claims that can erase.
    pub fn erasing_claims(&self) -> impl Iterator<Item = &Claim> {
        self.held.iter().filter(|held| self.erases_anything(held)).map(|held| &held.claim)
    }

    /// Whether there is no tombstone at all.
    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// The claims that name an id within `ids`, honoured or not, each with that id.
    pub fn naming(&self, ids: RangeInclusive<TurnId>) -> impl Iterator<Item = (TurnId, &Claim)> {
        let named = self.by_id().within(ids.start().0..=ids.end().0);
        named.map(|(id, position)| (TurnId(id), &self.held[position].claim))
    }

    /// Whether `held` has `effect` on a turn from `speaker` that it names.
    fn has_effect(&self, held: &Held, effect: Effect, speaker: &str) -> bool {
        let is_valid = || self.policy.honours(&held.claim.author, speaker);
        match (held.power, effect) {
            (Power::Erases, _) => true,
            (Power::ErasesIfValid, _) | (Power::HidesIfValid, Effect::Hide) => is_valid(),
            (Power::Inherited, Effect::Hide | Effect::Bar) => {
                held.claim.line.is_some() || is_valid()
            }
            (Power::Inherited | Power::HidesIfValid, _) => false,
        }
    }

    /// Whether `held` erases what it names, whoever spoke it.
    fn erases_anything(&self, held: &Held) -> bool {
        self.has_effect(held, Effect::Erase, "")
    }

    fn any(
        &self,
        mut positions: impl Iterator<Item = usize>,
        effect: Effect,
        speaker: &str,
    ) -> bool {
        positions.any(|position| self.has_effect(&self.held[position], effect, speaker))
    }

    fn affects(&self, turn: &Turn<'_>, effect: Effect) -> bool {
        !self.is_empty()
            && self.any(self.naming_turn(turn, effect).into_iter(), effect, turn.from())
    }

    /// Whether readers must hide `turn`. A hidden tombstone still hides.
    pub fn hides(&self, turn: &Turn<'_>) -> bool {
        self.affects(turn, Effect::Hide)
    }

    /// Whether a valid tombstone names the turn with `id`, spoken by `speaker`.
    pub fn hides_id(&self, id: TurnId, speaker: &str) -> bool {
        self.any(self.positions(self.by_id(), id.0), Effect::Hide, speaker)
    }

    /// Whether [`Self::hides`] could hold for this unchecked turn, so that most need no hashing.
    pub fn may_hide(&self, turn: &Json<'_>) -> bool {
        let is_named = |line: SessionLine<'_>| self.by_any_line.of(line.digest()).next().is_some();
        let is_file_named =
            |(_, kept): (_, Kept)| self.by_any_line.of(kept.digest()).next().is_some();
        let has_credential = |text: &[u8]| !self.naming_credentials(text).is_empty();
        !self.by_remains.is_empty()
            || (!self.by_any_line.0.is_empty() && SessionLine::of(turn).is_some_and(is_named))
            || (!self.by_any_line.0.is_empty() && Kept::of(turn).is_some_and(is_file_named))
            || (!self.by_credential.0.is_empty() && says(turn, has_credential))
            || journal::claimed_id(turn).is_some_and(|id| self.by_id().of(id.0).next().is_some())
            || turn["thread"].as_str().is_some_and(|thread| self.names_thread(thread))
            || (!self.by_message.0.is_empty()
                && message_key(turn).is_some_and(|key| self.by_message.of(key).next().is_some()))
            || !self.naming_content(turn).is_empty()
    }

    /// Whether [`Self::hides`] could hold for any line of the session `thread`, so that most
    /// sessions need not be read to find out.
    pub fn may_hide_lines_of(&self, thread: &str) -> bool {
        let of_any_thread =
            [&self.by_any_line, &self.by_fork, &self.by_object, &self.by_credential];
        self.has_unplaced_targets
            || of_any_thread.into_iter().any(|names| self.is_open(names))
            || self.names_thread(thread)
    }

    /// Whether some tombstone may name the copies that forks make of a line.
    pub fn names_forks(&self) -> bool {
        self.is_open(&self.by_fork)
    }

    /// Whether `turn` is a line that has expired, and whose bytes may be said again.
    pub fn names_by_number(&self, turn: &Turn<'_>) -> bool {
        let is_named = || {
            let (lines, line) = (self.by_line.get(turn.thread()?)?, SessionLine::of(turn.json())?);
            let positions = lines.get(&numbered_digest(line.digest(), line.number))?;
            Some(self.any(positions.iter().copied(), Effect::Erase, turn.from()))
        };
        is_named() == Some(true)
    }

    /// Whether some tombstone names `thread`, or one of its lines.
    pub fn names_thread(&self, thread: &str) -> bool {
        self.by_line.contains_key(thread) || !self.naming_thread(thread).is_empty()
    }

    /// Whether some tombstone names a piece of a damaged line.
    pub fn names_fragments(&self) -> bool {
        !self.by_fragment.0.is_empty()
    }

    /// Whether a later generation may lack `turn`. A tombstone always stays, or its target would
    /// come back, and so does a seal.
    pub fn excuses(&self, turn: &Turn<'_>) -> bool {
        !is_kept_for_good(turn) && self.hides(turn)
    }

    /// Whether `turn` may be deleted, and must not be sent or stored again.
    pub fn erases(&self, turn: &Turn<'_>) -> bool {
        !is_kept_for_good(turn) && self.affects(turn, Effect::Erase)
    }

    /// Whether `turn` is left out when it is imported or appended.
    pub fn bars(&self, turn: &Turn<'_>) -> bool {
        !is_kept_for_good(turn) && self.affects(turn, Effect::Bar)
    }

    /// The streams of the tombstones that name `turn`, unless one erases it, each with whether it
    /// hides the turn.
    pub fn requests_for(&self, turn: &Turn<'_>) -> Vec<(&StreamId, bool)> {
        if is_kept_for_good(turn) || self.erases(turn) {
            return Vec::new();
        }
        let named =
            self.naming_turn(turn, Effect::Hide).into_iter().map(|position| &self.held[position]);
        named
            .map(|held| {
                (&self.streams[held.stream], self.has_effect(held, Effect::Hide, turn.from()))
            })
            .collect()
    }

    /// Whether a piece of a damaged line may be deleted: a tombstone that erases names its digest,
    /// a credential in it, or every id that survives in it.
    pub fn erases_fragment(&self, fragment: &[u8]) -> bool {
        let erase = |positions: Vec<usize>| {
            positions
                .into_iter()
                .any(|at| matches!(self.held[at].power, Power::Erases | Power::ErasesIfValid))
        };
        let ids: Vec<_> = damage::surviving_ids(fragment).collect();
        erase(self.by_fragment.of(Digest::of(fragment)).collect())
            || erase(self.naming_credentials(fragment))
            || (!ids.is_empty() && ids.into_iter().all(|id| erase(self.by_id().of(id.0).collect())))
    }

    /// The objects that tombstones erase.
    pub fn erased_objects(&self) -> HashSet<ObjectRef> {
        self.erasing_claims().flat_map(|claim| &claim.objects).copied().map(ObjectRef).collect()
    }

    /// Whether the line `bytes`, at `place` in an earlier copy of a transcript, is erased, and so
    /// takes that copy with it.
    pub fn erases_line(&self, place: (&str, u64), bytes: &[u8], speaker: &str) -> bool {
        let digest = || (!bytes.trim_ascii().is_empty()).then(|| Digest::of(bytes));
        let mut named = self.naming_line(place, digest, Effect::Erase);
        if self.names_forks() {
            named.extend(self.naming_copy(RawLine::new(bytes).text(), &Fork::default()));
        }
        self.any(named.into_iter(), Effect::Erase, speaker)
    }

    /// Whether the output of `thread` that has this digest of its place is erased, whoever captured it.
    pub fn erases_output(&self, thread: &str, place: Digest) -> bool {
        let named = self.by_line.get(thread).and_then(|lines| lines.get(&place));
        let named = named.into_iter().flatten().copied().chain(self.naming_thread(thread));
        self.any(named, Effect::Erase, "")
    }

    /// The sessions that `revision` is part of, as far as tombstones have kept that from its header.
    pub fn parents_of(&self, revision: &StreamId) -> impl Iterator<Item = Digest> {
        let held = self.by_revision.get(revision).into_iter().flatten().map(|at| &self.held[*at]);
        held.filter(|held| self.has_effect(held, Effect::Hide, revision.owner()))
            .flat_map(|held| held.claim.parents.iter().copied())
    }

    /// Whether some tombstone may name a session's turn without saying which line it was.
    pub fn has_bare_claims(&self) -> bool {
        self.has_bare_claims
    }

    /// The line numbers that `revision`, of the session `thread`, is meant to lack.
    pub fn omissions(&self, revision: &StreamId, thread: &str) -> Omissions {
        let counts = |position: &usize| {
            self.has_effect(&self.held[*position], Effect::Hide, revision.owner())
        };
        let claim = |position: usize| &self.held[position].claim;
        let (mut numbers, mut unnoted, mut reached) =
            (self.unplaced_numbers.clone(), Vec::new(), 0);
        if self.naming_thread(thread).iter().any(counts) {
            numbers.push(1..u64::MAX);
        }
        for claim in
            self.by_revision.get(revision).into_iter().flatten().copied().filter(counts).map(claim)
        {
            numbers.extend(claim.numbers.clone());
            reached = reached.max(claim.reached.as_ref().map_or(0, |(_, last)| *last));
        }
        let of_thread = self.by_line.get(thread).into_iter().flat_map(HashMap::values).flatten();
        for claim in
            of_thread.copied().filter(counts).map(claim).filter(|claim| claim.revisions.is_empty())
        {
            numbers.extend(claim.numbers.clone());
            unnoted.extend(claim.numbers.as_ref().map(|at| at.start));
        }
        Omissions::new(numbers, unnoted, reached)
    }

    /// The revisions that have lost lines from their end, each with its thread. They may have been
    /// mended since.
    pub fn cut_short(&self) -> &[(StreamId, String)] {
        &self.cut_short
    }

    /// Whether this machine has already claimed all that `wanted` says, in a way that erases.
    pub fn has_claimed(&self, wanted: &Claim) -> bool {
        let says_it = |held: &Held| {
            self.policy.owns(&self.streams[held.stream])
                && self.has_effect(held, Effect::Erase, &wanted.author)
                && held.claim.says_as_much_as(wanted)
        };
        if wanted.targets.is_empty() {
            let first = wanted.threads.first().map(|key| (&self.by_thread, key));
            let first = first.or(wanted.fragments.first().map(|key| (&self.by_fragment, key)));
            return match first {
                Some((names, key)) => names.of(*key).any(|at| says_it(&self.held[at])),
                None => self.held.iter().any(says_it),
            };
        }
        wanted.targets.iter().all(|id| self.by_id().of(id.0).any(|at| says_it(&self.held[at])))
    }
}

fn is_kept_for_good(turn: &Turn<'_>) -> bool {
    matches!(turn.kind(), Kind::Tombstone | Kind::Seal)
}
