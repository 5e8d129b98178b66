//! Claude Code's `settings.json`. Only `hooks` is parsed; every other value stays as it is spelt.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Serialize as _;
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use turnrecord_core::{Result, error};
use turnrecord_store::{At as _, Environment, replace_file};

use super::Outcome;
use super::hook_command::KnownHook;

const EVENTS: [&str; 2] = ["Stop", "SessionEnd"];
const BYTE_ORDER_MARK: char = '\u{feff}';

/// The settings file of each Claude Code folder, whether or not it exists yet.
pub fn paths(environment: &Environment) -> Result<Vec<PathBuf>> {
    let home = environment.home()?;
    let entries = fs::read_dir(&home).at(&home)?.flatten();
    let named = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(".claude"))
        .map(|entry| entry.path());
    // Other programs have folders that start with `.claude` too.
    let is_claude = |folder: &PathBuf| {
        folder.ends_with(".claude")
            || folder.join("projects").exists()
            || folder.join("settings.json").is_symlink()
            || folder.join("settings.json").exists()
    };
    let mut folders: Vec<_> = named.filter(|folder| folder.is_dir() && is_claude(folder)).collect();
    folders.sort();
    folders.extend(environment.path("CLAUDE_CONFIG_DIR"));
    let real = |path: PathBuf| (fs::canonicalize(&path).unwrap_or_else(|_| path.clone()), path);
    let distinct: IndexMap<_, _> =
        folders.into_iter().map(|folder| real(folder.join("settings.json"))).collect();
    Ok(distinct.into_values().collect())
}

fn hook(command: &str) -> Value {
    json!({ "type": "command", "command": command, "async": true, "timeout": 120 })
}

pub fn snippet(command: &str) -> Value {
    let events: Map<_, _> = EVENTS
        .into_iter()
        .map(|event| (event.to_owned(), json!([{ "hooks": [hook(command)] }])))
        .collect();
    json!({ "hooks": events })
}

pub struct Settings {
    pub path: PathBuf,
    text: String,
    members: IndexMap<String, Box<RawValue>>,
    /// Each event's groups, each of which has a list of `hooks`.
    events: Map<String, Value>,
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        let invalid = |cause: &dyn std::fmt::Display| {
            error!(
                InvalidConfig,
                "{} is left alone, since it does not parse: {cause}",
                path.display()
            )
        };
        let text = fs::read_to_string(path).if_found(path)?.unwrap_or_default();
        let document = Some(text.trim_start_matches(BYTE_ORDER_MARK).trim())
            .filter(|document| !document.is_empty());
        let members: IndexMap<String, Box<RawValue>> =
            serde_json::from_str(document.unwrap_or("{}")).map_err(|cause| invalid(&cause))?;
        let events: Option<Map<_, _>> =
            serde_json::from_str(members.get("hooks").map_or("null", |hooks| hooks.get()))
                .map_err(|cause| invalid(&cause))?;
        let events = events.unwrap_or_default();
        if let Some(event) = EVENTS
            .into_iter()
            .find(|event| events.get(*event).is_some_and(|groups| !groups.is_array()))
        {
            return Err(invalid(&format_args!("hooks.{event} is not a list")));
        }
        Ok(Self { path: path.to_owned(), text, members, events })
    }

    pub fn known_hooks(&self, launcher: &[String]) -> Vec<KnownHook> {
        let groups = self.events.values().filter_map(Value::as_array).flatten();
        groups
            .filter_map(|group| group["hooks"].as_array())
            .flatten()
            .filter_map(|hook| recognise(hook, launcher))
            .collect()
    }

    /// Leaves `command` as the one capture hook of each event or, with none, removes ours.
    pub fn update(
        self,
        command: Option<&str>,
        launcher: &[String],
        outcome: &mut Outcome,
    ) -> Result<()> {
        let mut events = self.events.clone();
        for event in EVENTS {
            let mut groups =
                events.get(event).and_then(Value::as_array).cloned().unwrap_or_default();
            let had_groups = !groups.is_empty();
            place_hook(&mut groups, command, launcher);
            if !groups.is_empty() {
                events.insert(event.to_owned(), groups.into());
            } else if had_groups {
                events.shift_remove(event);
            }
        }
        let path = self.path.display();
        if events == self.events {
            outcome.steps.extend(command.map(|_| format!("hooks in {path} are up to date")));
            return Ok(());
        }
        let what = command.map_or(format!("remove the hooks from {path}"), |command| {
            format!("set the hooks in {path} to: {command}")
        });
        outcome.step(what, || {
            replace_file(&self.path, self.render(&events).at(&self.path)?.as_bytes())
        })
    }

    /// The file with `events` as its hooks, in the layout that it had.
    fn render(&self, events: &Map<String, Value>) -> serde_json::Result<String> {
        let second_line = self.text.lines().nth(1).unwrap_or_default();
        let indent = Some(&second_line[..second_line.len() - second_line.trim_start().len()])
            .filter(|indent| !indent.is_empty())
            .unwrap_or("  ");
        let mut members = self.members.clone();
        if events.is_empty() {
            members.shift_remove("hooks");
        } else {
            let hooks =
                pretty(|to| events.serialize(to), indent)?.replace('\n', &format!("\n{indent}"));
            members.insert("hooks".to_owned(), RawValue::from_string(hooks)?);
        }
        let mut text = pretty(|to| members.serialize(to), indent)?.replace("\r\n", "\n");
        text.extend((self.text.is_empty() || self.text.ends_with('\n')).then_some('\n'));
        let mark: String = self.text.chars().take_while(|c| *c == BYTE_ORDER_MARK).collect();
        Ok(mark + &if self.text.contains("\r\n") { text.replace('\n', "\r\n") } else { text })
    }
}

type Printer<'p> = serde_json::Serializer<Vec<u8>, PrettyFormatter<'p>>;

fn pretty(
    write: impl FnOnce(&mut Printer<'_>) -> serde_json::Result<()>,
    indent: &str,
) -> serde_json::Result<String> {
    let mut printer =
        Printer::with_formatter(Vec::new(), PrettyFormatter::with_indent(indent.as_bytes()));
    write(&mut printer).map(|()| String::from_utf8_lossy(&printer.into_inner()).into_owned())
}

fn recognise(hook: &Value, launcher: &[String]) -> Option<KnownHook> {
    KnownHook::recognise(hook["command"].as_str()?, launcher)
}

/// Updates the first capture hook in place and removes any others, with the groups that empties.
fn place_hook(groups: &mut Vec<Value>, command: Option<&str>, launcher: &[String]) {
    let mut unplaced = command;
    groups.retain_mut(|group| {
        let Some(hooks) =
            group.get_mut("hooks").and_then(Value::as_array_mut).filter(|hooks| !hooks.is_empty())
        else {
            return true;
        };
        hooks.retain_mut(|existing| {
            // Uninstalling removes only what is ours.
            let Some(known) =
                recognise(existing, launcher).filter(|known| known.is_ours || command.is_some())
            else {
                return true;
            };
            let Some(command) = unplaced.take() else { return false };
            if known.is_ours {
                existing["command"] = command.into()
            } else {
                *existing = hook(command)
            }
            true
        });
        !hooks.is_empty()
    });
    groups.extend(unplaced.map(|command| json!({ "hooks": [hook(command)] })));
}
