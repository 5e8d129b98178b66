"""Records on shares and sticks, whose file systems refuse calls. strace does the refusing."""

import re

import pytest
from conftest import COMMAND, program

REFUSALS = {
    "nfs": ["flock:error=EBADF", "renameat2:error=EINVAL"],
    "no locks": ["flock:error=ENOLCK"],
    "fat": ["renameat2:error=EINVAL", "linkat:error=EPERM"],
    "smb": ["renameat2:error=EOPNOTSUPP", "linkat:error=EOPNOTSUPP", "flock:error=EOPNOTSUPP"],
    "no fsync": ["fsync:error=EINVAL", "fdatasync:error=EINVAL"],
}


def refuse(machine, refusals):
    """Returns a function that counts the refusals so far."""
    log = machine.home.parent / "refused"
    calls = ",".join(refusal.split(":")[0] for refusal in refusals)
    tracer = [program("strace"), "-f", "-A", "-o", log, f"--trace={calls}"]
    machine.command = [*tracer, *(f"--inject={refusal}" for refusal in refusals), COMMAND]
    return lambda: len(re.findall("INJECTED", log.read_text()))


@pytest.mark.parametrize("refusals", REFUSALS.values(), ids=REFUSALS)
def test_a_record_lives_there_and_nothing_is_overwritten(desk, laptop, tmp_path, refusals):
    count = refuse(desk, refusals)
    transcript = desk.say("word one", "hunter2", "word three")
    desk.run("capture")
    desk.run("restore", "s", "--output", "copy")
    assert (desk.home / "copy").read_text() == transcript.read_text()
    desk.write("copy", "mine")
    desk.run("restore", "s", "--output", "copy", code=1)
    assert (desk.home / "copy").read_text() == "mine"

    desk.run("forget", "--matching", input="hunter2")
    desk.run("compact")
    desk.run("sync", tmp_path / "stick")
    desk.run("verify")
    laptop.run("sync", tmp_path / "stick")
    assert laptop.find("word OR hunter2") == ["word one", "word three"] and count() > 0
    assert [path for path in tmp_path.rglob(".*") if path.is_file()] == []


def test_writers_still_exclude_each_other(desk, laptop):
    refuse(desk, REFUSALS["smb"])
    passes = []
    for number in range(12):
        for machine in (desk, laptop):
            machine.say(*(f"word {number} {line}" for line in range(200)), session=f"s{number % 2}")
        passes.append(desk.start("capture"))
    assert [process.wait(120) for process in passes] == [0] * 12
    laptop.run("capture", "--owner", "desk")
    assert desk.journals() == laptop.journals()


def test_a_failing_disk_is_not_taken_for_a_refusal(desk):
    refuse(desk, ["fsync:error=EIO"])
    desk.say("word")
    assert "Input/output error" in desk.run("capture", code=1).stderr
