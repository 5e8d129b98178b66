"""The code blocks of release 0.1's manual, against this build.

manual-0.1.txt holds a copy of them, so that these tests need no git history. They run as that
release's own tests ran them. Its lines for building and installing are test_packages.py's to run.
"""

import json
import re
import shutil
import subprocess

import pytest
import turnrecord
from conftest import CHECKOUT, SHOP
from test_docs import LANGUAGES, check_recipe, code, run_examples, shell

RELEASE = "a53c55a"
COPY = CHECKOUT / "tests/manual-0.1.txt"
PAGES = dict(re.findall(r"^==> (\S+)\n(.*?)(?=^==> |\Z)", COPY.read_text(), re.M | re.S))


def blocks(text):
    return re.findall(r"^```.+?^```\n", text, re.M | re.S)


def test_the_copy_has_every_block_of_the_release():
    def git(*words):
        return subprocess.run(["git", *words], cwd=CHECKOUT, capture_output=True, text=True)

    if not shutil.which("git") or git("cat-file", "-e", f"{RELEASE}:README.md").returncode:
        pytest.skip(f"commit {RELEASE} is not here, as in a shallow clone or an sdist")
    names = git("ls-tree", "-r", "--name-only", RELEASE, "README.md", "docs").stdout.split()
    released = {name: "".join(blocks(git("show", f"{RELEASE}:{name}").stdout)) for name in names}
    assert {name: text for name, text in released.items() if text} == PAGES


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in PAGES for language in LANGUAGES if code(PAGES[page], language)],
)
def test_examples_run(page, language, desk):
    output = run_examples(desk.with_sample(), language, code(PAGES[page], language))
    if language == "c":
        assert output == '{"a":[true],"b":1}\n'


@pytest.mark.parametrize("tool", ["rsync", "git"])
def test_the_recipes_converge_and_carry_nothing_local(tool, desk, laptop, tmp_path):
    check_recipe(tool, code(PAGES["docs/machines.md"], f"sh {tool}"), desk, laptop, tmp_path)


def test_the_rclone_recipe_converges(desk, laptop, tmp_path):
    rclone = shutil.which("rclone") or pytest.skip("rclone is missing")
    as_desk = code(PAGES["docs/machines.md"], "sh untested")
    as_laptop = re.sub("desk|laptop", lambda m: "desk" if m[0] == "laptop" else "laptop", as_desk)
    for machine in (desk, laptop):
        owner = machine.env["TURN_RECORD_OWNER"]
        (tmp_path / "hub/turns" / owner).mkdir(parents=True)
        (machine.stand_ins / "rclone").symlink_to(rclone)
        settings = f"[remote]\ntype = alias\nremote = {tmp_path}/hub\n"
        machine.write(".config/rclone/rclone.conf", settings)

    for text in ("first", "last"):
        for machine in (desk, laptop):
            owner = machine.env["TURN_RECORD_OWNER"]
            machine.say(f"word {text} {owner}", session=owner)
            machine.run("capture")
        for machine, recipe in [(desk, as_desk), (laptop, as_laptop), (desk, as_desk)]:
            shell(machine, recipe)

    assert desk.journals() == laptop.journals() and len(laptop.find("word")) == 4


def test_the_ignore_file_keeps_out_what_it_did(desk):
    desk.with_sample().write(".turn-record/ignore", code(PAGES["docs/privacy.md"], "text"))
    desk.write(".claude/projects/-work-private/p.jsonl", desk.say("word", session="s").read_text())
    rollout = next(desk.home.glob(".codex/sessions/2026/*/*/*.jsonl"))
    old_name = f".codex/sessions/2025/01/01/{rollout.name}".replace("5a1e0000", "01d00000")
    desk.write(old_name, rollout.read_text().replace("5a1e0000", "01d00000"))

    desk.run("capture")
    assert [session["thread"] for session in desk.json("sessions")] == ["cc:session:s"]
    (desk.root / "ignore").unlink()
    desk.run("capture")
    assert len(desk.json("sessions")) == 6


def test_a_pipe_gets_the_three_lines_of_a_hit(desk):
    assert code(PAGES["docs/command.md"], "text").startswith("<ts>  [<kind>] <from>")
    desk.with_sample().run("capture")
    heading, snippet, turn_id = desk.run("recall", "cafe").stdout.splitlines()
    assert heading == f"2026-04-01T08:00:00.000Z  [session] desk  {SHOP} @line:2"
    assert re.fullmatch(r"    \S.*café.*", snippet) and re.fullmatch(r"    t1:\w{64}", turn_id)


def test_the_session_turn_is_sound():
    turn = turnrecord.finish_turn(json.loads(code(PAGES["docs/format.md"], "json")))
    assert turnrecord.verify_turn(turn).ok
