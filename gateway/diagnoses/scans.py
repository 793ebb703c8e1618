"""Shares diagnoses between concurrent callers, and keeps the latest to speed up the next."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from memory_doctor import Agent, Diagnosis

_MOST_KEPT_AGENTS = 1024
_MOST_KEPT_NOTES = 250_000

Examine = Callable[[Agent, Diagnosis | None], Diagnosis]
# The scans of one agent that wait for the one that is running.
_Queue = list[tuple[Agent, Examine, Future[Diagnosis]]]


class StartTime(NamedTuple):
    """When a scan began: the Unix time to show, and the monotonic time to judge its freshness by."""

    wall: float
    monotonic: float


class Scans:
    """Runs each agent's scans on a thread of its own, so that a slow disk holds up no other agent."""

    def __init__(self) -> None:
        # Each is given every finished diagnosis, and the time at which its scan began.
        self.observers: list[Callable[[Diagnosis, StartTime], None]] = []
        self._lock = threading.Lock()
        self._queues: dict[str, _Queue] = {}
        self._kept: OrderedDict[str, Diagnosis] = OrderedDict()

    def fresh(self, agent: Agent, examine: Examine) -> Future[Diagnosis]:
        """Queue a scan that begins after this call. Callers who wait at the same time get the same one."""
        with self._lock:
            queue = self._queues.get(agent.id)
            if queue is None:
                queue = []
                threading.Thread(target=self._work, args=(agent.id, queue), name="scan", daemon=True).start()
                self._queues[agent.id] = queue  # only now, or a failed start would leave it unserved
            for waiting_agent, waiting_examine, future in queue:
                if (waiting_agent, waiting_examine) == (agent, examine):
                    return future
            future = Future()
            future.set_running_or_notify_cancel()  # so that one caller cannot cancel it for the others
            queue.append((agent, examine, future))
            return future

    def discard(self, agent: Agent) -> None:
        """Free the agent's kept diagnosis, for a caller that will not scan it again."""
        with self._lock:
            self._kept.pop(agent.id, None)

    def _work(self, agent_id: str, queue: _Queue) -> None:
        while True:
            with self._lock:
                if not queue:
                    del self._queues[agent_id]
                    return
                agent, examine, future = queue.pop(0)
            try:
                future.set_result(self._scan(agent, examine))
            except BaseException as error:  # a panic in a parser written in Rust is no `Exception`
                future.set_exception(error)

    def _scan(self, agent: Agent, examine: Examine) -> Diagnosis:
        began = StartTime(time.time(), time.monotonic())
        diagnosis = examine(agent, self._kept.get(agent.id))
        with self._lock:
            self._kept.pop(agent.id, None)
            self._kept[agent.id] = diagnosis
            self._evict()
        for observe in self.observers:
            observe(diagnosis, began)
        return diagnosis

    def _evict(self) -> None:
        notes = sum(map(_note_count, self._kept.values()))
        while len(self._kept) > _MOST_KEPT_AGENTS or (notes > _MOST_KEPT_NOTES and len(self._kept) > 1):
            notes -= _note_count(self._kept.popitem(last=False)[1])


def _note_count(diagnosis: Diagnosis) -> int:
    memory = diagnosis.memory
    return len(memory.tree.notes) if memory else 0
