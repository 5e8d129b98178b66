//! What Codex needs in order to go on with a session.

use super::Codex;
use crate::harness::trail::is_uuid;
use crate::harness::{Placement, Resume};
use crate::time;

impl Resume for Codex {
    fn place(&self, id: &str, ts: &str, _folder: &str) -> Placement {
        let begun = time::instant(ts).unwrap_or_default();
        let name = if is_uuid(id) {
            format!("{}{id}", begun.strftime("rollout-%Y-%m-%dT%H-%M-%S-"))
        } else {
            id.to_owned()
        };
        Placement {
            path: format!("{}/{name}.jsonl", begun.strftime("%Y/%m/%d")),
            resume: ["codex", "resume", id].map(str::to_owned).into(),
        }
    }
}
