"""The webhook's messages that are still to be sent."""

import sqlite3
from typing import NamedTuple


class Message(NamedTuple):
    seq: int
    body: bytes
    attempts: int


def add(connection: sqlite3.Connection, body: bytes) -> None:
    connection.execute("INSERT INTO outbox (body) VALUES (?)", (body,))


def oldest(connection: sqlite3.Connection) -> Message | None:
    row = connection.execute("SELECT seq, body, attempts FROM outbox ORDER BY seq LIMIT 1").fetchone()
    return Message(*row) if row else None


def count_attempt(connection: sqlite3.Connection, seq: int) -> None:
    connection.execute("UPDATE outbox SET attempts = attempts + 1 WHERE seq = ?", (seq,))


def remove(connection: sqlite3.Connection, seq: int) -> None:
    connection.execute("DELETE FROM outbox WHERE seq = ?", (seq,))
