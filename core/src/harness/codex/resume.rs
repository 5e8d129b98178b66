//! What Codex needs in order to go on with a session.

use super::Codex;
use crate::harness::resume::name_in;
use crate::harness::trail::is_uuid;
use crate::harness::{AnsweredCall, BaseEnd, Gap, Links, Placement, Ready, Resume};
use crate::json::View;
use crate::{Json, object, time};

impl Resume for Codex {
    fn place(&self, id: &str, ts: &str, _folder: &str) -> Placement {
        let begun = time::instant(ts).unwrap_or_default();
        let name = if is_uuid(id) {
            format!("{}{id}", begun.strftime("rollout-%Y-%m-%dT%H-%M-%S-"))
        } else {
            id.to_owned()
        };
        Placement { path: format!("{}/{name}.jsonl", begun.strftime("%Y/%m/%d")) }
    }

    fn command(&self, ready: &Ready<'_>) -> Vec<String> {
        ["codex", "resume", ready.id].map(str::to_owned).into()
    }

    fn links(&self, record: View<'_>) -> Links {
        let mut links = Links { ordinal: count_in(record.get("ordinal")), ..Links::default() };
        let item = record.get("payload");
        if record.get("type").is("response_item")
            && let (Some(id), Some(kind)) =
                (name_in(item.get("call_id")), name_in(item.get("type")))
        {
            match kind.strip_suffix("_output") {
                Some(call @ ("function_call" | "custom_tool_call")) => {
                    links.answers.push(AnsweredCall { id, tool: Some(call.to_owned()) });
                }
                _ => links.calls.push(id),
            }
        }
        links
    }

    fn stand_in<'a>(&self, gap: &'a Gap, id: &'a str, folder: &'a str) -> Json<'a> {
        let (kind, payload) = if gap.number == 1 {
            let header = object! {
                "id" => id, "session_id" => id, "timestamp" => gap.ts.as_str(), "cwd" => folder,
                "originator" => "turn-record", "cli_version" => "", "source" => "cli",
                "history_mode" => gap.ordinal.map(|_| "paginated"),
                "history_base" => gap.base.as_ref().map(|(base, end)| object! {
                    "thread_id" => base.as_str(), "end_ordinal_exclusive" => end.ordinal,
                    "end_byte_offset" => end.bytes,
                }),
            };
            ("session_meta", header)
        } else if let Some(call) = gap.calls.first() {
            let kind = call.tool.as_deref().unwrap_or_default();
            let input = if kind == "function_call" { "arguments" } else { "input" };
            let call = object! {
                "type" => kind, "call_id" => call.id.as_str(), "name" => "forgotten", input => "{}",
            };
            ("response_item", call)
        } else {
            // Codex wants a record for each ordinal, and this one changes nothing.
            ("event_msg", object! { "type" => "token_count" })
        };
        object! {
            "timestamp" => gap.ts.as_str(), "ordinal" => gap.ordinal, "type" => kind,
            "payload" => payload,
        }
    }

    fn archive(&self) -> Option<&'static str> {
        Some("archived_sessions")
    }

    fn base_end(&self, header: View<'_>) -> Option<BaseEnd> {
        let base = header.get("payload").get("history_base");
        let ordinal = count_in(base.get("end_ordinal_exclusive"))?;
        Some(BaseEnd { ordinal, bytes: count_in(base.get("end_byte_offset"))? })
    }

    fn header_change<'a>(
        &self,
        header: View<'_>,
        _folder: &'a str,
        base_bytes: Option<u64>,
    ) -> Option<(&'static str, Json<'a>)> {
        let (recorded, here) = (self.base_end(header)?.bytes, base_bytes?);
        (recorded != here).then(|| ("end_byte_offset", here.into()))
    }

    fn notes_live_transcripts_in(&self, name: &str) -> bool {
        name.starts_with("state_") && name.contains(".sqlite")
    }

    fn remark(&self, Ready { id, path, .. }: &Ready<'_>) -> Option<String> {
        path.contains("/archived_sessions/")
            .then(|| format!("Codex has archived it; `codex unarchive {id}` takes that back"))
    }
}

fn count_in(value: View<'_>) -> Option<u64> {
    value.as_int()?.try_into().ok()
}
