"""Rescans agents in the background, for as long as somebody polls the overview."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait

from gateway.logs import logging_failure
from memory_doctor import Agent, Diagnosis

_FRESH_SECONDS = 3.0
_FOLLOW_SECONDS = 10.0
_IDLE_SECONDS = 0.5
# After waiting this long for a slow agent, the next one is started without stopping the slow one.
_SLOW_SECONDS = 2.0


class Rescans:
    """Scans one agent at a time, the longest unscanned first. It pauses as long as each rescan took."""

    def __init__(self, start_scan: Callable[[Agent], Future[Diagnosis]]) -> None:
        self._start_scan = start_scan
        self._lock = threading.Lock()
        self._is_running = False
        # All by agent id, and with times on the monotonic clock.
        self._wanted_until: dict[str, tuple[Agent, float]] = {}
        self._scanned_at: dict[str, float] = {}
        self._unfinished: set[str] = set()
        # For each agent that nobody was following, what is done once its first new scan has ended.
        self._catching_up: dict[str, Future[None]] = {}

    def follow(self, agents: Sequence[Agent]) -> list[Future[None]]:
        """Keep these agents scanned for a few seconds. For each that was not, return its next scan's end."""
        until = time.monotonic() + _FOLLOW_SECONDS
        with self._lock:
            new = [agent.id for agent in agents if agent.id not in self._wanted_until]
            caught_up = [self._catching_up.setdefault(agent_id, Future()) for agent_id in new]
            self._wanted_until |= {agent.id: (agent, until) for agent in agents}
            if not self._is_running:
                threading.Thread(target=self._work, name="rescans", daemon=True).start()
                self._is_running = True
        return caught_up

    def is_behind(self, agent: Agent) -> bool:
        """Whether no scan of the agent has ended since somebody began to follow it again."""
        return agent.id in self._catching_up

    def _work(self) -> None:
        while wanted := self._still_wanted():
            pause = _IDLE_SECONDS
            with logging_failure("task_failed", "rescans"):
                if agent := self._most_due(wanted):
                    pause = self._rescan(agent)
            time.sleep(pause)

    def _still_wanted(self) -> list[Agent]:
        now = time.monotonic()
        with self._lock:
            self._wanted_until = {key: each for key, each in self._wanted_until.items() if each[1] > now}
            self._is_running = bool(self._wanted_until)
            return [agent for agent, _ in self._wanted_until.values()]

    def _most_due(self, wanted: list[Agent]) -> Agent | None:
        stale = time.monotonic() - _FRESH_SECONDS
        due = (a for a in wanted if a.id not in self._unfinished and self._last_scan(a) < stale)
        return min(due, key=self._last_scan, default=None)

    def _last_scan(self, agent: Agent) -> float:
        return self._scanned_at.get(agent.id, -math.inf)

    def _rescan(self, agent: Agent) -> float:
        """Scan the agent, and return how long to pause. A page waits for first scans, so they get none."""
        is_first, began = self.is_behind(agent), time.monotonic()
        self._scanned_at[agent.id] = began
        scan = self._start_scan(agent)
        self._unfinished.add(agent.id)
        scan.add_done_callback(lambda _: self._finish(agent))
        wait([scan], _SLOW_SECONDS)
        return 0.0 if is_first else time.monotonic() - began

    def _finish(self, agent: Agent) -> None:
        self._unfinished.discard(agent.id)
        with self._lock:
            caught_up = self._catching_up.pop(agent.id, None)
        if caught_up:
            caught_up.set_result(None)
