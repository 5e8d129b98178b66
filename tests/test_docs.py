"""The manual's code blocks, run on the sample home, and its links and options.

A page's blocks of one language run as one program, after a first capture. In a `console` block,
each command must also print what the page shows. A label such as `sh untested` keeps a block out.
"""

import re
import shlex
import subprocess
import sys

import pytest
from conftest import BUILT, CHECKOUT, COMMAND, NODE, PYTHON_PACKAGE, program, tree

README = CHECKOUT / "README.md"
PAGES = [README, CHECKOUT / "CHANGELOG.md", *sorted(CHECKOUT.glob("docs/*.md"))]
LANGUAGES = ("sh", "python", "js", "c")


def code(page, label):
    """The blocks with that label, one after another. `page` is a path, or a page's text."""
    text = page if isinstance(page, str) else page.read_text()
    return "".join(re.findall(rf"^```{label}\n(.*?)^```", text, re.M | re.S))


def put_command_on_path(machine):
    if not (machine.stand_ins / "turn-record").exists():
        (machine.stand_ins / "turn-record").symlink_to(COMMAND)


def shell(machine, script, **variables):
    put_command_on_path(machine)
    return machine.execute(["/bin/sh", "-ec", script], env={**machine.env, **variables}).stdout


def run_examples(machine, language, text):
    """Runs `text` as one program, which must succeed, and gives what it prints."""
    if language == "sh":
        return shell(machine, text)
    source = machine.write(f"example.{'mjs' if language == 'js' else language}", text)
    if language == "python":
        put_command_on_path(machine)
        env = {**machine.env, "PYTHONPATH": str(PYTHON_PACKAGE)}
        return machine.execute([sys.executable, source], env=env).stdout
    if language == "js":
        (machine.home / "node_modules").mkdir()
        (machine.home / "node_modules/turnrecord").symlink_to(CHECKOUT)
        return machine.execute([NODE, source]).stdout
    link = [f"-I{CHECKOUT}/include", f"-L{BUILT}", f"-Wl,-rpath,{BUILT}", "-lturnrecord"]
    subprocess.check_call(["cc", source, *link, "-o", machine.home / "example"])
    return machine.execute([machine.home / "example"]).stdout


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in PAGES for language in LANGUAGES if code(page, language)],
    ids=lambda value: getattr(value, "name", value),
)
def test_examples_run(page, language, desk):
    desk.with_sample().run("capture")
    text = code(page, language)
    if (page, language) == (README, "c"):
        text = f"#include <stdio.h>\n#include <turnrecord.h>\nint main(void) {{\n{text}}}\n"
    output = run_examples(desk, language, text)
    if language == "c" or (page == README and language != "sh"):
        assert "Prices are floats" in output


@pytest.mark.parametrize(
    "page", [page for page in PAGES if code(page, "console")], ids=lambda page: page.name
)
def test_a_terminal_gets_the_output_that_is_shown(page, desk):
    desk.with_sample().run("capture")
    (desk.home / "shop").mkdir()
    before, *examples = re.split(r"^\$ turn-record ", code(page, "console"), flags=re.M)
    assert examples and not before
    for example in examples:
        command, _, shown = example.partition("\n")
        words = shlex.split(command.replace("~", str(desk.home)))
        printed = desk.on_terminal(*words, size=(200, 100), code=0, NO_COLOR="1")
        # A slow run draws a progress bar, and rubs it out again.
        printed = re.sub(r"(?m)^.*\x1b\[2K", "", printed)
        assert printed.replace(str(desk.home), "/home/me").strip() == shown.strip()


def test_every_option_that_is_named_exists(desk):
    commands = re.findall(r"^  ([a-z]+)  ", desk.run("--help").stdout, re.M)
    options = {
        command: set(re.findall(r"--[a-z-]+", desk.run(*command.split(), "--help").stdout))
        for command in [*commands, "remote add"]
    }
    options["remote"] |= options["remote add"]
    any_option = set().union(*options.values(), ["--fork-session"])  # Claude Code's
    checked, unknown = 0, []
    for page in PAGES:
        prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
        for span in re.findall(r"`([^`]+)`", prose):
            first = span.removeprefix("turn-record ").split(" ")[0]
            if first in options or first.startswith("--"):
                named = re.findall(r"--[a-z][a-z-]+", span)
                checked += len(named)
                unknown += [(page.name, span)] * bool(set(named) - options.get(first, any_option))
    assert checked > 100 and unknown == []


@pytest.mark.parametrize("tool", ["rsync", "git"])
def test_the_recipes_converge_and_carry_nothing_local(tool, desk, laptop, tmp_path):
    check_recipe(tool, code(CHECKOUT / "docs/machines.md", f"sh {tool}"), desk, laptop, tmp_path)


def check_recipe(tool, recipe, desk, laptop, tmp_path):
    hub = tmp_path / "hub.git"
    for machine in (desk, laptop):
        (machine.stand_ins / tool).symlink_to(program(tool))
        machine.run("keygen")
        if tool == "git":
            machine.write(".gitconfig", "[user]\nname = test\nemail = test@example.com\n")
            shell(
                machine,
                f'git init -q --bare -b main "{hub}" && git clone -q "{hub}" ~/turn-record-git',
            )

    def exchange():
        # The second machine always has a stale copy of the first one's journal to offer.
        for machine, peer in [(desk, laptop), (laptop, desk), (desk, laptop)]:
            shell(machine, recipe, PEER=str(peer.root))

    for text in ("first", "hunter2", "last"):
        for machine in (desk, laptop):
            machine.say(
                f"word {text if machine is desk else 'other'}",
                session=machine.env["TURN_RECORD_OWNER"],
            )
            machine.run("capture")
        exchange()
    desk.run("forget", "--matching", input="hunter2")
    desk.run("compact")
    laptop.write(".turn-record/streams/laptop~cc.laptop/.lock.new", "")
    exchange()

    assert desk.journals() == laptop.journals()
    assert laptop.find("word") == ["word first", "word last", "word other"]
    carried = tree(desk.home / (".turn-record-mirror" if tool == "rsync" else "turn-record-git"))
    carried = {name: content for name, content in carried.items() if not name.startswith(".git/")}
    assert all(name.endswith("/journal.jsonl") for name in carried) and carried
    assert not any(
        b"hunter2" in content for content in [*carried.values(), *tree(laptop.root).values()]
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, path
