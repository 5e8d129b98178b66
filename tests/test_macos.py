"""What a Mac does differently, as far as any system can act it out."""

from conftest import COMMAND, Machine

APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        \n"


def litter(folder):
    """Leaves what macOS and its Finder do on a stick or a share."""
    for path in list(folder.rglob("*")):
        if not path.name.startswith(("._", ".DS_Store")):
            path.with_name(f"._{path.name}").write_bytes(APPLE_DOUBLE)
            path.with_name(".DS_Store").write_bytes(b"\x00\x00\x00\x01Bud1")


def test_attribute_files_are_no_transcripts_or_logs(desk, tmp_path):
    clean = Machine(tmp_path / "clean").with_sample()
    litter(desk.with_sample().home)
    assert desk.run("capture").stdout == clean.run("capture").stdout


def test_a_transcript_may_have_such_a_name(desk):
    desk.say("word", session="._s")
    desk.run("capture")
    assert desk.find("word") == ["word"]


def test_attribute_files_are_no_streams(desk, laptop, tmp_path):
    stick = tmp_path / "stick"
    desk.say("word one", "hunter2")
    desk.run("capture")
    desk.run("sync", stick)
    desk.run("forget", "--matching", input="hunter2")
    for words in (["verify"], ["compact"], ["sync", stick], ["verify", "--root", stick]):
        litter(desk.root)
        litter(stick)
        desk.run(*words)
    laptop.run("sync", stick)
    assert laptop.find("word OR hunter2") == ["word one"]


def test_256_open_files_are_enough(desk, tmp_path):
    desk.command = ["/bin/sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", COMMAND]
    for number in range(300):
        desk.say("word", "hunter2", session=f"s{number}")
    desk.run("capture")
    desk.run("forget", "--matching", input="hunter2")
    for words in (["compact"], ["sync", tmp_path / "stick"], ["verify"]):
        desk.run(*words)
    assert desk.find("word OR hunter2") == ["word"] * 300
