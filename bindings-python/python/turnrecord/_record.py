"""The record on disk."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, Union

from . import _native
from ._errors import IncompleteWarning, StoreError, make
from ._types import Document, Problem, Progress, Projection, Results, Turn

PathLike = Union[str, "os.PathLike[str]"]
Report = dict[str, Any]


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.isoformat() if hasattr(value, "isoformat") else value


def _options(**options: Any) -> dict[str, Any]:
    return {name: _plain(value) for name, value in options.items() if value is not None}


def _messages(problems: list[Problem]) -> str:
    return "\n".join(problem["message"] for problem in problems)


def _warn_of(problems: list[Problem], stacklevel: int) -> None:
    """`stacklevel` counts the frames from our caller to the user's code."""
    if problems:
        warning = IncompleteWarning(_messages(problems))
        warning.problems = problems
        warnings.warn(warning, stacklevel=stacklevel + 1)


def _turns(turns: _native.Turns, subject: str) -> Iterator[Turn]:
    try:
        while (text := turns.read()) is not None:
            yield json.loads(text)
    except StoreError as error:
        if error.code != "incomplete":
            raise
        _warn_of([Problem(subject=subject, code="corrupt_journal", message=str(error))], 2)


class Record:
    """A record on disk. It is safe to share between threads, and to use after a fork.

    Reports are dicts with the fields of the command's `--json`. Every call lets other threads
    run and heeds Ctrl-C. A read that has to pass over damage says so: `restore` raises, `thread`
    raises after its sound turns, and the others give an `IncompleteWarning`. A null `root` or
    `owner` is chosen as the command chooses it.
    """

    def __init__(self, root: PathLike | None = None, owner: str | None = None) -> None:
        self._native = _native.Record(root, owner)

    def __repr__(self) -> str:
        return f"Record({str(self.root)!r})"

    def _send(
        self, name: str, subject: PathLike, progress: Progress | None, options: dict[str, Any]
    ) -> tuple[bytes, list[Problem]]:
        body, problems = self._native.call(name, _plain(subject), _options(**options), progress)
        return body, json.loads(problems)

    def _call(
        self, name: str, subject: PathLike = "", progress: Progress | None = None, **options: Any
    ) -> Any:
        body, problems = self._send(name, subject, progress, options)
        _warn_of(problems, 3)
        return json.loads(body)

    def _report(
        self, name: str, subject: PathLike = "", progress: Progress | None = None, **options: Any
    ) -> Report:
        body, problems = self._send(name, subject, progress, options)
        _warn_of(problems, 3)
        return dict(json.loads(body))

    def _results(
        self, name: str, subject: str, progress: Progress | None, options: dict[str, Any]
    ) -> Results:
        body, problems = self._send(name, subject, progress, options)
        _warn_of(problems, 3)
        results = Results(json.loads(body))
        results.problems = problems
        return results

    def _iterate(self, name: str, subject: str) -> Iterator[Turn]:
        return _turns(self._native.iterate(name, subject), subject)

    @property
    def root(self) -> Path:
        return Path(self._call("paths")["root"])

    @property
    def owner(self) -> str:
        return str(self._call("owner"))

    def append(
        self, stream: str, turns: Document | Iterable[Document], *, progress: Progress | None = None
    ) -> Report:
        """Appends durably, each id once: `{ids, appended, duplicates, errors}`.

        One bad turn raises. In a batch it is in `errors` by position, and the rest land.
        """
        if not isinstance(turns, (dict, str, bytes)):
            batch = map(self._store_objects, turns) if isinstance(turns, Iterable) else turns
            return dict(json.loads(self._native.append(stream, batch, progress)))
        report = self.append(stream, [turns], progress=progress)
        for error in report["errors"]:
            raise make(error["code"], error["message"], error.get("pointer", ""))
        return report

    def _store_objects(self, turn: Document) -> Document:
        for data in turn.objects if isinstance(turn, Projection) else ():
            self.put_object(data)
        return turn

    def import_rows(
        self,
        kind: Literal["aweb", "c2c", "aw-log", "interaction-log"],
        data: str | bytes,
        *,
        account: str | None = None,
        workspace: str | None = None,
        progress: Progress | None = None,
    ) -> Report:
        """What `turn-record import` does with a file that holds `data`."""
        options = _options(kind=kind, account=account, workspace=workspace)
        return dict(json.loads(self._native.import_rows(data, options, progress)))

    def streams(self) -> list[str]:
        return list(self._call("streams"))

    def read_stream(self, stream: str) -> Iterator[Turn]:
        """A stream's turns as stored, with nothing hidden or checked."""
        return self._iterate("read_stream", stream)

    def get(self, turn_id: str) -> Turn | None:
        """The visible turn with this id or unique prefix."""
        turn: Turn | None = self._call("get", turn_id)
        return turn

    def thread(self, thread: str) -> Iterator[Turn]:
        """A thread's visible turns, in order."""
        return self._iterate("thread", thread)

    def search(self, query: str, *, progress: Progress | None = None, **filters: Any) -> Results:
        """Hits, best first.

        The filters are `kind`, `thread`, `from_`, `role`, `source`, `since`, `before`, `cwd`,
        `limit` and `sort`.
        """
        named = {name.rstrip("_"): value for name, value in filters.items()}
        return self._results("search", query, progress, named)

    def sessions(self, *, progress: Progress | None = None, **filters: Any) -> Results:
        """Sessions, newest first. The filters are `since`, `cwd` and `limit`."""
        return self._results("sessions", "", progress, filters)

    def capture(self, *, progress: Progress | None = None, **options: Any) -> Report:
        """One pass. A file that fails is in `failed`, and the rest is captured.

        The options are `sessions_only`, `aw_only`, `no_index`, `comm_log_dir`, and `roots`: a
        list of `{"source": "cc", "path": "..."}`.
        """
        return self._report("capture", "", progress, **options)

    def status(self) -> Report:
        return self._report("status")

    def restore(self, thread: str, *, progress: Progress | None = None, **options: Any) -> Any:
        """A transcript's bytes or, with `output=` or `to_harness=True`, a report on the files.

        The other options are `stream` and `cwd`.
        """
        to_files = options.get("output") or options.get("to_harness")
        name = "restore" if to_files else "transcript"
        body, problems = self._send(name, thread, progress, options)
        restored = json.loads(body) if to_files else body
        if problems:
            error = StoreError(_messages(problems))
            error.code, error.problems, error.partial = problems[0]["code"], problems, restored
            raise error
        return restored

    def verify(self, *, repair: bool = False, progress: Progress | None = None) -> Report:
        return self._report("verify", "", progress, repair=repair)

    def forget(
        self,
        ids: str | Iterable[str] = (),
        *,
        thread: str | None = None,
        matching: str | None = None,
        lost: bool = False,
        reason: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Report:
        """Hides turns on every replica: by id, by thread, or by text that they hold.

        With `lost`, it accepts the loss of the lines that `verify` finds missing.
        """
        chosen = list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
        options = _options(
            thread=thread, matching=matching, lost=lost, reason=reason, dry_run=dry_run
        )
        return self._report("forget", "", progress, ids=chosen, **options)

    def compact(self, *, progress: Progress | None = None) -> Report:
        """Removes what this machine has forgotten from the disk."""
        return self._report("compact", "", progress)

    def sync(
        self, other: PathLike, *, recover: bool = False, progress: Progress | None = None
    ) -> Report:
        """Merges with the replica in the folder `other`, in both directions."""
        return self._report("sync", other, progress, recover=recover)

    def reindex(self, *, progress: Progress | None = None) -> Report:
        return self._report("reindex", "", progress)

    def keygen(self) -> str:
        """Makes the key that signs every later turn, and returns its did:key."""
        return str(self._call("keygen"))

    def put_object(self, data: bytes) -> str:
        return self._native.put_object(data)

    def get_object(self, ref: str) -> bytes:
        return self._native.get_object(ref)

    def has_object(self, ref: str) -> bool:
        return bool(self._call("has_object", ref))
