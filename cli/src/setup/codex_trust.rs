//! Codex's `config.toml`, as far as it says which hooks run.
//!
//! Codex passes over a hook, in silence, until `[hooks.state."<key>"]` has its hash. The key gives
//! the hook's place in `hooks.json`. Setup approves the hook that it was asked to install, and
//! never another.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use toml_edit::{DocumentMut, Item, Table, TableLike};
use turnrecord_core::{Digest, Result, error};
use turnrecord_store::{At as _, replace_file};

use super::Outcome;
use super::settings::{BYTE_ORDER_MARK, Placed, in_the_layout_of};

const TRUSTED_HASH: &str = "trusted_hash";

pub struct CodexConfig {
    pub path: PathBuf,
    hooks_file: PathBuf,
    text: String,
    pub document: DocumentMut,
}

fn event_label(hook: &Placed<'_>) -> &'static str {
    if hook.event == "Stop" { "stop" } else { "session_end" }
}

/// Codex hashes a hook with its defaults filled in, as JSON with sorted keys.
fn hash_of(placed: &Placed<'_>) -> String {
    let (hook, is_stop) = (placed.hook, placed.event == "Stop");
    let timeout = match hook["timeout"].as_u64() {
        seconds if is_stop => seconds.unwrap_or(600).max(1),
        seconds => seconds.unwrap_or(1).clamp(1, 3),
    };
    let mut handler = json!({
        "type": "command", "command": hook["command"], "timeout": timeout,
        "async": hook["async"] == true,
    });
    if hook["statusMessage"].is_string() {
        handler["statusMessage"] = hook["statusMessage"].clone();
    }
    let mut identity = json!({ "event_name": event_label(placed), "hooks": [handler] });
    if !is_stop && placed.matcher.is_string() {
        identity["matcher"] = placed.matcher.clone();
    }
    identity.sort_all_objects();
    format!("sha256:{}", Digest::of(identity.to_string().as_bytes()))
}

/// The table `name` in `parent`, which gets no heading of its own if it has to be made.
pub fn table_in<'t>(parent: &'t mut dyn TableLike, name: &str) -> Option<&'t mut dyn TableLike> {
    if !parent.contains_key(name) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(name, Item::Table(table));
    }
    parent.get_mut(name)?.as_table_like_mut()
}

impl CodexConfig {
    /// The configuration in the folder that holds `file`.
    pub fn read(file: &Path) -> Result<Self> {
        let (path, hooks_file) =
            (file.with_file_name("config.toml"), file.with_file_name("hooks.json"));
        let text = fs::read_to_string(&path).if_found(&path)?.unwrap_or_default();
        let parsed = text.trim_start_matches(BYTE_ORDER_MARK).parse::<DocumentMut>();
        // The whole error would quote the line, and this file may hold keys.
        let document = parsed.map_err(|cause| {
            let before = cause.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let (path, line) = (path.display(), before.matches('\n').count() + 1);
            let cause = cause.message();
            error!(InvalidConfig, "{path} is left alone, since line {line} does not parse: {cause}")
        })?;
        Ok(Self { path, hooks_file, text, document })
    }

    /// Writes `document` in its place, with the line ends that it had.
    pub fn save(&self, document: &DocumentMut) -> Result<()> {
        replace_file(&self.path, in_the_layout_of(&self.text, &document.to_string()).as_bytes())
    }

    fn key_of(&self, hook: &Placed<'_>) -> String {
        let (group, position) = hook.place;
        format!("{}:{}:{group}:{position}", self.hooks_file.display(), event_label(hook))
    }

    fn state_of(&self, hook: &Placed<'_>, field: &str) -> Option<&Item> {
        self.document.get("hooks")?.get("state")?.get(self.key_of(hook))?.get(field)
    }

    pub fn trusts(&self, hook: &Placed<'_>) -> bool {
        self.state_of(hook, TRUSTED_HASH).and_then(Item::as_str) == Some(&hash_of(hook))
    }

    /// Whether the user has turned `hook` off, or all hooks.
    pub fn turns_off(&self, hook: &Placed<'_>) -> bool {
        let feature = |name| self.document.get("features")?.get(name);
        let switches =
            [feature("hooks").or(feature("codex_hooks")), self.state_of(hook, "enabled")];
        switches.into_iter().flatten().any(|switch| switch.as_bool() == Some(false))
    }

    /// Follows a change of `hooks.json` from the hooks `before` to those `after`, in which each
    /// capture hook is the one that setup wrote unless it was `uninstalled`.
    pub fn update(
        &self,
        (before, after): (&[Placed<'_>], &[Placed<'_>]),
        uninstalled: bool,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let is_setups = |hook: &&Placed<'_>| {
            hook.known.as_ref().is_some_and(|known| known.is_ours || !uninstalled)
        };
        let (ours_before, theirs_before): (Vec<_>, Vec<_>) = before.iter().partition(is_setups);
        let (ours, theirs): (Vec<_>, Vec<_>) = after.iter().partition(is_setups);
        let mut document = self.document.clone();
        let path = self.path.display();
        let misshapen = || error!(InvalidConfig, "{path} is left alone: hooks.state is no table");
        let states = table_in(document.as_table_mut(), "hooks")
            .and_then(|hooks| table_in(hooks, "state"))
            .ok_or_else(misshapen)?;

        for gone in ours_before.iter().map(|hook| self.key_of(hook)) {
            if ours.iter().all(|hook| self.key_of(hook) != gone) {
                states.remove(&gone);
            }
        }
        // The user's hooks move up when one of ours goes, and must keep their approval.
        for (old, new) in theirs_before.iter().zip(theirs).filter(|(a, b)| a.place != b.place) {
            if let Some(state) = states.remove(&self.key_of(old)) {
                states.insert(&self.key_of(new), state);
            }
        }
        for hook in ours.iter().filter(|hook| !self.trusts(hook)) {
            let state = table_in(states, &self.key_of(hook)).ok_or_else(misshapen)?;
            state.insert(TRUSTED_HASH, toml_edit::value(hash_of(hook)));
        }

        let has_states = !states.is_empty();
        if !has_states && ours_before.is_empty()
            || document.to_string() == self.document.to_string()
        {
            return Ok(());
        }
        let what = if uninstalled {
            format!("remove their approval from {path}")
        } else {
            format!("approve these hooks, and no others, in {path}, or Codex would not run them")
        };
        outcome.step(what, || self.save(&document))
    }
}
