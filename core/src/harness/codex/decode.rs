//! What Codex's records say.

use std::borrow::Cow;

use super::Codex;
use crate::conversation::shapes::{Voice, flatten};
use crate::conversation::{Event, Events, Key, Namer, Request, Role, Tokens};
use crate::harness::trail::{is_uuid, text_of};
use crate::harness::{Decode, Ties, Trail};
use crate::json::{Document, View};

/// Starts the message in which Codex tells the model where it works.
const ENVIRONMENT: &str = "<environment_context>";

/// How the developer's messages start that are much the same in every session.
const STANDING: [&str; 6] = [
    "<apps_instructions>",
    "<collaboration_mode>",
    "<permissions instructions>",
    "<personality_spec>",
    "<plugins_instructions>",
    "<skills_instructions>",
];

impl Decode for Codex {
    fn decode<'r>(&self, record: View<'r>, events: &mut Events<'_, 'r>) {
        let payload = record.get("payload");
        match record.get("type").as_str().as_deref() {
            Some("response_item") => add_item(payload, events),
            Some("event_msg") => add_notice(payload, events),
            Some("compacted") => {
                events.add_text(payload.get("message"), |text| Event::Summary(Role::System, text));
            }
            Some("session_meta") => add_header(payload, events),
            // Each turn repeats the folder, which counts once the header has been forgotten.
            Some("turn_context") => {
                add_turn(payload, events);
                events.add_name(payload.get("cwd"), Event::Folder);
                events.add_name(payload.get("model"), Event::Model);
            }
            // Before September 2025, items had no envelope.
            Some(_) if payload.is_null() => add_item(record, events),
            _ => {}
        }
    }

    // Further down, a header is a fork's copy of its original's.
    fn ties(&self, id: &str, number: u64, record: View<'_>) -> Option<Ties> {
        if number != 1 || !record.get("type").is("session_meta") {
            return None;
        }
        let ties = ties_in(record.get("payload"));
        Some(Ties { continues: ties.continues.filter(|thread| thread != id), ..ties })
    }

    fn trail_markers(&self) -> &'static [&'static str] {
        &[r#""cwd""#, r#""session_meta""#, ENVIRONMENT]
    }

    fn add_to_trail(&self, record: View<'_>, is_first_line: bool, trail: &mut Trail) {
        let payload = record.get("payload");
        match record.get("type").as_str().as_deref() {
            Some("session_meta") => {
                trail.add_folder(payload.get("cwd"));
                trail.add_header(payload.get("id"), is_first_line);
                let Ties { parent, forked_from, base, .. } = ties_in(payload);
                trail
                    .parents
                    .extend([parent, forked_from, base.map(|(id, _)| id)].into_iter().flatten());
            }
            Some("turn_context") => trail.add_folder(payload.get("cwd")),
            // Before September 2025, only the model was told the folder.
            Some("message") if record.get("role").is("user") => {
                for part in record.get("content").items().into_iter().flatten() {
                    let text = part.get("text").as_str().unwrap_or_default();
                    trail.folders.extend(folder_told(&text).map(str::to_owned));
                }
            }
            _ => {}
        }
    }
}

fn ties_in(header: View<'_>) -> Ties {
    let (spawn, base) =
        (header.get("source").get("subagent").get("thread_spawn"), header.get("history_base"));
    let parent = [header, spawn].into_iter().find_map(|it| text_of(it.get("parent_thread_id")));
    Ties {
        parent,
        continues: text_of(header.get("id")),
        forked_from: text_of(header.get("forked_from_id")),
        base: text_of(base.get("thread_id"))
            .map(|id| (id, base.get("end_ordinal_exclusive").as_count())),
    }
}

fn add_header<'r>(header: View<'r>, events: &mut Events<'_, 'r>) {
    events.add_name(header.get("id"), |id| Event::Begin(Key::of(&id)));
    if header.present("history_base").is_some() {
        events.add(Event::BuildsOn);
    }
    events.add_name(header.get("cwd"), Event::Folder);
    events.add_name(header.get("git").get("branch"), Event::Branch);
    events.add_text(header.get("base_instructions").get("text"), Event::Instructions);
    if let Some(tools) = header.present("dynamic_tools") {
        events.add(Event::Instructions(flatten(tools)));
    }
}

/// Older releases number their turns, which does not tell them from another session's.
fn add_turn(payload: View<'_>, events: &mut Events<'_, '_>) {
    if let Some(id) = payload.get("turn_id").as_str().filter(|id| is_uuid(id)) {
        events.add(Event::Begin(Key::of(&id)));
    }
}

/// Most notices only repeat an item.
fn add_notice<'r>(notice: View<'r>, events: &mut Events<'_, 'r>) {
    match notice.get("type").as_str().as_deref() {
        Some("task_started" | "turn_started") => add_turn(notice, events),
        Some("thread_rolled_back") => events.add(Event::Undo(notice.get("num_turns").as_count())),
        Some("error") => events.add_text(notice.get("message"), Event::Failure),
        Some("turn_aborted") => events.add_name(notice.get("reason"), |reason| {
            Event::Failure(format!("Turn aborted: {reason}").into())
        }),
        Some("thread_name_updated") => {
            events.add_text(notice.get("thread_name"), |name| Event::Title(name, Namer::User));
        }
        Some("token_count") => {
            let info = notice.get("info");
            let Some(last) = info.present("last_token_usage") else { return };
            let total = Key::of(&info.get("total_token_usage").to_json());
            events.add(Event::Usage(tokens_in(last), Request::Totalling(total)));
        }
        _ => {}
    }
}

/// Codex's input includes what was cached.
fn tokens_in(usage: View<'_>) -> Tokens {
    let [input, output, cache_read, cache_write] =
        ["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"]
            .map(|key| usage.get(key).as_count());
    let input = input.saturating_sub(cache_read).saturating_sub(cache_write);
    Tokens { input, output, cache_read, cache_write }
}

fn add_item<'r>(item: View<'r>, events: &mut Events<'_, 'r>) {
    let kind = item.get("type");
    match kind.as_str().as_deref() {
        Some("message") => match item.get("role").as_str().as_deref() {
            Some("user") => events.add_content(Voice::User, item.get("content")),
            Some("assistant") => events.add_content(Voice::Model, item.get("content")),
            _ => add_developer_message(item.get("content"), events),
        },
        // One agent writes to another, as a subagent does with its findings.
        Some("agent_message") => events.add_content(Voice::Model, item.get("content")),
        Some("reasoning") => {
            let texts = ["summary", "content"].into_iter().map(|key| flatten(item.get(key)));
            let texts = texts.filter(|text| !text.trim_start().is_empty());
            texts.for_each(|text| events.add(Event::Thinking(text)));
        }
        Some(kind) if kind.ends_with("_call") => {
            let name = item.get("name").as_str();
            let name = name.or_else(|| Some(kind.strip_suffix("_call")?.to_owned().into()));
            let input = item.first_of(&["arguments", "input", "action", "revised_prompt"]);
            events.add_call(item.get("call_id"), name, input);
        }
        Some(kind) if kind.ends_with("_output") => {
            let (output, is_error) = outcome_of(item.first_of(&["output", "tools"]));
            events.add_result(item.get("call_id"), output, is_error);
        }
        // Snapshots are bookkeeping, and a compaction item is encrypted.
        Some("ghost_snapshot" | "compaction" | "compaction_summary") | None => {}
        Some(_) => events.add_unknown(Role::Other(kind.as_spelt().unwrap_or_default()), item),
    }
}

fn add_developer_message<'r>(content: View<'r>, events: &mut Events<'_, 'r>) {
    let voice = Voice::Harness(Role::System);
    let Some(parts) = content.items() else { return events.add_content(voice, content) };
    for part in parts {
        let start = part.get("text").as_spelt().unwrap_or_default();
        if STANDING.iter().any(|tag| start.starts_with(tag)) {
            events.add_text(part.get("text"), Event::Instructions);
        } else {
            events.add_part(voice, part);
        }
    }
}

/// What a tool gave back, and whether it failed. Codex says that only in the text.
fn outcome_of(output: View<'_>) -> (Cow<'_, str>, bool) {
    if output.as_spelt().is_some_and(|spelt| spelt.starts_with('{'))
        && let Some(text) = output.as_str().filter(|text| text.starts_with(r#"{"output":""#))
        && let Some(wrapper) = Document::read(&text, |_| true)
        && let Some(code) = wrapper.view().get("metadata").get("exit_code").as_int()
    {
        let inside = wrapper.view().get("output").as_str().unwrap_or_default();
        return (inside.into_owned().into(), code != 0);
    }
    let text = flatten(output);
    let head = &text[..text.floor_char_boundary(200)];
    let is_error = head.lines().take_while(|line| *line != "Output:").any(|line| {
        let code =
            line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "));
        code.is_some_and(|code| code != "0")
    });
    let is_refused = ["apply_patch verification failed", "exec_command failed", "patch rejected"]
        .iter()
        .any(|start| head.starts_with(start));
    (text, is_error || is_refused)
}

fn folder_told(message: &str) -> Option<&str> {
    let context = message.strip_prefix(ENVIRONMENT)?;
    let between = |start: &str, end: &str| Some(context.split_once(start)?.1.split_once(end)?.0);
    between("<cwd>", "</cwd>").or_else(|| between("Current working directory: ", "\n"))
}
