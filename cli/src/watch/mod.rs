//! `capture --watch`: decides when to run a pass, when to seal, and when to sync.
//!
//! Each pass is a child process. The watcher stays small however large the pass was, and
//! outlives whatever goes wrong in one.

mod changes;
mod keyed_files;
mod open_files;
mod remotes;

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt as _;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher as _};
use signal_hook::consts::{SIGINT, SIGTERM};
use turnrecord_core::{Result, catch_panic};
use turnrecord_store::{At as _, TranscriptRoots, real_path};

use self::changes::Changes;
use self::keyed_files::KeyedFiles;
use self::open_files::OpenFiles;
use crate::console::warn;
use crate::{Context, Exit, args};

/// A pass runs once changes have paused for this long,
const DEBOUNCE: Duration = Duration::from_secs(2);
/// or this long after the first of them,
const LONGEST_DEBOUNCE: Duration = Duration::from_secs(8);
/// or this long after a pass that failed, and twice that after the next,
const RETRY: Duration = Duration::from_secs(30);
/// and in any case this often.
const RECONCILE: Duration = Duration::from_secs(15 * 60);
/// How often what has been captured is sealed. The first time is after the first pass.
const SEAL_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);
/// How often to look for a stop signal, for new roots, and at files that are kept open.
const TICK: Duration = Duration::from_secs(1);

/// What the watching thread has to tell the main one. Telling never waits: the main thread may be
/// running a pass, or waiting for the watching thread itself while it adds a folder.
#[derive(Clone)]
struct Inbox {
    /// Holds one wake-up at most, so that changes during a long pass cost no memory.
    wake: mpsc::SyncSender<()>,
    changes: Changes,
    /// Why some changes will go unreported, as when inotify's watches have run out.
    failure: Arc<OnceLock<notify::Error>>,
    /// The record's caches, as named and as they really are. They may lie in a watched folder.
    caches: [PathBuf; 2],
}

impl Inbox {
    fn new(caches: &Path) -> (Self, mpsc::Receiver<()>) {
        let (wake, wakes) = mpsc::sync_channel(1);
        let caches = [caches.to_owned(), real_path(caches)];
        (Self { wake, changes: Changes::default(), failure: Arc::default(), caches }, wakes)
    }

    fn is_in_caches(&self, event: &Event) -> bool {
        let is_inside = |path: &PathBuf| self.caches.iter().any(|folder| path.starts_with(folder));
        !event.paths.is_empty() && event.paths.iter().all(is_inside)
    }

    fn post(&self, event: notify::Result<Event>) {
        match event {
            // Our own passes open and read the files.
            Ok(event) if event.kind.is_access() => return,
            // Even a pass with nothing new writes there, and each would start the next.
            Ok(event) if self.is_in_caches(&event) => return,
            Ok(event) if event.need_rescan() || event.paths.is_empty() => {
                self.changes.add_unknown()
            }
            Ok(event) => self.changes.add(event.paths),
            Err(cause) => {
                self.changes.add_unknown();
                let _ = self.failure.set(cause);
            }
        }
        let _ = self.wake.try_send(());
    }
}

/// When the next pass is due.
struct Schedule {
    due: Instant,
    first_change: Option<Instant>,
}

impl Schedule {
    fn changed(&mut self, now: Instant) {
        let first = *self.first_change.get_or_insert(now);
        self.due = (now + DEBOUNCE).min(first + LONGEST_DEBOUNCE);
    }
}

struct Watch {
    watcher: Option<RecommendedWatcher>,
    /// Each watched folder with its inode, since one that is replaced must be watched again.
    watched: HashMap<PathBuf, u64>,
    is_blind: bool,
}

impl Watch {
    fn new(inbox: Inbox) -> Self {
        let report = move |event| inbox.post(event);
        let mut watch = Self { watcher: None, watched: HashMap::new(), is_blind: false };
        watch.watcher =
            notify::recommended_watcher(report).inspect_err(|cause| watch.go_blind(cause)).ok();
        watch
    }

    fn go_blind(&mut self, cause: &notify::Error) {
        if !std::mem::replace(&mut self.is_blind, true) {
            warn(format_args!(
                "cannot watch for changes ({cause}); looking every {} s instead",
                DEBOUNCE.as_secs()
            ));
        }
    }

    /// Watches those of `folders` that have appeared. Returns whether there were any.
    fn follow(&mut self, folders: Vec<PathBuf>) -> bool {
        let present: HashMap<_, _> = folders
            .into_iter()
            .filter_map(|folder| Some((folder.clone(), folder.metadata().ok()?.ino())))
            .collect();
        let known = std::mem::replace(&mut self.watched, present.clone());
        let appeared: Vec<_> =
            present.iter().filter(|(folder, inode)| known.get(*folder) != Some(inode)).collect();
        for (folder, _) in &appeared {
            if let Some(Err(cause)) =
                self.watcher.as_mut().map(|watcher| watcher.watch(folder, RecursiveMode::Recursive))
            {
                self.go_blind(&cause);
            }
        }
        !appeared.is_empty()
    }
}

/// Where a pass looks. When that changes, as when a folder is registered, a pass is due.
#[derive(PartialEq)]
struct Places {
    transcripts: TranscriptRoots,
    logs: Option<PathBuf>,
    /// The length and time of each list of titles. Those lie outside the folders that are watched.
    titles: Vec<(u64, Option<SystemTime>)>,
}

impl Places {
    /// What cannot be told is left out here. The pass reports it.
    fn of(args: &args::Capture, context: &Context) -> Self {
        let settings = context.record.settings();
        let transcripts = settings.transcript_roots().ok().filter(|_| !args.aw_only);
        let logs = settings.environment().comm_log_folder().ok().filter(|_| !args.sessions_only);
        let transcripts = transcripts.unwrap_or_default();
        let lists = transcripts.roots.iter().filter_map(|root| root.titles_file()?.metadata().ok());
        let titles = lists.map(|list| (list.len(), list.modified().ok())).collect();
        Self { transcripts, logs, titles }
    }

    fn folders(&self) -> Vec<PathBuf> {
        let roots = self.transcripts.roots.iter().filter(|it| !it.is_keyed()).map(|it| &it.path);
        roots.chain(&self.logs).cloned().collect()
    }
}

pub fn run(args: &args::Capture, context: &Context) -> Result<Exit> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT] {
        signal_hook::flag::register(signal, stop.clone()).at(Path::new("signal handler"))?;
    }
    let (launcher, quiet, passed) =
        (context.launcher(), args.quiet || context.json, AtomicBool::new(false));
    let seal = own_command("seal", context)?;
    thread::scope(|scope| {
        let syncing = scope.spawn(|| remotes::follow(launcher, quiet, &passed, &stop));
        // Should the passes end in a panic, the other thread must still stop.
        let outcome = catch_panic(|| {
            run_passes(args, context, seal, &stop, || {
                passed.store(true, Ordering::Relaxed);
                syncing.thread().unpark();
            });
            Ok(Exit::Success)
        });
        stop.store(true, Ordering::Relaxed);
        syncing.thread().unpark();
        outcome
    })
}

fn run_passes(
    args: &args::Capture,
    context: &Context,
    mut seal: Command,
    stop: &AtomicBool,
    after_pass: impl Fn(),
) {
    seal.stdout(Stdio::null());
    // By the wall clock, which goes on while a laptop sleeps.
    let mut sealed_at = SystemTime::UNIX_EPOCH;
    let (inbox, wakes) = Inbox::new(&context.record.layout().index_folder());
    let mut watch = Watch::new(inbox.clone());
    let mut places = Places::of(args, context);
    watch.follow(places.folders());
    let (mut schedule, mut looked) =
        (Schedule { due: Instant::now(), first_change: None }, Instant::now());
    let mut retry = RETRY;
    let (mut open_files, mut passed_at) = (OpenFiles::default(), SystemTime::now());
    let (environment, mut keyed_files) =
        (context.record.settings().environment(), KeyedFiles::default());
    while !stop.load(Ordering::Relaxed) {
        if Instant::now() >= schedule.due {
            keyed_files.look(environment, &places.transcripts.roots);
            let mut changed = inbox.changes.take();
            if watch.is_blind {
                changed.clear();
            }
            if changed.is_empty() {
                open_files = OpenFiles::under(&places.transcripts.roots, environment);
            } else {
                changed.extend(open_files.changed());
            }
            passed_at = SystemTime::now();
            let outcome =
                pass_command(args, &changed, context).and_then(|mut it| run_pass(&mut it, stop));
            let succeeded = outcome.inspect_err(|error| warn(error)).unwrap_or(false);
            if !succeeded {
                inbox.changes.add_unknown();
            }
            if !stop.load(Ordering::Relaxed)
                && !sealed_at.elapsed().is_ok_and(|since| since < SEAL_INTERVAL)
            {
                sealed_at = SystemTime::now();
                let _ = run_pass(&mut seal, stop).inspect_err(|error| warn(error));
            }
            after_pass();
            let pause = match (watch.is_blind, succeeded) {
                (true, _) => DEBOUNCE,
                (_, true) => RECONCILE,
                (_, false) => retry,
            };
            retry = if succeeded { RETRY } else { RECONCILE.min(retry * 2) };
            schedule = Schedule { due: Instant::now() + pause, first_change: None };
            continue;
        }
        let pause = schedule.due.saturating_duration_since(Instant::now()).min(TICK);
        let mut changed = wakes.recv_timeout(pause).is_ok();
        if let Some(cause) = inbox.failure.get() {
            watch.go_blind(cause);
        }
        if looked.elapsed() >= TICK {
            let earlier = std::mem::replace(&mut places, Places::of(args, context));
            let has_new_folders = watch.follow(places.folders());
            let has_changed_keyed =
                keyed_files.have_changed(environment, &places.transcripts.roots);
            if places != earlier || has_new_folders || has_changed_keyed {
                inbox.changes.add_unknown();
                changed = true;
            }
            let still_open = open_files.changed();
            changed |= !still_open.is_empty();
            inbox.changes.add(still_open);
            // The schedule's clock stands still while a laptop sleeps.
            if passed_at.elapsed().is_ok_and(|since| since > RECONCILE * 2) {
                schedule.due = Instant::now();
            }
            looked = Instant::now();
        }
        if changed {
            schedule.changed(Instant::now());
        }
    }
}

/// This program, as it runs the subcommand `name` on the same record.
fn own_command(name: &str, context: &Context) -> Result<Command> {
    let mut command = context.launcher().command(name)?;
    // In a group of its own, so that Ctrl-C reaches it only as a request to stop.
    command.process_group(0);
    Ok(command)
}

fn pass_command(
    args: &args::Capture,
    changed: &BTreeSet<PathBuf>,
    context: &Context,
) -> Result<Command> {
    let mut command = own_command("capture", context)?;
    command.arg("--supervised");
    for path in changed {
        command.arg("--changed").arg(path);
    }
    let flags = [
        (args.sessions_only, "--sessions-only"),
        (args.aw_only, "--aw-only"),
        (args.no_index, "--no-index"),
        (args.quiet, "--quiet"),
        (context.json, "--json"),
    ];
    command.args(flags.into_iter().filter_map(|(given, flag)| given.then_some(flag)));
    Ok(command)
}

fn run_pass(command: &mut Command, stop: &AtomicBool) -> Result<bool> {
    let program = PathBuf::from(command.get_program());
    let mut child = command.spawn().at(&program)?;
    loop {
        if let Some(status) = child.try_wait().at(&program)? {
            return Ok(status.success());
        }
        if stop.load(Ordering::Relaxed) {
            child.stdin = None;
        }
        thread::sleep(Duration::from_millis(10));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_failures_are_posted_while_nobody_listens() {
        let (inbox, wakes) = Inbox::new(Path::new("/record/index"));
        inbox.post(Ok(Event::default()));
        for cause in ["first", "second", "third"] {
            inbox.post(Err(notify::Error::generic(cause)));
        }
        assert_eq!(inbox.failure.get().unwrap().to_string(), "first");
        assert_eq!(wakes.try_iter().count(), 1);
    }

    #[test]
    fn constant_changes_do_not_put_a_pass_off_for_ever() {
        let start = Instant::now();
        let mut schedule = Schedule { due: start + RECONCILE, first_change: None };
        schedule.changed(start);
        assert_eq!(schedule.due, start + DEBOUNCE);
        (1..60).for_each(|second| schedule.changed(start + Duration::from_secs(second)));
        assert_eq!(schedule.due, start + LONGEST_DEBOUNCE);
    }
}
