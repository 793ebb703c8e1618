"""The record of each agent that a snapshot has seen. It stays when the agent has gone."""

import os
import secrets
import sqlite3
from typing import NamedTuple

from memory_doctor import Agent


class Identity(NamedTuple):
    """What names an agent and finds its files. Of one that only format 1 has seen, most is unknown."""

    id: str | None
    kind: str | None
    workspace: str
    name: str | None
    partition: str | None
    spelt_workspace: str | None
    project: str | None
    state_folder: str | None

    @classmethod
    def of(cls, agent: Agent) -> "Identity":
        paths = (str(path) if path else None for path in (agent.workspace, agent.project, agent.state_folder))
        return cls(agent.id, agent.kind, agent.real_workspace, agent.name, agent.partition, *paths)


_COLUMNS = ", ".join(Identity._fields)


def mark_seen(connection: sqlite3.Connection, key: str, identity: Identity, now: float) -> None:
    """Record the agent, or bring its record up to date."""
    encoded = (None if text is None else os.fsencode(text) for text in identity[2:])
    updates = ", ".join(f"{column} = excluded.{column}" for column in ("seen_at", *Identity._fields))
    connection.execute(
        f"""INSERT INTO agents (agent_key, revision, seen_at, {_COLUMNS}) VALUES (?{", ?" * 10})
            ON CONFLICT (agent_key) DO UPDATE SET {updates}""",
        (key, secrets.token_hex(8), now, identity.id, identity.kind, *encoded),
    )


def identity_of(connection: sqlite3.Connection, key: str) -> Identity | None:
    row = connection.execute(f"SELECT {_COLUMNS} FROM agents WHERE agent_key = ?", (key,)).fetchone()
    return Identity._make(None if cell is None else os.fsdecode(cell) for cell in row) if row else None


def revise(connection: sqlite3.Connection, key: str) -> None:
    """Give the snapshot a new revision, so that every process that has it cached reads it again."""
    connection.execute("UPDATE agents SET revision = ? WHERE agent_key = ?", (secrets.token_hex(8), key))


def revise_all(connection: sqlite3.Connection) -> None:
    connection.execute("UPDATE agents SET revision = ?", (secrets.token_hex(8),))
