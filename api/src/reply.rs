//! What a call gives back.

use serde::Serialize;
use turnrecord_core::json::to_text;
use turnrecord_core::{Error, Problem, error};

/// A call's result, and what it had to pass over. A binding must pass both on.
#[derive(Debug)]
pub struct Reply {
    /// JSON text or, for a transcript, its bytes.
    pub body: Vec<u8>,
    /// With any of these, the body has only what is sound.
    pub problems: Vec<Problem>,
}

impl Reply {
    /// `value` as JSON, with no problems.
    pub fn json(value: impl Serialize) -> Self {
        Self { body: to_text(&value).into_bytes(), problems: Vec::new() }
    }

    /// The same body, with `problems`.
    #[must_use]
    pub fn despite(self, problems: Vec<Problem>) -> Self {
        Self { problems, ..self }
    }

    /// The problems as one `incomplete` error, a line each, if there are any.
    pub fn incomplete(&self) -> Option<Error> {
        let lines: Vec<_> = self.problems.iter().map(|problem| problem.message.as_str()).collect();
        (!lines.is_empty()).then(|| error!(Incomplete, "{}", lines.join("\n")))
    }
}
