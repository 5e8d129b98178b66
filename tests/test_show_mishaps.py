"""`show` on what did not go straight: failures, undone branches, other versions, odd titles."""

import json

import pytest
from talks import TOKEN, Talk

TS = "2026-04-01T08:00:00Z"
ID = "00000001-0000-4000-8000-000000000001"


def capture(machine, path, records):
    machine.write(path, "".join(json.dumps({"timestamp": TS, **it}) + "\n" for it in records))
    machine.run("capture")


def pi(machine, *messages):
    header = {"type": "session", "id": ID, "cwd": "/work/shop"}
    records = [{"type": "message", "message": message} for message in messages]
    capture(machine, f".pi/agent/sessions/--w--/2026_{ID}.jsonl", [header, *records])


def codex(machine, *steps):
    """A text is a prompt, and anything else a notice."""
    records = [{"type": "session_meta", "payload": {"id": ID}}]
    for step in steps:
        if isinstance(step, str):
            item = {"type": "message", "role": "user", "content": [{"text": step}]}
            records.append({"type": "response_item", "payload": item})
        else:
            records.append({"type": "event_msg", "payload": step})
    capture(machine, f".codex/sessions/2026/04/01/rollout-2026-04-01T08-00-00-{ID}.jsonl", records)


def around(machine, query, *words):
    hit = machine.json("recall", query)[0]
    result = machine.run("show", "--around", hit["id"], *words)
    assert result.stderr == ""
    return result.stdout


def marked(text):
    return text.split("<--\n")[1].splitlines()[0].strip()


@pytest.mark.parametrize("harness", ["pi", "codex", "claude error", "claude interruption"])
def test_every_form_says_once_why_an_answer_broke_off(desk, harness):
    why, talk = "429 overloaded", Talk(desk, ID).prompt("go")
    if harness == "pi":
        failed = {"role": "assistant", "content": [], "errorMessage": why}
        pi(desk, {"role": "user", "content": "go"}, failed)
    elif harness == "codex":
        codex(desk, "go", {"type": "turn_aborted", "reason": why})
    elif harness == "claude error":
        message = {"model": "<synthetic>", "content": [{"type": "text", "text": why}]}
        talk.add("assistant", message, isApiErrorMessage=True).save()
    else:
        why = "Request interrupted by user"
        talk.prompt(f"[{why}]").save()
    assert [event["kind"] for event in desk.json("show", ID)["events"]] == ["prompt", "failure"]
    for words in [["show"], ["show", "--budget", 500], ["export", "--format", "md"]]:
        assert desk.run(*words, ID).stdout.count(why) == 1
    assert desk.run("export", ID, "--format", "jsonl").stdout.count(why) == 1
    assert why in desk.run("export", ID, "--format", "html").stdout
    assert why not in desk.run("show", ID, "--role", "user").stdout


def test_a_call_that_never_ended_is_told_from_one_that_ran(desk):
    talk = Talk(desk).prompt("go").call("Bash", {"command": "ls"}, "")
    talk.answer({"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "make"}})
    talk.prompt("[Request interrupted by user for tool use]").prompt("go on").reply("done").save()
    assert "• Bash ls\n• Bash make (no result)\n" in desk.run("show", "talk").stdout
    for form in "md", "html":
        assert desk.run("export", "talk", "--format", form).stdout.count("no result") == 1
    assert "interrupted" not in desk.run("show", "talk", "--budget", 500).stdout


def test_around_follows_an_undone_branch(desk):
    talk = Talk(desk).prompt("go").reply("first").prompt("walrus")
    talk.call("Bash", {"command": "ls"}, "egret").reply("heron")
    talk.add("user", {"content": "instead"}, parentUuid="talk-1").reply("last").save()
    for query in "walrus", "egret", "heron":
        text = around(desk, query)
        assert query in marked(text) and "This turn was undone" in text
        assert "first" in text and "heron" in text and "instead" not in text
    assert "heron" not in around(desk, "first") and "was undone" not in around(desk, "first")


def test_around_goes_back_to_before_a_rollback(desk):
    undo = {"type": "thread_rolled_back", "num_turns": 1}
    codex(desk, "go", "egret", undo, "walrus", undo, "instead")
    events = json.loads(around(desk, "walrus", "--json"))["events"]
    assert [event["text"] for event in events] == ["go", "walrus"]


def test_around_reads_the_version_that_has_the_turn(desk, laptop):
    Talk(desk).prompt("shared").reply("egret").save()
    Talk(laptop).prompt("shared").reply("walrus").save()
    desk.run("sync", laptop.root)
    text = around(desk, "walrus")
    assert marked(text) == "walrus" and "egret" not in text
    assert "This turn is in laptop's version" in text
    [theirs] = laptop.json("recall", "shared", "--from", "laptop")
    text = desk.run("show", "--around", theirs["id"]).stdout
    assert marked(text) == "shared" and "egret" in text and "This turn" not in text


def test_around_shows_a_message_that_has_no_thread(desk):
    row = {"message_id": "m1", "from_alias": "ann", "to_alias": "bob", "created_at": TS}
    desk.write("mail.jsonl", json.dumps({**row, "subject": "", "body": f"walrus {TOKEN}"}))
    desk.run("import", "aweb", desk.home / "mail.jsonl")
    text = around(desk, "walrus")
    assert marked(text) == "walrus [github-token]" and TOKEN not in text and "ann -> bob" in text
    assert TOKEN in around(desk, "walrus", "--reveal")


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["/mode", "/model opus", "fix the cart", "later"], "fix the cart"),
        (["/mode", "/exit"], "/mode"),
        (["/etc/hosts", "later"], "/etc/hosts"),
        (["/review the cart code", "later"], "/review the cart code"),
    ],
)
def test_a_bare_command_is_a_title_only_where_nothing_else_was_typed(desk, prompts, title):
    pi(desk, *({"role": "user", "content": prompt} for prompt in prompts))
    assert desk.json("sessions")[0]["title"] == desk.json("show", ID)["title"] == title


def test_warm_ups_without_their_session_take_one_line_on_a_terminal(desk):
    Talk(desk).prompt("real work").save()
    for name in "agent-a1", "agent-a2":
        agent = Talk(desk, name, isSidechain=True, agentId=name, sessionId="gone")
        agent.prompt("Warmup").reply("Ready.").save()
    assert len(desk.json("sessions")) == 3
    assert desk.run("sessions").stdout.count("(a subagent's warm-up)") == 2
    screen = desk.on_terminal("sessions", size=(40, 100))
    assert "and 2 warm-ups" in str(screen) and "agent-a1" not in str(screen)
