"""`restore` and `resume` for sessions that are kept by key."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from conftest import tree
from homes import HOMES, lay_out

ID = "44444444-0000-4000-8000-000000000001"
THREAD = f"qwen:session:{ID}"


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "my shop").mkdir()
    return tmp_path / "my shop"


def log_of(machine, folder, name=ID):
    return (
        machine.home
        / f".qwen/projects/{re.sub(r'[^A-Za-z0-9]', '-', str(folder))}/chats/{name}.jsonl"
    )


def say(machine, folder, *texts, name=ID):
    """Adds prompts to a session of Qwen Code's, which is a log."""
    path = log_of(machine, folder, name)
    for text in texts:
        earlier = path.read_text().splitlines() if path.exists() else []
        line = {"uuid": text, "parentUuid": json.loads(earlier[-1])["uuid"] if earlier else None}
        line |= {"sessionId": name, "timestamp": f"2026-04-01T08:00:{len(earlier):02}.000Z"}
        line |= {"type": "user", "cwd": str(folder), "message": {"parts": [{"text": text}]}}
        machine.write(path, json.dumps(line) + "\n", "a")
    machine.run("capture")
    return path


def only_in_record(machine):
    threads = [it["thread"] for it in machine.json("sessions") if it["only_in_record"]]
    assert machine.json("status")["only_in_record"] == len(threads)
    return threads


def pair(desk, laptop):
    for machine in (desk, laptop):
        machine.run("seal")
    desk.run("sync", laptop.root)
    desk.run("trust", "laptop")
    laptop.run("trust", "desk")


def test_a_log_comes_back_byte_for_byte(desk, shop):
    path = say(desk, shop, "one", "two")
    whole = path.read_text()
    assert desk.run("restore", THREAD).stdout == whole and only_in_record(desk) == []
    assert desk.json("restore", THREAD, "--to-harness")["present"] == [str(path)]
    path.unlink()
    assert only_in_record(desk) == [THREAD]
    assert desk.json("restore", "--missing", "--dry-run")["paths"] == [str(path)]
    assert not path.exists()
    desk.run("restore", "--missing")
    assert path.read_text() == whole and desk.json("capture")["appended"] == 0
    path.write_text("")
    desk.run("capture")
    desk.run("restore", "--missing")
    assert path.read_text() == whole


def test_what_was_undone_or_forgotten_stays_out(desk, shop):
    path = say(desk, shop, "one", "hunter2", "undone")
    path.write_text("".join(path.read_text().splitlines(True)[:2]))
    desk.run("capture")
    assert desk.run("restore", THREAD).stdout == path.read_text()
    desk.run("forget", "--matching", input="hunter2")
    assert "still has lines that were forgotten" in desk.run("resume", THREAD, "--print").stderr
    path.unlink()
    desk.run("resume", THREAD, "--print")
    assert [json.loads(line)["uuid"] for line in path.read_text().splitlines()] == ["one"]


def test_resume_runs_the_harness_in_its_folder_and_root(desk, shop):
    say(desk, shop, "one")
    desk.stand_in("qwen", 'echo "$PWD: $*"')
    assert desk.run("resume", THREAD, "--", "-y").stdout == f"{shop}: --resume {ID} -y\n"
    desk.env["QWEN_HOME"] = str(desk.home / "other")
    [written] = desk.json("resume", THREAD)["paths"]
    assert written.startswith(desk.env["QWEN_HOME"])


def test_another_folder_gets_its_own_copy(desk, shop):
    before = say(desk, "/gone", "one").read_bytes()
    assert "--cwd" in desk.run("resume", THREAD, code=1).stderr
    assert desk.json("resume", THREAD, "--cwd", shop)["paths"] == [str(log_of(desk, shop))]
    again = desk.json("resume", THREAD)
    assert (again["cwd"], again["paths"]) == (str(shop), [])
    assert log_of(desk, "/gone").read_bytes() == before


def test_a_session_goes_to_a_trusted_machine_and_back(desk, laptop, shop):
    path = say(desk, shop, "one")
    laptop.say("word")
    laptop.run("capture")
    desk.run("sync", laptop.root)
    assert "trust desk" in laptop.run("resume", THREAD, "--print", code=1).stderr
    assert not log_of(laptop, shop).exists()
    pair(desk, laptop)
    laptop.run("resume", THREAD, "--print")
    further = say(laptop, shop, "two")
    pair(desk, laptop)
    assert desk.json("resume", THREAD)["paths"] == [str(path)]
    assert path.read_text() == further.read_text()

    say(desk, shop, "here")
    say(laptop, shop, "there", "further")
    pair(desk, laptop)
    choices = {it["machine"]: it for it in desk.json("resume", THREAD, code=1)["choices"]}
    assert [(choices[it]["prompts"], choices[it]["is_here"]) for it in ("desk", "laptop")] == [
        (1, True),
        (2, False),
    ]
    before = path.read_text()
    done = desk.run("resume", THREAD, "--stream", choices["laptop"]["stream"], code=1)
    assert "went further on laptop" in done.stderr and path.read_text() == before
    desk.run("resume", THREAD, "--stream", choices["desk"]["stream"], "--print")
    assert desk.json("resume", THREAD)["stream"] == choices["desk"]["stream"]


def test_an_id_never_passes_for_an_option(desk, shop):
    say(desk, shop, "one", name="--yolo").unlink()
    assert "--yolo" in desk.run("resume", "qwen:session:--yolo", code=2).stderr
    assert tree(desk.home / ".qwen") == {}


def opencode_session(machine, folder):
    """A session in OpenCode's database."""
    path = machine.home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    times = "time_created DEFAULT 1775030400000, time_updated DEFAULT 1775030400000"
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"""
            CREATE TABLE session (id, directory, title, {times});
            CREATE TABLE message (id, session_id, data, {times});
            CREATE TABLE part (id, message_id, session_id, data, {times});
            INSERT INTO message (id, session_id, data) VALUES ('m', 'ses_1', '{{"role": "user"}}');
            INSERT INTO part (id, message_id, session_id, data)
                VALUES ('p', 'm', 'ses_1', '{{"type": "text", "text": "$(touch x) cents"}}');
        """)
        database.execute("INSERT INTO session (id, directory) VALUES ('ses_1', ?)", [str(folder)])
    machine.run("capture")
    return path


def test_a_database_is_left_to_the_harnesses_importer(desk, shop):
    path, thread = opencode_session(desk, shop), "opencode:session:ses_1"
    given, scratch = desk.home / "given", desk.home / "tmp"
    scratch.mkdir()
    desk.env["TMPDIR"] = str(scratch)
    desk.stand_in(
        "opencode", f'[ "$1" != import ] || cat "$2" > "{given}"; ls -A "$TMPDIR" >> "{given}"'
    )
    assert desk.json("resume", thread)["resume"] == ["opencode", "--session", "ses_1"]
    path.unlink()
    assert "OpenCode: 1 of its sessions" in desk.run("restore", "--missing").stderr
    assert not given.exists() and only_in_record(desk) == [thread]
    desk.run("restore", thread, "--to-harness")
    assert json.loads(given.read_text())["messages"][0]["parts"][0]["text"] == "$(touch x) cents"
    assert not path.exists() and tree(shop) == tree(scratch) == {}
    desk.stand_in("opencode", "echo no such table >&2; exit 3")
    assert "no such table" in desk.run("resume", thread, code=1).stderr


def test_an_importer_that_gives_a_new_id_is_followed(desk, shop):
    lay_out("goose", desk.home)
    desk.run("capture")
    thread = next(it["thread"] for it in desk.json("sessions") if it["subagents"])
    assert "--session-id" in desk.json("resume", thread, "--cwd", shop)["resume"]
    shutil.rmtree(desk.home / ".local/share/goose")
    desk.stand_in("goose", f'echo "$*" >> "{desk.calls}"')
    assert desk.json("resume", thread)["resume"] == ["goose", "session", "--resume"]
    assert desk.calls.read_text() == "session import /dev/stdin\n"


def test_for_an_editor_resume_says_where_to_open_it(desk):
    lay_out("vscode", desk.home)
    desk.run("capture")
    assert "Chat view" in desk.run("resume", "vscode:session:v1").stderr
    assert desk.json("resume", "vscode:session:v1")["resume"] is None


@pytest.mark.parametrize("name", sorted(path.name for path in HOMES.iterdir()))
def test_each_session_comes_back_or_points_to_its_handoff(desk, shop, name):
    lay_out(name, desk.home)
    desk.run("capture")
    threads = [session["thread"] for session in desk.json("sessions")]
    assert only_in_record(desk) == []
    for folder in set(desk.home.iterdir()) - {desk.root}:
        shutil.rmtree(folder)
    assert only_in_record(desk) == threads
    back = desk.json("restore", "--missing")["threads"]
    assert sorted(back + only_in_record(desk)) == sorted(threads)
    for thread in threads:
        assert '"turnRecord"' not in desk.run("restore", thread).stdout
        if thread in back:
            assert desk.json("restore", thread, "--to-harness")["paths"] == []
        else:
            error = desk.run("resume", thread, "--cwd", shop, code=1).stderr
            assert re.search("--budget 4000|whose importer", error)
