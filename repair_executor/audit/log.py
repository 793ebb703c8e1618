"""Appends to the audit log, and reads it from its end."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from memory_doctor.core.redaction import shown
from memory_doctor.errors import StateError
from memory_doctor.files import posix
from memory_doctor.text import clipped, iso_time
from repair_executor import documents, durable
from repair_executor.audit.records import (
    LONGEST_VALUE_BYTES,
    Actor,
    AuditRecord,
    CountedActor,
    Refusal,
    parse,
    seal,
    sha256,
)

_BLOCK_BYTES = 64 * 1024
_MOST_TARGETS = 25
_LONGEST_AGENT_ID_BYTES = 4096


class Head(documents.Record):
    """The newest record. Kept beside the log, since a chain cannot show that its own end was cut off."""

    seq: int = 0
    hash: str = "0" * 64


class AuditLog:
    """The audit log of one state folder. Any thread or process may use it; constructing it writes nothing."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / "audit" / "audit.jsonl"
        self.head_path = self.path.with_name("head.json")

    def append(
        self,
        actor: Actor,
        action: str,
        outcome: str,
        *,
        agent_id: str | None = None,
        reason: str | None = None,
        execution_id: str | None = None,
        preview_fingerprint: str | None = None,
        audit_plan_fingerprint: str | None = None,
        targets: Sequence[str] | None = None,
        stayed: Sequence[str] = (),
        count: int | None = None,
        since: float | None = None,
    ) -> None:
        """Add a record, which is on disk when this returns. Raises `StateError` or `Busy`."""
        with self._locked(), durable.state_errors(self.path):
            descriptor = posix.open_private(self.path, os.O_RDWR | os.O_APPEND)
            try:
                size = os.fstat(descriptor).st_size
                last, torn = self._end(descriptor, size)
                record = AuditRecord(
                    seq=last.seq + 1,
                    at=iso_time(time.time()),
                    actor=_tidy(actor.name),
                    surface=actor.surface,
                    action=_tidy(action),
                    outcome=outcome,
                    agent_id=agent_id and clipped(agent_id, _LONGEST_AGENT_ID_BYTES),
                    reason=reason and _tidy(reason),
                    execution_id=execution_id and _tidy(execution_id),
                    preview_fingerprint=preview_fingerprint and _tidy(preview_fingerprint),
                    audit_plan_fingerprint=audit_plan_fingerprint and _tidy(audit_plan_fingerprint),
                    targets=None if targets is None else list(map(shown, targets[:_MOST_TARGETS])),
                    target_count=None if targets is None else len(targets),
                    stayed=list(map(shown, stayed[:_MOST_TARGETS])) or None,
                    count=count,
                    since=None if since is None else iso_time(since),
                    torn_hash=torn_hash(torn),
                    previous_hash=last.hash,
                )
                line, digest = seal(record)
                self._add_line(descriptor, size, line)
            finally:
                os.close(descriptor)
            with suppress(StateError):  # the record is safe, and a head may lag behind
                documents.write_record(self.head_path, Head(seq=record.seq, hash=digest))

    def append_refusal(
        self, actor: Actor, refusal: Refusal, count: int | None = None, since: float | None = None
    ) -> None:
        """Add the record of a refusal, or of `count` like it, unless the actor counts it as a repeat."""
        if not (isinstance(actor, CountedActor) and actor.counts(refusal)):
            self.append(actor, **refusal._asdict(), count=count, since=since)

    def _locked(self) -> AbstractContextManager[None]:
        return durable.locked(self.path.with_name("lock"), "Another writer of the audit log")

    def head(self) -> Head | None:
        """Read the note of the newest record, or return None if it is missing or damaged."""
        try:
            return documents.read_record(self.head_path, Head)
        except StateError as error:
            if error.reason != "state_damaged":
                raise
            return None

    def records_backwards(self, end: int | None = None) -> Iterator[tuple[int, AuditRecord]]:
        """The records before offset `end`, newest first, each with the offset where it starts."""
        with durable.state_errors(self.path, "read"):
            try:
                descriptor = os.open(self.path, os.O_RDONLY)
            except (FileNotFoundError, NotADirectoryError):
                return
            try:
                size = os.fstat(descriptor).st_size
                for offset, line in _lines_backwards(descriptor, size if end is None else min(end, size)):
                    if record := parse(line, self.path):
                        yield offset, record
            finally:
                os.close(descriptor)

    def last_of(self, execution_id: str) -> AuditRecord | None:
        """Find the newest record of this execution, other than a denial."""
        records = (record for _, record in self.records_backwards() if record.outcome != "denied")
        return next((record for record in records if record.execution_id == execution_id), None)

    def _end(self, descriptor: int, size: int) -> tuple[Head, list[bytes]]:
        """Find the record that the next one must follow, and any torn lines after it."""
        last, torn = Head(), list[bytes]()
        for _, line in _lines_backwards(descriptor, size):
            if record := parse(line, self.path):
                last = Head(seq=record.seq, hash=record.hash or "")
                break
            torn.insert(0, line)
        head = self.head()
        if head and is_cut_short(last, head, bool(torn) and _ends_mid_line(descriptor, size)):
            return head, []  # follow the lost record, so that its loss stays plain
        return last, torn

    def _add_line(self, descriptor: int, size: int, line: bytes) -> None:
        try:
            if not size:
                os.fchmod(descriptor, durable.FILE_MODE)
                durable.flush_folder(self.path.parent)
            durable.write_all(descriptor, b"\n" * _ends_mid_line(descriptor, size) + line + b"\n")
            posix.flush(descriptor)
        except OSError:
            with suppress(OSError):  # the caller is told that there is no record, so let there be none
                os.ftruncate(descriptor, size)
            raise


def is_cut_short(last: Head, head: Head, ends_torn: bool) -> bool:
    """Whether the log lacks a record that the head has seen. A torn end stands for one record."""
    return head.seq > last.seq + ends_torn or (head.seq == last.seq and head.hash != last.hash)


def torn_hash(lines: Sequence[bytes]) -> str | None:
    return sha256(b"\n".join(lines)) if lines else None


def _tidy(text: str) -> str:
    return clipped(text, LONGEST_VALUE_BYTES)


def _ends_mid_line(descriptor: int, size: int) -> bool:
    return size > 0 and os.pread(descriptor, 1, size - 1) != b"\n"


def _lines_backwards(descriptor: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Yield the lines before offset `end`, last first, with their offsets. Blank lines are left out."""
    unread, rest = end, b""
    while unread:
        length = min(unread, max(_BLOCK_BYTES, len(rest)))
        unread -= length
        block = os.pread(descriptor, length, unread) + rest
        lines = block.split(b"\n")
        rest = lines.pop(0) if unread else b""
        start = unread + len(block) + 1
        for line in reversed(lines):
            start -= len(line) + 1
            if line := line.removesuffix(b"\r"):
                yield start, line
