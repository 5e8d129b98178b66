"""What later oats needs of the command: registered folders, and its modes of `capture`."""

import hashlib
import json
import os

import pytest
from conftest import said, tree

PI = json.dumps({"type": "session", "cwd": "/work", "timestamp": "2026-04-01T08:00:00Z"}) + "\n"


def folders(*paths, source="cc"):
    return [{"source": source, "path": str(path)} for path in paths]


def register(machine, roots, retired=(), name="one", **fields):
    entry = {"schemaVersion": 1, "deployment": "/work", "unavailable": [], **fields}
    text = json.dumps({**entry, "roots": roots, "retiredRoots": list(retired)})
    return machine.write(f".turn-record/capture-roots/{name}.json", text)


def configure(machine, roots):
    return machine.write(".turn-record/config.json", json.dumps({"capture_roots": roots}))


def streams(machine):
    return sorted(name.split("/")[0] for name in machine.journals())


class TestRegisteredFolders:
    @pytest.mark.parametrize("mode", [[], ["--hook"], ["--sessions-only"]])
    def test_both_lists_and_the_users_own_are_captured(self, desk, mode):
        desk.say("usual")
        for name in ("live", "retired", "listed"):
            desk.write(f"{name}/p/{name}.jsonl", said(name))
        desk.write("pi/2026_abc.jsonl", PI)
        register(desk, folders(desk.home / "live"), folders(desk.home / "retired"))
        register(desk, folders(desk.home / "pi", desk.home / "not-yet", source="pi"), name="two")
        listed = [{"source": "claude", "path": "~/listed", "remark": "my other profile"}]
        config = configure(desk, listed)
        desk.run("capture", *mode)
        names = ["cc.listed", "cc.live", "cc.retired", "cc.s", "files", "pi.abc"]
        assert streams(desk) == [f"desk~{name}" for name in names]
        assert json.loads(config.read_text())["capture_roots"] == listed
        assert f"also captures: {desk.home}/listed (cc)" in desk.run("capture", "--status").stdout

    def test_a_file_that_several_folders_reach_counts_once(self, desk):
        path = desk.say("once")
        register(desk, folders(path.parent, path.parent.parent))
        counts = desk.json("capture")["sources"]["cc"]
        assert (counts["sessions"], counts["appended"]) == (1, 1)

    def test_ignore_rules_hold_there_too(self, desk):
        desk.write("live/p/secret.jsonl", said("word"))
        register(desk, folders(desk.home / "live"))
        desk.write(".turn-record/ignore", "secret\n")
        assert (desk.json("capture")["ignored"], streams(desk)) == (1, [])

    @pytest.mark.parametrize(
        ("text", "cause"),
        [
            ("{", "not JSON"),
            ('{"schemaVersion": 2, "roots": []}', "schemaVersion is 2"),
            ('{"schemaVersion": 1}', "roots must be a list"),
            ('{"schemaVersion": 1, "roots": ["/x"]}', "entry 1 of roots"),
        ],
    )
    def test_a_bad_registration_is_named_and_stops_no_other(self, desk, text, cause):
        desk.write("live/p/live.jsonl", said("word"))
        register(desk, folders(desk.home / "live"))
        bad = desk.write(".turn-record/capture-roots/bad.json", text)
        for mode in (["--hook"], []):
            errors = desk.run("capture", *mode, code=1).stderr
            assert str(bad) in errors and cause in errors
        assert streams(desk) == ["desk~cc.live"]
        [row] = desk.json("capture", "--health")["rows"]
        assert row["code"] == "capture-roots-invalid"
        bad.unlink()
        assert desk.json("capture", "--health")["status"] == "ok"

    @pytest.mark.parametrize(
        ("entry", "cause"),
        [
            ({"source": "cc", "path": "live"}, "must start with / or ~/"),
            ({"source": "vim", "path": "~/live"}, "not one of cc"),
            ({"path": "~/live"}, "source and path are text"),
            ({"source": "cc", "path": "~/typo"}, "typo does not exist"),
            ({"source": "cc", "path": "~/live/p/live.jsonl"}, "not a folder"),
            ({"source": "cc", "path": "~/link/projects"}, "link is a symlink that leads nowhere"),
        ],
    )
    def test_a_bad_entry_is_named_and_stops_no_other(self, desk, entry, cause):
        desk.write("live/p/live.jsonl", said("word"))
        (desk.home / "link").symlink_to("unmounted")
        configure(desk, [entry, *folders("~/live")])
        errors = desk.run("capture", code=1).stderr
        assert "config.json" in errors and cause in errors
        assert desk.find("word") == ["word"]

    def test_repair_mends_from_them(self, desk):
        desk.write("live/p/s.jsonl", said("word one") + said("word two") + said("word three"))
        register(desk, [], folders(desk.home / "live"))
        desk.run("capture")
        journal = desk.root / "streams/desk~cc.s/journal.jsonl"
        sound = journal.read_bytes()
        journal.write_bytes(sound.replace(b"word two", b"word t#o"))
        desk.run("verify", "--repair")
        assert journal.read_bytes() == sound

    def test_restore_makes_no_second_copy_of_what_they_hold(self, desk):
        path = desk.write("live/p/s.jsonl", said("word"))
        register(desk, folders(desk.home / "live"))
        desk.run("capture")
        assert str(path) in desk.run("restore", "cc:session:s", "--to-harness").stdout
        assert not (desk.home / ".claude").exists()
        path.unlink()
        desk.run("restore", "cc:session:s", "--to-harness")
        assert (desk.home / ".claude/projects/-work-shop/s.jsonl").read_text() == said("word")


class TestOneFile:
    @pytest.fixture
    def capture(self, desk):
        desk.write("agent/instance.json", '{"instance": "dev-1"}')

        def run(path, source="cc", code=0):
            flags = ["--file", path, "--format", source, "--home", "agent", "--json"]
            return json.loads(desk.run("capture", *flags, code=code).stdout)

        return run

    def test_the_receipt_describes_the_bytes(self, desk, capture):
        path = desk.write("archive/old.jsonl", said("a") + said("b"))
        desk.say("is not asked for")
        receipt = capture("archive/old.jsonl")
        first, last = (turn["id"] for turn in desk.json("recall", "--thread", "old")["turns"])
        assert receipt == {
            "home": "agent",
            "owner": "desk",
            "file": str(path),
            "format": "cc",
            "instance": "dev-1",
            "thread": "cc:session:old",
            "stream": "desk~cc.old",
            "sessionId": "old",
            "turns": 2,
            "firstTurnId": first,
            "lastTurnId": last,
            "appended": 2,
            "skipped": False,
            **dict.fromkeys(["held", "incomplete", "failed", "ignored"], 0),
            "status": "complete",
            "complete": True,
            "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
        }
        assert capture(path) == {**receipt, "appended": 0}
        assert streams(desk) == ["desk~cc.old"]

    def test_it_lands_where_a_pass_would_put_it(self, desk, capture):
        path = desk.write(".claude/projects/p/s/subagents/agent-1.jsonl", said("a"))
        assert capture(path)["stream"] == "desk~cc.s.agent-1"
        assert desk.json("capture")["appended"] == 0

    def test_what_waits_is_not_complete_and_no_failure(self, desk, capture):
        torn = capture(desk.write("torn.jsonl", said("a") + '{"half'))
        assert (torn["status"], torn["complete"], torn["turns"]) == ("incomplete", False, 1)
        held = capture(desk.write("held.jsonl", '{"cwd": "/work"}\n'))
        assert (held["status"], held["turns"], held["firstTurnId"]) == ("held", 0, None)

    def test_each_refusal_has_its_code_and_stores_nothing(self, desk, capture):
        desk.write(".turn-record/ignore", "secret\n")
        os.mkfifo(desk.home / "pipe.jsonl")
        (desk.home / "link.jsonl").symlink_to(desk.write("real.jsonl", said("a")))
        for path, source, code in [
            ("absent.jsonl", "cc", "E_FILE_UNREADABLE"),
            ("agent", "cc", "E_NOT_REGULAR_FILE"),
            ("pipe.jsonl", "cc", "E_NOT_REGULAR_FILE"),
            ("link.jsonl", "cc", "E_NOT_REGULAR_FILE"),
            (desk.write("secret.jsonl", said("a")), "cc", "E_IGNORED"),
            (desk.write("blank.jsonl", "\n \n"), "cc", "E_NO_TURNS"),
            (desk.write("prose.jsonl", "hello\n"), "cc", "E_FORMAT"),
            ("real.jsonl", "codex", "E_FORMAT"),
            (desk.write("pi.jsonl", PI), "cc", "E_FORMAT"),
        ]:
            report = capture(path, source, code=1)
            assert (report["status"], report["complete"], report["code"]) == ("failed", False, code)
            assert report["file"] == str(desk.home / path)
        assert report["error"].endswith("pass --format pi")
        assert streams(desk) == []
        assert capture("pi.jsonl", "pi")["stream"] == "desk~pi.pi"

    def test_a_saved_owner_is_not_assumed(self, desk, capture):
        desk.run("capture")
        del desk.env["TURN_RECORD_OWNER"]
        assert "--owner" in capture(desk.write("s.jsonl", said("a")), code=2)["error"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--file s.jsonl --format cc", "--home"),
        ("--file s.jsonl --format cc --home .", "instance home"),
        ("--file s.jsonl --home agent", "--format"),
        ("--file s.jsonl --format claude --home agent", "--format"),
        ("--file s.jsonl --file s.jsonl --format cc --home agent", "--file"),
        ("--file s.jsonl --format cc --home agent --watch", "--watch"),
        ("--file s.jsonl --format cc --home agent --current-roots", "--current-roots"),
        ("--format cc --home agent", "--format needs --file"),
        ("--current-roots --status", "--home"),
        ("--health --reset-cursors", "--health"),
        ("--health --home agent", "--home"),
        ("--retry-set-aside --aw-only", "--aw-only"),
        ("--health --source cc", "--reset-cursors"),
        ("--reset-cursors --source vim", "aw, cc"),
    ],
)
def test_wrong_usage_is_answered_in_json_and_writes_nothing(desk, flags, cause):
    desk.write("agent/instance.json", '{"instance": "dev-1"}')
    report = json.loads(desk.run("capture", *flags.split(), "--json", code=2).stdout)
    assert cause in report.pop("error")
    assert report == {"status": "failed", "complete": False, "code": "E_USAGE"}
    assert not desk.root.exists()


class TestHealthAndRecovery:
    def test_a_record_that_does_not_exist_is_healthy_and_stays_absent(self, desk):
        assert desk.json("capture", "--health") == {
            "schemaVersion": 1,
            "status": "ok",
            "rows": [],
            **dict.fromkeys(["lastRun", "lastSuccess", "lastFailure"]),
            "backlog": {"pending": False, "setAsideCount": 0, "setAside": [], "truncated": False},
        }
        assert not desk.root.exists()

    def test_a_failed_file_is_listed_until_it_is_captured(self, desk):
        pipe = desk.say("word").with_name("bad.jsonl")
        os.mkfifo(pipe)
        desk.run("capture", code=1)
        # A pass that does not look at the file says nothing about it.
        desk.run("capture", "--aw-only")
        before = tree(desk.root)
        health = desk.json("capture", "--health")
        [entry] = health["backlog"]["setAside"]
        assert (entry["source"], entry["path"], entry["reason"]) == ("cc", str(pipe), "io")
        assert [row["code"] for row in health["rows"]] == ["capture-input-set-aside"]
        assert desk.run("capture", "--health").stdout.startswith("capture: warning\n")
        assert tree(desk.root) == before

        assert desk.json("capture", "--retry-set-aside", code=1)["status"] == "failed"
        pipe.unlink()
        pipe.write_text(said("mended"))
        assert desk.json("capture", "--retry-set-aside") == {"appended": 1, "pending": False}
        assert desk.json("capture", "--health")["status"] == "ok"

    def test_only_a_hundred_files_are_listed(self, desk):
        folder = desk.say("word").parent
        for number in range(102):
            os.mkfifo(folder / f"{number:03}.jsonl")
        desk.run("capture", code=1)
        backlog = desk.json("capture", "--health")["backlog"]
        assert (backlog["setAsideCount"], backlog["truncated"]) == (102, True)
        assert backlog["setAside"][-1]["path"].endswith("099.jsonl")

    def test_an_unfinished_line_is_pending_and_no_warning(self, desk):
        desk.write(".claude/projects/p/s.jsonl", said("a") + '{"half')
        assert desk.json("capture", "--retry-set-aside") == {"appended": 1, "pending": True}
        health = desk.json("capture", "--health")
        assert (health["status"], health["backlog"]["pending"]) == ("ok", True)

    def test_a_reset_makes_the_next_pass_read_that_source_again(self, desk):
        desk.with_sample().run("capture")
        journals, cursors = desk.journals(), desk.root / "index/turnrecord/cursors-desk"
        reset = desk.json("capture", "--reset-cursors", "--source", "codex")
        assert reset == {"reset": True, "sources": ["codex"]}
        assert b"/.codex/" not in cursors.read_bytes() and b"/.claude/" in cursors.read_bytes()
        assert desk.json("capture")["logs"] == []
        assert desk.json("capture", "--reset-cursors")["sources"] == ["aw", "cc", "pi", "codex"]
        [log] = desk.json("capture")["logs"]
        assert (log["entries"], desk.journals()) == (2, journals)


@pytest.mark.parametrize(("history", "receipt"), [(2, 1), (None, 1), ("1", 1), (1, 2), (1, None)])
def test_a_history_or_receipt_of_another_version_fails(desk, history, receipt):
    home = (desk.home / "agents/one").resolve()
    receipts = f"agents/.oats-native-record/{hashlib.sha256(bytes(home)).hexdigest()}"
    location = desk.say("word", cwd=str(home)).parent
    launch = {"runtime": "claude", "state": "started", "locations": [str(location)]}
    for name, version, fields in [
        ("history", history, {"completeHistory": True}),
        ("launch", receipt, launch),
    ]:
        stated = {} if version is None else {"version": version}
        desk.write(f"{receipts}/{name}.json", json.dumps({**stated, **fields}))
    report = desk.json("capture", "--home", home, code=1)
    assert (report["status"], report["complete"], streams(desk)) == ("failed", False, [])
    assert "its version is" in report["error"]
