//! What is local to one machine and never replicated: its names and its signing key.

pub mod environment;

use std::collections::BTreeSet;
use std::fs;

use serde::{Deserialize, Serialize};
use turnrecord_core::keys::SigningKey;
use turnrecord_core::names::safe_spelling;
use turnrecord_core::trust::ignore::{self, Ignore};
use turnrecord_core::trust::tombstone::Authority;
use turnrecord_core::{Code, Owner, Result, bail, error};

use self::environment::Environment;
use crate::config::environment::hostname;
use crate::fs::{At as _, Draft, replace_file};
use crate::layout::Layout;

/// `<root>/config.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Config {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record_owner: Option<String>,
    /// Settings of other releases, which a rewrite keeps.
    #[serde(flatten)]
    others: serde_json::Map<String, serde_json::Value>,
}

impl Config {
    fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).expect("a config is plain JSON") + "\n"
    }
}

/// A new key from the operating system's randomness.
pub fn generate_key() -> Result<SigningKey> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|cause| error!(Io, "no randomness for a key: {cause}"))?;
    SigningKey::from_seed(&seed)
}

/// Who writes, once that is settled.
pub(crate) struct Writer {
    pub owner: Owner,
    pub record_owner: String,
    pub key: Option<SigningKey>,
}

/// This machine's names, key and ignore rules for one record.
#[derive(Clone)]
pub struct Settings {
    pub layout: Layout,
    pub environment: Environment,
    /// The owner that the caller named, which outranks every other.
    pub given_owner: Option<String>,
}

impl Settings {
    /// The patterns of `<root>/ignore`. A file that cannot be read stops capture: it must not fail open.
    pub fn ignore(&self) -> Result<Ignore> {
        let path = self.layout.ignore_path();
        let patterns = match fs::read_to_string(&path) {
            Ok(text) => ignore::patterns(&text),
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound && !path.is_symlink() => {
                Vec::new()
            }
            Err(cause) => {
                let remedy =
                    "nothing is captured until you make it readable UTF-8 text or remove it";
                return Err(error!(InvalidIgnore, "{}: {cause}; {remedy}", path.display()));
            }
        };
        self.environment.compile_ignore(patterns).map_err(|error| error.about(path.display()))
    }

    pub fn config(&self) -> Result<Config> {
        let path = self.layout.config_path();
        let Some(text) = fs::read_to_string(&path).if_found(&path)? else {
            return Ok(Config::default());
        };
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|cause| error!(InvalidConfig, "{}: {cause}", path.display()))
    }

    pub fn save_config(&self, config: &Config) -> Result<()> {
        replace_file(&self.layout.config_path(), config.to_text().as_bytes())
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
        let guess = host_owner();
        let streams = crate::fs::entries(&self.layout.streams_folder())?;
        let streams: Vec<turnrecord_core::StreamId> = streams
            .iter()
            .filter(|entry| entry.path().join(crate::layout::JOURNAL_FILE).is_file())
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .collect();
        let owners: BTreeSet<_> = streams.iter().map(|stream| stream.owner()).collect();
        if !owners.is_empty() && !owners.contains(guess.as_str()) {
            let found = owners.into_iter().collect::<Vec<_>>().join(", ");
            bail!(
                OwnerUnknown,
                "the record has streams of {found} but none of this host, {guess}: \
                 say which owner this machine is with --owner or TURN_RECORD_OWNER"
            );
        }
        guess.parse()
    }

    /// Who may tombstone any turn here.
    pub fn authority(&self) -> Result<Authority> {
        let config = self.config()?;
        Ok(Authority {
            owner: Some(self.stated_owner(&config).unwrap_or_else(host_owner)),
            record_owner: config.record_owner.or_else(|| self.environment.login()),
        })
    }

    /// Who would write, without saving anything.
    pub(crate) fn planned_writer(&self) -> Result<Writer> {
        let owner = self.owner()?;
        let record_owner = self.authority()?.record_owner.unwrap_or_else(|| owner.to_string());
        Ok(Writer { owner, record_owner, key: self.signing_key()? })
    }

    /// Who writes. The first write saves the names, so that a new hostname changes nothing.
    pub(crate) fn writer(&self) -> Result<Writer> {
        let writer = self.planned_writer()?;
        let mut config = self.config()?;
        if config.owner.is_none() || config.record_owner.is_none() {
            config.owner.get_or_insert_with(|| writer.owner.to_string());
            config.record_owner.get_or_insert_with(|| writer.record_owner.clone());
            self.save_config(&config)?;
        }
        Ok(writer)
    }

    pub fn signing_key(&self) -> Result<Option<SigningKey>> {
        let path = self.layout.key_path();
        let text = fs::read_to_string(&path).if_found(&path)?;
        text.map(|text| {
            SigningKey::from_file_text(&text).map_err(|error| error.about(path.display()))
        })
        .transpose()
    }

    /// Makes the key that signs every later turn of this machine. It never replaces one.
    pub fn create_signing_key(&self) -> Result<SigningKey> {
        let (key, path) = (generate_key()?, self.layout.key_path());
        let mut draft = Draft::of(&path)?;
        draft.write(key.to_file_text().as_bytes())?;
        match draft.create() {
            Err(error) if error.code() == Code::AlreadyExists => {
                bail!(
                    AlreadyExists,
                    "{} already exists, and a key is never replaced",
                    path.display()
                )
            }
            outcome => outcome.map(|()| key),
        }
    }
}

fn host_owner() -> String {
    safe_spelling(hostname().split('.').next().unwrap_or_default())
}
