"""The timer. Every agent, and the live checks, get a thread of their own, so that none holds up another."""

import threading
import time
from collections.abc import Callable
from functools import partial

from gateway.logs import cause_to_log, logging_failure
from gateway.models.findings import LiveStatus
from gateway.server.outage import Outage
from gateway.server.webhook import Backlog, Receiver, Webhook
from gateway.service import Service
from memory_doctor import Agent, Diagnosis, DoctorError
from memory_doctor.errors import Busy, StateError

_MOST_AT_ONCE = 4
# After waiting this long for a slow agent, the pass starts the next one without stopping the slow one.
_SLOW_SECONDS = 1.0
# A pass over one agent that has taken this long counts as one that cannot record.
_HUNG_SECONDS = 600.0
_STOP_SECONDS = 6.0
# Time to cross off a message that has just arrived. One that is still under way is sent again later.
_WEBHOOK_STOP_SECONDS = 0.5


class Monitor:
    def __init__(self, service: Service) -> None:
        self._service = service
        settings = service.settings.monitor
        self.interval = settings.interval_seconds
        # The agents that the latest pass found.
        self.agents: list[Agent] = []
        self.last_pass: float | None = None
        self.webhook = (
            Webhook(Receiver(settings), Backlog(service.database)) if settings.webhook_url else None
        )
        self.outage = Outage(self.webhook.hold if self.webhook else lambda body: None)
        self._stop = threading.Event()
        self._spawning = threading.Lock()
        self._threads: dict[str, threading.Thread] = {}
        # By agent id: when each running pass began, on the monotonic clock, and whose last one met a lock.
        self._running_since: dict[str, float] = {}
        self._locked_out: set[str] = set()

    def start(self) -> None:
        if self.interval:
            self._spawn("timer", self._run_periodically)
            if self.webhook:
                self._spawn("webhook", partial(self.webhook.deliver, self._stop))

    def stop(self) -> None:
        """Stop the timer and any running live check. A stuck scan is waited for only a few seconds."""
        self._stop.set()
        self._wake_webhook()
        deadline = time.monotonic() + _STOP_SECONDS
        for name, thread in list(self._threads.items()):
            thread.join(_WEBHOOK_STOP_SECONDS if name == "webhook" else max(0, deadline - time.monotonic()))

    def record_pass(self, agent: Agent, now: float | None = None) -> None:
        """Record a pass over one agent, and have the webhook send what changed."""
        self._running_since[agent.id] = time.monotonic()
        try:
            self._require_backlog_saved(agent.id)
            diagnosis = self._service.record_pass(agent, now, told=self.outage.told(agent.id))
        except Exception as error:
            if isinstance(error, Busy) and agent.id not in self._locked_out:
                self._locked_out.add(agent.id)  # a hook or a command is recording in this pass's place
            else:
                self._report_without_store(agent, cause_to_log(error))
            raise
        finally:
            self._running_since.pop(agent.id, None)
        self._locked_out.discard(agent.id)
        serious = (each.id for each in diagnosis.identified if each.problem.code.severity != "info")
        self.outage.note_recorded(agent.id, serious)
        self._wake_webhook()

    def check_live(self) -> None:
        results: list[LiveStatus] = []

        def before_recording(status: LiveStatus) -> None:
            results.append(status)
            self._require_backlog_saved(None)

        try:
            self._service.record_live_pass(self._stop, told=self.outage.told(None), observe=before_recording)
        except DoctorError:
            for status in results:
                self.outage.announce_new(None, status.findings, partial(self._service.announced_ids, None))
            raise
        self.outage.note_recorded(None, (each.id for status in results for each in status.findings))
        self._wake_webhook()

    def _require_backlog_saved(self, agent_id: str | None) -> None:
        """Refuse to record while a finding's clearing could reach the outbox ahead of its appearance."""
        if self.webhook and self.outage.told(agent_id) and not self.webhook.backlog.save():
            raise StateError("The history store cannot take the messages that wait in memory.")

    def _report_without_store(self, agent: Agent, cause: str) -> None:
        """Keep the metrics and the webhook going for an agent whose pass could not be recorded."""
        diagnosis: Diagnosis | None = None
        try:
            diagnosis = self._service.diagnose(agent, run_git=True)
        finally:
            self.outage.note_unrecorded(agent, cause, diagnosis)
        self.outage.announce_new(agent.id, diagnosis.findings, partial(self._service.announced_ids, agent))

    def _report_if_hung(self, agent: Agent) -> None:
        now = time.monotonic()
        if now - self._running_since.get(agent.id, now) > _HUNG_SECONDS:
            cause = f"A pass over this agent has not ended in {_HUNG_SECONDS / 60:g} minutes."
            self.outage.note_unrecorded(agent, f"{cause} Its disk may be stuck.", None)

    def _run_periodically(self) -> None:
        while not self._stop.is_set():
            began = time.monotonic()
            with logging_failure("pass_failed", "pass"):
                self._run_pass()
            self._stop.wait(min(threading.TIMEOUT_MAX, max(0, began + self.interval - time.monotonic())))

    def _run_pass(self) -> None:
        self._save_backlog()  # first, so that what was held in memory stays ahead of this pass's messages
        self._spawn("live checks", self.check_live)
        agents = self.agents = self._service.agents()
        running: list[threading.Thread] = []
        for agent in agents:
            if len(running) == _MOST_AT_ONCE:
                running.pop(0).join(_SLOW_SECONDS)
            if thread := self._spawn(f"agent {agent.id}", partial(self.record_pass, agent)):
                running.append(thread)
            else:
                self._report_if_hung(agent)
        for thread in running:
            thread.join(_SLOW_SECONDS)
        self.finish_pass(agents)

    def finish_pass(self, agents: list[Agent]) -> None:
        """Tidy the store. The pass counts only if that, too, could be written."""
        self._service.record_returns()
        self._wake_webhook()
        self._service.prune()
        if self.outage.end_if_over([agent.id for agent in agents]):
            self.last_pass = time.time()
        self._save_backlog()

    def _spawn(self, name: str, work: Callable[[], None]) -> threading.Thread | None:
        """Start the work on a thread, unless the previous pass's thread of this name is still running."""
        with self._spawning:  # the timer's first pass begins while `start` is still spawning
            self._threads = {key: thread for key, thread in self._threads.items() if thread.is_alive()}
            if name in self._threads or self._stop.is_set():
                return None
            thread = threading.Thread(
                target=logging_failure("pass_failed", name)(work), name=name, daemon=True
            )
            thread.start()
            self._threads[name] = thread
            return thread

    def _save_backlog(self) -> None:
        if self.webhook:
            self.webhook.backlog.save()

    def _wake_webhook(self) -> None:
        if self.webhook:
            self.webhook.waiting.set()
