//! `setup`: hooks, a service, a first pass and, if asked, the way in for agents.

mod agents;
mod codex_trust;
mod health;
mod hook_command;
mod service;
mod settings;
mod units;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;
use turnrecord_core::{Owner, Problem, Result, bail, error};
use turnrecord_store::{At as _, CaptureOptions, Captured, Environment, Record, replace_file};

use self::agents::Job;
pub use self::agents::{Agent, PartState, agents};
pub use self::health::{HookState, Hooks, hooks};
use self::hook_command::KnownHook;
pub use self::service::{Watcher, watcher};
use self::settings::Settings;
use crate::args::{Args, Setup};
use crate::commands::capture::print_pass;
use crate::console::{Console, columns, shell_command, warn_all, with_progress};
use crate::{Context, Exit};

/// What setup did, or would do.
#[derive(Default, Serialize)]
struct Outcome {
    root: String,
    owner: Option<Owner>,
    dry_run: bool,
    steps: Vec<String>,
    problems: Vec<Problem>,
    capture: Option<Captured>,
    /// What the programs that setup runs are given.
    #[serde(skip)]
    environment: Environment,
}

impl Outcome {
    /// Does `action`, unless this is a dry run, and says so. `what` begins with its verb.
    fn step(&mut self, what: String, action: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.dry_run {
            action()?;
        }
        self.steps.push(if self.dry_run { format!("would {what}") } else { what });
        Ok(())
    }

    fn note_failure(&mut self, subject: impl std::fmt::Display, outcome: Result<()>) {
        self.problems.extend(outcome.err().map(|error| Problem::new(subject, &error)));
    }
}

pub fn run(options: &Setup, args: &Args, context: &mut Context) -> Result<Exit> {
    let environment = context.record.settings().environment().clone();
    let mut outcome = Outcome { dry_run: options.dry_run, environment, ..Outcome::default() };
    let mut files = Vec::new();
    for (host, path) in settings::paths(context.record.settings().environment())? {
        match Settings::read(host, &path) {
            Ok(settings) => files.push(settings),
            Err(error) if !options.no_hooks => {
                outcome.problems.push(Problem::new(path.display(), &error))
            }
            Err(_) => {}
        }
    }
    let launcher = launcher(context)?;
    let record = if options.uninstall {
        context.record.clone()
    } else {
        take_over(&files, &launcher, args, &context.record)?
    };
    outcome.root = record.layout().root().display().to_string();
    let invocation =
        |mode| (!options.uninstall).then(|| invocation(&launcher, mode, &record)).transpose();
    let (hook, watcher) = (invocation("--hook")?, invocation("--watch")?);

    if !options.uninstall {
        save_names(&record, options, &mut outcome)?;
    }
    if !options.no_hooks {
        let command = hook
            .as_ref()
            .map(|words| shell_command(words.iter().map(String::as_str)))
            .transpose()?;
        if files.is_empty() && outcome.problems.is_empty() {
            outcome.steps.push("neither Claude Code nor Codex is here, so no hooks".to_owned());
        }
        for settings in files {
            let (path, result) = (
                settings.path.clone(),
                settings.update(command.as_deref(), &launcher, &mut outcome),
            );
            outcome.note_failure(path.display(), result);
        }
    }
    if options.agents || !options.no_hooks {
        let job = match (options.uninstall, options.agents) {
            (true, _) => Job::Remove,
            (false, true) => Job::Install,
            (false, false) => Job::Mend,
        };
        let result = agents::update(job, &launcher, &record, &mut outcome);
        outcome.note_failure("agents", result);
    }
    let keeps_the_choice = options.dry_run || (options.uninstall && options.no_hooks);
    if !keeps_the_choice {
        let result = remember_choice_of_hooks(&record, options.no_hooks);
        outcome.note_failure("hooks", result);
    }
    if !options.no_service {
        let result = service::update(
            options.service_manager,
            watcher.as_deref(),
            record.settings().environment(),
            &mut outcome,
        );
        outcome.note_failure("service", result);
    }
    if !options.uninstall && !options.dry_run {
        let pass = CaptureOptions { is_unattended: true, ..CaptureOptions::default() };
        match with_progress(|progress| record.capture(&pass, progress)) {
            Ok(captured) => {
                outcome.problems.extend(outcome.capture.insert(captured).failed.clone())
            }
            Err(error) => outcome.note_failure("capture", Err(error)),
        }
    }
    if record.layout().root() != context.record.layout().root() {
        outcome.steps.push(format!(
            "the record is at {}: give --root, or set TURN_RECORD_ROOT, to read it",
            outcome.root
        ));
    }
    context.report(&outcome, |outcome, console| {
        outcome.steps.iter().try_for_each(|step| print_step(step, console))?;
        outcome.capture.iter().try_for_each(|captured| print_pass(captured, console))
    })?;
    Ok(Exit::success_if(warn_all(&outcome.problems)))
}

/// A step may end in a command, which a terminal gets in one piece, to copy.
fn print_step(step: &str, console: &mut Console) -> Result<()> {
    match step.split_once(": ") {
        Some((what, rest)) if console.width().is_some_and(|width| columns(step) > width) => {
            console.line(format_args!("{what}:"))?;
            console.command("  ", rest)
        }
        _ => console.line(step),
    }
}

/// The record that installed hooks write, unless the user names another. Starting a second one
/// beside it, or a second owner in it, would fork the record.
fn take_over(
    files: &[Settings],
    launcher: &[String],
    args: &Args,
    given: &Record,
) -> Result<Record> {
    let hooks: Vec<KnownHook> =
        files.iter().flat_map(|settings| settings.known_hooks(launcher)).collect();
    let inherited =
        |flag: &str, variable: &str, is_given: bool, of: fn(&KnownHook) -> Option<&String>| {
            let mut values: BTreeSet<_> = hooks.iter().filter_map(of).collect();
            if is_given || given.settings().environment().get(variable).is_some() {
                return Ok(None);
            } else if values.len() > 1 {
                bail!(
                    InvalidConfig,
                    "the installed hooks disagree on {flag} ({values:?}): say which with {flag}"
                );
            }
            Ok::<_, turnrecord_core::Error>(values.pop_first())
        };
    let root =
        inherited("--root", "TURN_RECORD_ROOT", args.root.is_some(), |hook| hook.root.as_ref())?;
    let owner = inherited("--owner", "TURN_RECORD_OWNER", args.owner.is_some(), |hook| {
        hook.owner.as_ref()
    })?;
    let environment = given.settings().environment();
    let root = environment.resolve(root.map_or(given.layout().root().to_owned(), PathBuf::from));
    let record = Record::open(root).with_environment(environment.clone());
    Ok(record.with_owner(args.owner.as_ref().map(Owner::as_str).or(owner.map(String::as_str))))
}

/// So that `status` does not ask for hooks which the user has declined.
fn remember_choice_of_hooks(record: &Record, are_declined: bool) -> Result<()> {
    let path = health::hooks_declined_path(record);
    if are_declined {
        replace_file(&path, b"")
    } else {
        std::fs::remove_file(&path).if_found(&path).map(drop)
    }
}

fn save_names(record: &Record, options: &Setup, outcome: &mut Outcome) -> Result<()> {
    let (owner, saved) = (record.settings().owner()?, record.settings().config()?);
    let mut config = saved.clone();
    config.owner = Some(owner.to_string());
    config.record_owner = options.record_owner.clone().or(record.settings().policy()?.record_owner);
    outcome.owner = Some(owner.clone());
    if config == saved {
        return Ok(());
    }
    let person = config.record_owner.as_deref().unwrap_or(owner.as_str());
    let what = format!("save owner {owner} and record owner {person} in {}", outcome.root);
    let record_owner = options.record_owner.as_deref();
    outcome
        .step(what, || with_progress(|progress| record.rename(&owner, record_owner, progress)))?;
    match saved.owner.filter(|old| old != owner.as_str()) {
        Some(old) => {
            outcome.step(format!("adopt {old}, whose streams stay this machine's"), || Ok(()))
        }
        None => Ok(()),
    }
}

fn as_text(path: &std::ffi::OsStr) -> Result<String> {
    let text = path.to_str().ok_or_else(|| {
        error!(InvalidConfig, "{} is not UTF-8, so no settings file can hold it", path.display())
    })?;
    Ok(text.to_owned())
}

pub fn launcher(context: &Context) -> Result<Vec<String>> {
    if context.launcher.is_empty() {
        bail!(Io, "this command's own path is unknown");
    }
    context.launcher.iter().map(|word| as_text(word)).collect()
}

/// The words that capture into `record` with any PATH and any environment.
fn invocation(launcher: &[String], mode: &str, record: &Record) -> Result<Vec<String>> {
    let (root, owner) =
        (as_text(record.layout().root().as_os_str())?, record.settings().owner()?.to_string());
    // A name that starts with a dash would be taken for a flag.
    let owner = if owner.starts_with('-') {
        vec![format!("--owner={owner}")]
    } else {
        vec!["--owner".to_owned(), owner]
    };
    Ok([launcher, &["capture", mode, "--root", &root].map(str::to_owned), &owner].concat())
}

/// `capture --install-hint`.
pub fn print_hint(context: &mut Context) -> Result<Exit> {
    let words = invocation(&launcher(context)?, "--hook", &context.record)?;
    let hooks = settings::snippet(&shell_command(words.iter().map(String::as_str))?);
    if !context.json {
        crate::console::warn(
            "`turn-record setup` adds this to Claude Code's settings.json for you:",
        );
    }
    context.console.json(&hooks).map(|()| Exit::Success)
}
