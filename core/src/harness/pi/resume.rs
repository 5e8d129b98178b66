//! What pi needs in order to go on with a session.

use super::Pi;
use crate::harness::{Placement, Resume};
use crate::time;

impl Resume for Pi {
    fn place(&self, id: &str, ts: &str, folder: &str) -> Placement {
        let project =
            folder.strip_prefix(['/', '\\']).unwrap_or(folder).replace(['/', '\\', ':'], "-");
        let begun = time::instant(ts).unwrap_or_default().strftime("%Y-%m-%dT%H-%M-%S-%3fZ");
        Placement {
            path: format!("--{project}--/{begun}_{id}.jsonl"),
            resume: ["pi", "--session", id].map(str::to_owned).into(),
        }
    }
}
