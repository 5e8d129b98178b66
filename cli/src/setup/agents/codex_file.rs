//! Codex's `config.toml`, as far as it lists servers.

use std::fs;
use std::path::Path;

use toml_edit::{Array, Item, Table, Value};
use turnrecord_core::{Result, error};
use turnrecord_store::{At as _, Environment};

use super::entry::{Entry, NAME};
use crate::setup::codex_trust::{CodexConfig, table_in};

const SERVERS: &str = "mcp_servers";

pub fn entry(path: &Path) -> Result<Option<Entry>> {
    let config = CodexConfig::read(path)?;
    let item = config.document.get(SERVERS).and_then(|servers| servers.get(NAME));
    Ok(item.map(|item| {
        let arguments = item.get("args").and_then(Item::as_array).into_iter().flatten();
        let words = [item.get("command").and_then(Item::as_value)].into_iter();
        let words = words.chain(arguments.map(Some));
        let words: Option<_> = words.map(|word| word?.as_str().map(str::to_owned)).collect();
        Entry { words: words.unwrap_or_default() }
    }))
}

/// Makes our entry run `words`, and keeps what else the user has put in it.
pub fn register(path: &Path, words: &[String]) -> Result<()> {
    let config = CodexConfig::read(path)?;
    let mut document = config.document.clone();
    let misshapen =
        || error!(InvalidConfig, "{} is left alone: {SERVERS} is no table", path.display());
    let servers = table_in(document.as_table_mut(), SERVERS).ok_or_else(misshapen)?;
    if !servers.contains_key(NAME) {
        servers.insert(NAME, Item::Table(Table::new()));
    }
    let entry = table_in(servers, NAME).ok_or_else(misshapen)?;
    let arguments = Array::from_iter(&words[1..]);
    for (key, mut value) in [("command", Value::from(&words[0])), ("args", arguments.into())] {
        match entry.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => drop(entry.insert(key, Item::Value(value))),
        }
    }
    // Codex passes a server few variables unless they are named. These say where transcripts lie,
    // which an ignore rule may go by.
    if !entry.contains_key("env_vars") {
        let is_needed = |name: &&str| {
            !matches!(*name, "HOME" | "USER" | "LOGNAME") && !name.starts_with("TURN_RECORD_")
        };
        let names = Array::from_iter(Environment::names().into_iter().filter(is_needed));
        entry.insert("env_vars", toml_edit::value(names));
    }
    config.save(&document)
}

/// Removes our entry, with the file if it was all that it held.
pub fn unregister(path: &Path) -> Result<()> {
    let config = CodexConfig::read(path)?;
    let mut document = config.document.clone();
    let servers = document.get_mut(SERVERS).and_then(Item::as_table_like_mut);
    let removed = servers.and_then(|servers| servers.remove(NAME));
    // The comments above a heading belong to it, and setup wrote none.
    let above = removed.as_ref().and_then(|it| it.as_table()?.decor().prefix()?.as_str());
    if let Some(comments) = above.filter(|text| text.contains('#')) {
        let comments =
            comments.strip_suffix("\n\n").map_or(comments.to_owned(), |it| format!("{it}\n"));
        let rest = document.trailing().as_str().unwrap_or_default();
        document.set_trailing(format!("{comments}{rest}"));
    }
    if document.to_string().is_empty() && !path.is_symlink() {
        return fs::remove_file(path).at(path);
    }
    config.save(&document)
}
