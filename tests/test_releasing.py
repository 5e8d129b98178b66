"""The scripts of a release. Stand-ins take the place of the registries' clients."""

import json
import subprocess
import sys
import tarfile
import zipfile

import pytest
from conftest import BUILD_ENVIRONMENT, CHECKOUT, NODE

VERSION = json.loads((CHECKOUT / "package.json").read_text())["version"]
PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="builds ELF")


def check_glibc(newest, package):
    words = [sys.executable, CHECKOUT / "packaging/check_glibc.py", newest, package]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == bool(done.stderr)
    return done.stderr


def package_that_calls(function, package, *flags):
    library = package.with_name("library.so")
    source = f"int {function}(void); int call(void) {{ return {function}(); }}"
    words = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library, *flags]
    subprocess.run(words, input=source, text=True, check=True)
    if package.suffix == ".whl":
        with zipfile.ZipFile(package, "w") as wheel:
            wheel.write(library, "scripts/binary")
    else:
        with tarfile.open(package, "w:gz") as archive:
            archive.add(library, "package/binary")
    return package


@on_linux
@pytest.mark.parametrize("name", ["a.whl", "a.tgz"])
def test_a_newer_glibc_is_refused(name, tmp_path):
    package = package_that_calls("gettid", tmp_path / name)
    assert "binary needs GLIBC_2.30" in check_glibc("2.28", package)
    assert "binary needs GLIBC_2.30" in check_glibc("2.4", package)
    assert check_glibc("2.30", package) == ""


@on_linux
def test_what_glibc_does_not_supply_is_refused(tmp_path):
    package = tmp_path / "a.tgz"
    assert "needs later" in check_glibc("2.28", package_that_calls("later", package))
    assert check_glibc("2.28", package_that_calls("napi_call", package)) == ""
    package_that_calls("getpid", package, "-Wl,--no-as-needed", "-lstdc++")
    assert "needs libstdc++" in check_glibc("2.28", package)


def test_a_package_with_no_binary_does_not_pass_for_checked(tmp_path):
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(CHECKOUT / "LICENSE", "LICENSE")
    assert "no ELF file" in check_glibc("2.28", tmp_path / "a.tgz")


def test_npm_packages_name_their_repository_and_platform(tmp_path):
    github = {"GITHUB_SERVER_URL": "https://example.com", "GITHUB_REPOSITORY": "a/b"}
    # The binaries are only carried, so empty ones spare the time to compress them.
    checkout = tmp_path / "checkout"
    for folder in ("packaging", "bindings-node/bin", "bindings-node/dist"):
        (checkout / folder).mkdir(parents=True)
    for name in ("packaging/npm.mjs", "package.json", "README.md", "LICENSE"):
        (checkout / name).write_bytes((CHECKOUT / name).read_bytes())
    for name in ("turn-record", "turnrecord.node"):
        (checkout / "bindings-node" / name).touch()
    words = [NODE, checkout / "packaging/npm.mjs", tmp_path]
    subprocess.check_call(words, env={**BUILD_ENVIRONMENT, **github})
    manifests = []
    for path in sorted(tmp_path.glob("*.tgz")):
        with tarfile.open(path) as archive:
            manifests.append(json.load(archive.extractfile("package/package.json")))
    main, platform = manifests
    assert {it["repository"]["url"] for it in manifests} == {"git+https://example.com/a/b.git"}
    assert main["optionalDependencies"] == {f"turnrecord-{it}": VERSION for it in PLATFORMS}
    assert "scripts" not in main and platform["name"] in main["optionalDependencies"]
    assert platform.get("libc") == (["glibc"] if sys.platform == "linux" else None)


# Each keeps what it is given as lines of ./published, and refuses what $BROKEN names.
ACCEPT = """accept() { [ "$1" != "$BROKEN" ] && echo "$1" >> published; }\n"""
CLIENTS = {
    "npm": f"""case $1 in
        view) grep -qx "${{2%@*}}" published && echo "${{2#*@}}";;
        publish) [ -f "$2" ] && accept "$(basename "$2" -{VERSION}.tgz)";;
    esac""",
    "cargo": """case $1 in info) grep -qx "${4%@*}" published;; publish) accept "$4";; esac""",
    "gh": """case $2 in
        view) grep -qx release published && cat published;;
        create) accept release;;
        upload) accept "$(basename "$4")";;
    esac""",
}
CRATES = [
    "turnrecord-core",
    "turnrecord-store",
    "turnrecord",
    "turnrecord-remote",
    "turnrecord-cli",
]
IN_ORDER = {
    "npm": [*(f"turnrecord-{it}" for it in PLATFORMS), "turnrecord"],
    "crates": CRATES,
    "github": ["release", *(f"libturnrecord-{it}.tar.gz" for it in PLATFORMS)],
}


@pytest.mark.parametrize("registry", IN_ORDER)
def test_a_release_that_broke_off_goes_on_where_it_stopped(registry, desk):
    for name, script in CLIENTS.items():
        desk.stand_in(name, ACCEPT + script)
    (desk.stand_ins / "node").symlink_to(NODE)
    desk.write("package.json", json.dumps({"version": VERSION}))
    for name in IN_ORDER["npm"]:
        desk.write(f"dist/npm/{name}-{VERSION}.tgz", "")
    for name in IN_ORDER["github"][1:]:
        desk.write(f"dist/c/{name}", "")
    published, expected = desk.write("published", ""), IN_ORDER[registry]
    words = [CHECKOUT / "packaging/publish.sh", registry]
    desk.execute(words, code=1, env={**desk.env, "BROKEN": expected[2]})
    assert published.read_text().split() == expected[:2]
    for _ in range(2):
        desk.execute(words)
        assert published.read_text().split() == expected


def test_every_publishable_crate_is_published_after_those_that_it_needs():
    words = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    crates = json.loads(subprocess.check_output(words, cwd=CHECKOUT, env=BUILD_ENVIRONMENT))
    crates = {it["name"]: it for it in crates["packages"] if it["publish"] != []}
    assert set(crates) == set(CRATES)
    for place, name in enumerate(CRATES):
        # Cargo drops a dependency that only tests have, if it has no version.
        ours = [it for it in crates[name]["dependencies"] if "path" in it]
        needed = {it["name"] for it in ours if (it["kind"], it["req"]) != ("dev", "*")}
        assert needed <= set(CRATES[:place]), name
