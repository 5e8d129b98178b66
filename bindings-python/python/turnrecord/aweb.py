"""aweb mail and chat, and the aw client's logs."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, Literal

from . import _native
from ._native import (
    canonical_payload,
    project_comm_log,
    project_interaction_log,
    unproject_comm_log,
    unproject_interaction_log,
    verification_status,
)
from ._types import Document, Progress, Projection, Row, Status

__all__ = [
    "Row",
    "canonical_payload",
    "project",
    "project_comm_log",
    "project_interaction_log",
    "unproject",
    "unproject_comm_log",
    "unproject_interaction_log",
    "verification_status",
    "verification_statuses",
]


def project(row: Row | Document, kind: Literal["mail", "chat"] | None = None) -> Projection:
    """The turn for a row of the server's database or HTTP API."""
    turn, objects = _native.aweb_project(row, kind)
    projection = Projection(turn)
    projection.objects = tuple(text.encode() for text in objects)
    return projection


def unproject(turn: Document, envelope: bytes | None = None) -> dict[str, Any]:
    """The row that `turn` came from. An encrypted one needs the object that its body refers to."""
    if envelope is None and isinstance(turn, Projection):
        envelope = next(iter(turn.objects), None)
    return _native.aweb_unproject(turn, envelope)


def verification_statuses(
    rows: Iterable[Row | Document], *, progress: Progress | None = None
) -> list[Status]:
    """`verification_status` for each of `rows`, on all cores. An unreadable row has "failed"."""
    return list(json.loads(_native.verification_statuses(rows, progress)))
