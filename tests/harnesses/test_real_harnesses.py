"""What the real programs send to their model once `turn-record resume` has given a session back."""

import json
import re
import shutil
import time

import pytest
from conftest import tree
from programs import HEADLESS, TRANSCRIPTS, Workstation, require_only_loopback
from stand_in_model import Model

require_only_loopback()
each_program = pytest.mark.parametrize("program", ["claude", "codex", "pi"])
SHELL_TOOL = {
    "claude": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "pi": ("bash", "command"),
}


@pytest.fixture
def model():
    with Model() as server:
        yield server
        server.shutdown()


@pytest.fixture
def office(tmp_path, model):
    return Workstation(tmp_path / "office", "office", model)


@pytest.fixture
def cabin(tmp_path, model):
    return Workstation(tmp_path / "cabin", "cabin", model)


def topics(request):
    """The prompts and tool outputs in `request`, in order. Each is a word such as `topic-one`."""
    history = json.dumps(request.get("messages") or request["input"])
    return list(dict.fromkeys(re.findall(r"topic-([a-z]+)", history)))


def owner_of(machine):
    return machine.env["TURN_RECORD_OWNER"]


def exchange(one, other):
    for machine in (one, other):
        machine.run("capture")
        machine.run("seal")
    one.run("sync", other.root)
    for machine, peer in ((one, other), (other, one)):
        if any(peer.root.glob(f"streams/{owner_of(peer)}~*")):
            machine.run("trust", owner_of(peer))


def forget(machine, text):
    machine.run("forget", "--matching", input=text)


def streams_of(machine, thread):
    return sorted(path.name for path in machine.root.glob(f"streams/*{thread[-36:]}*"))


@each_program
def test_a_deleted_session_resumes(office, program):
    thread = office.begin(program, "topic-one")
    before = tree(office.home / TRANSCRIPTS[program])
    office.lose_transcripts(program)
    office.run("restore", "--missing")
    assert tree(office.home / TRANSCRIPTS[program]) == before
    office.lose_transcripts(program)
    assert topics(office.resume(program, thread, "topic-two")) == ["one", "two"]


@each_program
@pytest.mark.parametrize("is_erased", [False, True])
def test_the_other_turns_outlive_a_forgotten_one(office, program, is_erased):
    thread = office.begin(program, "topic-one")
    # Claude Code itself joins the neighbours of a missing line, if they are close in time.
    time.sleep(6 if program == "claude" else 0)
    office.resume(program, thread, "topic-secret")
    office.resume(program, thread, "topic-three")
    forget(office, "topic-secret")
    if is_erased:
        office.run("compact")
    office.lose_transcripts(program)
    assert topics(office.resume(program, thread, "topic-four")) == ["one", "three", "four"]
    assert topics(office.resume(program, thread, "topic-five")) == ["one", "three", "four", "five"]
    office.run("capture")
    office.lose_transcripts(program)
    assert topics(office.resume(program, thread, "topic-six")) == [
        "one",
        "three",
        "four",
        "five",
        "six",
    ]
    assert len(streams_of(office, thread)) == 1
    office.run("verify")


@each_program
@pytest.mark.parametrize("half", ["call", "result"])
def test_half_of_a_tool_call_is_forgotten(office, model, program, half):
    tool, argument = SHELL_TOOL[program]
    model.will_call(tool, **{argument: "printf 'topic-%s' output # in-the-call"})
    thread = office.begin(program, "topic-one")
    office.resume(program, thread, "topic-two")
    forget(office, "in-the-call" if half == "call" else "topic-output")
    office.lose_transcripts(program)
    request = office.resume(program, thread, "topic-three")
    assert [topic for topic in topics(request) if topic != "output"] == ["one", "two", "three"]
    assert ("in-the-call" if half == "call" else "topic-output") not in json.dumps(request)
    # A real model refuses a call with no result, and a result with no call.
    ids = re.findall(
        r'"((?:toolu|call)_\d+)"', json.dumps(request.get("messages") or request["input"])
    )
    assert all(ids.count(name) == 2 for name in ids)
    assert half == "result" or "output" in topics(request)


@pytest.mark.parametrize("program", ["codex", "pi"])
def test_a_session_resumes_without_its_header(office, cabin, program):
    thread = office.begin(program, "topic-one")
    first = office.json("recall", "--thread", thread)["turns"][0]["id"]
    office.run("forget", first)
    office.run("compact")
    exchange(office, cabin)
    assert topics(cabin.resume(program, thread, "topic-two", "--cwd", cabin.project)) == [
        "one",
        "two",
    ]


@each_program
@pytest.mark.parametrize("forgets", [False, True])
def test_a_session_goes_to_another_machine_and_comes_back(office, cabin, program, forgets):
    thread = office.begin(program, "topic-one")
    office.resume(program, thread, "topic-secret")
    if forgets:
        forget(office, "topic-secret")
    exchange(office, cabin)
    there = topics(cabin.resume(program, thread, "topic-away", "--cwd", cabin.project))
    assert there == (["one", "away"] if forgets else ["one", "secret", "away"])
    exchange(cabin, office)
    # The harness's own file here still has what was forgotten.
    assert topics(office.resume(program, thread, "topic-back")) == ["one", "secret", "away", "back"]
    exchange(office, cabin)
    assert topics(cabin.resume(program, thread, "topic-again")) == [*there, "back", "again"]
    assert [session["other_versions"] for session in office.json("sessions")] == [[]]


@each_program
@pytest.mark.parametrize("chosen", ["office", "cabin"])
def test_the_user_chooses_when_both_machines_went_on(office, cabin, program, chosen):
    thread = office.begin(program, "topic-one")
    exchange(office, cabin)
    cabin.resume(program, thread, "topic-cabin", "--cwd", cabin.project)
    office.resume(program, thread, "topic-office")
    exchange(office, cabin)
    choices = {
        choice["machine"]: choice for choice in office.json("resume", thread, code=1)["choices"]
    }
    assert {name: (it["prompts"], it["is_here"]) for name, it in choices.items()} == {
        "office": (1, True),
        "cabin": (1, False),
    }
    request = office.resume(program, thread, "topic-next", "--stream", choices[chosen]["stream"])
    assert topics(request) == ["one", chosen, "next"]
    assert topics(office.resume(program, thread, "topic-last")) == ["one", chosen, "next", "last"]
    for name, choice in choices.items():
        assert f"topic-{name}" in office.run("restore", thread, "--stream", choice["stream"]).stdout


def test_claude_gets_its_large_output_and_subagent_back(office, model):
    model.will_call("Bash", command="seq 100000 120000")
    thread = office.begin("claude", "topic-one")
    model.will_call("Agent", description="look", prompt="topic-child", subagent_type="Explore")
    office.resume("claude", thread, "topic-two")
    office.run("capture")
    before = tree(office.home / TRANSCRIPTS["claude"])
    assert any(b"\n119999\n" in content for content in before.values())
    assert any(name.endswith(".meta.json") for name in before)
    office.lose_transcripts("claude")
    subagent = office.json("sessions")[0]["subagents"][0]["thread"]
    assert office.json("resume", subagent)["resume"] == ["claude", "--resume", thread[-36:]]
    assert tree(office.home / TRANSCRIPTS["claude"]) == before


def say(call, thread, text):
    return call("turn/start", threadId=thread, input=[{"type": "text", "text": text}])["turn"]["id"]


@pytest.mark.parametrize("forgets", [False, True])
def test_codex_forks_and_reverts_resume_where_they_ended(office, cabin, forgets):
    with office.codex_server() as call:
        first = call("thread/start", cwd=str(office.project))["thread"]["id"]
        turns = [say(call, first, f"topic-{word}") for word in ("one", "secret", "two", "undone")]
        fork = call("thread/fork", threadId=first)["thread"]["id"]
        say(call, fork, "topic-forked")
        call("thread/revert", threadId=first, beforeTurnId=turns[-1])
        say(call, first, "topic-redone")
    office.run("capture")
    if forgets:
        forget(office, "topic-secret")
        office.run("compact")
    exchange(office, cabin)
    start = ["one", "two"] if forgets else ["one", "secret", "two"]
    request = cabin.resume("codex", fork, "topic-next", "--cwd", cabin.project)
    assert topics(request) == [*start, "undone", "forked", "next"]
    assert topics(cabin.resume("codex", first, "topic-next")) == [*start, "redone", "next"]


@pytest.mark.parametrize("act", ["fork", "revert"])
def test_codex_branches_on_the_other_machine_from_a_bridged_file(office, cabin, act):
    thread = office.begin("codex", "topic-one")
    office.resume("codex", thread, "topic-secret")
    forget(office, "topic-secret")
    exchange(office, cabin)
    cabin.run("resume", thread, "--print", "--cwd", cabin.project)
    with cabin.codex_server() as call:
        branch = call("thread/resume", threadId=thread[-36:])["thread"]["id"]
        say(call, branch, "topic-two")
        if act == "fork":
            branch = call("thread/fork", threadId=branch)["thread"]["id"]
        else:
            call("thread/revert", threadId=branch, beforeTurnId=say(call, branch, "topic-undone"))
        say(call, branch, "topic-branch")
    exchange(cabin, office)
    if act == "revert":
        # Codex's index still leads to the file from before the revert.
        refusal = office.run("resume", branch, "--cwd", office.project, code=1).stderr
        for path in office.home.glob(".codex/state_*"):
            assert str(path) in refusal
            path.rename(office.home / path.name)
    request = office.resume("codex", branch, "topic-back", "--cwd", office.project)
    assert topics(request) == ["one", "secret", "two", "branch", "back"]


@each_program
def test_a_session_goes_on_under_its_second_root(office, program):
    variable = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "pi": "PI_CODING_AGENT_DIR"}[
        program
    ]
    usual, second = office.home / TRANSCRIPTS[program], office.home / "second"
    usual.parent.mkdir(exist_ok=True)
    usual.parent.rename(second)
    office.env[variable] = str(second)
    thread = office.begin(program, "topic-one")
    del office.env[variable]
    assert topics(office.resume(program, thread, "topic-two")) == ["one", "two"]
    office.run("resume", thread, "--print")
    shutil.rmtree(second / usual.name)
    assert topics(office.resume(program, thread, "topic-three")) == ["one", "two", "three"]
    assert not usual.exists()


def test_codex_unarchives_a_thread_that_was_put_back(office):
    thread = office.begin("codex", "topic-one")
    with office.codex_server() as call:
        call("thread/archive", threadId=thread[-36:])
    office.run("capture")
    shutil.rmtree(office.home / ".codex/archived_sessions")
    office.run("restore", "--missing")
    with office.codex_server() as call:
        call("thread/unarchive", threadId=thread[-36:])
    assert topics(office.resume("codex", thread, "topic-two")) == ["one", "two"]


def test_codex_shows_the_name_of_a_thread_from_another_machine(office, cabin):
    with office.codex_server() as call:
        thread = call("thread/start", cwd=str(office.project), historyMode="legacy")["thread"]["id"]
        say(call, thread, "topic-one")
        call("thread/name/set", threadId=thread, name="Pelican")
    exchange(office, cabin)
    cabin.run("resume", thread, "--print", "--cwd", cabin.project)
    with cabin.codex_server() as call:
        assert call("thread/resume", threadId=thread)["thread"]["name"] == "Pelican"


def test_pi_goes_on_in_a_fork_when_its_folder_is_gone(office):
    office.env["PI_CODING_AGENT_SESSION_DIR"] = str(office.home / "flat")
    thread = office.begin("pi", "topic-one")
    moved = office.project.rename(office.home / "moved")
    assert "--cwd" in office.run("resume", thread, code=1).stderr
    assert topics(office.resume("pi", thread, "topic-two", "--cwd", moved)) == ["one", "two"]


def test_the_hook_alone_captures_all_of_a_codex_run(office):
    office.run("setup", "--no-service")
    office.execute(["codex", *HEADLESS["codex"], "topic-hooked"], cwd=office.project)
    [rollout] = (office.home / ".codex/sessions").rglob("*.jsonl")
    [session] = office.json("sessions")
    assert office.run("restore", session["thread"]).stdout == rollout.read_text()
