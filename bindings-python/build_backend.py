"""Builds the Python package: maturin, run twice, so that one wheel has the library and the command.

maturin puts a module or an executable in a wheel, but not both. So the command is built first, with
the same options, and laid in the folder that maturin then copies into the library's wheel. pip
installs it as it is, and so `turn-record` starts no interpreter.
"""

import contextlib
import shlex
import shutil
import tempfile
import zipfile
from pathlib import Path

import maturin
from maturin import (  # noqa: F401
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)


@contextlib.contextmanager
def scripts_folder():
    """The folder exists only meanwhile, so a bare `maturin build` fails rather than make a wheel
    with no command, or with an old one."""
    data = Path(maturin.get_config()["data"])
    shutil.rmtree(data, ignore_errors=True)
    (data / "scripts").mkdir(parents=True)
    try:
        yield data / "scripts"
    finally:
        shutil.rmtree(data)


def build_command(scripts, config_settings):
    options = ["--bindings", "bin", "--manifest-path", "cli/Cargo.toml"]
    options += maturin.get_maturin_pep517_args(config_settings)
    with tempfile.TemporaryDirectory() as folder:
        name = maturin.build_wheel(folder, {"maturin.build-args": shlex.join(options)})
        with zipfile.ZipFile(Path(folder, name)) as wheel:
            [member] = [it for it in wheel.namelist() if it.endswith(".data/scripts/turn-record")]
            (scripts / "turn-record").write_bytes(wheel.read(member))
    (scripts / "turn-record").chmod(0o755)


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    with scripts_folder() as scripts:
        build_command(scripts, config_settings)
        return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    with scripts_folder() as scripts:
        build_command(scripts, config_settings)
        return maturin.build_editable(wheel_directory, config_settings, metadata_directory)


def build_sdist(sdist_directory, config_settings=None):
    with scripts_folder():
        return maturin.build_sdist(sdist_directory, config_settings)


def prepare_metadata_for_build_wheel(metadata_directory, config_settings=None):
    with scripts_folder():
        return maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
