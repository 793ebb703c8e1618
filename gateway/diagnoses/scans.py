"""Shares diagnoses between concurrent callers, and keeps the latest to speed up the next."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from memory_doctor import Agent, Diagnosis
from memory_doctor.terms import Fields

if TYPE_CHECKING:
    from memory_doctor.models.report import Status

_MOST_KEPT_AGENTS = 1024
_MOST_KEPT_NOTES = 250_000

Examine = Callable[[Agent, Diagnosis | None], Diagnosis]


@dataclass(frozen=True)
class Latest:
    """The status from an agent's last scan, kept for pollers. `began` is on the monotonic clock."""

    fields: Fields
    began: float
    workspace: str

    @cached_property
    def status(self) -> "Status":
        from memory_doctor.models.report import Status  # the hook does without pydantic

        return Status(**self.fields)


# The scans of one agent that wait for the one that is running.
_Queue = list[tuple[Agent, Examine, Future[Diagnosis]]]


class Scans:
    """Runs each agent's scans on a thread of its own, so that a slow disk holds up no other agent."""

    def __init__(self) -> None:
        # Each is given every finished diagnosis, and the time at which its scan began.
        self.observers: list[Callable[[Diagnosis, float], None]] = []
        self._lock = threading.Lock()
        self._queues: dict[str, _Queue] = {}
        self._kept: OrderedDict[str, Diagnosis] = OrderedDict()
        self._latest: OrderedDict[str, Latest] = OrderedDict()

    def fresh(self, agent: Agent, examine: Examine) -> Future[Diagnosis]:
        """Queue a scan that begins after this call. Callers who wait at the same time get the same one."""
        with self._lock:
            queue = self._queues.get(agent.id)
            if queue is None:
                queue = self._queues[agent.id] = []
                threading.Thread(target=self._work, args=(agent.id, queue), name="scan", daemon=True).start()
            for waiting_agent, waiting_examine, future in queue:
                if (waiting_agent, waiting_examine) == (agent, examine):
                    return future
            future = Future()
            future.set_running_or_notify_cancel()  # so that one caller cannot cancel it for the others
            queue.append((agent, examine, future))
            return future

    def let_go(self, agent: Agent) -> None:
        """Free the agent's kept diagnosis, for a caller that will not scan it again."""
        with self._lock:
            self._kept.pop(agent.id, None)

    def latest(self, agent: Agent) -> Latest | None:
        found = self._latest.get(agent.id)
        return found if found and found.workspace == agent.real_workspace else None

    def _work(self, agent_id: str, queue: _Queue) -> None:
        while True:
            with self._lock:
                if not queue:
                    del self._queues[agent_id]
                    return
                agent, examine, future = queue.pop(0)
            try:
                future.set_result(self._scan(agent, examine))
            except Exception as error:
                future.set_exception(error)

    def _scan(self, agent: Agent, examine: Examine) -> Diagnosis:
        began, checked_at = time.monotonic(), time.time()
        diagnosis = examine(agent, self._kept.get(agent.id))
        with self._lock:
            self._kept.pop(agent.id, None)
            self._kept[agent.id] = diagnosis
            # Pollers get what a request would get, and a request never runs git.
            if not diagnosis.options.run_git:
                self._latest.pop(agent.id, None)
                self._latest[agent.id] = Latest(
                    diagnosis.status_fields(checked_at), began, agent.real_workspace
                )
            self._evict()
        for observe in self.observers:
            observe(diagnosis, checked_at)
        return diagnosis

    def _evict(self) -> None:
        notes = sum(map(_note_count, self._kept.values()))
        while len(self._kept) > _MOST_KEPT_AGENTS or (notes > _MOST_KEPT_NOTES and len(self._kept) > 1):
            notes -= _note_count(self._kept.popitem(last=False)[1])
        while len(self._latest) > _MOST_KEPT_AGENTS:
            self._latest.popitem(last=False)


def _note_count(diagnosis: Diagnosis) -> int:
    memory = diagnosis.memory
    return len(memory.tree.notes) if memory else 0
