//! What one tombstone says, and how it is written.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use crate::conversation::{conversation_of, message_key};
use crate::harness::{Kept, Session, belongs_to};
use crate::turn::body_ref;
use crate::turn::damage::{Evidence, Half, half_of};
use crate::turn::keyed::{copied_digests, versions_digest};
use crate::turn::line::SessionLine;
use crate::{Digest, Json, Kind, ObjectRef, Owner, StreamId, Turn, TurnId, object};

/// The `provenance.source` of the turns that this program writes of its own accord.
pub const OUR_SOURCE: &str = "turn-record";

/// What one sound tombstone says. Whether that counts is for [`Tombstones`](super::Tombstones).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// The tombstone's id, once it has been written.
    pub id: Option<TurnId>,
    /// The tombstone's `from`.
    pub author: String,
    /// The did:key whose signature on it holds.
    pub signer: Option<String>,
    /// Whether it says that this program wrote it.
    pub is_by_forget: bool,
    /// The turns that it hides.
    pub targets: Vec<TurnId>,
    /// A session line's thread and digest, which stand for all its copies.
    pub line: Option<(String, Digest)>,
    /// The digests of further lines of that thread, one for each target that is such a line, and
    /// the [`versions_digest`] of each that is kept by key.
    pub more_lines: Vec<Digest>,
    /// Whether the lines are meant in every thread, so that a fork does not bring them back. With no
    /// targets, whether the objects take with them every turn whose body they are.
    pub is_everywhere: bool,
    /// What the lines share with the copies that a fork has rewritten. Those go too.
    pub forks: Vec<Digest>,
    /// The sessions that `revisions` are part of, each by its [`thread_digest`], if the header that
    /// said so is among the lines.
    pub parents: Vec<Digest>,
    /// Whole threads with their subagents, now and later, each by its [`thread_digest`].
    pub threads: Vec<Digest>,
    /// The fingerprints of those threads' openings. They hide nothing, but show which other sessions
    /// hold a copy.
    pub openings: Vec<Digest>,
    /// Messages with all their projections, each by its `message_key`.
    pub messages: Vec<Digest>,
    /// Credentials, each by its digest. Whatever holds one is forgotten, now and later.
    pub credentials: Vec<Digest>,
    /// What is left of the digests in a tombstone that was damaged.
    pub remains: Vec<Half>,
    /// The line numbers that it accounts for, once no turn has them.
    pub numbers: Option<Range<u64>>,
    /// The revisions in which those numbers count. Release 0.1 did not name them.
    pub revisions: Vec<StreamId>,
    /// Objects that go with the targets, so that a stale replica cannot bring them back.
    pub objects: Vec<Digest>,
    /// Pieces of damaged lines, by digest, since they have no id to go by.
    pub fragments: Vec<Digest>,
    /// A session's thread, and the number of the line that `revisions` had reached before their
    /// last lines were lost.
    pub reached: Option<(String, u64)>,
}

impl Claim {
    /// The claim of `turn`, if it is a tombstone.
    pub fn of(turn: &Turn<'_>) -> Option<Self> {
        if turn.kind() != Kind::Tombstone {
            return None;
        }
        let body = &turn.json()["body"];
        let links = turn.json()["links"].items().iter().filter(|link| link["rel"] == "tombstones");
        let count = |key: &str| u64::try_from(body[key].as_int()?).ok();
        let line_digest = body["line_sha256"].as_str().and_then(|hex| hex.parse().ok());
        Some(Self {
            id: Some(turn.id()),
            author: turn.from().to_owned(),
            signer: turn.signer().map(str::to_owned),
            is_by_forget: turn.source() == OUR_SOURCE,
            is_everywhere: body["everywhere"] == Json::Bool(true),
            more_lines: parse_each(&body["more_lines"]),
            forks: parse_each(&body["forks"]),
            parents: parse_each(&body["parents"]),
            threads: parse_each(&body["threads"]),
            openings: parse_each(&body["openings"]),
            messages: parse_each(&body["messages"]),
            credentials: parse_each(&body["credentials"]),
            remains: body["remains"]
                .items()
                .iter()
                .filter_map(|hex| half_of(hex.as_str()?.as_bytes()))
                .collect(),
            targets: links.filter_map(|link| link["ref"].as_str()?.parse().ok()).collect(),
            line: body["thread"].as_str().map(str::to_owned).zip(line_digest),
            numbers: count("line_number")
                .map(|first| first..first.saturating_add(count("line_count").unwrap_or(1))),
            revisions: parse_each(&body["streams"]),
            objects: parse_each(&body["objects"]),
            fragments: parse_each(&body["fragments"]),
            reached: body["thread"].as_str().map(str::to_owned).zip(count("reached_line")),
        })
    }

    /// What a damaged `line` among tombstones may have said. It hides whatever that could be.
    pub fn salvaged(line: &[u8], author: &str) -> Self {
        let mut evidence = Evidence::default();
        evidence.add(line);
        let mut remains: Vec<_> = evidence.halves().copied().collect();
        remains.sort_unstable();
        let linked = memchr::memmem::find_iter(line, br#""ref":"t1:"#).filter_map(|at| {
            Digest::from_hex(line.get(at + r#""ref":"t1:"#.len()..)?.get(..64)?).map(TurnId)
        });
        Self {
            author: author.to_owned(),
            is_by_forget: true,
            targets: linked.collect(),
            remains,
            ..Self::default()
        }
    }

    /// A claim by `owner` that says nothing yet.
    pub fn by(owner: &Owner) -> Self {
        Self { author: owner.to_string(), ..Self::default() }
    }

    /// The claim that forgets `target` for good. This machine signs for its own turns, and the
    /// record's owner, whom the person's other machines honour too, for the rest.
    pub fn against(target: &Turn<'_>, owner: &Owner, record_owner: &str) -> Self {
        let author = if target.from() == owner.as_str() { owner.as_str() } else { record_owner };
        let line = line_key(target).map(|(thread, digest)| (thread.to_owned(), digest));
        Self {
            author: author.to_owned(),
            targets: vec![target.id()],
            more_lines: Vec::from_iter(line.as_ref().and_then(|_| versions_digest(target.json()))),
            line,
            numbers: SessionLine::of(target.json()).map(|line| line.number..line.number + 1),
            parents: parents_named_by(target).unwrap_or_default(),
            messages: Vec::from_iter(message_key(target.json())),
            objects: ObjectRef::mentioned_in(&target.to_line()).map(|object| object.0).collect(),
            ..Self::default()
        }
    }

    /// The claim that forgets `object` for what it holds, with every turn whose body it is.
    pub fn against_object(object: ObjectRef, owner: &Owner) -> Self {
        Self { objects: vec![object.0], is_everywhere: true, ..Self::by(owner) }
    }

    /// Narrows a claim against one line to that line under its own number. The same bytes further
    /// on in the session are then kept.
    pub fn keep_to_its_number(&mut self) {
        if let (Some((_, digest)), Some(numbers)) = (&mut self.line, &self.numbers) {
            *digest = numbered_digest(*digest, numbers.start);
        }
    }

    /// The objects that take with them every turn whose body they are.
    pub fn barred_objects(&self) -> &[Digest] {
        if self.is_everywhere && self.targets.is_empty() { &self.objects } else { &[] }
    }

    /// The claim that `revision` is meant to lack the lines `numbers`. It hides and erases
    /// nothing, so writing one never gives another machine's tombstone more power here.
    pub fn omitting(numbers: Range<u64>, revision: StreamId, author: &str) -> Self {
        Self {
            author: author.to_owned(),
            numbers: Some(numbers),
            revisions: vec![revision],
            ..Self::default()
        }
    }

    /// The claim that `revision`, of the session `thread`, once went on to line `last`. Lines lost
    /// from the end leave no gap, so without it nothing would show that they are missing.
    pub fn reaching(last: u64, thread: String, revision: StreamId) -> Self {
        Self {
            author: revision.owner().to_owned(),
            reached: Some((thread, last)),
            revisions: vec![revision],
            ..Self::default()
        }
    }

    /// The tombstone's core. Digests are bare hex, so that it mentions no object itself.
    pub fn to_core<'a>(&'a self, ts: &'a str, reason: Option<&'a str>) -> Json<'a> {
        let link = |target: &TurnId| object! { "rel" => "tombstones", "ref" => target.to_string() };
        let line_count = self.numbers.as_ref().map(|numbers| numbers.end - numbers.start);
        let thread = self.line.as_ref().map(|(thread, _)| thread);
        let thread = thread.or(self.reached.as_ref().map(|(thread, _)| thread));
        object! {
            "v" => 1,
            "ts" => ts,
            "from" => self.author.as_str(),
            "kind" => Kind::Tombstone.name(),
            "links" => self.targets.iter().map(link).collect::<Json<'_>>(),
            "body" => object! {
                "reason" => reason,
                "thread" => thread.map(String::as_str),
                "line_sha256" => self.line.as_ref().map(|(_, digest)| digest.to_string()),
                "more_lines" => spell_each(&self.more_lines),
                "forks" => spell_each(&self.forks),
                "parents" => spell_each(&self.parents),
                "everywhere" => self.is_everywhere.then_some(true),
                "threads" => spell_each(&self.threads),
                "openings" => spell_each(&self.openings),
                "messages" => spell_each(&self.messages),
                "credentials" => spell_each(&self.credentials),
                "remains" => spell_each(&Vec::from_iter(self.remains.iter().map(|half| faster_hex::hex_string(half)))),
                "line_number" => self.numbers.as_ref().map(|numbers| numbers.start),
                "line_count" => line_count.filter(|count| *count != 1),
                "reached_line" => self.reached.as_ref().map(|(_, last)| *last),
                "streams" => spell_each(&self.revisions),
                "objects" => spell_each(&self.objects),
                "fragments" => spell_each(&self.fragments),
            },
            "provenance" => object! { "source" => OUR_SOURCE, "fidelity" => "projected" },
        }
    }

    /// The digests of all the session lines that it names.
    pub fn line_digests(&self) -> impl Iterator<Item = Digest> {
        self.line.iter().map(|(_, digest)| *digest).chain(self.more_lines.iter().copied())
    }

    /// Puts the lists of digests in order, so that they can be searched.
    pub(crate) fn sort_digests(&mut self) {
        let Self { forks, parents, threads, messages, credentials, objects, fragments, .. } = self;
        for digests in [forks, parents, threads, messages, credentials, objects, fragments] {
            digests.sort_unstable();
            digests.dedup();
        }
        self.openings.sort_unstable();
        self.more_lines.sort_unstable();
        self.remains.sort_unstable();
    }

    /// The digests by which it can reach a turn. Unless it [reaches further](Self::reaches_further),
    /// it hides none whose [`digests_of`] are all others.
    pub fn named_digests(&self) -> impl Iterator<Item = Digest> {
        let wider = self.threads.iter().chain(&self.messages).chain(self.barred_objects()).copied();
        self.targets.iter().map(|id| id.0).chain(self.line_digests()).chain(wider)
    }

    /// Whether it asks to forget anything. One that only accounts for a gap does not.
    pub fn forgets(&self) -> bool {
        self.named_digests().next().is_some()
            || self.reaches_further()
            || !self.objects.is_empty()
            || !self.fragments.is_empty()
    }

    /// Whether it may name a session's line by its id alone. `forget` does so only for a blank one.
    pub fn is_bare(&self) -> bool {
        if self.line.is_some() {
            return self.targets.len() > 1 + self.more_lines.len();
        }
        !self.is_by_forget || self.numbers.is_some() || !self.remains.is_empty()
    }

    /// Whether one of its targets may be a session's line whose thread it does not name.
    pub(super) fn has_unplaced_targets(&self) -> bool {
        let names_a_thread = self.line.is_some() || !self.threads.is_empty();
        !self.targets.is_empty()
            && (self.is_bare() || (!names_a_thread && self.targets.len() > self.messages.len()))
    }

    /// Whether it can also reach a turn of which it names no digest.
    pub fn reaches_further(&self) -> bool {
        !self.credentials.is_empty() || !self.forks.is_empty() || !self.remains.is_empty()
    }

    /// Whether this says all that `wanted` says, but for the ids that it names. Its digests must
    /// be sorted.
    pub(super) fn says_as_much_as(&self, wanted: &Self) -> bool {
        fn has_all<T: Ord>(sorted: &[T], wanted: &[T]) -> bool {
            wanted.iter().all(|item| sorted.binary_search(item).is_ok())
        }
        let has_lines = wanted.line.as_ref().is_none_or(|(thread, _)| {
            self.line.as_ref().is_some_and(|(ours, first)| {
                let has = |line| line == *first || has_all(&self.more_lines, &[line]);
                ours == thread && wanted.line_digests().all(has)
            })
        });
        let has_numbers = wanted.numbers.as_ref().is_none_or(|wanted| {
            let ours = self.numbers.as_ref();
            ours.is_some_and(|ours| ours.start <= wanted.start && wanted.end <= ours.end)
        });
        let has_revisions = self.revisions.is_empty()
            || wanted.revisions.iter().all(|revision| self.revisions.contains(revision));
        // A forgotten thread lacks every line, so nothing need say which ones its targets were.
        let is_in_thread = !self.threads.is_empty() && !wanted.targets.is_empty();
        (is_in_thread || (has_lines && has_numbers && has_revisions))
            && (self.is_everywhere || !wanted.is_everywhere)
            && has_all(&self.forks, &wanted.forks)
            && has_all(&self.objects, &wanted.objects)
            && has_all(self.barred_objects(), wanted.barred_objects())
            && has_all(&self.fragments, &wanted.fragments)
            && has_all(&self.threads, &wanted.threads)
            && has_all(&self.messages, &wanted.messages)
            && has_all(&self.credentials, &wanted.credentials)
            && has_all(&self.remains, &wanted.remains)
            && self.reached == wanted.reached
    }
}

fn parse_each<T: std::str::FromStr>(list: &Json<'_>) -> Vec<T> {
    list.items().iter().filter_map(|item| item.as_str()?.parse().ok()).collect()
}

/// The list as JSON strings, or nothing for an empty one.
fn spell_each(items: &[impl ToString]) -> Option<Json<'static>> {
    if items.is_empty() {
        return None;
    }
    Some(items.iter().map(ToString::to_string).collect())
}

/// What all copies of a session's line or side file share. A blank line is forgotten by id alone.
pub fn line_key<'t>(turn: &'t Turn<'_>) -> Option<(&'t str, Digest)> {
    if let Some((_, kept)) = Kept::of(turn.json()) {
        return Some((turn.thread()?, kept.digest()));
    }
    let line = SessionLine::of(turn.json()).filter(|line| !line.text.trim_ascii().is_empty())?;
    Some((turn.thread()?, line.digest()))
}

/// What a claim names a line by, if it is meant only under `number`.
pub(super) fn numbered_digest(line: Digest, number: u64) -> Digest {
    Digest::of(format!("{number}:{line}").as_bytes())
}

/// If `turn` is a session's header, what it says that the session is part of.
fn parents_named_by(turn: &Turn<'_>) -> Option<Vec<Digest>> {
    let header = SessionLine::of(turn.json()).filter(|line| line.number == 1)?;
    let parents = belongs_to(&Session::from_thread(turn.thread()?)?, 1, header.text);
    Some(parents.iter().map(|parent| thread_digest(&parent.thread)).collect())
}

/// What a claim names the whole of `thread` by.
pub fn thread_digest(thread: &str) -> Digest {
    Digest::of(conversation_of(thread).as_bytes())
}

/// The [`thread_digest`] of `thread`, and of each session that it is a subagent of.
pub fn lineage_of(thread: &str) -> Vec<Digest> {
    let parent = Session::from_thread(thread).and_then(|session| session.parent());
    let parents =
        std::iter::successors(parent, Session::parent).map(|parent| thread_digest(&parent.thread));
    parents.chain([thread_digest(thread)]).collect()
}

/// The digests by which a claim can name `turn`: those of its id, line, message, object and threads.
pub fn digests_of(turn: &Turn<'_>) -> Vec<Digest> {
    digests_of_json(turn.json(), turn.id())
}

/// As [`digests_of`], for a turn that is known to have `id`.
pub fn digests_of_json(turn: &Json<'_>, id: TurnId) -> Vec<Digest> {
    let mut digests = turn["thread"].as_str().map(lineage_of).unwrap_or_default();
    digests.push(id.0);
    if let Some(line) = SessionLine::of(turn) {
        let digest = line.digest();
        digests.extend([digest, numbered_digest(digest, line.number)]);
    }
    if let Some((_, kept)) = Kept::of(turn) {
        digests.push(kept.digest());
        digests.extend(kept.place_digests());
    }
    digests.extend(versions_digest(turn).into_iter().chain(copied_digests(turn)));
    digests.extend(body_ref(turn).map(|object| object.0));
    digests.extend(message_key(turn));
    digests
}

/// Whether `bytes` of a journal could hold a tombstone, so that the rest need not be parsed.
pub fn may_hold_tombstone(bytes: &[u8]) -> bool {
    // The last two catch a letter spelt as an escape, which no canonical writer does.
    static SIGNS: LazyLock<[Finder<'static>; 3]> =
        LazyLock::new(|| [r#""tombstone""#, r"\u006", r"\u007"].map(Finder::new));
    SIGNS.iter().any(|sign| sign.find(bytes).is_some())
}

/// What follows `~` in the stream to which a machine writes its tombstones.
pub const TOMBSTONE_SOURCE: &str = "tombstones";

/// Whether `stream` is where some machine writes its tombstones.
pub fn is_tombstone_stream(stream: &StreamId) -> bool {
    stream.place_under(TOMBSTONE_SOURCE).is_some()
}
