"""Appends the versions of an agent's files, and reads them back as a diagnosis needs them."""

import os
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memory_doctor.core.baseline import FileVersion
from memory_doctor.files.access import access_from

# The fields of a `FileVersion`, from the table `versions` under the name `v`.
COLUMNS = "v.name, v.size, v.sha256, v.sketch, v.over_limit, v.recorded_at, v.seq, v.role, v.author, v.access"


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
    author: str | None = None
    conversation: str | None = None
    accident: str | None = None
    access: str | None = None


_INSERT = f"""INSERT INTO versions (agent_key, {", ".join(Version._fields)}, change) VALUES (?{", ?" * 13},
    CASE WHEN ? IS NULL THEN 'removed'
    WHEN EXISTS (SELECT 1 FROM notes WHERE agent_key = ? AND name = ?) THEN 'edited' ELSE 'added' END)"""


def of_row(row: Sequence[Any]) -> FileVersion:
    """Make the record from a row of `COLUMNS`."""
    name, size, sha256, sketch, over_limit, recorded_at, seq, role, by, access = row
    # A named tuple's own constructor takes twice as long, and every diagnosis makes one for each note.
    return tuple.__new__(
        FileVersion,
        (
            os.fsdecode(name),
            size,
            sha256 or "",
            sketch,
            bool(over_limit),
            recorded_at,
            seq,
            role,
            by,
            access_from(access),
        ),
    )


def of_file(connection: sqlite3.Connection, key: str, name: str) -> list[FileVersion]:
    query = f"SELECT {COLUMNS} FROM versions v WHERE agent_key = ? AND name = ? ORDER BY seq"
    return list(map(of_row, connection.execute(query, (key, os.fsencode(name)))))


def present(connection: sqlite3.Connection, key: str) -> dict[str, FileVersion]:
    """The newest version of each file that existed at the last snapshot."""
    query = f"SELECT {COLUMNS} FROM notes CROSS JOIN versions v USING (seq) WHERE notes.agent_key = ?"
    return {note.name: note for note in map(of_row, connection.execute(query, (key,)))}


def instruction_files(connection: sqlite3.Connection, key: str | None = None) -> list[tuple[str, str, str]]:
    """For each instruction file that has a version, its agent's key and workspace, and its name."""
    rows = connection.execute(
        f"""SELECT DISTINCT agent_key, coalesce(spelt_workspace, workspace), versions.name
            FROM versions INDEXED BY instruction_files JOIN agents USING (agent_key)
            WHERE role = 'instructions' {"AND agent_key = :key" if key else ""}""",
        {"key": key},
    )
    return [(own, os.fsdecode(workspace), os.fsdecode(name)) for own, workspace, name in rows]


def files_within_workspaces(connection: sqlite3.Connection, real: str) -> list[tuple[str, str, str | None]]:
    """For each agent whose workspace holds this real path: its key, its name for it, and any role."""
    folders = [os.fsencode(each) for each in Path(real).parents]
    query = f"SELECT agent_key, workspace FROM agents WHERE workspace IN ({', '.join('?' * len(folders))})"
    found = []
    for key, workspace in connection.execute(query, folders).fetchall():
        name = os.path.relpath(real, os.fsdecode(workspace))
        role = connection.execute(
            "SELECT role FROM versions WHERE agent_key = ? AND name = ? ORDER BY seq DESC",
            (key, os.fsencode(name)),
        ).fetchone()
        found.append((key, name, role and role[0]))
    return found


def append(connection: sqlite3.Connection, key: str, new: Sequence[Version], now: float) -> list[int]:
    """Make these the newest versions of their files, which must all differ, and return their numbers."""
    (last,) = connection.execute("SELECT coalesce(max(seq), 0) FROM versions").fetchone()
    rows = ((key, name := os.fsencode(each.name), *each[1:], each.sha256, key, name) for each in new)
    connection.executemany(_INSERT, rows)
    # Only the last text, and a removal after it, can still be unmarked. A slow clock ages neither.
    connection.execute(
        """UPDATE versions SET superseded_at = max(:now, recorded_at) WHERE superseded_at IS NULL AND seq IN
           (SELECT old.seq FROM versions new CROSS JOIN versions old
            WHERE new.seq > :last AND new.sha256 NOT NULL
            AND old.seq IN (SELECT seq FROM versions WHERE agent_key = new.agent_key AND name = new.name
                AND seq < new.seq ORDER BY seq DESC LIMIT 2))""",
        {"now": now, "last": last},
    )
    connection.execute(
        """DELETE FROM notes WHERE agent_key = ?
           AND name IN (SELECT name FROM versions NOT INDEXED WHERE seq > ? AND sha256 IS NULL)""",
        (key, last),
    )
    connection.execute(
        """REPLACE INTO notes (agent_key, name, seq) SELECT agent_key, name, seq FROM versions NOT INDEXED
           WHERE seq > ? AND sha256 NOT NULL""",
        (last,),
    )
    return [
        seq for (seq,) in connection.execute("SELECT seq FROM versions WHERE seq > ? ORDER BY seq", (last,))
    ]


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


def oldest_seq(connection: sqlite3.Connection, key: str) -> int:
    return connection.execute("SELECT min(seq) FROM versions WHERE agent_key = ?", (key,)).fetchone()[0] or 0


def relabel(connection: sqlite3.Connection, notes: Iterable[FileVersion]) -> None:
    """Update what can change about a version while its text does not."""
    connection.executemany(
        "UPDATE versions SET role = ?, over_limit = ?, access = ? WHERE seq = ?",
        [(note.role, note.over_limit, note.access and note.access.text, note.version) for note in notes],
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
