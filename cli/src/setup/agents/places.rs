//! Where each harness on this machine lists its servers and keeps its skills.

use std::path::{Path, PathBuf};

use serde_json::json;
use turnrecord_core::Result;
use turnrecord_store::{Environment, real_path};

use super::entry::Entry;
use super::{codex_file, json_file};
use crate::setup::settings::{claude_folders, codex_folders};

#[derive(Clone, Copy)]
enum Program {
    Claude,
    Codex,
    Pi,
}

/// One harness's folder.
pub struct Place {
    program: Program,
    pub folder: PathBuf,
    /// The file that lists its servers.
    pub file: PathBuf,
}

pub fn find(environment: &Environment) -> Result<Vec<Place>> {
    let (home, mut places) = (environment.home()?, Vec::<Place>::new());
    let mut add = |program, folder: &Path, file: PathBuf| {
        let is_known = |it: &Place| {
            real_path(&it.file) == real_path(&file) && real_path(&it.folder) == real_path(folder)
        };
        if !places.iter().any(is_known) {
            places.push(Place { program, folder: folder.to_owned(), file });
        }
    };
    // Claude Code prefers the name that its first releases used, if there is such a file.
    let claude_file = |folder: &Path, beside: &Path| {
        let old = folder.join(".config.json");
        if old.exists() { old } else { beside.join(".claude.json") }
    };
    let (usual, chosen) = (home.join(".claude"), environment.path("CLAUDE_CONFIG_DIR"));
    if home.join(".claude.json").exists() || (usual.is_dir() && chosen.as_ref() != Some(&usual)) {
        add(Program::Claude, &usual, claude_file(&usual, &home));
    }
    for folder in claude_folders(environment)? {
        let file = claude_file(&folder, &folder);
        if file.exists() || chosen.as_ref() == Some(&folder) {
            add(Program::Claude, &folder, file);
        }
    }
    for folder in codex_folders(environment)? {
        add(Program::Codex, &folder, folder.join("config.toml"));
    }
    let usual = Some(home.join(".pi/agent")).filter(|folder| folder.is_dir());
    for folder in usual.into_iter().chain(environment.path("PI_CODING_AGENT_DIR")) {
        add(Program::Pi, &folder, folder.join("mcp.json"));
    }
    Ok(places)
}

impl Place {
    /// The harness, as people call it.
    pub fn harness(&self) -> &'static str {
        match self.program {
            Program::Claude => "Claude Code",
            Program::Codex => "Codex",
            Program::Pi => "pi",
        }
    }

    pub fn entry(&self) -> Result<Option<Entry>> {
        match self.program {
            Program::Codex => codex_file::entry(&self.file),
            Program::Claude | Program::Pi => json_file::entry(&self.file),
        }
    }

    pub fn register(&self, words: &[String]) -> Result<()> {
        match self.program {
            Program::Claude => json_file::register(&self.file, words, json!({ "type": "stdio" })),
            Program::Codex => codex_file::register(&self.file, words),
            // Otherwise pi offers a server's tools only to scripts.
            Program::Pi => json_file::register(&self.file, words, json!({ "exposure": "direct" })),
        }
    }

    pub fn unregister(&self) -> Result<()> {
        match self.program {
            Program::Codex => codex_file::unregister(&self.file),
            Program::Claude | Program::Pi => json_file::unregister(&self.file),
        }
    }
}
