//! Finds where the history that a transcript builds on ends, in the files on this machine.

use std::collections::HashMap;
use std::path::Path;

use turnrecord_core::Result;
use turnrecord_core::harness::BaseEnd;
use turnrecord_core::plan::restore::BaseLength;

use super::local::LocalFile;
use super::members::Member;

/// The transcripts that are already in place, by thread.
#[derive(Default)]
pub struct InPlace<'p>(HashMap<&'p str, (&'p Member, &'p Path)>);

impl<'p> InPlace<'p> {
    pub fn add(&mut self, member: &'p Member, path: &'p Path) {
        self.0.insert(&member.session.thread, (member, path));
    }

    pub fn path_of(&self, thread: &str) -> Option<&'p Path> {
        self.0.get(thread).map(|(_, path)| *path)
    }

    /// The id of the base of `member`, or of one further back, whose lines end just before
    /// `ordinal`, and where that is.
    pub fn base_before(&self, member: &Member, ordinal: u64) -> Result<Option<(String, BaseEnd)>> {
        let base_of = |member: &Member| self.0.get(member.base.as_deref()?);
        let bases = std::iter::successors(base_of(member), |(base, _)| base_of(base));
        for (base, path) in bases.take(self.0.len()) {
            let Some(file) = LocalFile::at(&base.session, path)? else { continue };
            let mut length = BaseLength::new(base.session.harness, ordinal);
            file.read_while(|line, end| {
                length.add(line, end);
                length.bytes.is_none()
            })?;
            if let Some(bytes) = length.bytes {
                return Ok(Some((base.session.id.clone(), BaseEnd { ordinal, bytes })));
            }
        }
        Ok(None)
    }
}
