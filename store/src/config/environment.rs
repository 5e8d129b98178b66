//! The variables and names that say whose machine this is.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use turnrecord_core::harness::HARNESSES;
use turnrecord_core::trust::ignore::Ignore;
use turnrecord_core::{Result, error};

use crate::fs::real_path;

/// The process's environment as it is at each call, or a fixed one.
#[derive(Clone, Debug, Default)]
pub struct Environment(Option<HashMap<String, OsString>>);

impl Environment {
    /// An environment with these variables and no others.
    pub fn fixed<N: Into<String>, V: Into<OsString>>(
        variables: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        Self(Some(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()))
    }

    /// The name of each variable that a record consults. A host with an environment of its own
    /// need copy no others into [`Self::fixed`].
    pub fn names() -> Vec<&'static str> {
        let mut names = vec!["HOME", "USER", "LOGNAME", "TURN_RECORD_ROOT", "TURN_RECORD_OWNER"];
        for root in HARNESSES.iter().flat_map(|harness| harness.roots()) {
            if let Some(name) = root.variable()
                && !names.contains(&name)
            {
                names.push(name);
            }
        }
        names
    }

    /// A variable's value. An empty one counts as unset.
    pub fn get(&self, name: &str) -> Option<OsString> {
        self.get_even_if_empty(name).filter(|value| !value.is_empty())
    }

    /// A variable's value, for one such as `PAGER` where being empty means something.
    pub fn get_even_if_empty(&self, name: &str) -> Option<OsString> {
        self.0.as_ref().map_or_else(|| std::env::var_os(name), |fixed| fixed.get(name).cloned())
    }

    /// [`Self::get`] as text.
    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(|value| value.to_string_lossy().into_owned())
    }

    /// The absolute path in a variable, where a `~` that no shell expanded stands for home.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        Some(self.resolve(self.get(name)?.into()))
    }

    /// `path` made absolute, where a leading `~` stands for home.
    pub fn resolve(&self, path: PathBuf) -> PathBuf {
        let in_home =
            path.strip_prefix("~").ok().and_then(|rest| Some(self.home().ok()?.join(rest)));
        in_home.or_else(|| path::absolute(&path).ok()).unwrap_or(path)
    }

    /// The user's home folder.
    pub fn home(&self) -> Result<PathBuf> {
        let of_account = || self.0.is_none().then(std::env::home_dir).flatten();
        let home = self
            .get("HOME")
            .map(PathBuf::from)
            .or_else(of_account)
            .and_then(|home| path::absolute(home).ok());
        home.ok_or_else(|| error!(InvalidConfig, "the home folder is unknown: set HOME"))
    }

    /// `$TURN_RECORD_ROOT`, else `~/.turn-record`.
    pub fn default_root(&self) -> Result<PathBuf> {
        self.path("TURN_RECORD_ROOT").map_or_else(|| Ok(self.home()?.join(".turn-record")), Ok)
    }

    /// The record's folder: the `given` one, else the default.
    pub fn root(&self, given: Option<&Path>) -> Result<PathBuf> {
        match given {
            Some(root) => Ok(self.resolve(root.to_owned())),
            None => self.default_root(),
        }
    }

    /// A command that runs `program` with these variables.
    pub fn command(&self, program: impl Into<OsString>) -> Command {
        let mut command = Command::new(program.into());
        if let Some(variables) = &self.0 {
            command.env_clear().envs(variables);
        }
        command
    }

    /// Compiles ignore rules, in which `~/` stands for this environment's home, and a path also
    /// for the one that its symlinks lead to.
    pub fn compile_ignore(&self, patterns: Vec<String>) -> Result<Ignore> {
        let real = |path: &str| real_path(path.as_ref()).to_string_lossy().into_owned();
        Ignore::with_symlinks(patterns, &self.home().unwrap_or_default().to_string_lossy(), &real)
    }

    pub(crate) fn login(&self) -> Option<String> {
        let of_account = || Some(uzers::get_current_username()?.to_string_lossy().into_owned());
        self.text("USER").or_else(|| self.text("LOGNAME")).or_else(of_account)
    }
}

pub fn hostname() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
