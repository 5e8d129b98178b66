//! Which folder a session resumes in, and where its files go.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::harness::{Harness, Session, stays_inside};
use crate::{Result, bail};

/// The working folders that the user has chosen on this machine, by the recorded ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folders(BTreeMap<String, String>);

impl Folders {
    /// Whether none was chosen.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The folder that stands for `recorded`, by the choice for it or for the nearest one above it.
    pub fn chosen_for(&self, recorded: &str) -> Option<String> {
        let below = |(from, to): (&String, &String)| {
            let rest = recorded.strip_prefix(from.trim_end_matches(['/', '\\']))?;
            let rest = if rest.is_empty() { rest } else { rest.strip_prefix(['/', '\\'])? };
            // The session may have come from Windows.
            let rest = rest.replace('\\', "/");
            match rest.trim_end_matches('/') {
                "" => Some(to.clone()),
                rest => stays_inside(rest).then(|| format!("{}/{rest}", to.trim_end_matches('/'))),
            }
        };
        // A folder sorts after those above it.
        self.0.iter().rev().find_map(below)
    }

    /// Notes that `chosen` stands for `recorded`.
    pub fn remember(&mut self, recorded: &str, chosen: &str) {
        self.0.remove(recorded);
        if self.chosen_for(recorded).as_deref().unwrap_or(recorded) != chosen {
            self.0.insert(recorded.to_owned(), chosen.to_owned());
        }
    }
}

/// A transcript's path below its harness's root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// The folder of its project, if it has one.
    pub project: Option<String>,
    /// Its path from there.
    pub rest: String,
}

/// Whether the folder `name`, right in a root of `harness`, is a project's. Where a root may be flat,
/// only its spelling tells that from a session's.
pub fn is_project_folder(harness: &dyn Harness, name: &str) -> bool {
    harness.has_project_folders() && (harness.flat_root().is_none() || name.starts_with("--"))
}

/// The name of the transcript of `session`, which began at `ts` and works in `folder`. It is the
/// one that capture `kept`, if there is one. `conversation` is the id of the thread that it goes on.
pub fn name_of(
    session: &Session,
    conversation: &str,
    (ts, folder): (&str, &str),
    kept: Option<&str>,
) -> Result<Name> {
    let harness = session.harness;
    let path = match kept {
        Some(kept) => kept.strip_suffix(".zst").unwrap_or(kept).to_owned(),
        None if conversation == session.id => harness.place(&session.id, ts, folder).path,
        None => {
            let first = harness.place(conversation, ts, folder).path;
            format!("{}_{}.jsonl", first.trim_end_matches(".jsonl"), session.id)
        }
    };
    // The ids come from the record, which may have been synced from anywhere.
    if session.id.contains('/') || conversation.contains('/') || !stays_inside(&path) {
        bail!(InvalidName, "{} cannot be a file's name; use `restore --output`", session.thread);
    }
    Ok(match path.split_once('/').filter(|(first, _)| is_project_folder(harness, first)) {
        Some((project, rest)) => Name { project: Some(project.to_owned()), rest: rest.to_owned() },
        None => Name { project: None, rest: path },
    })
}
