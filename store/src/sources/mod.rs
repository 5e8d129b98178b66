//! The files that capture reads. They belong to other programs, and are never written.
//!
//! [`discover`] finds the transcripts that no ignore rule covers. A [`Transcript`] gives one's
//! finished lines with the number and stamp that each turn gets, and a [`Log`] does the same for an
//! aw log.

mod file;

mod writing_root;

mod former_roots;

mod roots;

mod registered;

mod side_file;
mod titles;

mod listed;

mod walk;

mod earlier_ids;

mod transcript;

mod marking;

mod screening;

mod discover;

pub mod keyed;

mod log;

pub use self::discover::{discover, discover_again, discover_some, list_transcripts};
pub use self::earlier_ids::keep_earlier_ids;
pub use self::file::SourceFile;
pub use self::former_roots::FormerRoots;
pub use self::listed::TranscriptFile;
pub use self::log::Log;
pub use self::marking::add_real_folders;
pub use self::registered::TranscriptRoots;
pub use self::roots::TranscriptRoot;
pub use self::screening::Discovery;
pub use self::side_file::SideFileOnDisk;
pub use self::titles::{Titles, read_titles, titles_file};
pub use self::transcript::Transcript;
pub use self::walk::session_id_of_path;
pub use self::writing_root::WritingRoot;
