//! Whether what setup installs is there and works, for `status`.

use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use serde::Serialize;
use turnrecord_core::Result;
use turnrecord_store::{Environment, Record, real_path};

use super::codex_trust::CodexConfig;
use super::settings::{self, EVENTS, Host, Settings};

/// How the hooks in one file stand.
#[derive(Serialize)]
pub struct Hooks {
    /// The harness, as people call it.
    pub harness: &'static str,
    pub path: String,
    #[serde(flatten)]
    pub state: HookState,
}

#[derive(PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum HookState {
    Installed,
    /// No harness has a capture hook.
    NotInstalled,
    /// Some are missing, here or from this harness alone.
    Missing,
    /// Missing or turned off, and `setup --no-hooks` said that this is meant.
    Declined,
    CommandGone {
        command: String,
    },
    OtherRecord {
        root: String,
    },
    /// Codex has not been told to trust them.
    Unapproved,
    TurnedOff {
        by: String,
    },
    Unreadable {
        cause: String,
    },
}

/// An empty file, there while the last `setup` was told to leave hooks alone.
pub fn hooks_declined_path(record: &Record) -> PathBuf {
    record.layout().root().join("no-hooks")
}

/// The hooks of each harness that is on this machine.
pub fn hooks(record: &Record, launcher: &[String]) -> Result<Vec<Hooks>> {
    let is_declined = hooks_declined_path(record).exists();
    let paths = settings::paths(record.settings().environment())?;
    let files = Vec::from_iter(paths.iter().map(|(host, path)| Settings::read(*host, path)));
    let has_any = files.iter().flatten().any(|file| !file.known_hooks(launcher).is_empty());
    let examine = |((host, path), file): ((Host, PathBuf), Result<Settings>)| {
        let state = match file.and_then(|it| state_of(&it, record, launcher)) {
            Ok(HookState::Missing | HookState::TurnedOff { .. }) | Err(_) if is_declined => {
                HookState::Declined
            }
            Ok(HookState::Missing) if !has_any => HookState::NotInstalled,
            Ok(state) => state,
            Err(cause) => HookState::Unreadable { cause: cause.to_string() },
        };
        Hooks { harness: host.name(), path: path.display().to_string(), state }
    };
    Ok(paths.into_iter().zip(files).map(examine).collect())
}

fn state_of(settings: &Settings, record: &Record, launcher: &[String]) -> Result<HookState> {
    let (environment, all) = (record.settings().environment(), settings.hooks(launcher));
    let codex = (settings.host == Host::Codex).then(|| CodexConfig::read(&settings.path));
    let codex = codex.transpose()?;
    if settings.has_refused_mark() {
        return Ok(HookState::Missing);
    }
    for event in EVENTS {
        let mut of_event = all.iter().filter(|hook| hook.event == event);
        let Some((hook, known)) = of_event.find_map(|hook| Some((hook, hook.known.as_ref()?)))
        else {
            return Ok(HookState::Missing);
        };
        if let Some(command) = missing_part(&known.start, environment) {
            return Ok(HookState::CommandGone { command: command.clone() });
        }
        let root = environment.root(known.root.as_deref().map(Path::new))?;
        if real_path(&root) != real_path(record.layout().root()) {
            return Ok(HookState::OtherRecord { root: root.display().to_string() });
        }
        match &codex {
            Some(config) if config.turns_off(hook) => {
                return Ok(HookState::TurnedOff { by: config.path.display().to_string() });
            }
            Some(config) if !config.trusts(hook) => return Ok(HookState::Unapproved),
            None if settings.turns_off_hooks() => {
                return Ok(HookState::TurnedOff { by: settings.path.display().to_string() });
            }
            _ => {}
        }
    }
    Ok(HookState::Installed)
}

/// The program in the words `start`, or the script or package that they give it, if it is gone.
pub fn missing_part<'s>(start: &'s [String], environment: &Environment) -> Option<&'s String> {
    let runs = |path: &Path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let (program, arguments) = start.split_first()?;
    let is_there = match program {
        // Only a shell can tell what a variable stands for.
        _ if program.starts_with('$') => true,
        _ if program.contains('/') => runs(&environment.resolve(program.into())),
        _ => std::env::split_paths(&environment.get("PATH").unwrap_or_default())
            .any(|folder| runs(&folder.join(program))),
    };
    if !is_there {
        return Some(program);
    }
    arguments.iter().find(|word| word.starts_with('/') && !Path::new(word).exists())
}
