"""`restore --to-harness`, `restore --missing` and `resume`, with made-up transcripts.

tests/harnesses checks what the real programs make of the same files.
"""

import itertools
import json
import os
import pty
import shutil
import subprocess

import pytest
from conftest import Machine, tree

THREAD = "cc:session:s"
FIRST, FORK, LATER = (f"5a1e0000-0000-7000-8000-00000000000{n}" for n in (1, 2, 3))
SECONDS = itertools.count()


def stamp():
    minutes, seconds = divmod(next(SECONDS), 60)
    return f"2026-04-01T08:{minutes:02}:{seconds:02}.000Z"


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def append(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)
    return path


def project_of(machine, name="shop"):
    (machine.home / name).mkdir(parents=True, exist_ok=True)
    return machine.home / name


def claude_file(machine, folder=None, session="s"):
    name = "".join(c if c.isalnum() else "-" for c in str(folder or project_of(machine)))
    return machine.home / ".claude/projects" / name / f"{session}.jsonl"


def talk(machine, *contents, folder=None, session="s"):
    """Goes on as Claude Code does, from the last line that has an id."""
    folder = folder or project_of(machine)
    path = claude_file(machine, folder, session)
    for content in contents:
        ids = [None] + [
            it["uuid"] for it in (records(path) if path.exists() else []) if "uuid" in it
        ]
        is_call = isinstance(content, list) and content[0]["type"] == "tool_use"
        line = {
            "type": "assistant" if is_call else "user",
            "timestamp": stamp(),
            "cwd": str(folder),
        }
        line |= {"uuid": f"id-{next(SECONDS)}", "parentUuid": ids[-1]}
        append(path, {**line, "message": {"content": content}})
    return path


def history(path, own="uuid", parent="parentUuid"):
    """The contents of the messages that lead to the last line."""
    by_id = {line[own]: line for line in records(path) if own in line}
    line, contents = list(by_id.values())[-1], []
    while line:
        contents[:0] = [line["message"]["content"]] if "message" in line else []
        line = line[parent] and by_id[line[parent]]
    return contents


def send(source, target, trust=True):
    source.run("capture")
    source.run("sync", target.root)
    if trust:
        target.run("trust", source.env["TURN_RECORD_OWNER"])


def forget(machine, text):
    machine.run("capture")
    machine.run("forget", "--matching", input=text)


def rollout(machine, name, thread, *texts, base=None, after=0):
    """A Codex file. It takes over the first `after` lines of the file `base`."""
    header = {"id": thread, "cwd": str(project_of(machine)), "history_mode": "paginated"}
    if base:
        length = len(b"".join(base.read_bytes().splitlines(keepends=True)[:after]))
        header["history_base"] = {
            "thread_id": base.stem[-36:],
            "end_ordinal_exclusive": after,
            "end_byte_offset": length,
        }
    said = (
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
        for text in texts
    )
    lines = [("session_meta", header), *(("response_item", item) for item in said)]
    path = machine.home / f".codex/sessions/2026/04/01/rollout-2026-04-01T17-00-00-{name}.jsonl"
    numbered = enumerate(lines, after)
    return append(
        path,
        *(
            {"timestamp": stamp(), "ordinal": n, "type": kind, "payload": it}
            for n, (kind, it) in numbered
        ),
    )


def pi_file(machine, *messages):
    folder = project_of(machine)
    project = "--" + str(folder)[1:].replace("/", "-") + "--"
    path = machine.home / ".pi/agent/sessions" / project / "2026-04-01T08-00-00-000Z_p.jsonl"
    append(
        path, {"type": "session", "version": 3, "id": "p", "timestamp": stamp(), "cwd": str(folder)}
    )
    for n, message in enumerate(messages):
        links = {"id": f"e{n}", "parentId": f"e{n - 1}" if n else None}
        append(path, {"type": "message", **links, "timestamp": stamp(), "message": message})
    return path


class TestForgottenLines:
    @pytest.mark.parametrize("is_erased", [False, True])
    def test_the_chain_holds_and_capture_goes_on_with_the_same_stream(self, desk, is_erased):
        path = talk(desk, "one", "a walrus", "b walrus", "two", "last walrus")
        forget(desk, "walrus")
        if is_erased:
            desk.run("compact")
        path.unlink()
        assert desk.json("restore", THREAD, "--to-harness")["forgotten"] == 3
        assert (history(path), len(records(path))) == (["one", "two"], 5)
        assert "walrus" not in path.read_text()
        assert desk.json("restore", THREAD, "--to-harness")["present"] == [str(path)]
        talk(desk, "three")
        desk.run("capture")
        assert len(list(desk.root.glob("streams/desk~cc.*"))) == 1
        plain = desk.run("restore", THREAD).stdout.splitlines()
        assert [json.loads(line)["message"]["content"] for line in plain] == ["one", "two", "three"]
        desk.run("verify")

    def test_a_result_gets_a_call_in_place_of_the_forgotten_one(self, desk):
        call = [{"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "walrus"}}]
        result = [{"type": "tool_result", "tool_use_id": "t1", "content": "done"}]
        claude = talk(desk, "one", call, result)
        pi = pi_file(
            desk,
            {
                "role": "assistant",
                "content": [
                    {
                        "type": "toolCall",
                        "id": "t2",
                        "name": "bash",
                        "arguments": {"command": "walrus"},
                    }
                ],
            },
            {"role": "toolResult", "toolCallId": "t2", "toolName": "bash", "content": "done"},
        )
        forget(desk, "walrus")
        claude.unlink()
        pi.unlink()
        desk.run("restore", "--missing")
        assert history(claude) == ["one", [{**call[0], "name": "forgotten", "input": {}}], result]
        stand_in = {"type": "toolCall", "id": "t2", "name": "bash", "arguments": {}}
        assert history(pi, "id", "parentId") == [[stand_in], "done"]

    def test_the_user_is_told_that_the_harness_still_has_them(self, desk):
        path = talk(desk, "one", "walrus")
        forget(desk, "walrus")
        assert (
            f"{path} still has lines that were forgotten"
            in desk.run("resume", "s", "--print").stderr
        )

    def test_a_codex_base_keeps_its_ordinals_and_the_offset_that_its_fork_names(self, desk):
        base = rollout(desk, FIRST, FIRST, "one", "walrus" * 50, "two")
        fork = rollout(desk, FORK, FORK, "forked", base=base, after=4)
        length, before = base.stat().st_size, fork.read_bytes()
        forget(desk, "walrus")
        desk.run("compact")
        base.unlink()
        desk.run("restore", FIRST, "--to-harness")
        assert [line["ordinal"] for line in records(base)] == [0, 1, 2, 3]
        assert (base.stat().st_size, fork.read_bytes()) == (length, before)

    def test_a_codex_fork_of_a_bridged_base_fits_the_whole_one(self, desk, laptop):
        whole = rollout(desk, FIRST, FIRST, "one", "walrus" * 50, "two")
        forget(desk, "walrus")
        send(desk, laptop)
        laptop.run("restore", FIRST, "--to-harness")
        bridged = laptop.home / whole.relative_to(desk.home)
        made = rollout(laptop, FORK, FORK, "forked", base=bridged, after=4)
        send(laptop, desk)
        desk.run("restore", FORK, "--to-harness")
        header = records(whole.with_name(made.name))[0]["payload"]
        assert (
            header["history_base"]["end_byte_offset"]
            == whole.stat().st_size
            != bridged.stat().st_size
        )
        desk.run("capture")
        assert not list(desk.root.glob(f"streams/desk~*{FORK}*"))

    @pytest.mark.parametrize("is_erased", [False, True])
    def test_a_codex_header_is_made_anew_with_its_base(self, desk, is_erased):
        base = rollout(desk, FIRST, FIRST, "one", "undone")
        later = rollout(desk, f"{FIRST}_{LATER}", FIRST, "redone", base=base, after=2)
        fork = rollout(desk, FORK, FORK, "forked", base=base, after=3)
        bases = {path: records(path)[0]["payload"]["history_base"] for path in (later, fork)}
        forget(desk, "history_base")
        if is_erased:
            desk.run("compact")
        shutil.rmtree(desk.home / ".codex")
        desk.run("restore", FIRST, "--to-harness")
        header = records(later)[0]["payload"]
        assert (header["id"], header["history_base"]) == (FIRST, bases[later])
        done = desk.run("restore", FORK, "--to-harness", code=int(is_erased))
        assert ("its earlier history" in done.stderr) == is_erased
        assert records(fork)[0]["payload"].get("history_base") == (
            None if is_erased else bases[fork]
        )

    def test_an_erased_header_is_made_anew(self, desk):
        path = pi_file(desk, {"role": "user", "content": "one"})
        forget(desk, '"version": 3')
        desk.run("compact")
        path.unlink()
        assert "--cwd" in desk.run("resume", "pi:session:p", code=1).stderr
        report = desk.json("resume", "pi:session:p", "--cwd", project_of(desk))
        header = records(desk.home / report["paths"][0])[0]
        assert (header["type"], header["id"], header["cwd"]) == ("session", "p", report["cwd"])


class TestFiles:
    def test_a_fork_brings_its_base_and_the_thread_that_went_on_from_it(self, desk):
        base = rollout(desk, FIRST, FIRST, "one", "undone")
        rollout(desk, FORK, FORK, "forked", base=base, after=3)
        rollout(desk, f"{FIRST}_{LATER}", FIRST, "redone", base=base, after=2)
        desk.run("capture")
        before = tree(desk.home / ".codex")
        shutil.rmtree(desk.home / ".codex")
        assert desk.json("resume", FORK)["resume"] == ["codex", "resume", FORK]
        assert tree(desk.home / ".codex") == before
        assert desk.json("resume", LATER)["resume"] == ["codex", "resume", FIRST]
        index = desk.write(".codex/state_5.sqlite", f"\0{base}\0")
        assert str(index) in desk.run("resume", FIRST, code=1).stderr

    def test_a_codex_file_is_named_for_the_start_of_its_thread(self, desk):
        header = {"id": FIRST, "timestamp": "2026-03-31T23:59:58.000Z", "cwd": "/w"}
        path = desk.home / f".codex/sessions/2026/03/31/rollout-2026-03-31T23-59-58-{FIRST}.jsonl"
        append(path, {"timestamp": stamp(), "type": "session_meta", "payload": header})
        desk.run("capture")
        path.unlink()
        assert desk.json("restore", "--missing")["paths"] == [str(path)]

    def test_an_archived_copy_is_enough(self, desk):
        path = rollout(desk, FIRST, FIRST, "one")
        desk.run("capture")
        archived = path.rename(project_of(desk, ".codex/archived_sessions") / path.name)
        report = desk.json("restore", FIRST, "--to-harness")
        assert (report["paths"], report["present"]) == ([], [str(archived)])
        assert f"codex unarchive {FIRST}" in report["notes"][0]

    def test_a_relocated_session_goes_to_its_new_folder_with_all_its_files(self, desk):
        moved = claude_file(desk, project_of(desk, "worktree"))
        path = append(
            talk(desk, "one"), {"type": "relocated", "relocatedCwd": str(desk.home / "worktree")}
        )
        append(moved, *records(path))
        append(moved.parent / "s/subagents/agent-1.jsonl", *records(path)[:1])
        append(moved.parent / "s/tool-results/big.txt", "output")
        shutil.rmtree(path.parent)
        desk.run("capture")
        before = tree(desk.home / ".claude")
        shutil.rmtree(desk.home / ".claude")
        report = desk.json("resume", "cc:session:s.agent-1")
        assert (report["thread"], report["cwd"]) == (THREAD, str(desk.home / "worktree"))
        assert tree(desk.home / ".claude") == before

    def test_pi_goes_on_in_another_folder_as_the_same_session(self, desk, laptop):
        pi_file(desk, {"role": "user", "content": "one"})
        send(desk, laptop)
        report = laptop.json("resume", "pi:session:p", "--cwd", project_of(laptop))
        assert report["resume"] == ["pi", "--session", "p"]
        path = laptop.home / report["paths"][0]
        assert records(path)[0]["cwd"] == str(project_of(laptop))
        append(path, {"type": "custom", "id": "x", "parentId": "e0", "timestamp": stamp()})
        send(laptop, desk)
        report = desk.json("resume", "pi:session:p")
        assert (report["choices"], report["cwd"]) == ([], str(project_of(desk)))
        assert records(desk.home / report["paths"][0])[-1]["id"] == "x"

    @pytest.mark.parametrize("moved_by", [None, "variable", "setting"])
    def test_pi_gets_its_nested_subagents_back_wherever_it_keeps_sessions(self, desk, moved_by):
        path = pi_file(desk, {"role": "user", "content": "one"})
        header = {**records(path)[0], "id": "child"}
        append(path.with_suffix("") / "run-0/session.jsonl", header)
        folder = path.parent.rename(desk.home / "flat") if moved_by else path.parent
        if moved_by == "variable":
            desk.env["PI_CODING_AGENT_SESSION_DIR"] = str(folder)
        elif moved_by == "setting":
            desk.write(".pi/agent/settings.json", json.dumps({"sessionDir": str(folder)}))
        desk.run("capture")
        before = tree(folder)
        shutil.rmtree(folder)
        assert desk.json("resume", "pi:session:child")["resume"] == ["pi", "--session", "p"]
        assert tree(folder) == before

    def test_a_file_that_differs_or_is_being_written_is_left_alone(self, desk):
        path = talk(desk, "one", "two")
        desk.run("capture")
        first = path.read_text().splitlines()[0]
        for text, code in ((f"{first}\n{{}}\n", "already_exists"), (f'{first}\n{{"ty', "refused")):
            path.write_text(text)
            assert desk.json("restore", THREAD, "--to-harness", code=1)["error"]["code"] == code
            assert path.read_text() == text
        path.write_text(first)
        desk.run("restore", THREAD, "--to-harness")
        assert history(path) == ["one", "two"]


class TestResume:
    def test_it_runs_the_harness_in_the_folder(self, desk):
        folder = project_of(desk, "it's $(here)")
        talk(desk, "one", folder=folder)
        desk.run("capture")
        desk.stand_in("claude", 'pwd; printf "%s\\n" "$@"; exit 7')
        expected = [str(folder), "--resume", "s"]
        assert desk.run("resume", "s", "--", "a b", code=7).stdout.splitlines() == [
            *expected,
            "a b",
        ]
        printed = desk.run("resume", "s", "--print").stdout
        assert desk.execute(["sh", "-c", printed], code=7).stdout.splitlines() == expected

    def test_what_cannot_be_resumed_is_named(self, desk):
        talk(desk, "one", session="--help")
        talk(desk, "one", folder=desk.home / "gone")
        desk.run("capture")
        shutil.rmtree(desk.home / ".claude")
        assert "no captured session" in desk.run("resume", "nothing", code=1).stderr
        assert "for a session's id" in desk.run("resume", "cc:session:--help", code=2).stderr
        assert "--cwd" in desk.run("resume", THREAD, code=1).stderr
        assert not (desk.home / ".claude").exists()
        assert "--cwd" in desk.run("restore", THREAD, "--to-harness").stderr
        assert "cannot run claude" in desk.run("resume", THREAD, "--cwd", ".", code=1).stderr

    def test_a_chosen_folder_is_remembered_for_the_project(self, desk):
        for session, folder in (("s", "/old/shop"), ("t", "/old/shop/api"), ("u", "/old/shopping")):
            talk(desk, "one", folder=folder, session=session)
        desk.run("capture")
        api = project_of(desk, "shop/api")
        desk.run("resume", THREAD, "--print", "--cwd", "shop")
        assert desk.json("resume", THREAD)["cwd"] == str(api.parent)
        assert desk.json("resume", "cc:session:t")["cwd"] == str(api)
        desk.run("resume", "cc:session:u", code=1)


class TestTwoMachines:
    @pytest.fixture
    def lent(self, desk, laptop):
        """The desk's file of a session that has gone on at the laptop."""
        path = talk(desk, "one")
        send(desk, laptop)
        laptop.run("resume", THREAD, "--print", "--cwd", project_of(laptop))
        talk(laptop, "away", "and on")
        return path

    def test_it_comes_back_into_the_same_file_once_its_owner_is_trusted(self, desk, laptop, lent):
        inode = lent.stat().st_ino
        send(laptop, desk, trust=False)
        assert "turn-record trust laptop" in desk.run("resume", THREAD, "--print", code=1).stderr
        desk.run("resume", THREAD, "--print", "--stream", "desk~cc.s")
        desk.run("restore", "--missing")
        assert history(lent) == ["one"]
        desk.run("trust", "laptop")
        desk.run("resume", THREAD, "--print")
        assert (history(lent), lent.stat().st_ino) == (["one", "away", "and on"], inode)

    def test_lines_behind_the_seal_of_a_trusted_owner_wait_for_the_next(self, desk, laptop, lent):
        send(laptop, desk)
        talk(laptop, "unsealed")
        laptop.run("capture")
        journal = "streams/laptop~cc.s/journal.jsonl"
        shutil.copy(laptop.root / journal, desk.root / journal)
        assert "has not sealed" in desk.run("resume", THREAD, "--print", code=1).stderr
        send(laptop, desk)
        desk.run("resume", THREAD, "--print")
        assert history(lent)[-1] == "unsealed"

    def test_another_owners_subagent_and_side_file_stay_out(self, desk, tmp_path):
        path, guest = talk(desk, "one"), Machine(tmp_path / "guest", "guest")
        desk.run("capture")
        copy = append(claude_file(guest), *records(path))
        append(copy.parent / "s/subagents/agent-1.jsonl", *records(path))
        append(copy.parent / "s/tool-results/big.txt", "output")
        send(guest, desk, trust=False)
        report = desk.json("resume", THREAD)
        assert report["paths"] == []
        assert ["turn-record trust guest" in note for note in report["notes"]] == [True, True]
        desk.run("trust", "guest")
        assert len(desk.json("resume", THREAD)["paths"]) == 2

    def test_when_both_went_on_the_user_chooses_and_loses_nothing(self, desk, laptop, lent):
        talk(desk, "at home")
        send(laptop, desk)
        before = lent.read_bytes()
        told = desk.run("resume", THREAD, "--print", code=1).stderr
        assert "desk (the file here): 1 prompt in 1 more line, until 2026-04-01 08:" in told
        assert "laptop: 2 prompts in 2 more lines" in told
        assert lent.read_bytes() == before
        (kept,) = desk.json("resume", THREAD, "--stream", "laptop~cc.s")["set_aside"]
        assert ((desk.home / kept).read_bytes(), history(lent)) == (
            before,
            ["one", "away", "and on"],
        )
        # It is not asked again, though the version that was declined is the later one.
        assert desk.json("resume", THREAD)["stream"] == "laptop~cc.s"
        assert desk.run("restore", THREAD, "--stream", "desk~cc.s").stdout.encode() == before
        assert kept in desk.run("forget", "--matching", input="at home").stdout

    def test_a_terminal_is_asked(self, desk, laptop, lent):
        talk(desk, "at home")
        send(laptop, desk)
        ours, theirs = pty.openpty()
        os.write(ours, b"9\n 2 \n")
        words = [*desk.command, "resume", THREAD, "--print"]
        done = subprocess.run(
            words, env=desk.env, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, timeout=60
        )
        os.close(theirs)
        os.close(ours)
        assert (done.returncode, history(lent)) == (0, ["one", "away", "and on"])


def test_missing_puts_back_only_what_this_machine_has_lost(desk, laptop):
    talk(laptop, "theirs", session="theirs")
    send(laptop, desk)
    paths = {
        name: talk(desk, name, session=name) for name in ("lost", "kept", "ignored", "forgotten")
    }
    output = append(paths["kept"].parent / "kept/tool-results/big.txt", "output")
    blocked = talk(desk, "blocked", folder=desk.home / "other", session="blocked")
    desk.run("capture")
    desk.run("forget", "--thread", "cc:session:forgotten")
    desk.run("ignore", "cc:session:ignored")
    before = {path: path.read_bytes() for path in (output, paths["lost"])}
    for path in (output, paths["lost"], paths["ignored"], paths["forgotten"]):
        path.unlink()
    assert desk.json("restore", "--missing", "--dry-run")["paths"] == [*map(str, before)]
    assert not paths["lost"].exists()
    shutil.rmtree(blocked.parent)
    blocked.parent.write_text("a file in the way")
    report = desk.json("restore", "--missing", code=1)
    assert [problem["subject"] for problem in report["problems"]] == ["cc:session:blocked"]
    assert {desk.home / path: (desk.home / path).read_bytes() for path in report["paths"]} == before
    blocked.parent.unlink()
    assert desk.json("restore", "--missing")["threads"] == ["cc:session:blocked"]
    assert desk.json("restore", "--missing")["paths"] == []
