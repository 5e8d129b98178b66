//! The flags of `capture`, and the mode that they choose.

use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use turnrecord::compat::oats_home::HomeRoots;
use turnrecord::compat::oats_recovery::source_names;

const FOR_OATS: &str = "For oats";
/// These modes each have their own idea of which files they are about.
const WITH_OWN_FILES: [&str; 4] = ["file", "health", "reset_cursors", "retry_set_aside"];
/// `--home` is a mode of its own, but it also says whose a `--file` is.
const WITHOUT_HOME: [&str; 8] = [
    "watch",
    "status",
    "install_hint",
    "hook",
    "supervised",
    "health",
    "reset_cursors",
    "retry_set_aside",
];

#[derive(clap::Args)]
pub struct Capture {
    /// Leave aw logs out
    #[arg(long, conflicts_with = "aw_only", conflicts_with_all = WITH_OWN_FILES)]
    pub sessions_only: bool,
    /// Leave transcripts out
    #[arg(long, conflicts_with = "home", conflicts_with_all = WITH_OWN_FILES)]
    pub aw_only: bool,
    /// Leave indexing to the next search
    #[arg(long)]
    pub no_index: bool,
    /// Print only failures
    #[arg(long)]
    pub quiet: bool,
    /// With --supervised, a file that has changed
    #[arg(long, hide = true)]
    pub changed: Vec<PathBuf>,
    #[command(flatten)]
    modes: ModeFlags,
    /// Capture only the sessions that worked in DIR, and report on them as JSON
    #[arg(long, value_name = "DIR", conflicts_with_all = WITHOUT_HOME, help_heading = FOR_OATS)]
    home: Option<PathBuf>,
    /// With --home, look in the usual places rather than where oats' receipts say
    #[arg(long, conflicts_with = "file", help_heading = FOR_OATS)]
    current_roots: bool,
    /// With --file, the harness that wrote it: cc, pi or codex
    #[arg(long, help_heading = FOR_OATS)]
    format: Option<String>,
    /// With --reset-cursors, reset only this source's
    #[arg(long, value_parser = PossibleValuesParser::new(source_names()), help_heading = FOR_OATS)]
    source: Option<String>,
}

/// At most one of these is given. Only [`Capture::mode`] reads them.
#[derive(clap::Args)]
#[group(multiple = false)]
struct ModeFlags {
    /// Pass now, after each change, and every 15 minutes
    #[arg(long)]
    watch: bool,
    /// Show the record's streams and the last passes
    #[arg(long)]
    status: bool,
    /// Print the hook for Claude Code's settings.json
    #[arg(long)]
    install_hint: bool,
    /// For hooks: if a pass is running, ask it for one more and return
    #[arg(long)]
    hook: bool,
    /// Run as the watcher's child: stop cleanly when standard input closes
    #[arg(long, hide = true)]
    supervised: bool,
    /// Capture one transcript, wherever it lies; needs --format, --home and an owner
    #[arg(long, value_name = "PATH", help_heading = FOR_OATS)]
    file: Option<PathBuf>,
    /// Say what could not be captured, and write nothing
    #[arg(long, help_heading = FOR_OATS)]
    health: bool,
    /// Make the next pass compare each file with the record in full
    #[arg(long, help_heading = FOR_OATS)]
    reset_cursors: bool,
    /// Run a pass, which tries again the files that failed
    #[arg(long, help_heading = FOR_OATS)]
    retry_set_aside: bool,
}

/// What `capture` was asked to do.
#[derive(Clone, Copy)]
pub enum CaptureMode<'a> {
    Pass,
    SupervisedPass,
    Hook,
    Watch,
    Status,
    InstallHint,
    Home { home: &'a Path, roots: HomeRoots },
    File { path: &'a Path, format: Option<&'a str>, home: Option<&'a Path> },
    Health,
    ResetCursors { source: Option<&'a str> },
    RetrySetAside,
}

impl Capture {
    /// The mode, or else what is wrong with the flags.
    pub fn mode(&self) -> Result<CaptureMode<'_>, &'static str> {
        let (home, format) = (self.home.as_deref(), self.format.as_deref());
        let source = self.source.as_deref();
        let roots = if self.current_roots { HomeRoots::Current } else { HomeRoots::Launched };
        let mode = match &self.modes {
            ModeFlags { watch: true, .. } => CaptureMode::Watch,
            ModeFlags { status: true, .. } => CaptureMode::Status,
            ModeFlags { install_hint: true, .. } => CaptureMode::InstallHint,
            ModeFlags { hook: true, .. } => CaptureMode::Hook,
            ModeFlags { supervised: true, .. } => CaptureMode::SupervisedPass,
            ModeFlags { file: Some(path), .. } => CaptureMode::File { path, format, home },
            ModeFlags { health: true, .. } => CaptureMode::Health,
            ModeFlags { reset_cursors: true, .. } => CaptureMode::ResetCursors { source },
            ModeFlags { retry_set_aside: true, .. } => CaptureMode::RetrySetAside,
            _ => home.map_or(CaptureMode::Pass, |home| CaptureMode::Home { home, roots }),
        };
        // clap's `requires` lets a flag through if what it requires conflicts with another one.
        if format.is_some() && !matches!(mode, CaptureMode::File { .. }) {
            return Err("--format needs --file");
        }
        if source.is_some() && !matches!(mode, CaptureMode::ResetCursors { .. }) {
            return Err("--source needs --reset-cursors");
        }
        if self.current_roots && !matches!(mode, CaptureMode::Home { .. }) {
            return Err("--current-roots needs --home");
        }
        Ok(mode)
    }
}
