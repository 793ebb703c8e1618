"""Tracks findings in memory while passes cannot record, so that the webhook is not silenced."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping

from gateway.logs import log_event
from gateway.models.announcements import Changes, webhook_body
from memory_doctor import Agent, Diagnosis, Finding
from memory_doctor.changes.findings import UNAVAILABLE
from memory_doctor.commands import PROGRAM


class Outage:
    """Announces once that passes cannot record, then each new finding, and at last the recovery.

    Findings are kept by agent id, which is None for the live checks. All of it is in memory only.
    """

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send
        self._lock = threading.Lock()
        # The agents whose latest pass could not record.
        self.agent_ids: set[str] = set()
        self._alert: tuple[str, Finding] | None = None
        # The errors and warnings of the last recorded pass, and those announced from here since.
        self._known: dict[str | None, frozenset[str]] = {}
        self._told: dict[str | None, dict[str, Finding]] = {}

    def told(self, agent_id: str | None) -> Mapping[str, Finding]:
        """The findings that were announced without the store, by id."""
        return self._told.get(agent_id, {})

    def note_recorded(self, agent_id: str | None, serious_ids: Iterable[str]) -> None:
        self._known[agent_id] = frozenset(serious_ids)
        self._told.pop(agent_id, None)
        self.agent_ids.discard(agent_id)

    def note_unrecorded(self, agent: Agent, cause: str, diagnosis: Diagnosis | None) -> None:
        found = (each for each in diagnosis.findings if each.code == UNAVAILABLE.name) if diagnosis else ()
        with self._lock:
            self.agent_ids.add(agent.id)
            if self._alert is None:
                self._alert = agent.id, next(iter(found), None) or _cannot_record(cause)
                self._announce(agent.id, Changes([self._alert[1]], []))

    def announce_new(
        self, agent_id: str | None, findings: Iterable[Finding], on_record: Callable[[], Collection[str]]
    ) -> None:
        """Announce the errors and warnings that are new. `on_record` is asked if no pass has recorded yet."""
        known = self._known[agent_id] if agent_id in self._known else on_record()
        told = self._told.setdefault(agent_id, {})
        serious = (f for f in findings if f.severity != "info" and not f.dismissed)
        if new := [
            f for f in serious if f.id not in known and f.id not in told and f.code != UNAVAILABLE.name
        ]:
            told.update({finding.id: finding for finding in new})
            self._announce(agent_id, Changes(new, []))

    def end_if_over(self, agent_ids: Collection[str]) -> bool:
        """Announce the recovery if all of these agents record, and return whether they do."""
        with self._lock:
            for gone in {*self._known, *self.agent_ids} - {None, *agent_ids}:
                self._known.pop(gone, None)
                self._told.pop(gone, None)
                self.agent_ids.discard(gone)
            if self._alert and not self.agent_ids:
                log_event("recording_again")
                self._announce(self._alert[0], Changes([], [self._alert[1]]))
                self._alert = None
            return not self.agent_ids

    def _announce(self, agent_id: str | None, changes: Changes) -> None:
        self._send(webhook_body(agent_id, changes, time.time()))


def _cannot_record(cause: str) -> Finding:
    return Finding(
        id=f"{UNAVAILABLE.name}/recording",
        severity=UNAVAILABLE.severity,
        code=UNAVAILABLE.name,
        area=UNAVAILABLE.area,
        message=f"Passes cannot record, so no new version of a note is kept. {cause}",
        fix=f"{PROGRAM} snapshot",
    )
