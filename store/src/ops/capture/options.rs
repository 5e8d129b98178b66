//! What a pass reads.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use turnrecord_core::Result;

use crate::config::Environment;
use crate::derived::cache::Cached;
use crate::sources::TranscriptRoot;

/// Which kinds of file a pass reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sources {
    /// Transcripts and aw logs.
    #[default]
    All,
    /// Transcripts alone.
    Sessions,
    /// aw logs alone.
    AwLogs,
}

/// What a pass does. The default is to read everything, from the usual places, and then index it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CaptureOptions {
    /// Which kinds of file to read.
    pub sources: Sources,
    /// Leave indexing to the next search.
    pub no_index: bool,
    /// Folders of transcripts, in place of the harnesses' own and the registered ones.
    pub roots: Option<Vec<TranscriptRoot>>,
    /// In place of `~/.config/aw/logs`.
    pub comm_log_dir: Option<PathBuf>,
    /// Patterns, in place of `<root>/ignore`.
    pub ignore: Option<Vec<String>>,
    /// The transcripts that are known to have changed. Where any are given, a large record may take
    /// only their sessions, and leave all else to a pass within the next minutes.
    pub changed: Vec<PathBuf>,
    /// Nobody may read this pass's notices, so the next caller gets those about rules too.
    #[serde(skip)]
    pub is_unattended: bool,
    /// Take records that are still being written too, as before a forget.
    #[serde(skip)]
    pub is_impatient: bool,
}

impl CaptureOptions {
    pub(super) fn log_folder(&self, environment: &Environment) -> Result<PathBuf> {
        match &self.comm_log_dir {
            Some(folder) => Ok(environment.resolve(folder.clone())),
            None => environment.comm_log_folder(),
        }
    }
}

/// A hook leaves its options in a file, for the process that is running a pass.
impl Cached for CaptureOptions {
    const VERSION: u64 = 3;
}
