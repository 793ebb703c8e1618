"""The time, as a diagnosis may know it."""

import math
import time
from datetime import UTC, datetime

_YEAR_9999 = 253_370_764_800


class Clock:
    """Says whether a moment has passed, and remembers until when its answers hold."""

    def __init__(self, now: datetime | None = None) -> None:
        self._now = now.timestamp() if now else time.time()
        self._holds_until = math.inf

    def has_passed(self, epoch_seconds: float) -> bool:
        if epoch_seconds > self._now:
            self._holds_until = min(self._holds_until, epoch_seconds)
        return epoch_seconds <= self._now

    @property
    def holds_until(self) -> float:
        return self._holds_until

    def agrees_with(self, earlier: "Clock") -> bool:
        return earlier._now <= self._now < earlier._holds_until


def epoch_of(value: object) -> float | None:
    """An ISO 8601 time, in UTC unless it says otherwise. None for anything else."""
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) else None
    except ValueError:
        return None
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() if moment else -1
    return seconds if 0 <= seconds < _YEAR_9999 else None
