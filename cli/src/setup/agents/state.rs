//! Whether the server and the skill are there and work, for `status`.

use std::path::Path;

use serde::Serialize;
use turnrecord_core::Result;
use turnrecord_store::{Record, real_path};

use super::places::{self, Place};
use super::skill::Skill;
use crate::setup::health::missing_part;

/// What one harness has of ours.
#[derive(Serialize)]
pub struct Agent {
    /// The harness, as people call it.
    pub harness: &'static str,
    pub server: Part,
    pub skill: Part,
}

#[derive(Serialize)]
pub struct Part {
    pub path: String,
    #[serde(flatten)]
    pub state: PartState,
}

#[derive(PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum PartState {
    Installed,
    NotInstalled,
    /// Something else has our name.
    NotOurs,
    CommandGone {
        command: String,
    },
    OtherRecord {
        root: String,
    },
    Unreadable {
        cause: String,
    },
}

pub fn agents(record: &Record, launcher: &[String]) -> Result<Vec<Agent>> {
    let part = |path: &Path, state: Result<PartState>| Part {
        path: path.display().to_string(),
        state: state.unwrap_or_else(|cause| PartState::Unreadable { cause: cause.to_string() }),
    };
    let examine = |place: Place| {
        let skill = Skill::read(&place.folder).map(|skill| match skill {
            _ if skill.is_ours() => PartState::Installed,
            _ if skill.exists() => PartState::NotOurs,
            _ => PartState::NotInstalled,
        });
        Agent {
            harness: place.harness(),
            server: part(&place.file, state_of_server(&place, record, launcher)),
            skill: part(&Skill::path_in(&place.folder), skill),
        }
    };
    Ok(places::find(record.settings().environment())?.into_iter().map(examine).collect())
}

fn state_of_server(place: &Place, record: &Record, launcher: &[String]) -> Result<PartState> {
    let environment = record.settings().environment();
    let Some(entry) = place.entry()? else { return Ok(PartState::NotInstalled) };
    let Some(ours) = entry.as_ours(launcher) else { return Ok(PartState::NotOurs) };
    if let Some(command) = missing_part(ours.start, environment) {
        return Ok(PartState::CommandGone { command: command.clone() });
    }
    let root = environment.root(ours.root.map(Path::new))?;
    if real_path(&root) != real_path(record.layout().root()) {
        return Ok(PartState::OtherRecord { root: root.display().to_string() });
    }
    Ok(PartState::Installed)
}
