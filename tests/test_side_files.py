"""Side files and titles, as the command gives them."""

import json
import shutil

import pytest
from conftest import eventually, said, tree
from test_watching import watching

ID = "00000001-0000-4000-8000-000000000001"
OUTPUT = ".claude/projects/p/s/tool-results/b1.txt"


def start_codex(machine):
    header = {"timestamp": "2026-09-01T10:00:00Z", "type": "session_meta", "payload": {"id": ID}}
    name = f".codex/sessions/2026/09/01/rollout-2026-09-01T10-00-00-{ID}.jsonl"
    machine.write(name, json.dumps(header) + "\n")


def rename(machine, title):
    entry = {"id": ID, "thread_name": title, "updated_at": "2026-09-01T11:00:00Z"}
    machine.write(".codex/session_index.jsonl", json.dumps(entry) + "\n", "a")


def test_a_hit_in_an_output_can_be_read_in_full(desk):
    desk.say("run it")
    output = "filler\n" * 9000 + "the failing test is walrus"
    desk.write(OUTPUT, output)
    assert "beside transcripts: 1 new file" in desk.run("capture").stdout
    [hit] = desk.json("recall", "walrus", "--role", "tool_result", "--source", "cc")
    assert desk.json("recall", "--show", hit["id"])["body"]["path"] == "s/tool-results/b1.txt"
    [turn] = desk.json("recall", "--show", hit["id"], "--context", 0)
    assert turn["text"] == [{"role": "tool_result", "text": output}]
    assert "is walrus" in desk.run("recall", "--show", hit["id"], "--context", 2).stdout
    assert len(desk.json("recall", "--thread", "cc:session:s")["turns"]) == 1


def test_the_watcher_wakes_for_a_side_file_and_for_a_rename(desk):
    desk.say("run it")
    start_codex(desk)
    with watching(desk):
        desk.write(OUTPUT, "walrus")
        eventually(lambda: "desk~files" in str(list(desk.journals())))
        rename(desk, "Heron plan")
        eventually(lambda: "Heron plan" in [it["title"] for it in desk.json("sessions")])


def test_a_bundle_has_the_title_and_says_that_it_lacks_side_files(desk, laptop):
    desk.say("run it")
    desk.write(OUTPUT, "walrus")
    start_codex(desk)
    rename(desk, "Heron plan")
    desk.run("capture")
    done = desk.run("export", "cc:session:s", "--format", "bundle", "--output", "s.bundle")
    assert "no files from beside a transcript" in done.stdout + done.stderr
    desk.run("export", f"codex:session:{ID}", "--format", "bundle", "--output", "c.bundle")
    assert "Heron plan" in (desk.home / "c.bundle").read_text()
    for name in ("s.bundle", "c.bundle"):
        verdict = laptop.json("verify", desk.home / name)
        assert (verdict["ok"], verdict["sessions"][0]["lines"]) == (True, 1)
    desk.run("forget", "--matching", input="Heron")
    desk.run("export", f"codex:session:{ID}", "--format", "bundle", "--output", "d.bundle")
    assert "Heron" not in (desk.home / "d.bundle").read_text()
    assert laptop.json("verify", desk.home / "d.bundle")["ok"]


def test_an_earlier_copy_that_entered_an_ignored_folder_keeps_its_session_out(desk):
    desk.run("ignore", "/clients/acme")
    desk.write(
        ".claude/projects/p/s.jsonl.superseded-1", said("hi") + said("walrus", "/clients/acme")
    )
    desk.write(OUTPUT, "walrus")
    desk.say("hi")
    desk.say("heron", session="other")
    desk.write(".claude/projects/p/other.jsonl.superseded-1", said("egret"))
    for _ in range(2):
        desk.run("capture")
        stored = b"".join(tree(desk.root).values())
        assert b"walrus" not in stored and b"egret" in stored
    assert [session["thread"] for session in desk.json("sessions")] == ["cc:session:other"]


def test_a_rule_finds_its_folder_in_a_copy_that_only_the_record_has(desk):
    desk.write(".claude/projects/p/s.jsonl.superseded-1", said("walrus", "/clients/acme"))
    desk.say("hi")
    desk.run("capture")
    (desk.home / ".claude/projects/p/s.jsonl.superseded-1").unlink()
    assert desk.json("ignore", "/clients/acme")["forget"] == [
        ["forget", "--thread", "cc:session:s"]
    ]


@pytest.mark.parametrize(
    ("rule", "is_on_disk"), [(f"~/{OUTPUT}", True), ("*.txt", True), ("tool-results", False)]
)
def test_a_rule_for_a_side_file_names_it_and_its_forget(desk, rule, is_on_disk):
    desk.say("run it")
    desk.write(OUTPUT, "walrus")
    desk.run("capture")
    if not is_on_disk:
        (desk.home / OUTPUT).unlink()
    assert "it covers 1 side file already in the record" in desk.run("ignore", rule).stdout
    report = desk.json("ignore", rule)
    assert report["files"] == [str(desk.home / OUTPUT)] * is_on_disk
    assert (report["captured"], report["captured_files"]) == ([], ["s/tool-results/b1.txt"])
    [command] = report["forget"]
    desk.run(*command)
    assert not desk.find("walrus") and desk.find("run")
    assert desk.json("ignore", rule)["forget"] == []


def test_a_copy_that_does_not_yet_have_a_tombstone_of_its_own_is_not_restored(desk, laptop):
    for machine in desk, laptop:
        machine.say("hi", "walrus")
    laptop.write(".claude/projects/p/s.jsonl.superseded-1", said("hi") + said("walrus"))
    for machine in desk, laptop:
        machine.run("capture")
    desk.run("forget", "--matching", input="walrus")
    desk.run("sync", laptop.root)
    desk.run("trust", "laptop")
    shutil.rmtree(desk.home / ".claude/projects/p")
    desk.run("restore", "--missing")
    restored = b"".join(tree(desk.home / ".claude").values())
    assert b'"hi"' in restored and b"walrus" not in restored
