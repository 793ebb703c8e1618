"""Records the timer's passes, queues the webhook's messages about them, and lists them as history."""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

from gateway.history import missing_agents
from gateway.history.snapshots import take_snapshot
from gateway.installation import Installation
from gateway.logs import log_event
from gateway.models.announcements import Changes, webhook_body
from gateway.models.findings import LiveStatus
from gateway.models.history import History, Pass, Snapshot
from gateway.models.pages import Window
from gateway.monitoring import live_checks as live
from gateway.monitoring.live_process import Stopped
from gateway.monitoring.sessions import save_session
from gateway.store import finding_log, finding_records, outbox, passes, sessions
from gateway.store.database import Transaction
from gateway.store.pruning import DAY_SECONDS
from memory_doctor import Agent, Diagnosis, Finding
from memory_doctor.changes.findings import LOSS_CODES
from memory_doctor.errors import StateError

_LOSSES = {code.name for code in LOSS_CODES.values()}


def record_pass(
    installation: Installation, agent: Agent, now: float | None, told: Mapping[str, Finding]
) -> Diagnosis:
    diagnosis, taken = take_snapshot(installation, agent, now)
    if (baseline := diagnosis.options.baseline) and baseline.unavailable:  # so the snapshot was skipped
        raise StateError(f"The history store {baseline.unavailable}.")
    _log_copying(taken)
    now = time.time() if now is None else now
    with installation.database.writing() as connection:
        seen = finding_log.Observation.of(diagnosis)
        finding_log.record(connection, seen, now)
        transient = [
            each for each in finding_records.came_and_went(connection, agent.key, now) if each.id not in told
        ]
        changes = finding_records.announce(connection, agent.key)
        untold = _untold(changes, told, seen.present)
        _queue(
            installation, connection, agent.id, Changes([*untold.appeared, *transient], untold.cleared), now
        )
        _queue(installation, connection, agent.id, Changes([], transient), now)
        passes.add(connection, diagnosis, changes, now)
        _save_due_sessions(connection, diagnosis, changes, now)
    return diagnosis


def record_returns(installation: Installation) -> None:
    if ended := missing_agents.ended(installation):
        with installation.database.writing() as connection:
            finding_log.resolve(connection, [each.id for each in ended], time.time())
            for each in ended:
                changes = finding_records.announce(connection, each.agent_key)
                _queue(installation, connection, each.agent_id, changes, time.time())


def record_live_pass(
    installation: Installation,
    stop: threading.Event,
    told: Mapping[str, Finding],
    observe: Callable[[LiveStatus], None] | None,
) -> None:
    with suppress(Stopped):
        status = live.run_live_checks(installation, stop)
        if observe:
            observe(status)
        with installation.database.writing() as connection:
            live.save_results(connection, status, time.time())
            changes = finding_records.announce(connection, finding_log.NO_AGENT)
            untold = _untold(changes, told, {finding.id for finding in status.findings})
            _queue(installation, connection, None, untold, time.time())


def announced_ids(installation: Installation, agent: Agent | None) -> frozenset[str]:
    try:
        with installation.database.reading() as connection:
            return finding_records.needing_no_announcement(
                connection, agent.key if agent else finding_log.NO_AGENT
            )
    except StateError:
        return frozenset()


def history(installation: Installation, agents: Sequence[Agent], window: Window | None) -> History:
    with installation.database.reading() as connection:
        return passes.history_of(connection, agents, window or Window())


def recent(installation: Installation, agents: Sequence[Agent], count: int) -> dict[str, list[Pass]]:
    with installation.database.reading() as connection:
        return {agent.key: passes.recent(connection, agent, count) for agent in agents}


def _untold(changes: Changes, told: Mapping[str, Finding], present: Collection[str]) -> Changes:
    """Adjust the recorded changes for the findings that the receiver was told of without the store."""
    ended = {each.id: each for each in told.values() if each.id not in present}
    cleared = ended | {each.id: each for each in changes.cleared}
    return Changes([each for each in changes.appeared if each.id not in told], list(cleared.values()))


def _queue(
    installation: Installation, connection: Transaction, agent_id: str | None, changes: Changes, now: float
) -> None:
    if installation.settings.monitor.webhook_url and (changes.appeared or changes.cleared):
        outbox.add(connection, webhook_body(agent_id, changes, now))


def _log_copying(taken: Snapshot) -> None:
    if taken.first_copies_in:
        log_event("keeping_copies", folder=taken.first_copies_in, turn_off="[monitor] keep_copies = false")
    if taken.not_copied:
        log_event("not_copied", agent=taken.agent_id, files=taken.not_copied, causes=taken.not_copied_because)


def _save_due_sessions(connection: Transaction, diagnosis: Diagnosis, changes: Changes, now: float) -> None:
    """Save one routine session a day, and another whenever an error or a loss appears."""
    # Either way, or a pass with the clock a month fast would put the next one off for a month.
    if abs(now - sessions.last_started(connection, diagnosis.agent, "routine")) >= DAY_SECONDS:
        save_session(connection, diagnosis, "routine", now)
    if any(f.severity == "error" or f.code in _LOSSES for f in changes.appeared):
        save_session(connection, diagnosis, "anomaly_triggered", now)
