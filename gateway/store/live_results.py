"""The results of the last run of the live checks."""

import sqlite3

from gateway.models.live import LiveStatus


def save(connection: sqlite3.Connection, status: LiveStatus) -> None:
    connection.execute("REPLACE INTO live VALUES (1, ?)", (status.model_dump_json(exclude_none=True),))


def last(connection: sqlite3.Connection) -> LiveStatus | None:
    row = connection.execute("SELECT results FROM live").fetchone()
    return LiveStatus.model_validate_json(row[0]) if row else None
