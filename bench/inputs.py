"""Made-up transcripts and mail. The same arguments give the same bytes."""

from __future__ import annotations

import json
import random
import uuid
from pathlib import Path

WORDS = [
    f"{stem}{ending}"
    for stem in ("pric", "round", "check", "order", "cent", "limit")
    for ending in range(4000)
]
IDEOGRAPHS = [chr(code) for code in range(0x4E00, 0x5A00)]


def prose(chance: random.Random, words: int) -> str:
    return " ".join(chance.choices(WORDS, k=words))


def line(text: str) -> str:
    record = {
        "type": "user",
        "cwd": "/work",
        "timestamp": "2026-04-01T08:00:00Z",
        "message": {"content": text},
    }
    return json.dumps(record, ensure_ascii=False) + "\n"


def add_three_lines(transcript: Path) -> None:
    with transcript.open("a") as file:
        file.writelines(line(f"a new line {uuid.uuid4()}") for _ in range(3))


def write_transcript(path: Path, texts: list[str], megabytes: int) -> None:
    """Cycles through `texts`, numbering each so that no two lines are equal."""
    templates = [line("@ " + text).encode().split(b"@", 1) for text in texts]
    with path.open("ab") as file:
        number, end = 0, file.tell() + megabytes * 1e6
        while file.tell() < end:
            file.write(str(number).encode().join(templates[number % len(templates)]))
            number += 1


def write_mail(path: Path, count: int) -> None:
    """Unsigned aweb rows, 50 to a conversation."""
    chance = random.Random(1)
    bodies = [prose(chance, 30) for _ in range(5000)]
    with path.open("w") as file:
        for number in range(count):
            ids = {"message_id": f"m{number}", "conversation_id": f"c{number // 50}"}
            row = {
                **ids,
                "from": "shop/builder",
                "to": "shop/reviewer",
                "created_at": "2026-04-01T08:00:00Z",
            }
            subject = "doomed" if number % 10 == 0 else "status"
            file.write(
                json.dumps({**row, "subject": subject, "body": bodies[number % 5000]}) + "\n"
            )
