"""The command built for another processor, beside this one's. EMULATED is the words that run it."""

import os
import shlex
import shutil

import pytest
from conftest import COMMAND, SHOP

pytestmark = pytest.mark.skipif("EMULATED" not in os.environ, reason="run `make test-arm64`")


def test_it_captures_the_same_turns_and_reads_our_record(desk):
    emulated = shlex.split(os.environ["EMULATED"])

    def answers(command):
        desk.command = command
        assert desk.json("verify")["ok"]
        return (
            desk.json("find", "the checkout bug"),
            desk.find("cafe"),
            desk.run("show", SHOP).stdout,
        )

    desk.with_sample().run("capture")
    journals, expected = desk.journals(), answers([COMMAND])
    assert len(journals) == 5 and all(expected)
    assert answers(emulated) == expected

    shutil.rmtree(desk.root)
    desk.run("capture")
    assert desk.journals() == journals
    assert answers(emulated) == expected
    desk.run("keygen")
    desk.run("seal")
    assert answers(emulated) == answers([COMMAND])
