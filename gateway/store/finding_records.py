"""Reads the recorded findings back as payloads, for a person or for an announcement."""

import sqlite3
from collections.abc import Collection
from typing import Any

from gateway.models.announcements import Changes
from gateway.models.findings import FindingRecord
from gateway.store.finding_log import ACCEPTED
from memory_doctor import Finding
from memory_doctor.text import iso_time

_DISMISSED = "id IN (SELECT id FROM verdicts WHERE verdict = 'dismissed')"
_RECORDS = """SELECT finding, agent_id, first_seen, resolved_at, verdict, note FROM findings
    LEFT JOIN verdicts USING (id)"""


def announce(connection: sqlite3.Connection, agent_key: str) -> Changes:
    """Return the changes not yet announced, and mark them as announced. Dismissed findings are left out.

    A finding appears when it is first an error or a warning. It clears when it is resolved, and not when
    it merely becomes info.
    """
    appeared = f"resolved_at IS NULL AND NOT announced AND severity != 'info' AND NOT {_DISMISSED}"
    changed = f"agent_key = ? AND (({appeared}) OR (resolved_at IS NOT NULL AND announced))"
    rows = connection.execute(
        f"""SELECT finding, resolved_at FROM findings WHERE {changed} AND NOT {_DISMISSED}
            ORDER BY severity, id""",
        (agent_key,),
    ).fetchall()
    connection.execute(f"UPDATE findings SET announced = NOT announced WHERE {changed}", (agent_key,))
    findings = [(Finding.model_validate_json(stored), resolved_at) for stored, resolved_at in rows]
    return Changes(
        [f for f, resolved in findings if resolved is None], [f for f, resolved in findings if resolved]
    )


def record(connection: sqlite3.Connection, finding_id: str) -> FindingRecord | None:
    row = connection.execute(f"{_RECORDS} WHERE id = ?", (finding_id,)).fetchone()
    return _finding_record(*row) if row else None


def open_records(connection: sqlite3.Connection, agent_keys: Collection[str]) -> list[FindingRecord]:
    query = f"{_RECORDS} WHERE agent_key = ? AND resolved_at IS NULL"
    return [_finding_record(*row) for key in agent_keys for row in connection.execute(query, (key,))]


def open_in_steps(connection: sqlite3.Connection, agent_key: str, steps: Collection[str]) -> list[Finding]:
    """List the agent's open findings that these steps reported, with today's verdicts applied."""
    rows = connection.execute(
        f"""SELECT step, finding, {_DISMISSED} FROM findings WHERE agent_key = ? AND resolved_at IS NULL
            ORDER BY id""",
        (agent_key,),
    )
    return [
        Finding.model_validate_json(stored).model_copy(update={"dismissed": bool(dismissed) or None})
        for step, stored, dismissed in rows
        if step in steps
    ]


def _finding_record(
    stored: str,
    agent_id: str | None,
    first_seen: float,
    resolved_at: float | None,
    verdict: Any,
    note: str | None,
) -> FindingRecord:
    return FindingRecord(
        finding=Finding.model_validate_json(stored),
        agent_id=agent_id,
        first_seen=iso_time(first_seen),
        resolved_at=iso_time(resolved_at) if resolved_at else None,
        verdict="dismissed" if verdict == ACCEPTED else verdict,
        note=note or None,
    )


def came_and_went(connection: sqlite3.Connection, agent_key: str, now: float) -> list[Finding]:
    """The errors and warnings that were both found and resolved since the agent's last pass, as by hooks."""
    rows = connection.execute(
        """SELECT finding FROM findings LEFT JOIN verdicts USING (id) WHERE agent_key = :key
           AND resolved_at IS NOT NULL AND NOT announced AND severity != 'info'
           AND coalesce(verdict, '') NOT IN ('dismissed', :accepted) AND first_seen <= :now
           AND first_seen > (SELECT max(at) FROM passes WHERE agent_key = :key) ORDER BY severity, id""",
        {"key": agent_key, "accepted": ACCEPTED, "now": now},
    )
    return [Finding.model_validate_json(stored) for (stored,) in rows]


def needing_no_announcement(connection: sqlite3.Connection, agent_key: str) -> frozenset[str]:
    """The ids of the agent's findings that have been announced as open, or are dismissed."""
    query = f"SELECT id FROM findings WHERE agent_key = ? AND (announced OR {_DISMISSED})"
    return frozenset(row[0] for row in connection.execute(query, (agent_key,)))
