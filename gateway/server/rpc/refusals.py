"""Puts refused calls in the log and the audit log, where a caller's repeats become one count."""

import asyncio
import threading
import time
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from gateway.logs import cause_to_log, log_event, logging_failure
from memory_doctor.errors import Busy, StateError
from memory_doctor.text import clipped, iso_time
from repair_executor.audit.log import AuditLog
from repair_executor.audit.records import LONGEST_VALUE_BYTES, Actor, CountedActor, Refusal

T = TypeVar("T", bound=Hashable)

_PERIOD_SECONDS = 3600.0
_MOST_IN_FULL = 20
# A subject's first count is due soon. Later ones take longer, so that a flood adds few.
_FIRST_DELAY_SECONDS = 10.0
_LONGEST_DELAY_SECONDS = 600.0

_SURFACE = "rpc"
_POLL_SECONDS = 1.0


@dataclass
class Count(Generic[T]):
    """How often something was refused, from the Unix time `since`."""

    what: T
    since: float
    calls: int = 0


@dataclass
class _Subject(Generic[T]):
    in_full: int = 0
    known: set[T] = field(default_factory=set)
    delay: float = 0.0


class Repeats(Generic[T]):
    """Lets each subject have 20 different refusals an hour told in full. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._period_began = time.monotonic()
        self._subjects: dict[str, _Subject[T]] = {}
        # By subject: when its counts are due, on the monotonic clock, and those counts.
        self._waiting: dict[str, tuple[float, dict[T, Count[T]]]] = {}

    def count_if_repeat(self, subject: str, forms: Sequence[T]) -> bool:
        """Count a refusal, or return False if it is to be told in full.

        `forms` describe it in less and less detail, and the last holds nothing that a caller can make up.
        It is counted under the first form that has been told, or else under the last.
        """
        now = time.monotonic()
        with self._lock:
            if now - self._period_began > _PERIOD_SECONDS:
                self._period_began, self._subjects = now, {}
            past = self._subjects.setdefault(subject, _Subject())
            if forms[0] not in past.known and past.in_full < _MOST_IN_FULL:
                past.in_full += 1
                past.known.update(forms)
                return False
            if subject not in self._waiting:
                past.delay = min(4 * past.delay or _FIRST_DELAY_SECONDS, _LONGEST_DELAY_SECONDS)
                self._waiting[subject] = now + past.delay, {}
            form = next((form for form in forms if form in past.known), forms[-1])
            self._waiting[subject][1].setdefault(form, Count(form, time.time())).calls += 1
            return True

    def take(self, *, everything: bool) -> list[tuple[str, Count[T]]]:
        """Hand over the counts that are due, or all of them, each with its subject."""
        now = time.monotonic()
        with self._lock:
            due = [subject for subject, (at, _) in self._waiting.items() if everything or at <= now]
            return [(subject, count) for subject in due for count in self._waiting.pop(subject)[1].values()]

    def put_back(self, subject: str, count: Count[T]) -> None:
        """Keep a count that could not be written, to be taken again."""
        with self._lock:
            _, counts = self._waiting.setdefault(subject, (time.monotonic() + _FIRST_DELAY_SECONDS, {}))
            later = counts.get(count.what)
            counts[count.what] = Count(count.what, count.since, count.calls + (later.calls if later else 0))


class _Line(NamedTuple):
    event: str
    reason: str
    method: str | None
    outcome: str | None
    agent_id: str | None
    cause: str | None


# One for the process, as the log is.
_lines: Repeats[_Line] = Repeats()


def log_refusal(
    reason: str,
    subject: str = "",
    *,
    event: str = "refused",
    method: str | None = None,
    outcome: str | None = None,
    agent_id: str | None = None,
    cause: str | None = None,
) -> None:
    """Log a refusal or count it. `method` and `cause` must be our own words, and not the caller's."""
    subject = clipped(subject, LONGEST_VALUE_BYTES)
    line = _Line(event, reason, method, outcome, agent_id, cause)
    if not _lines.count_if_repeat(subject, (line, line._replace(agent_id=None))):
        _log(subject, line)


class Denials:
    """The audit records of refused admin calls."""

    def __init__(self, state_dir: Path) -> None:
        self._log = AuditLog(state_dir)
        self._repeats: Repeats[Refusal] = Repeats()
        # The log takes one writer at a time anyway, and waiting for its lock then costs no worker.
        self._writer = ThreadPoolExecutor(1, "audit")

    def actor(self, subject: str) -> CountedActor:
        """Make the actor of a subject's calls, through which the executor's own refusals are counted too."""
        name = clipped(subject, LONGEST_VALUE_BYTES)
        return CountedActor(
            name, _SURFACE, lambda refusal: self._repeats.count_if_repeat(name, refusal.forms())
        )

    async def record(self, subject: str, refusal: Refusal) -> None:
        """Count a refusal, or write its record and wait for that."""
        actor = self.actor(subject)
        if not actor.counts(refusal):
            append = partial(self._log.append_refusal, Actor(actor.name, _SURFACE), refusal)
            with suppress(StateError, Busy):
                await asyncio.wrap_future(self._writer.submit(append))

    async def keep_writing_counts(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with logging_failure("task_failed", "counting refusals"):
                await self.write_counts(everything=False)

    async def write_counts(self, *, everything: bool) -> None:
        """Write the counts that are due, or all of them, to both logs."""
        await asyncio.wrap_future(self._writer.submit(self._write_counts, everything))

    def _write_counts(self, everything: bool) -> None:
        for subject, lines in _lines.take(everything=everything):
            _log(subject, lines.what, count=lines.calls, since=iso_time(lines.since))
        due = self._repeats.take(everything=everything)
        try:
            while due:
                subject, count = due[0]
                self._log.append_refusal(Actor(subject, _SURFACE), count.what, count.calls, count.since)
                del due[0]
        except Exception as error:
            log_event("audit_failed", cause=cause_to_log(error), count=sum(count.calls for _, count in due))
            for subject, count in due:
                self._repeats.put_back(subject, count)


def _log(subject: str, line: _Line, **counted: object) -> None:
    log_event(
        line.event,
        method=line.method,
        subject=subject or None,
        agentId=line.agent_id,
        outcome=line.outcome,
        reason=line.reason,
        cause=line.cause,
        **counted,
    )
