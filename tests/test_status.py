"""`status`: each thing that needs attention is named, and its remedy settles it."""

import json
import os
import shlex
import shutil
import time

import pytest
from conftest import COMMAND, program, said

SYSTEMD, LAUNCHD = ["--service-manager", "systemd"], ["--service-manager", "launchd"]


@pytest.fixture
def well(desk):
    desk.say("first", "second")
    (desk.home / ".codex").mkdir()
    desk.run("setup", *SYSTEMD)
    return desk


def attention(machine):
    return machine.json("status", code=1)["attention"]


def settle(machine, kind):
    """Runs the command that the one item offers, after which all must be well."""
    [item] = attention(machine)
    assert item["kind"] == kind and item["command"] in machine.run("status", code=1).stdout
    for command in item["command"].split(" && "):
        machine.run(*shlex.split(command)[1:])
    assert machine.json("status")["attention"] == []
    return item["problem"]


def test_a_well_machine(well):
    well.say("three", session="deleted")
    well.run("capture")
    (well.home / ".claude/projects/p/deleted.jsonl").unlink()
    status, counted = well.json("status"), well.json("capture", "--status")
    assert {name: status[name] for name in counted} == counted
    assert status["bytes"] == sum(map(len, well.journals().values()))
    assert (status["sessions"], status["only_in_record"]) == (2, 1)
    assert [(hooks["harness"], hooks["state"]) for hooks in status["hooks"]] == [
        ("Claude Code", "installed"),
        ("Codex", "installed"),
    ]
    assert status["watcher"] == {"manager": "systemd", "running": True, "lingers": True}
    screen = well.on_terminal("status", size=(24, 80), code=0, NO_COLOR="1")
    assert "~/.turn-record" in screen and "Nothing needs attention" in screen


def test_a_forgotten_session_is_not_counted(well):
    well.say("secret", session="t")
    well.run("forget", "--matching", input="first")
    well.run("forget", "--thread", "cc:session:t")
    assert well.json("status", code=1)["sessions"] == len(well.json("sessions")) == 1


def test_another_machines_request_is_found_again_after_each_change(well, laptop):
    def notices():
        return [item["problem"] for item in attention(well) if item["kind"] == "trust"]

    well.say("three", session="t")
    well.run("capture")
    for count, text in enumerate(["second", "three"], 1):
        laptop.run("sync", well.root)
        laptop.run("forget", "--matching", input=text)
        well.run("sync", laptop.root)
        assert f"({count}, such as" in notices()[0]
        assert notices() == [it["message"] for it in well.json("capture", "--status")["notices"]]


def test_an_empty_record_says_how_to_begin(desk):
    [item] = attention(desk)
    assert item["command"] == "turn-record setup" and not desk.root.exists()


def test_it_opens_no_journal(well, tmp_path):
    log = tmp_path / "opened"
    well.execute([program("strace"), "-f", "-e", "trace=/^open", "-o", log, COMMAND, "status"])
    assert "manifest" in log.read_text() and "desk~cc.s/journal.jsonl" not in log.read_text()


@pytest.mark.parametrize("file", [".claude/settings.json", ".codex/hooks.json"])
def test_missing_hooks(well, file):
    well.write(file, "{}")
    assert file in settle(well, "hooks")


def test_hooks_that_were_declined_are_not_asked_for(desk):
    desk.say("word")
    desk.run("setup", "--no-hooks", "--no-service")
    assert desk.json("status")["hooks"][0]["state"] == "declined"


def test_hooks_whose_command_is_gone(desk):
    desk.say("word")
    old = shutil.copy(COMMAND, desk.home)
    desk.execute([old, "setup", *SYSTEMD])
    os.remove(old)
    assert f"{old}, which is gone" in settle(desk, "hooks")


def test_hooks_for_another_record(desk):
    desk.say("word")
    desk.run("capture")
    desk.run("setup", "--no-service", "--root", desk.home / "other")
    assert "another record" in settle(desk, "hooks")


def test_hooks_that_codex_would_not_run(well):
    well.write(".codex/config.toml", "")
    assert "not approved" in settle(well, "hooks")
    well.write(".codex/config.toml", "[features]\nhooks = false\n", "a")
    assert "turned off" in settle(well, "hooks")


def test_a_watcher_that_is_down_and_a_user_who_does_not_linger(well):
    well.stand_in("systemctl", '[ "$2" != is-active ]')
    well.stand_in("loginctl", "echo Linger=no")
    assert [(item["kind"], item["command"]) for item in attention(well)] == [
        ("watcher", "turn-record setup"),
        ("linger", "loginctl enable-linger"),
    ]


@pytest.mark.parametrize(("state", "code"), [("running", 0), ("spawn scheduled", 1)])
def test_a_loaded_agent_may_not_be_running(desk, state, code):
    desk.run("setup", *LAUNCHD)
    desk.stand_in("launchctl", f"printf 'agent = {{\\n\\tstate = {state}\\n}}\\n'")
    assert desk.json("status", code=code)["watcher"]["running"] == (code == 0)


def test_no_recent_good_pass(well):
    then = time.time() - 2 * 86400
    os.utime(well.root / "index/turnrecord/last-good-pass", (then, then))
    assert "No pass has succeeded since" in settle(well, "pass")


def test_a_failed_file(well):
    broken = well.write(".codex/sessions/2026/01/01/rollout.jsonl.zst", "not compressed")
    well.run("capture", code=1)
    broken.unlink()
    assert str(broken) in settle(well, "failed")


def test_a_held_file(well):
    held = well.write(".claude/projects/p/it's new.jsonl", json.dumps({"type": "summary"}) + "\n")
    well.run("capture")
    [note] = well.json("status")["notes"]
    assert note["kind"] == "held" and str(held) in note["problem"]
    assert note["problem"] in well.run("status").stdout
    for command in note["command"].split(" && "):
        well.run(*shlex.split(command)[1:])
    assert well.json("status")["notes"] == []


def test_capturing_by_hand_is_well_for_a_day(desk):
    desk.say("word")
    desk.run("capture")
    assert desk.json("status")["hooks"][0]["state"] == "not_installed"
    assert desk.run("status").stdout.count("not installed (`turn-record setup`)") == 2
    then = time.time() - 86401
    os.utime(desk.root / "index/turnrecord/last-good-pass", (then, then))
    assert [item["kind"] for item in attention(desk)] == ["pass", "hooks", "watcher"]


def test_half_of_the_hooks(desk):
    desk.say("word")
    desk.run("setup", "--no-service")
    settings = json.loads((desk.home / ".claude/settings.json").read_text())
    del settings["hooks"]["Stop"]
    desk.write(".claude/settings.json", json.dumps(settings))
    assert "lacks the hooks" in settle(desk, "hooks")


def test_a_rule_that_matches_nothing(well):
    well.write(".turn-record/ignore", "/work/shoop\n")
    well.run("capture")
    [item] = attention(well)
    assert item["kind"] == "ignore" and "/work/shoop" in item["problem"]


@pytest.mark.parametrize(
    ("name", "text", "kind", "remedy"),
    [
        ("ignore", '"bad\n', "ignore", "edit that file, then"),
        (
            "config.json",
            '{"capture_roots":[{"source":"cc","path":"~/gone"}]}',
            "config",
            "correct that, then",
        ),
    ],
)
def test_a_fault_in_the_users_files_is_not_left_to_repair(well, name, text, kind, remedy):
    (well.root / name).write_text(text)
    [item] = [item for item in attention(well) if str(well.root / name) in item["problem"]]
    assert (item["kind"], item["remedy"], item["command"]) == (kind, remedy, "turn-record capture")


def test_damage(well):
    well.write(".claude/projects/p/s.jsonl", said("three"), "a")
    well.run("capture")
    journal = well.root / "streams/desk~cc.s/journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b"second", b"sekond"))
    assert "desk~cc.s" in settle(well, "damage")
