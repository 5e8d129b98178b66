//! Output. Record text is untrusted, so all text passes through here and no control character
//! reaches a terminal.

mod fit;
mod output;

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal as _, Read, Write};
use std::ops::Range;
use std::os::fd::AsFd as _;
use std::path::Path;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use turnrecord_core::search::without_terminal_codes;
use turnrecord_core::{Problem, Result};
use turnrecord_store::{At as _, Environment, Progress};

pub use self::fit::{columns, cut, short_count, short_size, wrap};
use self::output::{Output, Screen};

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().dimmed();
pub const HEADING: Style = AnsiColor::Magenta.on_default().bold();
pub const SPEAKER: Style = AnsiColor::Green.on_default().bold();
pub const MATCH: Style = AnsiColor::Red.on_default().bold();

/// A Node host makes its pipes non-blocking, and we share them.
const FULL_PIPE_PAUSE: Duration = Duration::from_millis(1);

/// For a terminal that does not tell its size.
const USUAL_WIDTH: usize = 80;

/// What a record with nothing in it says to whoever reads it.
pub const HOW_TO_BEGIN: &str = "The record is empty. `turn-record setup` captures your sessions \
    now and from now on; `turn-record capture` does it once.";

pub struct Console {
    out: BufWriter<Output>,
    is_terminal: bool,
    has_colour: bool,
    screen: Option<Screen>,
    environment: Environment,
}

fn screen_of(terminal: &::console::Term) -> Option<Screen> {
    let (rows, columns) = terminal.size_checked()?;
    Some(Screen { rows: rows.into(), columns: columns.into() })
}

fn output() -> &'static Path {
    Path::new("output")
}

impl Console {
    pub fn new(environment: Environment) -> Result<Self> {
        let stdout = io::stdout();
        let file = stdout.as_fd().try_clone_to_owned().at(output())?.into();
        Ok(Self {
            out: BufWriter::with_capacity(64 << 10, Output::new(file)),
            is_terminal: stdout.is_terminal(),
            has_colour: anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never,
            screen: screen_of(&::console::Term::stdout()),
            environment,
        })
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// The terminal's columns, or `None` if the output goes elsewhere.
    pub fn width(&self) -> Option<usize> {
        self.is_terminal.then(|| self.screen.map_or(USUAL_WIDTH, |screen| screen.columns))
    }

    /// Sends the rest of the output through the pager, if it proves longer than the screen.
    pub fn page(&mut self) {
        if let Some(screen) = self.screen {
            self.out.get_mut().page(screen, &self.environment);
        }
    }

    /// Prints all that is left, and waits for the pager.
    pub fn finish(&mut self) -> Result<()> {
        self.flush()?;
        self.out.get_mut().finish().at(output())
    }

    /// Whether the reader has gone, so that a long listing may stop.
    pub fn is_closed(&self) -> bool {
        self.out.get_ref().is_closed()
    }

    pub fn flush(&mut self) -> Result<()> {
        self.out.flush().at(output())
    }

    /// One line, which a terminal gets broken between words if it is too long.
    pub fn line(&mut self, text: impl Display) -> Result<()> {
        let text = text.to_string();
        match self.width().filter(|width| columns(&text) > *width) {
            Some(width) => {
                let rows = fit::sentence_rows(&text, width);
                rows.iter().try_for_each(|row| self.styled(&[(PLAIN, row)]))
            }
            None => self.styled(&[(PLAIN, &text)]),
        }
    }

    /// A shell command behind `lead`. It is never broken, so that it can be copied.
    pub fn command(&mut self, lead: &str, command: &str) -> Result<()> {
        self.styled(&[(PLAIN, lead), (PLAIN, command)])
    }

    /// One line, made of pieces that each have a style.
    pub fn styled(&mut self, pieces: &[(Style, &str)]) -> Result<()> {
        for (style, text) in pieces {
            let style = if self.has_colour { *style } else { PLAIN };
            write!(self.out, "{style}{}{style:#}", printable(text)).at(output())?;
        }
        self.out.write_all(b"\n").at(output())
    }

    /// As [`Self::styled`], behind `lead`. A terminal gets it broken between words, and later rows
    /// indented as far as `lead` reaches.
    pub fn wrapped(&mut self, lead: &str, pieces: &[(Style, &str)]) -> Result<()> {
        let Some(width) = self.width() else {
            return self.styled(&[&[(PLAIN, lead)], pieces].concat());
        };
        let (line, spans) = joined(pieces);
        let indent = " ".repeat(columns(lead));
        for (number, row) in fit::rows(&line, width.saturating_sub(indent.len())).iter().enumerate()
        {
            let mut shown = vec![(PLAIN, if number == 0 { lead } else { &indent })];
            shown.extend(pieces_within(&line, &spans, row));
            self.styled(&shown)?;
        }
        Ok(())
    }

    /// As [`Self::styled`], but a terminal gets only what fits one row.
    pub fn fitted(&mut self, pieces: &[(Style, &str)]) -> Result<()> {
        let Some(width) = self.width() else { return self.styled(pieces) };
        let (line, mut spans) = joined(pieces);
        let line = cut(&line, width);
        for (_, span) in &mut spans {
            *span = line.ceil_char_boundary(span.start)..line.ceil_char_boundary(span.end);
        }
        self.styled(&Vec::from_iter(pieces_within(&line, &spans, &(0..line.len()))))
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        serde_json::to_writer_pretty(&mut *self, value).at(output())?;
        self.line("")
    }
}

/// `pieces` as one line that can be measured, and where each style applies in it.
fn joined(pieces: &[(Style, &str)]) -> (String, Vec<(Style, Range<usize>)>) {
    let (mut line, mut spans) = (String::new(), Vec::new());
    for (style, text) in pieces {
        let start = line.len();
        line += &fit::measurable(text);
        spans.push((*style, start..line.len()));
    }
    (line, spans)
}

fn pieces_within<'l>(
    line: &'l str,
    spans: &[(Style, Range<usize>)],
    row: &Range<usize>,
) -> impl Iterator<Item = (Style, &'l str)> {
    spans.iter().filter_map(|(style, span)| {
        let shared = span.start.max(row.start)..span.end.min(row.end);
        (!shared.is_empty()).then(|| (*style, &line[shared]))
    })
}

/// Bytes as they are, except on a terminal: there what JSON leaves raw is escaped too.
impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return self.out.write(bytes);
        }
        for c in String::from_utf8_lossy(bytes).chars() {
            match c {
                _ if c != '\n' && is_control(c) => write!(self.out, "\\u{:04x}", u32::from(c))?,
                _ => write!(self.out, "{c}")?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Control characters, those that break a line, and those that reorder the text around them.
fn is_control(c: char) -> bool {
    let reorders = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{206f}');
    (c.is_control() && c != '\t') || reorders || matches!(c, '\u{2028}' | '\u{2029}')
}

/// `text` with each control character as its escape.
pub fn spelt_out(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// `text` for one line: colour codes are dropped, and other controls spelt out.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(is_control) {
        spelt_out(&without_terminal_codes(text)).into()
    } else {
        text.into()
    }
}

/// One line on standard error, broken between words if that is a terminal.
pub fn warn(text: impl Display) {
    let text = text.to_string();
    let rows = match screen_of(&::console::Term::stderr()) {
        Some(screen) => fit::sentence_rows(&text, screen.columns).join("\n").into(),
        None => printable(&text),
    };
    output::write_warning(&format!("{rows}\n"));
}

/// As [`Console::command`], on standard error.
pub fn warn_with_command(lead: &str, command: &str) {
    output::write_warning(&format!("{lead}{}\n", printable(command)));
}

/// Names each problem on standard error. Returns whether there was none.
pub fn warn_all(problems: &[Problem]) -> bool {
    problems.iter().for_each(|problem| warn(&problem.message));
    problems.is_empty()
}

pub struct StandardInput;

impl Read for StandardInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match io::stdin().read(buffer) {
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => {
                    std::thread::sleep(FULL_PIPE_PAUSE)
                }
                outcome => return outcome,
            }
        }
    }
}

pub fn read_standard_input() -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    StandardInput.read_to_end(&mut bytes).at(Path::new("standard input"))?;
    Ok(bytes)
}

/// Runs `work`, with a progress bar if it takes a while and standard error is a terminal.
pub fn with_progress<T: Send>(work: impl FnOnce(&Progress) -> T + Send) -> T {
    let progress = Progress::default();
    if !io::stderr().is_terminal() || output::is_paging() {
        return work(&progress);
    }
    let style = ProgressStyle::with_template("{msg:>10} [{bar:40}] {percent:>3}%")
        .expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style.progress_chars("=> "));
    let started = std::time::Instant::now();
    let outcome = progress.watch(work, |progress| {
        if started.elapsed() > Duration::from_millis(300) {
            bar.set_length(progress.total.max(1));
            bar.set_position(progress.done);
            bar.set_message(if progress.stage.is_empty() { "waiting" } else { progress.stage });
        }
        true
    });
    bar.finish_and_clear();
    outcome
}

/// `1 turn`, `2 turns`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// An instant as people read one: local, and to the minute.
pub fn local_time(instant: jiff::Timestamp) -> String {
    instant.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// `t1:` and enough digits to be unique in any real record.
pub fn short_id(id: turnrecord_core::TurnId) -> String {
    id.to_string()[..3 + 12].to_owned()
}

/// `words` as a shell command in which each stays one word of plain text.
pub fn shell_command<'w>(words: impl IntoIterator<Item = &'w str>) -> Result<String> {
    shlex::try_join(words).map_err(|cause| turnrecord_core::error!(InvalidArgument, "{cause}"))
}
