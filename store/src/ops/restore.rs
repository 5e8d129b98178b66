//! Gives a transcript back, byte for byte.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use turnrecord_core::harness::{Content, Root, Session};
use turnrecord_core::trust::ignore::Ignore;
use turnrecord_core::trust::tombstone::Tombstones;
use turnrecord_core::turn::journal::Entry;
use turnrecord_core::turn::line::SessionLine;
use turnrecord_core::{Code, Json, Result, StreamId, Turn, bail, error, time};

use crate::Progress;
use crate::fs::{At as _, Draft};
use crate::ops::capture::discover;
use crate::storage::catalog::Catalog;
use crate::store::Store;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RestoreOptions {
    /// In place of the latest revision.
    pub stream: Option<String>,
    /// Write this file, which must not exist.
    pub output: Option<PathBuf>,
    /// Put it, with its subagents, where its harness looks for it.
    pub to_harness: bool,
    /// With `to_harness`, the working folder to resume in, in place of the recorded one.
    pub cwd: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Restored {
    pub thread: String,
    pub stream: StreamId,
    pub lines: u64,
    /// Lines left out.
    pub forgotten: u64,
    /// The files written, the session's own first.
    pub paths: Vec<String>,
    /// Where to run `resume`.
    pub cwd: Option<String>,
    /// The command that resumes the session, as words.
    pub resume: Option<Vec<String>>,
}

struct Restorer<'r> {
    record: &'r Store,
    catalog: Catalog,
    tombstones: Tombstones,
    progress: &'r Progress,
}

/// Restores the session `thread` where `options` say, or else to `out`.
pub fn restore(
    store: &Store,
    thread: &str,
    options: &RestoreOptions,
    out: &mut dyn Write,
    progress: &Progress,
) -> Result<Restored> {
    let catalog = store.storage.catalog()?;
    let tombstones =
        store.derived.ledger(&catalog, progress)?.into_tombstones(store.settings.authority()?);
    let restorer = Restorer { record: store, catalog, tombstones, progress };
    let (session, stream) = restorer.choose(thread, options.stream.as_deref())?;
    progress.begin("restore", restorer.catalog.journals[&stream].length);
    match &options.output {
        Some(_) if options.to_harness => {
            bail!(InvalidArgument, "give an output file or to_harness, not both")
        }
        Some(path) => restorer.write_file(&session, &stream, path),
        None if options.to_harness => restorer.put_back(&session, &stream, options.cwd.as_deref()),
        None => restorer.write(&session, &stream, out),
    }
}

impl Restorer<'_> {
    fn choose(&self, thread: &str, wanted: Option<&str>) -> Result<(Session, StreamId)> {
        let with_streams = |thread: &str| {
            let Some(session) = Session::from_thread(thread) else { return Ok(None) };
            crate::snapshot::streams::streams_of(&self.record, &session, &self.catalog)
                .map(|streams| Some((session, streams)).filter(|(_, streams)| !streams.is_empty()))
        };
        // A whole name needs no index.
        let found = match with_streams(thread)? {
            Some(found) => Some(found),
            None => with_streams(&crate::snapshot::read(&self.record, self.progress, |view| {
                view.resolve_thread(thread)
            })?)?,
        };
        let (session, streams) =
            found.ok_or_else(|| error!(NotFound, "no captured session {thread}"))?;
        let stream = match wanted {
            None => self.latest(&streams)?,
            Some(name) => Some(crate::snapshot::streams::resolve(&self.record, &name.parse()?)?)
                .filter(|stream| streams.contains(stream)),
        };
        let names: Vec<_> = streams.iter().map(StreamId::as_str).collect();
        let stream = stream.ok_or_else(|| {
            error!(NotFound, "{} has only these streams: {}", session.thread, names.join(", "))
        })?;
        Ok((session, stream))
    }

    /// Each owner's last revision, and of those the one that went on the longest.
    fn latest(&self, streams: &[StreamId]) -> Result<Option<StreamId>> {
        let mut ranked = Vec::new();
        for stream in streams.chunk_by(|a, b| a.owner() == b.owner()).filter_map(<[_]>::last) {
            let line = self
                .record
                .storage
                .journal(stream)?
                .map(|journal| journal.last_line())
                .transpose()?
                .flatten()
                .unwrap_or_default();
            let turn = Json::parse_bytes(&line).unwrap_or_default();
            ranked.push((
                turn["ts"].as_str().and_then(time::instant),
                SessionLine::of(&turn).map(|line| line.number),
                stream,
            ));
        }
        Ok(ranked.into_iter().max().map(|(.., stream)| stream.clone()))
    }

    /// Calls `visit` on each sound turn while it returns true. Damage is an error.
    fn each_turn(
        &self,
        stream: &StreamId,
        mut visit: impl FnMut(&Turn<'_>) -> Result<bool>,
    ) -> Result<()> {
        let Some(journal) = self.record.storage.journal(stream)? else {
            bail!(NotFound, "stream {stream} was compacted meanwhile")
        };
        let mut lines = journal.lines();
        while let Some(line) = lines.next()? {
            self.progress.advance(line.length())?;
            match Entry::read(line.bytes) {
                Entry::Turn(turn) if !visit(&turn)? => break,
                Entry::Turn(_) | Entry::Opaque => {}
                Entry::Rejected(_) | Entry::Garbage => return Err(journal.damage(line.offset)),
            }
        }
        Ok(())
    }

    fn write(&self, session: &Session, stream: &StreamId, out: &mut dyn Write) -> Result<Restored> {
        let (mut lines, mut last) = (0, 0);
        self.each_turn(stream, |turn| {
            let Some(line) = SessionLine::of(turn.json()).filter(|line| line.number > last) else {
                return Ok(true);
            };
            last = line.number;
            if !self.tombstones.hides(turn) {
                let exact =
                    line.object.map(|object| self.record.storage.get_object(object)).transpose()?;
                let bytes = exact.as_deref().unwrap_or(line.text.as_bytes());
                out.write_all(bytes).and_then(|()| out.write_all(b"\n")).at(Path::new("output"))?;
                lines += 1;
            }
            Ok(true)
        })?;
        // Lines erased from the end leave no gap in the numbers, but their tombstones tell.
        let claims = self.tombstones.claims().iter().filter(|claim| {
            claim.line.as_ref().is_some_and(|(thread, _)| *thread == session.thread)
        });
        let erased: BTreeSet<_> = claims.filter_map(|claim| claim.line_number).collect();
        let forgotten =
            last - lines + (last + 1..).take_while(|number| erased.contains(number)).count() as u64;
        Ok(Restored {
            thread: session.thread.clone(),
            stream: stream.clone(),
            lines,
            forgotten,
            paths: Vec::new(),
            cwd: None,
            resume: None,
        })
    }

    fn write_file(&self, session: &Session, stream: &StreamId, path: &Path) -> Result<Restored> {
        if path.symlink_metadata().is_ok() {
            return Err(in_the_way(path));
        }
        let mut draft = Draft::of(path)?;
        let restored = self.write(session, stream, &mut draft)?;
        draft.create().map(|()| Restored { paths: vec![path.display().to_string()], ..restored })
    }

    fn put_back(
        &self,
        session: &Session,
        stream: &StreamId,
        folder: Option<&Path>,
    ) -> Result<Restored> {
        let (mut begun, mut recorded) = (None, None);
        self.each_turn(stream, |turn| {
            begun.get_or_insert_with(|| turn.ts().to_owned());
            recorded = Content::of(turn.json()).working_folder().map(str::to_owned);
            Ok(recorded.is_none())
        })?;
        let given = folder.map(|folder| {
            crate::fs::real_path(&self.record.settings.environment.resolve(folder.to_owned()))
        });
        let Some(cwd) = given.as_ref().map(|folder| folder.display().to_string()).or(recorded)
        else {
            bail!(Missing, "{} records no working folder: give one with --cwd", session.thread);
        };
        let (root, begun) = (self.harness_root(session)?, begun.unwrap_or_default());
        let path_of = |session: &Session| {
            // The id comes from the record, which may have been synced from anywhere.
            let path = PathBuf::from(session.harness.place(&session.id, &begun, &cwd).path);
            if session.id.contains('/')
                || !path.components().all(|part| matches!(part, Component::Normal(_)))
            {
                bail!(InvalidName, "{} cannot be a file's name; use --output", session.thread);
            }
            Ok(root.join(path))
        };
        if given.is_none() {
            self.check_harness_lacks(session)?;
        }
        let mut restored = self.write_file(session, stream, &path_of(session)?)?;
        for (subagent, stream) in self.subagents(session)? {
            match self.write_file(&subagent, &stream, &path_of(&subagent)?) {
                Ok(child) => {
                    restored.forgotten += child.forgotten;
                    restored.paths.extend(child.paths);
                }
                Err(error) if error.code() == Code::AlreadyExists => {}
                Err(error) => return Err(error),
            }
        }
        let resume = Some(session.harness.place(&session.id, &begun, &cwd).resume);
        Ok(Restored { cwd: Some(cwd), resume, ..restored })
    }

    fn harness_root(&self, session: &Session) -> Result<PathBuf> {
        for root in
            session.harness.roots().iter().filter(|root| !matches!(root, Root::EachInHome { .. }))
        {
            if let Some(folder) = self.record.settings.environment.folders_of(*root)?.pop() {
                return Ok(folder);
            }
        }
        bail!(InvalidConfig, "{} has no folder for sessions here", session.harness.program())
    }

    /// A harness may have the session under another name than the one we would give it.
    fn check_harness_lacks(&self, session: &Session) -> Result<()> {
        let root = crate::TranscriptRoot {
            source: session.harness.source().to_owned(),
            path: self.harness_root(session)?,
        };
        let found =
            discover(&self.record.settings.environment, &[root], &Ignore::new(Vec::new(), "")?)?;
        found
            .files
            .iter()
            .find(|file| file.id == session.id)
            .map_or(Ok(()), |file| Err(in_the_way(&file.path)))
    }

    fn subagents(&self, parent: &Session) -> Result<Vec<(Session, StreamId)>> {
        let mut threads = BTreeSet::new();
        for owner in self.catalog.owners() {
            // An id that needs another spelling keeps only its start.
            let start: String = parent.stream_source.chars().take(32).collect();
            for stream in self.catalog.starting_with(&format!("{owner}~{start}")) {
                let session = crate::snapshot::streams::session_of(&self.record, stream)?;
                threads.extend(
                    session
                        .filter(|child| child.harness.parent(&child.id) == Some(&parent.id))
                        .map(|child| child.thread),
                );
            }
        }
        threads.iter().map(|thread| self.choose(thread, None)).collect()
    }
}

fn in_the_way(path: &Path) -> turnrecord_core::Error {
    error!(AlreadyExists, "{} already exists, and restore never overwrites", path.display())
}
