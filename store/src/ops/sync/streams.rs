//! Merges two copies of one stream.

use turnrecord_core::plan::sync::{Decision, Relation};
use turnrecord_core::turn::journal::{Entry, Lines};
use turnrecord_core::{Digest, Error, Json, Result, StreamId, bail, error};

use super::Transfer;
use super::replica::Replica;
use crate::Progress;
use crate::fs::{At as _, Unsynced};
use crate::storage::journal::{Journal, JournalLines};
use crate::store::Store;
use crate::transaction::Appender;

pub fn merge(
    sides: &[Replica; 2],
    stream: &StreamId,
    received: &mut [Transfer; 2],
    progress: &Progress,
) -> Result<()> {
    if sides.iter().any(|side| side.refuses(stream)) {
        return Ok(());
    }
    loop {
        let copies =
            [sides[0].record.storage.journal(stream)?, sides[1].record.storage.journal(stream)?];
        let decision = decide(copies[0].as_ref(), copies[1].as_ref())?;
        progress.advance(copies.iter().flatten().map(|copy| copy.end).sum())?;
        let (to, source) = match (decision.action, &copies) {
            // A generation may be empty, and must arrive all the same.
            (Relation::Extend, [_, Some(source)]) | (Relation::Equal, [None, Some(source)]) => {
                (0, source)
            }
            (Relation::Keep, [Some(source), _]) | (Relation::Equal, [Some(source), None]) => {
                (1, source)
            }
            (Relation::Diverged, [Some(ours), Some(theirs)]) => {
                sides[0].quarantined.get_or_init(|| ());
                return Err(crate::ops::sync::streams::quarantine_both(
                    &sides[0].record,
                    stream,
                    ours,
                    theirs,
                    decision.shared,
                )?);
            }
            (Relation::Damaged, [Some(ours), Some(theirs)]) => {
                let mend = |side: usize, other| {
                    crate::ops::repair::mend(
                        &sides[side].record,
                        stream,
                        other,
                        &sides[side].erasers.all,
                        progress,
                    )
                };
                let Some(side) =
                    (if mend(0, theirs)? { Some(0) } else { mend(1, ours)?.then_some(1) })
                else {
                    bail!(
                        CorruptJournal,
                        "a copy is damaged after {} turns and the other cannot mend it; run `turn-record verify --repair`",
                        decision.shared
                    );
                };
                received[side].mended.push(stream.clone());
                continue;
            }
            _ => return Ok(()),
        };
        if !sides[to].may_change(stream) {
            if to == 1 {
                return Ok(());
            }
            let holder = sides[1].record.layout.root().display();
            bail!(
                NotOwner,
                "{holder} has more of this machine's own stream than it has; if that copy is to be trusted, sync with --recover"
            );
        }
        received[to].streams += 1;
        let extension =
            Extension { stream, target: copies[to].as_ref(), source, shared: decision.shared };
        return crate::ops::sync::streams::extend(
            &sides[to].record,
            &extension,
            &mut received[to].turns,
            &sides[to].unsynced,
            progress,
        );
    }
}

fn decide(ours: Option<&Journal>, theirs: Option<&Journal>) -> Result<Decision> {
    struct Copy(Option<JournalLines>);
    impl Lines for Copy {
        fn next_line(&mut self) -> Result<Option<&[u8]>> {
            self.0.as_mut().map_or(Ok(None), Lines::next_line)
        }
    }
    turnrecord_core::plan::sync::decide(
        &mut Copy(ours.map(Journal::lines)),
        &mut Copy(theirs.map(Journal::lines)),
    )
}

/// The lines of `source` after the first `shared`, which `target` lacks.
struct Extension<'e> {
    stream: &'e StreamId,
    target: Option<&'e Journal>,
    source: &'e Journal,
    shared: u64,
}

/// Verifies the suffix and appends it byte for byte, up to the first line that is not sound.
fn extend(
    store: &Store,
    extension: &Extension<'_>,
    turns: &mut u64,
    unsynced: &Unsynced,
    progress: &Progress,
) -> Result<()> {
    let Extension { stream, target, source, shared } = *extension;
    target.map(Journal::check_framing).transpose()?;
    let lock = store.storage.lock_stream(stream)?;
    if store.storage.journal(stream)?.map(|now| now.state) != target.map(|journal| journal.state) {
        bail!(LockTimeout, "the stream was written during the merge; try again");
    }
    let mut appender = Appender::new(lock, target, unsynced)?;
    let mut lines = source.lines();
    let mut copy = || {
        for _ in 0..shared {
            lines.next()?;
        }
        while let Some(line) = lines.next()? {
            progress.check()?;
            if let Some(fault) = Entry::read(line.bytes).fault() {
                return Err(fault.about(format_args!(
                    "{}, byte {}",
                    source.path().display(),
                    line.offset
                )));
            }
            appender.append_line(line.bytes)?;
            *turns += 1;
        }
        Ok(())
    };
    let outcome = copy();
    appender.finish().and(outcome)
}

/// Keeps both copies, once for each way that they part. Returns the error to report.
fn quarantine_both(
    store: &Store,
    stream: &StreamId,
    ours: &Journal,
    theirs: &Journal,
    shared: u64,
) -> Result<Error> {
    let mut lines = theirs.lines();
    for _ in 0..shared {
        lines.next()?;
    }
    let fork = Digest::of(lines.next()?.map_or(&[], |line| line.bytes)).to_string();
    for (side, journal) in [("local", ours), ("foreign", theirs)] {
        crate::ops::repair::quarantine_as(
            &store,
            stream,
            journal,
            &format!("diverged-{fork:.16}-{side}.jsonl"),
        )?;
    }
    let folder = store.layout.quarantine_folder().join(stream.as_str());
    Ok(error!(
        Diverged,
        "{}; both are quarantined in {}",
        turnrecord_core::plan::sync::divergence(stream, shared),
        folder.display()
    ))
}

/// Merges one copy of `stream` held in memory, and returns how many turns it added. The
/// caller vouches for the copy, so it may extend this machine's own streams too.
pub fn merge_copy(
    store: &Store,
    stream: &str,
    turns: &Json<'_>,
    progress: &Progress,
) -> Result<u64> {
    let stream = &stream.parse()?;
    let lines = turnrecord_core::plan::sync::sound_lines(turns)
        .map_err(|error| error.about(format_args!("foreign copy of {stream}")))?;
    let _exclusive = store.storage.lock_root(progress)?;
    let source = Journal::temporary(store.layout.root(), |out| {
        lines.iter().try_for_each(|line| writeln!(out, "{line}")).at(store.layout.root())
    })?;
    let target = store.storage.journal(stream)?;
    let (decision, unsynced, mut added) =
        (decide(target.as_ref(), Some(&source))?, Unsynced::default(), 0);
    let newest = crate::snapshot::streams::resolve(&store, stream)?;
    match (decision.action, &target) {
        (Relation::Extend, None)
            if newest != *stream
                && crate::ops::sync::streams::supersedes(&store, &newest, &source, progress)? => {}
        (Relation::Extend, _) => {
            let extension = Extension {
                stream,
                target: target.as_ref(),
                source: &source,
                shared: decision.shared,
            };
            crate::ops::sync::streams::extend(&store, &extension, &mut added, &unsynced, progress)?;
        }
        (Relation::Diverged, Some(ours)) => {
            return Err(crate::ops::sync::streams::quarantine_both(
                &store,
                stream,
                ours,
                &source,
                decision.shared,
            )?);
        }
        (Relation::Damaged, _) => {
            bail!(CorruptJournal, "stream {stream} is damaged after {} turns", decision.shared)
        }
        _ => {}
    }
    unsynced.sync().map(|()| added)
}

fn supersedes(store: &Store, new: &StreamId, old: &Journal, progress: &Progress) -> Result<bool> {
    let Some(new) = store.storage.journal(new)? else { return Ok(false) };
    turnrecord_core::lineage::is_superseded(
        &mut old.lines(),
        &mut new.lines(),
        &crate::snapshot::streams::tombstones(&store, progress)?,
    )
}
