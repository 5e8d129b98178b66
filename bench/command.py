"""The command as a whole process, on published transcripts."""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import Bench, Cost, Words, folder_bytes, median, row, spell, table, versus
from inputs import add_three_lines

# Long and short, with common words, rare ones and a mistyped one.
QUESTIONS = [
    "how did we fix the failing test for the config file",
    "why does the parser crash on empty input",
    "goroutine leak when startup fails",
    "upgrade libraries to clear vulnerability warnings",
    "file locking on Windows",
    "dependabto crypto",
    "idempotency",
]


def targets(bench: Bench) -> None:
    """The targets at 500 MB, beside the JS reference."""
    home = bench.grown_home(500)
    size, grown = (
        folder_bytes(home),
        max(home.glob(".claude/projects/*/*.jsonl"), key=lambda path: path.stat().st_size),
    )
    table("The command at 500 MB", "Work", "Ours", "Baseline", "Ratio", "Target")

    def compare(
        work: str, target: float, runs: int, *words: str, fresh: bool = False, grow: bool = False
    ) -> Cost:
        sides = {"record": bench.ours(home, *words)}
        sides |= {"reference": bench.theirs(home, *words)} if bench.reference else {}
        costs: dict[str, list[Cost]] = {root: [] for root in sides}
        for _ in range(runs):
            if grow:
                add_three_lines(grown)
            for root, command in sides.items():
                if fresh:
                    bench.clear(home / root)
                costs[root].append(bench.measure(command, home))
        baseline = median(costs["reference"]).seconds if bench.reference else None
        versus(work, median(costs["record"]).seconds, baseline, target)
        return median(costs["record"])

    compare("First capture, durable, no index", 18, bench.runs, "capture", "--no-index", fresh=True)
    first = compare("First capture and index", 14, bench.runs, "capture", fresh=True)
    index = folder_bytes(home / "record/index")
    compare("Pass with nothing new", 18, 15, "capture")
    transcripts = [
        home / it for it in (".claude/projects", ".codex/sessions", ".pi/agent/sessions")
    ]
    floor("one `stat` for each journal and transcript", bench, home, *transcripts)
    compare("Pass with three new lines, indexed", 70, 7, "capture", grow=True)
    compare("Search, rare word", 10, 15, "recall", "xylophone OR idempotency")
    compare("Search, common word", 10, 15, "recall", "the")
    floor("one `stat` for each journal", bench, home)
    reading(bench, home)
    row("First `seal`", spell(bench.measure(bench.ours(home, "seal"), home).seconds), "", "", "")
    openssl = [
        shutil.which("openssl") or "openssl",
        "dgst",
        "-sha256",
        *map(str, home.glob("record/streams/*/*")),
    ]
    hashing, verifying = (
        bench.repeat(openssl, home, 5),
        bench.repeat(bench.ours(home, "verify"), home, 5),
    )
    versus(
        "`verify` with seals, beside `openssl dgst -sha256`",
        verifying.seconds,
        hashing.seconds,
        0.5,
    )
    scanning = bench.repeat(bench.ours(home, "secrets"), home, 5)
    versus("`secrets`, beside `verify`", scanning.seconds, verifying.seconds, 0.5)
    row("Index size", f"{index / size:.1%} of the input", "", "", "18%")
    row("Peak memory of a first capture", f"{first.peak_mb:.0f} MB", "", "", "150 MB")
    start = bench.repeat(bench.ours(home, "--version"), home, 31)
    python = bench.repeat([sys.executable, "-c", "pass"], home, 31)
    starting = "Starting the command, as pip installs it, beside a bare Python"
    row(starting, spell(start.seconds), spell(python.seconds), "", "5 ms more")
    if Path("/proc").exists():
        watcher(bench, home, grown)
    bench.clear(home / "reference")


def floor(work: str, bench: Bench, home: Path, *folders: Path) -> None:
    """What the rows above cannot go below: a C program that does nothing else."""
    words: Words = [bench.scratch / "floors", "look", home / "record/streams", *folders]
    row(f"Their floor: {work}", spell(bench.repeat(words, home, 15).seconds), "", "", "")


def asking(bench: Bench, home: Path, runs: int) -> dict[str, float]:
    """The median over the questions for each command. They take turns, so noise hits both."""
    times: dict[str, list[float]] = {"find": [], "recall": []}
    for question in QUESTIONS:
        for command, own in times.items():
            own.append(
                bench.repeat(bench.ours(home, command, "--json", question), home, runs).seconds
            )
    return {command: statistics.median(own) for command, own in times.items()}


def reading(bench: Bench, home: Path) -> None:
    """The other ways to read, each beside `recall`."""
    times = asking(bench, home, 7)
    versus("`find`, beside `recall` with the same words", times["find"], times["recall"], 0.5)
    for command in ("sessions", "stats", "status"):
        cost = bench.repeat(bench.ours(home, command), home, 9)
        versus(f"`{command}`, beside that `recall`", cost.seconds, times["recall"], 0.33)


def watcher(bench: Bench, home: Path, transcript: Path) -> None:
    command = bench.ours(home, "capture", "--watch", "--quiet")
    with subprocess.Popen(command, env={"HOME": str(home)}) as process:
        try:

            def cpu_seconds() -> float:
                threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
                return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

            time.sleep(2)
            before = cpu_seconds()
            time.sleep(10)
            busy = (cpu_seconds() - before) / 10
            resident = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 1e6
            row("Idle watcher", f"{busy:.3%} of a core, {resident:.0f} MB", "", "", "30 MB")
            search = bench.ours(home, "recall", "--json", "--limit", "1000", '"a new line"')

            def hits() -> int:
                return len(json.loads(subprocess.check_output(search, env={"HOME": str(home)})))

            known, started = hits(), time.monotonic()
            add_three_lines(transcript)
            while hits() == known:
                time.sleep(0.05)
            row(
                "Watcher, from a new line to a hit",
                spell(time.monotonic() - started),
                "",
                "",
                "5 s",
            )
        finally:
            process.terminate()


def scale(bench: Bench) -> None:
    """Time and peak memory at 50 MB, 500 MB and 5 GB."""
    table(
        "Time and peak memory by size",
        "Input",
        "First capture and index",
        "Nothing new",
        "Search",
        "`verify`",
        "`find`, beside `recall`",
    )
    for megabytes in (50, 500, 5000):
        home = bench.grown_home(megabytes)
        bench.clear(home / "record")
        # The kernel refuses this process more than 512 MB of memory of its own.
        capped = ["/bin/sh", "-c", 'ulimit -d 500000; exec "$@"', "sh"]
        steps = [(["capture"], 1), (["capture"], 9), (["recall", "the"], 9), (["verify"], 1)]
        costs = [
            bench.repeat([*capped, *bench.ours(home, *words)], home, runs) for words, runs in steps
        ]
        cells = [f"{spell(cost.seconds)}, {cost.peak_mb:.0f} MB" for cost in costs]
        row(f"{megabytes} MB", *cells, ", ".join(map(spell, asking(bench, home, 5).values())))
    bench.clear(bench.homes.pop(5000))
