"""The shapes that several modules share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Callable, Literal, Protocol, Union

Turn = dict[str, Any]
"""A turn as it comes out."""

Document = Union[dict[str, Any], str, bytes]
"""A dict, or its JSON text."""

Status = Literal["verified", "verified_legacy", "unverified", "failed"]

Progress = Callable[[str, int, int], object]
"""Gets the stage, how much is done and the total. Returning False, or raising, cancels."""


class Row(Protocol):
    """A dict, any other mapping, or an asyncpg `Record`."""

    def items(self) -> Iterable[tuple[str, Any]]: ...


class Projection(dict[str, Any]):
    """A turn, with the objects that it refers to. `Record.append` stores them with it."""

    objects: tuple[bytes, ...] = ()
