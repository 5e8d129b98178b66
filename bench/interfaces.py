"""Calls in process, from Python, Node and C, and the same work from the command."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from pathlib import Path

from harness import CHECKOUT, Bench, Words, row, spell, table, versus
from inputs import write_mail

SUFFIX = "dylib" if sys.platform == "darwin" else "so"


def drivers(bench: Bench) -> dict[str, Words]:
    """Lays the release builds out as packages, and returns the command that drives each."""
    folder = bench.scratch / "packages"
    if not folder.exists():
        shutil.copytree(CHECKOUT / "bindings-python/python", folder)
        shutil.copytree(CHECKOUT / "bindings-node/dist", folder / "bindings-node/dist")
        for source, name in [
            (bench.built / f"libturnrecord_python.{SUFFIX}", "turnrecord/_native.abi3.so"),
            (bench.built / f"libturnrecord_node.{SUFFIX}", "bindings-node/turnrecord.node"),
            (CHECKOUT / "package.json", "package.json"),
            (CHECKOUT / "bench/driver.py", "driver.py"),
            (CHECKOUT / "bench/server_driver.py", "server_driver.py"),
            (CHECKOUT / "bench/driver.mjs", "driver.mjs"),
        ]:
            shutil.copy(source, folder / name)
        sources: Words = [CHECKOUT / "bench/driver.c", bench.built / "libturnrecord.a"]
        flags = ["-O2", f"-I{CHECKOUT}/include", "-lcrypto", "-lpthread", "-ldl", "-lm", "-w"]
        subprocess.check_call(["cc", *sources, *flags, "-o", folder / "driver"])
    return {
        "C": [folder / "driver"],
        "Python": [sys.executable, folder / "driver.py"],
        "Node": [bench.node, folder / "driver.mjs"],
    }


def drive(driver: Words, home: Path, *words: str | Path) -> dict[str, float]:
    output = subprocess.check_output(
        [*driver, *words], env={"HOME": str(home)}, cwd=home, text=True
    )
    return {name: float(seconds) for name, seconds in map(str.split, output.splitlines())}


def calls(bench: Bench) -> None:
    """The targets for single calls, on a 906-byte signed mail turn."""
    home, run = bench.new_home("calls"), drivers(bench)
    python = drive(run["Python"], home, "calls")
    node = drive(run["Node"], home, "calls", bench.reference or "")
    c = drive(run["C"], home, "calls")
    table(
        "In process, on a 906-byte signed mail turn", "Call", "Ours", "Baseline", "Ratio", "Target"
    )
    versus("Python `turn_id`, beside orjson and hashlib", python["turn_id"], python["orjson"], 1.3)
    versus("Python `verification_status`, beside PyNaCl", python["status"], python["pynacl"], 1.8)
    versus("The same in a batch", python["batch"], python["pynacl"], 3.4)
    versus("Node `turnId`", node["turnId"], node.get("referenceTurnId"), 1.4)
    versus("Node `verifyDidKeySignature`", node["verify"], node.get("referenceVerify"), 2.8)
    versus("C `tr_turn_id` of its line, beside a bare SHA-256", c["turn_id"], c["sha256"], 0.4)


def operations(bench: Bench) -> None:
    """Every other operation at 500 MB, through all four interfaces."""
    home = bench.grown_home(500)
    write_mail(home / "rows", 100_000)
    results: dict[str, dict[str, float]] = {}
    for name, driver in {"Command": [], **drivers(bench)}.items():
        for folder in ("record", "replica"):
            bench.clear(home / folder)
        bench.measure(bench.ours(home, "capture"), home)
        listed = subprocess.check_output(
            bench.ours(home, "sessions", "--json"), env={"HOME": str(home)}
        )
        sessions = json.loads(listed)
        # Copies of a Codex session keep its header, and so count as one long conversation.
        longest = max(sessions, key=lambda it: it["turns"] * (it["source"] != "codex"))
        thread = longest["thread"]
        turn = json.loads(
            (home / f"record/streams/bench~{thread.replace(':session:', '.')}/journal.jsonl")
            .read_bytes()
            .split(b"\n")[5]
        )["id"]
        results[name] = (
            drive(driver, home, "operations", thread, turn)
            if driver
            else by_command(bench, home, thread, turn)
        )
    table("Operations at 500 MB", "Work", *results)
    for key, work in {
        "search": "Search",
        "find": "Find",
        "show": "One turn by id",
        "thread": f"A thread of {longest['turns']:,} turns",
        "conversation": "Its conversation",
        "stats": "Count all tokens",
        "sessions": f"List {len(sessions):,} sessions",
        "restore": "Restore that thread",
        "append": "Append one turn, durably",
        "import": "Import 100,000 mails",
        "sync": "First sync",
        "resync": "Sync with nothing new",
        "compact": "Compact after forgetting one turn",
    }.items():
        row(work, *(spell(times[key]) for times in results.values()))
    for folder in ("record", "replica"):
        bench.clear(home / folder)


def by_command(bench: Bench, home: Path, thread: str, turn: str) -> dict[str, float]:
    def timed(runs: int, *words: str | Path) -> float:
        return bench.repeat(bench.ours(home, *words), home, runs).seconds

    message = {"schema_version": 1, "type": "dm", "from": {"alias": "a"}, "to": "b"}
    messages = (json.dumps({**message, "content": str(number)}).encode() for number in range(9))
    times = {
        "search": timed(9, "recall", "the"),
        "show": timed(9, "recall", "--show", turn),
        "thread": timed(9, "recall", "--thread", thread, "--json"),
        "find": timed(9, "find", "why does the parser crash"),
        "conversation": timed(9, "show", thread, "--json"),
        "stats": timed(9, "stats"),
        "sessions": timed(9, "sessions"),
        "restore": timed(9, "restore", thread),
        "append": sorted(
            bench.measure(bench.ours(home, "import", "c2c", "-"), home, text).seconds
            for text in messages
        )[4],
        "import": timed(1, "import", "aweb", home / "rows"),
        "sync": timed(1, "sync", home / "replica"),
        "resync": timed(1, "sync", home / "replica"),
    }
    timed(1, "forget", turn)
    return {**times, "compact": timed(1, "compact")}
