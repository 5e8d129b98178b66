"""The methods of `Record` that only pass their arguments on.

Generated from api/src/operations.rs by `make generate`. Do not edit it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import cast

from . import types
from ._calls import Calls, each
from ._types import Progress, Results


class Operations(Calls):
    def import_rows(
        self,
        kind: types.ImportKind,
        data: str | bytes,
        *,
        account: str | None = None,
        workspace: str | None = None,
        progress: Progress | None = None,
    ) -> types.Imported:
        """Projects exported rows and appends them. A bad row is in `errors`, and the rest land.

        Args:
            kind: What the file holds.
            account: Whose aw log this is. It is part of each turn, and so of its id.
            workspace: The workspace of an interaction log.
        """
        options = {"kind": kind, "account": account, "workspace": workspace}
        reply = self._json("import_rows", progress, data=data, options=options)
        return cast("types.Imported", reply)

    def import_file(
        self,
        kind: types.ImportKind,
        path: types.PathLike,
        *,
        account: str | None = None,
        workspace: str | None = None,
        progress: Progress | None = None,
    ) -> types.Imported:
        """Imports the rows in a file, which is read a piece at a time and so may be of any size.

        Args:
            kind: What the file holds.
            account: Whose aw log this is. It is part of each turn, and so of its id.
            workspace: The workspace of an interaction log.
        """
        options = {"kind": kind, "account": account, "workspace": workspace}
        reply = self._json("import_file", progress, subject=path, options=options)
        return cast("types.Imported", reply)

    def capture(
        self,
        *,
        sessions_only: bool = False,
        aw_only: bool = False,
        no_index: bool = False,
        roots: Iterable[types.TranscriptRoot] | None = None,
        comm_log_dir: types.PathLike | None = None,
        ignore: str | Iterable[str] | None = None,
        progress: Progress | None = None,
    ) -> types.Captured:
        """Captures what is new in transcripts and aw logs. A file that fails is in `failed`, and
        the rest are captured.

        Args:
            sessions_only: Read transcripts, and no aw logs.
            aw_only: Read aw logs, and no transcripts.
            no_index: Leave indexing to the next search.
            roots: Folders of transcripts, or single ones, in place of the usual and the registered
                folders.
            comm_log_dir: In place of `~/.config/aw/logs`.
            ignore: Patterns, in place of the record's ignore file.
        """
        options = {
            "sessions_only": sessions_only,
            "aw_only": aw_only,
            "no_index": no_index,
            "roots": each(roots),
            "comm_log_dir": comm_log_dir,
            "ignore": each(ignore),
        }
        reply = self._json("capture", progress, options=options)
        return cast("types.Captured", reply)

    def get(self, turn_id: str, *, progress: Progress | None = None) -> types.Turn | None:
        """The visible turn with this id or unique prefix, if there is one."""
        reply = self._json("get", progress, subject=turn_id)
        return cast("types.Turn | None", reply)

    def get_by_origin(
        self,
        message_id: str,
        *,
        stream: str | None = None,
        progress: Progress | None = None,
    ) -> types.Turn | None:
        """The visible turn that was made from the message with this id, if there is one. Of
        several, it is one whose sender's signature holds.

        Args:
            stream: Only this stream.
        """
        options = {"stream": stream}
        reply = self._json("get_by_origin", progress, subject=message_id, options=options)
        return cast("types.Turn | None", reply)

    def turns(
        self,
        *,
        stream: str | None = None,
        thread: str | None = None,
        kind: str | None = None,
        from_: str | None = None,
        to: str | None = None,
        since: types.Moment | None = None,
        before: types.Moment | None = None,
        after: str | None = None,
        limit: int | None = None,
        progress: Progress | None = None,
    ) -> types.TurnPage:
        """A page of visible turns, each message once. Paging on with `after` misses nothing that is
        appended meanwhile, whatever its time.

        Args:
            stream: Only this stream.
            thread: Only this thread.
            kind: Only turns of this kind.
            from_: Only this speaker.
            to: Only turns that are addressed to this name, alone or among others.
            since: Only from this time on: an age such as `7d`, or a date or time.
            before: Only before this time, given likewise.
            after: The `next` of the page before or, within one stream, the id of the last turn that
                you have.
            limit: At most this many turns; 100 unless given.
        """
        options = {
            "stream": stream,
            "thread": thread,
            "kind": kind,
            "from": from_,
            "to": to,
            "since": since,
            "before": before,
            "after": after,
            "limit": limit,
        }
        reply = self._json("turns", progress, options=options)
        return cast("types.TurnPage", reply)

    def thread(
        self,
        thread: str,
        *,
        after: str | None = None,
        until: str | None = None,
        limit: int | None = None,
        stream: str | None = None,
        progress: Progress | None = None,
    ) -> Iterator[types.Turn]:
        """The visible turns of the thread with exactly this name, as a conversation reads. If some
        cannot be read, it fails after giving the rest.

        Args:
            after: Start after this turn, or any copy of it. Turns then come in the order in which
                this machine first gave them out, so that none that arrives late is missed.
            until: Stop with this turn, likewise.
            limit: At most this many turns.
            stream: Only what this stream holds. For a session, that is one version.
        """
        options = {"after": after, "until": until, "limit": limit, "stream": stream}
        return self._turns("thread", progress, subject=thread, options=options)

    def around(
        self,
        turn_id: str,
        *,
        reach: int | None = None,
        progress: Progress | None = None,
    ) -> types.Around:
        """The turns that have text before and after one turn of its thread.

        Args:
            reach: At most this many turns on either side; 1 unless given.
        """
        options = {"reach": reach}
        reply = self._json("around", progress, subject=turn_id, options=options)
        return cast("types.Around", reply)

    def search(
        self,
        query: str,
        *,
        stream: str | None = None,
        kind: str | None = None,
        thread: str | None = None,
        from_: str | None = None,
        to: str | None = None,
        role: str | list[str] | None = None,
        source: str | list[str] | None = None,
        since: types.Moment | None = None,
        before: types.Moment | None = None,
        cwd: types.PathLike | None = None,
        limit: int | None = None,
        sort: types.Sort | None = None,
        progress: Progress | None = None,
    ) -> Results[types.Hit]:
        """Searches the text of every visible turn, and gives the best hits first.

        Args:
            stream: Only this stream.
            kind: Only turns of this kind.
            thread: Only this thread.
            from_: Only this speaker.
            to: Only turns that are addressed to this name, alone or among others.
            role: Only text of these roles. `instructions` are searched only if they are named.
            source: Only these harnesses or messengers.
            since: Only from this time on: an age such as `7d`, or a date or time.
            before: Only before this time, given likewise.
            cwd: Only sessions that worked in this folder or below it.
            limit: At most this many hits; 20 unless given.
            sort: Their order.
        """
        options = {
            "stream": stream,
            "kind": kind,
            "thread": thread,
            "from": from_,
            "to": to,
            "role": role,
            "source": source,
            "since": since,
            "before": before,
            "cwd": cwd,
            "limit": limit,
            "sort": sort,
        }
        return self._results("search", progress, subject=query, options=options)

    def find(
        self,
        question: str,
        *,
        stream: str | None = None,
        kind: str | None = None,
        thread: str | None = None,
        from_: str | None = None,
        to: str | None = None,
        role: str | list[str] | None = None,
        source: str | list[str] | None = None,
        since: types.Moment | None = None,
        before: types.Moment | None = None,
        cwd: types.PathLike | None = None,
        file: types.PathLike | None = None,
        exclude: str | Iterable[str] | None = None,
        limit: int | None = None,
        sort: types.Sort | None = None,
        reveal: bool = False,
        progress: Progress | None = None,
    ) -> types.Found:
        """The sessions and conversations that fit a question in plain words, best first. With no
        words, those that pass the filters, newest first. Credentials are masked.

        Args:
            stream: Only this stream.
            kind: Only turns of this kind.
            thread: Only this thread, with its subagents.
            from_: Only this speaker.
            to: Only turns that are addressed to this name, alone or among others.
            role: Only text of these roles. `instructions` are searched only if they are named.
            source: Only these harnesses or messengers.
            since: Only from this time on: an age such as `7d`, a date or time, or `last month`.
            before: Only before this time, given likewise.
            cwd: Only sessions that worked in this folder or below it, or in a project of this name.
            file: Only sessions whose tools changed this file. Its last names will do.
            exclude: Not these threads, nor any session that one of them is part of.
            limit: At most this many; 10 unless given.
            sort: Their order.
            reveal: Leave credentials as they are, rather than mask them.
        """
        options = {
            "stream": stream,
            "kind": kind,
            "thread": thread,
            "from": from_,
            "to": to,
            "role": role,
            "source": source,
            "since": since,
            "before": before,
            "cwd": cwd,
            "file": file,
            "exclude": each(exclude),
            "limit": limit,
            "sort": sort,
            "reveal": reveal,
        }
        reply = self._json("find", progress, subject=question, options=options)
        return cast("types.Found", reply)

    def sessions(
        self,
        *,
        since: types.Moment | None = None,
        before: types.Moment | None = None,
        source: str | list[str] | None = None,
        cwd: types.PathLike | None = None,
        limit: int | None = None,
        progress: Progress | None = None,
    ) -> Results[types.Session]:
        """The captured sessions, newest first.

        Args:
            since: Only those active from this time on: an age such as `7d`, or a date or time.
            before: Only those last active before this time, given likewise.
            source: Only those of these harnesses.
            cwd: Only those that worked in this folder or below it.
            limit: At most this many.
        """
        options = {"since": since, "before": before, "source": source, "cwd": cwd, "limit": limit}
        return self._results("sessions", progress, options=options)

    def threads(self, *, progress: Progress | None = None) -> types.ThreadList:
        """The thread of every conversation, sessions and messages alike, and whether an ignore rule
        covers it. A message that has no thread is found with `turns`."""
        reply = self._json("threads", progress)
        return cast("types.ThreadList", reply)

    def conversation(
        self,
        thread: str,
        *,
        stream: str | None = None,
        reveal: bool = False,
        instructions: bool = False,
        whole_outputs: bool = False,
        holding: str | None = None,
        progress: Progress | None = None,
    ) -> types.Conversation:
        """A session or a thread of messages as a person reads it: prompts, replies, and each tool's
        call with its result. Credentials are masked.

        Args:
            stream: Only what this stream holds. For a session, that is one version.
            reveal: Leave credentials as they are, rather than mask them.
            instructions: Include the harness's standing instructions.
            whole_outputs: Give the whole of each output that the harness saved to a file, rather
                than the preview that the model saw. One may be hundreds of megabytes.
            holding: The id of a turn. The version and the branch that hold it are read, even if
                they are not the current ones. With no thread, as a message may have, it is read
                alone.
        """
        options = {
            "stream": stream,
            "reveal": reveal,
            "instructions": instructions,
            "whole_outputs": whole_outputs,
            "holding": holding,
        }
        reply = self._json("conversation", progress, subject=thread, options=options)
        return cast("types.Conversation", reply)

    def stats(
        self,
        *,
        by: types.Grouping | None = None,
        thread: str | None = None,
        since: types.Moment | None = None,
        before: types.Moment | None = None,
        source: str | list[str] | None = None,
        cwd: types.PathLike | None = None,
        progress: Progress | None = None,
    ) -> types.Stats:
        """How many sessions, prompts and tokens there were, by day, project, model or harness.

        Args:
            by: What each row stands for; a day unless given.
            thread: Only this session, with its subagents.
            since: Only from this time on: an age such as `7d`, or a date or time.
            before: Only before this time, given likewise.
            source: Only sessions of these harnesses.
            cwd: Only sessions that worked in this folder or below it.
        """
        options = {
            "by": by,
            "thread": thread,
            "since": since,
            "before": before,
            "source": source,
            "cwd": cwd,
        }
        reply = self._json("stats", progress, options=options)
        return cast("types.Stats", reply)

    def resume(
        self,
        thread: str,
        *,
        cwd: types.PathLike | None = None,
        stream: str | None = None,
        progress: Progress | None = None,
    ) -> types.Resumption:
        """Captures what is new, gives a session back to its harness, and says how to resume it. It
        starts no program. It refuses the lines of an owner that is not trusted.

        Args:
            cwd: The working folder, in place of the recorded one. It is remembered for that
                project.
            stream: The stream of the version to go on with. The others are not offered again until
                they go on.
        """
        options = {"cwd": cwd, "stream": stream}
        reply = self._json("resume", progress, subject=thread, options=options)
        return cast("types.Resumption", reply)

    def restore_missing(
        self,
        *,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> types.PutBack:
        """Puts back all of this machine's sessions that their harnesses have deleted.

        Args:
            dry_run: Say what would be written, and write nothing.
        """
        options = {"dry_run": dry_run}
        reply = self._json("restore_missing", progress, options=options)
        return cast("types.PutBack", reply)

    def bundle(
        self,
        thread: str,
        *,
        stream: str | None = None,
        reveal: bool = False,
        progress: Progress | None = None,
    ) -> bytes:
        """A session with the seal that covers it, which `verify_bundle` checks with no record. It
        fails unless the session is whole. Another owner's seal names more of that owner's streams.

        Args:
            stream: The stream of a version, in place of the current one.
            reveal: Go on although a line holds a credential. A bundle cannot mask one.
        """
        options = {"stream": stream, "reveal": reveal}
        return self._bytes("bundle", progress, subject=thread, options=options)

    def streams(self, *, progress: Progress | None = None) -> list[str]:
        """The id of every stream."""
        reply = self._json("streams", progress)
        return cast("list[str]", reply)

    def read_stream(self, stream: str, *, progress: Progress | None = None) -> Iterator[types.Turn]:
        """A stream's turns as stored, with nothing hidden or checked."""
        return self._turns("read_stream", progress, subject=stream)

    def put_object(self, data: str | bytes, *, progress: Progress | None = None) -> str:
        """Stores bytes durably as an object, and gives its `sha256:` reference."""
        reply = self._json("put_object", progress, data=data)
        return cast("str", reply)

    def get_object(self, ref: str, *, progress: Progress | None = None) -> bytes:
        """An object's bytes, checked against its reference."""
        return self._bytes("get_object", progress, subject=ref)

    def has_object(self, ref: str, *, progress: Progress | None = None) -> bool:
        """Whether an object is stored."""
        reply = self._json("has_object", progress, subject=ref)
        return cast("bool", reply)

    def forget(
        self,
        ids: str | Iterable[str] | None = None,
        *,
        thread: str | None = None,
        matching: str | None = None,
        lost: bool = False,
        cwd: types.PathLike | None = None,
        stream: str | None = None,
        before: types.Moment | None = None,
        reason: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> types.Forgotten:
        """Hides turns on every replica: by id, thread, folder, stream or age, or by text that they
        hold.

        Args:
            ids: Turns by id, or by a unique prefix of it. Other copies of a line or a message go
                with them.
            thread: The thread with this name, and its subagents. They stay out from then on.
            matching: Whatever says this text, JSON-escaped too. A credential stays out from then
                on.
            lost: Accept the loss of the lines that `verify` finds missing.
            cwd: Sessions that worked in this folder or below it. Given alone, it forgets each as a
                thread.
            stream: The turns that this stream holds.
            before: Turns before this time: an age such as `30d`, or a date or time.
            reason: Kept in the tombstones, for ever.
            dry_run: Report what would be forgotten, and neither capture nor write.
        """
        options = {
            "ids": each(ids),
            "thread": thread,
            "matching": matching,
            "lost": lost,
            "cwd": cwd,
            "stream": stream,
            "before": before,
            "reason": reason,
            "dry_run": dry_run,
        }
        reply = self._json("forget", progress, options=options)
        return cast("types.Forgotten", reply)

    def compact(self, *, progress: Progress | None = None) -> types.Compacted:
        """Removes what this machine has forgotten from the disk."""
        reply = self._json("compact", progress)
        return cast("types.Compacted", reply)

    def secrets(
        self,
        *,
        ids: str | Iterable[str] | None = None,
        kinds: str | Iterable[str] | None = None,
        forget: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> types.Secrets:
        """The credentials in the record, masked, with where each is.

        Args:
            ids: Only the credentials with these ids, or unique prefixes of them.
            kinds: Only credentials of these kinds, such as `github-token`.
            forget: Capture, forget whatever holds one of them, and compact.
            dry_run: With `forget`, report what would be forgotten, and write nothing.
        """
        options = {"ids": each(ids), "kinds": each(kinds), "forget": forget, "dry_run": dry_run}
        reply = self._json("secrets", progress, options=options)
        return cast("types.Secrets", reply)

    def ignore(self, rule: str, *, progress: Progress | None = None) -> types.Ignored:
        """Adds a rule that keeps sessions out of the record, and says what it matches."""
        reply = self._json("ignore", progress, subject=rule)
        return cast("types.Ignored", reply)

    def sync(
        self,
        other: types.PathLike,
        *,
        recover: bool = False,
        progress: Progress | None = None,
    ) -> types.Synced:
        """Merges with the replica in the folder `other`, in both directions.

        Args:
            recover: Trust its copies: they may extend this machine's own streams, and fill damaged
                or missing lines without proof.
        """
        options = {"recover": recover}
        reply = self._json("sync", progress, subject=other, options=options)
        return cast("types.Synced", reply)

    def seal(self, *, progress: Progress | None = None) -> types.Sealed:
        """Signs what this machine's streams now hold, so that a later cut or change shows."""
        reply = self._json("seal", progress)
        return cast("types.Sealed", reply)

    def owners(self, *, progress: Progress | None = None) -> Results[types.OwnerSummary]:
        """Every owner that this machine knows of, with its keys and whether it is trusted."""
        return self._results("owners", progress)

    def trust(
        self,
        owner: str,
        *,
        key: str | None = None,
        revoke: bool = False,
        progress: Progress | None = None,
    ) -> types.OwnerSummary:
        """Accepts another machine's key, and lets it erase here what it forgets.

        Args:
            key: Its did:key, as `turn-record trust` shows it on that machine. It takes the place of
                a key that is pinned and not trusted. Without it, the key that has been seen is
                accepted.
            revoke: Stop trusting it, and give up its streams if they were adopted.
        """
        options = {"key": key, "revoke": revoke}
        reply = self._json("trust", progress, subject=owner, options=options)
        return cast("types.OwnerSummary", reply)

    def adopt(self, owner: str, *, progress: Progress | None = None) -> types.OwnerSummary:
        """Takes over the streams of a machine that is gone, so that this one can erase from
        them."""
        reply = self._json("adopt", progress, subject=owner)
        return cast("types.OwnerSummary", reply)

    def verify(self, *, repair: bool = False, progress: Progress | None = None) -> types.Verified:
        """Checks every id, signature, seal, object and journal.

        Args:
            repair: Mend what can be mended first.
        """
        options = {"repair": repair}
        reply = self._json("verify", progress, options=options)
        return cast("types.Verified", reply)

    def status(self, *, progress: Progress | None = None) -> types.CaptureStatus:
        """What is in the record, and how capture last went."""
        reply = self._json("status", progress)
        return cast("types.CaptureStatus", reply)

    def overview(self, *, progress: Progress | None = None) -> types.RecordOverview:
        """As `status`, with the record's size and sessions. It counts from the index, so it is
        quick."""
        reply = self._json("overview", progress)
        return cast("types.RecordOverview", reply)

    def reindex(self, *, progress: Progress | None = None) -> types.Counts:
        """Builds the search index anew."""
        reply = self._json("reindex", progress)
        return cast("types.Counts", reply)

    def keygen(self, *, progress: Progress | None = None) -> str:
        """Makes the key that signs every later turn, and gives its did:key."""
        reply = self._json("keygen", progress)
        return cast("str", reply)
