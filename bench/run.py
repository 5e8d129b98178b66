"""Measures the release builds, and prints the tables of docs/performance.md."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from changing import changing
from command import scale, targets
from growth import growth
from harness import CHECKOUT, Bench
from interfaces import calls, operations
from remotes import remotes
from server import server
from shapes import shapes

SUITES = {
    suite.__name__: suite
    for suite in (targets, growth, calls, operations, server, shapes, changing, remotes, scale)
}


def main() -> None:
    suites = "\n".join(f"  {name:<11} {suite.__doc__}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"suites:\n{suites}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", help="default: all, which needs 15 GB of disk")
    parser.add_argument("--built", type=Path, default=CHECKOUT / "target/release")
    parser.add_argument("--shared", type=Path, default=CHECKOUT.parent / "shared")
    parser.add_argument("--reference", type=Path, help="packages/record of awebai/oats")
    parser.add_argument("--node", default=shutil.which("node"), help="the reference needs Node 22")
    parser.add_argument("--runs", type=int, default=3, help="of each first capture")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("measure", "floors"):
            source = CHECKOUT / f"bench/{name}.c"
            subprocess.check_call(["cc", "-O2", "-pthread", source, "-o", f"{scratch}/{name}"])
        reference = options.reference and options.reference.resolve()
        bench = Bench(
            Path(scratch),
            options.built.resolve(),
            options.shared,
            options.node,
            reference,
            options.runs,
        )
        for name in options.suites or SUITES:
            SUITES[name](bench)


if __name__ == "__main__":
    main()
