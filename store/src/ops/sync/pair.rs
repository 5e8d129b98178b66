//! A sync from start to end.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use turnrecord_core::lineage::{owners, successors};
use turnrecord_core::plan::sync::{Rules, Side};
use turnrecord_core::trust::{Statement, is_seal_stream, is_tombstone_stream};
use turnrecord_core::{ObjectRef, Problem, Result, StreamId, set_aside};

use super::generations::{self, Older};
use super::replica::{Logs, Sides, Transfer};
use super::seals::{self, SealCopies};
use super::streams::{Merge, Merged};
use super::target::open_replica;
use super::{keys, objects};
use crate::derived::index::Index;
use crate::fs::real_path;
use crate::ops::compact::{compact_within, has_only_traces_left};
use crate::parallel::parallel_map;
use crate::progress::Progress;
use crate::snapshot::{Snapshot, add_new_subjects, seal_log};
use crate::store::Store;
use crate::transaction::{Erased, Transaction};

/// Mending can make a new generation, which takes another round to travel. More rounds than this
/// are left to the next sync.
const MAX_ROUNDS: usize = 6;

/// What a sync did.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Synced {
    /// What this record received.
    pub pulled: Transfer,
    /// What the other replica received.
    pub pushed: Transfer,
    /// Forgotten turns that were erased from this machine's streams, so that the rest could be sent.
    pub erased: usize,
    /// Owners whose tombstones name turns that one side keeps, and generations that wait for a seal.
    pub notices: Vec<Problem>,
    /// What could not be merged.
    pub problems: Vec<Problem>,
}

pub fn sync(store: &Store, folder: &Path, recover: bool, progress: &Progress) -> Result<Synced> {
    let (other, other_path) = open_replica(store, folder)?;
    // Who this machine is must be known before a folder is made for the other replica.
    store.settings.check_format().and_then(|()| store.settings.owner())?;
    let begin = |store| Transaction::begin_exclusive(store, progress);
    // Always in one order, or two machines syncing with each other would wait for ever.
    let (ours, theirs) = if real_path(store.layout.root()) < other_path {
        (begin(store)?, begin(&other)?)
    } else {
        let theirs = begin(&other)?;
        (begin(store)?, theirs)
    };
    let outcome = Pair::open([&ours, &theirs], recover).and_then(Pair::merge);
    theirs.commit(ours.commit(outcome))
}

/// The two replicas, with what each has received.
struct Pair<'p> {
    sides: Sides<'p>,
    logs: Logs,
    /// The owners whose seals or keys are in doubt, and whose streams stay as they are.
    stopped: BTreeSet<String>,
    /// The objects that travel last, once it is known which do.
    waiting: Option<HashSet<ObjectRef>>,
    received: [Transfer; 2],
    erased: Option<usize>,
    /// What stays wrong however many rounds there are.
    lasting_problems: Vec<Problem>,
    /// What the last round could not merge. Each round meets it again.
    problems: Vec<Problem>,
    notices: Vec<Problem>,
    was_quarantined: bool,
    needs_compaction: bool,
    needs_another_round: bool,
}

impl<'p> Pair<'p> {
    fn open(transactions: [&'p Transaction<'p>; 2], recover: bool) -> Result<Self> {
        let (ours, mut problems) = (transactions[0], Vec::new());
        let own_seals = ours.own_seals()?;
        ours.store.settings.machine_key()?;
        let (mut all, mut logs) = (Vec::new(), Logs::new());
        for stream in seals::streams_of(transactions)? {
            match set_aside(SealCopies::read(transactions, &stream), &stream, &mut problems)? {
                Some(copies) => all.push(copies),
                None => logs.push((stream.clone(), seal_log(ours.store, &stream)?)),
            }
        }
        let [mut stopped, refused_there] = keys::check(transactions, &all, recover, &mut problems)?;
        stopped.extend(logs.iter().map(|(unreadable, _)| unreadable.owner().to_owned()));
        for copies in all {
            let stream = copies.stream.clone();
            if stopped.contains(stream.owner()) {
                logs.push((stream.clone(), seal_log(ours.store, &stream)?));
            } else if stream == own_seals && copies.is_lacking(Side::Local) {
                // This machine has lost some of its past. What it has written since is sealed
                // first, so that it does not look like a departure from the seals that come back.
                ours.seal(|_| true)?;
                SealCopies::read(transactions, &stream)?.write(Side::Local, ours)?;
                logs.push((stream.clone(), seal_log(ours.store, &stream)?));
            } else {
                logs.push((stream, copies.log));
            }
        }
        let (local, other) = (ours.store.settings.policy()?, keys::policy_of(transactions[1])?);
        Ok(Self {
            sides: Sides::open(
                transactions,
                Rules { local, other, recover, refused_there },
                &logs,
            )?,
            logs,
            stopped,
            waiting: None,
            received: Default::default(),
            erased: None,
            lasting_problems: problems,
            problems: Vec::new(),
            notices: Vec::new(),
            was_quarantined: false,
            needs_compaction: false,
            needs_another_round: false,
        })
    }

    fn local(&self) -> &'p Transaction<'p> {
        self.sides.transactions()[0]
    }

    /// Takes in what has changed, this machine's new seals included.
    fn refresh(&mut self) -> Result<()> {
        let own = self.local().own_seals()?;
        self.logs.retain(|(stream, _)| *stream != own);
        self.logs.push((own.clone(), seal_log(self.local().store, &own)?));
        self.sides.refresh(&self.logs)
    }

    fn merge(mut self) -> Result<Synced> {
        for _ in 0..MAX_ROUNDS {
            self.problems.clear();
            self.notices.clear();
            self.merge_round()?;
            if self.needs_compaction && self.erased.is_none() {
                self.compact()?;
            } else if !self.needs_another_round {
                break;
            }
            self.needs_another_round = false;
        }
        let mut notices = std::mem::take(&mut self.notices);
        for side in Side::BOTH {
            let outcome = self.clean_up(side);
            let root = self.sides[side].storage().layout.root().display();
            set_aside(outcome, &root, &mut self.problems)?;
            if side == Side::Local {
                notices.extend(self.sides[side].snapshot.open_requests()?);
            } else if self.sides.rules.other.is_some() {
                let there =
                    |it: Problem| Problem { message: format!("at {root}, {}", it.message), ..it };
                notices.extend(self.sides[side].snapshot.open_requests()?.into_iter().map(there));
            }
        }
        let (local, rules) = (&self.sides[Side::Local].snapshot, &self.sides.rules);
        let ours = local.seals()?.streams().into_iter().filter(|it| rules.local.owns(it));
        add_new_subjects(local.gone(ours)?, &mut self.problems);
        // The other machines wait to hear that an erasure is done here too.
        if has_only_traces_left(self.local())? {
            self.compact()?;
            self.send_seals()?;
        }
        let ([pulled, pushed], erased) = (self.received, self.erased.unwrap_or(0));
        let mut problems = [self.lasting_problems, self.problems].concat();
        problems.dedup();
        Ok(Synced { pulled, pushed, erased, notices, problems })
    }

    fn compact(&mut self) -> Result<()> {
        let compacted = compact_within(self.local())?;
        *self.erased.get_or_insert(0) += compacted.erased;
        self.refresh()
    }

    fn merge_round(&mut self) -> Result<()> {
        let catalogs = self.sides.both().each_ref().map(|side| side.catalog());
        self.problems.extend(catalogs.iter().flat_map(|catalog| catalog.problems()));
        self.local().progress.begin("sync", catalogs.iter().map(|catalog| catalog.bytes()).sum());
        let streams: BTreeSet<_> = catalogs.iter().flat_map(|it| it.journals.keys()).collect();
        let (mut tombstones, mut newest, mut older) = (Vec::new(), Vec::new(), Vec::new());
        for stream in streams {
            if is_seal_stream(stream) || self.stopped.contains(stream.owner()) {
                continue;
            }
            let [ours, theirs] =
                self.sides.both().each_ref().map(|it| successors(&it.snapshot, stream));
            if !ours?.is_empty() || !theirs?.is_empty() {
                older.push(stream.clone());
            } else if is_tombstone_stream(stream) {
                tombstones.push(stream.clone());
            } else {
                newest.push(stream.clone());
            }
        }
        self.merge_streams(&tombstones)?;
        if self.waiting.is_none() {
            self.stop_sending_if_in_doubt()?;
            self.copy_objects()?;
        }
        let before = self.sides[Side::Local].catalog().journals.clone();
        self.merge_streams(&newest)?;
        if self.needs_another_round || (self.needs_compaction && self.erased.is_none()) {
            return Ok(());
        }

        // A stream that could not be merged may be the copy that is wrong.
        let is_wanted = |stream: &StreamId| {
            !self.stopped.contains(stream.owner())
                && self.problems.iter().all(|problem| problem.subject != stream.as_str())
        };
        let mut sealed = self.local().seal(is_wanted)?;
        add_new_subjects(sealed.problems, &mut self.problems);
        // A machine with no turn of its own holds copies too, so the others must learn of it.
        if !self.local().storage().is_taken(&self.local().own_seals()?) {
            sealed.seal = Some(self.local().write_seal(Statement::default())?.id());
        }
        if sealed.seal.is_some() {
            self.refresh()?;
        }
        // Appends go on meanwhile, and no seal is to arrive before the lines that it names.
        let now = &self.sides[Side::Local].catalog().journals;
        sealed.streams.retain(|it| before.get(it) != now.get(it) && !older.contains(it));
        self.merge_streams(&sealed.streams)?;
        self.send_seals()?;
        self.settle_older(&older)
    }

    /// While a tombstone of ours is lost, any turn may be a forgotten one.
    fn stop_sending_if_in_doubt(&mut self) -> Result<()> {
        let snapshot = Snapshot::take(self.local().store, self.local().progress)?;
        let outcome =
            snapshot.require_sound_tombstones().map_err(|it| it.about("nothing was sent"));
        if set_aside(outcome, "tombstones", &mut self.lasting_problems)?.is_none() {
            let all = owners(&snapshot.catalog.journals).into_iter().map(str::to_owned);
            self.sides.rules.refused_there.extend(all);
            self.sides.sends_objects = false;
        }
        Ok(())
    }

    fn copy_objects(&mut self) -> Result<()> {
        let waiting = objects::in_doubt(&self.sides)?;
        for side in Side::BOTH {
            let wanted = |object: &ObjectRef| !waiting.contains(object);
            self.received[side as usize].objects +=
                objects::copy(&self.sides, side, wanted, &mut self.lasting_problems)?;
        }
        self.waiting = Some(waiting);
        Ok(())
    }

    fn merge_streams(&mut self, streams: &[StreamId]) -> Result<()> {
        let outcomes = parallel_map(streams, |stream| {
            let mut merged = Merged::default();
            (Merge { sides: &self.sides, stream, merged: &mut merged }.run(), merged)
        });
        let mut has_changed = false;
        for (stream, (outcome, merged)) in streams.iter().zip(outcomes) {
            has_changed |=
                merged.needs_another_round || merged.received != <[Transfer; 2]>::default();
            self.received.iter_mut().zip(merged.received).for_each(|(total, part)| total.add(part));
            self.needs_another_round |= merged.needs_another_round;
            self.needs_compaction |= merged.needs_compaction;
            self.was_quarantined |= merged.was_quarantined;
            self.notices.extend(merged.notice);
            has_changed |= set_aside(outcome, stream, &mut self.problems)?.is_none();
        }
        if has_changed { self.refresh() } else { Ok(()) }
    }

    /// Gives each side the seals that it lacks. A machine's own come only by its own sync.
    fn send_seals(&mut self) -> Result<()> {
        let transactions = self.sides.transactions();
        for (stream, _) in self.logs.iter().filter(|(it, _)| !self.stopped.contains(it.owner())) {
            let send = || {
                let copies = SealCopies::read(transactions, stream)?;
                copies.write(Side::Local, transactions[0])?;
                if self.sides.rules.may_change(Side::Other, stream) {
                    copies.write(Side::Other, transactions[1])?;
                }
                Ok(())
            };
            set_aside(send(), stream, &mut self.problems)?;
        }
        transactions.iter().try_for_each(|transaction| transaction.sync())
    }

    /// Retires those of the `older` generations that have been superseded, and merges the rest.
    fn settle_older(&mut self, older: &[StreamId]) -> Result<()> {
        for side in Side::BOTH {
            let erased = generations::retire(&self.sides, side, older)?;
            if !erased.retired.is_empty() {
                self.refresh()?;
            }
            self.received[side as usize].retired.extend(erased.retired);
            self.problems.extend(erased.problems);
        }
        let mut still_live = Vec::new();
        for old in older {
            match set_aside(generations::weigh(&self.sides, old), old, &mut self.problems)? {
                Some(Older::Live) => still_live.push(old.clone()),
                Some(Older::Mended(current)) => {
                    self.received[Side::Local as usize].mended.push(current);
                    self.needs_another_round = true;
                }
                Some(Older::Superseded) | None => {}
            }
        }
        if self.needs_another_round {
            self.refresh()?;
        }
        self.merge_streams(&still_live)
    }

    /// Erases what this sync, or one that was killed, has left of forgotten turns on `side`, and
    /// then gives it the objects that had to wait.
    fn clean_up(&mut self, side: Side) -> Result<()> {
        let (replica, received) = (&self.sides[side], &mut self.received[side as usize]);
        let (tombstones, mut erased) = (replica.tombstones()?, Erased::default());
        // Nobody ever runs `compact` on a plain folder.
        let is_plain = side == Side::Other && self.sides.rules.other.is_none();
        let has_changed = [&received.retired, &received.mended, &received.replaced];
        if is_plain
            || has_changed.iter().any(|streams| !streams.is_empty())
            || (self.was_quarantined && side == Side::Local)
        {
            replica.transaction.scrub_stray_copies(tombstones, &mut erased)?;
        }
        if is_plain {
            replica.transaction.remove_forgotten_objects(tombstones, &mut erased)?;
        }
        if !received.retired.is_empty() {
            Index::of(replica.storage()).purge(replica.snapshot.progress)?;
        }
        self.problems.extend(erased.problems);
        if let Some(waiting) = &self.waiting {
            received.objects +=
                objects::copy_if_mentioned(&self.sides, side, waiting, &mut self.problems)?;
        }
        Ok(())
    }
}
