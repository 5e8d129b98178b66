"""`python -m turnrecord`, which becomes the `turn-record` that was installed with this package.

Hooks and services that an earlier `setup` wrote call `main`.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator


def _folders() -> Iterator[str]:
    """Where an installer may have put the command. PATH is not asked: it may lead to another."""
    package = os.path.dirname(os.path.abspath(__file__))
    site = os.path.dirname(package)
    # `make build`, and then `pip install --target`.
    yield package
    yield os.path.join(site, "bin")
    # A virtual environment, `--user` or `--prefix`: <prefix>/lib/python3.x/site-packages.
    if site.endswith("-packages"):
        yield os.path.normpath(os.path.join(site, "../../../bin"))
    # An editable install, or a system with a layout of its own.
    import sysconfig

    yield sysconfig.get_path("scripts")
    yield sysconfig.get_path("scripts", "posix_user")


def _is_the_command(path: str) -> bool:
    """An earlier release's `turn-record` is a script, which would only call `main` again."""
    try:
        with open(path, "rb") as file:
            return file.read(2) != b"#!"
    except OSError:
        return False


def main() -> int:
    for folder in _folders():
        command = os.path.join(folder, "turn-record")
        if _is_the_command(command):
            try:
                os.execv(command, [command, *sys.argv[1:]])
            except OSError as error:
                sys.exit(f"cannot run {command}: {error.strerror}")
    sys.exit("the turn-record command is missing; install the package turnrecord again")


if __name__ == "__main__":
    sys.exit(main())
