//! What needs attention, each with its remedy.

use jiff::Timestamp;
use serde::Serialize;
use turnrecord_core::{Code, Result};
use turnrecord_store::{CaptureStatus, Record, RecordOverview};

use crate::commands::ignore::program_for;
use crate::console::{counted, local_time, shell_command};
use crate::setup::{HookState, Hooks, Watcher};

/// In seconds. A watcher passes every 15 minutes, and a hook after each reply.
const RECENT: i64 = 24 * 60 * 60;

#[derive(Serialize)]
pub struct Attention {
    /// For programs: `hooks`, `watcher`, `linger`, `pass`, `failed`, `held`, `ignore`, `damage`,
    /// `config`, `trust` or `erasure`.
    pub kind: &'static str,
    pub problem: String,
    pub remedy: String,
    /// A shell command that carries the remedy out.
    pub command: Option<String>,
}

struct List {
    items: Vec<Attention>,
    /// The words that start this program on this record.
    program: Vec<String>,
    root: String,
}

impl List {
    fn add(&mut self, kind: &'static str, problem: String, remedy: &str, command: Option<String>) {
        self.items.push(Attention { kind, problem, remedy: remedy.to_owned(), command });
    }

    fn our(&self, words: &[&str]) -> Result<Option<String>> {
        let program = self.program.iter().map(String::as_str);
        shell_command(program.chain(words.iter().copied())).map(Some)
    }
}

/// What could lose turns comes first.
pub fn needed(
    record: &Record,
    overview: &RecordOverview,
    hooks: &[Hooks],
    watcher: Option<&Watcher>,
) -> Result<Vec<Attention>> {
    let status = &overview.status;
    let root = status.root.clone();
    let mut list = List { items: Vec::new(), program: program_for(record), root };
    // A record that only a program or `sync` fills has no passes.
    let should_pass = watcher.is_some() || !hooks.is_empty() || status.streams.is_empty();
    about_damage(status, &mut list)?;
    about_hooks(hooks, &mut list)?;
    if let Some(watcher) = watcher {
        about_watcher(watcher, &mut list)?;
    }
    about_passes(status, should_pass, &mut list)?;
    about_machines(status, &mut list)?;
    for rule in &overview.unmatched_rules {
        let remedy = format!("correct or remove it in {}", record.layout().ignore_path().display());
        list.add("ignore", format!("The ignore rule {rule} matches nothing."), &remedy, None);
    }
    about_held_files(status, &mut list)?;
    Ok(list.items)
}

fn about_damage(status: &CaptureStatus, list: &mut List) -> Result<()> {
    for problem in &status.problems {
        let message = problem.message.clone();
        match problem.code {
            Code::InvalidConfig | Code::InvalidName | Code::LaterFormat => {
                list.add("config", message, "correct that, then", list.our(&["capture"])?)
            }
            _ => list.add("damage", message, "mend it", list.our(&["verify", "--repair"])?),
        }
    }
    Ok(())
}

fn about_hooks(all: &[Hooks], list: &mut List) -> Result<()> {
    for Hooks { harness, path, state } in all {
        let mut words = vec!["setup"];
        let root;
        let (problem, remedy) = match state {
            HookState::Installed | HookState::Declined => continue,
            HookState::Missing => (format!("{harness} lacks the hooks in {path}."), "install them"),
            HookState::CommandGone { command } => {
                (format!("{harness}'s hooks run {command}, which is gone."), "point them here")
            }
            HookState::OtherRecord { root: other } => {
                // Unless it is told a root, setup keeps the one that the hooks have.
                if !list.program.iter().any(|word| word == "--root") {
                    root = list.root.clone();
                    words.extend(["--root", &root]);
                }
                (format!("{harness}'s hooks write another record, {other}."), "point them here")
            }
            HookState::Unapproved => {
                (format!("{harness} has not approved the hooks in {path}."), "approve them")
            }
            HookState::TurnedOff { by } => {
                words.push("--no-hooks");
                (
                    format!("{harness}'s hooks are turned off in {by}."),
                    "turn them on, or do without",
                )
            }
            HookState::Unreadable { cause } => (cause.clone(), "correct the file, then"),
        };
        list.add("hooks", problem, remedy, list.our(&words)?);
    }
    Ok(())
}

fn about_watcher(watcher: &Watcher, list: &mut List) -> Result<()> {
    if !watcher.running {
        let problem = "The watcher is installed and not running.".to_owned();
        list.add("watcher", problem, "start it", list.our(&["setup"])?);
    }
    if watcher.lingers == Some(false) {
        let problem = "The watcher stops when you log out, since you do not linger.".to_owned();
        list.add("linger", problem, "keep it running", Some("loginctl enable-linger".to_owned()));
    }
    Ok(())
}

fn about_passes(status: &CaptureStatus, should_pass: bool, list: &mut List) -> Result<()> {
    for failure in status.failed.iter().filter(|failure| !status.problems.contains(failure)) {
        list.add("failed", failure.message.clone(), "correct that, then", list.our(&["capture"])?);
    }
    let is_recent = |time: &Timestamp| Timestamp::now().as_second() - time.as_second() < RECENT;
    match status.last_good_pass {
        Some(time) if should_pass && !is_recent(&time) => {
            let problem = format!("No pass has succeeded since {}.", local_time(time));
            list.add("pass", problem, "run one", list.our(&["capture"])?);
        }
        None if should_pass && status.last_pass.is_none() => {
            let problem = "Nothing has been captured here yet.".to_owned();
            list.add("pass", problem, "begin", list.our(&["setup"])?);
        }
        _ => {}
    }
    Ok(())
}

fn about_machines(status: &CaptureStatus, list: &mut List) -> Result<()> {
    for notice in &status.notices {
        list.add("trust", notice.message.clone(), "see owners and keys", list.our(&["trust"])?);
    }
    if !status.awaiting.is_empty() {
        let problem = format!("Not yet erased on {}.", status.awaiting.join(", "));
        let remedy =
            "run `turn-record compact` and `sync` on each; the others must trust this machine";
        list.add("erasure", problem, remedy, None);
    }
    Ok(())
}

fn about_held_files(status: &CaptureStatus, list: &mut List) -> Result<()> {
    let Some((first, others)) = status.held.split_first() else { return Ok(()) };
    let mut problem = format!("{first} is held until a line of it has a timestamp.");
    if !others.is_empty() {
        problem += &format!(" `capture --status` lists {}.", counted(others.len(), "other"));
    }
    let commands = list.our(&["ignore", first])?.zip(list.our(&["capture"])?);
    let command = commands.map(|(ignore, capture)| format!("{ignore} && {capture}"));
    list.add("held", problem, "if none will, leave it out", command);
    Ok(())
}
