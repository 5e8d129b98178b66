//! Options as callers give them, where the store's own types say the same with an enum.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use turnrecord_core::{Result, bail};
use turnrecord_store::{self as store, Destination, Sources, TranscriptRoot};

/// How to check a record.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VerifyOptions {
    /// Mend what can be mended first.
    pub repair: bool,
}

/// How much of a thread to give.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AroundOptions {
    /// At most this many turns on either side; 1 unless given.
    pub reach: Option<usize>,
}

/// How to merge with a replica.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SyncOptions {
    /// Trust its copies: they may extend this machine's own streams, and fill damaged or missing
    /// lines without proof.
    pub recover: bool,
}

/// What a pass of capture reads.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CaptureOptions {
    /// Read transcripts, and no aw logs.
    pub sessions_only: bool,
    /// Read aw logs, and no transcripts.
    pub aw_only: bool,
    /// Leave indexing to the next search.
    pub no_index: bool,
    /// Folders of transcripts, or single ones, in place of the usual and the registered folders.
    pub roots: Option<Vec<TranscriptRoot>>,
    /// In place of `~/.config/aw/logs`.
    #[schemars(extend("format" = "path"))]
    pub comm_log_dir: Option<PathBuf>,
    /// Patterns, in place of the record's ignore file.
    pub ignore: Option<Vec<String>>,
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

impl CaptureOptions {
    pub(crate) fn for_store(self) -> Result<store::CaptureOptions> {
        let Self { sessions_only, aw_only, no_index, roots, comm_log_dir, ignore } = self;
        let sources = sources(sessions_only, aw_only)?;
        Ok(store::CaptureOptions {
            changed: Vec::new(),
            sources,
            no_index,
            roots,
            comm_log_dir,
            ignore,
            is_unattended: false,
            is_impatient: false,
        })
    }
}

/// Which version of a session to give.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TranscriptOptions {
    /// The stream of a version, in place of the current one.
    pub stream: Option<String>,
}

/// Where to write a transcript. No file is ever overwritten.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RestoreOptions {
    /// The file to write.
    #[schemars(extend("format" = "path"))]
    pub output: Option<PathBuf>,
    /// Write it to where its harness looks for it, with all that it needs in order to resume.
    pub to_harness: bool,
    /// For its harness, the working folder to resume in, in place of the recorded one.
    #[schemars(extend("format" = "path"))]
    pub cwd: Option<PathBuf>,
    /// The stream of a version, in place of the current one.
    pub stream: Option<String>,
}

impl RestoreOptions {
    pub(crate) fn destination<'d>(&self) -> Result<Destination<'d>> {
        match (&self.output, self.to_harness) {
            (Some(path), false) => Ok(Destination::File(path.clone())),
            (None, true) => Ok(Destination::Harness { cwd: self.cwd.clone() }),
            _ => bail!(InvalidArgument, "give an output file or to_harness, and not both"),
        }
    }
}
