//! Installs, updates or removes the service that runs `capture --watch`.

use std::fs;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use indexmap::IndexSet;
use serde::Serialize;
use turnrecord_core::Result;
use turnrecord_core::harness::{HARNESSES, Root};
use turnrecord_store::{At as _, Environment, replace_file};

use super::units::{LAUNCHD_LABEL, Service};
use super::{Outcome, as_text};
use crate::args::ServiceManager;
use crate::console::shell_command;

const UNIT: &str = "turn-record-capture.service";
/// Later oats captures on a timer, which the watcher replaces.
const TIMER: &str = "turn-record-capture.timer";

/// launchd refuses `bootstrap`, with one of these codes, for some seconds after `bootout`.
const STILL_UNLOADING: [i32; 2] = [5, 37];
const BOOTSTRAP_RETRIES: usize = 40;
const BOOTSTRAP_PAUSE: Duration = Duration::from_millis(500);

/// How the installed service stands.
#[derive(Serialize)]
pub struct Watcher {
    pub manager: &'static str,
    pub running: bool,
    /// Whether systemd keeps it running after logout, where that is known.
    pub lingers: Option<bool>,
}

/// The service, if one is installed.
pub fn watcher(environment: &Environment) -> Result<Option<Watcher>> {
    if systemd_folder(environment)?.join(UNIT).exists() {
        let running = succeeds(&["systemctl", "--user", "is-active", "--quiet", UNIT], environment);
        return Ok(Some(Watcher { manager: "systemd", running, lingers: lingers(environment) }));
    }
    if !launchd_file(environment)?.exists() {
        return Ok(None);
    }
    // An agent that keeps failing is loaded too.
    let agent = format!("{}/{LAUNCHD_LABEL}", launchd_domain(environment)?);
    let running = answer(&["launchctl", "print", &agent], environment)
        .is_some_and(|text| text.lines().any(|line| line.trim() == "state = running"));
    Ok(Some(Watcher { manager: "launchd", running, lingers: None }))
}

fn user_id(environment: &Environment) -> Result<u32> {
    let home = environment.home()?;
    Ok(home.metadata().at(&home)?.uid())
}

fn lingers(environment: &Environment) -> Option<bool> {
    let user = user_id(environment).ok()?.to_string();
    match answer(&["loginctl", "show-user", &user, "--property=Linger"], environment)?.trim() {
        "Linger=yes" | "yes" => Some(true),
        "Linger=no" | "no" => Some(false),
        _ => None,
    }
}

fn systemd_folder(environment: &Environment) -> Result<PathBuf> {
    let usual = environment.home()?.join(".config");
    Ok(environment.path("XDG_CONFIG_HOME").unwrap_or(usual).join("systemd/user"))
}

fn launchd_file(environment: &Environment) -> Result<PathBuf> {
    Ok(environment.home()?.join(format!("Library/LaunchAgents/{LAUNCHD_LABEL}.plist")))
}

fn launchd_domain(environment: &Environment) -> Result<String> {
    Ok(format!("gui/{}", user_id(environment)?))
}

/// Makes the service run `command` or, with none, removes it.
pub fn update(
    manager: Option<ServiceManager>,
    command: Option<&[String]>,
    environment: &Environment,
    outcome: &mut Outcome,
) -> Result<()> {
    let native = match std::env::consts::OS {
        "macos" => Some(ServiceManager::Launchd),
        "linux" => Some(ServiceManager::Systemd),
        _ => None,
    };
    let service = command
        .map(|command| variables(environment).map(|variables| Service { command, variables }))
        .transpose()?;
    match (manager.or(native), command) {
        (Some(ServiceManager::Systemd), _) => systemd(service.as_ref(), environment, outcome),
        (Some(ServiceManager::Launchd), _) => launchd(service.as_ref(), environment, outcome),
        (None, Some(command)) => {
            let command = shell_command(command.iter().map(String::as_str))?;
            outcome
                .steps
                .push(format!("no service manager is known here; keep this running: {command}"));
            Ok(())
        }
        (None, None) => Ok(()),
    }
}

/// The variables that move a harness's folder, which a service does not inherit.
fn variables(environment: &Environment) -> Result<Vec<(&'static str, String)>> {
    let roots = HARNESSES.iter().flat_map(|harness| harness.roots());
    let names = IndexSet::<_>::from_iter(roots.filter_map(Root::variable));
    names
        .into_iter()
        .filter_map(|name| {
            Some(as_text(environment.path(name)?.as_os_str()).map(|value| (name, value)))
        })
        .collect()
}

fn systemd(
    service: Option<&Service<'_>>,
    environment: &Environment,
    outcome: &mut Outcome,
) -> Result<()> {
    let folder = systemd_folder(environment)?;
    let systemctl = |words: &[&'static str]| [&["systemctl", "--user"], words].concat();
    let retire = |unit: &'static str, outcome: &mut Outcome| {
        let path = folder.join(unit);
        if path.symlink_metadata().is_ok() {
            manage(&[systemctl(&["disable", "--now", unit])], outcome)?;
            remove(&path, outcome)?;
            manage(&[systemctl(&["daemon-reload"])], outcome)?;
        }
        Ok(())
    };
    let Some(service) = service else { return retire(UNIT, outcome) };
    retire(TIMER, outcome)?;
    if write(&folder.join(UNIT), service.systemd_unit().as_bytes(), outcome)? {
        manage(
            &[
                systemctl(&["daemon-reload"]),
                systemctl(&["enable", UNIT]),
                systemctl(&["restart", UNIT]),
            ],
            outcome,
        )?;
    } else {
        manage(&[systemctl(&["enable", "--now", UNIT])], outcome)?;
    }
    if !outcome.dry_run && lingers(environment) == Some(false) {
        let note = "the watcher stops when you log out; to keep it running: loginctl enable-linger";
        outcome.steps.push(note.to_owned());
    }
    Ok(())
}

fn launchd(
    service: Option<&Service<'_>>,
    environment: &Environment,
    outcome: &mut Outcome,
) -> Result<()> {
    let (path, logs) = (launchd_file(environment)?, environment.home()?.join("Library/Logs"));
    let domain = launchd_domain(environment)?;
    let (agent, file) = (format!("{domain}/{LAUNCHD_LABEL}"), as_text(path.as_os_str())?);
    let is_loaded = !outcome.dry_run && succeeds(&["launchctl", "print", &agent], environment);
    let unload = is_loaded.then(|| vec!["launchctl", "bootout", &agent]);
    let Some(service) = service else {
        manage(unload.as_slice(), outcome)?;
        return if path.exists() { remove(&path, outcome) } else { Ok(()) };
    };
    let log = as_text(logs.join("turn-record-capture.log").as_os_str())?;
    if !write(&path, &service.launchd_plist(&log), outcome)? && is_loaded {
        return Ok(());
    }
    if !logs.exists() {
        outcome
            .step(format!("create {}", logs.display()), || fs::create_dir_all(&logs).at(&logs))?;
    }
    // launchd remembers for good that an agent was disabled, and will not load it.
    let load =
        [vec!["launchctl", "enable", &agent], vec!["launchctl", "bootstrap", &domain, &file]];
    manage(&Vec::from_iter(unload.into_iter().chain(load)), outcome)
}

/// Returns whether the file had to change.
fn write(path: &Path, content: &[u8], outcome: &mut Outcome) -> Result<bool> {
    if fs::read(path).if_found(path)?.as_deref() == Some(content) {
        outcome.steps.push(format!("{} is up to date", path.display()));
        return Ok(false);
    }
    outcome.step(format!("write {}", path.display()), || replace_file(path, content)).map(|()| true)
}

fn remove(path: &Path, outcome: &mut Outcome) -> Result<()> {
    outcome.step(format!("remove {}", path.display()), || {
        fs::remove_file(path).if_found(path).map(drop)
    })
}

/// Runs the manager's `commands` in order. After one fails, the user is told what is left to run.
fn manage(commands: &[Vec<&str>], outcome: &mut Outcome) -> Result<()> {
    let mut has_failed = false;
    for words in commands {
        let command = shell_command(words.iter().copied())?;
        has_failed =
            has_failed || (!outcome.dry_run && !succeeds_in_time(words, &outcome.environment));
        if has_failed {
            outcome.steps.push(format!("could not run this here, so run it yourself: {command}"));
        } else {
            outcome.step(format!("run {command}"), || Ok(()))?;
        }
    }
    Ok(())
}

/// As [`succeeds`], but waits for launchd to finish unloading the agent.
fn succeeds_in_time(words: &[&str], environment: &Environment) -> bool {
    for _ in 0..BOOTSTRAP_RETRIES {
        let Some(Output { status, .. }) = run(words, environment) else { return false };
        if words[1] != "bootstrap" || !status.code().is_some_and(|it| STILL_UNLOADING.contains(&it))
        {
            return status.success();
        }
        std::thread::sleep(BOOTSTRAP_PAUSE);
    }
    false
}

fn succeeds(words: &[&str], environment: &Environment) -> bool {
    answer(words, environment).is_some()
}

/// What the command printed, if it succeeded.
fn answer(words: &[&str], environment: &Environment) -> Option<String> {
    let output = run(words, environment).filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn run(words: &[&str], environment: &Environment) -> Option<Output> {
    let mut command = environment.command(words[0]);
    command.args(&words[1..]).stdin(Stdio::null()).stderr(Stdio::null()).output().ok()
}
