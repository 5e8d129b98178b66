//! A transcript's first line, which ties it to a working folder or to a base.

use crate::harness::{BaseEnd, Harness, Ready, Session, changed_header};
use crate::json::{Document, View};
use crate::{Result, bail};

/// The first line of a transcript.
pub struct Header<'h> {
    harness: &'static dyn Harness,
    line: &'h str,
    document: Option<Document<'h>>,
}

impl<'h> Header<'h> {
    /// Takes any text.
    pub fn new(harness: &'static dyn Harness, line: &'h str) -> Self {
        let document = Document::read(line.trim_start_matches('\u{feff}'), |_| true);
        Self { harness, line, document }
    }

    fn view(&self) -> View<'_> {
        self.document.as_ref().map_or(View::NULL, Document::view)
    }

    /// Where it says that its transcript's base ends.
    pub fn base_end(&self) -> Option<BaseEnd> {
        self.harness.base_end(self.view())
    }

    /// The line to write in its place, if it would keep the session from resuming in `folder`, on a
    /// base whose lines have `base_bytes` here.
    pub fn changed(&self, folder: &str, base_bytes: Option<u64>) -> Option<String> {
        let (key, value) = self.harness.header_change(self.view(), folder, base_bytes)?;
        changed_header(self.line, key, &value)
    }

    /// The command that resumes its transcript, with what the user should know of that. The
    /// arguments are as in [`Ready`].
    pub fn command(
        &self,
        id: &str,
        path: &str,
        folder: &str,
        is_listed: bool,
    ) -> (Vec<String>, Option<String>) {
        let ready = Ready { id, path, header: self.view(), folder, is_listed };
        (self.harness.command(&ready), self.harness.remark(&ready))
    }
}

/// Refuses a session whose id its harness would read as an option. The id comes from the record,
/// which may have been synced from anywhere.
pub fn check_id(Session { harness, id, .. }: &Session) -> Result<()> {
    if id.starts_with('-') || id.contains(char::is_control) {
        let program = harness.program();
        bail!(
            InvalidName,
            "{program} would not take {id:?} for a session's id; use `restore --output`"
        );
    }
    Ok(())
}

/// Finds where a [`BaseEnd`] is in the base's file on this machine.
pub struct BaseLength {
    harness: &'static dyn Harness,
    ordinal: u64,
    /// The length of the lines that are taken over, once the last of them has been seen.
    pub bytes: Option<u64>,
}

impl BaseLength {
    /// For a transcript of `harness` that takes over the lines before `ordinal`.
    pub fn new(harness: &'static dyn Harness, ordinal: u64) -> Self {
        Self { harness, ordinal, bytes: None }
    }

    /// Takes in the base's next line, whose newline ends at `end`.
    pub fn add(&mut self, line: &str, end: u64) {
        let ordinal = ordinal_of(self.harness, line);
        if ordinal.is_some() && ordinal == self.ordinal.checked_sub(1) {
            self.bytes = Some(end);
        }
    }
}

/// The place of `line` in the count of lines that `harness` keeps, if it keeps one.
pub fn ordinal_of(harness: &dyn Harness, line: &str) -> Option<u64> {
    harness.links(Document::read(line, |key| key == "ordinal")?.view()).ordinal
}
