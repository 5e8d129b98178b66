//! The skill, which tells an agent when to look in the record, and how.

use std::fs;
use std::path::{Path, PathBuf};

use turnrecord_core::Result;
use turnrecord_store::{At as _, replace_file};

use super::entry::NAME;
use crate::setup::Outcome;

const TEMPLATE: &str = include_str!("SKILL.md");
/// The line by which a skill is known to be ours.
const MARK: &str = "<!-- `turn-record setup` keeps this file up to date. Delete this line to make it your own. -->";

pub struct Skill {
    pub path: PathBuf,
    text: Option<String>,
}

impl Skill {
    /// Where the skill of our name lies in a harness's `folder`.
    pub fn path_in(folder: &Path) -> PathBuf {
        folder.join("skills").join(NAME).join("SKILL.md")
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = Self::path_in(folder);
        let bytes = fs::read(&path).if_found(&path)?;
        Ok(Self { text: bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()), path })
    }

    pub fn exists(&self) -> bool {
        self.text.is_some()
    }

    pub fn is_ours(&self) -> bool {
        self.text.as_ref().is_some_and(|text| text.contains(MARK))
    }

    /// `command` starts this program on the record, in any shell.
    pub fn install(&self, command: &str, outcome: &mut Outcome) -> Result<()> {
        let text = TEMPLATE.replace("{mark}", MARK).replace("{command}", command);
        let path = self.path.display();
        if self.text.as_ref() == Some(&text) {
            outcome.steps.push(format!("the skill {path} is up to date"));
            return Ok(());
        }
        outcome
            .step(format!("write the skill {path}"), || replace_file(&self.path, text.as_bytes()))
    }

    pub fn remove(&self, outcome: &mut Outcome) -> Result<()> {
        outcome.step(format!("remove the skill {}", self.path.display()), || {
            fs::remove_file(&self.path).at(&self.path)?;
            // This fails, as it should, if the user keeps files of their own there.
            let _ = self.path.parent().map(fs::remove_dir);
            Ok(())
        })
    }
}
