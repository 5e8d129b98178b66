"""Fails unless every ELF file in some packages loads with a given glibc and nothing else.

Usage: check_glibc.py 2.28 PACKAGE...

A static library is passed over, since its symbols get their versions when a program links it.
"""

import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator

# What every system with glibc has.
LIBRARY = re.compile(r"(lib(c|dl|gcc_s|m|pthread|rt|util)|ld-linux-[\w-]+)\.so\.\d+")
# What Python and Node supply to a module that they load.
FROM_THE_HOST = re.compile(r"_?Py|napi_|node_api_")


def files_in(package: str) -> Iterator[tuple[str, bytes]]:
    if package.endswith(".whl"):
        with zipfile.ZipFile(package) as wheel:
            yield from ((name, wheel.read(name)) for name in wheel.namelist())
        return
    with tarfile.open(package) as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name, file.read()


def describe(elf: bytes) -> str:
    with tempfile.NamedTemporaryFile() as file:
        file.write(elf)
        file.flush()
        words = ["readelf", "--wide", "--dynamic", "--dyn-syms", "--version-info", file.name]
        return subprocess.check_output(words, text=True)


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def faults(description: str, newest: str) -> Iterator[str]:
    for version in re.findall(r"Name: GLIBC_(\S+)", description):
        # One with a name, such as ABI_DT_RELR, is private or newer than any that we build for.
        if not version[0].isdigit() or numbers(version) > numbers(newest):
            yield f"needs GLIBC_{version}"
    for library in re.findall(r"\(NEEDED\).*\[(.*)\]", description):
        if not LIBRARY.fullmatch(library):
            yield f"needs {library}"
    # A library links even with a function that the old glibc lacks. That symbol has no version.
    for symbol in re.findall(r" GLOBAL +\w+ +UND ([^@\s]+)$", description, re.M):
        if not FROM_THE_HOST.match(symbol):
            yield f"needs {symbol}, which no library of its own supplies"


def main(newest: str, *packages: str) -> int:
    checked, found = 0, []
    for package in packages:
        for name, content in files_in(package):
            if content.startswith(b"\x7fELF"):
                description = describe(content)
                versions = re.findall(r"Name: GLIBC_([\d.]+)", description)
                print(f"{package}: {name}: glibc {max(versions, key=numbers, default='unused')}")
                found += [f"{package}: {name} {fault}" for fault in faults(description, newest)]
                checked += 1
    for fault in found if checked else ["these packages have no ELF file"]:
        print(fault, file=sys.stderr)
    return 1 if found or not checked else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
