"""What is particular to libturnrecord."""

import re
import subprocess
import sys

import pytest
from conftest import BUILT, CHECKOUT, program

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{CHECKOUT}/include"]
HEADER = CHECKOUT / "include/turnrecord.h"


@pytest.mark.parametrize("compiler", [["cc", "-std=c99", "-xc"], ["c++", "-std=c++11", "-xc++"]])
def test_the_header_compiles(compiler):
    assert subprocess.run([*compiler, *STRICT, "-fsyntax-only", HEADER]).returncode == 0


def run_under_valgrind(name, machine, folder):
    link = [f"-L{BUILT}", f"-Wl,-rpath,{BUILT}", "-lturnrecord", "-pthread"]
    source = CHECKOUT / f"tests/c/{name}.c"
    subprocess.check_call(["cc", "-std=c99", *STRICT, source, *link, "-o", folder / name])
    checks = [
        "-q",
        "--error-exitcode=9",
        "--leak-check=full",
        "--errors-for-leak-kinds=definite,indirect",
    ]
    valgrind = [program("valgrind"), *checks] if sys.platform == "linux" else []
    return machine.execute([*valgrind, folder / name]).stdout


def test_the_contract_holds_under_valgrind(desk, tmp_path):
    assert run_under_valgrind("api", desk.with_sample(), tmp_path) == "ok\n"


def test_a_read_of_a_damaged_record_gives_what_is_sound_and_says_so(damaged, tmp_path):
    assert run_under_valgrind("damage", damaged, tmp_path) == "ok\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF")
def test_exactly_the_headers_functions_are_exported_under_a_soname():
    library = BUILT / "libturnrecord.so"
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
    assert set(symbols.split()) == set(re.findall(r"^\w.*?(tr_\w+)\(", HEADER.read_text(), re.M))
    assert "[libturnrecord.so.0]" in subprocess.check_output(["readelf", "-d", library], text=True)
