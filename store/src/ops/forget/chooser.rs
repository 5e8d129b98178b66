//! Goes through journals and stray copies, and gathers what is to be forgotten.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use turnrecord_core::harness::{Kept, Session, is_files_stream};
use turnrecord_core::plan::files::Outputs;
use turnrecord_core::plan::forget::{self, Breadth, Bulk, Chosen, Reached, Reason};
use turnrecord_core::trust::{Claim, thread_digest};
use turnrecord_core::turn::damage::Tail;
use turnrecord_core::{Digest, Kind, ObjectRef, Problem, Result, StreamId, TurnId, error};

use super::chosen::ChosenTurns;
use super::lost::LostLines;
use super::report::ForgottenTurn;
use crate::config::Writer;
use crate::snapshot::Snapshot;
use crate::storage::{Journal, JournalFile, Line, begin_scan};

/// What is found in a line can take more memory than the line. So files are searched in rounds of
/// this many pieces, each of at most this many bytes, and the findings taken in after each.
const PIECES_PER_ROUND: usize = 32;
const PIECE_BYTES: u64 = 256 << 10;

/// All that a request has reached.
#[derive(Default)]
pub struct Choice {
    pub turns: ChosenTurns,
    /// Once the choice is finished, the turns are here instead, by thread and line.
    pub list: Vec<ForgottenTurn>,
    /// Those of them that a tombstone erases already.
    pub already_forgotten: HashSet<TurnId>,
    /// The side files among them, by thread and path.
    pub side_files: HashSet<(String, String)>,
    /// The tool outputs that the chosen lines point to.
    pub outputs: Outputs,
    /// Pieces of damaged lines.
    pub fragments: BTreeSet<Digest>,
    /// Objects that hold the secret, and that no chosen turn mentions.
    pub objects: BTreeSet<ObjectRef>,
    pub credentials: BTreeSet<Digest>,
    /// The threads that are forgotten whole.
    pub threads: BTreeSet<String>,
    pub lost: Vec<LostLines>,
    /// Claims that none of the above give.
    pub other_claims: Vec<Claim>,
    /// How many turns were left as they are, by the reason for that.
    pub spared: BTreeMap<&'static str, usize>,
    /// How many of the turns stand in other streams too, if one stream was named.
    pub in_other_streams: usize,
    /// Sessions that name no folder, and may have worked below the one that was named.
    pub unplaced: BTreeSet<String>,
    /// The start of what turns that were named by id say, to know them by in other files.
    pub samples: Vec<String>,
    pub problems: Vec<Problem>,
}

impl Choice {
    /// What the user should know of it, although nothing has failed.
    pub fn notices(&self) -> Vec<String> {
        let turns = |count: usize| format!("{count} turn{}", if count == 1 { "" } else { "s" });
        let spared = self.spared.iter();
        let mut notices: Vec<_> =
            spared.map(|(why, count)| format!("kept {} of which {why}", turns(*count))).collect();
        if self.in_other_streams > 0 {
            let shared = turns(self.in_other_streams);
            notices.push(format!("other streams hold {shared} of these, and lose them too"));
        }
        notices.extend(self.unplaced.difference(&self.threads).map(|thread| {
            format!("kept {thread}, which names no folder but may have worked below that one")
        }));
        notices
    }
}

/// What one line turned out to be.
enum Finding {
    Turn(ForgottenTurn, Box<Claim>),
    AlreadyForgotten(TurnId),
    SideFile(String, String),
    Outputs(Outputs),
    Fragment(Digest),
    Spared(&'static str),
    Problem(Problem),
    Quoted,
}

/// Makes a [`Choice`] from one snapshot.
pub struct Chooser<'c> {
    pub snapshot: &'c Snapshot<'c>,
    pub writer: &'c Writer,
    pub breadth: Breadth<'c>,
    pub choice: Choice,
    /// The reason, if it must not quote what is chosen.
    reason: Option<&'c Reason>,
    /// Every journal and stray copy.
    files: Vec<JournalFile>,
    /// The unfinished lines that end stray copies.
    tails: Vec<Vec<u8>>,
}

impl<'c> Chooser<'c> {
    pub fn new(
        snapshot: &'c Snapshot<'c>,
        writer: &'c Writer,
        reason: Option<&'c Reason>,
    ) -> Result<Self> {
        let storage = &snapshot.store.storage;
        let stray_copies = storage.stray_copies(|_| true)?;
        let mut tails = Vec::new();
        for file in &stray_copies {
            // One that cannot be read is named when it is searched.
            if let Ok(Some(journal)) = Journal::open(&storage.disk, &file.path)
                && let Ok(tail) = journal.tail_bytes()
                && !tail.is_empty()
                && Tail::of(tail.trim_ascii_end()) == Tail::Unfinished
            {
                tails.push(tail.trim_ascii_end().to_vec());
            }
        }
        // A stream that cannot be read may hold a copy of anything.
        let problems = [snapshot.general_problems()?, snapshot.catalog.problems()].concat();
        Ok(Self {
            snapshot,
            writer,
            breadth: Breadth::Line,
            choice: Choice { problems, ..Choice::default() },
            reason,
            files: [storage.journal_files(&snapshot.catalog), stray_copies].concat(),
            tails,
        })
    }

    /// Takes in what `reach` finds in each line of the files that are `wanted`.
    pub fn search(
        &mut self,
        wanted: impl Fn(&JournalFile) -> bool,
        reach: impl for<'l> Fn(&'l [u8], &JournalFile) -> Option<Reached<'l>> + Sync,
    ) -> Result<()> {
        let files: Vec<_> = self.files.iter().filter(|file| wanted(file)).cloned().collect();
        let (storage, progress) = (&self.snapshot.store.storage, self.snapshot.progress);
        for round in begin_scan(&files, ("forget", progress), PIECE_BYTES).chunks(PIECES_PER_ROUND)
        {
            let mut unread = Vec::new();
            let found = storage.read_pieces(round, progress, &mut unread, |piece| {
                let mut findings = Vec::new();
                piece.each_line_and_tail(|line| {
                    if let Some(reached) = reach(line.bytes, piece.file) {
                        self.judge(reached, &line, (piece.file, &piece.journal), &mut findings);
                    }
                })?;
                Ok(findings)
            })?;
            let unread = unread.into_iter().map(Finding::Problem);
            unread.chain(found.into_iter().flatten()).try_for_each(|finding| self.add(finding))?;
        }
        Ok(())
    }

    fn judge(
        &self,
        reached: Reached<'_>,
        line: &Line<'_>,
        (file, journal): (&JournalFile, &Journal),
        findings: &mut Vec<Finding>,
    ) {
        let out_of_reach = |place: &str| {
            let (path, offset) = (file.path.display(), line.offset);
            let error = error!(CorruptJournal, "{path}, byte {offset}: it is in {place}");
            Finding::Problem(Problem::new(&file.stream, &error))
        };
        match reached {
            Reached::Turn(turn) => {
                if self.reason.is_some_and(|reason| reason.quotes(&turn)) {
                    findings.push(Finding::Quoted);
                }
                if matches!(turn.kind(), Kind::Tombstone | Kind::Seal) {
                    let kind = turn.kind();
                    findings
                        .push(out_of_reach(&format!("a {kind}, which is hidden but never erased")));
                }
                let names = (&self.writer.owner, self.writer.record_owner.as_str());
                let claim = forget::claim_for(&turn, &file.stream, names, self.breadth);
                findings.push(Finding::Turn(ForgottenTurn::of(&turn), Box::new(claim)));
                if self.snapshot.tombstones().is_ok_and(|it| it.erases(&turn)) {
                    findings.push(Finding::AlreadyForgotten(turn.id()));
                }
                if let Some((session, Kept::File { path, .. })) = Kept::of(turn.json()) {
                    findings.push(Finding::SideFile(session.thread, path));
                }
                let outputs = Outputs::of_turn(turn.json());
                findings.extend((!outputs.is_empty()).then_some(Finding::Outputs(outputs)));
                let attempts = forget::earlier_attempts(line.bytes, &self.tails);
                findings.extend(attempts.map(Finding::Fragment));
            }
            Reached::Fragments(digests) => {
                if self.reason.is_some_and(|reason| reason.quotes_damaged(line.bytes)) {
                    findings.push(Finding::Quoted);
                }
                // Mending may bring the turn back whole, under an id that is not yet named.
                if !file.is_stray_copy && line.offset < journal.end {
                    findings.push(out_of_reach(
                        "a damaged line; run `turn-record verify --repair`, then forget again",
                    ));
                } else if digests.is_empty() {
                    findings.push(Finding::Spared("the time is lost to damage"));
                }
                findings.extend(digests.into_iter().map(Finding::Fragment));
            }
            Reached::Kept(place) => findings.push(out_of_reach(place)),
            Reached::Spared(why) => findings.push(Finding::Spared(why)),
        }
    }

    fn add(&mut self, finding: Finding) -> Result<()> {
        let choice = &mut self.choice;
        match finding {
            Finding::Turn(shown, claim) => choice.turns.add(shown, *claim),
            Finding::AlreadyForgotten(id) => drop(choice.already_forgotten.insert(id)),
            Finding::SideFile(thread, path) => drop(choice.side_files.insert((thread, path))),
            Finding::Outputs(outputs) => choice.outputs.extend(outputs),
            Finding::Fragment(digest) => drop(choice.fragments.insert(digest)),
            Finding::Spared(why) => *choice.spared.entry(why).or_default() += 1,
            Finding::Problem(problem) if choice.problems.contains(&problem) => {}
            Finding::Problem(problem) => choice.problems.push(problem),
            Finding::Quoted => return Err(Reason::refusal()),
        }
        Ok(())
    }

    /// The turns that have been found so far.
    pub fn chosen(&self) -> Chosen {
        let mut chosen = Chosen::default();
        for (turn, claim) in self.choice.turns.iter() {
            chosen.add(turn.id, claim.line.as_ref());
        }
        chosen
    }

    /// Finds every copy of the `chosen` turns: in `streams`, in the streams of their sessions, and
    /// in stray copies.
    pub fn add_copies(&mut self, chosen: &Chosen, streams: &HashSet<StreamId>) -> Result<()> {
        let sessions = chosen.threads().filter_map(Session::from_thread);
        let sessions: HashSet<_> = sessions.map(|session| session.stream_source).collect();
        let is_of_a_session = |stream: &StreamId| {
            let source = stream.source();
            sessions.contains(source)
                || source.match_indices('.').any(|(dot, _)| sessions.contains(&source[..dot]))
        };
        let may_hold_one = |file: &JournalFile| {
            file.is_stray_copy
                || streams.contains(&file.stream)
                || is_of_a_session(&file.stream)
                || (!sessions.is_empty() && is_files_stream(&file.stream))
        };
        self.search(may_hold_one, |line, _| chosen.copy_in(line))
    }

    /// The streams that the index could not read all of.
    pub fn damaged_streams(&self) -> Result<HashSet<StreamId>> {
        let problems = self.snapshot.damaged_journals()?;
        Ok(problems.iter().filter_map(|problem| problem.subject.parse().ok()).collect())
    }

    /// The choice, and the tombstones that it needs beyond those that this machine has written.
    pub fn finish(self) -> Result<(Choice, Vec<Claim>)> {
        let (mut choice, tombstones) = (self.choice, self.snapshot.tombstones()?);
        let by_us = || Claim::by(&self.writer.owner);
        let mut claims = std::mem::take(&mut choice.other_claims);
        let named: HashSet<_> = choice.turns.iter().flat_map(|(_, it)| &it.threads).collect();
        let threads = choice.threads.iter().map(|thread| thread_digest(thread));
        let threads = threads.filter(|digest| !named.contains(digest));
        claims.extend(threads.map(|it| Claim { threads: vec![it], ..by_us() }));
        claims.extend(choice.fragments.iter().map(|it| Claim { fragments: vec![*it], ..by_us() }));
        let credentials = choice.credentials.iter();
        claims.extend(credentials.map(|it| Claim { credentials: vec![*it], ..by_us() }));
        let stays = |thread: &str| !choice.threads.contains(thread);
        claims.extend(choice.outputs.claims(&self.writer.owner, stays));
        choice.already_forgotten.retain(|id| choice.turns.has(id));
        let (mut bulk, is_new) = (Bulk::default(), |claim: &Claim| !tombstones.has_claimed(claim));
        claims.into_iter().filter(is_new).for_each(|claim| bulk.add(claim));
        choice.list = std::mem::take(&mut choice.turns).into_list(&mut bulk, is_new);
        Ok((choice, bulk.finish()))
    }
}
