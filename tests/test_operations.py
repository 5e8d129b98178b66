"""The operations in Python, and the types and schema that are generated for them."""

import datetime
import inspect
import json
import os
import subprocess
import sys
import threading
import time
import types

import jsonschema
import pytest
import turnrecord as tr
from conftest import CHECKOUT, PYTHON_PACKAGE, SHOP, note

SCHEMA = json.loads((CHECKOUT / "docs/api.schema.json").read_text())
ROW = {"message_id": "m1", "conversation_id": "c", "from": "ann", "to": "bob", "body": "hello"}
ROW["created_at"] = "2026-04-01T08:00:00Z"


def test_every_reply_fits_the_schema_and_has_no_field_beyond_it(desk, tmp_path):
    record = tr.Record(desk.with_sample().root, "desk")
    (tmp_path / "rows").write_text(json.dumps(ROW))
    replies = {
        "capture": record.capture(),
        "append": record.append("desk~notes", [note("a"), {}]),
        "import_rows": record.import_rows("aweb", json.dumps([ROW, 7])),
        "import_file": record.import_file("aweb", tmp_path / "rows"),
        "search": (hits := record.search("floats OR hello")),
        "get": record.get(hits[0]["id"]),
        "get_by_origin": record.get_by_origin("m1"),
        "around": record.around(record.search("floats", thread=SHOP)[0]["id"], reach=2),
        "turns": record.turns(limit=2),
        "thread": list(record.thread(SHOP, limit=2)),
        "read_stream": list(record.read_stream("desk~notes")),
        "find": record.find("floats", exclude=["cc:session:none"]),
        "sessions": record.sessions(),
        "conversation": record.conversation(SHOP, instructions=True),
        "threads": record.threads(),
        "stats": record.stats(by="model"),
        "restore": record.restore(SHOP, output=tmp_path / "restored"),
        "resume": record.resume(SHOP, cwd=tmp_path),
        "restore_missing": record.restore_missing(dry_run=True),
        "put_object": (reference := record.put_object(b"bytes")),
        "has_object": record.has_object(reference),
        "sync": record.sync(tmp_path / "replica"),
        "forget": record.forget(hits[0]["id"]),
        "ignore": record.ignore("/work/shop"),
        "compact": record.compact(),
        "secrets": record.secrets(),
        "root": str(record.root),
        "owner": record.owner,
    }
    tr.Record(tmp_path / "lap", "lap").sync(desk.root)
    replies |= {"trust": record.trust("lap"), "adopt": record.adopt("lap")}
    for name in ("streams", "seal", "owners", "verify", "status", "reindex", "keygen"):
        replies[name] = getattr(record, name)()
    replies["overview"] = record.overview()
    assert set(SCHEMA["properties"]) - set(replies) == {"transcript", "get_object", "bundle"}

    def closed(shape):
        return {**shape, "additionalProperties": False} if "properties" in shape else shape

    strict = {**SCHEMA, "$defs": {name: closed(shape) for name, shape in SCHEMA["$defs"].items()}}
    jsonschema.validate({name: {"reply": reply} for name, reply in replies.items()}, strict)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"search": {"options": {"limt": 3}}}, SCHEMA)


def test_options_are_real_keyword_arguments():
    parameters = inspect.signature(tr.Record.turns).parameters
    wanted = ["stream", "thread", "kind", "from_", "to", "since", "before", "after", "limit"]
    assert list(parameters) == ["self", *wanted, "progress"]
    assert "to: Only turns that are addressed" in tr.Record.turns.__doc__


def lines_with_errors(command, source, folder, **options):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    found = {line for line in done.stdout.splitlines() if "error" in line and source in line}
    return sorted({int(line.replace("(", ":").replace(",", ":").split(":")[1]) for line in found})


def test_mypy_rejects_a_misspelt_option_and_a_misspelt_field(tmp_path):
    (tmp_path / "use.py").write_text(
        "import turnrecord\n"
        "record = turnrecord.Record(lock_timeout=1.5)\n"
        "snip: str = record.search('a', from_='b', sort='time')[0]['snip']\n"
        "text: str = turnrecord.turn_text(record.turns(to='b')['turns'][0])\n"
        "size: int = len(record.restore('t')) + record.restore('t', output='f')['lines']\n"
        "record.search('a', limt=3)\n"
        "record.search('a')[0]['snipp']\n"
        "record.search('a', sort='newest')\n"
        "record.restore('t', outptu='f')\n"
        "record.append('s', [])['apended']\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "use.py"]
    environment = {**os.environ, "MYPYPATH": str(PYTHON_PACKAGE)}
    assert lines_with_errors(command, "use.py", tmp_path, env=environment) == [6, 7, 8, 9, 10]


def test_tsc_rejects_a_misspelt_option_and_a_misspelt_field(tmp_path):
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/turnrecord").symlink_to(CHECKOUT)
    (tmp_path / "node_modules/@types").symlink_to(CHECKOUT / "node_modules/@types")
    (tmp_path / "use.ts").write_text(
        'import { TurnRecord, turnText } from "turnrecord";\n'
        "const record = new TurnRecord(null, { lockTimeoutMs: 5 });\n"
        'export const snip: string = record.search("a", { since: new Date() })[0].snip;\n'
        'export const text: string = turnText(record.turns({ to: "b" }).turns[0]);\n'
        "export const all: Record<string, number> = record.forget({ dryRun: true }) && {};\n"
        'record.search("a", { limt: 3 });\n'
        'record.search("a")[0].snipp;\n'
        "record.forget({ dry_run: true });\n"
        "record.status().ownr;\n"
    )
    options = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node"]
    command = [CHECKOUT / "node_modules/.bin/tsc", *options, "use.ts"]
    assert lines_with_errors(command, "use.ts", tmp_path) == [6, 7, 8, 9]


def test_pages_filters_and_lookup_by_origin(desk):
    record = tr.Record(desk.root, "desk")
    rows = [{**ROW, "message_id": f"m{n}", "body": f"mail {n}"} for n in range(5)]
    record.append("desk~one", map(tr.aweb.project, rows))
    record.append("desk~two", tr.aweb.project({**ROW, "message_id": "other", "to": "eve"}))
    since = datetime.datetime(2026, 4, 1, tzinfo=datetime.timezone.utc)
    first = record.turns(stream="desk~one", from_="ann", since=since, limit=3)
    last = record.turns(stream="desk~one", after=first["next"])
    texts = [tr.turn_text(turn) for turn in first["turns"] + last["turns"]]
    assert (texts, last["next"]) == ([row["body"] for row in rows], None)
    assert [hit["stream"] for hit in record.search("hello OR mail", to="eve")] == ["desk~two"]
    assert record.get_by_origin("m3") == last["turns"][0]
    assert record.get_by_origin("m3", stream="desk~two") is None


def test_the_command_searches_one_stream_or_one_recipient(desk):
    record = tr.Record(desk.root, "desk")
    for name in ("bob", "eve"):
        record.append(f"desk~{name}", tr.aweb.project({**ROW, "message_id": name, "to": name}))
    for filters in (["--to", "eve"], ["--stream", "desk~eve"]):
        assert [hit["to_name"] for hit in desk.json("recall", "hello", *filters)] == ["eve"]


def test_a_thread_has_one_name(desk):
    record = tr.Record(desk.with_sample().root, "desk")
    record.capture()
    assert list(record.thread(SHOP[:-1])) == record.search("floats", thread="cc:") == []
    with pytest.raises(tr.StoreError) as raised:
        record.restore(SHOP[:-1])
    assert raised.value.code == "not_found" and SHOP not in str(raised.value)


def test_a_mapping_is_one_turn_and_a_row_is_refused(desk):
    class Row:
        """As asyncpg's, it gives its values when iterated."""

        items = ROW.items

        def __iter__(self):
            return iter(ROW.values())

    record = tr.Record(desk.root, "desk")
    assert record.append("desk~notes", types.MappingProxyType(note("a")))["appended"] == 1
    with pytest.raises(tr.TurnError, match=r"aweb\.project"):
        record.append("desk~notes", Row())


def test_a_lock_timeout_is_kept_to(desk):
    record = tr.Record(desk.root, "desk", lock_timeout=0.05)
    record.append("desk~notes", note("a"))
    (desk.root / "streams/desk~notes/.lock").write_text("held")
    with pytest.raises(tr.StoreError) as raised:
        record.append("desk~notes", note("b"))
    assert raised.value.code == "lock_timeout"
    for bad in (-1, float("nan"), "5"):
        with pytest.raises(tr.ArgumentError):
            tr.Record(lock_timeout=bad)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_that_is_forked_among_busy_threads_can_append(desk):
    record, stop = tr.Record(desk.root, "desk"), threading.Event()

    def keep_appending():
        while not stop.is_set():
            record.append("desk~notes", note(f"{threading.get_ident()} {time.monotonic_ns()}"))

    threads = [threading.Thread(target=keep_appending) for _ in range(3)]
    for thread in threads:
        thread.start()
    try:
        for number in range(5):
            if (child := os.fork()) == 0:
                try:
                    os._exit(1 - record.append("desk~notes", note(f"child {number}"))["appended"])
                finally:
                    os._exit(2)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert len(record.search("child")) == 5 and record.verify()["ok"]
