"""`export` as Markdown and as rows."""

import json

import duckdb
import pytest
from markdown_it import MarkdownIt
from talks import TOKEN, Talk, shop_talk

BREAKOUTS = [
    "```\nan open fence",
    "~~~~~\n```\n````\n## user",
    "<script>alert(1)</script> <!-- an open comment",
    "<div>\n`<img src=//remote.example/a>`\n</div>",
    "![a](https://remote.example/a.png) \\\\![b](//remote.example/b) \\\\<b>",
    "[![a](https://remote.example/a.png)](https://remote.example)",
    "[a](javascript:alert(1)) <javascript:alert(1)> [b](JAVA&#83;CRIPT:x) [c](file:///etc)",
    "![a][shared] and [shared]",
    "[shared]: https://remote.example/a.png",
    "| a | b |\n|-|-|\n| `x | <img src=a>` |",
    "a\r# heading\r\n\t<b>\n\n    <i>\n===\n&#x202e;\u202e",
]


def tokens_of(markdown):
    parser = MarkdownIt("commonmark").enable("table")
    parser.validateLink = lambda address: True
    blocks = parser.parse(markdown)
    return blocks + [child for block in blocks for child in block.children or []]


def test_markdown_has_the_whole_conversation(desk):
    text = shop_talk(desk).run("export", "talk", "--format", "md").stdout
    assert text.startswith("# Fix the rounding at checkout\n") and TOKEN not in text
    assert "> Totals are now **whole cents**.\n" in text and "> Refunds use floats too." in text
    assert "`Edit cart.py +2 -1`\n\n```diff\n" in text and "\n-total = 0.0\n" in text
    assert "```text\n3 tests failed\n```" in text
    calls = desk.run("export", "talk", "--format", "md", "--role", "user,tool_use").stdout
    assert "make test" in calls and "3 tests failed" not in calls and "whole cents" not in calls


def test_no_text_breaks_out_of_its_place_in_markdown(desk):
    talk = Talk(desk, cwd="/work/<b>![a](//remote.example)").prompt(BREAKOUTS[4])
    for text in BREAKOUTS:
        talk.reply(text).call("Bash", {"command": text}, text).edit(text, "", text).prompt("next")
    talk.reply("See [the manual](https://docs.example/a) on `Vec<u8>`.").save()
    markdown = desk.run("export", "talk", "--format", "md").stdout
    tokens = tokens_of(markdown)
    assert not [token for token in tokens if token.type in ("html_block", "html_inline", "image")]
    links = {token.attrs["href"] for token in tokens if token.type == "link_open"}
    assert links == {"https://docs.example/a"}
    headings = [token for token in tokens if token.type == "heading_open" and token.level == 0]
    assert len(headings) == 3 + 2 * len(BREAKOUTS)
    assert not any("\u202e" in token.content for token in tokens)
    assert "`Vec<u8>`" in markdown


@pytest.mark.parametrize(
    ("name", "start"), [("a.html", "<!DOCTYPE"), ("a.MD", "# Fix"), ("a.jsonl", '{"thread"')]
)
def test_the_extension_gives_the_format_and_nothing_is_overwritten(desk, name, start):
    assert shop_talk(desk).json("export", "talk", "--output", name)["conversations"] == 1
    text = (desk.home / name).read_text()
    assert text.startswith(start) and TOKEN not in text and "github-token" in text
    assert "never overwrites" in desk.run("export", "talk", "--output", name, code=1).stderr
    desk.run("export", "talk", "--reveal", "--output", f"revealed-{name}")
    assert TOKEN in (desk.home / f"revealed-{name}").read_text()


def test_wrong_usage_and_unknown_threads_leave_no_file(desk):
    before = set(shop_talk(desk).home.iterdir())
    desk.run("export", "talk", "--output", "a.txt", code=2)
    desk.run("export", "--all", "--output", "a.html", code=2)
    desk.run("export", "talk", "--role", "user", "--output", "a.bundle", code=2)
    desk.run("export", "nothing", "--output", "a.html", code=1)
    assert set(desk.home.iterdir()) == before


@pytest.mark.parametrize("what", [["s", "--format", "html"], ["--all", "--format", "jsonl"]])
def test_damage_is_told_and_the_rest_exported(damaged, what):
    done = damaged.run("export", *what, code=1)
    assert "word three" in done.stdout and "desk~cc.s" in done.stderr


def all_rows(machine):
    text = machine.run("export", "--all", "--format", "jsonl").stdout
    return [json.loads(line) for line in text.splitlines()]


def test_rows_are_flat_and_duckdb_finds_their_types(desk):
    rows = all_rows(shop_talk(desk.with_sample()))
    assert len({tuple(row) for row in rows}) == 1
    assert {"cc", "codex", "pi", "aw-log"} == {row["source"] for row in rows}
    [reply] = [row for row in rows if row["text"] == "Refunds use floats too."]
    assert (reply["thread"], reply["session"]) == ("cc:session:talk.agent-a1", "cc:session:talk")
    desk.run("export", "talk", "--output", "talk.jsonl")
    events = duckdb.read_json(str(desk.home / "talk.jsonl"))
    types = dict(zip(events.columns, map(str, events.types)))
    assert types.pop("ts").startswith("TIMESTAMP")
    assert set(types.values()) == {"VARCHAR", "BIGINT", "BOOLEAN"}
    sums = "sum(prompts), sum(output_tokens), sum(lines_added), count_if(tool_failed)"
    assert events.aggregate(sums).fetchall() == [(2, 49, 2, 1)]


def test_all_counts_a_forks_copies_once_and_obeys_ignore_rules(desk):
    talk = Talk(desk).prompt("the shared start").reply("shared too")
    talk.save()
    talk.session = "fork"
    talk.prompt("only in the fork").reply("likewise").save()
    Talk(desk, "private", cwd="/work/diary").prompt("dear diary").reply("yes").save()
    rows = all_rows(desk)
    assert sum(row["prompts"] for row in rows) == 3
    assert sum(row["output_tokens"] for row in rows) == 21
    desk.run("ignore", "/work/diary")
    assert {row["thread"] for row in all_rows(desk)} == {"cc:session:talk", "cc:session:fork"}
    assert "dear diary" in desk.run("export", "private", "--format", "jsonl").stdout


def test_the_sums_are_those_of_stats_with_undone_prompts_and_other_versions(desk, laptop):
    for machine in (laptop, desk):
        talk = Talk(machine).prompt("begin").reply("ready").prompt("a bad idea").reply("done")
        talk.session = f"on-{machine.env['TURN_RECORD_OWNER']}"
        talk.add("user", {"content": f"go on {talk.session}"}, parentUuid="talk-1").reply("yes")
        talk.session = "talk"
        talk.save()
    desk.run("sync", laptop.root)
    rows, total = all_rows(desk), desk.json("stats")["total"]
    sums = [sum(row[name] for row in rows) for name in ("prompts", "input_tokens", "output_tokens")]
    assert sums == [total["prompts"], total["input"], total["output"]] == [4, 40, 28]
    assert [row["text"] for row in rows if row["kind"] == "undone"] == ["", ""]
    assert "--stream selects another" in desk.run("show", "talk").stdout
    for owner in ("desk", "laptop"):
        assert (
            f"go on on-{owner}" in desk.run("show", "talk", "--stream", f"{owner}~cc.talk").stdout
        )


def test_all_has_mail_with_and_without_a_thread(desk):
    assert "setup" in desk.run("export", "--all", "--format", "jsonl", code=1).stderr
    row = {"from": "ann", "to": "bob", "created_at": "2026-04-01T08:00:00Z"}
    threaded = {**row, "message_id": "m1", "conversation_id": "c", "body": "Lunch?"}
    loose = {**row, "message_id": "m2", "body": f"Use {TOKEN}"}
    desk.run("import", "aweb", "-", input=json.dumps([threaded, loose]))
    found = [(row["from_name"], row["text"]) for row in all_rows(desk)]
    assert found == [("ann", "Lunch?"), ("ann", "Use [github-token]")]
