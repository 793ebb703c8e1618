"""The timer. Every agent, and the live checks, get a thread of their own, so that none holds up another."""

import threading
import time
from collections.abc import Callable
from functools import partial

from gateway.logs import log_event
from gateway.models.announcements import Changes
from gateway.monitor.readings import Reading
from gateway.monitor.webhook import Webhook
from gateway.service import Service
from memory_doctor import Agent, Diagnosis, DoctorError
from memory_doctor.checks.history import UNAVAILABLE

_MOST_AT_ONCE = 4
# After waiting this long for a slow agent, the pass starts the next one without stopping the slow one.
_PATIENCE_SECONDS = 1.0
_STOP_SECONDS = 6.0


class Monitor:
    def __init__(self, service: Service) -> None:
        self._service = service
        settings = service.settings.monitor
        self.interval = settings.interval_seconds
        self.readings: dict[str, Reading] = {}
        self.last_pass: float | None = None
        self._webhook = Webhook(settings, service.database) if settings.webhook_url else None
        self._told_of_store = False
        self._stop = threading.Event()
        self._threads: dict[str, threading.Thread] = {}

    def start(self) -> None:
        if self.interval:
            self._spawn("timer", self._keep_time)
            if self._webhook:
                self._spawn("webhook", partial(self._webhook.deliver, self._stop))

    def stop(self) -> None:
        """Stop the timer and any running live check. A stuck scan is waited for only a few seconds."""
        self._stop.set()
        self._wake_webhook()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in list(self._threads.values()):
            thread.join(max(0, deadline - time.monotonic()))

    def pass_over(self, agent: Agent, now: float | None = None) -> None:
        """Record a pass over one agent, update its reading, and have the webhook send what changed."""
        try:
            diagnosis = self._service.record_pass(agent, now)
        except DoctorError:  # the metrics and the webhook must still work when the store cannot be written
            self._report_without_store(self._service.diagnose(agent, run_git=True))
            raise
        self._told_of_store = False
        self.readings[agent.id] = Reading.of(diagnosis, time.time() if now is None else now)
        self._wake_webhook()

    def check_live(self) -> None:
        self._service.record_live_pass(self._stop)
        self._wake_webhook()

    def _report_without_store(self, diagnosis: Diagnosis) -> None:
        self.readings[diagnosis.agent.id] = Reading.of(diagnosis, time.time())
        unavailable = [finding for finding in diagnosis.findings if finding.code == UNAVAILABLE.name]
        if self._webhook and unavailable and not self._told_of_store:
            self._told_of_store = True
            self._webhook.send_once(diagnosis.agent.id, Changes(unavailable, []))

    def _keep_time(self) -> None:
        while not self._stop.is_set():
            began = time.monotonic()
            _log_failure_of("pass", self._run_pass)
            self._stop.wait(min(threading.TIMEOUT_MAX, max(0, began + self.interval - time.monotonic())))

    def _run_pass(self) -> None:
        self._spawn("live checks", self.check_live)
        agents = self._service.agents()
        for gone in self.readings.keys() - {agent.id for agent in agents}:
            del self.readings[gone]
        running: list[threading.Thread] = []
        for agent in agents:
            if len(running) == _MOST_AT_ONCE:
                running.pop(0).join(_PATIENCE_SECONDS)
            if thread := self._spawn(f"agent {agent.id}", partial(self.pass_over, agent)):
                running.append(thread)
        for thread in running:
            thread.join(_PATIENCE_SECONDS)
        self.last_pass = time.time()
        self._service.record_returns()
        self._wake_webhook()
        self._service.prune()

    def _spawn(self, name: str, work: Callable[[], None]) -> threading.Thread | None:
        """Start the work on a thread, unless the previous pass's thread of this name is still running."""
        self._threads = {key: thread for key, thread in self._threads.items() if thread.is_alive()}
        if name in self._threads or self._stop.is_set():
            return None
        thread = threading.Thread(target=_log_failure_of, args=(name, work), name=name, daemon=True)
        thread.start()
        self._threads[name] = thread
        return thread

    def _wake_webhook(self) -> None:
        if self._webhook:
            self._webhook.waiting.set()


def _log_failure_of(name: str, work: Callable[[], None]) -> None:
    try:
        work()
    except Exception as error:
        # Only our own errors are quoted: another's message could hold memory text.
        log_event(
            "pass_failed",
            part=name,
            cause=str(error) if isinstance(error, DoctorError) else type(error).__name__,
        )
