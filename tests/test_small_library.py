"""The libraries have none of the command, and the launchers still lead to it."""

import json
import re
import shlex
import signal
import subprocess
import sys

import pytest
from conftest import BUILD_ENVIRONMENT, BUILT, CHECKOUT, COMMAND, NODE, PYTHON_PACKAGE, eventually

LIBRARIES = ["turnrecord-ffi", "turnrecord-python", "turnrecord-node"]
# Each name also stands for its family, such as `tokio-util`. Tantivy brings `htmlescape`, one
# function, and napi brings `futures`, which starts no runtime.
BARRED = {
    "the command": "turnrecord-cli turnrecord-remote clap",
    "HTML": "maud askama minijinja tera handlebars pulldown-cmark comrak html5ever ammonia",
    "an async runtime": "tokio async-std async-io async-executor smol mio rmcp",
    "the network": "socket2 http hyper h2 reqwest ureq curl axum tower quinn object_store aws "
    "rustls native-tls openssl ssh2 russh hickory",
}
NODE_LAUNCHER = [NODE, CHECKOUT / "bindings-node/bin/turn-record.js"]
# What `setup` wrote into hooks and services while the packages' modules had the command.
PYTHON_LAUNCHER = [
    *(sys.executable, "-I", "-c"),
    "import sys; sys.path.insert(0, sys.argv.pop(1)); "
    "from turnrecord.__main__ import main; sys.exit(main())",
    PYTHON_PACKAGE,
]
launchers = pytest.mark.parametrize(
    "launcher", [PYTHON_LAUNCHER, NODE_LAUNCHER], ids=["pip", "npm"]
)


@pytest.fixture(scope="module")
def dependencies():
    """What each crate links when all are built at once, which turns on the most features."""
    words = "cargo tree --locked --workspace --edges normal,no-proc-macro --prefix none --no-dedupe"
    trees = subprocess.check_output(words.split(), cwd=CHECKOUT, env=BUILD_ENVIRONMENT, text=True)
    lists = [[line.split()[0] for line in it.splitlines()] for it in trees.strip().split("\n\n")]
    return {names[0]: set(names) for names in lists}


def barred_among(crates):
    families = "|".join(" ".join(BARRED.values()).split())
    return {name for name in crates if re.match(rf"({families})($|[-_])", name)}


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_library_depends_on_no_command_html_runtime_or_network(library, dependencies):
    assert "tantivy" in dependencies[library]
    assert barred_among(dependencies[library]) == set()
    assert barred_among(dependencies["turnrecord-cli"]) >= {"clap_builder", "maud"}


def check_only_the_executable_has_the_command(library, executable):
    for mark in (b"Content-Security-Policy", b"clap_builder"):
        assert mark in executable.read_bytes() and mark not in library.read_bytes()


@pytest.mark.parametrize("name", ["libturnrecord", "libturnrecord_python", "libturnrecord_node"])
def test_a_built_library_has_none_of_the_command(name):
    suffix = "dylib" if sys.platform == "darwin" else "so"
    check_only_the_executable_has_the_command(BUILT / f"{name}.{suffix}", COMMAND)


@launchers
def test_an_earlier_hook_still_captures_and_setup_replaces_it(launcher, desk):
    desk.say("fresh words")
    command = shlex.join(map(str, [*launcher, "capture", "--hook", "--root", desk.root]))
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}
    settings = desk.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    event = json.dumps({"session_id": "s", "hook_event_name": "Stop"})
    desk.execute(["sh", "-c", command], input=event)
    assert b"fresh words" in desk.journals()["desk~cc.s/journal.jsonl"]

    desk.execute([*launcher, "setup"])
    [group] = json.loads(settings.read_text())["hooks"]["Stop"]
    [hook] = group["hooks"]
    program, subcommand, *_ = shlex.split(hook["command"])
    assert program.endswith("/turn-record") and subcommand == "capture"


@launchers
def test_an_earlier_service_still_watches_and_stops(launcher, desk):
    desk.command = launcher
    desk.say("first words")
    watcher = desk.start("capture", "--watch")
    try:
        eventually(lambda: "desk~cc.s/journal.jsonl" in desk.journals())
    finally:
        watcher.send_signal(signal.SIGTERM)
    assert watcher.wait(30) == 0
    desk.run("--no-such-flag", code=2)


@launchers
def test_a_launcher_passes_on_a_descriptor_that_an_argument_names(launcher, desk):
    row = {"message_id": "m", "conversation_id": "c", "from": "ann", "to": "bob", "body": "walrus"}
    desk.write("rows", json.dumps({**row, "created_at": "2026-04-01T08:00:00Z"}))
    desk.execute(["sh", "-c", '"$@" import aweb /dev/fd/7 7< rows', "-", *launcher])
    assert len(desk.find("walrus")) == 1
