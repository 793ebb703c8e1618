"""Diagnostic sessions: a diagnosis with a type, an access level and consent, whose report is saved."""

import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import get_args

from gateway.installation import Installation
from gateway.models.pages import Window
from gateway.models.sessions import AdvisedFinding, SessionReport, Sessions, SessionType
from gateway.store import sessions
from gateway.store.database import Transaction
from memory_doctor import Agent, Diagnosis
from memory_doctor.catalog import code_named
from memory_doctor.errors import Denied, InvalidInput, NotFound, StateError
from memory_doctor.report.excerpts import with_text
from memory_doctor.terms import Access
from memory_doctor.text import iso_time, printable

TRUST_NEEDED = 0.85


def start_session(
    installation: Installation,
    agent: Agent,
    session_type: SessionType = "self_requested",
    access: Access = "structural",
    *,
    consent: bool = False,
) -> SessionReport:
    """Diagnose the agent and save the report. Above `structural` it holds text, and needs `consent`."""
    if session_type not in get_args(SessionType) or access not in get_args(Access):
        raise InvalidInput(
            f"The types are {get_args(SessionType)}, and the access levels {get_args(Access)}."
        )
    if access != "structural" and not consent:
        raise InvalidInput(f"A `{access}` session saves memory text. Add --consent to agree to that.")
    if session_type == "operator_initiated":
        _require_trust(installation, agent)
    with installation.database.writing() as connection:
        session_id = sessions.begin(connection, agent, session_type, access, consent, time.time())
    try:
        report = _report(session_id, installation.diagnose(agent, run_git=True), access, time.time())
        with installation.database.writing() as connection:
            sessions.complete(connection, report, time.time())
    except BaseException:
        with suppress(StateError), installation.database.writing() as connection:
            sessions.cancel(connection, session_id)
        raise
    return report


def save_session(
    connection: Transaction, diagnosis: Diagnosis, session_type: SessionType, now: float
) -> None:
    """Save a finished diagnosis as a session. It takes one transaction, so it is never left active."""
    session_id = sessions.begin(connection, diagnosis.agent, session_type, "structural", False, now)
    sessions.complete(connection, _report(session_id, diagnosis, "structural", now), now)


def list_sessions(
    installation: Installation, agents: Sequence[Agent] | None = None, window: Window | None = None
) -> Sessions:
    """List the sessions of these agents, by default of all."""
    if agents is None:
        agents = installation.agents()
    with installation.database.reading() as connection:
        return sessions.page_of(connection, agents, window or Window())


def get_report(
    installation: Installation, session_id: str, agents: Sequence[Agent] | None = None
) -> SessionReport:
    """Return a saved report, by its session's id, the start of that, or `latest`, among these agents."""
    keys = None if agents is None else {agent.key for agent in agents}
    start = "" if session_id == "latest" else printable(session_id) or "-"
    with installation.database.reading() as connection:
        matches = [
            found for found, key in sessions.reported(connection, start) if keys is None or key in keys
        ]
        if not matches:
            raise NotFound(
                f"There is no report for session '{printable(session_id[:80])}'.", reason="unknown_session"
            )
        if start and len(matches) > 1:
            raise InvalidInput(
                "Several sessions' ids start that way. Give more of it.", reason="ambiguous_session"
            )
        return sessions.report_of(connection, matches[0])


def _require_trust(installation: Installation, agent: Agent) -> None:
    recorded = installation.diagnose(agent).operator_trust
    trust = installation.settings_of(agent).operator_trust if recorded is None else recorded
    if trust < TRUST_NEEDED:
        source = "its `operator_trust` setting" if recorded is None else "its own memory"
        message = (
            f"An operator's session needs trust of {TRUST_NEEDED}. {agent.id} gives {trust:g}, by {source}."
        )
        raise Denied(message, reason="trust_too_low")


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
