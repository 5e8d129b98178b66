"""`setup`, in scratch homes and with stand-ins for the service managers."""

import json
import os
import plistlib
import shlex
import shutil

import pytest
from conftest import COMMAND, program, said, tree

THEIRS = {"type": "command", "command": "notify-send done"}
UNIT = ".config/systemd/user/turn-record-capture.service"
PLIST = "Library/LaunchAgents/ai.aweb.turn-record-capture.plist"
SYSTEMD, LAUNCHD = ["--service-manager", "systemd"], ["--service-manager", "launchd"]


def hooks(path, event="Stop"):
    groups = json.loads(path.read_text(encoding="utf-8-sig"))["hooks"][event]
    return [hook for group in groups for hook in group["hooks"]]


def install(machine, folder):
    (machine.home / folder).mkdir()
    machine.command = [shutil.copy(COMMAND, machine.home / folder)]


def check_the_hook_captures(machine):
    """Runs the installed hook as Claude Code does, with nothing to lean on."""
    machine.say("fresh words")
    event = json.dumps({"session_id": "s", "hook_event_name": "Stop", "stop_hook_active": False})
    command = hooks(machine.home / ".claude/settings.json")[-1]["command"]
    env = {"HOME": str(machine.home), "PATH": "/nonexistent"}
    assert machine.execute(["/bin/sh", "-c", command], env=env, input=event).stdout == ""
    assert b"fresh words" in machine.journals()["desk~cc.s/journal.jsonl"]


def test_setup_keeps_what_is_not_ours_and_uninstall_gives_it_back(desk):
    install(desk, "my tools")
    desk.say("word")
    settings = {
        "z": 1,
        "hooks": {"PreToolUse": [], "Stop": [{"matcher": "", "hooks": [THEIRS]}]},
        "a": [{"b": "é"}],
    }
    original = json.dumps(settings, indent=4).replace('"z": 1', '"z": 1.50e300') + "\n"
    real = desk.write("dotfiles/settings.json", original)
    real.chmod(0o640)
    (desk.home / ".claude/settings.json").symlink_to(real)
    broken = desk.write(".claude-old/settings.json", "{ // a comment\n}")
    other = desk.write("config/settings.json", '\ufeff{\r\n\t"model": "m"\r\n}')
    desk.env["CLAUDE_CONFIG_DIR"] = str(other.parent)
    before = tree(desk.home)

    assert "would set the hooks" in desk.run("setup", "--dry-run", *SYSTEMD, code=1).stdout
    assert tree(desk.home) == before and not desk.calls.exists()

    assert str(broken) in desk.run("setup", *SYSTEMD, code=1).stderr
    command = hooks(other)[0]["command"]
    assert shlex.split(command) == [
        desk.command[0],
        "capture",
        "--hook",
        "--root",
        str(desk.root),
        "--owner",
        "desk",
    ]
    ours = {"type": "command", "command": command, "async": True, "timeout": 120}
    assert (hooks(real), hooks(real, "SessionEnd")) == ([THEIRS, ours], [ours])
    assert (
        desk.home / ".claude/settings.json"
    ).is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert list(json.loads(real.read_text())) == ["z", "hooks", "a"]
    assert desk.find("word") == ["word"] and "restart" in desk.calls.read_text()

    installed = tree(desk.home)
    desk.calls.unlink()
    desk.run("setup", *SYSTEMD, code=1)
    assert tree(desk.home) == installed and "restart" not in desk.calls.read_text()
    check_the_hook_captures(desk)

    install(desk, "moved")
    desk.run("setup", *SYSTEMD, code=1)
    assert len(hooks(real)) == 2 and "moved" in hooks(real)[1]["command"]

    desk.run("setup", "--uninstall", *SYSTEMD, code=1)
    after = tree(desk.home)
    assert all(after[name] == content for name, content in before.items() if "projects" not in name)
    assert UNIT not in after and desk.find("word") == ["word"]


def test_the_references_hooks_and_timer_are_taken_over(desk):
    del desk.env["TURN_RECORD_OWNER"]
    root = desk.home / "old record"
    old = f"node '/opt/oats/bin/capture.mjs' --owner mac-a --root '{root}' --quiet"
    doubtful = {"type": "command", "command": "node /opt/screen/capture.mjs --fullscreen"}
    groups = [{"hooks": [{"type": "command", "command": old}, doubtful]}]
    settings = desk.write(".claude/settings.json", json.dumps({"hooks": {"Stop": groups}}))
    timer = desk.write(UNIT.replace(".service", ".timer"), "[Timer]\n")
    desk.say("word")
    for _ in range(2):
        desk.run("setup", *SYSTEMD)
        ours, kept = hooks(settings)
        assert (shlex.split(ours["command"])[-4:], kept) == (
            ["--root", str(root), "--owner", "mac-a"],
            doubtful,
        )
    assert (root / "streams/mac-a~cc.s").is_dir() and not desk.root.exists()
    assert (
        not timer.exists() and "disable --now turn-record-capture.timer" in desk.calls.read_text()
    )


def test_the_folders_that_oats_registered_are_still_captured_by_our_hook(desk):
    root = desk.home / "old record"
    old = f"node /opt/oats/bin/capture-hook.mjs --owner desk --root '{root}' --quiet"
    groups = [{"hooks": [{"type": "command", "command": old}]}]
    settings = desk.write(".claude/settings.json", json.dumps({"hooks": {"Stop": groups}}))
    live, retired = ({"source": "cc", "path": str(desk.home / name)} for name in ("a", "b"))
    entry = {"schemaVersion": 1, "roots": [live], "retiredRoots": [retired]}
    desk.write(f"old record/capture-roots/{'0' * 64}.json", json.dumps(entry))
    desk.write("a/p/first.jsonl", said("before setup"))
    desk.run("setup", *SYSTEMD)
    assert (root / "streams/desk~cc.first").is_dir()

    desk.write("b/p/second.jsonl", said("after setup"))
    [hook] = hooks(settings)
    assert "capture-hook.mjs" not in hook["command"]
    desk.execute(["/bin/sh", "-c", hook["command"]], env={"HOME": str(desk.home)})
    assert (root / "streams/desk~cc.second").is_dir()


@pytest.mark.parametrize("folder", ["100% a&b", 'it\'s "quoted" $HOME \\ <x>'])
def test_paths_stay_text_in_the_unit_the_plist_and_the_hook(desk, folder):
    install(desk, folder)
    desk.root = desk.home / folder / "record"
    desk.env["CODEX_HOME"] = str(desk.home / folder)
    desk.say("word")
    words = [desk.command[0], "capture", "--watch", "--root", str(desk.root), "--owner", "desk"]

    desk.run("setup", "--root", desk.root, *LAUNCHD)
    agent = plistlib.loads((desk.home / PLIST).read_bytes())
    assert (agent["ProgramArguments"], agent["EnvironmentVariables"]) == (
        words,
        {"CODEX_HOME": desk.env["CODEX_HOME"]},
    )
    assert (agent["RunAtLoad"], agent["KeepAlive"], agent["ThrottleInterval"]) == (True, True, 60)
    assert "launchctl bootstrap gui/" in desk.calls.read_text()
    check_the_hook_captures(desk)

    desk.run("setup", *SYSTEMD)
    unit = dict(
        line.split("=", 1) for line in (desk.home / UNIT).read_text().splitlines() if "=" in line
    )
    read_back = [
        word.replace("%%", "%").replace("$$", "$") for word in shlex.split(unit["ExecStart"])
    ]
    assert (read_back[-7:], unit["Restart"], unit["RestartSec"]) == (words, "always", "60")
    assert desk.execute([program("systemd-analyze"), "verify", desk.home / UNIT]).stderr == ""


def test_when_enabling_fails_it_says_what_to_run(desk):
    desk.stand_in("systemctl", "exit 1")
    assert "run it yourself: systemctl --user enable" in desk.run("setup", *SYSTEMD).stdout


def test_the_names_are_saved(desk):
    desk.run("setup", "--no-hooks", "--no-service", "--owner", "one", "--record-owner", "me")
    assert json.loads((desk.root / "config.json").read_text()) == {
        "format": 1,
        "owner": "one",
        "record_owner": "me",
    }
    assert not desk.calls.exists()


def test_bootstrap_is_tried_again_while_launchd_unloads_the_agent(desk):
    count = f'"$(grep -c bootstrap "{desk.calls}")"'
    script = f'echo "$1" >> "{desk.calls}"; [ "$1" != bootstrap ] || [ {count} -gt 2 ] || exit 5'
    desk.stand_in("launchctl", script)
    assert "yourself" not in desk.run("setup", *LAUNCHD).stdout
    assert desk.calls.read_text().split() == ["print", "bootout", "enable", *["bootstrap"] * 3]


def test_an_agent_that_was_disabled_is_loaded(desk):
    enabled = desk.home / "enabled"
    cases = f'enable) echo "$2" > "{enabled}";; bootstrap) [ -e "{enabled}" ] || exit 119;;'
    desk.stand_in("launchctl", f'case "$1" in print) exit 113;; {cases} esac')
    assert "yourself" not in desk.run("setup", *LAUNCHD).stdout
    assert enabled.read_text() == f"gui/{os.getuid()}/ai.aweb.turn-record-capture\n"


def test_a_user_who_does_not_linger_is_told(desk):
    assert "linger" not in desk.run("setup", *SYSTEMD).stdout.replace(str(desk.home), "")
    desk.stand_in("loginctl", "echo Linger=no")
    assert "loginctl enable-linger" in desk.run("setup", *SYSTEMD).stdout
