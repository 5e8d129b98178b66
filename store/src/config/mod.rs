//! What is local to one machine and never replicated: its names, its key and its ignore rules.

mod environment;
mod key;
mod trust;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;

use serde::{Deserialize, Serialize};
use turnrecord_core::keys::SigningKey;
use turnrecord_core::names::safe_spelling;
use turnrecord_core::plan::restore::Folders;
use turnrecord_core::trust::Policy;
use turnrecord_core::trust::ignore::{self, Ignore};
use turnrecord_core::{Owner, Result, StreamId, TurnId, bail, error};

pub use self::environment::{Environment, hostname};
pub use self::key::generate_key;
use crate::fs::{At as _, entries, replace_file};
use crate::layout::{JOURNAL_FILE, Layout};

/// The format of the records that this release writes. A record that states none is of format 1.
pub const FORMAT: u64 = 1;

/// `<root>/config.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Config {
    /// The record's format number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<u64>,
    /// This machine's name in the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The person whose tombstones count for every turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record_owner: Option<String>,
    /// More folders to capture. They are checked one by one where they are used, so that a mistake
    /// in one leaves the record readable and the other folders captured.
    #[serde(alias = "captureRoots", skip_serializing_if = "Option::is_none")]
    pub(crate) capture_roots: Option<serde_json::Value>,
    /// False where the key signs only tombstones and seals. Otherwise it signs every turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sign_turns: Option<bool>,
    /// The working folders that `resume` was given, by the recorded ones.
    #[serde(default, skip_serializing_if = "Folders::is_empty")]
    pub(crate) resume_folders: Folders,
    /// By thread, the last turns of the versions that the user chose not to go on with.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) declined_versions: BTreeMap<String, Vec<TurnId>>,
    /// Settings of other releases, which a rewrite keeps.
    #[serde(flatten)]
    others: serde_json::Map<String, serde_json::Value>,
}

/// Who writes.
pub struct Writer {
    pub owner: Owner,
    pub record_owner: String,
    /// Present once `keygen` has turned signatures on.
    pub key: Option<SigningKey>,
}

/// This machine's settings for one record, read afresh at each call.
#[derive(Clone)]
pub struct Settings {
    pub(crate) layout: Layout,
    pub(crate) environment: Environment,
    /// The owner that the caller named, which outranks every other.
    pub(crate) given_owner: Option<String>,
}

impl Settings {
    pub(crate) fn new(layout: Layout) -> Self {
        Self { layout, environment: Environment::default(), given_owner: None }
    }

    /// The variables that say whose machine this is.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// The saved settings. Where there are none, they are empty.
    pub fn config(&self) -> Result<Config> {
        let path = self.layout.config_path();
        let Some(text) = fs::read_to_string(&path).if_found(&path)? else {
            return Ok(Config::default());
        };
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|cause| error!(InvalidConfig, "{}: {cause}", path.display()))
    }

    /// Replaces the saved settings, and states the record's format in them.
    pub fn save_config(&self, config: &Config) -> Result<()> {
        self.check_format()?;
        let config = Config { format: Some(FORMAT), ..config.clone() };
        let text = serde_json::to_string_pretty(&config).expect("a config is plain JSON") + "\n";
        replace_file(&self.layout.config_path(), text.as_bytes())
    }

    /// Fails if the record is of a later format, whose rules a write from here might break.
    pub(crate) fn check_format(&self) -> Result<()> {
        match self.config()?.format {
            Some(format) if format > FORMAT => bail!(
                LaterFormat,
                "{} is a record of format {format}, and this release knows format {FORMAT}: \
                 upgrade turn-record",
                self.layout.root().display()
            ),
            _ => Ok(()),
        }
    }

    /// Whether the caller or the environment names the owner, so that nothing is assumed.
    pub fn is_owner_named(&self) -> bool {
        self.given_owner.is_some() || self.environment.get("TURN_RECORD_OWNER").is_some()
    }

    /// The owner that was given, set in the environment or saved.
    fn stated_owner(&self, config: &Config) -> Option<String> {
        self.given_owner
            .clone()
            .or_else(|| self.environment.text("TURN_RECORD_OWNER"))
            .or_else(|| config.owner.clone())
    }

    /// The owner of this machine's streams. The short hostname is taken only where it cannot fork
    /// the record, since a wrong guess would capture every transcript a second time.
    pub fn owner(&self) -> Result<Owner> {
        if let Some(owner) = self.stated_owner(&self.config()?) {
            return owner.parse();
        }
        let (guess, owners) = (host_owner(), self.owners_of_streams()?);
        if !owners.is_empty() && !owners.contains(&guess) {
            let found = Vec::from_iter(owners).join(", ");
            bail!(
                OwnerUnknown,
                "the record has streams of {found} but none of this host, {guess}: \
                 say which owner this machine is with --owner or TURN_RECORD_OWNER"
            );
        }
        guess.parse()
    }

    fn owners_of_streams(&self) -> Result<BTreeSet<String>> {
        let mut owners = BTreeSet::new();
        for entry in entries(&self.layout.streams_folder())? {
            if let Ok(stream) = entry.file_name().to_string_lossy().parse::<StreamId>()
                && !owners.contains(stream.owner())
                && entry.path().join(JOURNAL_FILE).is_file()
            {
                owners.insert(stream.owner().to_owned());
            }
        }
        Ok(owners)
    }

    /// Whose word counts here.
    pub fn policy(&self) -> Result<Policy> {
        let config = self.config()?;
        Ok(Policy {
            owner: Some(self.stated_owner(&config).unwrap_or_else(host_owner)),
            // Nothing that is read depends on the secret, so a key that is damaged stops no read.
            key: self.signing_key().ok().flatten().map(|key| key.did().to_owned()),
            record_owner: config.record_owner.or_else(|| self.environment.login()),
            trust: self.trust()?,
        })
    }

    /// Who would write. Nothing is saved.
    pub(crate) fn writer(&self) -> Result<Writer> {
        let owner = self.owner()?;
        let config = self.config()?;
        let record_owner = config.record_owner.or_else(|| self.environment.login());
        let key = if config.sign_turns == Some(false) { None } else { self.signing_key()? };
        Ok(Writer { record_owner: record_owner.unwrap_or_else(|| owner.to_string()), owner, key })
    }

    /// Saves `writer`'s names where none are saved yet, so that a new hostname changes nothing.
    pub(crate) fn save_names(&self, writer: &Writer) -> Result<()> {
        self.save_first_trust()?;
        let mut config = self.config()?;
        if config.owner.is_some() && config.record_owner.is_some() {
            return Ok(());
        }
        config.owner.get_or_insert_with(|| writer.owner.to_string());
        config.record_owner.get_or_insert_with(|| writer.record_owner.clone());
        self.save_config(&config)
    }

    /// The rules of `<root>/ignore`. A file that cannot be read is an error, since capturing
    /// without it would store what it is meant to keep out.
    pub fn ignore(&self) -> Result<Ignore> {
        let path = self.layout.ignore_path();
        let patterns = match fs::read_to_string(&path) {
            Ok(text) => ignore::patterns(&text),
            Err(cause) if cause.kind() == ErrorKind::NotFound && !path.is_symlink() => Vec::new(),
            Err(cause) => {
                let remedy =
                    "nothing is captured until you make it readable UTF-8 text or remove it";
                bail!(InvalidIgnore, "{}: {cause}; {remedy}", path.display());
            }
        };
        self.environment.compile_ignore(patterns).map_err(|error| error.about(path.display()))
    }
}

fn host_owner() -> String {
    safe_spelling(hostname().split('.').next().unwrap_or_default())
}
