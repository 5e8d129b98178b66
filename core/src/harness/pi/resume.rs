//! What pi needs in order to go on with a session.

use super::Pi;
use crate::harness::resume::{name_in, or_null, parts_of};
use crate::harness::{AnsweredCall, Gap, Links, Placement, Ready, Resume};
use crate::json::View;
use crate::{Json, object, time};

/// The first version of pi's format that has all of today's entries. It would rewrite an earlier one.
const FORMAT: i32 = 3;

impl Resume for Pi {
    fn place(&self, id: &str, ts: &str, folder: &str) -> Placement {
        let project =
            folder.strip_prefix(['/', '\\']).unwrap_or(folder).replace(['/', '\\', ':'], "-");
        let begun = time::instant(ts).unwrap_or_default().strftime("%Y-%m-%dT%H-%M-%S-%3fZ");
        Placement { path: format!("--{project}--/{begun}_{id}.jsonl") }
    }

    fn command(&self, ready: &Ready<'_>) -> Vec<String> {
        let words = if works_elsewhere(ready.header, ready.folder) {
            // It would go back to the header's folder, and refuse if that is gone.
            ["pi", "--fork", ready.path]
        } else if ready.is_listed && ready.header.get("id").is(ready.id) {
            ["pi", "--session", ready.id]
        } else {
            ["pi", "--session", ready.path]
        };
        words.map(str::to_owned).into()
    }

    fn remark(&self, ready: &Ready<'_>) -> Option<String> {
        let remark = "pi's file of it names another folder, so it goes on as a new session";
        works_elsewhere(ready.header, ready.folder).then(|| remark.to_owned())
    }

    fn links(&self, record: View<'_>) -> Links {
        if record.get("type").is("session") {
            return Links::default();
        }
        let message = record.get("message");
        let names = ["parentId", "firstKeptEntryId"].map(|key| record.get(key));
        let calls = parts_of(message.get("content"), "toolCall");
        let answer = |id| AnsweredCall { id, tool: name_in(message.get("toolName")) };
        Links {
            id: name_in(record.get("id")),
            names: names.into_iter().filter_map(name_in).collect(),
            calls: calls.filter_map(|call| name_in(call.get("id"))).collect(),
            answers: Vec::from_iter(name_in(message.get("toolCallId")).map(answer)),
            ..Links::default()
        }
    }

    fn stand_in<'a>(&self, gap: &'a Gap, id: &'a str, folder: &'a str) -> Json<'a> {
        let ts = gap.ts.as_str();
        if gap.number == 1 {
            return object! {
                "type" => "session", "version" => FORMAT, "id" => id, "timestamp" => ts,
                "cwd" => folder,
            };
        }
        // pi goes on from its last entry, but passes over a second header. An id of our own making
        // would be named by the next line, and be missing on a machine that has the real line.
        let Some(own_id) = gap.id.as_deref() else { return object! { "type" => "session" } };
        let mut record = object! {
            "id" => own_id, "parentId" => or_null(gap.parent.as_deref()), "timestamp" => ts,
        };
        if gap.calls.is_empty() {
            record.set("type", "custom");
            record.set("customType", "forgotten");
        } else {
            record.set("type", "message");
            record.set("message", calling(gap));
        }
        record
    }

    fn header_change<'a>(
        &self,
        header: View<'_>,
        folder: &'a str,
        _base_bytes: Option<u64>,
    ) -> Option<(&'static str, Json<'a>)> {
        works_elsewhere(header, folder).then(|| ("cwd", folder.into()))
    }
}

fn works_elsewhere(header: View<'_>, folder: &str) -> bool {
    header.get("type").is("session") && header.get("cwd").as_str().is_some_and(|cwd| cwd != folder)
}

/// A reply that makes the calls of `gap`. pi would send their results without them, which no
/// model accepts.
fn calling<'a>(gap: &'a Gap) -> Json<'a> {
    let call = |call: &'a AnsweredCall| {
        object! {
            "type" => "toolCall", "id" => call.id.as_str(),
            "name" => call.tool.as_deref().unwrap_or("forgotten"),
            "arguments" => Json::Object(Vec::new()),
        }
    };
    let nothing = |total: &'static str| {
        object! { "input" => 0, "output" => 0, "cacheRead" => 0, "cacheWrite" => 0, total => 0 }
    };
    let mut usage = nothing("totalTokens");
    usage.set("cost", nothing("total"));
    object! {
        "role" => "assistant", "content" => Json::from_iter(gap.calls.iter().map(call)),
        "usage" => usage, "stopReason" => "toolUse",
        "timestamp" => time::instant(&gap.ts).unwrap_or_default().as_millisecond(),
    }
}
