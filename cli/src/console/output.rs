//! Where output goes: to standard output, or through the pager once it is longer than the screen.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use turnrecord_store::Environment;

use super::FULL_PIPE_PAUSE;

/// More than a pipe holds, so a pager that has been sent this much has really started.
const KEPT_FOR_REPLAY: usize = 4 << 20;

/// While a pager has the screen, the warnings that wait for it to end.
static WAITING_WARNINGS: Mutex<Option<Vec<u8>>> = Mutex::new(None);

fn waiting_warnings() -> MutexGuard<'static, Option<Vec<u8>>> {
    WAITING_WARNINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_paging() -> bool {
    waiting_warnings().is_some()
}

/// Writes `text` to standard error, but not over a pager's screen.
pub fn write_warning(text: &str) {
    match &mut *waiting_warnings() {
        Some(waiting) => waiting.extend(text.as_bytes()),
        None => drop(io::stderr().write_all(text.as_bytes())),
    }
}

/// A terminal's size.
#[derive(Clone, Copy)]
pub struct Screen {
    pub rows: usize,
    pub columns: usize,
}

impl Screen {
    /// Whether `text` leaves a row for the shell's prompt.
    fn holds(self, text: &[u8]) -> bool {
        let rows_of = |line| super::columns(line).div_ceil(self.columns).max(1);
        String::from_utf8_lossy(text).lines().map(rows_of).sum::<usize>() < self.rows
    }
}

enum Route {
    Direct,
    /// All that has come so far fits the screen.
    Holding {
        held: Vec<u8>,
        screen: Screen,
        pager: Box<Command>,
    },
    /// `sent` is all that the pager was given, for as long as it may yet turn out to be missing.
    Paging {
        pager: Child,
        sent: Option<Vec<u8>>,
    },
    /// Whoever closes the pipe or quits the pager has all the output that they want, and still
    /// wants the right exit code. So the rest is dropped, and the command goes on to its verdict.
    Closed,
}

pub struct Output {
    file: File,
    route: Route,
}

/// `$PAGER` as git runs it: through the shell, and with `less` told to show colours.
fn pager_command(environment: &Environment) -> Option<Command> {
    let pager = environment.get_even_if_empty("PAGER").unwrap_or("less".into());
    if pager.is_empty() || pager == "cat" || environment.text("TERM").as_deref() == Some("dumb") {
        return None;
    }
    // The shell would complain of a default that the user never chose.
    let mut command = environment.command(if pager == "less" { "less" } else { "/bin/sh" });
    if pager != "less" {
        command.arg("-c").arg(pager);
    }
    for (name, default) in [("LESS", "FRX"), ("LV", "-c")] {
        if environment.get_even_if_empty(name).is_none() {
            command.env(name, default);
        }
    }
    command.stdin(Stdio::piped());
    Some(command)
}

impl Output {
    pub fn new(file: File) -> Self {
        Self { file, route: Route::Direct }
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.route, Route::Closed)
    }

    pub fn page(&mut self, screen: Screen, environment: &Environment) {
        if let (Route::Direct, Some(pager)) = (&self.route, pager_command(environment)) {
            self.route = Route::Holding { held: Vec::new(), screen, pager: pager.into() };
        }
    }

    /// Prints what was held, or waits for the user to leave the pager.
    pub fn finish(&mut self) -> io::Result<()> {
        match std::mem::replace(&mut self.route, Route::Closed) {
            Route::Closed => Ok(()),
            Route::Direct => self.go_direct(&[]),
            Route::Holding { held, .. } => self.go_direct(&held),
            Route::Paging { mut pager, sent } => {
                // Waiting closes its input first.
                let ended = pager.wait();
                let warnings = waiting_warnings().take().unwrap_or_default();
                let has_failed = ended.is_ok_and(|status| status.code().is_some_and(|it| it != 0));
                let replayed = match sent {
                    Some(sent) if has_failed => self.go_direct(&sent),
                    _ => Ok(()),
                };
                let _ = io::stderr().write_all(&warnings);
                replayed
            }
        }
    }

    fn go_direct(&mut self, unseen: &[u8]) -> io::Result<()> {
        self.route = Route::Direct;
        self.write_all(unseen)
    }

    fn write_directly(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.file.write(bytes) {
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => {
                    std::thread::sleep(FULL_PIPE_PAUSE)
                }
                Err(cause) if cause.kind() == ErrorKind::BrokenPipe => {
                    self.route = Route::Closed;
                    return Ok(bytes.len());
                }
                outcome => return outcome,
            }
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.route {
            Route::Closed => {}
            Route::Direct => return self.write_directly(bytes),
            Route::Holding { held, screen, pager } => {
                held.extend(bytes);
                if !screen.holds(held) {
                    let held = std::mem::take(held);
                    self.route = start(pager);
                    self.write_all(&held)?;
                }
            }
            Route::Paging { pager, sent } => {
                sent.take_if(|sent| sent.len() > KEPT_FOR_REPLAY);
                if let Some(sent) = sent {
                    sent.extend(bytes);
                }
                if pager.stdin.as_mut().is_none_or(|input| input.write_all(bytes).is_err()) {
                    self.finish()?;
                }
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn start(pager: &mut Command) -> Route {
    let Ok(pager) = pager.spawn() else { return Route::Direct };
    // Ctrl-C is the pager's now. If it ended us, the shell and the pager would share the terminal.
    let _ = signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default());
    *waiting_warnings() = Some(Vec::new());
    Route::Paging { pager, sent: Some(Vec::new()) }
}

impl Drop for Output {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
