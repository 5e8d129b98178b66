"""Each package, built as it ships and used outside the checkout."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import test_setup
import turnrecord
from conftest import BUILD_ENVIRONMENT, CHECKOUT, NODE, TARGET, eventually, program

PROFILE = os.environ.get("PROFILE", "dev")
ENVIRONMENT = {
    **BUILD_ENVIRONMENT,
    "CARGO_TARGET_DIR": str(TARGET),
    "PROFILE": PROFILE,
    "MATURIN_PEP517_ARGS": f"--profile {PROFILE}",
}
MATURIN = Path(sys.executable).with_name("maturin")
GIT_URL = f"git+file://{CHECKOUT}"
slow = pytest.mark.skipif(not os.environ.get("ALL_PACKAGES"), reason="run `make test-packages`")


def build(*words, cwd=CHECKOUT, **variables):
    env = {**ENVIRONMENT, **variables}
    return subprocess.check_output([*map(str, words)], cwd=cwd, env=env, text=True)


def check_the_command(machine, path):
    machine.command = [path]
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
    if source != "git":
        build(
            MATURIN,
            *(["build", "--profile", PROFILE] if source == "wheel" else ["sdist"]),
            "-o",
            dist,
        )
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
    check_the_command(desk, venv / "bin/turn-record")


@pytest.mark.parametrize("source", ["tarball", pytest.param("git", marks=slow)])
def test_npm(source, desk, tmp_path):
    project = tmp_path / "my project"
    project.mkdir()
    (project / "package.json").write_text("{}")
    if source == "tarball":
        build("npm", "pack", "--silent", "--pack-destination", tmp_path)
    package = GIT_URL if source == "git" else next(tmp_path.glob("*.tgz"))
    build("npm", "install", "--silent", "--no-audit", package, cwd=project)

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
    check_the_command(desk, project / "node_modules/.bin/turn-record")


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_c(linking, desk, tmp_path):
    prefix = tmp_path / "prefix"
    build("make", "install", f"PREFIX={prefix}", "PACKAGES=--workspace")
    if linking == "static":
        for shared in [*prefix.glob("lib/*.so*"), *prefix.glob("lib/*.dylib")]:
            shared.unlink()
    ask = [
        program("pkg-config"),
        "--cflags",
        "--libs",
        *(["--static"] if linking == "static" else []),
    ]
    flags = [
        *build(*ask, "turnrecord", PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig")).split(),
        f"-Wl,-rpath,{prefix}/lib",
    ]
    for source in ("examples/notes.c", "tests/c/api.c"):
        build(
            "cc",
            CHECKOUT / source,
            *flags,
            "-pthread",
            "-o",
            tmp_path / Path(source).stem,
            cwd=tmp_path,
        )

    lines = desk.execute([tmp_path / "notes", tmp_path / "notes-record"]).stdout.splitlines()
    reports = {
        label: json.loads(report) for label, report in (line.split(": ", 1) for line in lines)
    }
    assert reports["turn"]["envelope"] == "passed" and reports["record"]["ok"]
    assert reports["search"][0]["id"] == reports["append"]["ids"][0]
    assert desk.with_sample().execute([tmp_path / "api"]).stdout == "ok\n"


def test_all_packages_have_one_version():
    assert json.loads((CHECKOUT / "package.json").read_text())["version"] == turnrecord.__version__
