//! The `ignore` file: which sources capture must never open.

use regex::RegexSet;

use crate::{Result, error};

/// The patterns in an ignore file's text.
pub fn patterns(text: &str) -> Vec<String> {
    let lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches('\u{feff}').trim());
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned).collect()
}

/// Compiled patterns. The regex engine matches in linear time, whatever the wildcards.
#[derive(Clone, Debug)]
pub struct Ignore {
    patterns: Vec<String>,
    /// `None` spares the usual record, which ignores nothing, the cost of building an engine.
    sets: Option<(RegexSet, RegexSet)>,
}

impl Ignore {
    /// `home` is what a leading `~/` or `$HOME/` stands for.
    pub fn new(patterns: Vec<String>, home: &str) -> Result<Self> {
        if patterns.iter().any(|pattern| pattern.contains('\0')) {
            return Err(error!(InvalidIgnore, "a pattern holds a NUL; save the file as UTF-8"));
        }
        let (paths, names): (Vec<_>, Vec<_>) =
            patterns.iter().partition(|pattern| pattern.contains('/'));
        let compile = |expressions: Vec<String>| {
            RegexSet::new(expressions.iter().map(|expression| format!("(?s)^{expression}$")))
                .map_err(|cause| error!(InvalidIgnore, "the patterns cannot be used: {cause}"))
        };
        let sets = match patterns.is_empty() {
            true => None,
            false => Some((
                compile(paths.iter().map(|pattern| path_expression(pattern, home)).collect())?,
                compile(names.iter().map(|pattern| expression(pattern)).collect())?,
            )),
        };
        Ok(Self { patterns, sets })
    }

    /// The patterns as they were written.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// `path` is absolute; `names` are the file's name and the ids or account that it stands for.
    pub fn ignores<'n>(&self, path: &str, names: impl IntoIterator<Item = &'n str>) -> bool {
        let Some((by_path, by_name)) = &self.sets else { return false };
        by_path.is_match(path) || names.into_iter().any(|name| by_name.is_match(name))
    }
}

fn path_expression(pattern: &str, home: &str) -> String {
    let in_home =
        ["~/", "$HOME/", "${HOME}/"].into_iter().find_map(|prefix| pattern.strip_prefix(prefix));
    let (anchor, rest) = match in_home {
        Some(rest) => (format!("{}/", regex::escape(home.trim_end_matches('/'))), rest),
        None if pattern.starts_with('/') => (String::new(), pattern),
        None => ("(?:.*/)?".to_owned(), pattern.trim_start_matches("./")),
    };
    let below = if pattern.ends_with('/') { ".*" } else { "" };
    format!("{anchor}{}{below}", expression(rest))
}

fn expression(glob: &str) -> String {
    regex::escape(glob).replace(r"\*\*", ".*").replace(r"\*", "[^/]*").replace(r"\?", "[^/]")
}
