"""Rescans agents in the background, for as long as somebody polls the overview."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait

from gateway.server.rpc.lookout import Lookout
from memory_doctor import Agent, Diagnosis

_FRESH_SECONDS = 3.0
_LINGER_SECONDS = 10.0
_IDLE_SECONDS = 0.5
# After waiting this long for a slow agent, the next one is started without stopping the slow one.
_PATIENCE_SECONDS = 2.0
# While so many slow scans run, only the agents that were quick last time get a turn.
_MOST_SLOW = 4
# A scan that has run this long is taken to hang, which uses no CPU, so it no longer counts among them.
_HUNG_SECONDS = 20.0
# An agent whose files have changed counts as unscanned for this much longer, so the others still get turns.
_HEAD_START_SECONDS = 120.0


class Rescans:
    """Scans one agent at a time, the longest unscanned first. It rests as long as each rescan took."""

    def __init__(self, start_scan: Callable[[Agent], Future[Diagnosis]], lookout: Lookout) -> None:
        self._start_scan, self._lookout = start_scan, lookout
        self._lock = threading.Lock()
        self._is_running = False
        # All by agent id, and with times on the monotonic clock.
        self._wanted_until: dict[str, tuple[Agent, float]] = {}
        self._scanned_at: dict[str, float] = {}
        self._unfinished: dict[str, Future[Diagnosis]] = {}
        self._quick: set[str] = set()

    def follow(self, agents: Iterable[Agent]) -> None:
        """Keep these agents scanned for the next few seconds, and return at once."""
        until = time.monotonic() + _LINGER_SECONDS
        with self._lock:
            self._wanted_until |= {agent.id: (agent, until) for agent in agents}
            if not self._is_running:
                threading.Thread(target=self._work, name="rescans", daemon=True).start()
                self._is_running = True

    def _work(self) -> None:
        while wanted := self._still_wanted():
            agent = self._most_due(wanted)
            time.sleep(self._rescan(agent) if agent else _IDLE_SECONDS)

    def _still_wanted(self) -> list[Agent]:
        now = time.monotonic()
        with self._lock:
            self._wanted_until = {key: each for key, each in self._wanted_until.items() if each[1] > now}
            self._is_running = bool(self._wanted_until)
            return [agent for agent, _ in self._wanted_until.values()]

    def _most_due(self, wanted: list[Agent]) -> Agent | None:
        self._unfinished = {key: scan for key, scan in self._unfinished.items() if not scan.done()}
        hung = time.monotonic() - _HUNG_SECONDS
        if sum(self._scanned_at[key] > hung for key in self._unfinished) >= _MOST_SLOW:
            wanted = [agent for agent in wanted if agent.id in self._quick]
        stale = time.monotonic() - _FRESH_SECONDS
        due = [a for a in wanted if a.id not in self._unfinished and self._last_scan(a) < stale]
        # Only those that have waited for their turn, which none has where the agents are few.
        self._lookout.look_over(a for a in due if self._last_scan(a) < stale - _IDLE_SECONDS)
        return min(due, key=self._place_in_line, default=None)

    def _place_in_line(self, agent: Agent) -> float:
        return self._last_scan(agent) - _HEAD_START_SECONDS * (agent.id in self._lookout.changed)

    def _last_scan(self, agent: Agent) -> float:
        return self._scanned_at.get(agent.id, float("-inf"))

    def _rescan(self, agent: Agent) -> float:
        """Scan the agent, and return how long to rest. First scans are awaited, so they earn no rest."""
        is_first, began = agent.id not in self._scanned_at, time.monotonic()
        self._scanned_at[agent.id] = began
        self._lookout.changed.discard(agent.id)
        scan = self._unfinished[agent.id] = self._start_scan(agent)
        if wait([scan], _PATIENCE_SECONDS).done:
            self._quick.add(agent.id)
        else:
            self._quick.discard(agent.id)
        return 0.0 if is_first else time.monotonic() - began
