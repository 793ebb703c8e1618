"""Counts and sizes per pass, for trends, and the results of the last run of the live checks."""

import sqlite3
from collections.abc import Sequence

from gateway.models.announcements import Changes
from gateway.models.findings import LiveStatus
from gateway.models.history import History, Pass
from gateway.models.pages import Window
from gateway.store.pages import rows_of
from memory_doctor import Agent, Diagnosis
from memory_doctor.text import iso_time

_MOST_IDS = 50


def add(connection: sqlite3.Connection, diagnosis: Diagnosis, changes: Changes, now: float) -> None:
    totals, records = diagnosis.inventory.notes, diagnosis.inventory.records
    entry = Pass(
        agent_id=diagnosis.agent.id,
        at=iso_time(now),
        summary=diagnosis.summary,
        notes=totals.count if totals else None,
        bytes=totals.bytes if totals else None,
        records=sum(records.values()) if records else None,
        appeared=[finding.id for finding in changes.appeared[:_MOST_IDS]] or None,
        cleared=[finding.id for finding in changes.cleared[:_MOST_IDS]] or None,
    )
    connection.execute(
        "INSERT INTO passes (agent_key, at, entry) VALUES (?, ?, ?)",
        (diagnosis.agent.key, now, entry.model_dump_json(exclude_none=True)),
    )


def history_of(connection: sqlite3.Connection, agents: Sequence[Agent], window: Window) -> History:
    ids = {agent.key: agent.id for agent in agents}
    rows, cursor = rows_of(connection, "agent_key, entry", "passes", ids, window)
    items = [Pass.model_validate_json(entry).model_copy(update={"agent_id": ids[key]}) for key, entry in rows]
    return History(items=items, next_cursor=cursor)


def recent(connection: sqlite3.Connection, agent: Agent, count: int) -> list[Pass]:
    rows = connection.execute(
        "SELECT entry FROM passes WHERE agent_key = ? ORDER BY seq DESC LIMIT ?", (agent.key, count)
    )
    return [Pass.model_validate_json(entry) for (entry,) in rows]


def save_live(connection: sqlite3.Connection, status: LiveStatus) -> None:
    connection.execute("REPLACE INTO live VALUES (1, ?)", (status.model_dump_json(exclude_none=True),))


def last_live(connection: sqlite3.Connection) -> LiveStatus | None:
    row = connection.execute("SELECT results FROM live").fetchone()
    return LiveStatus.model_validate_json(row[0]) if row else None
