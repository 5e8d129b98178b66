//! What Claude Code and Codex tell a hook on its standard input.

use std::io::{IsTerminal as _, stdin};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::Deserialize;

/// A harness writes the event as it starts the hook. Another caller may leave the pipe open and empty.
const LONGEST_WAIT: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
struct Event {
    hook_event_name: Option<String>,
    transcript_path: Option<PathBuf>,
}

/// The transcript that has changed, if the event names one and its session goes on. No later hook
/// may follow the end of a session, so that asks for a full pass.
pub fn changed_transcript() -> Option<PathBuf> {
    if stdin().is_terminal() {
        return None;
    }
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        sender.send(Event::deserialize(&mut serde_json::Deserializer::from_reader(stdin().lock())))
    });
    let event = receiver.recv_timeout(LONGEST_WAIT).ok()?.ok()?;
    let has_ended = event.hook_event_name.is_some_and(|name| name == "SessionEnd");
    event.transcript_path.filter(|path| path.is_absolute() && !has_ended)
}
