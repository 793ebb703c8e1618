"""Gives each caller a share of the worker threads and of the scans. Whoever waits for either holds no thread.

All of it runs on the event loop.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TypeVar
from weakref import WeakValueDictionary

from gateway.server.rpc.errors import NotStarted
from memory_doctor import Agent, Diagnosis
from repair_executor.durable import LOCK_SECONDS

T = TypeVar("T")

_WORKERS = 64
_THREADS_PER_CALLER = 4
_SCANS_PER_CALLER = 8


class Callers:
    """The callers that have work under way. One that has none is forgotten."""

    def __init__(self, start_scan: Callable[[Agent], Future[Diagnosis]]) -> None:
        self.start_scan = start_scan
        # Two pools, since only the writers are waited for at shutdown.
        self.readers = ThreadPoolExecutor(_WORKERS, "read")
        self.writers = ThreadPoolExecutor(_WORKERS, "write")
        self.workspaces = _Locks()
        self._callers: WeakValueDictionary[str, Caller] = WeakValueDictionary()

    def named(self, name: str) -> "Caller":
        return self._callers.get(name) or self._callers.setdefault(name, Caller(self))

    def close(self) -> None:
        """Stop the workers, after waiting for the repairs that are running."""
        self.readers.shutdown(wait=False, cancel_futures=True)
        self.writers.shutdown(wait=True, cancel_futures=True)


class Caller:
    def __init__(self, everyone: Callers) -> None:
        self._everyone = everyone
        self._reads = asyncio.Semaphore(_THREADS_PER_CALLER)
        self._writes = asyncio.Semaphore(_THREADS_PER_CALLER)
        self._scans = asyncio.Semaphore(_SCANS_PER_CALLER)
        self._agents = _Locks()
        # By agent id, the scan that has not begun yet.
        self._queued: dict[str, tuple[Agent, asyncio.Task[Diagnosis]]] = {}

    async def read(self, work: Callable[[], T]) -> T:
        """Run work that touches the disk on a thread. It must not wait for a scan."""
        async with self._reads:
            return await asyncio.get_running_loop().run_in_executor(self._everyone.readers, work)

    async def write(self, agent: Agent, work: Callable[[], T]) -> T:
        """Run a repair or a rebuild on a thread, once no other call is writing for that workspace."""
        async with self._turn_to_write(agent):
            return await asyncio.get_running_loop().run_in_executor(self._everyone.writers, work)

    def scan(self, agent: Agent) -> asyncio.Task[Diagnosis]:
        """Queue a scan that begins after this call. Calls share the task, so none may cancel it."""
        queued = self._queued.get(agent.id)
        if queued and queued[0] == agent:
            return queued[1]
        task = asyncio.create_task(self._scan_in_turn(agent))
        # The scan may fail after every call has left. Fetching its error keeps asyncio from logging it.
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._queued[agent.id] = agent, task
        return task

    async def _scan_in_turn(self, agent: Agent) -> Diagnosis:
        # The agent's lock comes first, so that all the calls for one agent take a single place.
        async with self._agents.of(agent.id), self._scans:
            self._queued.pop(agent.id, None)
            return await asyncio.wrap_future(self._everyone.start_scan(agent))

    @asynccontextmanager
    async def _turn_to_write(self, agent: Agent) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(LOCK_SECONDS):
                    await held.enter_async_context(self._everyone.workspaces.of(agent.real_workspace))
                    await held.enter_async_context(self._writes)
            except TimeoutError:
                message = f"Other repairs or rebuilds kept this one waiting for {LOCK_SECONDS:g} seconds."
                raise NotStarted(f"{message} Try again.") from None
            yield


class _Locks:
    """A lock for each name, which lasts while it is held or waited for."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def of(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())
