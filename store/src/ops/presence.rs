//! Which sessions the harnesses on this machine still have.

use std::collections::HashSet;
use std::path::Path;

use turnrecord_core::Result;
use turnrecord_core::harness::{Session, by_source};
use turnrecord_core::trust::ignore::Ignore;

use crate::derived::cursors::Cursors;
use crate::sources::discover;
use crate::store::Store;

/// The transcripts that lie on this machine.
pub struct Presence {
    /// How each is spelt in the names of streams.
    stream_sources: HashSet<String>,
}

impl Presence {
    /// Lists the harnesses' folders, and looks for the files that were captured from elsewhere.
    pub fn find(store: &Store) -> Result<Self> {
        let settings = &store.settings;
        let roots = settings.transcript_roots()?.roots;
        let found = discover(settings.environment(), &roots, &Ignore::new(Vec::new(), "")?)?;
        let mut stream_sources: HashSet<_> =
            found.files.iter().map(|file| file.session().stream_source).collect();
        // One may have been captured under the id that its name gives.
        let by_name = found
            .files
            .iter()
            .filter_map(|it| Some(Session::new(it.harness, it.id_by_name.as_ref()?)));
        stream_sources.extend(by_name.map(|session| session.stream_source));
        let listed: HashSet<_> = found.files.iter().map(|file| file.key()).collect();
        for (path, cursor) in Cursors::load(&store.storage, &settings.owner()?).transcripts {
            // A file that cannot be looked at may well be there.
            if !listed.contains(&*path) && Path::new(&path).try_exists().unwrap_or(true) {
                let session = cursor.stream().and_then(|(stream, _)| Session::named_by(stream));
                stream_sources.extend(session.map(|session| session.stream_source));
            }
        }
        Ok(Self { stream_sources })
    }

    /// Whether the transcript of `session` is there, or may be where we do not know to look.
    pub fn has(&self, session: &Session) -> bool {
        self.stream_sources.contains(&session.stream_source)
            || by_source(session.source()).is_none()
    }
}
