"""Writes an agent's snapshot: its notes and its losses. `baselines` reads them back."""

import os
import secrets
import sqlite3
from collections.abc import Iterable

from gateway.store.baselines import NOTE_COLUMNS
from memory_doctor import Agent
from memory_doctor.core.baseline import EarlierNote, Loss


def mark_seen(connection: sqlite3.Connection, agent: Agent, now: float) -> None:
    """Record that the agent still exists, so that its snapshot is not pruned."""
    connection.execute("UPDATE agents SET seen_at = ? WHERE agent_key = ?", (now, agent.key))


def revise(connection: sqlite3.Connection, agent: Agent, now: float) -> None:
    """Give the snapshot a new revision, so that every process that has it cached reads it again."""
    row = (agent.key, os.fsencode(agent.real_workspace), secrets.token_hex(8), now)
    connection.execute("REPLACE INTO agents VALUES (?, ?, ?, ?)", row)


def update_notes(
    connection: sqlite3.Connection, agent: Agent, changed: Iterable[EarlierNote], gone: Iterable[str]
) -> None:
    connection.executemany(
        "DELETE FROM notes WHERE agent_key = ? AND name = ?",
        [(agent.key, os.fsencode(name)) for name in gone],
    )
    connection.executemany(
        f"REPLACE INTO notes (agent_key, {NOTE_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(agent.key, os.fsencode(note.name), *note[1:]) for note in changed],
    )


def replace_losses(connection: sqlite3.Connection, agent: Agent, losses: Iterable[Loss], now: float) -> None:
    connection.execute("DELETE FROM losses WHERE agent_key = ?", (agent.key,))
    connection.executemany(
        f"INSERT INTO losses (agent_key, {NOTE_COLUMNS}, kind, since) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(agent.key, os.fsencode(note.name), *note[1:], kind, since or now) for note, kind, since in losses],
    )
