"""The record as a server's store."""

from __future__ import annotations

import shutil

from harness import Bench, row, spell, table
from inputs import write_mail
from interfaces import drive, drivers

MAILS = 1_000_000


def at_most(work: str, ours: float, baseline: float, limit: float) -> None:
    verdict = "" if ours / baseline <= limit else " (missed)"
    row(
        work,
        spell(ours),
        spell(baseline),
        f"{ours / baseline:.2f}x{verdict}",
        f"at most {limit:g}x",
    )


def server(bench: Bench) -> None:
    """A million mails in one stream, from Python."""
    home = bench.new_home("server")
    program = [*drivers(bench)["Python"][:1], bench.scratch / "packages/server_driver.py"]

    def run(work: str) -> dict[str, float]:
        return drive(program, home, work)

    table(
        "As a server's store, with a million mails", "Work", "Ours", "Baseline", "Ratio", "Target"
    )
    write_mail(home / "rows", MAILS)
    cost = bench.measure(bench.ours(home, "import", "aweb", home / "rows"), home)
    verdict = "" if cost.peak_mb <= 100 else " (missed)"
    row("`import`", f"{spell(cost.seconds)}, {cost.peak_mb:.0f} MB{verdict}", "", "", "100 MB")

    before = run("calls")
    at_most("A process's first append, beside a warm one", before["first"], before["append"], 10)
    for work, is_cold in [
        ("12 workers that start together", False),
        ("The same with no `index/`", True),
    ]:
        if is_cold:
            shutil.rmtree(home / "record/index")
        longest = run("workers")["longest"]
        row(
            f"{work}: longest wait",
            spell(longest) + ("" if longest < 1 else " (missed)"),
            "",
            "",
            "under 1 s",
        )
    threads = run("threads")
    gain = threads["one"] / threads["sixteen"]
    verdict = "" if gain >= 4 else " (missed)"
    row(
        "An append among 16 threads, beside one thread's",
        spell(threads["sixteen"]),
        spell(threads["one"]),
        f"{gain:.2f}x as fast{verdict}",
        "4x",
    )
    batches = run("batches")
    at_most("1,000 encrypted rows, beside plain ones", batches["encrypted"], batches["plain"], 3)
    for digits in range(256):
        (home / f"floor/{digits:02x}").mkdir(parents=True)
    files = bench.repeat([bench.scratch / "floors", "store", home / "floor", "1000"], home, 9)
    least = (files.seconds + batches["plain"]) / batches["plain"]
    row("Its floor: 1,000 durable files from C", spell(files.seconds), "", f"{least:.2f}x", "")
    pages = run("pages")
    for name, work in [
        ("first", "The first page of 20"),
        ("last", "The last"),
        ("thread", "A thread's"),
    ]:
        row(
            f"{work}, beside a record of 100 mails",
            spell(pages[name]),
            spell(pages["small"]),
            f"{pages[name] / pages['small']:.2f}x",
            "",
        )

    before = run("calls")
    bench.measure(bench.ours(home, "forget", "--matching"), home, b"doomed")
    for state in ("100,000 forgotten mails", "those, after `compact`"):
        after = run("calls")
        at_most(f"Append with {state}", after["append"], before["append"], 1.5)
        at_most("The same for `get`", after["get"], before["get"], 1.5)
        at_most(
            "The same for a process's first `get`", after["first_get"], before["first_get"], 1.5
        )
        at_most(
            "A process's first append then, beside a warm one", after["first"], after["append"], 10
        )
        bench.measure(bench.ours(home, "compact"), home)
    bench.clear(home)
