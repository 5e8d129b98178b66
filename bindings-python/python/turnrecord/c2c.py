"""c2c messages, schema v1."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from . import _native
from ._native import c2c_parse as parse
from ._native import c2c_project as project
from ._native import c2c_serialize as serialize
from ._native import c2c_unproject as unproject

__all__ = ["Output", "parse", "project", "read", "serialize", "unproject"]


class Output(NamedTuple):
    messages: list[dict[str, Any]]
    skipped: int
    """Monitor events that were not messages."""
    errors: list[dict[str, Any]]
    """What was not valid, as `{index, code, message}`."""


def read(text: str | bytes) -> Output:
    """Reads what `c2c send`, `poll-inbox`, `relay dm poll` or `monitor` printed."""
    return Output(**json.loads(_native.c2c_read(text)))
