"""Appends the versions of an agent's files, and keeps its carried losses. `baselines` reads them back."""

import os
import sqlite3
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from memory_doctor.core.baseline import FileVersion


class Version(NamedTuple):
    """A state of one file, or without a hash its removal. Lines are counted where both texts are known."""

    name: str
    role: str
    sha256: str | None
    size: int
    sketch: bytes
    over_limit: bool
    recorded_at: float
    lines_added: int | None = None
    lines_removed: int | None = None


class CarriedLoss(NamedTuple):
    seq: int
    kind: str
    since: float
    lines: bytes
    reported: bool


def append(connection: sqlite3.Connection, key: str, version: Version, now: float) -> int:
    """Make this the file's newest version, and return its number."""
    file = (key, os.fsencode(version.name))
    existed = connection.execute("DELETE FROM notes WHERE agent_key = ? AND name = ?", file).rowcount
    change = "removed" if version.sha256 is None else "edited" if existed else "added"
    if version.sha256:
        # Only the last text, and a removal after it, can still be unmarked. A slow clock ages neither.
        connection.execute(
            """UPDATE versions SET superseded_at = max(?, recorded_at) WHERE superseded_at IS NULL AND seq IN
               (SELECT seq FROM versions WHERE agent_key = ? AND name = ? ORDER BY seq DESC LIMIT 2)""",
            (now, *file),
        )
    cursor = connection.execute(
        f"INSERT INTO versions (agent_key, {', '.join(Version._fields)}, change) VALUES (?{', ?' * 10})",
        (*file, *version[1:], change),
    )
    seq = cursor.lastrowid or 0
    if version.sha256:
        connection.execute("INSERT INTO notes VALUES (?, ?, ?, NULL)", (*file, seq))
    return seq


def after(connection: sqlite3.Connection, key: str, seq: int) -> dict[int, Version]:
    """Return the agent's versions that are newer than `seq`, oldest first, by their numbers."""
    columns = ", ".join(Version._fields)
    rows = connection.execute(
        f"SELECT seq, {columns} FROM versions WHERE agent_key = ? AND seq > ? ORDER BY seq",
        (key, seq),
    )
    return {seq: Version(os.fsdecode(name), *rest) for seq, name, *rest in rows}


def newest_seq(connection: sqlite3.Connection, key: str) -> int:
    return connection.execute("SELECT max(seq) FROM versions WHERE agent_key = ?", (key,)).fetchone()[0] or 0


def relabel(connection: sqlite3.Connection, notes: Iterable[FileVersion]) -> None:
    """Update what can change about a version while its text does not."""
    connection.executemany(
        "UPDATE versions SET role = ?, over_limit = ? WHERE seq = ?",
        [(note.role, note.over_limit, note.version) for note in notes],
    )


def losses_of(connection: sqlite3.Connection, key: str) -> list[CarriedLoss]:
    columns = ", ".join(CarriedLoss._fields)
    rows = connection.execute(f"SELECT {columns} FROM losses WHERE agent_key = ? ORDER BY rowid", (key,))
    return [CarriedLoss(*row) for row in rows]


def replace_losses(connection: sqlite3.Connection, key: str, losses: Iterable[CarriedLoss]) -> None:
    """Carry these losses and no others. One whose version has been pruned meanwhile is left out."""
    connection.execute("DELETE FROM losses WHERE agent_key = ?", (key,))
    connection.executemany(
        "INSERT INTO losses SELECT agent_key, seq, ?, ?, ?, ? FROM versions WHERE seq = ? AND agent_key = ?",
        [(*loss[1:], loss.seq, key) for loss in losses],
    )


def without_copy(connection: sqlite3.Connection, key: str) -> dict[str, str]:
    """Return the hash of each existing file whose newest version has no copy, by its name."""
    rows = connection.execute(
        """SELECT notes.name, sha256 FROM notes CROSS JOIN versions USING (seq)
           WHERE notes.agent_key = ? AND NOT EXISTS (SELECT 1 FROM copies WHERE sha256 = versions.sha256)""",
        (key,),
    )
    return {os.fsdecode(name): sha256 for name, sha256 in rows}


def unprotected(connection: sqlite3.Connection, key: str) -> dict[str, str]:
    """Return why files that should have a copy have none, by their names."""
    query = "SELECT name, unprotected FROM notes WHERE agent_key = ? AND unprotected != ''"
    return {os.fsdecode(name): reason for name, reason in connection.execute(query, (key,))}


def mark_unprotected(connection: sqlite3.Connection, key: str, reasons: Mapping[str, str]) -> None:
    """Record why these files have no copy, and that the agent's other files need no such remark."""
    connection.execute(
        "UPDATE notes SET unprotected = NULL WHERE agent_key = ? AND unprotected != ''", (key,)
    )
    connection.executemany(
        "UPDATE notes SET unprotected = ? WHERE agent_key = ? AND name = ?",
        [(reason, key, os.fsencode(name)) for name, reason in reasons.items()],
    )
