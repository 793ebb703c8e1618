"""Limits a caller's calls in a second, its open requests, and its repairs of an agent that keep failing.

Each try of a repair records its intent and its outcome, which cannot be merged as refusals are. So tries
that keep failing become refusals.
"""

import time
from collections.abc import Callable
from typing import TypeVar

from gateway.server.rpc.errors import NotStarted, RateLimited
from memory_doctor import Agent
from memory_doctor.errors import StateError
from repair_executor.results import ExecutionResult

_MOST_SUBJECTS = 10_000
_MOST_OPEN_BYTES = 4 * 1024 * 1024
_LEAST_REQUEST_BYTES = 4096

T = TypeVar("T")

_MOST_IN_A_ROW = 5
_COOLDOWN_SECONDS = 60.0


class RateLimit:
    """A token bucket per subject, holding one second's worth of calls."""

    def __init__(self, per_second: int) -> None:
        self._rate = per_second
        self._buckets: dict[str, tuple[float, float]] = {}

    def spend(self, subject: str, calls: int) -> None:
        if not self._rate:
            return
        now = time.monotonic()
        left, at = self._buckets.get(subject, (self._rate, now))
        left = min(self._rate, left + (now - at) * self._rate)
        if left < calls:
            raise RateLimited(f"The limit is {self._rate} calls a second, and each call of a batch counts.")
        if len(self._buckets) >= _MOST_SUBJECTS:  # a bucket that has been idle for a second is full again
            self._buckets = {name: bucket for name, bucket in self._buckets.items() if now - bucket[1] < 1}
        self._buckets[subject] = left - calls, now


class OpenRequests:
    """Weighs each caller's unanswered requests by their bodies, which stay in memory while they wait."""

    def __init__(self) -> None:
        self._bytes: dict[str, int] = {}

    def add(self, caller: str, body_bytes: int) -> None:
        total = self._bytes.get(caller, 0) + max(body_bytes, _LEAST_REQUEST_BYTES)
        if total > _MOST_OPEN_BYTES:
            message = "This token has too many requests open. Wait for their answers."
            raise RateLimited(message, reason="too_many_open")
        self._bytes[caller] = total

    def remove(self, caller: str, body_bytes: int) -> None:
        if left := self._bytes.pop(caller) - max(body_bytes, _LEAST_REQUEST_BYTES):
            self._bytes[caller] = left


class CircuitBreaker:
    """Refuses a subject's writes for an agent for a while, once they have failed several times in a row."""

    def __init__(self) -> None:
        # By subject and agent key: the failures in a row, and the last one's time on the monotonic clock.
        self._runs: dict[tuple[str, str], tuple[int, float]] = {}

    def attempt(self, subject: str, agent: Agent, write: Callable[[], T]) -> T:
        """Run a write, unless it is in its cooldown. Only one thread at a time may call this for an agent."""
        key = subject, agent.key
        failed, last_at = self._runs.get(key, (0, 0.0))
        if failed >= _MOST_IN_A_ROW and time.monotonic() - last_at < _COOLDOWN_SECONDS:
            message = f"This has failed {failed} times in a row. Mend the cause, and try again in a minute."
            raise NotStarted(message, reason="keeps_failing")
        try:
            result = write()
        except StateError:
            self._runs[key] = failed + 1, time.monotonic()
            raise
        if isinstance(result, ExecutionResult) and result.status in ("failure", "partial-write"):
            self._runs[key] = failed + 1, time.monotonic()
        else:
            self._runs.pop(key, None)
        return result
