"""What tells whether a recorded agent has gone, since when, and how to bring it back."""

import os
import sqlite3
from pathlib import Path
from typing import NamedTuple

from gateway.store.snapshots import Identity
from memory_doctor.core.agent import GoneAgent
from memory_doctor.core.baseline import FileVersion
from memory_doctor.core.redaction import shown
from memory_doctor.text import printable

# Agents of these kinds are never discovered.
_GIVEN_BY_PATH = ("folder", "tyran")


class Presence(NamedTuple):
    # The id under which discovery or the settings gave the agent. None if only a `--path` has.
    listed_as: str | None = None
    mount: str | None = None
    gone_since: float | None = None
    accepted: bool = False
    is_recorded: bool = False
    # See `Baseline.repository`.
    repository: str | None = None


class Recorded(NamedTuple):
    """A recorded agent as it would be if it had gone."""

    agent: GoneAgent
    was_listed: bool


def of(connection: sqlite3.Connection, key: str) -> Presence:
    query = "SELECT listed_as, mount, gone_since, accepted, repository FROM presence WHERE agent_key = ?"
    row = connection.execute(query, (key,)).fetchone()
    return (
        Presence(row[0], _decoded(row[1]), row[2], bool(row[3]), True, _decoded(row[4]))
        if row
        else Presence()
    )


def save(connection: sqlite3.Connection, key: str, presence: Presence) -> None:
    mount, repository = (path and os.fsencode(path) for path in (presence.mount, presence.repository))
    row = (key, presence.listed_as, mount, presence.gone_since, presence.accepted, repository)
    connection.execute("REPLACE INTO presence VALUES (?, ?, ?, ?, ?, ?)", row)


def recorded_keys(connection: sqlite3.Connection) -> frozenset[str]:
    return frozenset(key for (key,) in connection.execute("SELECT agent_key FROM agents"))


def keys_in_project(connection: sqlite3.Connection, kind: str, project: str) -> list[str]:
    query = "SELECT agent_key FROM agents WHERE kind = ? AND project = ?"
    return [key for (key,) in connection.execute(query, (kind, os.fsencode(project)))]


def keys_under(connection: sqlite3.Connection, kind: str, folder: str) -> list[str]:
    query = "SELECT agent_key FROM agents WHERE kind = ? AND instr(workspace, ?) = 1"
    return [key for (key,) in connection.execute(query, (kind, os.fsencode(f"{folder}/")))]


def as_gone(key: str, identity: Identity, presence: Presence) -> Recorded:
    """Make the agent from its records. Format 1 kept little more than the workspace."""
    kind, workspace = identity.kind or "folder", Path(identity.spelt_workspace or identity.workspace)
    agent_id = presence.listed_as or identity.id or printable(_likely_id(kind, workspace))
    agent = GoneAgent(
        agent_id,
        kind,
        workspace,
        Path(identity.state_folder) if identity.state_folder else None,
        Path(identity.project) if identity.project else None,
        partition=identity.partition or "",
        live=False,
        real_workspace=identity.workspace,
        name=identity.name or shown(agent_id),
        secondary=True,
        gone=True,
        stored_key=key,
        accepted=presence.accepted,
    )
    was_listed = bool(presence.listed_as) if presence.is_recorded else identity.kind not in _GIVEN_BY_PATH
    return Recorded(agent, was_listed)


def held_before(connection: sqlite3.Connection, key: str, note: FileVersion) -> bool:
    """Whether this agent had a version of the same name and text before that version was recorded."""
    row = connection.execute(
        "SELECT 1 FROM versions WHERE agent_key = ? AND name = ? AND seq < ? AND +sha256 = ?",
        (key, os.fsencode(note.name), note.version, note.sha256),
    ).fetchone()
    return row is not None


def _likely_id(kind: str, workspace: Path) -> str:
    """The id that discovery gives to a workspace in its host's usual place."""
    if kind == "openclaw":
        return "main" if workspace.name == "workspace" else workspace.name.removeprefix("workspace-")
    folder = workspace.parent if workspace.name in ("memory", "memories") else workspace
    return f"{kind}:{'default' if folder.name == '.hermes' else folder.name}"


def _decoded(cell: bytes | None) -> str | None:
    return None if cell is None else os.fsdecode(cell)
