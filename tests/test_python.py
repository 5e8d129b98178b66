"""What is particular to the Python package."""

import datetime
import json
import os
import pickle
import signal
import sys
import sysconfig
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import oracle
import pytest
import turnrecord as tr
from conftest import PYTHON_PACKAGE, SHOP, note, said
from hypothesis import given, settings
from hypothesis import strategies as st

TEXT = st.text(st.characters(exclude_categories=["Cs"]))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(1 - 2**53, 2**53 - 1) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
)


@pytest.fixture
def record(desk):
    return tr.Record(desk.root, "desk")


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(VALUES)
def test_canonical_bytes_equal_pythons(value):
    expected = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert tr.canonical_json(value) == expected.encode()
    assert tr.core_bytes(json.dumps({"x": value}, indent=1)) == tr.core_bytes({"x": value})


def cycle():
    value = []
    value += [value, value]
    return value


def nested():
    value = []
    for _ in range(10_000):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: 1.0, "invalid_number"),
        (lambda: float("nan"), "invalid_number"),
        (lambda: 10**400, "invalid_number"),
        (lambda: "\ud83d", "lone_surrogate"),
        (lambda: {"\ud83d": 1}, "lone_surrogate"),
        (lambda: {1: 1}, "unsupported_value"),
        (lambda: b"bytes", "unsupported_value"),
        (lambda: datetime.date(2026, 4, 1), "unsupported_value"),
        (cycle, "too_deep"),
        (nested, "too_deep"),
    ],
)
def test_what_json_cannot_hold_is_a_typed_error(make, code):
    with pytest.raises(tr.CanonicalError) as error:
        tr.turn_id({"body": make()})
    assert (error.value.code, error.value.pointer[:5]) == (code, "/body")
    assert pickle.loads(pickle.dumps(error.value)).code == code
    assert tr.verify_turn({"body": make()}).reasons[0].code == code


def test_wrong_types_and_panics_are_typed_errors(record):
    for call in [
        lambda: tr.turn_id(7),
        lambda: tr.SigningKey("text"),
        lambda: tr.verify_signature("did", "text", "signature"),
        lambda: tr.verify_turns(7),
        lambda: tr.aweb.project(7),
        lambda: tr.c2c.parse(7),
        lambda: tr.Record(7),
        lambda: record.search(7),
        lambda: record.search("word", limit="many"),
        lambda: record.search("word", sort="red"),
        lambda: record.append("desk~notes", 7),
        lambda: record.forget(7),
    ]:
        with pytest.raises(tr.ArgumentError):
            call()
    with pytest.raises(tr.TurnRecordError) as error:
        tr._native.test_panic()
    assert error.value.code == "internal"


def test_rows_come_as_a_driver_gives_them():
    class DriverUUID(uuid.UUID):
        pass

    two_hours_ahead = datetime.timezone(datetime.timedelta(hours=2))
    row = {
        "message_id": DriverUUID(oracle.MESSAGE_ID),
        "from_alias": "a",
        "body": "b",
        "extra": object(),
    }
    for microsecond, ts in [(0, "2026-04-01T08:00:00Z"), (120000, "2026-04-01T08:00:00.120000Z")]:
        row["created_at"] = datetime.datetime(2026, 4, 1, 10, 0, 0, microsecond, two_hours_ahead)
        turn = tr.aweb.project(MappingProxyType(row))
        assert (turn["ts"], turn["provenance"]["origin"]["message_id"]) == (ts, oracle.MESSAGE_ID)
    with pytest.raises(tr.MessageError, match="naive"):
        tr.aweb.project({**row, "created_at": datetime.datetime(2026, 4, 1)})


def test_batches_report_bad_items_by_position(record):
    turns = [
        tr.finish_turn(note("a")),
        {"x": {1}},
        "{broken",
        json.dumps(tr.finish_turn(note("b"))),
    ]
    assert [bool(report) for report in tr.verify_turns(iter(turns))] == [True, False, False, True]
    report = record.append("desk~notes", iter(turns))
    errors = [(error["index"], error["code"]) for error in report["errors"]]
    assert (report["appended"], errors) == (2, [(1, "unsupported_value"), (2, "invalid_json")])
    with pytest.raises(tr.TurnError):
        record.append("desk~notes", {"v": 1})
    rows = [oracle.signed_row(oracle.payload()), 7, {}]
    assert tr.aweb.verification_statuses(rows) == ["verified_legacy", "failed", "unverified"]


def test_a_projections_objects_are_stored_with_it(record):
    row = {
        "from": "a",
        "created_at": oracle.TS,
        "content_mode": "encrypted_v2",
        "encrypted_envelope": {"k": "v"},
    }
    turn = tr.aweb.project(row)
    with pytest.raises(tr.StoreError, match="not stored"):
        record.append("desk~aweb", dict(turn))
    record.append("desk~aweb", turn)
    assert record.has_object(turn["body"]["ref"])
    assert tr.aweb.unproject(record.get(turn["id"]), record.get_object(turn["body"]["ref"])) == row


def test_the_whole_life_of_a_record(desk, laptop, record):
    desk.with_sample()
    did = record.keygen()
    assert record.capture()["appended"] == 19
    assert record.sessions(cwd="/work/shop", since=datetime.date(2026, 3, 1))[-1]["thread"] == SHOP
    [hit] = record.search("cafe", from_="desk", role="user")
    assert tr.verify_turn(record.get(hit["id"])).envelope_signer == did
    assert record.restore(SHOP) == next(desk.home.glob(".claude/projects/*/*.jsonl")).read_bytes()
    assert record.forget(hit["id"])["tombstones"] == record.compact()["erased"] == 1
    assert (record.get(hit["id"]), len(list(record.thread(SHOP)))) == (None, 5)
    assert record.restore(SHOP, output=desk.home / "out")["forgotten"] == 1
    assert record.sync(laptop.root)["pushed"]["turns"] == record.reindex()["turns"] == 19
    assert record.verify()["ok"] and record.status()["owner"] == record.owner


def test_threads_share_a_record(record):
    def work(number):
        record.append("desk~notes", note(f"word {number % 20}"))
        return len(record.search("word"))

    with ThreadPoolExecutor(4) as pool:
        assert min(pool.map(work, range(40))) >= 1
    assert len(list(record.read_stream("desk~notes"))) == 20


def test_a_forked_child_can_search_and_run_batches(record):
    def work(name):
        turns = [tr.finish_turn(note(f"{name} {number}")) for number in range(200)]
        record.append("desk~notes", turns)
        return all(tr.verify_turns(turns)) and len(record.search(name, limit=500)) == 200

    assert work("parent")
    child = os.fork()
    if child == 0:
        signal.alarm(60)
        os._exit(0 if work("child") else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.skipif(
    not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python always has the GIL"
)
def test_importing_the_package_turns_the_gil_on():
    assert sys._is_gil_enabled()


def test_other_threads_run_during_a_batch():
    turns = [tr.SigningKey.generate().sign_turn(note("a"))] * 5000
    ticks, seen, stop = [], set(), threading.Event()

    def tick():
        while not stop.wait(0.001):
            ticks.append(None)

    thread = threading.Thread(target=tick)
    thread.start()
    tr.verify_turns(turns, progress=lambda *_: seen.add(len(ticks)))
    stop.set()
    thread.join()
    assert max(seen) - min(seen) > len(seen)


@pytest.fixture
def heeding_ctrl_c():
    """A shell starts its background jobs with SIGINT ignored, and Python leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_or_a_callback_stops_a_long_capture(desk, record, heeding_ctrl_c):
    lines = 200_000
    desk.write(".claude/projects/p/s.jsonl", said("word") * lines)
    with pytest.raises(tr.CancelledError):
        record.capture(progress=lambda stage, done, total: False)
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        record.capture()
    assert sum(journal.count(b"\n") for journal in desk.journals().values()) < lines


def test_the_hook_imports_nothing_from_the_project_that_it_runs_in(desk):
    desk.say("word")
    settings = desk.home / ".claude/settings.json"
    old_hook = {"type": "command", "command": "/old/python -m turnrecord capture --hook"}
    settings.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [old_hook]}]}}))
    env = {**desk.env, "PYTHONPATH": str(PYTHON_PACKAGE)}
    desk.execute([sys.executable, "-m", "turnrecord", "setup"], env=env)
    [group] = json.loads(settings.read_text())["hooks"]["Stop"]
    [hook] = group["hooks"]

    for module in ("turnrecord", "json", "sitecustomize"):
        desk.write(f"project/{module}.py", "import os; os._exit(9)")
    desk.say("fresh words")
    event = json.dumps({"session_id": "s", "hook_event_name": "Stop"})
    env = {**desk.env, "PYTHONPATH": "."}
    desk.execute(["sh", "-c", hook["command"]], cwd=desk.home / "project", env=env, input=event)
    assert b"fresh words" in desk.journals()["desk~cc.s/journal.jsonl"]
    [service] = [*desk.home.glob(".config/systemd/user/*.service"), *desk.home.rglob("*.plist")]
    assert str(PYTHON_PACKAGE / "turnrecord/turn-record") in service.read_text()
