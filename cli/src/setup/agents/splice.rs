//! Changes one member of a JSON object, and leaves every other byte of the file as it is.

use std::fmt;
use std::ops::Range;

use serde::Deserializer as _;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Result, Value};

/// An object within a file's text.
pub struct Object<'t> {
    text: &'t str,
    /// From its opening brace to its closing one.
    span: Range<usize>,
    /// Each key and value, as it is spelt.
    members: Vec<(&'t RawValue, &'t RawValue)>,
}

struct Members;

impl<'t> Visitor<'t> for Members {
    type Value = Vec<(&'t RawValue, &'t RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

impl<'t> Object<'t> {
    /// The object that is spelt as `part`, a slice of `text`.
    pub fn at(text: &'t str, part: &'t str) -> Result<Self> {
        let mut reader = serde_json::Deserializer::from_str(part);
        let members = reader.deserialize_map(Members)?;
        reader.end()?;
        Ok(Self { text, span: span_of(text, part.trim()), members })
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Of a repeated key the last counts, as in JavaScript.
    fn position(&self, name: &str) -> Option<usize> {
        let is_named =
            |key: &RawValue| serde_json::from_str(key.get()).is_ok_and(|it: String| it == name);
        self.members.iter().rposition(|(key, _)| is_named(key))
    }

    /// The value of the member `name`, as it is spelt.
    pub fn get(&self, name: &str) -> Option<&'t str> {
        Some(self.members[self.position(name)?].1.get())
    }

    /// The file with `value` as the member `name`, which comes last if it is new.
    pub fn with(&self, name: &str, value: &Value) -> String {
        let outer = self.indent_at(self.span.start);
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let step = self.text.lines().nth(1).map(indent_of).filter(|it| !it.is_empty());
        // What stands before each key: a new line and its indent, unless all is on one line.
        let lead = match self.members.first() {
            Some((key, _)) => self.text[self.span.start + 1..self.span_of(key).start].to_owned(),
            None => format!("{newline}{outer}{}", step.unwrap_or("  ")),
        };
        let value = match lead.rsplit_once('\n') {
            Some((_, indent)) => {
                let pretty = format!("{value:#}");
                let lines = pretty.lines().map(|line| {
                    step.unwrap_or("  ").repeat(indent_of(line).len() / 2) + line.trim_start()
                });
                Vec::from_iter(lines).join(&format!("{newline}{indent}"))
            }
            None => value.to_string(),
        };
        let member = format!("{lead}{}: {value}", Value::from(name));
        match (self.position(name), self.members.last()) {
            (Some(at), _) => self.replaced(self.span_of(self.members[at].1), &value),
            (None, Some((_, last))) => {
                let end = self.span_of(last).end;
                self.replaced(end..end, &format!(",{member}"))
            }
            (None, None) => {
                self.replaced(self.span.clone(), &format!("{{{member}{newline}{outer}}}"))
            }
        }
    }

    /// The file without the member `name`.
    pub fn without(&self, name: &str) -> String {
        let key = |at: usize| self.span_of(self.members[at].0);
        let value = |at: usize| self.span_of(self.members[at].1);
        match self.position(name) {
            None => self.text.to_owned(),
            Some(_) if self.len() == 1 => self.replaced(self.span.clone(), "{}"),
            Some(0) => self.replaced(key(0).start..key(1).start, ""),
            Some(at) => self.replaced(value(at - 1).end..value(at).end, ""),
        }
    }

    fn span_of(&self, part: &RawValue) -> Range<usize> {
        span_of(self.text, part.get())
    }

    fn indent_at(&self, position: usize) -> &str {
        indent_of(self.text[..position].rsplit('\n').next().unwrap_or_default())
    }

    fn replaced(&self, span: Range<usize>, new: &str) -> String {
        [&self.text[..span.start], new, &self.text[span.end..]].concat()
    }
}

fn span_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
