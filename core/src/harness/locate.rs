//! Where a harness keeps its files, and which session each belongs to.

use crate::{Json, Result, bail};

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

/// How a user moves a harness's transcripts into one folder, with none for each project. The
/// variable outranks a project's settings, and those the user's.
#[derive(Clone, Copy, Debug)]
pub struct FlatRoot {
    /// The environment variable that names the folder.
    pub variable: &'static str,
    /// The settings file of a project, from its working folder.
    pub project_settings: &'static str,
    /// The user's settings file. The first that applies counts.
    pub user_settings: &'static [Root],
    /// The key that names the folder in either file.
    pub key: &'static str,
}

impl FlatRoot {
    /// The folder that the JSON file `settings` names. It may be relative, or start with `~`.
    pub fn folder_in(&self, settings: &[u8]) -> Result<Option<String>> {
        let settings = settings.strip_prefix("\u{feff}".as_bytes()).unwrap_or(settings);
        if settings.trim_ascii().is_empty() {
            return Ok(None);
        }
        let settings = Json::parse_bytes(settings)?;
        let value = &settings[self.key];
        match value.as_str() {
            Some("") => Ok(None),
            Some(folder) => Ok(Some(folder.to_owned())),
            None if value.is_null() => Ok(None),
            None => bail!(InvalidConfig, "{} is not a folder's path", self.key),
        }
    }
}

/// What a file beside a transcript is to its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SideFile {
    /// A tool's output that was too large for the transcript. It is searched.
    ToolOutput,
    /// Anything else that the harness needs, or that would be lost with the session.
    Other,
}

/// Finds a harness's transcripts.
pub trait Locate {
    /// Its roots. The first is where it writes if that variable is set, else the first `Home`.
    fn roots(&self) -> &'static [Root];

    /// Whether transcripts may lie in or below `folders`, a path from a root.
    fn descends(&self, folders: &[&str]) -> bool;

    /// The id of the session in the file `<stem>.jsonl` in `folders`, if it is a transcript.
    fn session_id(&self, folders: &[&str], stem: &str) -> Option<String>;

    /// Whether the name `<stem>.jsonl` in `folders` may not give the whole id, so that the one in
    /// the transcript's header counts.
    fn takes_id_from_header(&self, _folders: &[&str], _stem: &str) -> bool {
        false
    }

    /// How its transcripts are moved into one folder, if they can be.
    fn flat_root(&self) -> Option<&'static FlatRoot> {
        None
    }

    /// What the file at `path`, from the folder of its transcript, is to the session `id`. Only
    /// what this allows is captured or restored.
    fn side_file(&self, _id: &str, _path: &str) -> Option<SideFile> {
        None
    }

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
