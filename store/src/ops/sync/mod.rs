//! Two-way merge with another replica, which is not trusted.

pub mod replica;
pub mod streams;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::Path;

use serde::Serialize;
use turnrecord_core::trust::tombstone::Claim;
use turnrecord_core::turn::journal;
use turnrecord_core::{
    Json, ObjectRef, Problem, Result, StreamId, Turn, TurnId, bail, error, set_aside,
};

use self::replica::Replica;
use crate::Progress;
use crate::fs::{At as _, create_folder, folder_of};
use crate::parallel::parallel_map;
use crate::store::Store;

/// What one replica received.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Transfer {
    pub turns: u64,
    pub streams: usize,
    pub objects: usize,
    pub mended: Vec<StreamId>,
    /// Old generations removed.
    pub retired: Vec<StreamId>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Synced {
    pub pulled: Transfer,
    pub pushed: Transfer,
    pub problems: Vec<Problem>,
}

/// The local replica and the other, in that order, with what each has received.
struct Pair<'j> {
    sides: [Replica; 2],
    received: [Transfer; 2],
    problems: Vec<Problem>,
    progress: &'j Progress,
}

/// Merges with the record in `folder`. Another copy extends or retires one of this machine's
/// own streams only with `recover`.
pub fn sync(store: &Store, folder: &Path, recover: bool, progress: &Progress) -> Result<Synced> {
    let other = Store::open(folder)
        .with_environment(store.settings.environment.clone())
        .with_patience(store.storage.patience);
    // A missing parent is more likely an unmounted disk than a wish for a new replica.
    let parent =
        fs::canonicalize(folder_of(other.layout.root())).at(folder_of(other.layout.root()))?;
    let owner = store.settings.writer()?.owner;
    let ours = fs::canonicalize(store.layout.root()).at(store.layout.root())?;
    let theirs = fs::canonicalize(other.layout.root()).if_found(other.layout.root())?;
    let theirs = theirs.unwrap_or_else(|| parent.join(folder.file_name().unwrap_or_default()));
    // A copy under the root would keep what `compact` says is gone from there.
    if theirs.starts_with(&ours) {
        bail!(InvalidArgument, "{} is this record itself, or inside it", folder.display());
    }
    create_folder(other.layout.root())?;
    // Always in one order, or two machines syncing with each other would wait for ever.
    let (first, second) = if ours < theirs { (store, &other) } else { (&other, store) };
    let _exclusive = (first.storage.lock_root(progress)?, second.storage.lock_root(progress)?);

    let local = Replica::local(store, recover, progress)?;
    let other = Replica::other(other, &local, owner.as_str(), progress)?;
    let mut pair = Pair {
        sides: [local, other],
        received: Default::default(),
        problems: Vec::new(),
        progress,
    };
    let outcome = pair.merge();
    pair.sides.iter().try_for_each(|side| side.unsynced.sync())?;
    let Pair { received: [pulled, pushed], problems, .. } = pair;
    outcome.map(|()| Synced { pulled, pushed, problems })
}

impl Pair<'_> {
    fn merge(&mut self) -> Result<()> {
        self.problems.extend(self.sides.iter().flat_map(|side| side.catalog.problems.clone()));
        let known_before = self
            .sides
            .each_ref()
            .map(|side| side.erasers.all.claims().iter().flat_map(key).collect::<HashSet<_>>());
        // Objects go first, so that no line arrives before them. One that a tombstone names waits.
        let claims = self.sides.iter().flat_map(|side| side.erasers.all.claims());
        let doubtful: HashSet<_> =
            claims.flat_map(|claim| &claim.objects).map(|digest| ObjectRef(*digest)).collect();
        for to in [0, 1] {
            self.copy_objects(to, |object| !doubtful.contains(object))?;
        }

        // So do the newest generations and their tombstones, which decide about the older ones.
        let streams: BTreeSet<_> =
            self.sides.iter().flat_map(|side| side.catalog.journals.keys()).cloned().collect();
        let has_successor = |stream: &StreamId| {
            self.sides.iter().any(|side| !side.catalog.successors(stream).is_empty())
        };
        let (older, newest): (Vec<_>, Vec<_>) = streams.into_iter().partition(has_successor);
        self.progress.begin("sync", self.sides.iter().map(|side| side.catalog.bytes()).sum());
        self.merge_streams(&newest)?;
        self.sides.iter_mut().try_for_each(|side| side.refresh(self.progress))?;
        let (still_live, released) = self.retire(older)?;
        self.merge_streams(&still_live)?;
        self.sides.iter_mut().try_for_each(|side| side.refresh(self.progress))?;

        for (to, released) in released.iter().enumerate() {
            let outcome = self.settle_objects(to, &doubtful, released);
            set_aside(outcome, "objects", &mut self.problems)?;
        }
        let carried = [0, 1].map(|side| {
            self.sides[side]
                .erasers
                .all
                .claims()
                .iter()
                .flat_map(key)
                .filter(|claim| !known_before[side].contains(claim))
                .collect::<Vec<_>>()
        });
        self.report_one_sided_tombstones(carried.concat())
    }

    fn merge_streams(&mut self, streams: &[StreamId]) -> Result<()> {
        let outcomes = parallel_map(streams, |stream| {
            let mut received = Default::default();
            (streams::merge(&self.sides, stream, &mut received, self.progress), received)
        });
        for (stream, (outcome, received)) in streams.iter().zip(outcomes) {
            for (total, part) in self.received.iter_mut().zip::<[Transfer; 2]>(received) {
                total.turns += part.turns;
                total.streams += part.streams;
                total.mended.extend(part.mended);
            }
            set_aside(outcome, stream, &mut self.problems)?;
        }
        Ok(())
    }

    /// Retires old generations where that is allowed. Returns those that no later generation
    /// supersedes, and for each side the objects that its retired streams mentioned.
    fn retire(&mut self, older: Vec<StreamId>) -> Result<(Vec<StreamId>, [HashSet<ObjectRef>; 2])> {
        let (mut still_live, mut released) = (Vec::new(), <[HashSet<_>; 2]>::default());
        for old in older {
            let mut is_superseded = false;
            for (side, holder) in self
                .sides
                .iter()
                .enumerate()
                .filter(|(_, holder)| holder.catalog.journals.contains_key(&old))
            {
                let later = holder.catalog.successors(&old);
                let outcome = match holder.may_change(&old) && !later.is_empty() {
                    true => crate::transaction::generations::retire(
                        &holder.record,
                        &old,
                        &later,
                        &holder.erasers.all,
                        self.progress,
                    ),
                    false => Ok(None),
                };
                if let Some(mentioned) = set_aside(outcome, &old, &mut self.problems)?.flatten() {
                    released[side].extend(mentioned);
                    self.received[side].retired.push(old.clone());
                    is_superseded = true;
                    continue;
                }
                // What the other side has retired must not go back to it, even if it stays here.
                let other = &self.sides[1 - side];
                for new in other
                    .catalog
                    .successors(&old)
                    .into_iter()
                    .filter(|_| !other.catalog.journals.contains_key(&old))
                {
                    let outcome = crate::snapshot::streams::is_superseded(
                        &holder.record,
                        &old,
                        &other.record,
                        new,
                        &other.erasers.all,
                    );
                    is_superseded |= set_aside(outcome, &old, &mut self.problems)? != Some(false);
                }
            }
            still_live.extend((!is_superseded).then_some(old));
        }
        Ok((still_live, released))
    }

    fn copy_objects(
        &mut self,
        to: usize,
        wanted: impl Fn(&ObjectRef) -> bool + Sync,
    ) -> Result<()> {
        let (target, source) = (&self.sides[to].record, &self.sides[1 - to].record);
        let objects = source.storage.objects()?;
        let outcomes = parallel_map(&objects, |object| match self.progress.check() {
            Ok(()) if wanted(object) && target.storage.check_object(*object).is_err() => {
                target.storage.copy_object(*object, &source.storage).map(|()| 1)
            }
            other => other.map(|()| 0),
        });
        for (object, outcome) in objects.iter().zip(outcomes) {
            self.received[to].objects +=
                set_aside(outcome, object, &mut self.problems)?.unwrap_or(0);
        }
        Ok(())
    }

    /// Copies the `doubtful` objects that a line there still mentions, and erases what retiring
    /// streams there has left behind.
    fn settle_objects(
        &mut self,
        to: usize,
        doubtful: &HashSet<ObjectRef>,
        released: &HashSet<ObjectRef>,
    ) -> Result<()> {
        let side = &self.sides[to];
        if !self.received[to].retired.is_empty() || side.quarantined.get().is_some() {
            crate::transaction::generations::scrub_side_files(
                &side.record,
                &side.erasers,
                &mut self.problems,
            )?;
        }
        if !self.received[to].retired.is_empty() {
            side.record.derived.purge_index(self.progress)?;
        }
        let is_wanting = |object: &ObjectRef| {
            !side.record.storage.has_object(*object)
                && self.sides[1 - to].record.storage.has_object(*object)
        };
        if released.is_empty() && !doubtful.iter().any(is_wanting) {
            return Ok(());
        }
        let mentioned =
            crate::transaction::generations::mentioned_objects(&side.record, self.progress)?;
        released.difference(&mentioned).try_for_each(|object| {
            crate::fs::remove_file(&side.record.layout.object_path(*object))
        })?;
        self.copy_objects(to, |object| doubtful.contains(object) && mentioned.contains(object))
    }

    /// A tombstone whose author has authority on one side alone hides its target only there,
    /// unless the author spoke the target too.
    fn report_one_sided_tombstones(&mut self, carried: Vec<(TurnId, String)>) -> Result<()> {
        let [ours, theirs] = self.sides.each_ref().map(|side| &side.authority);
        let mut doubtful = HashMap::<TurnId, Vec<String>>::new();
        for (target, author) in carried
            .into_iter()
            .filter(|(_, author)| ours.includes(author) != theirs.includes(author))
        {
            doubtful.entry(target).or_default().push(author);
        }
        let mut authors = BTreeSet::new();
        for side in self.sides.iter().filter(|_| !doubtful.is_empty()) {
            let files = side.record.storage.journal_files(&side.catalog);
            let scan =
                side.record.storage.scan(&files, "tombstones", self.progress, |_, line| {
                    let claimed =
                        Json::parse_leniently(std::str::from_utf8(line.bytes).ok()?, |key| {
                            key == "id"
                        })
                        .ok()?;
                    let authors = doubtful.get(&journal::claimed_id(&claimed)?)?;
                    let turn = Turn::parse(line.bytes).ok()?;
                    (self.sides[0].erasers.all.hides(&turn)
                        != self.sides[1].erasers.all.hides(&turn))
                    .then_some(authors)
                })?;
            authors.extend(scan.found.into_iter().flatten());
        }
        for author in authors {
            let deaf =
                self.sides[usize::from(ours.includes(author))].record.layout.root().display();
            let mismatch = error!(
                AuthorityMismatch,
                "{deaf} does not honour tombstones by {author}, so their turns stay visible there; if both records \
                 are one person's, run `turn-record setup --record-owner NAME` with the same name for each"
            );
            self.problems.push(Problem::new(author, &mismatch));
        }
        Ok(())
    }
}

/// What a claim hides, and by whom.
fn key(claim: &Claim) -> impl Iterator<Item = (TurnId, String)> {
    claim.targets.iter().map(|target| (*target, claim.author.clone()))
}
