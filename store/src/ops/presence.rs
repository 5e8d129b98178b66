//! Which sessions the harnesses on this machine still have.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::PathBuf;

use turnrecord_core::Result;
use turnrecord_core::harness::{Session, by_source};
use turnrecord_core::trust::ignore::Ignore;

use crate::derived::cursors::Cursors;
use crate::sources::discover;
use crate::store::Store;

/// The transcripts that lie on this machine, by how their sessions are spelt in the names of streams.
#[derive(Default)]
pub struct Presence {
    /// In the harnesses' folders and the registered ones. Archived and compressed ones count.
    listed: HashMap<String, Vec<PathBuf>>,
    /// In folders that a caller once named.
    elsewhere: HashMap<String, Vec<PathBuf>>,
}

impl Presence {
    /// Lists the harnesses' folders, and looks for the files that were captured from elsewhere.
    pub fn find(store: &Store) -> Result<Self> {
        let (settings, mut presence) = (&store.settings, Self::default());
        let roots = settings.transcript_roots()?.roots;
        let found = discover(settings.environment(), &roots, &Ignore::new(Vec::new(), "")?)?;
        let listed: HashSet<_> = found.files.iter().map(|file| file.key()).collect();
        // A machine that does not know its name has captured nothing.
        let cursors = settings.owner().map(|owner| Cursors::load(&store.storage, &owner));
        for (key, cursor) in cursors.unwrap_or_default().transcripts {
            let path = PathBuf::from(&key);
            // A file that cannot be looked at may well be there.
            if !listed.contains(&*key)
                && path
                    .try_exists()
                    .unwrap_or_else(|cause| cause.kind() != ErrorKind::NotADirectory)
                && let Some(session) = cursor.stream().and_then(|(it, _)| Session::named_by(it))
            {
                presence.elsewhere.entry(session.stream_source).or_default().push(path);
            }
        }
        for file in found.files {
            // It may have been captured under the id that its name gives.
            for id in file.id_by_name.iter().chain([&file.id]) {
                let source = Session::new(file.harness, id).stream_source;
                presence.listed.entry(source).or_default().push(file.path.clone());
            }
        }
        Ok(presence)
    }

    /// The transcripts of `session` in the folders that capture reads.
    pub fn listed(&self, session: &Session) -> &[PathBuf] {
        self.listed.get(&session.stream_source).map_or(&[], Vec::as_slice)
    }

    /// All of its transcripts.
    pub fn copies(&self, session: &Session) -> impl Iterator<Item = &PathBuf> {
        let elsewhere = self.elsewhere.get(&session.stream_source);
        self.listed(session).iter().chain(elsewhere.into_iter().flatten())
    }

    /// Whether the transcript of `session` is there, or may be where we do not know to look.
    pub fn has(&self, session: &Session) -> bool {
        self.copies(session).next().is_some() || by_source(session.source()).is_none()
    }
}
