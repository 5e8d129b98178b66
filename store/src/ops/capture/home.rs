//! `capture --home`: the sessions that worked in one folder, as oats asks for them.

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use turnrecord_core::trust::tombstone::Tombstones;
use turnrecord_core::turn::journal::Lines as _;
use turnrecord_core::turn::line::RawLine;
use turnrecord_core::{Digest, Result, StreamId, Turn, TurnId, bail, error, harness};

use super::{CaptureOptions, Transcript, TranscriptFile, TranscriptRoot};
use crate::Progress;
use crate::derived::cursors::Cursors;
use crate::fs::{At as _, files_in, folder_of, real_path};
use crate::store::Store;

/// The first that applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum HomeStatus {
    #[default]
    Failed,
    Held,
    Incomplete,
    Complete,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct HomeCapture {
    pub home: String,
    pub owner: Option<String>,
    pub appended: u64,
    pub held: usize,
    pub incomplete: usize,
    pub failed: usize,
    pub ignored: u64,
    pub status: HomeStatus,
    pub complete: bool,
    pub unattributed: Vec<Unattributed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub sessions: Vec<HomeSession>,
}

/// A transcript that records no working folder.
#[derive(Clone, Debug, Serialize)]
pub struct Unattributed {
    pub source: &'static str,
    pub path: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HomeSession {
    pub thread: String,
    pub source: &'static str,
    pub session_id: String,
    pub path: String,
    pub cwd: String,
    pub stream: StreamId,
    #[serde(flatten)]
    pub span: Span,
}

/// The visible turns of a stream.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    pub turns: u64,
    pub first_turn_id: TurnId,
    pub last_turn_id: TurnId,
    pub last_ts: String,
}

/// Captures the sessions whose first recorded working folder is `home` or below it. They are
/// looked for where oats' launch receipts say, or with `current_roots` in the usual places.
pub fn capture_home(
    store: &Store,
    home: &Path,
    current_roots: bool,
    no_index: bool,
    progress: &Progress,
) -> HomeCapture {
    let home = real_path(&store.settings.environment.resolve(home.to_owned()));
    let owner = store.settings.owner().ok().map(|owner| owner.to_string());
    let mut report =
        HomeCapture { home: home.display().to_string(), owner, ..HomeCapture::default() };
    let outcome = (!current_roots).then(|| launch_roots(&home)).transpose().and_then(|roots| {
        let options =
            CaptureOptions { sessions_only: true, no_index, roots, ..CaptureOptions::default() };
        crate::ops::capture::queue::run_queued(&store, progress, || {
            crate::ops::capture::home::home_pass(&store, &home, &options, &mut report, progress)
        })
    });
    if let Err(error) = outcome {
        report.failed += 1;
        report.error = Some(error.to_string());
    }
    report.status = match (report.failed, report.held, report.incomplete) {
        (1.., _, _) => HomeStatus::Failed,
        (_, 1.., _) => HomeStatus::Held,
        (_, _, 1..) => HomeStatus::Incomplete,
        _ => HomeStatus::Complete,
    };
    report.complete = report.status == HomeStatus::Complete;
    report
}

fn home_pass(
    store: &Store,
    home: &Path,
    options: &CaptureOptions,
    report: &mut HomeCapture,
    progress: &Progress,
) -> Result<()> {
    let mut chosen = Vec::new();
    let mut is_in_home = |file: &TranscriptFile| match working_folder(file, progress)? {
        Some(folder)
            if Path::new(&folder).is_absolute() && real_path(folder.as_ref()).starts_with(home) =>
        {
            chosen.push((file.session(), file.path.clone(), folder));
            Ok(true)
        }
        Some(_) => Ok(false),
        None => {
            report.unattributed.push(Unattributed {
                source: file.harness.source(),
                path: file.path.display().to_string(),
            });
            Ok(false)
        }
    };
    let captured = crate::ops::capture::pass(&store, options, &mut is_in_home, progress)?;
    (report.appended, report.ignored) = (captured.appended, captured.ignored);
    (report.held, report.incomplete, report.failed) =
        (captured.held.len(), captured.incomplete.len(), captured.failed.len());
    report.error = captured
        .failed
        .iter()
        .map(|problem| problem.message.clone())
        .reduce(|all, next| all + "\n" + &next);

    let (cursors, tombstones) = (
        Cursors::load(&store.derived, &captured.owner),
        crate::snapshot::streams::tombstones(&store, progress)?,
    );
    for (session, path, cwd) in chosen {
        let Some((stream, _)) =
            cursors.transcripts.get(&*path.to_string_lossy()).and_then(|cursor| cursor.stream())
        else {
            continue;
        };
        if let Some(span) = crate::ops::capture::home::visible_span(&store, stream, &tombstones)? {
            report.sessions.push(HomeSession {
                source: session.harness.source(),
                thread: session.thread,
                session_id: session.id,
                path: path.display().to_string(),
                cwd,
                stream: stream.clone(),
                span,
            });
        }
    }
    Ok(())
}

fn visible_span(store: &Store, stream: &StreamId, tombstones: &Tombstones) -> Result<Option<Span>> {
    let mut span = None::<Span>;
    for line in store.storage.read_generation(stream)? {
        if let Some(turn) =
            Turn::parse(line?.as_bytes()).ok().filter(|turn| !tombstones.hides(turn))
        {
            let (turns, first_turn_id) =
                span.map_or((0, turn.id()), |span| (span.turns, span.first_turn_id));
            span = Some(Span {
                turns: turns + 1,
                first_turn_id,
                last_turn_id: turn.id(),
                last_ts: turn.ts().to_owned(),
            });
        }
    }
    Ok(span)
}

fn working_folder(file: &TranscriptFile, progress: &Progress) -> Result<Option<String>> {
    let mut transcript = Transcript::open(file, progress)?;
    while let Some(line) = transcript.next_line()? {
        let line = RawLine::new(line);
        if let Some(folder) = harness::records(line.text())
            .iter()
            .find_map(|record| file.harness.working_folder(record))
        {
            return Ok(Some(folder.to_owned()));
        }
    }
    Ok(None)
}

/// Where each launch in `home` wrote. Any doubt is an error: the report may certify completeness.
fn launch_roots(home: &Path) -> Result<Vec<TranscriptRoot>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct History {
        complete_history: bool,
    }
    #[derive(Deserialize)]
    struct Receipt {
        runtime: String,
        state: String,
        #[serde(default)]
        locations: Vec<PathBuf>,
    }
    let folder = folder_of(home)
        .join(".oats-native-record")
        .join(Digest::of(home.as_os_str().as_encoded_bytes()).to_string());
    let history = folder.join("history.json");
    let remedy = "--current-roots looks in the usual places instead";
    if !read_json::<History>(&history)
        .map_err(|cause| error!(InvalidConfig, "{cause}; {remedy}"))?
        .complete_history
    {
        bail!(InvalidConfig, "{}: the launch history is not complete; {remedy}", history.display());
    }
    let mut roots = Vec::new();
    for path in files_in(&folder)?
        .iter()
        .filter(|path| **path != history && path.extension().is_some_and(|end| end == "json"))
    {
        let receipt: Receipt = read_json(path)?;
        if receipt.state != "started" || receipt.locations.is_empty() {
            bail!(InvalidConfig, "{}: the launch has not recorded where it writes", path.display());
        }
        for location in receipt.locations {
            fs::metadata(&location).at(&location)?;
            roots.push(TranscriptRoot { source: receipt.runtime.clone(), path: location });
        }
    }
    Ok(roots)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).at(path)?)
        .map_err(|cause| error!(InvalidConfig, "{}: {cause}", path.display()))
}
