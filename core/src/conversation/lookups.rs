//! Where an agent, or its user, asked the record about the past.
//!
//! Such a call repeats the question, and its output repeats the answer. Both are captured like any
//! other, and would then outrank the session that they speak of.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::entry::Conversation;
use crate::json::View;

/// The tools of our MCP server. A harness puts the server's name before each, or beside it.
pub const LOOKUP_TOOLS: [&str; 3] = ["search_sessions", "read_session", "list_sessions"];
const PROGRAM: &str = "turn-record";
/// Our commands that print what sessions said. Global options may stand before one.
const ASKING: &str = r#"turn-record(?:[ "',]+[^ "',]+){0,4}?[ "',]+(?:find|recall|show|sessions|export|resume|restore)(?-u:\b)"#;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

fn is_our_tool(name: &str) -> bool {
    LOOKUP_TOOLS.iter().any(|tool| name.ends_with(tool))
}

/// Whether the output of `call`, a tool's name and then its input, may hold what the record gave.
/// That may be from another project, or from a session that has since been ignored or forgotten.
pub fn may_quote_the_record(call: &str) -> bool {
    static ASKS: LazyLock<Regex> = LazyLock::new(|| pattern(ASKING));
    let (name, input) = call.split_once(' ').unwrap_or((call, ""));
    is_our_tool(name) || (input.contains(PROGRAM) && ASKS.is_match(input))
}

/// Takes the output of such calls out of `conversation` and its subagents.
pub fn withhold_lookups(conversation: &mut Conversation) {
    for call in conversation.events.iter_mut().filter_map(|entry| entry.tool.as_mut()) {
        if call.output.is_some() && may_quote_the_record(&format!("{} {}", call.name, call.input)) {
            call.output = Some("[left out, since it quotes other sessions]".to_owned());
        }
    }
    conversation.subagents.iter_mut().for_each(withhold_lookups);
}

/// Whether a call of the tool `name` does nothing but ask the record. `text` is all of the call.
pub(super) fn is_lookup(name: &str, input: View<'_>, text: &str) -> bool {
    is_our_tool(name)
        || (text.contains(PROGRAM) && command_of(input).is_some_and(|line| only_asks(&line)))
}

/// The shell's line in a tool's input, which may be that line, an object, or an object's JSON.
fn command_of(input: View<'_>) -> Option<String> {
    let mut text = String::new();
    input.write_text(&mut text);
    let Ok(input) = serde_json::from_str::<Value>(&text) else { return Some(text) };
    let words = match input.get("command").or(input.get("cmd"))? {
        Value::Array(words) => Vec::from_iter(words.iter().filter_map(Value::as_str)),
        line => vec![line.as_str()?],
    };
    Some(match words[..] {
        [_shell, "-c" | "-lc", line] => line.to_owned(),
        _ => words.join(" "),
    })
}

/// Whether a shell's `line` asks the record, and does nothing else that would be worth finding.
pub(super) fn only_asks(line: &str) -> bool {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            r#""(?:[^"\\]|\\.)*"|'[^']*'"#,
            r"&&|\|\||[;\n]",
            // Variables, a launcher or a path may come first.
            &format!("^ *(?:[A-Z_]+=[^ ]* +)*(?:npx +|uvx +)?(?:[^ ]*/)?{ASKING}"),
            r"^ *(?:(?:cd|echo|true)(?: |$)|$)",
        ]
        .map(pattern)
    });
    if !line.contains(PROGRAM) {
        return false;
    }
    let [quoted, separator, asks, is_idle] = &*PATTERNS;
    let line = quoted.replace_all(line, "_");
    let mut commands = separator.split(&line).filter(|it| !is_idle.is_match(it)).peekable();
    commands.peek().is_some() && commands.all(|command| asks.is_match(command))
}
