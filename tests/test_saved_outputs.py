"""Large outputs, which Claude Code saves to a file and shows the model a preview of."""

import json
import re

import pytest
import turnrecord as tr
from talks import TOKEN, Talk

WHOLE = f"start\nzebra {TOKEN}"
MASKED = "start\nzebra [github-token]"
PATH = "/home/me/.claude/projects/p/talk/tool-results/b1.txt"
PREVIEW = (
    f"<persisted-output>\nOutput too large (48.8KB). Full output saved to: {PATH}\n\n"
    "Preview (first 2KB):\nstart\n...\n</persisted-output>"
)
TOO_LONG = "Error: result (90,000 characters) exceeds maximum allowed tokens."


def capture(machine, *results, session="talk"):
    machine.write(".claude/projects/p/talk/tool-results/b1.txt", WHOLE)
    talk = Talk(machine, session).prompt("go")
    for result in results:
        talk.call("Bash", {"command": "big"}, result)
    talk.reply("ok").save()
    return tr.Record(machine.root, "desk")


def outputs(conversation):
    return [event["tool"]["output"] for event in conversation["events"] if event.get("tool")]


def whole_outputs(record, thread="cc:session:talk", **options):
    return outputs(record.conversation(thread, whole_outputs=True, **options))


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (PREVIEW, MASKED),
        (
            f"Exit code 2\n{PREVIEW}\nShell cwd was reset",
            f"Exit code 2\n{MASKED}\nShell cwd was reset",
        ),
        (f"{TOO_LONG} Output has been saved to {PATH}.\nFormat: Plain text", MASKED),
        (f"start\nOutput truncated (48KB total). Full output saved to: {PATH}", MASKED),
        (f"notes.md:3: the log was saved to {PATH}", None),
        (f"a transcript says\n{PREVIEW}", None),
        (PREVIEW.replace("b1.txt", "b1.txt.old"), None),
    ],
)
def test_only_a_preview_is_replaced(desk, result, expected):
    record = capture(desk, result)
    assert whole_outputs(record) == [expected or result]
    assert outputs(record.conversation("cc:session:talk")) == [result]


def test_the_first_call_gets_it_and_reveal_unmasks_it(desk):
    assert whole_outputs(capture(desk, PREVIEW, PREVIEW), reveal=True) == [WHOLE, PREVIEW]


def test_a_subagent_gets_its_output_from_its_parent_and_another_session_does_not(desk):
    capture(desk)
    capture(desk, PREVIEW, session="talk/subagents/agent-a1")
    record = capture(desk, PREVIEW, session="other")
    [subagent] = record.conversation("cc:session:talk", whole_outputs=True)["subagents"]
    assert outputs(subagent) == whole_outputs(record, subagent["thread"]) == [MASKED]
    assert whole_outputs(record, "cc:session:other") == [PREVIEW]


def test_show_and_export_give_all_of_it(desk):
    [call] = [
        event["tool"]
        for event in capture(desk, PREVIEW).conversation("cc:session:talk")["events"]
        if event.get("tool")
    ]
    for turn in (desk.json("recall", "zebra")[0]["id"], call["result_id"]):
        text = desk.run("show", "talk", "--around", turn).stdout
        assert re.search(r"• Bash big .*<--\n  │ start\n  │ zebra \[github-token\]\n", text)
    assert "│ zebra [github-token]" in desk.run("show", "talk", "--tools").stdout
    assert outputs(desk.json("show", "talk")) == [PREVIEW]
    for form in ("md", "html"):
        assert MASKED in desk.run("export", "talk", "--format", form).stdout
    rows = desk.run("export", "--all", "--format", "jsonl").stdout.splitlines()
    assert MASKED in [json.loads(row)["tool_output"] for row in rows]
    assert "zebra" not in desk.run("export", "talk", "--format", "md", "--role", "tool_use").stdout


def test_a_forgotten_file_leaves_the_preview(desk):
    record = capture(desk, PREVIEW)
    record.forget(record.search("zebra")[0]["id"])
    assert whole_outputs(record) == [PREVIEW]


def test_a_lost_file_leaves_the_preview_and_is_named(desk):
    capture(desk, PREVIEW)
    [stored] = [path for path in (desk.root / "objects").rglob("*") if path.is_file()]
    stored.unlink()
    done = desk.run("show", "talk", "--tools", code=1)
    assert "Preview (first 2KB)" in done.stdout and "talk/tool-results/b1.txt" in done.stderr
