"""`setup --agents` adds a server and a skill to each harness, and touches nothing else."""

import json
import os
import shutil
import stat
import time

import pytest
from conftest import COMMAND, tree

tomllib = pytest.importorskip("tomllib")
ONLY = ("--agents", "--no-hooks", "--no-service")
SKILLS = [f"{folder}/skills/turn-record/SKILL.md" for folder in (".claude", ".codex", ".pi/agent")]
JSON_FILES = [
    '{\n  "primaryApiKey": "k\\u00e9y",\n  "n": 1.50,\n  "cut": "\\ud83d"\n}',
    '{"projects":{"/a":{"mcpServers":{}}},"mcpServers":{"other":{"command":"x"}},"z":[]}\n',
    '\ufeff{\r\n\t"mcpServers": {\r\n\t\t"other": { "url": "x" }\r\n\t}\r\n}  \r\n',
]
TOML_FILES = [
    '# mine\nmodel   = "m" # why\n\n[mcp_servers.other]\ncommand = "x"\n\n[tui]\na = 1\n# end\n',
    '\ufeffmodel = "m"\r\n[features]\r\nx = true',
    'mcp_servers.other.command = "x"\n',
    'mcp_servers = {other = {command = "x"}}\n',
    "# only a comment\n",
]


@pytest.fixture
def three(desk):
    desk.say("word")
    for folder in (".codex", ".pi/agent"):
        (desk.home / folder).mkdir(parents=True)
    return desk


def settings(machine):
    return {name: text for name, text in tree(machine.home).items() if name[:12] != ".turn-record"}


def servers(path):
    text = path.read_text("utf-8-sig")
    is_toml = path.suffix == ".toml"
    return tomllib.loads(text)["mcp_servers"] if is_toml else json.loads(text)["mcpServers"]


def test_it_installs_once_and_uninstalls_exactly(three):
    before = settings(three)
    planned = three.json("setup", *ONLY, "--dry-run")["steps"]
    assert sum(step.startswith("would register") for step in planned) == 3
    assert settings(three) == before
    three.run("setup", *ONLY)
    for file in (".claude.json", ".codex/config.toml", ".pi/agent/mcp.json"):
        entry = servers(three.home / file)["turn-record"]
        assert [entry["command"], *entry["args"]] == [
            str(COMMAND),
            "mcp",
            "--root",
            str(three.root),
        ]
    assert "CODEX_HOME" in servers(three.home / ".codex/config.toml")["turn-record"]["env_vars"]
    installed = settings(three)
    assert all(f"{COMMAND} find".encode() in installed[skill] for skill in SKILLS)
    assert all("up to date" in step for step in three.json("setup", *ONLY)["steps"])
    assert settings(three) == installed
    agents = three.json("status")["agents"]
    assert [it[part]["state"] for it in agents for part in ("server", "skill")] == ["installed"] * 6
    assert "pi: server installed, skill installed" in three.run("status").stdout
    three.run("setup", "--uninstall", "--no-service")
    assert settings(three) == before


def test_plain_setup_adds_none(three):
    three.run("setup", "--no-service")
    assert not {".claude.json", *SKILLS} & set(settings(three))
    assert "setup --agents" in three.run("status").stdout


@pytest.mark.parametrize(
    ("file", "text"),
    [(".claude.json", text) for text in JSON_FILES]
    + [(".codex/config.toml", text) for text in TOML_FILES],
)
def test_the_users_bytes_mode_and_symlink_stay(three, file, text):
    real = three.home / f"dotfile.{file.rpartition('.')[2]}"
    real.write_bytes(text.encode())
    real.chmod(0o640)
    (three.home / file).symlink_to(real)
    three.run("setup", *ONLY)
    assert servers(real)["turn-record"]["command"] == str(COMMAND)
    assert ("other" in servers(real)) == ("other" in text)
    assert (three.home / file).is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    assert real.read_bytes().count(b"\r\n") in (0, real.read_bytes().count(b"\n"))
    three.run("setup", *ONLY, "--uninstall")
    assert real.read_bytes() == text.encode()


def test_what_has_our_name_and_is_not_ours_is_left_alone(three):
    entry = {"mcpServers": {"turn-record": {"command": "npx", "args": ["turn-record", "mcp"]}}}
    three.write(".claude.json", json.dumps(entry))
    three.write(".codex/config.toml", '[mcp_servers.turn-record]\nurl = "http://127.0.0.1:1"\n')
    three.write(SKILLS[0], "my own")
    before = settings(three)
    for flags in ([], ["--uninstall"]):
        steps = three.json("setup", *ONLY, *flags)["steps"]
        assert sum("is not ours, and is left alone" in step for step in steps) == 3
        assert before.items() <= settings(three).items()


def test_a_moved_command_is_mended_and_the_users_additions_stay(three):
    old = shutil.copy(COMMAND, three.home)
    three.execute([old, "setup", *ONLY])
    os.remove(old)
    path = three.home / ".claude.json"
    entry = servers(path)["turn-record"]
    entry |= {"args": [*entry["args"], "--all-projects"], "env": {"TZ": "UTC"}}
    path.write_text(json.dumps({"mcpServers": {"turn-record": entry}}))
    assert [item["kind"] for item in three.json("status", code=1)["attention"]] == ["agents"] * 3
    three.run("setup", "--no-service")
    assert servers(path)["turn-record"] == {**entry, "command": str(COMMAND)}
    assert not any(old.encode() in text for text in settings(three).values())
    three.run("status")


def test_the_harnesses_variables_are_followed(desk):
    names = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR")
    desk.env |= {name: str(desk.home / name) for name in names}
    desk.run("setup", *ONLY)
    files = zip(names, (".claude.json", "config.toml", "mcp.json"), strict=True)
    expected = {f"{name}/skills/turn-record/SKILL.md" for name in names}
    assert set(settings(desk)) == expected | {f"{name}/{file}" for name, file in files}


@pytest.mark.parametrize("text", ['{"key": "hunter2",}', '"hunter2"', '{"mcpServers": "hunter2"}'])
def test_a_file_that_does_not_parse_is_named_and_never_quoted(three, text):
    path = three.write(".claude.json", text)
    done = three.run("setup", *ONLY, code=1)
    assert f"{path} is left alone" in done.stderr and "hunter2" not in done.stderr + done.stdout
    assert path.read_text() == text and "turn-record" in servers(three.home / ".codex/config.toml")


def test_it_waits_for_claude_codes_lock_and_keeps_what_was_written_meanwhile(three):
    path, lock = three.write(".claude.json", '{"starts": 1}'), three.home / ".claude.json.lock"
    lock.mkdir()
    setup = three.start("setup", *ONLY)
    time.sleep(1)
    assert path.read_text() == '{"starts": 1}'
    path.write_text('{"starts": 2}')
    lock.rmdir()
    assert setup.wait() == 0 and not lock.exists()
    assert json.loads(path.read_text())["starts"] == 2 and "turn-record" in servers(path)
