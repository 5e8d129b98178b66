//! The arguments of `restore`.

use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  turn-record restore cc:session:0708a5fa > transcript.jsonl
  turn-record restore 0708a5fa --to-harness")]
pub struct Restore {
    /// The session's thread, or a unique prefix of it or of its id
    pub thread: String,
    /// Write FILE, which must not exist
    #[arg(long, value_name = "FILE", conflicts_with = "to_harness")]
    pub output: Option<PathBuf>,
    /// Put it back, with its subagents, where its harness looks for it
    #[arg(long)]
    pub to_harness: bool,
    /// With --to-harness, the folder to resume in
    #[arg(long, value_name = "DIR", requires = "to_harness")]
    pub cwd: Option<PathBuf>,
    /// Take this version in place of the current one
    #[arg(long, value_name = "S")]
    pub stream: Option<String>,
}
