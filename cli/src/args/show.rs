//! The arguments of `show`.

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  turn-record show 0708a5fa                   prompts, replies, a line a call
  turn-record show 0708a5fa --last 4 --tools  its end, with output and diffs
  turn-record show --around t1:3fa1           what surrounds a hit of recall
  turn-record show 0708a5fa --budget 2000     a handoff for another agent")]
pub struct Show {
    /// The thread, or a unique prefix of it or of a session's id
    #[arg(required_unless_present = "around")]
    pub thread: Option<String>,
    /// Add each tool call's arguments, diffs and output
    #[arg(long)]
    pub tools: bool,
    /// Only these: user, assistant, thinking, tool_use, tool_result, system, attachment, injected,
    /// instructions, usage
    #[arg(long, value_name = "R,...")]
    pub role: Vec<String>,
    /// Only the last N prompts and replies, with the calls among them
    #[arg(long, value_name = "N", conflicts_with = "around", value_parser = clap::value_parser!(u32).range(1..))]
    pub last: Option<u32>,
    /// Only this turn and its neighbours; a unique prefix will do
    #[arg(long, value_name = "ID")]
    pub around: Option<String>,
    /// With --around, how many entries to show on either side [default: 5]
    #[arg(long, value_name = "N", requires = "around")]
    pub context: Option<usize>,
    /// A handoff of at most TOKENS: the goal, corrections, files changed and the last state
    #[arg(long, value_name = "TOKENS", conflicts_with_all = ["tools", "role", "last", "around"])]
    pub budget: Option<usize>,
    /// Take this version of the session, and not the current one
    #[arg(long, value_name = "STREAM")]
    pub stream: Option<String>,
    /// Do not mask credentials
    #[arg(long)]
    pub reveal: bool,
}
