//! The arguments of `find` and `recall`.

use std::path::PathBuf;

use clap::{ArgGroup, ValueEnum};

#[derive(clap::Args)]
pub struct SearchFilters {
    /// session, mail, chat or note
    #[arg(long, value_name = "K")]
    pub kind: Option<String>,
    /// The speaker; for a session, the machine that captured it
    #[arg(long, value_name = "F")]
    pub from: Option<String>,
    /// Someone whom a message is addressed to
    #[arg(long, value_name = "T")]
    pub to: Option<String>,
    /// Any of user, assistant, thinking, tool_use, tool_result, system, attachment, instructions,
    /// mail, chat, note
    #[arg(long, value_name = "R,...")]
    pub role: Vec<String>,
    /// Harnesses, such as cc, codex or gemini; or aweb-mail, aweb-chat, aw-log, c2c
    #[arg(long, value_name = "S,...")]
    pub source: Vec<String>,
    /// An age (90m, 7d, 2w), a date (2026-06), a time, or "last month"
    #[arg(long, value_name = "WHEN")]
    pub since: Option<String>,
    /// Likewise
    #[arg(long, value_name = "WHEN")]
    pub before: Option<String>,
    /// Only sessions that worked in DIR or below it, or in a project so named
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// By time, the newest come first [default: relevance]
    #[arg(long)]
    pub sort: Option<Sort>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Sort {
    Relevance,
    Time,
}

#[derive(clap::Args)]
#[command(group = ArgGroup::new("subject").args(["query", "thread", "show", "reindex"]).multiple(true).required(true))]
#[command(mut_group("SearchFilters", |filters| filters.requires("query")))]
#[command(group = ArgGroup::new("window").multiple(true).requires("thread").conflicts_with("query"))]
pub struct Recall {
    /// What to search for
    pub query: Vec<String>,
    /// Search only this thread or, with no query, read it; a unique prefix will do
    #[arg(long, value_name = "T")]
    pub thread: Option<String>,
    #[command(flatten)]
    pub filters: SearchFilters,
    /// At most N hits [default: 20] or turns of a thread [default: all]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Also show N turns of the conversation before and after
    #[arg(long, value_name = "N")]
    pub context: Option<usize>,
    /// Do not fold long tool output on a terminal
    #[arg(long)]
    pub full: bool,
    /// Start after this turn of the thread
    #[arg(long, value_name = "ID", group = "window")]
    pub after: Option<String>,
    /// Stop with this turn of the thread
    #[arg(long, value_name = "ID", group = "window")]
    pub until: Option<String>,
    /// Search or read only this stream: for a session, one version
    #[arg(long, value_name = "S", conflicts_with_all = ["show", "reindex"])]
    pub stream: Option<String>,
    /// With --json, give each turn's size in place of its text
    #[arg(long, group = "window")]
    pub ids_only: bool,
    /// Print one turn; a unique prefix will do
    #[arg(long, value_name = "ID", conflicts_with_all = ["query", "thread", "reindex"])]
    pub show: Option<String>,
    /// Build the index anew, and print its counts
    #[arg(long, conflicts_with_all = ["query", "thread"])]
    pub reindex: bool,
}

impl SearchFilters {
    pub fn sort(&self) -> turnrecord_store::Sort {
        match self.sort {
            Some(Sort::Time) => turnrecord_store::Sort::Time,
            Some(Sort::Relevance) | None => turnrecord_store::Sort::Relevance,
        }
    }
}

#[derive(clap::Args)]
#[command(after_help = r#"Any of the words may match, in any form and despite a slip. Quotes and
operators are strict. With filters alone, it lists the newest first.

Examples:
  turn-record find why did we pin the tokenizer
  turn-record find '"rate limit"' retries --cwd shop --since 'last month'
  turn-record find --file src/cart.ts"#)]
pub struct Find {
    /// A question, some words, or a session's id
    pub question: Vec<String>,
    #[command(flatten)]
    pub filters: SearchFilters,
    /// Only sessions whose tools changed this file; its last names will do
    #[arg(long, value_name = "PATH")]
    pub file: Option<PathBuf>,
    /// Only this thread, with its subagents; a unique prefix will do
    #[arg(long, value_name = "T")]
    pub thread: Option<String>,
    /// Leave out this thread; may be repeated
    #[arg(long, value_name = "T")]
    pub exclude: Vec<String>,
    /// Only this stream: for a session, one version
    #[arg(long, value_name = "S")]
    pub stream: Option<String>,
    /// At most N sessions [default: 10]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Show credentials as they are
    #[arg(long)]
    pub reveal: bool,
}
