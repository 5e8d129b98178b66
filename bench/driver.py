"""Times calls through the Python package, and prints a name and its seconds on each line."""

from __future__ import annotations

import base64
import hashlib
import itertools
import json
import statistics
import sys
import timeit
from pathlib import Path
from typing import Any, Callable

import base58
import orjson
import turnrecord as tr
from nacl.signing import VerifyKey


def report(
    name: str, call: Callable[[], object], runs: int = 9, calls: int = 1, items: int = 1
) -> None:
    print(name, statistics.median(timeit.repeat(call, repeat=runs, number=calls)) / calls / items)


def signed_row() -> dict[str, Any]:
    key, identifier = tr.SigningKey(bytes(32)), "00000000-0000-4000-8000-000000000001"
    fields = {"from": "shop/builder", "from_did": key.did, "to": "shop/reviewer", "to_did": key.did}
    fields |= {"type": "mail", "message_id": identifier, "timestamp": "2026-04-01T08:00:00Z"}
    payload = tr.aweb.canonical_payload(
        {**fields, "subject": "status update", "body": "the task is now all complete"}
    )
    ids = {"message_id": identifier, "conversation_id": identifier}
    return {**ids, "signature": key.sign(payload), "signed_payload": payload.decode()}


def calls() -> None:
    row = signed_row()
    turn = dict(tr.aweb.project(row))
    identifier = turn.pop("id")
    line = tr.core_bytes(turn)[:-1] + f',"id":"{identifier}"}}'.encode()
    Path("line.json").write_bytes(line)
    Path("turn.json").write_text(json.dumps(turn, separators=(",", ":")))

    def with_orjson() -> str:
        return "t1:" + hashlib.sha256(orjson.dumps(turn, option=orjson.OPT_SORT_KEYS)).hexdigest()

    def with_pynacl() -> object:
        did = json.loads(row["signed_payload"])["from_did"]
        key = VerifyKey(base58.b58decode(did.removeprefix("did:key:z"))[2:])
        return key.verify(
            row["signed_payload"].encode(), base64.urlsafe_b64decode(row["signature"] + "==")
        )

    assert tr.turn_id(turn) == tr.turn_id(line) == with_orjson()
    report("turn_id", lambda: tr.turn_id(turn), calls=20_000)
    report("orjson", with_orjson, calls=20_000)
    report("status", lambda: tr.aweb.verification_status(row), calls=1000)
    report("pynacl", with_pynacl, calls=1000)
    report("batch", lambda: tr.aweb.verification_statuses([row] * 5000), items=5000)


def operations(thread: str, turn: str) -> None:
    record, numbers = tr.Record("record", "bench"), itertools.count()
    note = {
        "v": 1,
        "ts": "t",
        "from": "bench",
        "kind": "note",
        "provenance": {"source": "s", "fidelity": "verbatim"},
    }
    report("search", lambda: record.search("the"))
    report("show", lambda: record.get(turn))
    report("thread", lambda: list(record.thread(thread)))
    report("find", lambda: record.find("why does the parser crash"))
    report("conversation", lambda: record.conversation(thread))
    report("stats", record.stats)
    report("sessions", record.sessions)
    report("restore", lambda: record.restore(thread))
    report("append", lambda: record.append("bench~notes", {**note, "body": {"n": next(numbers)}}))
    report("import", lambda: record.import_rows("aweb", Path("rows").read_bytes()), runs=1)
    report("sync", lambda: record.sync("replica"), runs=1)
    report("resync", lambda: record.sync("replica"), runs=1)
    record.forget(turn)
    report("compact", record.compact, runs=1)


if __name__ == "__main__":
    calls() if sys.argv[1] == "calls" else operations(*sys.argv[2:])
