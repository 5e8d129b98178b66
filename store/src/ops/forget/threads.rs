//! Chooses whole threads, with their subagents.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use turnrecord_core::harness::{Session, belongs_to};
use turnrecord_core::plan::forget::{Breadth, Reached, Scope, Threads};
use turnrecord_core::trust::thread_digest;
use turnrecord_core::turn::line::SessionLine;
use turnrecord_core::{Digest, Json, Result, StreamId, Turn, bail, set_aside};

use super::chooser::Chooser;
use crate::parallel::parallel_map;
use crate::snapshot::Snapshot;
use crate::storage::JournalFile;

/// Some threads, with all their subagents.
pub struct Family {
    pub names: BTreeSet<String>,
    pub threads: Threads,
    /// The streams whose journals may hold a turn of theirs.
    pub streams: HashSet<StreamId>,
}

impl Family {
    pub fn of(chooser: &mut Chooser<'_>, mut names: BTreeSet<String>) -> Result<Self> {
        let index = chooser.snapshot.index()?;
        let mut threads = Threads::default();
        let twin_of = |name: &String| Some(Session::from_thread(name)?.twin()?.thread);
        names.extend(Vec::from_iter(names.iter().filter_map(twin_of)));
        names.iter().for_each(|name| threads.add(name));
        let mut others = sessions_like(chooser, &names)?;
        // A subagent may have subagents of its own.
        loop {
            let is_kin = |name: &String, parents: &mut Vec<Digest>| {
                threads.has(name) || parents.iter().any(|parent| threads.has_digest(parent))
            };
            let mut kin: Vec<_> = others.extract_if(.., is_kin).map(|(name, _)| name).collect();
            kin.extend(Vec::from_iter(kin.iter().filter_map(twin_of)));
            if kin.is_empty() {
                break;
            }
            kin.iter().for_each(|name| threads.add(name));
            names.extend(kin);
        }
        let mut streams = chooser.damaged_streams()?;
        for name in &names {
            streams.extend(index.streams_of_thread(name)?.into_iter().cloned());
        }
        let journals = chooser.snapshot.catalog.journals.keys();
        streams.extend(journals.filter(|stream| threads.has_stream(stream)).cloned());
        Ok(Self { names, threads, streams })
    }
}

/// Every session of the harnesses that `names` are of, with those that its header makes it part of.
fn sessions_like(
    chooser: &mut Chooser<'_>,
    names: &BTreeSet<String>,
) -> Result<BTreeMap<String, Vec<Digest>>> {
    let (snapshot, tombstones) = (chooser.snapshot, chooser.snapshot.tombstones()?);
    let sources: HashSet<_> = names
        .iter()
        .filter_map(|name| Some(Session::from_thread(name)?.harness.source()))
        .collect();
    let mut streams = Vec::new();
    for (stream, indexed) in &snapshot.index()?.manifest.journals {
        let session = indexed.summary.session.as_deref().and_then(Session::from_thread);
        // One that has lost every line may still be what ties its own subagents to its parent.
        let session = session.or_else(|| Session::named_by(stream));
        let session = session.filter(|session| sources.contains(session.harness.source()));
        streams.extend(session.map(|session| (stream, session)));
    }
    let headers = parallel_map(&streams, |(stream, session)| parents_of(snapshot, stream, session));
    let mut sessions = BTreeMap::<String, Vec<Digest>>::new();
    for ((stream, session), parents) in streams.iter().zip(headers) {
        let parents = set_aside(parents, stream, &mut chooser.choice.problems)?;
        let known = sessions.entry(session.thread.clone()).or_default();
        known.extend(parents.iter().flatten().map(|parent| thread_digest(&parent.thread)));
        known.extend(snapshot.parents_by_name(session)?.iter().map(|it| thread_digest(&it.thread)));
        // A header that we write may name the parent only in a later version.
        let ties = snapshot.index()?.manifest.journals[*stream].summary.ties.as_deref();
        let parent = ties.and_then(|ties| ties.parent.as_ref());
        known.extend(parent.map(|id| thread_digest(&Session::new(session.harness, id).thread)));
        if let Some(revision) = session.revision_of(stream) {
            known.extend(tombstones.parents_of(&revision));
        }
    }
    Ok(sessions)
}

fn parents_of(
    snapshot: &Snapshot<'_>,
    stream: &StreamId,
    session: &Session,
) -> Result<Vec<Session>> {
    let journal = snapshot.journal(stream)?;
    let mut lines = journal.lines();
    while let Some(line) = lines.next()? {
        let turn = Json::parse_bytes(line.bytes).unwrap_or_default();
        if let Some(header) = SessionLine::of(&turn) {
            return Ok(belongs_to(session, header.number, header.text));
        }
    }
    Ok(Vec::new())
}

/// Chooses what `scope` reaches in the files that are `wanted`, and shows each turn to `visit`.
pub fn choose_in_scope(
    chooser: &mut Chooser<'_>,
    scope: &Scope,
    wanted: impl Fn(&JournalFile) -> bool,
    visit: impl Fn(&Turn<'_>) + Sync,
) -> Result<()> {
    let storage = &chooser.snapshot.store.storage;
    let stray_copies = storage.stray_copies(|_| true)?;
    let streams = stray_copies.iter().map(|file| &file.stream);
    let streams = streams.chain(chooser.snapshot.catalog.journals.keys());
    let is_of_session = |stream: &&StreamId| scope.threads.iter().any(|it| it.has_stream(stream));
    let of_sessions: HashSet<_> = streams.filter(is_of_session).collect();
    chooser.search(wanted, |line, file| {
        let reached = scope.reach(line, of_sessions.contains(&file.stream));
        if let Some(Reached::Turn(turn)) = &reached {
            visit(turn);
        }
        reached
    })
}

/// Chooses the threads `names` whole.
pub fn choose_all(chooser: &mut Chooser<'_>, names: BTreeSet<String>) -> Result<()> {
    let Family { names, threads, streams } = Family::of(chooser, names)?;
    (chooser.breadth, chooser.choice.threads) = (Breadth::Thread, names);
    let scope = Scope { threads: Some(threads), before: None };
    let wanted = |file: &JournalFile| file.is_stray_copy || streams.contains(&file.stream);
    choose_in_scope(chooser, &scope, wanted, |_| {})
}

/// Only a whole name will do, since a prefix could be read as some other thread's.
pub fn choose(chooser: &mut Chooser<'_>, thread: &str) -> Result<()> {
    choose_all(chooser, [thread.to_owned()].into())?;
    let (choice, tombstones) = (&mut chooser.choice, chooser.snapshot.tombstones()?);
    if choice.turns.is_empty() && choice.fragments.is_empty() && !tombstones.names_thread(thread) {
        if choice.problems.is_empty() {
            // A terminal shows only short ids, so it is told the name that one stands for.
            let whole = chooser.snapshot.resolve_thread(thread).ok().filter(|it| it != thread);
            let hint = whole.map(|whole| format!(", as in {whole}")).unwrap_or_default();
            bail!(NotFound, "no thread {thread}; forget needs its whole name{hint}");
        }
        // The name may be misspelt, and is not to be barred for good on a guess.
        choice.threads.clear();
    }
    Ok(())
}
