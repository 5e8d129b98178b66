//! Writes a version for its harness: as a new file, or at the end of one that has its start.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, BufWriter, Read, Seek as _, Write};
use std::os::unix::fs::FileExt as _;
use std::path::{Path, PathBuf};

use turnrecord_core::harness::{BaseEnd, Session};
use turnrecord_core::lineage::Version;
use turnrecord_core::plan::restore::{Header, Survey, line_count};
use turnrecord_core::{Error, Problem, Result, error};

use super::local::LocalFile;
use super::members::Member;
use super::recorded::Recorded;
use super::transcript::{OpenVersion, write_line};
use crate::fs::{At as _, Draft, folder_of, sync_open};
use crate::snapshot::Snapshot;

/// A version as its harness is to read it.
pub struct Bridged<'b> {
    pub snapshot: &'b Snapshot<'b>,
    pub member: &'b Member,
    pub version: &'b Version,
    /// The working folder that it resumes in.
    pub folder: &'b str,
    /// Its first line, where the recorded one would not do here.
    pub header: Option<String>,
    /// The id of its base, and where its share of that ends here.
    pub base: Option<(String, BaseEnd)>,
    /// How many of its lines have been written.
    pub lines: u64,
    pub problems: Vec<Problem>,
}

impl Bridged<'_> {
    /// Writes a new file at `path`. If the harness's `rival` is given, that is set aside once the
    /// new one is whole, and its new path is returned.
    pub fn create(&mut self, path: &Path, rival: Option<&LocalFile>) -> Result<Option<PathBuf>> {
        let mut draft = Draft::of(path)?;
        self.write_after(0, &mut draft)?;
        draft.sync()?;
        let set_aside = rival.map(set_aside).transpose()?;
        draft.create().map(|()| set_aside)
    }

    /// Appends what follows the `held` lines of `file`. It stays the same file, since its harness
    /// may have it open.
    pub fn extend(&mut self, file: &LocalFile, held: u64) -> Result<()> {
        let path = file.path();
        let target = fs::File::open(path).at(path)?;
        // The rest is made ready first, so that the file is checked just before it is written.
        let mut rest = BufWriter::new(tempfile::tempfile_in(folder_of(path)).at(path)?);
        let (length, mut last) = (file.0.state.length(), [b'\n']);
        if length > 0 {
            target.read_exact_at(&mut last, length - 1).at(path)?;
        }
        if last != [b'\n'] {
            rest.write_all(b"\n").at(path)?;
        }
        self.write_after(held, &mut rest)?;
        let mut rest = rest.into_inner().at(path)?;
        rest.rewind().at(path)?;
        append(file, &rest, rest.metadata().at(path)?.len())
    }

    fn write_after(&mut self, held: u64, out: &mut dyn Write) -> Result<()> {
        let mut stand_ins = self.stand_ins()?.split_off(&(held + 1)).into_iter().peekable();
        let Snapshot { store, progress, .. } = self.snapshot;
        let mut lines = OpenVersion::open(self.snapshot, self.version)?.only(held + 1..);
        lines.each_line(store, progress, &mut self.problems, |line| {
            while let Some((_, stand_in)) = stand_ins.next_if(|(number, _)| *number < line.number) {
                write_line(out, stand_in.as_bytes())?;
            }
            self.lines += 1;
            let header = self.header.as_ref().filter(|_| line.number == 1);
            write_line(out, header.map_or(line.bytes, String::as_bytes))
        })?;
        stand_ins.try_for_each(|(_, stand_in)| write_line(out, stand_in.as_bytes()))
    }

    fn stand_ins(&self) -> Result<BTreeMap<u64, String>> {
        let (count, visible) = (line_count(self.version), || self.version.visible_lines());
        // A line whose bytes are in an object may turn out to be lost.
        if visible().count() as u64 == count && !visible().any(|line| line.has_object) {
            return Ok(BTreeMap::new());
        }
        let Snapshot { store, progress, .. } = self.snapshot;
        let mut survey = Survey::new(self.member.session.harness);
        OpenVersion::open(self.snapshot, self.version)?.each_line(
            store,
            progress,
            &mut Vec::new(),
            |line| {
                let header = self.header.as_ref().filter(|_| line.number == 1);
                survey.add(line.number, line.ts, header.map_or(line.bytes, String::as_bytes));
                Ok(())
            },
        )?;
        survey.stand_ins(
            count,
            (&self.member.conversation, self.folder),
            self.base.clone(),
            &self.ends()?,
        )
    }

    /// Where the transcripts that build on this one say that their share of it ends.
    fn ends(&self) -> Result<Vec<BaseEnd>> {
        let (snapshot, mut ends) = (self.snapshot, Vec::new());
        let families = snapshot.families()?;
        let journals = snapshot.index()?.manifest.journals.values();
        for thread in journals.filter_map(|journal| journal.summary.session.as_deref()) {
            if families.base(thread).is_some_and(|(base, _)| base == self.member.session.thread)
                && let Some(session) = Session::from_thread(thread)
                && let Some(versions) = snapshot.versions(&session)?
                && let Some(header) =
                    Recorded::of_start(snapshot, &session, versions.current())?.header
            {
                ends.extend(Header::new(session.harness, &header).base_end());
            }
        }
        Ok(ends)
    }
}

/// Adds the `count` bytes of `rest` to `file`, unless that has changed since it was found.
pub fn append(file: &LocalFile, mut rest: impl Read, count: u64) -> Result<()> {
    let (path, length) = (file.path(), file.0.state.length());
    let mut target = OpenOptions::new().append(true).open(path).at(path)?;
    if !file.0.is_unchanged() {
        return Err(in_use(path));
    }
    let outcome = io::copy(&mut rest, &mut target);
    // Half a line would keep the file from ever being extended.
    if outcome.is_err() && target.metadata().is_ok_and(|now| now.len() < length + count) {
        let _ = target.set_len(length);
    }
    outcome.and_then(|_| sync_open(&target)).at(path)
}

/// Renames `file` to what neither its harness nor capture takes for a transcript. The name still
/// starts as it did, which is how `forget` finds the files that hold a text.
fn set_aside(file: &LocalFile) -> Result<PathBuf> {
    let path = file.path();
    let mut names = (1..).map(|number| path.with_added_extension(format!("set-aside-{number}")));
    let name = names.find(|name| name.symlink_metadata().is_err()).expect("the names do not end");
    if !file.0.is_unchanged() {
        return Err(in_use(path));
    }
    fs::rename(path, &name).at(path).map(|()| name)
}

pub fn in_use(path: &Path) -> Error {
    error!(
        Refused,
        "{} is being written, so it is left alone; end the session there, and try again",
        path.display()
    )
}
