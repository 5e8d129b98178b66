//! Tombstones: how one is written, what it claims, and whose claims count.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use crate::turn::journal;
use crate::turn::line::SessionLine;
use crate::{Digest, Json, Kind, ObjectRef, Owner, StreamId, Turn, TurnId, object};

/// Who may tombstone any turn in a record. Anyone may tombstone their own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Authority {
    /// This machine's owner.
    pub owner: Option<String>,
    /// The person whose machines share the record.
    pub record_owner: Option<String>,
}

impl Authority {
    /// For a record that is on no machine, where only its owner has authority.
    pub fn of_record_owner(record_owner: Option<&str>) -> Self {
        Self { owner: None, record_owner: record_owner.map(str::to_owned) }
    }

    pub fn includes(&self, author: &str) -> bool {
        [&self.owner, &self.record_owner].into_iter().flatten().any(|name| name == author)
    }

    /// The version 1 rule: whether a tombstone by `author` hides a turn from `speaker`.
    pub fn honours(&self, author: &str, speaker: &str) -> bool {
        author == speaker || self.includes(author)
    }
}

/// What one sound tombstone says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub author: String,
    pub targets: Vec<TurnId>,
    /// A session line's thread and digest, which stand for all its copies.
    pub line: Option<(String, Digest)>,
    /// Where that line stood, so that it can bound a window after it is erased.
    pub line_number: Option<u64>,
    /// Objects that the targets mention, so that a stale replica cannot bring them back.
    pub objects: Vec<Digest>,
}

impl Claim {
    pub fn of(turn: &Turn<'_>) -> Option<Self> {
        (turn.kind() == Kind::Tombstone).then(|| {
            let (links, body) = (turn.json()["links"].items(), &turn.json()["body"]);
            let links = links.iter().filter(|link| link["rel"] == "tombstones");
            let digest = |hex: &Json<'_>| hex.as_str()?.parse().ok();
            Self {
                author: turn.from().to_owned(),
                targets: links.filter_map(|link| link["ref"].as_str()?.parse().ok()).collect(),
                line: body["thread"].as_str().map(str::to_owned).zip(digest(&body["line_sha256"])),
                line_number: body["line_number"].as_int().and_then(|number| number.try_into().ok()),
                objects: body["objects"].items().iter().filter_map(digest).collect(),
            }
        })
    }

    /// The claim that forgets `target` for good. This machine signs for its own turns, and the
    /// record's owner, whom the person's other machines honour too, for the rest.
    pub fn against(target: &Turn<'_>, owner: &Owner, record_owner: &str) -> Self {
        let author = if target.from() == owner.as_str() { owner.as_str() } else { record_owner };
        Self {
            author: author.to_owned(),
            targets: vec![target.id()],
            line: line_key(target).map(|(thread, digest)| (thread.to_owned(), digest)),
            line_number: SessionLine::of(target.json()).map(|line| line.number),
            objects: ObjectRef::mentioned_in(&target.to_line()).map(|object| object.0).collect(),
        }
    }

    /// The claim that forgets an object which no turn mentions.
    pub fn against_object(object: ObjectRef, owner: &Owner) -> Self {
        Self {
            author: owner.to_string(),
            targets: Vec::new(),
            line: None,
            line_number: None,
            objects: vec![object.0],
        }
    }

    /// The tombstone's core. Digests are bare hex, so that it mentions no object itself.
    pub fn to_core<'a>(&'a self, ts: &'a str, reason: Option<&'a str>) -> Json<'a> {
        let link = |target: &TurnId| object! { "rel" => "tombstones", "ref" => target.to_string() };
        object! {
            "v" => 1,
            "ts" => ts,
            "from" => self.author.as_str(),
            "kind" => "tombstone",
            "links" => self.targets.iter().map(link).collect::<Json<'_>>(),
            "body" => object! {
                "reason" => reason,
                "thread" => self.line.as_ref().map(|(thread, _)| thread.as_str()),
                "line_sha256" => self.line.as_ref().map(|(_, digest)| digest.to_string()),
                "line_number" => self.line_number,
                "objects" => (!self.objects.is_empty())
                    .then(|| self.objects.iter().map(Digest::to_string).collect::<Json<'_>>()),
            },
            "provenance" => object! { "source" => "turn-record", "fidelity" => "projected" },
        }
    }
}

/// What all copies of a session line share. A blank line is forgotten by id alone.
pub fn line_key<'t>(turn: &'t Turn<'_>) -> Option<(&'t str, Digest)> {
    let line = SessionLine::of(turn.json()).filter(|line| !line.text.trim_ascii().is_empty())?;
    Some((turn.thread()?, line.digest()))
}

/// Whether `bytes` of a journal could hold a tombstone, so that the rest need not be parsed.
pub fn may_be_in(bytes: &[u8]) -> bool {
    // The last two catch a letter spelt as an escape, which no canonical writer does.
    static SIGNS: LazyLock<[Finder<'static>; 3]> =
        LazyLock::new(|| [r#""tombstone""#, r"\u006", r"\u007"].map(Finder::new));
    SIGNS.iter().any(|sign| sign.find(bytes).is_some())
}

/// The claims of a set of tombstones, ready to be asked about turns.
#[derive(Debug, Default)]
pub struct Tombstones {
    authority: Authority,
    claims: Vec<Claim>,
    /// Each target with the number of its claim, sorted: one allocation, however many there are.
    by_id: Vec<(TurnId, usize)>,
    by_line: HashMap<String, HashMap<Digest, Vec<usize>>>,
    /// For each claim, whether its author wrote the stream that it stands in, or has authority.
    credible: Vec<bool>,
    has_bare_claims: bool,
}

impl Tombstones {
    /// From the claims that each stream holds.
    pub fn new(
        authority: Authority,
        streams: impl IntoIterator<Item = (StreamId, Vec<Claim>)>,
    ) -> Self {
        let mut all = Self { authority, ..Self::default() };
        for (stream, claims) in streams {
            all.credible.extend(claims.iter().map(|claim| {
                claim.author == stream.owner() || all.authority.includes(&claim.author)
            }));
            if all.claims.is_empty() { all.claims = claims } else { all.claims.extend(claims) }
        }
        for (number, claim) in all.claims.iter().enumerate() {
            all.by_id.extend(claim.targets.iter().map(|target| (*target, number)));
            match &claim.line {
                Some((thread, digest)) => all
                    .by_line
                    .entry(thread.clone())
                    .or_default()
                    .entry(*digest)
                    .or_default()
                    .push(number),
                None => all.has_bare_claims = true,
            }
        }
        all.by_id.sort_unstable();
        all
    }

    pub fn claims(&self) -> &[Claim] {
        &self.claims
    }

    pub fn is_empty(&self) -> bool {
        self.claims.is_empty()
    }

    /// The claims that name `id`, honoured or not.
    pub fn naming(&self, id: TurnId) -> impl Iterator<Item = &Claim> {
        let from_first = &self.by_id[self.by_id.partition_point(|(target, _)| *target < id)..];
        from_first
            .iter()
            .take_while(move |(target, _)| *target == id)
            .map(|(_, number)| &self.claims[*number])
    }

    /// Whether a valid tombstone names the turn with `id`, spoken by `speaker`.
    pub fn hides_id(&self, id: TurnId, speaker: &str) -> bool {
        self.naming(id).any(|claim| self.authority.honours(&claim.author, speaker))
    }

    /// Whether a valid tombstone names `turn` or its line. A hidden tombstone still hides.
    ///
    /// A line is forgotten with all its copies, also those that its author had not yet seen.
    pub fn hides(&self, turn: &Turn<'_>) -> bool {
        let counts =
            |number: &usize| self.credible[*number] || self.claims[*number].author == turn.from();
        let by_line =
            || Some(self.by_line.get(turn.thread()?)?.get(&line_key(turn)?.1)?.iter().any(counts));
        self.hides_id(turn.id(), turn.from()) || by_line() == Some(true)
    }

    /// Whether [`Self::hides`] could hold for this unverified turn, so that most need no hashing.
    pub fn may_hide(&self, turn: &Json<'_>) -> bool {
        journal::claimed_id(turn).is_some_and(|id| self.naming(id).next().is_some())
            || turn["thread"].as_str().is_some_and(|thread| self.by_line.contains_key(thread))
    }

    /// The lines that capture never appends to `thread` again, under any owner.
    pub fn barred_lines(&self, thread: &str) -> HashSet<Digest> {
        let lines = self.by_line.get(thread).into_iter().flatten();
        lines
            .filter(|(_, claims)| claims.iter().any(|number| self.credible[*number]))
            .map(|(digest, _)| *digest)
            .collect()
    }

    /// Whether some tombstone names a turn without saying which line it was.
    pub fn has_bare_claims(&self) -> bool {
        self.has_bare_claims
    }

    /// Whether a claim here already says all that `wanted` says.
    pub fn includes(&self, wanted: &Claim) -> bool {
        let says_as_much = |claim: &Claim| {
            claim.author == wanted.author
                && claim.line == wanted.line
                && claim.objects == wanted.objects
        };
        match wanted.targets.first() {
            Some(target) => self.naming(*target).any(says_as_much),
            None => self.claims.iter().any(says_as_much),
        }
    }
}
