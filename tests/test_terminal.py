"""Transcripts are untrusted, so none of their control characters may act on a terminal."""

import json

import pytest
from conftest import said

# Escape, bell, backspace, return, delete and CSI; the marks that reorder text; the line separators.
CONTROLS = "\x1b\x07\x08\r\x7f\x9b\u061c\u200e\u200f\u202e\u2066\u2028\u2029"
TEXT = f"word \x1b]0;title\x07 \x1b[2J {' '.join(CONTROLS)} end"


def controls_in(output):
    return sorted(set(output) & set(CONTROLS))


@pytest.fixture
def turn(desk):
    """The id of a prompt. `TEXT` is in it, its folder, a line that is not JSON, and a message."""
    desk.say(TEXT, cwd=f"/work/{TEXT}")
    desk.write(".claude/projects/p/s.jsonl", TEXT + "\n", "a")
    desk.run("capture")
    message = {"schema_version": 1, "type": "dm", "from": {"alias": TEXT}, "to": TEXT}
    desk.run("import", "c2c", "-", input=json.dumps({**message, "content": TEXT}))
    return desk.json("recall", "word", "--role", "user", "--thread", "s")[0]["id"]


FOR_PEOPLE = [
    "recall word",
    "recall word --context 1",
    "recall --thread s",
    "recall --thread s --full",
    "recall --show {turn} --context 1",
    "sessions",
]
EXACT = [
    "recall word --json",
    "recall --thread s --json",
    "recall --show {turn}",
    "sessions --json",
    "restore s",
]


@pytest.mark.parametrize("words", [*FOR_PEOPLE, *EXACT, "recall wodr", "restore s --to-harness"])
def test_a_terminal_gets_no_control_character(desk, turn, words):
    (desk.home / ".claude/projects/p/s.jsonl").unlink()
    shown = desk.on_terminal(*words.format(turn=turn).split(), NO_COLOR="1")
    assert "word" in shown and controls_in(shown) == []


@pytest.mark.parametrize("words", FOR_PEOPLE)
def test_text_in_a_pipe_has_none_either_since_a_pager_may_show_it(desk, turn, words):
    done = desk.run(*words.format(turn=turn).split(), text=False, input=b"")
    shown = (done.stdout + done.stderr).decode()
    assert "word" in shown and controls_in(shown) == []


def test_json_on_a_terminal_and_a_piped_transcript_lose_nothing(desk, turn):
    page = json.loads(desk.on_terminal("recall", "--thread", "s", "--json"))
    assert page["turns"][0]["text"][0]["text"] == TEXT
    restored = desk.run("restore", "s", text=False, input=b"").stdout.decode()
    assert restored == said(TEXT, f"/work/{TEXT}") + TEXT + "\n"


@pytest.mark.parametrize(
    "words",
    [
        ["recall", "x", "--sort", TEXT],
        ["recall", "x", "--since", TEXT],
        ["recall", f"--{TEXT}"],
        ["restore", TEXT],
        ["import", "c2c", TEXT],
        [TEXT],
    ],
    ids=["choice", "time", "option", "thread", "file", "command"],
)
def test_an_error_that_repeats_an_argument_has_none(desk, turn, words):
    shown = desk.on_terminal(*words, NO_COLOR="1")
    assert "word" in shown and controls_in(shown) == []


def test_a_transcripts_name_has_none(desk):
    desk.write(f".claude/projects/p/{TEXT}.jsonl", "{}\n")
    (desk.home / f".claude/projects/p/{TEXT}.jsonl.zst").write_text("not compressed")
    shown = desk.on_terminal("capture") + desk.on_terminal("capture", "--status")
    assert "word" in shown and controls_in(shown) == []
