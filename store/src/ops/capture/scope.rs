//! Which files a pass answers for.

use std::path::Path;

use turnrecord_core::Result;
use turnrecord_core::trust::ignore::Ignore;

use super::options::{CaptureOptions, Sources};
use super::report::Captured;
use crate::config::Settings;
use crate::derived::screened::Screened;
use crate::progress::Progress;
use crate::sources::{Discovery, TranscriptRoot, TranscriptRoots, discover_again};

/// Where a pass looks for transcripts.
#[derive(Clone, Copy)]
pub enum Folders<'f> {
    /// The harnesses' usual folders, and the registered ones.
    All,
    /// The same, for a hook whose environment gave these as the usual ones.
    AllOfHook(&'f [TranscriptRoot]),
    /// Those that the caller named.
    Only(&'f [TranscriptRoot]),
}

impl Folders<'_> {
    pub fn roots(self, settings: &Settings) -> Result<TranscriptRoots> {
        Ok(match self {
            Self::All => settings.transcript_roots()?,
            Self::AllOfHook(usual) => settings.registered_roots().after(usual.to_vec()),
            Self::Only(roots) => TranscriptRoots { roots: roots.to_vec(), problems: Vec::new() },
        })
    }

    /// The transcripts under `roots`, which are its [own](Self::roots).
    pub fn find_transcripts(
        self,
        (settings, roots): (&Settings, &[TranscriptRoot]),
        ignore: &Ignore,
        screened: &mut Screened,
        progress: &Progress,
    ) -> Result<Discovery> {
        let mut discover = |roots: &[TranscriptRoot]| {
            discover_again(settings.environment(), roots, ignore, screened, progress)
        };
        let mut found = discover(roots)?;
        // The session that one of these came from may be covered, and lie in the usual folders.
        if found.has_orphans
            && matches!(self, Self::Only(_))
            && let Ok(usual) = settings.transcript_roots()
        {
            discover(&usual.roots)?;
            found = discover(roots)?;
        }
        for list in roots.iter().filter_map(TranscriptRoot::titles_file).filter(|it| it.exists()) {
            found.matched.extend(ignore.matching_file(&list.to_string_lossy()));
        }
        Ok(found)
    }
}

/// What a pass that has ended looked at.
pub struct Scope<'s> {
    pub settings: &'s Settings,
    pub options: &'s CaptureOptions,
    pub folders: Folders<'s>,
    /// Its report, if the caller chose among the transcripts.
    pub chosen: Option<&'s Captured>,
    /// All that it found, if it looked only at some sessions.
    pub named: Option<&'s Discovery>,
}

impl Scope<'_> {
    /// Whether the pass would have reported the file at `path`, had it failed again.
    pub fn covers(&self, path: &Path) -> bool {
        if let Some(Discovery { files, side_files, .. }) = self.named {
            return files.iter().any(|it| it.path == path)
                || side_files.iter().any(|it| it.path == path);
        }
        let environment = self.settings.environment();
        if self.options.log_folder(environment).is_ok_and(|folder| path.starts_with(folder)) {
            return self.options.sources != Sources::Sessions;
        }
        if self.options.sources == Sources::AwLogs {
            return false;
        }
        match (self.chosen, self.folders) {
            (Some(report), _) => report.chosen.contains_key(path),
            (None, Folders::Only(roots)) => {
                roots.iter().any(|root| path.starts_with(environment.resolve(root.path.clone())))
            }
            (None, Folders::All | Folders::AllOfHook(_)) => true,
        }
    }
}
