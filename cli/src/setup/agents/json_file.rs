//! Claude Code's `.claude.json` and pi's `mcp.json`, which list servers in the same way.
//!
//! The first is large, holds credentials, and is written by every running Claude Code. So no
//! message quotes it, and it is changed only under Claude Code's own lock.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::error::Category;
use serde_json::{Value, json};
use turnrecord_core::{Error, Result, bail, error};
use turnrecord_store::{At as _, replace_file};

use super::entry::{Entry, NAME};
use super::splice::Object;
use crate::setup::settings::BYTE_ORDER_MARK;

const SERVERS: &str = "mcpServers";
const LOCK_PAUSE: Duration = Duration::from_millis(50);
const LOCK_ATTEMPTS: u32 = 100;
/// The holder of a lock touches it every few seconds, so an older one has lost its process.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

struct JsonFile<'p> {
    path: &'p Path,
    text: String,
}

impl<'p> JsonFile<'p> {
    fn read(path: &'p Path) -> Result<Self> {
        let mut text = fs::read_to_string(path).if_found(path)?.unwrap_or_default();
        if text.trim_start_matches(BYTE_ORDER_MARK).trim().is_empty() {
            text = "{}\n".to_owned();
        }
        Ok(Self { path, text })
    }

    fn left_alone(&self, cause: &serde_json::Error, what: &str) -> Error {
        let path = self.path.display();
        match cause.classify() {
            // The cause would quote the value.
            Category::Data => {
                error!(InvalidConfig, "{path} is left alone, since {what} is no object")
            }
            _ => error!(InvalidConfig, "{path} is left alone, since it does not parse: {cause}"),
        }
    }

    /// The whole file's object, and that of its servers.
    fn objects(&self) -> Result<(Object<'_>, Option<Object<'_>>)> {
        let top = Object::at(&self.text, self.text.trim_start_matches(BYTE_ORDER_MARK))
            .map_err(|cause| self.left_alone(&cause, "it"))?;
        let servers = top.get(SERVERS).filter(|part| *part != "null");
        let servers = servers.map(|part| Object::at(&self.text, part)).transpose();
        Ok((top, servers.map_err(|cause| self.left_alone(&cause, SERVERS))?))
    }
}

fn value_in(servers: Option<&Object<'_>>) -> Option<Value> {
    Some(serde_json::from_str(servers?.get(NAME)?).unwrap_or_default())
}

pub fn entry(path: &Path) -> Result<Option<Entry>> {
    let value = value_in(JsonFile::read(path)?.objects()?.1.as_ref());
    Ok(value.map(|value| {
        let arguments = value["args"].as_array().into_iter().flatten();
        let words = [&value["command"]].into_iter().chain(arguments);
        let words: Option<_> = words.map(|word| word.as_str().map(str::to_owned)).collect();
        Entry { words: words.unwrap_or_default() }
    }))
}

/// Makes our entry run `words`, and keeps what else the user has put in it. A new one begins as
/// `fresh`.
pub fn register(path: &Path, words: &[String], fresh: Value) -> Result<()> {
    let _lock = Lock::take(path)?;
    let file = JsonFile::read(path)?;
    let (top, servers) = file.objects()?;
    let mut entry = value_in(servers.as_ref()).filter(Value::is_object).unwrap_or(fresh);
    (entry["command"], entry["args"]) = (json!(words[0]), json!(words[1..]));
    let text = match servers {
        Some(servers) => servers.with(NAME, &entry),
        None => top.with(SERVERS, &json!({ NAME: entry })),
    };
    replace_file(path, text.as_bytes())
}

/// Removes our entry, with the list and the file if it was all that they held.
pub fn unregister(path: &Path) -> Result<()> {
    let _lock = Lock::take(path)?;
    let file = JsonFile::read(path)?;
    let (top, servers) = file.objects()?;
    let Some(servers) = servers.filter(|servers| servers.get(NAME).is_some()) else {
        return Ok(());
    };
    let text = match (top.len(), servers.len()) {
        (1, 1) if !path.is_symlink() => return fs::remove_file(path).at(path),
        (_, 1) => top.without(SERVERS),
        _ => servers.without(NAME),
    };
    replace_file(path, text.as_bytes())
}

/// The folder `<file>.lock`, which Claude Code makes before it reads its file in order to write it.
struct Lock(PathBuf);

impl Lock {
    fn take(file: &Path) -> Result<Self> {
        let path = file.with_added_extension("lock");
        file.parent().map_or(Ok(()), fs::create_dir_all).at(file)?;
        for _ in 0..LOCK_ATTEMPTS {
            match fs::create_dir(&path) {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                outcome => return outcome.at(&path).map(|()| Self(path)),
            }
            let touched = fs::metadata(&path).and_then(|lock| lock.modified());
            if touched.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
                fs::remove_dir(&path).if_found(&path)?;
            }
            std::thread::sleep(LOCK_PAUSE);
        }
        let (file, path) = (file.display(), path.display());
        bail!(LockTimeout, "{file} is left alone, since another program holds {path}: try again")
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}
