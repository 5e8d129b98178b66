//! Which generation and which version is current. Every reader and writer asks here, so that all
//! of them give the same answer.
//!
//! Journals only grow, so whatever changes is stored as something new beside the old:
//!
//! - A **generation** is a stream written again without its erased turns, as `<stream>.<n>`. It
//!   takes the old one's place only once each turn of the old one is in it or hidden. See
//!   [`current_generation`] and [`is_superseded`].
//! - A **revision** is a transcript captured again because it was rewritten, as `<stream>.r<n>`.
//! - A **version** is one revision of one owner, read through its live generations. One that
//!   continues another replaces it, and of the rest one is current. See [`Versions`].
//! - A **thread** is all that its versions, or streams, hold, with each line once. See [`Weave`].
//!
//! Names only say where to look, since `.2` may as well be part of a stream's own name. Seals say
//! what is a generation and content says whether it counts. Both are read through the [`Journals`] trait, so nothing here touches a file.

// Each module uses only those above it.
mod names;

mod generations;

mod numbering;

mod outline;

mod arrangement;

mod version;

mod versions;

mod weave;

mod files;

use std::collections::BTreeMap;

pub use arrangement::{Arranged, Arrangement, Presence};
pub use files::{CurrentFile, FileTurn, SessionFiles};
pub use generations::{
    current_generation, is_covered, is_superseded, is_unproved_copy, is_unproved_generation,
    live_generations, next_generation, predecessor, session_of, successors,
};
pub use names::{named_after, named_for, owners, starting_with};
pub use numbering::Numbering;
pub use outline::{Located, OfRecord, Outline};
pub use version::Version;
pub use versions::{Versions, is_trusted_stream};
pub use weave::{Served, ServedLines, Weave};

use crate::trust::{Seals, Tombstones};
use crate::turn::journal::Lines;
use crate::{Result, StreamId};

/// A record's journals at one moment.
pub trait Journals {
    /// Whatever the caller keeps about each stream.
    type State;

    /// The streams that exist.
    fn streams(&self) -> &BTreeMap<StreamId, Self::State>;

    /// The lines of `stream`, with a damaged last line and without an unfinished one.
    fn lines(&self, stream: &StreamId) -> Result<impl Lines>;

    /// The record's tombstones. They are asked for only where a decision needs them.
    fn tombstones(&self) -> Result<&Tombstones>;

    /// The record's seals, which are likewise asked for only where they are needed.
    fn seals(&self) -> Result<&Seals>;

    /// What `stream` holds of `thread`.
    fn outline(&self, stream: &StreamId, thread: &str) -> Result<Outline>;
}
