"""Hooks and the watcher."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import time

import pytest
from conftest import eventually, said, watching


def captured(machine):
    return sum(journal.count(b"\n") for journal in machine.journals().values())


def test_a_hook_leaves_a_request_with_the_running_pass_and_returns(desk):
    desk.say("first")
    desk.root.mkdir()
    # The root's lock holds the first pass up for as long as this test likes.
    root = os.open(desk.root, os.O_RDONLY)
    fcntl.flock(root, fcntl.LOCK_EX)
    running = desk.start("capture")
    eventually((desk.root / "index/turnrecord/requests").exists)
    time.sleep(0.2)
    desk.write("elsewhere/projects/p/other.jsonl", desk.say().read_text())
    desk.run(
        "capture", "--hook", env={**desk.env, "CLAUDE_CONFIG_DIR": str(desk.home / "elsewhere")}
    )
    assert captured(desk) == 0
    os.close(root)
    assert (running.wait(30), captured(desk)) == (0, 2)


def crowd(machine):
    """Gives the record enough sessions that a pass may take only the one that has changed."""
    for number in range(200):
        machine.say("first", session=f"s{number}")
    machine.run("capture")


def test_a_hook_takes_the_session_that_it_is_told_of_until_that_ends(desk):
    crowd(desk)
    desk.say("unnamed", session="s0")
    event = {"transcript_path": str(desk.say("named", session="s1")), "hook_event_name": "Stop"}
    desk.run("capture", "--hook", input=json.dumps(event))
    assert (captured(desk), len(desk.find("named"))) == (201, 1)
    desk.run("capture", "--hook", input=json.dumps({**event, "hook_event_name": "SessionEnd"}))
    assert captured(desk) == 202


@pytest.mark.parametrize("event", ["", "not JSON", '{"transcript_path": null}', '{"transcript_'])
def test_a_hook_that_is_told_nothing_takes_everything_and_waits_for_nobody(desk, event):
    crowd(desk)
    desk.say("unnamed", session="s0")
    hook = desk.start("capture", "--hook", stdin=subprocess.PIPE)
    os.write(hook.stdin.fileno(), event.encode())
    assert (hook.wait(30), captured(desk)) == (0, 201)
    hook.stdin.close()


def test_the_watcher_misses_nothing_in_a_record_of_many_sessions(desk):
    crowd(desk)
    with watching(desk):
        for count, session in enumerate(["s0", "s1", "s1", "new"], start=201):
            desk.say(f"line {count}", session=session)
            eventually(lambda count=count: len(desk.find("line")) == count - 200)


def test_fifty_hooks_and_a_watcher_lose_and_double_nothing(desk, laptop):
    with watching(desk):
        hooks = []
        for number in range(50):
            desk.say(*(f"word {number} {line}" for line in range(40)), session=f"s{number % 5}")
            hooks.append(desk.start("capture", "--hook"))
        assert [hook.wait(120) for hook in hooks] == [0] * 50
        eventually(lambda: captured(desk) == 2000)
    shutil.copytree(desk.home / ".claude", laptop.home / ".claude")
    laptop.run("capture", "--owner", "desk")
    assert desk.journals() == laptop.journals()
    assert len(desk.find("word")) == 2000


def test_the_watcher_survives_and_ignores_its_own_reads(desk):
    with watching(desk):
        desk.say("in a root that appears later")
        eventually(lambda: captured(desk) == 1)

        (desk.root / "ignore").mkdir()
        desk.say("after a failed pass")
        eventually(lambda: desk.json("capture", "--status", code=1)["failed"])
        (desk.root / "ignore").rmdir()
        shutil.rmtree(desk.root / "index")
        desk.say("after a deleted index")
        eventually(lambda: desk.json("capture", "--status")["last_good_pass"])
        assert (captured(desk), len(desk.find("after"))) == (3, 2)

        last = desk.json("capture", "--status")["last_pass"]
        time.sleep(3)
        assert desk.json("capture", "--status")["last_pass"] == last


def test_the_watcher_follows_folders_that_are_registered_while_it_runs(desk):
    desk.write("oats/p/a.jsonl", said("registered"))
    with watching(desk):
        retired = [{"source": "cc", "path": str(desk.home / "oats")}]
        entry = {"schemaVersion": 1, "roots": [], "retiredRoots": retired}
        desk.write(".turn-record/capture-roots/one.json", json.dumps(entry))
        eventually(lambda: captured(desk) == 1)
        desk.write("oats/p/a.jsonl", said("watched"), "a")
        eventually(lambda: captured(desk) == 2)

        # The home holds the record too, and what a pass writes there must not start another.
        desk.write("mine/b.jsonl", said("listed"))
        listed = [{"source": "cc", "path": "~"}]
        desk.write(".turn-record/config.json", json.dumps({"capture_roots": listed}))
        eventually(lambda: captured(desk) == 3)
        # Its new journal may start one more pass, which adds nothing.
        time.sleep(5)
        last = desk.json("capture", "--status")["last_pass"]
        time.sleep(3)
        assert desk.json("capture", "--status")["last_pass"] == last


@pytest.mark.skipif(sys.platform != "linux", reason="inotify")
def test_the_watcher_polls_when_inotify_watches_run_out(desk):
    # A user namespace has limits of its own, so the machine's are not touched.
    starve = [
        "unshare",
        "-Ur",
        "sh",
        "-c",
        'echo 1 > /proc/sys/user/max_inotify_watches && exec "$@"',
        "sh",
    ]
    if subprocess.run([*starve, "true"]).returncode:
        pytest.skip("user namespaces are not allowed here")
    desk.say("first")
    desk.command = [*starve, *desk.command]
    with watching(desk, stderr=subprocess.PIPE) as watcher:
        desk.say("second")
        eventually(lambda: captured(desk) == 2)
    assert b"cannot watch" in watcher.stderr.read()


def test_sigterm_during_a_pass_stops_it_cleanly(desk):
    desk.say(*["word"] * 200_000)
    watcher = desk.start("capture", "--watch")
    eventually(lambda: captured(desk))
    watcher.terminate()
    assert watcher.wait(30) == 0
    assert [path.name for path in (desk.root / "streams/desk~cc.s").iterdir()] == ["journal.jsonl"]
    assert desk.journals()["desk~cc.s/journal.jsonl"].endswith(b"\n")


def test_the_watcher_polls_a_codex_file_whose_appends_are_not_reported(desk):
    line = json.dumps({"timestamp": "2026-04-01T08:00:00Z", "type": "event_msg"}) + "\n"
    rollout = desk.write(".codex/sessions/2026/04/01/rollout-a.jsonl", line)
    # inotify does not tell a folder of a write through a link elsewhere. So it is as on macOS.
    os.link(rollout, desk.home / "link")
    with watching(desk):
        desk.write("link", line, "a")
        eventually(lambda: captured(desk) == 2)
