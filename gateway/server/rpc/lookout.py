"""Spots the agents whose files have changed, which costs a small part of what rescanning them all does."""

import math
import threading
import time
from collections.abc import Callable, Iterable

from memory_doctor import Agent, Diagnosis
from memory_doctor.files.disk import Disk

_LEAST_REST_SECONDS = 1.0


class Lookout:
    """Looks on a thread of its own, so that a stuck disk holds up no rescan, and rests as long again."""

    def __init__(self, last_diagnosis: Callable[[Agent], Diagnosis | None]) -> None:
        self._last_diagnosis = last_diagnosis
        self._rests_until = 0.0
        # By id. Whoever rescans an agent takes it out.
        self.changed: set[str] = set()

    def look_over(self, agents: Iterable[Agent]) -> None:
        """Start a look and return at once. Nothing happens during the last look, or the rest after it."""
        if time.monotonic() >= self._rests_until:
            self._rests_until = math.inf
            threading.Thread(target=self._look, args=(list(agents),), name="lookout", daemon=True).start()

    def _look(self, agents: list[Agent]) -> None:
        began = time.monotonic()
        for agent in agents:
            last = self._last_diagnosis(agent)
            if last and not Disk().agrees_with(last.disk):
                self.changed.add(agent.id)
        ended = time.monotonic()
        self._rests_until = ended + max(_LEAST_REST_SECONDS, ended - began)
