"""`find` as a person meets it. store/tests/store/finding has the rules of ranking."""

import os
import pty
import shlex
import subprocess

import pytest
import turnrecord
from conftest import CHECKOUT, SHARED, missing, note

FIRST, SECOND = (f"{start}-0000-4000-8000-000000000001" for start in ("5a1e0000", "b6d02a9d"))


@pytest.fixture
def asked(desk):
    (desk.home / "shop").mkdir()
    shop = str(desk.home / "shop")
    desk.say("Speed up checkout", "the webhook needs a backoff", session=FIRST, cwd=shop)
    desk.say("Document each webhook", session=SECOND, cwd=shop)
    desk.run("capture")
    return desk


def suggested(text):
    return [
        shlex.split(line.split(": ")[1])
        for line in text.splitlines()
        if ": " in line[:12] and "turn-record" in line
    ]


def test_a_terminal_gets_results_that_it_can_act_on(asked):
    shown = asked.on_terminal("find", "webhook", "backof", size=(50, 80), NO_COLOR="1")
    assert shown.splitlines()[:11] == [
        "not in the record, so words like them were taken: backof",
        "",
        "5a1e0000  Speed up checkout",
        "    2026-04-01 08:00  cc  ~/shop",
        "    user: the webhook needs a backoff",
        "",
        "b6d02a9d  Document each webhook",
        "    2026-04-01 08:00  cc  ~/shop",
        "    user: Document each webhook",
        "    missing: backof",
        "",
    ]
    whole, around, resume = suggested(shown)
    for command in (whole, around):
        assert "needs a backoff" in asked.run(*command[1:]).stdout
    assert FIRST in asked.run(*resume[1:], "--print").stdout
    assert "1 more; --limit 2 shows all" in asked.run("find", "webhook", "--limit", 1).stdout


def test_json_has_the_documented_fields_even_for_nothing(asked):
    found = asked.json("find", "backoff")
    (session,) = found.pop("sessions")
    assert found == {"total": 1}
    assert list(session) == ["thread", "title", "source", "cwd", "ts", "score", "missing", "hits"]
    assert list(session["hits"][0]) == ["id", "role", "snip"]
    assert asked.json("find", "sourdough") == {"total": 0, "sessions": []}


def test_nothing_found_says_why(asked):
    assert "nothing in the record fits that\n" in asked.run("find", "sourdough", code=1).stderr
    assert "no session worked in shpo" in asked.run("find", "it", "--cwd", "shpo", code=1).stderr
    assert "are strict" in asked.run("find", "checkout is NOT webhook", code=1).stderr


def test_a_message_with_no_thread_can_be_read_too(desk):
    turnrecord.Record(desk.root, "desk").append("desk~notes", note("renew the certificate"))
    (command,) = suggested(desk.run("find", "certificates").stdout)
    assert "renew the certificate" in desk.run(*command[1:]).stdout


def test_text_from_a_session_cannot_drive_the_terminal(desk):
    desk.say("\x1b]0;title\x07 the webhook \x1b[2J", cwd="/work/\x1b[31m")
    desk.run("capture")
    shown = desk.on_terminal("find", "webhook", NO_COLOR="1")
    assert "webhook" in shown and "\x1b" not in shown and "\x07" not in shown


def test_resume_takes_a_question_but_not_a_mistyped_id(asked):
    done = asked.run("resume", "that webhook backoff", "--print")
    assert FIRST in done.stdout and "the best fit: " in done.stderr
    assert "or fits it as a question" in asked.run("resume", "sourdough", code=1).stderr
    assert "nothing fits well" in asked.run("find", "checkout for kiosks").stdout
    asked.run("resume", "checkout for kiosks", "--print", code=1)
    asked.say("what became of 5a1e0001?", session="mention")
    asked.run("capture")
    asked.run("resume", "5a1e0001", "--print", code=1)


def test_resume_lets_a_terminal_choose_among_close_fits(asked):
    asked.say("Document each webhook", session="twin", cwd=str(asked.home / "shop"))
    asked.run("capture")
    threads = [session["thread"] for session in asked.json("find", "webhook")["sessions"]]
    ours, theirs = pty.openpty()
    os.write(ours, b"2\n")
    words = [*asked.command, "resume", "webhook", "--print"]
    done = subprocess.run(
        words, env=asked.env, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, timeout=60
    )
    os.close(theirs)
    os.close(ours)
    assert threads[1].removeprefix("cc:session:") in done.stdout.decode()


def test_real_sessions_are_found_and_most_questions_with_no_answer_are_declined(desk):
    corpus = SHARED / "corpus/real-home.tar.gz"
    if not corpus.exists():
        missing(corpus)
    desk.execute(["tar", "-xzf", corpus])
    desk.run("capture")

    def ask(question):
        return [it["thread"] for it in desk.json("find", "--limit", 5, "--", question)["sessions"]]

    rows = [line.split("\t") for line in (SHARED / "queries/dev.tsv").read_text().splitlines()[1:]]
    right = [[it in answers.split(",") for it in ask(question)] for _, question, answers in rows]
    assert sum(any(hits[:1]) for hits in right) >= 0.90 * len(rows)
    assert sum(any(hits) for hits in right) >= 0.96 * len(rows)
    unanswered = (CHECKOUT / "tests/unanswered.txt").read_text().splitlines()
    answers = [desk.json("find", question) for question in unanswered]
    assert sum(it["total"] == 0 for it in answers) > 0.5 * len(answers)
    assert sum(it["total"] == 0 or "weak" in it for it in answers) > 0.8 * len(answers)
