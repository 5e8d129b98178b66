"""Where a session goes back to, and what comes with it. The transcripts are made up."""

import os
import shutil

import pytest
from conftest import tree
from test_resuming import (
    FIRST,
    THREAD,
    append,
    claude_file,
    history,
    pi_file,
    project_of,
    records,
    rollout,
    send,
    talk,
)

# Each harness's variable and folder, and how to begin a session.
ROOTS = {
    "claude": ("CLAUDE_CONFIG_DIR", ".claude", lambda it: talk(it, "one"), THREAD),
    "codex": ("CODEX_HOME", ".codex", lambda it: rollout(it, FIRST, FIRST, "one"), FIRST),
    "pi": (
        "PI_CODING_AGENT_DIR",
        ".pi/agent",
        lambda it: pi_file(it, {"role": "user", "content": "one"}),
        "pi:session:p",
    ),
}


def write(path, text, seconds=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if seconds:
        os.utime(path, (seconds, seconds))
    return path


def lend(desk, laptop):
    send(desk, laptop)
    laptop.run("resume", THREAD, "--print", "--cwd", project_of(laptop))


@pytest.mark.parametrize("program", ROOTS)
class TestRoots:
    @pytest.mark.parametrize("is_noticed", [False, True])
    def test_a_session_stays_with_its_second_root(self, desk, program, is_noticed):
        variable, usual, begin, thread = ROOTS[program]
        path = begin(desk).relative_to(desk.home / usual)
        second = (desk.home / usual).rename(desk.home / "second")
        there = {**desk.env, variable: str(second)}
        desk.run("capture", env=there)
        before = tree(second)
        desk.stand_in(program, f'echo "${variable}"')
        assert desk.run("resume", thread).stdout == f"{second}\n"
        for words in (["restore", "--missing"], ["resume", thread]):
            (second / path).unlink()
            if is_noticed:
                desk.run("capture", env=there)
                shutil.rmtree(desk.root / "index")
            assert desk.json(*words)["paths"] == [str(second / path)]
        printed = desk.run("resume", thread, "--print").stdout
        assert desk.execute(["sh", "-c", printed]).stdout == f"{second}\n"
        assert (tree(second), tree(desk.home / usual)) == (before, {})

    def test_only_restore_moves_one_to_the_root_that_the_variable_names(self, desk, program):
        variable, usual, begin, thread = ROOTS[program]
        begin(desk)
        desk.run("capture")
        desk.env[variable] = str(desk.home / "second")
        assert desk.json("resume", thread)["resume"][:4] == ["env", "-u", variable, program]
        assert "goes on under" in desk.run("restore", thread, "--to-harness").stderr
        assert tree(desk.home / "second") == tree(desk.home / usual)
        assert desk.json("resume", thread)["resume"][0] == program

    def test_a_copied_record_does_not_lead_into_the_old_home(self, desk, laptop, program):
        _, usual, begin, thread = ROOTS[program]
        begin(desk)
        desk.run("capture")
        shutil.copytree(desk.root, laptop.root)
        laptop.env["TURN_RECORD_OWNER"] = "desk"
        assert laptop.json("resume", thread)["resume"][0] == program
        assert tree(laptop.home / usual) == tree(desk.home / usual)


class TestCodex:
    @pytest.mark.parametrize("is_noticed", [False, True])
    def test_an_archived_thread_goes_back_to_the_archive_until_it_is_taken_out(
        self, desk, is_noticed
    ):
        path = rollout(desk, FIRST, FIRST, "one")
        archived = project_of(desk, ".codex/archived_sessions") / path.name
        desk.run("capture")
        for old, new in ((path, archived), (archived, path)):
            old.rename(new)
            desk.run("capture")
            new.unlink()
            if is_noticed:
                desk.run("capture")
            assert desk.json("restore", "--missing")["paths"] == [str(new)]
            assert ("codex unarchive" in desk.run("resume", FIRST, "--print").stderr) == (
                new == archived
            )

    def test_a_name_is_listed_once_and_never_over_a_later_one(self, desk, laptop):
        def named(name, day):
            return {"id": FIRST, "thread_name": name, "updated_at": f"2026-04-0{day}T00:00:00Z"}

        ours, theirs = (it.home / ".codex/session_index.jsonl" for it in (desk, laptop))
        rollout(desk, FIRST, FIRST, "one")
        append(ours, named('a "pelican"', 2))
        send(desk, laptop)
        told = [laptop.run("resume", FIRST, "--print").stderr for _ in range(2)]
        assert ["pelican" in text for text in told] == [True, False]
        assert records(theirs) == [named('a "pelican"', 2)]
        append(theirs, named("heron", 3))
        send(laptop, desk)
        ours.write_text(ours.read_text().rstrip())
        assert desk.json("resume", FIRST)["paths"] == [], "the list is no file of the session's"
        assert records(ours) == records(theirs)
        append(ours, named("ibis", 4))
        desk.run("restore", FIRST, "--to-harness")
        assert records(ours)[-1] == named("ibis", 4)


class TestBrokenFiles:
    def test_an_old_torn_line_is_kept_and_the_session_goes_on(self, desk, laptop):
        path = talk(desk, "one")
        torn = path.read_text() + '{"type":"assistant","mess'
        write(path, torn, seconds=1e9)
        lend(desk, laptop)
        talk(laptop, "away")
        send(laptop, desk)
        (kept,) = desk.json("resume", THREAD)["set_aside"]
        assert ((desk.home / kept).read_text(), history(path)) == (torn, ["one", "away"])

    @pytest.mark.parametrize("is_noticed", [False, True])
    @pytest.mark.parametrize("length", [0, -20])
    def test_missing_mends_a_cut_file(self, desk, length, is_noticed):
        path = talk(desk, "one", "two")
        whole = path.read_text()
        desk.run("capture")
        write(path, whole[:length], seconds=1e9)
        if is_noticed:
            desk.run("capture")
        assert desk.json("restore", "--missing", "--dry-run")["paths"] == [str(path)]
        assert path.read_text() == whole[:length]
        desk.run("restore", "--missing")
        assert path.read_text() == whole
        assert "have all" in desk.run("restore", "--missing").stdout

    def test_missing_tells_of_whole_lines_that_are_gone(self, desk):
        path = talk(desk, "one", "two")
        desk.run("capture")
        path.write_text(path.read_text().splitlines(keepends=True)[0])
        done = desk.run("restore", "--missing")
        assert "lost what came after line 1" in done.stderr and "have all" not in done.stdout
        assert history(path) == ["one"]

    def test_a_symlink_that_leads_nowhere_is_named(self, desk):
        path = talk(desk, "one")
        desk.run("capture")
        path.unlink()
        path.symlink_to(desk.home / "gone")
        for words in (["restore", "--missing"], ["resume", THREAD, "--print"]):
            assert f"{path} is a symlink that leads nowhere" in desk.run(*words, code=1).stderr
        assert not (desk.home / "gone").exists()


class TestSideFiles:
    SUMMARY = "s/session-memory/summary.md"

    def summary(self, machine):
        return claude_file(machine).parent / self.SUMMARY

    @pytest.mark.parametrize("words", [["resume", THREAD], ["restore", THREAD, "--to-harness"]])
    def test_one_that_changed_elsewhere_is_replaced_if_the_record_has_it(self, desk, laptop, words):
        talk(desk, "one")
        ours = write(self.summary(desk), "first", seconds=1e9)
        lend(desk, laptop)
        talk(laptop, "away")
        write(self.summary(laptop), "second")
        send(laptop, desk)
        write(ours, "never captured", seconds=1e9)
        assert "the record lacks" in desk.run("restore", THREAD, "--to-harness").stderr
        assert ours.read_text() == "never captured"
        write(ours, "first", seconds=1e9)
        assert desk.json(*words)["paths"] == [str(ours)]
        assert ours.read_text() == "second"
        assert desk.json(*words)["paths"] == []

    @pytest.mark.parametrize("chosen", ["desk", "laptop"])
    @pytest.mark.parametrize("later", ["desk", "laptop"])
    def test_all_that_comes_back_follows_the_chosen_version(self, desk, laptop, chosen, later):
        path = talk(desk, "one")
        lend(desk, laptop)
        for name, machine in sorted(
            {"desk": desk, "laptop": laptop}.items(), key=lambda it: it[0] == later
        ):
            talk(machine, name)
            write(self.summary(machine), name, seconds=1.8e9 + (name == later))
        send(laptop, desk)
        choose = ["resume", THREAD, "--print", "--stream", f"{chosen}~cc.s"]
        for words in (choose, ["restore", "--missing"], ["restore", THREAD, "--to-harness"]):
            desk.run(*words)
            assert (history(path), self.summary(desk).read_text()) == (["one", chosen], chosen)
            shutil.rmtree(path.parent)

    @pytest.mark.parametrize("folder", ["shop", "other"])
    def test_a_fork_brings_the_outputs_that_it_points_to(self, desk, folder):
        original = talk(desk, "one")
        output = write(original.parent / "s/tool-results/big.txt", "output")
        write(output.with_name("later.txt"), "after the fork")
        notice = f"<persisted-output>\nFull output saved to: {output}\n</persisted-output>"
        fork = talk(desk, notice, folder=project_of(desk, folder), session="fork")
        desk.run("capture")
        shutil.rmtree(desk.home / ".claude")
        assert desk.json("resume", "cc:session:fork")["paths"] == [str(fork), str(output)]
        assert output.read_text() == "output"

    @pytest.mark.parametrize("link", ["s", "s/tool-results", "s/tool-results/big.txt"])
    def test_none_is_written_through_a_symlink(self, desk, link):
        folder = talk(desk, "one").parent
        write(folder / "s/tool-results/big.txt", "output")
        desk.run("capture")
        outside = project_of(desk, "outside")
        shutil.rmtree(folder / "s")
        (folder / link).parent.mkdir(parents=True, exist_ok=True)
        (folder / link).symlink_to(outside / "file" if link.endswith(".txt") else outside)
        done = desk.run("restore", THREAD, "--to-harness", code=1)
        assert f"{folder / link} is a symlink" in done.stderr
        assert not list(outside.iterdir())
