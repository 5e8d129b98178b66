//! `<root>/trust.json`: the other owners' keys, and which of them this machine trusts.

use std::fs;

use turnrecord_core::trust::{Trust, is_tombstone_stream};
use turnrecord_core::{Result, StreamId, error};

use super::Settings;
use crate::fs::{At as _, entries, is_apple_double, replace_file};

impl Settings {
    /// What this machine has decided about the others.
    pub fn trust(&self) -> Result<Trust> {
        let path = self.layout.trust_path();
        let Some(text) = fs::read_to_string(&path).if_found(&path)? else {
            return self.first_trust(|_| Ok(usize::MAX));
        };
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| {
            let remedy =
                "correct it, or make it {} and run `turn-record trust` again for each machine";
            error!(InvalidConfig, "{}: {cause}; {remedy}", path.display())
        })
    }

    fn save_trust(&self, trust: &Trust) -> Result<()> {
        self.check_format()?;
        let text = serde_json::to_string_pretty(trust).expect("it is plain JSON") + "\n";
        replace_file(&self.layout.trust_path(), text.as_bytes())
    }

    /// Saves what `change` makes of the trust, if that is anything new. The caller holds the root's lock.
    pub(crate) fn update_trust<T>(
        &self,
        change: impl FnOnce(&mut Trust) -> Result<T>,
    ) -> Result<T> {
        self.save_first_trust()?;
        let saved = self.trust()?;
        let mut trust = saved.clone();
        let outcome = change(&mut trust)?;
        if trust != saved {
            self.save_trust(&trust)?;
        }
        Ok(outcome)
    }

    /// Settles which tombstones were here before this machine went by keys, if that is still open.
    pub(crate) fn save_first_trust(&self) -> Result<()> {
        if self.layout.trust_path().exists() {
            return Ok(());
        }
        self.save_trust(&self.first_trust(|stream| {
            let path = self.layout.journal_path(stream);
            let journal = fs::read(&path).if_found(&path)?.unwrap_or_default();
            Ok(memchr::memchr_iter(b'\n', &journal).count())
        })?)
    }

    /// The trust of a record that has had no write since it went by names.
    fn first_trust(&self, count: impl Fn(&StreamId) -> Result<usize>) -> Result<Trust> {
        let mut trust = Trust::default();
        for entry in entries(&self.layout.streams_folder())? {
            if let Ok(stream) = entry.file_name().to_string_lossy().parse::<StreamId>()
                && is_tombstone_stream(&stream)
                && !is_apple_double(&entry, stream.as_str())
            {
                trust.inherited.insert(stream.clone(), count(&stream)?);
            }
        }
        Ok(trust)
    }
}
