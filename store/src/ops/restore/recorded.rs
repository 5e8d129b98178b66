//! What a version's lines say of where its transcript belongs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use turnrecord_core::Result;
use turnrecord_core::harness::{Content, Session};
use turnrecord_core::lineage::Version;
use turnrecord_core::plan::restore::ordinal_of;
use turnrecord_core::turn::line::RawLine;

use super::transcript::OpenVersion;
use crate::snapshot::Snapshot;

/// When and where a session worked.
#[derive(Default)]
pub struct Recorded {
    /// The time that its transcript is named for.
    pub begun: String,
    /// The folder that it was last moved to, or else the first that it names.
    pub folder: Option<String>,
    /// Its first line, unless that is forgotten.
    pub header: Option<String>,
    /// If it is, how many lines the others show to have come from a base.
    pub inherited: u64,
    /// By another session's id, the saved outputs of that one which its lines point to. Each has the
    /// folder that the line says its path starts from.
    pub borrowed: BTreeMap<String, BTreeMap<String, PathBuf>>,
}

impl Recorded {
    pub fn of(snapshot: &Snapshot<'_>, session: &Session, version: &Version) -> Result<Self> {
        Self::read(snapshot, session, OpenVersion::open(snapshot, version)?)
    }

    /// As [`Self::of`], from only the first line that remains.
    pub fn of_start(snapshot: &Snapshot<'_>, session: &Session, version: &Version) -> Result<Self> {
        let first = version.visible_lines().next().map_or(0, |line| line.number());
        Self::read(snapshot, session, OpenVersion::open(snapshot, version)?.only(..=first))
    }

    fn read(snapshot: &Snapshot<'_>, session: &Session, mut lines: OpenVersion) -> Result<Self> {
        let mut recorded = Self::default();
        // What cannot be read is reported when the lines are written.
        lines.each_line(snapshot.store, snapshot.progress, &mut Vec::new(), |line| {
            let raw = RawLine::new(line.bytes);
            if line.number > 1 && recorded.begun.is_empty() {
                let ordinal = ordinal_of(session.harness, raw.text()).unwrap_or_default();
                recorded.inherited = ordinal.saturating_sub(line.number - 1);
            }
            if recorded.begun.is_empty() {
                // As capture does when it asks whether the lines give the name.
                let named_for = session.harness.time_in_header(raw.text());
                recorded.begun = named_for.unwrap_or_else(|| line.ts.to_owned());
            }
            if line.number == 1 {
                recorded.header = Some(raw.text().to_owned());
            }
            recorded.add_borrowed(session, raw.text());
            if let Some(folder) = session.harness.moved_to(raw.text()) {
                recorded.folder = Some(folder);
            } else if recorded.folder.is_none() {
                let content = Content::of_line(session.harness, raw.text());
                recorded.folder = content.working_folder().map(str::to_owned);
            }
            Ok(())
        })?;
        Ok(recorded)
    }

    fn add_borrowed(&mut self, session: &Session, line: &str) {
        for output in session.harness.outputs_named_in(line) {
            let Some((id, _)) = output.split_once('/').filter(|(id, _)| *id != session.id) else {
                continue;
            };
            let before = line.split(output).next().unwrap_or_default();
            let start =
                before.rfind(" /").max(before.rfind("\"/")).map_or(before.len(), |at| at + 1);
            let outputs = self.borrowed.entry(id.to_owned()).or_default();
            outputs.insert(output.to_owned(), before[start..].into());
        }
    }
}
