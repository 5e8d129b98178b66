"""`setup` and Codex, which runs a hook only once its configuration has the hook's hash."""

import hashlib
import json

import pytest
from conftest import tree

tomllib = pytest.importorskip("tomllib")

THEIRS = {"hooks": [{"type": "command", "command": "notify-send done"}]}
CONFIG = '# Mine\nmodel   = "m"  # aligned\n\n[features]\napps = false\n'


def states(machine, folder=".codex"):
    text = (machine.home / folder / "config.toml").read_text(encoding="utf-8-sig")
    return tomllib.loads(text).get("hooks", {}).get("state", {})


def approval(event, hook):
    """As Codex 0.177's `hooks/list` gives it."""
    identity = {"event_name": event, "hooks": [{"async": False, **hook}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return {"trusted_hash": "sha256:" + hashlib.sha256(text.encode()).hexdigest()}


@pytest.mark.parametrize(
    "config",
    [CONFIG, "\ufeff" + CONFIG.replace("\n", "\r\n"), CONFIG.rstrip(), ""],
    ids=["plain", "windows", "no last newline", "empty"],
)
def test_only_our_hooks_are_approved_and_uninstall_gives_all_back(desk, config):
    real = desk.write("dotfiles/config.toml", config)
    real.chmod(0o640)
    path = desk.write(".codex/hooks.json", json.dumps({"hooks": {"Stop": [THEIRS]}}, indent=2))
    path.with_name("config.toml").symlink_to(real)
    before = tree(desk.home)
    assert "would approve" in desk.run("setup", "--dry-run").stdout and tree(desk.home) == before

    desk.run("setup", "--no-service")
    events = json.loads(path.read_text())["hooks"]
    [stop], [end] = events["Stop"][1]["hooks"], events["SessionEnd"][0]["hooks"]
    assert (events["Stop"][0], "async" in stop, end["timeout"]) == (THEIRS, False, 3)
    assert states(desk) == {
        f"{path}:stop:1:0": approval("stop", stop),
        f"{path}:session_end:0:0": approval("session_end", end),
    }
    assert real.read_bytes().startswith(config.encode()) and real.stat().st_mode & 0o777 == 0o640

    installed = tree(desk.home)
    assert "approve" not in desk.run("setup", "--no-service").stdout
    assert tree(desk.home) == installed
    desk.say("word")
    # Codex takes any output of a `Stop` hook for a verdict.
    assert desk.execute(["/bin/sh", "-c", stop["command"]], input="{}").stdout == ""
    assert desk.find("word") == ["word"]

    desk.run("setup", "--uninstall", "--no-service")
    after = tree(desk.home)
    assert {name: after[name] for name in before} == before


def test_the_users_later_hooks_keep_their_approval_when_ours_go(desk):
    desk.env["CODEX_HOME"] = str(desk.home / "elsewhere")
    desk.run("setup", "--no-service")
    path = desk.home / "elsewhere/hooks.json"
    file = json.loads(path.read_text())
    file["hooks"]["Stop"].append(THEIRS)
    path.write_text(json.dumps(file))
    state = f'[hooks.state."{path}:stop:1:0"]\ntrusted_hash = "sha256:theirs"\n'
    desk.write("elsewhere/config.toml", state, "a")
    desk.run("setup", "--uninstall", "--no-service")
    assert states(desk, "elsewhere") == {f"{path}:stop:0:0": {"trusted_hash": "sha256:theirs"}}


def test_a_hook_that_the_user_turned_off_stays_off(desk):
    key = f"{desk.home}/.codex/hooks.json:stop:0:0"
    desk.write(
        ".codex/config.toml", f'hooks = {{ state = {{ "{key}" = {{ enabled = false }} }} }}\n'
    )
    assert "turns these hooks off" in desk.run("setup", "--no-service").stdout
    assert states(desk)[key]["enabled"] is False and len(states(desk)) == 2


def test_a_configuration_that_does_not_parse_is_left_alone_and_not_quoted(desk):
    config = desk.write(".codex/config.toml", 'model = "m"\nkey = hunter2 oops\n')
    message = desk.run("setup", "--no-service", code=1).stderr
    assert f"{config} is left alone, since line 2" in message and "hunter2" not in message
    assert list(tree(config.parent)) == ["config.toml"]


def test_a_byte_order_mark_goes_since_codex_would_refuse_the_file(desk):
    path = desk.write(".codex/hooks.json", "{}")
    desk.run("setup", "--no-service")
    clean = path.read_bytes()
    path.write_bytes("\ufeff".encode() + clean)
    desk.run("status", code=1)
    desk.run("setup", "--no-service")
    assert path.read_bytes() == clean
