//! A place in a conversation, which still means the same once the session has grown.

use std::fmt;

use turnrecord_core::{Error, error};

/// What the pages hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Prompts, replies, and a line for each call.
    Talk,
    /// Also the calls' output, reasoning, and what the harness added.
    Tools,
}

const FORMS: [(Form, char); 2] = [(Form::Talk, 'c'), (Form::Tools, 't')];

/// Names an entry by its turn, whose id never changes, and not by its position.
#[derive(Clone, PartialEq, Eq)]
pub struct Anchor {
    /// The start of the turn's id. The header has none.
    pub turn: String,
    /// Which of that turn's entries it is.
    pub number: usize,
    /// In milliseconds. It finds the place again if the turn is forgotten or undone.
    pub time: u64,
}

pub struct Cursor {
    pub form: Form,
    /// Whether the page ends here, rather than begins.
    pub is_backward: bool,
    pub anchor: Anchor,
    /// In bytes of the entry's text.
    pub offset: usize,
    /// A hash of the text just before that, which tells whether the offset still holds.
    pub check: u16,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { anchor: Anchor { turn, number, time }, offset, check, .. } = self;
        let form = FORMS.iter().find(|(form, _)| *form == self.form).map_or('c', |it| it.1);
        let form = if self.is_backward { form.to_ascii_uppercase() } else { form };
        write!(f, "{form}{turn}.{number:x}.{time:x}.{offset:x}.{check:x}")
    }
}

impl std::str::FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let mut chars = text.trim().chars();
            let letter = chars.next()?;
            let (form, _) = FORMS.into_iter().find(|it| it.1 == letter.to_ascii_lowercase())?;
            let [turn, number, time, offset, check] = Vec::from_iter(chars.as_str().split('.'))[..]
            else {
                return None;
            };
            let anchor = Anchor {
                turn: turn.to_owned(),
                number: usize::from_str_radix(number, 16).ok()?,
                time: u64::from_str_radix(time, 16).ok()?,
            };
            let offset = usize::from_str_radix(offset, 16).ok()?;
            let check = u16::from_str_radix(check, 16).ok()?;
            Some(Self { form, is_backward: letter.is_ascii_uppercase(), anchor, offset, check })
        };
        parse().ok_or_else(|| {
            error!(InvalidArgument, "cursor must be copied whole from the end of a page. Leave it out to start at the beginning.")
        })
    }
}
