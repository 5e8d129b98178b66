//! The server's entry in a harness's settings, whichever format those have.

use crate::setup::hook_command::starts_us;

/// The name of the server and of the skill.
pub const NAME: &str = "turn-record";
pub const ALL_PROJECTS: &str = "--all-projects";

/// What stands under our name.
#[derive(PartialEq, Eq)]
pub struct Entry {
    /// The program and its arguments. A server that is reached by a URL has none.
    pub words: Vec<String>,
}

/// An entry that starts our server.
pub struct Ours<'e> {
    /// The words that start the program.
    pub start: &'e [String],
    pub root: Option<&'e str>,
    /// The user may have added this, and it stays.
    pub has_all_projects: bool,
}

impl Entry {
    /// In doubt an entry is not ours. `launcher` is how this command was started.
    pub fn as_ours(&self, launcher: &[String]) -> Option<Ours<'_>> {
        let (start, rest) = self.words.split_at(self.words.iter().position(|it| it == "mcp")?);
        let mut ours = Ours { start, root: None, has_all_projects: false };
        let mut flags = rest[1..].iter();
        while let Some(flag) = flags.next() {
            match flag.as_str() {
                ALL_PROJECTS => ours.has_all_projects = true,
                "--root" => ours.root = Some(flags.next()?),
                _ => return None,
            }
        }
        // Setup names the program by its path. `npx turn-record mcp` is the user's own choice.
        let is_by_path = start.len() == 1 || start.iter().take(1).all(|it| it.starts_with('/'));
        (is_by_path && starts_us(start, launcher)).then_some(ours)
    }
}
