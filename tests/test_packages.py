"""Each package, built as it ships and used outside the checkout."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import test_c
import test_setup
import turnrecord
from conftest import BUILD_ENVIRONMENT, CHECKOUT, NODE, SHOP, TARGET, eventually, program
from test_small_library import check_only_the_executable_has_the_command

PROFILE = os.environ.get("PROFILE", "dev")
ENVIRONMENT = {
    **BUILD_ENVIRONMENT,
    "CARGO_TARGET_DIR": str(TARGET),
    "PROFILE": PROFILE,
    "MATURIN_PEP517_ARGS": f"--profile {PROFILE}",
}
# `make test-dist` names the packages of a release, which are then used in place of new ones.
DIST = os.environ.get("DIST") and CHECKOUT / os.environ["DIST"]
GIT_URL = f"git+file://{CHECKOUT}"
slow = pytest.mark.skipif(not os.environ.get("ALL_PACKAGES"), reason="run `make test-packages`")


def build(*words, cwd=CHECKOUT, **variables):
    env = {**ENVIRONMENT, **variables}
    return subprocess.check_output([*map(str, words)], cwd=cwd, env=env, text=True)


def check_the_search(machine, *command):
    machine.command = command
    assert len(machine.find("cafe")) == 1
    assert SHOP[:19] in machine.run("find", "the checkout bug").stdout


def check_the_command(machine, path):
    machine.command = [path]
    machine.run("capture")
    machine.run("setup")
    assert len(machine.find("cafe")) == 1
    test_setup.check_the_hook_captures(machine)
    watcher = machine.start("capture", "--watch")
    machine.say("watched words")
    eventually(lambda: machine.find("watched"))
    watcher.send_signal(signal.SIGTERM)
    assert watcher.wait(30) == 0


@pytest.mark.parametrize(
    "source", ["wheel", pytest.param("sdist", marks=slow), pytest.param("git", marks=slow)]
)
def test_pip(source, desk, tmp_path):
    dist, venv = tmp_path / "dist", tmp_path / "my venv"
    if source == "wheel" and DIST:
        dist = DIST / "pip"
    elif source == "wheel":
        options = ["--quiet", "--no-build-isolation", "--no-deps", "--wheel-dir", dist]
        build(sys.executable, "-m", "pip", "wheel", *options, ".")
    elif source == "sdist":
        script = "import build_backend, sys; build_backend.build_sdist(sys.argv[1])"
        build(sys.executable, "-c", script, dist, PYTHONPATH="bindings-python")
    package = GIT_URL if source == "git" else next(dist.iterdir())
    assert source != "wheel" or "-cp39-abi3-" in package.name
    build(os.environ.get("PACKAGE_PYTHON", sys.executable), "-m", "venv", venv)
    build(venv / "bin/pip", "install", "--quiet", "--no-cache-dir", package, cwd=tmp_path)
    script = "import turnrecord as t; r = t.Record()\n"
    script += "print(r.capture()['appended'], len(r.search('cafe')))"
    assert desk.with_sample().execute([venv / "bin/python", "-c", script]).stdout == "19 1\n"
    assert {path.name for path in venv.glob("lib/*/site-packages/turnrecord/*")} >= {
        "py.typed",
        "_native.pyi",
    }
    [module] = venv.glob("lib/*/site-packages/turnrecord/_native.*.so")
    check_only_the_executable_has_the_command(module, venv / "bin/turn-record")
    assert not module.with_name("turn-record").exists()
    check_the_search(desk, venv / "bin/python", "-m", "turnrecord")
    check_the_command(desk, venv / "bin/turn-record")


def npm_packages(source, folder):
    """The words for `npm install`. As the registry has it, the binaries are a package apart."""
    if source == "git":
        return [GIT_URL]
    if source == "tarball":
        build("npm", "pack", "--silent", "--pack-destination", folder)
    elif DIST:
        folder = DIST / "npm"
    else:
        build(NODE, "packaging/npm.mjs", folder)
    # Offline, so that no registry is asked for the other platforms' packages.
    return ["--offline", *folder.glob("*.tgz")]


from_source = pytest.mark.skipif(bool(DIST), reason="a release has no such package")


@pytest.mark.parametrize(
    "source",
    [pytest.param("tarball", marks=from_source), "registry", pytest.param("git", marks=slow)],
)
def test_npm(source, desk, tmp_path):
    project = tmp_path / "my project"
    project.mkdir()
    (project / "package.json").write_text("{}")
    build("npm", "install", "--silent", "--no-audit", *npm_packages(source, tmp_path), cwd=project)

    (project / "typed.mts").write_text(
        'import { Record, type Hit } from "turnrecord";\n'
        'import { RecordIndex } from "turnrecord/index-db";\n'
        "const record = new Record(); const { appended } = await record.captureAsync();\n"
        'const hits: Hit[] = record.search("cafe");\n'
        "console.log(appended, hits.length, RecordIndex.name);\n"
    )
    types = ["--typeRoots", CHECKOUT / "node_modules/@types", "--types", "node"]
    build(
        CHECKOUT / "node_modules/.bin/tsc",
        "--strict",
        "--module",
        "node16",
        *types,
        "typed.mts",
        cwd=project,
    )
    assert (
        desk.with_sample().execute([NODE, "typed.mjs"], cwd=project).stdout == "19 1 RecordIndex\n"
    )
    assert (
        desk.execute(
            [NODE, "-p", 'require("turnrecord/canonical").canonicalJson({})'], cwd=project
        ).stdout
        == "{}\n"
    )
    (desk.stand_ins / "node").symlink_to(NODE)
    built = project / "node_modules/turnrecord/bindings-node"
    if source == "registry":
        assert not (built / "turnrecord.node").exists() and not (built / "turn-record").exists()
        [built] = project.glob("node_modules/turnrecord-*")
    check_only_the_executable_has_the_command(built / "turnrecord.node", built / "turn-record")
    check_the_search(desk, project / "node_modules/.bin/turn-record")
    check_the_command(desk, project / "node_modules/.bin/turn-record")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """libturnrecord, installed and then moved, as one unpacks a release's archive."""
    folder = tmp_path_factory.mktemp("c")
    if DIST:
        build("tar", "-xzf", *DIST.glob("c/*.tar.gz"), "-C", folder)
        return folder
    build("make", "install", f"DESTDIR={folder}/stage", "PACKAGES=--workspace")
    return (folder / "stage/usr/local").rename(folder / "moved")


def pkg_config(*words, prefix=""):
    path = f"{prefix}/lib/pkgconfig:{ENVIRONMENT.get('PKG_CONFIG_PATH', '')}"
    return build(program("pkg-config"), *words, PKG_CONFIG_PATH=path).split()


def compile_with_pkg_config(prefix, linking, output, sources, libraries=()):
    package = "turnrecord" if linking == "shared" else "turnrecord-static"
    flags = [*pkg_config("--cflags", "--libs", package, prefix=prefix), f"-Wl,-rpath,{prefix}/lib"]
    build("cc", "-Wall", "-Wextra", "-Werror", *sources, *flags, *libraries, "-o", output)
    return output


@pytest.fixture(scope="module")
def neighbours(tmp_path_factory):
    """The flags that link a program's own zstd and another Rust static library."""
    archive = tmp_path_factory.mktemp("neighbour") / "libneighbour.a"
    build(
        "rustc", "--edition=2024", "--crate-type=staticlib", "tests/c/neighbour.rs", "-o", archive
    )
    return [str(archive), *pkg_config("--libs", "libzstd"), "-lpthread", "-ldl"]


def check_the_conversation_example(machine, words, linking):
    loads_the_library = b"libturnrecord." in Path(words[-1]).read_bytes()[: 1 << 16]
    assert loads_the_library == (linking == "shared")
    machine.with_sample().run("capture")
    assert f"\n{SHOP}  6 turns  Fix checkout rounding\n  {SHOP}" in (
        machine.execute([*words, "list"]).stdout
    )
    assert machine.execute([*words, "search", "cafe"]).stdout.startswith(f"{SHOP}  user: The café")
    lines = machine.execute([*words, "show", SHOP]).stdout.splitlines()
    assert lines[:2] == [
        "user: The café checkout is a cent short on some orders. Find the rounding bug.",
        "thinking: A missing cent suggests binary floats.",
    ]
    assert lines[-2].startswith("assistant: Prices are floats") and "\x1b" not in "".join(lines)


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_c_through_pkg_config_under_valgrind(linking, prefix, neighbours, desk, tmp_path):
    sources = [
        *pkg_config("--cflags", "libzstd"),
        "examples/conversation.c",
        "tests/c/neighbours.c",
    ]
    example = compile_with_pkg_config(prefix, linking, tmp_path / "example", sources, neighbours)
    check_the_conversation_example(desk, [*test_c.under_valgrind(), example], linking)


@pytest.fixture(scope="module")
def built_by_cmake(prefix, neighbours, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cmake")
    flags = ["-fsanitize=address", *pkg_config("--cflags", "libzstd")]
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DNEIGHBOURS={';'.join(neighbours)}"]
    build(program("cmake"), "-S", "tests/c", "-B", folder, *options, CFLAGS=" ".join(flags))
    build(program("cmake"), "--build", folder)
    return folder / "examples"


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_c_through_cmake_under_asan(linking, built_by_cmake, desk):
    check_the_conversation_example(desk, [built_by_cmake / f"conversation-{linking}"], linking)


def test_the_c_example_prints_what_is_sound_and_fails(built_by_cmake, damaged):
    done = damaged.execute([built_by_cmake / "conversation-static", "show", "cc:session:s"], code=1)
    assert done.stdout == "user: word one\nuser: word three\n"
    assert "corrupt_journal: " in done.stderr and "Sanitizer" not in done.stderr


def test_cmake_accepts_only_a_version_that_fits(prefix, tmp_path):
    version = turnrecord.__version__
    fits = {version: 1, f"{version} EXACT": 1, "0.0...99": 1, f"0.0...{version}": 1}
    fits |= {"0.0": 0, "99": 0, f"0.0...<{version}": 0}
    script = "cmake_minimum_required(VERSION 3.19)\nproject(versions NONE)\n"
    for wanted in fits:
        script += f"find_package(turnrecord {wanted} QUIET PATHS {prefix} NO_DEFAULT_PATH)\n"
        script += 'message(STATUS "found ${turnrecord_FOUND}")\n'
    (tmp_path / "CMakeLists.txt").write_text(script)
    output = build(program("cmake"), "-S", tmp_path, "-B", tmp_path / "build")
    assert [int(found) for found in re.findall(r"found (\d)", output)] == list(fits.values())


def test_the_static_library_has_no_global_symbol_but_the_headers(prefix):
    listing = build("nm", "-g", "--defined-only", prefix / "lib/libturnrecord.a")
    # On macOS a C name begins with an underscore.
    symbols = re.findall(r"^[0-9a-f]+ \w _?(\S+)$", listing, re.M)
    assert set(symbols) == test_c.declared_functions()


def test_c_writes_a_record_when_linked_statically(prefix, desk, tmp_path):
    notes = compile_with_pkg_config(prefix, "static", tmp_path / "notes", ["examples/notes.c"])
    lines = desk.execute([notes, tmp_path / "notes-record"]).stdout.splitlines()
    reports = {
        label: json.loads(report) for label, report in (line.split(": ", 1) for line in lines)
    }
    assert reports["turn"]["envelope"] == "passed" and reports["record"]["ok"]
    assert reports["search"][0]["id"] == reports["append"]["ids"][0]

    api = compile_with_pkg_config(prefix, "static", tmp_path / "api", ["tests/c/api.c"])
    assert desk.with_sample().execute([api]).stdout == "ok\n"


def test_all_packages_have_one_version():
    assert json.loads((CHECKOUT / "package.json").read_text())["version"] == turnrecord.__version__
