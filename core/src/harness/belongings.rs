//! The files in which a harness repeats what was said in its sessions.

use super::Harness;

/// Whether the file or folder `name`, beside the root that is called `root`, may repeat what was
/// said in any session. Prompt history is one such.
pub fn kept_beside_root(harness: &dyn Harness, root: &str, name: &str) -> bool {
    const CLAUDE: [&str; 7] = [
        "history.jsonl",
        "paste-cache",
        "file-history",
        "plans",
        "todos",
        "debug",
        "shell-snapshots",
    ];
    const CODEX: [&str; 4] = ["history.jsonl", "session_index.jsonl", "log", "shell_snapshots"];
    match (harness.source(), root) {
        ("cc", "projects") => CLAUDE.contains(&name),
        // Its databases have a version in their names, and each has a write-ahead log.
        ("codex", "sessions") => CODEX.contains(&name) || name.contains(".sqlite"),
        _ => false,
    }
}

/// Whether the folder `name`, among a project's transcripts, may repeat what was said in them.
pub fn kept_beside_transcripts(harness: &dyn Harness, name: &str) -> bool {
    harness.source() == "cc" && name == "memory"
}
