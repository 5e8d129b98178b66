//! The arguments of `sessions` and `stats`.

use std::path::PathBuf;

use clap::ValueEnum;

#[derive(clap::Args)]
pub struct Filters {
    /// An age (90m, 7d, 2w), a date or a time
    #[arg(long, value_name = "WHEN")]
    pub since: Option<String>,
    /// Likewise
    #[arg(long, value_name = "WHEN")]
    pub before: Option<String>,
    /// Only these harnesses, such as cc, codex or pi
    #[arg(long, value_name = "S,...")]
    pub source: Vec<String>,
    /// Only sessions that worked in DIR or below it
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(after_help = "\
Times are those of a session's last line.

Examples:
  turn-record sessions --since 7d --cwd .
  turn-record sessions --source codex,pi --before 2026-06-01")]
pub struct Sessions {
    #[command(flatten)]
    pub filters: Filters,
    /// At most N sessions
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Grouping {
    Day,
    Project,
    Model,
    Source,
}

#[derive(clap::Args)]
#[command(after_help = "\
Each request counts once, however often a harness reports it or a fork copies
it. Input leaves out cached tokens. The bars compare output.

Examples:
  turn-record stats --since 30d
  turn-record stats --by model --thread 0708a5fa")]
pub struct Stats {
    /// What each row stands for
    #[arg(long, default_value = "day")]
    pub by: Grouping,
    /// Only this session, with its subagents; a unique prefix will do
    #[arg(long, value_name = "T")]
    pub thread: Option<String>,
    #[command(flatten)]
    pub filters: Filters,
}
