"""Diagnostic sessions: a diagnosis with a type, an access level and consent, whose report is saved."""

import os
import sqlite3
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, get_args

from gateway.monitor.session_models import AdvisedFinding, Session, SessionReport, Sessions, SessionType
from gateway.service import Service
from gateway.store.pages import Window, rows_of
from memory_doctor import Agent, Diagnosis
from memory_doctor.catalog import code_named
from memory_doctor.errors import Denied, InvalidInput, NotFound, StateError
from memory_doctor.models.validation import Access, Summary
from memory_doctor.report.excerpts import with_text
from memory_doctor.text import iso_time, printable

TRUST_NEEDED = 0.85
_COLUMNS = "id, agent_key, type, access, consent, status, process, started_at, completed_at, counts"


def start_session(
    service: Service,
    agent: Agent,
    session_type: SessionType = "self_requested",
    access: Access = "structural",
    *,
    consent: bool = False,
) -> SessionReport:
    """Run a session to its end. Above `structural`, the report holds memory text and needs `consent`."""
    if session_type not in get_args(SessionType) or access not in get_args(Access):
        raise InvalidInput(
            f"The types are {get_args(SessionType)}, and the access levels {get_args(Access)}."
        )
    if access != "structural" and not consent:
        raise InvalidInput(f"A `{access}` session saves memory text. Add --consent to agree to that.")
    if session_type == "operator_initiated":
        _require_trust(service, agent)
    with service.database.writing() as connection:
        session_id = _begin(connection, agent, session_type, access, consent, time.time())
    try:
        report = _report(session_id, service.diagnose(agent, run_git=True), access, time.time())
        with service.database.writing() as connection:
            _complete(connection, report, time.time())
    except BaseException:
        with suppress(StateError), service.database.writing() as connection:
            connection.execute("UPDATE sessions SET status = 'cancelled' WHERE id = ?", (session_id,))
        raise
    return report


def save_session(
    connection: sqlite3.Connection, diagnosis: Diagnosis, session_type: SessionType, now: float
) -> None:
    """For the timer. In one transaction, so that no stop can leave the session active."""
    session_id = _begin(connection, diagnosis.agent, session_type, "structural", False, now)
    _complete(connection, _report(session_id, diagnosis, "structural", now), now)


def last_started(connection: sqlite3.Connection, agent: Agent, session_type: SessionType) -> float:
    query = "SELECT max(started_at) FROM sessions WHERE agent_key = ? AND type = ? AND status = 'completed'"
    return connection.execute(query, (agent.key, session_type)).fetchone()[0] or 0.0


def list_sessions(
    service: Service, agents: Sequence[Agent] | None = None, window: Window | None = None
) -> Sessions:
    """Newest first; by default of every agent."""
    ids = {agent.key: agent.id for agent in (service.agents() if agents is None else agents)}
    with service.database.reading() as connection:
        rows, cursor = rows_of(connection, _COLUMNS, "sessions", ids, window or Window())
    return Sessions(items=[_session(row, ids) for row in rows], next_cursor=cursor)


def get_report(service: Service, session_id: str, agents: Sequence[Agent] | None = None) -> SessionReport:
    """`session_id` may be `latest`, or the start of an id. With `agents`, only theirs are found."""
    keys = None if agents is None else {agent.key for agent in agents}
    start = "" if session_id == "latest" else printable(session_id) or "-"
    with service.database.reading() as connection:
        rows = connection.execute(
            """SELECT id, agent_key FROM sessions WHERE report NOT NULL AND substr(id, 1, ?) = ?
               ORDER BY seq DESC""",
            (len(start), start),
        )
        matches = [found for found, key in rows if keys is None or key in keys]
        if not matches:
            raise NotFound(
                f"There is no report for session '{printable(session_id[:80])}'.", reason="unknown_session"
            )
        if start and len(matches) > 1:
            raise InvalidInput(
                "Several sessions' ids start that way. Give more of it.", reason="ambiguous_session"
            )
        (stored,) = connection.execute("SELECT report FROM sessions WHERE id = ?", matches[:1]).fetchone()
    return SessionReport.model_validate_json(stored)


def _require_trust(service: Service, agent: Agent) -> None:
    recorded = service.diagnose(agent).exam.operator_trust
    trust = service.settings_of(agent).operator_trust if recorded is None else recorded
    if trust < TRUST_NEEDED:
        source = "its `operator_trust` setting" if recorded is None else "its own memory"
        message = (
            f"An operator's session needs trust of {TRUST_NEEDED}. {agent.id} gives {trust:g}, by {source}."
        )
        raise Denied(message, reason="trust_too_low")


def _begin(
    connection: sqlite3.Connection,
    agent: Agent,
    session_type: SessionType,
    access: Access,
    consent: bool,
    now: float,
) -> str:
    session_id = uuid.uuid4().hex
    connection.execute(
        """INSERT INTO sessions (id, agent_key, agent_id, type, access, consent, status, process, started_at)
           VALUES (?, ?, ?, ?, ?, ?, 'active', ?, ?)""",
        (session_id, agent.key, agent.id, session_type, access, consent, os.getpid(), now),
    )
    return session_id


def _complete(connection: sqlite3.Connection, report: SessionReport, now: float) -> None:
    connection.execute(
        "UPDATE sessions SET status = 'completed', completed_at = ?, counts = ?, report = ? WHERE id = ?",
        (now, report.counts.model_dump_json(), report.model_dump_json(exclude_none=True), report.session_id),
    )


def _report(session_id: str, diagnosis: Diagnosis, access: Access, now: float) -> SessionReport:
    validation = with_text(diagnosis, access)
    return SessionReport(
        id=uuid.uuid4().hex,
        session_id=session_id,
        agent_id=diagnosis.agent.id,
        access_level=access,
        created_at=iso_time(now),
        summary=validation.summary.in_words(),
        counts=validation.summary,
        findings=[
            AdvisedFinding(**dict(f), recommendation=code_named(f.code).advice) for f in validation.findings
        ],
        omitted=validation.omitted,
        checked=validation.checked,
    )


def _session(row: Any, ids: dict[str, str]) -> Session:
    session_id, key, session_type, access, consent, status, process, started_at, completed_at, counts = row
    return Session(
        id=session_id,
        agent_id=ids[key],
        session_type=session_type,
        access_level=access,
        status="cancelled" if status == "active" and not _is_running(process) else status,
        consent_given=bool(consent),
        started_at=iso_time(started_at),
        completed_at=iso_time(completed_at) if completed_at else None,
        counts=Summary.model_validate_json(counts) if counts else None,
    )


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
