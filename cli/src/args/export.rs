//! The arguments of `export`.

use std::path::PathBuf;

use clap::ValueEnum;
use turnrecord_core::{Result, error};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  turn-record export 0708a5fa --output session.html
  turn-record export 0708a5fa --format md --role user,assistant
  turn-record export --all --format jsonl > events.jsonl
  turn-record export 0708a5fa --format bundle --output session.bundle")]
pub struct Export {
    /// The thread, or a unique prefix of it or of a session's id
    #[arg(required_unless_present = "all")]
    pub thread: Option<String>,
    /// As jsonl, every conversation that no ignore rule covers
    #[arg(long, conflicts_with_all = ["thread", "stream"])]
    pub all: bool,
    /// What to write [default: by the extension of --output]
    #[arg(long, required_unless_present = "output")]
    format: Option<ExportFormat>,
    /// Write FILE, which must not exist, and not standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Only these roles, as `show` names them
    #[arg(long, value_name = "R,...")]
    pub role: Vec<String>,
    /// Take this version of the session, and not the current one
    #[arg(long, value_name = "STREAM")]
    pub stream: Option<String>,
    /// Export credentials too; without it they are masked, and a bundle is refused
    #[arg(long)]
    pub reveal: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ExportFormat {
    /// One page that needs no network
    #[value(alias = "htm")]
    Html,
    /// Markdown
    #[value(alias = "markdown")]
    Md,
    /// JSON Lines, one event a row
    #[value(alias = "ndjson")]
    Jsonl,
    /// Every line, with the seal that proves the session whole
    Bundle,
}

impl Export {
    /// The format that was named, or else the one that the output's extension names.
    pub fn format(&self) -> Result<ExportFormat> {
        let by_extension =
            || ExportFormat::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        self.format.or_else(by_extension).ok_or_else(|| {
            error!(
                InvalidArgument,
                "the name of --output gives no format; add --format html, md, jsonl or bundle"
            )
        })
    }
}
