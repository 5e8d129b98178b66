//! A harness that a later release knows, and this one does not. Its sessions can be listed,
//! restored and forgotten.

use super::{Decode, Gap, Harness, Links, Locate, Placement, Ready, Resume, Root, Ties, Trail};
use crate::conversation::Events;
use crate::json::View;
use crate::{Json, object};

pub struct Unknown;

impl Harness for Unknown {
    fn source(&self) -> &'static str {
        "unknown"
    }

    fn program(&self) -> &'static str {
        "a harness that this release does not know"
    }
}

impl Locate for Unknown {
    fn roots(&self) -> &'static [Root] {
        &[]
    }

    fn descends(&self, _folders: &[&str]) -> bool {
        false
    }

    fn session_id(&self, _folders: &[&str], _stem: &str) -> Option<String> {
        None
    }
}

impl Decode for Unknown {
    fn decode<'r>(&self, _record: View<'r>, _events: &mut Events<'_, 'r>) {}

    fn ties(&self, _id: &str, _number: u64, _record: View<'_>) -> Option<Ties> {
        None
    }

    fn trail_markers(&self) -> &'static [&'static str] {
        &[]
    }

    fn add_to_trail(&self, _record: View<'_>, _is_first_line: bool, _trail: &mut Trail) {}
}

impl Resume for Unknown {
    fn place(&self, id: &str, _ts: &str, _folder: &str) -> Placement {
        Placement { path: format!("{id}.jsonl") }
    }

    fn command(&self, _ready: &Ready<'_>) -> Vec<String> {
        Vec::new()
    }

    fn links(&self, _record: View<'_>) -> Links {
        Links::default()
    }

    fn stand_in<'a>(&self, _gap: &'a Gap, _id: &'a str, _folder: &'a str) -> Json<'a> {
        object! { "type" => "forgotten" }
    }
}
