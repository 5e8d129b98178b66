//! Writes the tombstones that hide turns on every replica.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use turnrecord_core::harness::Session;
use turnrecord_core::trust::Secret;
use turnrecord_core::trust::tombstone::{Claim, line_key};
use turnrecord_core::turn::journal::Entry;
use turnrecord_core::{
    Code, Digest, Json, Kind, ObjectRef, Problem, Result, Turn, TurnId, bail, error, turn,
};

use crate::Progress;
use crate::config::Writer;
use crate::fs::Unsynced;
use crate::parallel::parallel_map;
use crate::storage::scan::JournalFile;
use crate::store::Store;

/// What to forget: give one of `ids`, `thread` and `matching`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ForgetOptions {
    /// Ids, or unique prefixes of them.
    pub ids: Vec<String>,
    pub thread: Option<String>,
    /// Text to find in raw lines and objects, JSON-escaped too.
    pub matching: Option<String>,
    pub reason: Option<String>,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ForgottenTurn {
    pub id: TurnId,
    pub thread: Option<String>,
    pub line: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Forgotten {
    /// Every turn that was chosen, with the copies of its line.
    pub turns: Vec<ForgottenTurn>,
    /// Matching objects that no turn mentions.
    pub objects: Vec<ObjectRef>,
    /// Tombstones written, or that a dry run would write. A turn already forgotten needs none.
    pub tombstones: usize,
    pub dry_run: bool,
    /// Places that could not be searched, or that hold the text where no tombstone reaches.
    pub problems: Vec<Problem>,
}

type Targets = BTreeMap<TurnId, (ForgottenTurn, Claim)>;

/// Gathers targets, as the claims that would forget them.
struct Chooser<'c> {
    record: &'c Store,
    writer: &'c Writer,
    files: Vec<JournalFile>,
    progress: &'c Progress,
}

pub fn forget(store: &Store, options: &ForgetOptions, progress: &Progress) -> Result<Forgotten> {
    if usize::from(!options.ids.is_empty()) + options.thread.iter().chain(&options.matching).count()
        != 1
    {
        bail!(InvalidArgument, "give ids, a thread or text to match, and only one of them");
    }
    let secret = options.matching.as_deref().map(Secret::new).transpose()?;
    if secret
        .as_ref()
        .zip(options.reason.as_ref())
        .is_some_and(|(secret, reason)| secret.is_in(reason.as_bytes()))
    {
        bail!(
            InvalidArgument,
            "the reason holds the text to forget, and a tombstone is kept for ever"
        );
    }
    store.layout.require_root()?;
    let _exclusive = (!options.dry_run).then(|| store.storage.lock_root(progress)).transpose()?;
    let writer =
        if options.dry_run { store.settings.planned_writer()? } else { store.settings.writer()? };
    let catalog = store.storage.catalog()?;
    let mut chooser = Chooser {
        record: store,
        writer: &writer,
        files: store.storage.journal_files(&catalog),
        progress,
    };
    chooser.files.extend(store.storage.side_files()?);

    let mut report = Forgotten { dry_run: options.dry_run, ..Forgotten::default() };
    let mut targets = match (&secret, &options.thread) {
        (Some(secret), _) => chooser.matching(secret, &mut report)?,
        (_, Some(thread)) => chooser.in_thread(thread)?,
        _ => chooser.by_ids(&options.ids)?,
    };
    targets.extend(chooser.copies_of(&targets)?);
    report.problems.extend(catalog.problems.iter().filter(|_| secret.is_some()).cloned());

    let own = store.derived.ledger(&catalog, progress)?.own_tombstones(store.settings.authority()?);
    let (turns, mut claims): (Vec<_>, Vec<_>) = targets.into_values().unzip();
    claims
        .extend(report.objects.iter().map(|object| Claim::against_object(*object, &writer.owner)));
    claims.retain(|claim| !own.includes(claim));
    if !options.dry_run {
        crate::ops::forget::write_tombstones(
            &store,
            &claims,
            options.reason.as_deref(),
            &writer,
            progress,
        )?;
    }
    report.turns = turns;
    report.turns.sort_by(|a, b| (&a.thread, a.line).cmp(&(&b.thread, b.line)));
    Ok(Forgotten { tombstones: claims.len(), ..report })
}

pub(crate) fn write_tombstones(
    store: &Store,
    claims: &[Claim],
    reason: Option<&str>,
    writer: &Writer,
    progress: &Progress,
) -> Result<()> {
    let (ts, unsynced) = (format!("{:.3}", jiff::Timestamp::now()), Unsynced::default());
    progress.begin("forget", claims.len() as u64);
    let tombstones = progress
        .map(claims, |claim| turn::prepare(&claim.to_core(&ts, reason), writer.key.as_ref()))?;
    let appended = crate::ops::append::append_prepared(
        &store,
        &writer.owner.stream("tombstones")?,
        tombstones,
        None,
        &unsynced,
        progress,
    )?;
    unsynced.sync()?;
    appended.errors.into_iter().next().map_or(Ok(()), |failure| Err(failure.error))
}

impl Chooser<'_> {
    fn target(&self, turn: &Turn<'_>) -> (TurnId, (ForgottenTurn, Claim)) {
        let claim = Claim::against(turn, &self.writer.owner, &self.writer.record_owner);
        let shown = ForgottenTurn {
            id: turn.id(),
            thread: turn.thread().map(str::to_owned),
            line: claim.line_number,
        };
        (turn.id(), (shown, claim))
    }

    fn by_ids(&self, ids: &[String]) -> Result<Targets> {
        crate::snapshot::read(&self.record, self.progress, |view| {
            let found = ids.iter().map(|id| view.find(id));
            // One that is tombstoned and erased already needs nothing more.
            let left = found
                .filter(|turn| !turn.as_ref().is_err_and(|error| error.code() == Code::Forgotten));
            left.map(|turn| Ok(self.target(&turn?))).collect()
        })
    }

    /// Only a whole name will do, since a prefix could be read as some other thread's.
    fn in_thread(&self, thread: &str) -> Result<Targets> {
        let streams: HashSet<_> = crate::snapshot::read(&self.record, self.progress, |view| {
            Ok(view
                .index
                .in_thread(thread)?
                .iter()
                .map(|location| location.stream.clone())
                .collect())
        })?;
        let targets = self.select(
            |file| streams.contains(&file.stream),
            |turn| turn["thread"] == thread,
            |_| true,
        )?;
        if targets.is_empty() {
            bail!(NotFound, "no thread {thread}; forget needs its whole name");
        }
        Ok(targets)
    }

    /// Every turn of the same thread with the same line, under any owner or line number.
    fn copies_of(&self, targets: &Targets) -> Result<Targets> {
        let lines: HashSet<(&str, Digest)> = targets
            .values()
            .filter_map(|(_, claim)| claim.line.as_ref())
            .map(|(thread, digest)| (thread.as_str(), *digest))
            .collect();
        let threads: HashSet<_> = lines.iter().map(|(thread, _)| *thread).collect();
        let sources: HashSet<_> = threads
            .iter()
            .filter_map(|thread| Session::from_thread(thread))
            .map(|session| session.stream_source)
            .collect();
        let may_hold = |file: &JournalFile| {
            let source = file.stream.source();
            source
                .match_indices('.')
                .map(|(dot, _)| &source[..dot])
                .chain([source])
                .any(|start| sources.contains(start))
        };
        let in_threads = |turn: &Json<'_>| {
            turn["thread"].as_str().is_some_and(|thread| threads.contains(thread))
        };
        self.select(may_hold, in_threads, |turn| {
            line_key(turn).is_some_and(|line| lines.contains(&line))
        })
    }

    /// `may_be` spares most lines the hashing that `is_target` needs.
    fn select(
        &self,
        in_file: impl Fn(&JournalFile) -> bool,
        may_be: impl Fn(&Json<'_>) -> bool + Sync,
        is_target: impl Fn(&Turn<'_>) -> bool + Sync,
    ) -> Result<Targets> {
        let files: Vec<_> = self.files.iter().filter(|file| in_file(file)).cloned().collect();
        let scan = self.record.storage.scan(&files, "forget", self.progress, |_, line| {
            let turn = Turn::accept(Json::parse_bytes(line.bytes).ok().filter(&may_be)?).ok()?;
            is_target(&turn).then(|| self.target(&turn))
        })?;
        Ok(scan.found.into_iter().collect())
    }

    fn matching(&self, secret: &Secret, report: &mut Forgotten) -> Result<Targets> {
        let objects = self.record.storage.objects()?;
        let holds = parallel_map(&objects, |object| {
            std::fs::read(self.record.layout.object_path(*object))
                .is_ok_and(|bytes| secret.is_in(&bytes))
        });
        let tainted: HashSet<_> = objects
            .into_iter()
            .zip(holds)
            .filter_map(|(object, holds)| holds.then_some(object))
            .collect();
        let scan =
            self.record.storage.scan(&self.files, "forget", self.progress, |file, line| {
                let by_object = !tainted.is_empty()
                    && ObjectRef::mentioned_in(line.bytes).any(|object| tainted.contains(&object));
                let out_of_reach = |why| {
                    let error = error!(
                        CorruptJournal,
                        "{}, byte {}: the text is in {why}",
                        file.path.display(),
                        line.offset
                    );
                    (file.path == self.record.layout.journal_path(&file.stream))
                        .then(|| Err(Problem::new(&file.stream, &error)))
                };
                match (by_object || secret.is_in(line.bytes)).then(|| Entry::read(line.bytes))? {
                    // Text that is only in the id or the signature is there by chance.
                    Entry::Turn(turn)
                        if !by_object
                            && !turn::core_bytes(turn.json())
                                .is_ok_and(|core| secret.is_in(&core)) =>
                    {
                        None
                    }
                    Entry::Turn(turn) if turn.kind() == Kind::Tombstone => {
                        out_of_reach("a tombstone, which is never erased")
                    }
                    Entry::Turn(turn) => Some(Ok(self.target(&turn))),
                    Entry::Opaque => out_of_reach("a line that this version does not interpret"),
                    Entry::Rejected(_) | Entry::Garbage => out_of_reach(
                        "a damaged line; run `turn-record verify --repair`, then forget again",
                    ),
                }
            })?;
        report.problems = scan.problems;
        let mut targets = Targets::new();
        scan.found.into_iter().for_each(|found| {
            found.map_or_else(
                |problem| report.problems.push(problem),
                |target| targets.extend([target]),
            )
        });
        let mentioned: HashSet<_> =
            targets.values().flat_map(|(_, claim)| &claim.objects).collect();
        report.objects =
            tainted.into_iter().filter(|object| !mentioned.contains(&object.0)).collect();
        Ok(targets)
    }
}
