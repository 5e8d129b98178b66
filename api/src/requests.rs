//! Options as callers spell them in JSON, where that differs from the store's types.

use std::path::PathBuf;

use serde::Deserialize;
use turnrecord_core::json::without_place;
use turnrecord_core::{Result, bail, error};
use turnrecord_store::{
    CaptureOptions, Destination, ForgetOptions, Selection, Sources, TranscriptRoot,
};

pub fn parse<'t, T: Deserialize<'t>>(text: &'t str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|cause| error!(InvalidArgument, "invalid options: {}", without_place(&cause)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Verify {
    pub repair: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sync {
    pub recover: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Capture {
    sessions_only: bool,
    aw_only: bool,
    no_index: bool,
    roots: Option<Vec<TranscriptRoot>>,
    comm_log_dir: Option<PathBuf>,
    ignore: Option<Vec<String>>,
}

/// What the options `sessions_only` and `aw_only` ask a pass to read.
pub fn sources(sessions_only: bool, aw_only: bool) -> Result<Sources> {
    match (sessions_only, aw_only) {
        (false, false) => Ok(Sources::All),
        (true, false) => Ok(Sources::Sessions),
        (false, true) => Ok(Sources::AwLogs),
        (true, true) => bail!(InvalidArgument, "give sessions_only or aw_only, not both"),
    }
}

impl Capture {
    pub fn into_options(self) -> Result<CaptureOptions> {
        let Self { sessions_only, aw_only, no_index, roots, comm_log_dir, ignore } = self;
        Ok(CaptureOptions {
            sources: sources(sessions_only, aw_only)?,
            no_index,
            roots,
            comm_log_dir,
            ignore,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Forget {
    ids: Vec<String>,
    thread: Option<String>,
    matching: Option<String>,
    lost: bool,
    reason: Option<String>,
    dry_run: bool,
}

impl Forget {
    pub fn into_options(self) -> Result<ForgetOptions> {
        let selection = match (self.ids.is_empty(), self.thread, self.matching, self.lost) {
            (false, None, None, false) => Selection::Ids(self.ids),
            (true, Some(thread), None, false) => Selection::Thread(thread),
            (true, None, Some(text), false) => Selection::Matching(text),
            (true, None, None, true) => Selection::Lost,
            _ => bail!(
                InvalidArgument,
                "give ids, a thread, text to match or lost, and only one of them"
            ),
        };
        Ok(ForgetOptions { selection, reason: self.reason, dry_run: self.dry_run })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Restore {
    pub stream: Option<String>,
    output: Option<PathBuf>,
    to_harness: bool,
    cwd: Option<PathBuf>,
}

impl Restore {
    /// The file or files that were asked for, if any.
    pub fn files<'d>(&self) -> Result<Option<Destination<'d>>> {
        match (&self.output, self.to_harness) {
            (Some(_), true) => {
                bail!(InvalidArgument, "give an output file or to_harness, not both")
            }
            (Some(path), false) => Ok(Some(Destination::File(path.clone()))),
            (None, true) => Ok(Some(Destination::Harness { cwd: self.cwd.clone() })),
            (None, false) => Ok(None),
        }
    }
}
