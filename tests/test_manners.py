"""How the command behaves on a terminal and in a pipe."""

import json
import os
import re
import unicodedata

import pytest
from conftest import note

SCREEN = (24, 80)
FIRST, SECOND = (f"019a0000-{part}-7000-8000-00000000000{part[0]}" for part in ("1111", "1222"))


def columns(line):
    return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line)


@pytest.fixture
def talk(desk):
    desk.say(*(f"word {number} " + "漢字 and more text " * 12 for number in range(30)))
    for id in (FIRST, SECOND):
        item = {"type": "message", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": f"word reply{id[-2:]}{id[10]}"}]
        line = {"timestamp": "2026-04-01T08:00:00Z", "type": "response_item", "payload": item}
        desk.write(f".codex/sessions/2026/04/01/rollout-{id}.jsonl", json.dumps(line) + "\n")
    desk.run("capture")
    return desk


@pytest.mark.parametrize(
    "words",
    [
        "--help",
        "recall --help",
        "recall word --context 1",
        "recall --thread s",
        "recall word --role usr",
        "sessions",
        "status",
        "forget --thread cc:session:s",
        "show s",
        "stats",
        "compact",
        "trust",
        "verify",
    ],
)
def test_output_fits_the_terminal(talk, words):
    shown = talk.on_terminal(*words.split(), size=(24, 72), PAGER="cat", NO_COLOR="1")
    # A path is there to be copied, so it is never broken.
    lines = [line for line in shown.splitlines() if not re.fullmatch(r" */\S+", line)]
    assert shown.strip() and [line for line in lines if columns(line) > 72] == []


def test_help_groups_the_commands(desk):
    assert re.search(r"^Find and read:\n  find .*\n  sessions ", desk.run("--help").stdout, re.M)
    assert "Find and read:" in desk.run(code=2).stderr


def test_short_ids_tell_sessions_apart_and_are_taken_back(talk):
    shown = talk.on_terminal("recall", "word", "--source", "codex", NO_COLOR="1")
    short = sorted(re.findall(r"^(\S+)  codex$", shown, re.M))
    assert short == ["019a0000-11", "019a0000-12"]
    for name, id in zip(short, (FIRST, SECOND)):
        assert talk.json("recall", "--thread", name)["thread"] == f"codex:session:{id}"
    assert FIRST in talk.run("forget", "--thread", short[0], code=1).stderr
    assert FIRST in talk.run("recall", "word", "--source", "codex").stdout


def test_only_long_output_goes_through_the_pager(talk):
    pager = 'echo "paged with $LESS"; cat'
    plain = talk.on_terminal("recall", "--thread", "s", size=SCREEN, PAGER="")
    paged = talk.on_terminal("recall", "--thread", "s", size=SCREEN, PAGER=pager)
    assert paged == "paged with FRX\n" + plain
    kept = talk.on_terminal("recall", "--thread", "s", size=SCREEN, PAGER=pager, LESS="S")
    assert kept.startswith("paged with S\n")
    short = talk.on_terminal("recall", "word", "--limit", 1, size=SCREEN, PAGER=pager)
    assert "word" in short and "paged" not in short


@pytest.mark.parametrize("variables", [{"PAGER": "no-such-pager"}, {"PATH": "/nonexistent"}])
def test_a_missing_pager_loses_nothing(desk, variables):
    desk.say(*(f"word {number} " + "x " * 300 for number in range(500)))
    desk.run("capture")
    plain = desk.on_terminal("recall", "--thread", "s", size=SCREEN, PAGER="")
    shown = desk.on_terminal("recall", "--thread", "s", size=SCREEN, code=0, **variables)
    assert len(plain) > 300_000 and shown.endswith(plain) and shown.count("word 0 ") == 1


def test_quitting_the_pager_keeps_the_verdict_and_the_warnings(damaged):
    shown = damaged.on_terminal("recall", "--thread", "s", size=(3, 80), code=1, PAGER="head -1")
    assert "desk~cc.s" in shown and "word three" not in shown


@pytest.mark.parametrize(
    ("words", "code"),
    [("verify", 1), ("status", 1), ("recall --thread s", 1), ("recall word", 0), ("--help", 0)],
)
def test_a_closed_pipe_changes_no_exit_code(damaged, words, code):
    reader, writer = os.pipe()
    os.close(reader)
    assert damaged.start(*words.split(), stdout=writer, stderr=writer).wait(60) == code
    os.close(writer)


def test_roles_and_sources_take_lists(talk):
    def sources(*words):
        return sorted({hit["source"] for hit in talk.json("recall", "word", "--limit", 99, *words)})

    assert sources("--role", "assistant") == sources("--source", "pi, codex") == ["codex"]
    assert sources("--role", "user,assistant") == ["cc", "codex"]
    assert sources("--source", "claude", "--source", "codex") == ["cc", "codex"]


@pytest.mark.parametrize(
    ("flag", "value", "listed"),
    [("--role", "user,usr", "tool_use"), ("--source", "cdex", "codex"), ("--kind", "mial", "mail")],
)
def test_an_unknown_value_is_wrong_usage(talk, flag, value, listed):
    message = talk.run("recall", "word", flag, value, code=2).stderr
    assert f'"{value.split(",")[-1]}"' in message and listed in message


def test_a_value_that_the_record_holds_is_known_and_a_library_takes_any(talk):
    import turnrecord

    record = turnrecord.Record(talk.root, "desk")
    assert record.search("word", kind="memo", role="memo", source="test") == []
    record.append("desk~notes", [note("word", kind="memo")])
    assert len(talk.json("recall", "word", "--kind=memo", "--role=memo", "--source=test")) == 1
    assert "memo" in talk.run("recall", "word", "--kind=mem", code=2).stderr
    for sources in (["test", "codex"], "test,codex"):
        assert len(record.search("word", source=sources)) == 3


@pytest.mark.parametrize(
    ("words", "code"), [("recall word", 1), ("sessions", 1), ("restore s", 1), ("verify", 1)]
)
def test_an_empty_record_says_how_to_begin(desk, words, code):
    assert desk.run(*words.split(), code=code).stderr.count("`turn-record setup`") == 1
    desk.say("other", session="t")
    desk.run("capture")
    assert "setup" not in desk.run("recall", "word", code=1).stderr


@pytest.mark.parametrize("words", ["resume s --print", "restore s --to-harness"])
def test_a_command_to_copy_is_never_broken(desk, words):
    folder = desk.home / "a folder with many words in its name"
    folder.mkdir()
    transcript = desk.say("word", cwd=str(folder))
    desk.run("capture")
    transcript.unlink()
    shown = desk.on_terminal(*words.split(), size=(24, 40), code=0)
    assert f"cd '{folder}' && claude --resume s\n" in shown
