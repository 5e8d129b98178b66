//! Claude Code's `settings.json` and Codex's `hooks.json`, which list hooks in the same way. Only
//! `hooks` is parsed; every other value stays as it is spelt.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Serialize as _;
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use turnrecord_core::{Result, error};
use turnrecord_store::{At as _, Environment, real_path, replace_file};

use super::Outcome;
use super::codex_trust::CodexConfig;
use super::hook_command::KnownHook;

pub const EVENTS: [&str; 2] = ["Stop", "SessionEnd"];
pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// A harness that runs hooks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Host {
    Claude,
    Codex,
}

impl Host {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
        }
    }

    fn hook(self, event: &str, command: &str) -> Value {
        match self {
            Self::Claude => {
                json!({ "type": "command", "command": command, "async": true, "timeout": 120 })
            }
            // Codex ends a background hook when it exits, and gives `SessionEnd` 3 s at most.
            Self::Codex => {
                let timeout = if event == "Stop" { 30 } else { 3 };
                json!({ "type": "command", "command": command, "timeout": timeout })
            }
        }
    }
}

/// The file for hooks in each harness's folder, whether or not that file exists yet.
pub fn paths(environment: &Environment) -> Result<Vec<(Host, PathBuf)>> {
    let real = |path: PathBuf| (fs::canonicalize(&path).unwrap_or_else(|_| path.clone()), path);
    let claude = claude_folders(environment)?.into_iter().map(|it| real(it.join("settings.json")));
    let claude = IndexMap::<_, _>::from_iter(claude).into_values().map(|it| (Host::Claude, it));
    let codex = codex_folders(environment)?.into_iter();
    Ok(claude.chain(codex.map(|folder| (Host::Codex, folder.join("hooks.json")))).collect())
}

pub fn codex_folders(environment: &Environment) -> Result<Vec<PathBuf>> {
    let usual = Some(environment.home()?.join(".codex")).filter(|folder| folder.is_dir());
    // Codex knows a hook by its file's path, with symlinks resolved only in `$CODEX_HOME`.
    let chosen = environment.path("CODEX_HOME").map(|folder| real_path(&folder));
    let usual = usual.filter(|usual| Some(real_path(usual)) != chosen);
    Ok(usual.into_iter().chain(chosen).collect())
}

pub fn claude_folders(environment: &Environment) -> Result<Vec<PathBuf>> {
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
    Ok(folders)
}

pub fn snippet(command: &str) -> Value {
    let events: Map<_, _> = EVENTS
        .into_iter()
        .map(|event| (event.to_owned(), json!([{ "hooks": [Host::Claude.hook(event, command)] }])))
        .collect();
    json!({ "hooks": events })
}

/// A hook of one of [`EVENTS`], and where it stands.
pub struct Placed<'s> {
    pub event: &'static str,
    /// Its group's position, and its own in that.
    pub place: (usize, usize),
    pub matcher: &'s Value,
    pub hook: &'s Value,
    /// Present if it is a capture hook.
    pub known: Option<KnownHook>,
}

fn placed<'s>(events: &'s Map<String, Value>, launcher: &[String]) -> Vec<Placed<'s>> {
    let items = |list: Option<&'s Value>| list.and_then(Value::as_array).into_iter().flatten();
    let mut all = Vec::new();
    for event in EVENTS {
        for (number, group) in items(events.get(event)).enumerate() {
            for (position, hook) in items(group.get("hooks")).enumerate() {
                let (matcher, known) = (&group["matcher"], recognise(hook, launcher));
                all.push(Placed { event, place: (number, position), matcher, hook, known });
            }
        }
    }
    all
}

pub struct Settings {
    pub host: Host,
    pub path: PathBuf,
    text: String,
    members: IndexMap<String, Box<RawValue>>,
    /// Each event's groups, each of which has a list of `hooks`.
    events: Map<String, Value>,
}

impl Settings {
    pub fn read(host: Host, path: &Path) -> Result<Self> {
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
        Ok(Self { host, path: path.to_owned(), text, members, events })
    }

    pub fn known_hooks(&self, launcher: &[String]) -> Vec<KnownHook> {
        let groups = self.events.values().filter_map(Value::as_array).flatten();
        groups
            .filter_map(|group| group["hooks"].as_array())
            .flatten()
            .filter_map(|hook| recognise(hook, launcher))
            .collect()
    }

    pub fn hooks(&self, launcher: &[String]) -> Vec<Placed<'_>> {
        placed(&self.events, launcher)
    }

    /// Codex runs no hook of a file that begins with a byte order mark.
    pub fn has_refused_mark(&self) -> bool {
        self.host == Host::Codex && self.text.starts_with(BYTE_ORDER_MARK)
    }

    /// Whether Claude Code is told to run no hook at all.
    pub fn turns_off_hooks(&self) -> bool {
        self.members.get("disableAllHooks").is_some_and(|value| value.get() == "true")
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
            place_hook(&mut groups, command.map(|it| self.host.hook(event, it)), launcher);
            if !groups.is_empty() {
                events.insert(event.to_owned(), groups.into());
            } else if had_groups {
                events.shift_remove(event);
            }
        }
        // Read first, so that a hook is not installed which could not be approved.
        let codex =
            (self.host == Host::Codex).then(|| CodexConfig::read(&self.path)).transpose()?;
        let path = self.path.display();
        if events == self.events && !(command.is_some() && self.has_refused_mark()) {
            outcome.steps.extend(command.map(|_| format!("hooks in {path} are up to date")));
        } else {
            let what = command.map_or(format!("remove the hooks from {path}"), |command| {
                format!("set the hooks in {path} to: {command}")
            });
            outcome.step(what, || self.save(&events))?;
        }
        let Some(codex) = codex else { return Ok(()) };
        let after = placed(&events, launcher);
        codex.update((&self.hooks(launcher), &after), command.is_none(), outcome)?;
        if command.is_some() && after.iter().any(|it| it.known.is_some() && codex.turns_off(it)) {
            outcome.steps.push(format!("{} turns these hooks off", codex.path.display()));
        }
        Ok(())
    }

    fn save(&self, events: &Map<String, Value>) -> Result<()> {
        let holds_only_hooks = self.host == Host::Codex && self.members.len() == 1;
        if events.is_empty() && holds_only_hooks && !self.path.is_symlink() {
            return fs::remove_file(&self.path).at(&self.path);
        }
        let text = self.render(events).at(&self.path)?;
        let start = if self.has_refused_mark() { BYTE_ORDER_MARK.len_utf8() } else { 0 };
        replace_file(&self.path, &text.as_bytes()[start..])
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
        Ok(in_the_layout_of(&self.text, &(pretty(|to| members.serialize(to), indent)? + "\n")))
    }
}

/// `text` with the byte order mark, the line ends and the last newline of `original`.
pub fn in_the_layout_of(original: &str, text: &str) -> String {
    let mut text = text.replace("\r\n", "\n");
    if !original.is_empty() && !original.ends_with('\n') && text.ends_with('\n') {
        text.pop();
    }
    let mark: String = original.chars().take_while(|c| *c == BYTE_ORDER_MARK).collect();
    mark + &if original.contains("\r\n") { text.replace('\n', "\r\n") } else { text }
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
fn place_hook(groups: &mut Vec<Value>, wanted: Option<Value>, launcher: &[String]) {
    let (is_install, mut unplaced) = (wanted.is_some(), wanted);
    groups.retain_mut(|group| {
        let Some(hooks) =
            group.get_mut("hooks").and_then(Value::as_array_mut).filter(|hooks| !hooks.is_empty())
        else {
            return true;
        };
        hooks.retain_mut(|existing| {
            // Uninstalling removes only what is ours.
            let Some(known) =
                recognise(existing, launcher).filter(|known| known.is_ours || is_install)
            else {
                return true;
            };
            let Some(hook) = unplaced.take() else { return false };
            if known.is_ours {
                existing["command"] = hook["command"].clone()
            } else {
                *existing = hook
            }
            true
        });
        !hooks.is_empty()
    });
    groups.extend(unplaced.map(|hook| json!({ "hooks": [hook] })));
}
