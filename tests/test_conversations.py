"""`threads`, `conversation` and `stats`, from C, Python and Node."""

import ctypes
import json

import pytest
import turnrecord as tr
from bindings import C
from conftest import CHECKOUT, NODE, note
from talks import Talk, shop_talk

TALK = "cc:session:talk"


@pytest.fixture(params=["c", "python", "node"])
def call(request, desk):
    """Performs an operation on the record of `desk`."""

    def from_c(name, subject=None, **options):
        library = C()
        record = library.invoke("record_open", [str(desk.root), "desk"], ctypes.c_void_p())
        return library("record_call", record, name, subject, options or None, ctypes.c_void_p())

    def from_python(name, *subject, **options):
        return getattr(tr.Record(desk.root, "desk"), name)(*subject, **options)

    def from_node(name, *subject, **options):
        arguments = json.dumps([*subject, options] if options else subject)
        record = f"new (require({json.dumps(str(CHECKOUT))}).TurnRecord)()"
        script = f"JSON.stringify({record}.{name}(...{arguments}))"
        return json.loads(desk.execute([NODE, "-p", script]).stdout)

    return {"c": from_c, "python": from_python, "node": from_node}[request.param]


def test_a_conversation(call, desk):
    shop_talk(desk)
    talk = call("conversation", TALK)
    assert (talk["title"], talk["prompts"]) == ("Fix the rounding at checkout", 2)
    assert [event["text"] for event in talk["events"] if event["kind"] == "prompt"] == [
        "Fix the rounding at checkout",
        "No, never use floats. The token is [github-token]",
    ]
    tool = next(event["tool"] for event in talk["events"] if event["kind"] == "tool_call")
    assert (tool["subject"], tool["output"], tool["is_error"]) == (
        "make test",
        "3 tests failed",
        True,
    )
    assert talk["files"] == [{"path": "cart.py", "added": 2, "removed": 1}]
    assert [subagent["thread"] for subagent in talk["subagents"]] == [f"{TALK}.agent-a1"]
    assert "ghp_" in json.dumps(call("conversation", TALK, reveal=True))


def test_stats(call, desk):
    shop_talk(desk)
    counts = {"sessions": 1, "prompts": 2, "input": 70, "output": 49}
    stats = call("stats", by="model")
    assert stats["rows"] == [{"key": "model-one", **counts, "cache_read": 0, "cache_write": 0}]
    assert {name: stats["total"][name] for name in counts} == counts


def test_threads_are_those_of_an_export_and_the_ignored(call, desk):
    shop_talk(desk)
    Talk(desk, "private", cwd="/work/diary").prompt("dear diary").save()
    Talk(desk, "gone").prompt("never mind").save()
    record = tr.Record(desk.root, "desk")
    notes = [note("a", thread="plans"), note("b", thread="dropped"), note("c")]
    record.forget(record.append("desk~notes", notes)["ids"][1])
    record.forget(thread="cc:session:gone")
    for rule in ("/work/diary", f"{TALK}.agent-a1"):
        record.ignore(rule)

    listed = {it.pop("thread"): it for it in call("threads")["threads"]}
    assert listed == {
        TALK: {"ignored": False, "ignored_subagents": [f"{TALK}.agent-a1"]},
        "cc:session:private": {"ignored": True, "ignored_subagents": []},
        "plans": {"ignored": False, "ignored_subagents": []},
    }
    rows = desk.run("export", "--all", "--format", "jsonl").stdout.splitlines()
    assert {json.loads(row)["thread"] for row in rows} == {TALK, "plans", ""}
