//! Carries out core's plan for a damaged journal.

use turnrecord_core::harness::Session;
use turnrecord_core::lineage::session_of;
use turnrecord_core::plan::repair::{self, Insertion, Patch, Row, Source};
use turnrecord_core::trust::{Claim, Tombstones};
use turnrecord_core::turn::damage::Evidence;
use turnrecord_core::turn::journal::identity;
use turnrecord_core::{Result, StreamId, Turn, bail};

use super::Transaction;
use crate::derived;
use crate::snapshot::Snapshot;
use crate::storage::{Journal, NewFile, StreamLock};

/// What mending did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mended {
    /// The journal was replaced by a better one.
    InPlace,
    /// The stream goes on as this generation.
    As(StreamId),
}

impl Transaction<'_> {
    /// Puts in `stream` those lines of `other` that may stand in for its damaged or lost ones, if
    /// there are any. A damaged journal goes to quarantine first.
    pub fn mend(
        &self,
        stream: &StreamId,
        (other, source): (&Journal, Source),
        insertion: Insertion,
        tombstones: &Tombstones,
    ) -> Result<Option<Mended>> {
        let mut lock = self.storage().lock_stream(stream)?;
        let Some(journal) = self.storage().journal(stream)? else { return Ok(None) };
        let (ours, theirs) = (self.rows(&journal, tombstones)?, self.rows(other, tombstones)?);
        let mut patches = repair::plan(&ours, &theirs, source, &self.quarantined_evidence(stream)?);
        if insertion == Insertion::Refused {
            patches.retain(|patch| !patch.replaces.is_empty());
        }
        if patches.is_empty() {
            return Ok(None);
        }
        if journal.has_tail() || ours.iter().any(Row::is_damaged) {
            self.quarantine_journal(stream, &journal)?;
        }
        let write = |lock: &mut StreamLock, file: &mut NewFile| {
            write_patched(&journal, other, &patches, lock, file)
        };
        if insertion == Insertion::NewGeneration && repair::changes_order(&patches, &ours) {
            let mut next = self.begin_next_generation(stream)?;
            write(&mut lock, &mut next.file)?;
            return Ok(Some(Mended::As(self.replace_with(lock, next)?)));
        }
        let mut file = self.storage().disk.new_file(journal.path())?;
        write(&mut lock, &mut file)?;
        file.replace()?;
        derived::invalidate(self.storage(), stream, self.progress)?;
        Ok(Some(Mended::InPlace))
    }

    /// Moves this copy of `stream` to quarantine, and puts the first `count` lines of the `sealed`
    /// copy in its place. On the stream's writer, `later` picks the old lines that go on behind them.
    pub fn replace(
        &self,
        stream: &StreamId,
        (sealed, count): (&Journal, u64),
        later: impl FnOnce(&[Row], &[Row]) -> Vec<usize>,
        tombstones: &Tombstones,
    ) -> Result<()> {
        let mut lock = self.storage().lock_stream(stream)?;
        let journal = self.storage().journal(stream)?;
        let ours = journal.as_ref().map(|it| self.rows(it, tombstones)).transpose()?;
        let mut theirs = self.rows(sealed, tombstones)?;
        let sound = theirs.iter().take(count as usize).take_while(|row| !row.is_damaged());
        theirs.truncate(sound.count());
        let mut file = self.storage().disk.new_file(&self.store.layout.journal_path(stream))?;
        copy_places(sealed, 0..theirs.len(), &mut lock, &mut file)?;
        if let Some((journal, ours)) = journal.zip(ours) {
            self.quarantine_whole(stream, "replaced", &journal)?;
            copy_places(&journal, later(&ours, &theirs), &mut lock, &mut file)?;
        }
        file.replace()?;
        derived::invalidate(self.storage(), stream, self.progress)
    }

    /// Puts on record what a session's stream of ours is about to lose with the damaged lines at
    /// its end, so that the loss stays a fault. See [`repair::lost_end`].
    pub fn note_lost_end(
        &self,
        stream: &StreamId,
        has_transcript: bool,
        tombstones: &Tombstones,
    ) -> Result<()> {
        let generations = Snapshot::of_generations(self.store, stream, self.progress)?;
        let Some(journal) = self.storage().journal(stream)? else { return Ok(()) };
        let session = session_of(&generations, stream)?.or_else(|| Session::named_by(stream));
        let is_own = tombstones.policy().owns(stream);
        let Some(session) = session.filter(|_| is_own) else { return Ok(()) };
        let rows = self.rows(&journal, tombstones)?;
        let claim = repair::lost_end(&rows, (&session, stream), has_transcript, tombstones);
        let unwritten = claim.filter(|claim| !tombstones.has_claimed(claim));
        self.write_tombstones(unwritten.as_slice(), None)
    }

    /// Has a stream of ours go on without the lines that nothing could mend, which are then only
    /// in quarantine. Returns the new generation and their number, if there were any.
    pub fn go_on_without_damage(&self, stream: &StreamId) -> Result<Option<(StreamId, usize)>> {
        let Some(journal) = self.storage().journal(stream)? else { return Ok(None) };
        let (mut lines, mut damaged) = (journal.lines(), 0);
        while let Some(line) = lines.next()? {
            self.progress.check()?;
            damaged += usize::from(identity(line.bytes).is_none());
        }
        if damaged == 0 {
            return Ok(None);
        }
        self.quarantine_journal(stream, &journal)?;
        let next =
            self.rewrite_as_next_generation(stream, |_, line| Ok(identity(line.bytes).is_some()))?;
        Ok(Some((next, damaged)))
    }

    /// Has our damaged stream of tombstones go on as a generation of its sound lines, and of new
    /// tombstones for all that the damaged ones still name. One step does both, so that nothing is
    /// shown in between. Returns whether it did.
    ///
    /// A line that names nothing any more may have hidden anything, so only the user can `accept_loss`.
    pub fn go_on_with_tombstones(&self, stream: &StreamId, accept_loss: bool) -> Result<bool> {
        let lock = self.storage().lock_stream(stream)?;
        let Some(journal) = self.storage().journal(stream)? else { return Ok(false) };
        let (mut lines, mut claims) = (journal.stored_lines()?, Vec::new());
        while let Some(line) = lines.next()? {
            if line.offset >= journal.end || identity(line.bytes).is_none() {
                claims.push(Claim::salvaged(line.bytes, stream.owner()));
            }
        }
        let damaged = claims.len();
        claims.retain(Claim::forgets);
        if claims.len() < damaged && !accept_loss {
            bail!(
                CorruptJournal,
                "nothing is left of a damaged tombstone; `turn-record sync` takes it from a replica, and \
                 `turn-record forget --lost` accepts that what it hid is shown and captured again"
            );
        }
        if damaged == 0 {
            return Ok(false);
        }
        self.quarantine_journal(stream, &journal)?;
        let (mut next, mut lines) = (self.begin_next_generation(stream)?, journal.lines());
        while let Some(line) = lines.next()? {
            if identity(line.bytes).is_some() {
                next.file.write_line(line.bytes)?;
            }
        }
        let (key, ts) =
            (self.store.settings.machine_key()?, format!("{:.3}", jiff::Timestamp::now()));
        for claim in &claims {
            next.file.write(&Turn::finish(claim.to_core(&ts, None), Some(&key))?.to_line())?;
        }
        self.replace_with(lock, next).map(|_| true)
    }

    fn rows(&self, journal: &Journal, tombstones: &Tombstones) -> Result<Vec<Row>> {
        let (mut lines, mut rows) = (journal.stored_lines()?, Vec::new());
        while let Some(line) = lines.next()? {
            self.progress.check()?;
            rows.push(if line.offset < journal.end {
                Row::read(line.bytes, tombstones)
            } else {
                Row::Damaged(line.bytes.to_vec())
            });
        }
        Ok(rows)
    }

    /// What the damaged lines prove that any generation of `stream` has lost to quarantine.
    fn quarantined_evidence(&self, stream: &StreamId) -> Result<Evidence> {
        let mut evidence = Evidence::default();
        for file in
            self.storage().stray_copies(|other| other == stream || stream.may_succeed(other))?
        {
            let Some(journal) = Journal::open(&self.storage().disk, &file.path)? else { continue };
            let mut lines = journal.lines_and_tail();
            while let Some(line) = lines.next()? {
                if line.offset >= journal.end || identity(line.bytes).is_none() {
                    evidence.add(line.bytes);
                }
            }
        }
        Ok(evidence)
    }
}

/// Writes the lines of `journal` that stand at `places`, which ascend.
fn copy_places(
    journal: &Journal,
    places: impl IntoIterator<Item = usize>,
    lock: &mut StreamLock,
    file: &mut NewFile,
) -> Result<()> {
    let (mut lines, mut next) = (journal.lines(), 0);
    for place in places {
        lock.refresh()?;
        lines.skip((place - next) as u64)?;
        next = place + 1;
        if let Some(line) = lines.next()? {
            file.write_line(line.bytes)?;
        }
    }
    Ok(())
}

fn write_patched(
    journal: &Journal,
    other: &Journal,
    patches: &[Patch],
    lock: &mut StreamLock,
    file: &mut NewFile,
) -> Result<()> {
    let (mut ours, mut our_place) = (journal.stored_lines()?, 0);
    let (mut theirs, mut their_place) = (other.lines(), 0);
    for patch in patches {
        while our_place < patch.replaces.end
            && let Some(line) = ours.next()?
        {
            lock.refresh()?;
            if our_place < patch.replaces.start {
                file.write_line(line.bytes)?;
            }
            our_place += 1;
        }
        for place in &patch.with {
            if *place < their_place {
                (theirs, their_place) = (other.lines(), 0);
            }
            theirs.skip((place - their_place) as u64)?;
            their_place = place + 1;
            if let Some(line) = theirs.next()? {
                file.write_line(line.bytes)?;
            }
        }
    }
    while let Some(line) = ours.next()? {
        lock.refresh()?;
        file.write_line(line.bytes)?;
    }
    Ok(())
}
