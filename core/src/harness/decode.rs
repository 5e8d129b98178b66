//! What a harness's records say.

use super::trail::Trail;
use crate::conversation::Parts;
use crate::json::View;

/// Reads a harness's records, one at a time.
pub trait Decode {
    /// Text of which a line has at least one, if [`Self::add_to_trail`] takes anything from it.
    fn trail_markers(&self) -> &'static [&'static str];

    /// Adds the working folders and the sessions that one record names.
    fn add_to_trail(&self, record: View<'_>, is_first_line: bool, trail: &mut Trail);

    /// Adds the text that one record holds.
    fn add_parts<'r>(&self, record: View<'r>, parts: &mut Parts<'r>);

    /// The value in `record` that names the session's working folder, or null.
    fn folder_in<'r>(&self, record: View<'r>) -> View<'r>;

    /// The value in `record` that gives the session a title, or null.
    fn title_in<'r>(&self, _record: View<'r>) -> View<'r> {
        View::NULL
    }
}
