//! Prints turns as a conversation.

use turnrecord_core::conversation::{Part, Role};
use turnrecord_core::harness::{Content, place_in_session};
use turnrecord_core::keys::Status;
use turnrecord_core::{Kind, Result, Turn, TurnId, time};
use turnrecord_store::Record;

use crate::console::{Console, DIM, MATCH, PLAIN, SPEAKER, counted, local_time, short_id};

const FOLDED_LINES: usize = 6;

/// What introduces a turn or a hit.
pub struct Heading<'h> {
    pub id: TurnId,
    pub ts: &'h str,
    pub kind: &'h str,
    pub from: &'h str,
    pub to: Option<&'h str>,
    pub thread: Option<&'h str>,
    pub loc: &'h str,
    pub status: Option<Status>,
}

impl Heading<'_> {
    fn warning(&self) -> &'static str {
        if self.status == Some(Status::Failed) { "  [signature failed]" } else { "" }
    }

    fn speakers(&self) -> String {
        self.to.map_or(self.from.to_owned(), |to| format!("{} -> {to}", self.from))
    }

    /// The form that programs read.
    pub fn print_piped(&self, console: &mut Console) -> Result<()> {
        let (thread, at) =
            (self.thread.unwrap_or_default(), if self.loc.is_empty() { "" } else { " @" });
        console.line(format_args!(
            "{}  [{}] {}  {thread}{at}{}{}",
            self.ts,
            self.kind,
            self.speakers(),
            self.loc,
            self.warning()
        ))
    }

    pub fn print_for_people(
        &self,
        indent: &str,
        role: &str,
        is_marked: bool,
        console: &mut Console,
    ) -> Result<()> {
        let speaker =
            if matches!(self.kind, "session" | "file") { role.to_owned() } else { self.speakers() };
        let when = time::instant(self.ts).map_or(self.ts.to_owned(), local_time);
        let facts = format!("  {when}  {}", short_id(self.id));
        let mark = if is_marked { "  <--" } else { "" };
        console.wrapped(
            indent,
            &[(SPEAKER, &speaker), (DIM, &facts), (MATCH, self.warning()), (MATCH, mark)],
        )
    }
}

pub struct Conversation<'c> {
    record: &'c Record,
    console: &'c mut Console,
    folds: bool,
    marked: Option<TurnId>,
}

impl<'c> Conversation<'c> {
    pub fn new(record: &'c Record, console: &'c mut Console, full: bool) -> Self {
        Self { record, folds: console.is_terminal() && !full, console, marked: None }
    }

    /// Points out the turn `id`, and never folds it.
    pub fn marking(self, id: TurnId) -> Self {
        Self { marked: Some(id), ..self }
    }

    pub fn print_all(&mut self, turns: impl Iterator<Item = Result<Turn<'static>>>) -> Result<()> {
        for turn in turns {
            if self.console.is_closed() {
                break;
            }
            self.print(&turn?)?;
        }
        Ok(())
    }

    fn print(&mut self, turn: &Turn<'_>) -> Result<()> {
        let output = self.record.output_of(turn)?;
        let (to, content) = (turn.to(), Content::with_output(turn.json(), output.as_deref()));
        let loc = place_in_session(turn.json());
        let heading = Heading {
            id: turn.id(),
            ts: turn.ts(),
            kind: turn.kind().name(),
            from: turn.from(),
            to: to.as_deref(),
            thread: turn.thread(),
            loc: &loc,
            status: self.record.source_status(turn),
        };
        let (parts, is_marked) = (content.parts(), self.marked == Some(turn.id()));
        if !self.console.is_terminal() {
            heading.print_piped(self.console)?;
            for Part { role, text, .. } in &parts {
                let mut lines = text.lines();
                let first = lines.next().unwrap_or_default();
                self.console.styled(&[(PLAIN, &format!("    {role}: ")), (PLAIN, first)])?;
                lines
                    .try_for_each(|line| self.console.styled(&[(PLAIN, "    "), (PLAIN, line)]))?;
            }
            return self.console.line(format_args!("    {}", turn.id()));
        }
        if parts.is_empty() && (is_marked || turn.kind() != Kind::Session) {
            heading.print_for_people("", "bookkeeping", is_marked, self.console)?;
            self.console.styled(&[(DIM, "  (no text)")])?;
            self.console.line("")?;
        }
        for part in &parts {
            heading.print_for_people("", part.role.name(), is_marked, self.console)?;
            let is_speech =
                turn.kind() != Kind::Session || matches!(part.role, Role::User | Role::Assistant);
            self.print_text(part.text.trim(), self.folds && !is_speech && !is_marked)?;
            self.console.line("")?;
        }
        Ok(())
    }

    fn print_text(&mut self, text: &str, folded: bool) -> Result<()> {
        if !folded {
            return text.lines().try_for_each(|line| self.console.wrapped("  ", &[(PLAIN, line)]));
        }
        let mut lines = text.lines();
        for line in lines.by_ref().take(FOLDED_LINES) {
            self.console.fitted(&[(DIM, "  "), (DIM, line)])?;
        }
        match lines.count() {
            0 => Ok(()),
            more => self.console.styled(&[(
                DIM,
                &format!("  … {} (--full shows all)", counted(more, "more line")),
            )]),
        }
    }
}
