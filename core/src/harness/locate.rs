//! Where a harness keeps its files, and which session each belongs to.

/// A folder of transcripts.
#[derive(Clone, Copy, Debug)]
pub enum Root {
    /// A path below the home folder.
    Home(&'static str),
    /// A path below each folder in the home folder whose name starts with the prefix.
    EachInHome {
        /// How the folders' names start.
        prefix: &'static str,
        /// The path below each of them.
        path: &'static str,
    },
    /// A path below the folder that an environment variable names.
    Variable {
        /// The variable's name.
        name: &'static str,
        /// The path below its folder, which may be empty.
        path: &'static str,
    },
}

/// Finds a harness's transcripts.
pub trait Locate {
    /// Its roots. The first is where it writes if that variable is set, else the first `Home`.
    fn roots(&self) -> &'static [Root];

    /// Whether transcripts may lie in or below `folders`, a path from a root.
    fn descends(&self, folders: &[&str]) -> bool;

    /// The id of the session in the file `<stem>.jsonl` in `folders`, if it is a transcript.
    fn session_id(&self, folders: &[&str], stem: &str) -> Option<String>;

    /// The session that started a subagent's.
    fn parent<'i>(&self, _id: &'i str) -> Option<&'i str> {
        None
    }

    /// The ids, beyond [`Self::session_id`], by which the session in `<stem>.jsonl` may be known.
    fn other_ids<'s>(&self, _stem: &'s str) -> Vec<&'s str> {
        Vec::new()
    }

    /// Whether each folder in a root is named for the folder that its sessions began in.
    fn has_project_folders(&self) -> bool {
        false
    }
}

/// A transcript's name without `.jsonl` or `.jsonl.zst`.
pub fn transcript_stem(file_name: &str) -> Option<&str> {
    let plain = file_name.strip_suffix(".zst").unwrap_or(file_name);
    plain.strip_suffix(".jsonl").filter(|stem| !stem.is_empty())
}
