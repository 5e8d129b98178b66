"""Work that must not grow with the record: each row sets a large input beside a small one."""

from __future__ import annotations

import json
import random
import subprocess
import uuid
from pathlib import Path

from harness import Bench, Cost, folder_bytes, median, row, spell, table
from inputs import add_three_lines, line, prose

SHORT_THREAD, LONG_THREAD = "cc:session:short", "cc:session:long"


def growth(bench: Bench) -> None:
    """A hook among 30,000 sessions, and paging and forgetting a million-line thread."""
    table("Large beside small", "Work", "Large", "Small", "Ratio", "Target")
    for rules in ("", "/a/private/folder\n"):
        large, small = (hook_pass(bench, sessions, rules) for sessions in (30_000, 300))
        with_rules = ", with an ignore rule" if rules else ""
        at_most_twice(f"A hook's pass at 30,000 sessions, beside 300{with_rules}", large, small)
    long_thread(bench)


def at_most_twice(work: str, large: Cost, small: Cost) -> None:
    ratio = large.seconds / small.seconds
    verdict = "" if ratio <= 2 else " (missed)"
    row(work, with_memory(large), with_memory(small), f"{ratio:.2f}x{verdict}", "at most 2x")


def with_memory(cost: Cost) -> str:
    return f"{spell(cost.seconds)}, {cost.peak_mb:.0f} MB"


def hook_pass(bench: Bench, sessions: int, rules: str) -> Cost:
    """Each run names another transcript, all of which lie in one folder."""
    home, chance = bench.new_home("hooks"), random.Random(1)
    transcripts = []
    for _ in range(sessions):
        name = uuid.UUID(int=chance.getrandbits(128))
        transcripts.append(home / f".claude/projects/p/{name}.jsonl")
        transcripts[-1].write_text("".join(line(prose(chance, 30)) for _ in range(5)))
    (home / "record").mkdir()
    (home / "record/ignore").write_text(rules)
    bench.measure(bench.ours(home, "capture"), home)
    costs = []
    for transcript in chance.sample(transcripts, 15):
        add_three_lines(transcript)
        event = json.dumps({"hook_event_name": "Stop", "transcript_path": str(transcript)})
        costs.append(bench.measure(bench.ours(home, "capture", "--hook"), home, event.encode()))
        journal = home / f"record/streams/bench~cc.{transcript.stem}/journal.jsonl"
        assert journal.read_bytes().count(b"\n") == 8
    bench.clear(home)
    return median(costs)


def long_thread(bench: Bench) -> None:
    home, chance = bench.new_home("long"), random.Random(1)
    texts = [prose(chance, 12) for _ in range(5000)]
    for name, lines in (("short", 100), ("long", 1_000_000)):
        with (home / f".claude/projects/p/{name}.jsonl").open("w") as file:
            file.writelines(line(f"{name} {at} {texts[at % 5000]}") for at in range(lines))
    bench.measure(bench.ours(home, "capture"), home)

    def page(thread: str, *more: str) -> list[str]:
        return ["recall", "--thread", thread, "--json", "--limit", "20", *more]

    def id_in_the_middle(thread: str) -> str:
        journal = home / f"record/streams/bench~{thread.replace(':session:', '.')}/journal.jsonl"
        with journal.open("rb") as file:
            file.seek(journal.stat().st_size // 2)
            file.readline()
            return str(json.loads(file.readline())["id"])

    large, small = (
        bench.repeat(bench.ours(home, *page(thread)), home, 9)
        for thread in (LONG_THREAD, SHORT_THREAD)
    )
    at_most_twice("The first 20 turns of a million, beside 100", large, small)
    large, small = (
        bench.repeat(bench.ours(home, *page(thread, "--after", id_in_the_middle(thread))), home, 9)
        for thread in (LONG_THREAD, SHORT_THREAD)
    )
    at_most_twice("20 turns from the middle", large, small)
    erase(bench, home)
    bench.clear(home)


def erase(bench: Bench, home: Path) -> None:
    before = folder_bytes(home / "record")
    for words in (["forget", "--thread", LONG_THREAD], ["compact"]):
        cost = bench.measure(bench.ours(home, *words), home)
        verdict = "" if cost.peak_mb <= 200 else " (missed)"
        row(f"`{words[0]}` of the million", with_memory(cost) + verdict, "", "", "200 MB")
    after = folder_bytes(home / "record")
    row(
        "The record then", f"{after / 1e6:.1f} MB, from {before / 1e6:.0f} MB", "", "", "it shrinks"
    )
    subprocess.check_output(bench.ours(home, "verify"), env={"HOME": str(home)})
