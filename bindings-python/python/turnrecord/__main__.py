"""The `turn-record` command."""

from __future__ import annotations

import os
import signal
import sys

from . import _native


def main(launcher: list[str] | None = None) -> int:
    # Python's own handler would run only after the command has returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run(sys.argv[1:], launcher or [os.path.abspath(sys.argv[0])])


if __name__ == "__main__":
    sys.exit(main([sys.executable, "-m", "turnrecord"]))
