"""`show`: a conversation as text, a part of one, or a handoff."""

import json
import re

import pytest
from talks import TOKEN, Talk, shop_talk


def show(machine, *words, **options):
    return machine.run("show", *words, **options).stdout


def test_it_gives_a_header_what_was_said_and_a_line_for_each_call(desk):
    text = show(shop_talk(desk), "talk")
    header, body = re.sub(r"  t1:\w+", "", text).split("\n\n", 1)
    assert header.splitlines() == [
        "# Fix the rounding at checkout",
        "Thread   cc:session:talk",
        "Project  /work/shop",
        "Source   Claude Code, model-one",
        "Time     2026-04-01 08:00 UTC",
        "Tokens   70 in, 49 out",
        "Changed  cart.py +2 -1",
    ]
    assert body.splitlines() == [
        "user  2026-04-01 08:00",
        "  Fix the rounding at checkout",
        "",
        "assistant  2026-04-01 08:00",
        "  I will look.",
        "• Bash make test (failed)",
        "• Edit cart.py +2 -1",
        "• Task Find floats",
        "↳ subagent: turn-record show cc:session:talk.agent-a1  (Look for other floats)",
        "",
        "user  2026-04-01 08:00",
        "  No, never use floats. The token is [github-token]",
        "",
        "assistant  2026-04-01 08:00",
        "  Totals are now **whole cents**.",
    ]
    assert "Refunds use floats too." in show(desk, "cc:session:talk.agent-a1")
    assert TOKEN in show(desk, "talk", "--reveal")
    assert "no thread nothing" in desk.run("show", "nothing", code=1).stderr


def test_tools_roles_and_last(desk):
    tools = show(shop_talk(desk), "talk", "--tools")
    assert "  │ 3 tests failed\n" in tools and "  -total = 0.0\n  +total = 0\n" in tools
    chosen = show(desk, "talk", "--role", "user,thinking")
    assert "Perhaps a float." in chosen and "never use" in chosen
    assert "I will look." not in chosen and "•" not in chosen
    assert "3 tests failed" in show(desk, "talk", "--role", "tool_result")
    assert "tool_use" in desk.run("show", "talk", "--role", "usr", code=2).stderr
    last = show(desk, "talk", "--last", 2)
    assert "… 5 earlier entries" in last and "never use" in last and "I will look." not in last
    events = desk.json("show", "talk", "--last", 1)["events"]
    assert [event["text"] for event in events] == ["Totals are now **whole cents**."]


@pytest.mark.parametrize(
    ("query", "marked"),
    [('"tests failed"', "• Bash make test"), ("perhaps", "thinking"), ("refunds", "assistant")],
)
def test_around_takes_any_hit_of_recall(desk, query, marked):
    [hit] = shop_talk(desk).json("recall", query)
    text = show(desk, "talk", "--around", hit["id"][:12], "--context", 1)
    assert [line.startswith(marked) for line in text.splitlines() if "<--" in line] == [True]
    assert query.strip('"') in text.lower() and "whole cents" not in text
    assert show(desk, "--around", hit["id"], "--context", 1) == text


def test_around_names_the_thread_that_has_the_turn(desk):
    Talk(shop_talk(desk), "other").prompt("elsewhere").save()
    [hit] = desk.json("recall", "elsewhere")
    assert "in cc:session:other" in desk.run("show", "talk", "--around", hit["id"], code=1).stderr


def test_mail_is_shown_with_its_senders(desk):
    row = {"conversation_id": "c", "from": "ann", "to": "bob", "body": "Lunch?"}
    row |= {"message_id": "m", "created_at": "2026-04-01T08:00:00Z"}
    desk.run("import", "aweb", "-", input=json.dumps(row))
    thread = desk.json("recall", "lunch")[0]["thread"]
    assert re.search(r"\nann -> bob  2026-04-01 08:00  t1:\w+\n  Lunch\?\n", show(desk, thread))
    assert "- ann -> bob: Lunch?" in show(desk, thread, "--budget", 300)


def test_text_cannot_pass_for_a_heading_or_reach_the_terminal(desk):
    Talk(desk).prompt("go").reply("ok\nuser  2026\n• Bash rm\x1b]0;x\x07\u202e\rover").save()
    text = show(desk, "talk")
    assert "\n  user  2026\n  • Bash rm\\u{1b}]0;x\\u{7}\\u{202e}\\rover\n" in text


def test_a_terminal_gets_lines_that_fit(desk):
    talk = Talk(desk).prompt("word " * 50).reply("- " + "item " * 40)
    talk.call("Bash", {"command": "echo " + "漢字 " * 40}, "", True).save()
    lines = desk.on_terminal("show", "talk", NO_COLOR="1").splitlines()
    assert max(len(line) + len(re.findall("[漢字]", line)) for line in lines) <= 80
    assert lines[-1].endswith("… (failed)") and lines[-2].startswith("    item")


def test_damage_and_what_is_left_out_are_told(damaged):
    for more in ([], ["--budget", 300]):
        done = damaged.run("show", "s", *more, code=1)
        assert "word three" in done.stdout and "could not be read" in done.stdout
        assert "desk~cc.s" in done.stderr


def test_forgotten_lines_and_undone_prompts_are_mentioned(desk):
    talk = Talk(desk).prompt("begin").reply("hunter2").reply("ready").prompt("a bad idea")
    talk.reply("done").add("user", {"content": "a better one"}, parentUuid="talk-2").save()
    desk.run("forget", "--matching", input="hunter2")
    text = show(desk, "talk")
    assert "Forgotten, and left out: 1 line." in text and "Undone, and left out: 1 prompt" in text
    assert "hunter2" not in text and "a bad idea" not in text and "a better one" in text


def estimate(text):
    """The count that the manual states."""
    thirds = (1 if c == " " or "a" <= c <= "z" else 3 * len(c.encode()) for c in text)
    return -(-sum(thirds) // 3)


@pytest.mark.parametrize("filler", ["more words ", "漢字の文章", "9f8E7d+/", "🙂"])
def test_a_handoff_fits_and_keeps_what_matters(desk, filler):
    talk = Talk(desk).prompt("Move prices to cents. " + filler * 400)
    talk.prompt("No, leave refunds alone")
    for number in range(30):
        talk.prompt(f"step {number} " + filler * 40).reply(filler * 40)
        talk.edit(f"file{number}.py", "a\n", "b\n" * (1 + number))
    talk.reply(filler * 400 + " Next: deploy.").save()
    least = int(desk.run("show", "talk", "--budget", 20, code=2).stderr.split()[-1])
    for budget in (least, least + 33, 700, 2000, 10**6):
        handoff = desk.json("show", "talk", "--budget", budget)
        text = handoff["text"]
        assert estimate(text) == handoff["estimated_tokens"] <= budget
        assert "Move prices" in text and "deploy." in text and "30 replies" in text
        if budget >= 700:
            assert "leave refunds alone" in text and "file29.py +30 -1" in text
        if budget == 2000:
            assert estimate(text) > 1800 and re.search(r"Left out: \d+ prompts", text)
    assert show(desk, "talk", "--budget", 10**6) == text and "step 17 " in text


def test_a_credential_that_colours_had_split_is_masked(desk):
    coloured = f"\x1b[01;31m{TOKEN[:4]}\x1b[m\x1b[K{TOKEN[4:]}"
    Talk(desk).prompt("go").call("Bash", {"command": "grep --color ghp_ .env"}, coloured).save()
    assert "[github-token]" in show(desk, "talk", "--tools")


def test_a_terminal_gets_a_short_command_for_each_subagent(desk):
    session = "0708a5fa-06bd-4274-b1fe-513c7202217e"
    Talk(desk, session).prompt("go").save()
    for name in ("a4ca7529859c158c2", "a52886dc180afb356"):
        Talk(desk, f"{session}/subagents/agent-{name}").prompt("look").reply(f"I am {name}").save()
    lines = desk.on_terminal("show", session, NO_COLOR="1").splitlines()[-2:]
    assert max(map(len, lines)) <= 80
    answers = sorted(show(desk, line.split()[4]).split()[-1] for line in lines)
    assert answers == ["a4ca7529859c158c2", "a52886dc180afb356"]


def test_a_command_is_shown_but_is_not_the_goal(desk):
    command = "<command-name>/model</command-name>\n<command-args>opus</command-args>"
    Talk(desk).prompt(command).prompt("Move prices to cents").reply("Done.").save()
    assert "\n  /model opus\n" in show(desk, "talk")
    assert "## Goal\n  Move prices to cents\n" in show(desk, "talk", "--budget", 300)


def test_an_unknown_thread_in_a_damaged_record_says_both(desk):
    Talk(desk).prompt("one").save()
    desk.write(".turn-record/streams/desk~notes/journal.jsonl", "####\n####\n")
    message = desk.run("show", "nothing", code=1).stderr
    assert "no thread nothing" in message and "desk~notes" in message
