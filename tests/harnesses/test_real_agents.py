"""The real programs load what `setup --agents` registered, and their model gets answers from it."""

import json
import subprocess

import pytest
from programs import HEADLESS, Workstation, require_only_loopback
from stand_in_model import Model

require_only_loopback()
each_program = pytest.mark.parametrize("program", ["claude", "codex", "pi"])
SEARCH = {
    "claude": "mcp__turn-record__search_sessions",
    "codex": "mcp__turn_record.search_sessions",
    "pi": "mcp__turn_record__search_sessions",
}
SHELL = {"claude": ("Bash", "command"), "codex": ("exec_command", "cmd"), "pi": ("bash", "command")}
ALLOWED = "Bash,mcp__turn-record"


@pytest.fixture
def office(tmp_path):
    with Model() as model:
        office = Workstation(tmp_path / "office", "office", model)
        office.say("The ledger rounds to whole cents", session="earlier", cwd=str(office.project))
        office.say("The ledger rounds in private", session="elsewhere", cwd="/work/bank")
        # Not the usual root, since Codex would not pass the variable on.
        office.env["TURN_RECORD_ROOT"] = str(office.home / "my record")
        office.run("setup", "--agents", "--no-hooks", "--no-service")
        yield office
        model.shutdown()


def last_request(office):
    return [request for request in office.model.heard if request.get("tools")][-1]


def last_result(office):
    request = last_request(office)
    items = map(json.dumps, request.get("messages") or request["input"])
    return [item for item in items if "tool_result" in item or "function_call_output" in item][-1]


def ask_in_a_captured_session(office, program):
    """Resumes a session that would rank, and gives its thread and the result of the queued call."""
    calls, office.model.calls = office.model.calls, []
    thread = office.begin(program, "The ledger rounds badly on Tuesdays, so look into that")
    assert thread in office.run("find", "--json", "ledger rounds").stdout
    office.model.calls = calls
    words = [ALLOWED if word == "Bash" else word for word in HEADLESS[program]]
    office.run("resume", thread, "--", *words, "go on")
    return thread, last_result(office)


@each_program
def test_the_model_sees_the_skill_and_gets_an_answer_from_the_server(office, program):
    office.model.will_call(SEARCH[program], query="ledger rounds")
    thread, result = ask_in_a_captured_session(office, program)
    assert "cc:session:earlier" in result and "whole cents" in result and "private" not in result
    assert thread not in result and "asking is left out" in result
    # Codex gives a model that it does not know only each skill's name and file.
    skill = "- turn-record: (file: " if program == "codex" else "Search and read earlier sessions"
    assert skill in json.dumps(last_request(office))


@each_program
def test_the_skills_command_leaves_the_asking_session_out(office, program):
    skill = (office.home / ".codex/skills/turn-record/SKILL.md").read_text()
    command = next(line for line in skill.splitlines() if " find " in line)
    tool, argument = SHELL[program]
    command = command.replace("why do totals use cents", "ledger rounds")
    office.model.will_call(tool, **{argument: command})
    _, result = ask_in_a_captured_session(office, program)
    assert "whole cents" in result and "Tuesdays" not in result and "asking" in result


def test_codex_needs_no_approval_in_its_sandbox(office):
    office.model.will_call(SEARCH["codex"], query="ledger")
    words = ["codex", *HEADLESS["codex"], "--sandbox", "read-only", "hello"]
    office.execute(words, cwd=office.project)
    assert "whole cents" in last_result(office)


def test_claude_finds_the_session_that_it_has_just_cleared(office):
    words = ["claude", "--allowedTools", ALLOWED, "--print", "--verbose"]
    words += ["--input-format", "stream-json", "--output-format", "stream-json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env=office.env, cwd=office.project, **pipes) as claude:

        def send(text):
            message = {"type": "user", "message": {"role": "user", "content": text}}
            print(json.dumps(message), file=claude.stdin, flush=True)
            events = map(json.loads, claude.stdout)
            return next(event for event in events if event["type"] == "result")["session_id"]

        cleared = send("Zebras cross on Tuesdays")
        send("/clear")
        current = send("Zebras cross on Fridays")
        office.run("capture")
        office.model.will_call(SEARCH["claude"], query="zebras")
        send("go on")
    assert cleared in last_result(office) and current not in last_result(office)
