//! What Claude Code needs in order to go on with a session.

use super::Claude;
use crate::harness::{Placement, Resume};

/// Claude Code cuts a project folder's name here, and adds a hash of the whole path.
const MAX_PROJECT_NAME: usize = 200;

impl Resume for Claude {
    fn place(&self, id: &str, _ts: &str, folder: &str) -> Placement {
        let names: Vec<_> = id.splitn(3, '.').collect();
        let file = match names[..] {
            [parent, name] => format!("{parent}/subagents/{name}"),
            [parent, workflow, name] => format!("{parent}/subagents/workflows/{workflow}/{name}"),
            _ => id.to_owned(),
        };
        Placement {
            path: format!("{}/{file}.jsonl", project_name(folder)),
            resume: ["claude", "--resume", names[0]].map(str::to_owned).into(),
        }
    }
}

/// As JavaScript sees the path: one dash for each UTF-16 unit that is not a letter or digit.
fn project_name(folder: &str) -> String {
    let spell = |unit: u16| {
        u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from)
    };
    let name: String = folder.encode_utf16().map(spell).collect();
    if name.len() <= MAX_PROJECT_NAME {
        return name;
    }
    let hash = folder
        .encode_utf16()
        .fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let places = std::iter::successors(Some(hash.unsigned_abs()), |rest| {
        Some(rest / 36).filter(|rest| *rest > 0)
    });
    let digits: Vec<_> = places.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{}-{}", &name[..MAX_PROJECT_NAME], digits.iter().rev().collect::<String>())
}
