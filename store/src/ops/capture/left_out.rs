//! Finds the side files that would bring in what a session's own lines leave out.
//!
//! A line may have been forgotten before its output was captured. And an ignored subagent's outputs
//! lie among its parent's.

use turnrecord_core::Result;
use turnrecord_core::harness::Session;
use turnrecord_core::lineage::named_for;
use turnrecord_core::plan::capture::Barred;
use turnrecord_core::plan::files::{Outputs, lines_of_copy};
use turnrecord_core::turn::journal::Lines as _;
use turnrecord_core::turn::line::RawLine;

use crate::progress::Progress;
use crate::snapshot::Snapshot;
use crate::sources::{Discovery, Transcript, TranscriptFile};

pub struct LeftOut {
    /// The outputs of its forgotten lines, and of its subagents'.
    forgotten: Outputs,
    /// If one of its subagents is ignored, the outputs of all the lines that are not.
    let_in: Option<Outputs>,
}

impl LeftOut {
    /// For the session of `file`. Where nothing is forgotten or ignored, no transcript is read.
    pub fn of(snapshot: &Snapshot<'_>, found: &Discovery, file: &TranscriptFile) -> Result<Self> {
        let is_child = |id: &str| file.harness.parent(id) == Some(&file.id);
        let has_ignored_child = found.ignored.iter().any(|other| is_child(&other.id));
        let (mut forgotten, mut let_in) = (Outputs::default(), Outputs::default());
        if has_ignored_child || !snapshot.tombstones()?.is_empty() {
            let children = found.files.iter().filter(|other| is_child(&other.id));
            for member in children.chain([file]) {
                sort_outputs(snapshot, member, &mut forgotten, &mut let_in)?;
            }
        }
        Ok(Self { forgotten, let_in: has_ignored_child.then_some(let_in) })
    }

    /// Whether the file at `path` is the output of a forgotten line.
    pub fn has_output(&self, session: &Session, path: &str) -> bool {
        self.forgotten.has(session, path)
    }

    /// Whether the output at `path` may be an ignored subagent's.
    pub fn may_be_ignored(&self, session: &Session, path: &str) -> bool {
        self.let_in.as_ref().is_some_and(|let_in| !let_in.has(session, path))
    }
}

/// Whether an earlier `copy` of the transcript of `session` has a forgotten line.
pub fn has_forgotten_line(snapshot: &Snapshot<'_>, session: &Session, copy: &[u8]) -> Result<bool> {
    let barred = barred_in(snapshot, session)?;
    Ok(lines_of_copy(copy).any(|(number, line)| barred.has_line(number, line)))
}

fn barred_in<'s>(snapshot: &'s Snapshot<'s>, session: &'s Session) -> Result<Barred<'s>> {
    let tombstones = snapshot.tombstones()?;
    let mut barred = Barred::new(session, tombstones);
    if tombstones.has_bare_claims() {
        for stream in named_for(&snapshot.catalog.journals, session) {
            barred.add_hidden_lines(&mut snapshot.journal(stream)?.lines())?;
        }
    }
    Ok(barred)
}

fn sort_outputs(
    snapshot: &Snapshot<'_>,
    file: &TranscriptFile,
    forgotten: &mut Outputs,
    let_in: &mut Outputs,
) -> Result<()> {
    let (session, quiet) = (file.session(), Progress::default());
    let (barred, mut transcript) =
        (barred_in(snapshot, &session)?, Transcript::open(file, &quiet)?);
    let mut number = 0;
    while let Some(bytes) = transcript.next_line()? {
        snapshot.progress.check()?;
        number += 1;
        let mut outputs = Outputs::default();
        outputs.add_line(&session, RawLine::new(bytes).text());
        if !outputs.is_empty() {
            let is_forgotten = barred.is_whole() || barred.has_line(number, bytes);
            if is_forgotten { forgotten.extend(outputs) } else { let_in.extend(outputs) }
        }
    }
    Ok(())
}
