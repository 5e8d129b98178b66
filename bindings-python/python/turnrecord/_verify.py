"""The report on a turn."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from . import _native
from ._types import Document, Progress, Status

Check = Literal["passed", "failed", "absent"]


class Reason(NamedTuple):
    code: str
    message: str
    pointer: str = ""


class Verification(NamedTuple):
    """What was checked, who signed, and why it failed. It is true when `ok` is."""

    ok: bool
    sound: bool
    """The record would serve the turn: at most its source signature failed."""
    id: str | None
    id_check: Check
    envelope: Check
    envelope_signer: str | None
    consistency: Check
    source: Status
    source_signer: str | None
    reasons: list[Reason]

    def __bool__(self) -> bool:
        return self.ok


def _verification(report: dict[str, Any]) -> Verification:
    report["reasons"] = [Reason(**reason) for reason in report["reasons"]]
    return Verification(**report)


def verify_turn(turn: Document) -> Verification:
    """Checks the id, the signatures and the consistency rule. A bad turn raises nothing."""
    return _verification(json.loads(_native.verify_turn(turn)))


def verify_turns(
    turns: Iterable[Document], *, progress: Progress | None = None
) -> list[Verification]:
    """`verify_turn` for each of `turns`, on all cores."""
    return [_verification(report) for report in json.loads(_native.verify_turns(turns, progress))]
