"""Finds the versions of a file, a folder or an agent, and erases them or the excerpts of them."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gateway.store import losses
from memory_doctor.files.fence import lies_in
from memory_doctor.text import printable

# The tables that hold an agent's past under its key. `returns` follows `losses`.
HISTORY_TABLES = ("versions", "notes", "losses", "reviewed", "passes", "sessions")


class File(NamedTuple):
    """A file as one agent names it. Copies from format 1 whose agent had no record have "" and a path."""

    agent_key: str
    name: bytes


def files_at(connection: sqlite3.Connection, paths: set[str]) -> set[File]:
    """Find the file with these spellings under every agent, and under its former names.

    A former name is one that has gone, with no loss on record, and whose last text this file began with.
    """
    names = {
        File(key, os.fsencode(os.path.relpath(path, folder) if key else path))
        for key, folders in workspaces(connection).items()
        for folder in folders
        for path in paths
    }
    return with_former_names(connection, names)


def with_former_names(connection: sqlite3.Connection, names: set[File]) -> set[File]:
    """Those of these files that have a version, and their former names."""
    found: set[File] = set()
    while names := {file for file in names - found if hashes_of(connection, [file])}:
        found |= names
        names = {former for file in names for former in _former_names(connection, file)}
    return found


def workspaces(connection: sqlite3.Connection) -> dict[str, set[str]]:
    """The spellings of each recorded agent's workspace, by the agent's key."""
    rows = connection.execute("SELECT agent_key, workspace, spelt_workspace FROM agents")
    return {"": {"/"}} | {key: {os.fsdecode(each) for each in spellings if each} for key, *spellings in rows}


def recorded_files(connection: sqlite3.Connection) -> Iterator[tuple[File, str]]:
    """Yield every file that has a version, once with each spelling of its path."""
    folders = workspaces(connection)
    for key, name in connection.execute("SELECT DISTINCT agent_key, name FROM versions").fetchall():
        for folder in folders.get(key, ()):
            yield File(key, name), os.path.normpath(os.path.join(folder, os.fsdecode(name)))


def _former_names(connection: sqlite3.Connection, file: File) -> list[File]:
    """List the removed names whose last text this file began with."""
    rows = connection.execute(
        """SELECT old.name FROM versions new
           CROSS JOIN versions old INDEXED BY versions_by_hash USING (sha256)
           WHERE new.agent_key = :key AND new.name = :name AND new.change = 'added' AND new.size > 0
           AND old.agent_key = :key AND old.superseded_at IS NULL
           AND EXISTS (SELECT 1 FROM versions WHERE agent_key = :key AND name = old.name AND seq > old.seq)
           AND NOT EXISTS (SELECT 1 FROM losses WHERE seq = old.seq)""",
        {"key": file.agent_key, "name": file.name},
    )
    return [File(file.agent_key, name) for (name,) in rows]


def hashes_of(connection: sqlite3.Connection, files: Iterable[File]) -> set[str]:
    query = "SELECT sha256 FROM versions WHERE agent_key = ? AND name = ?"
    return {sha256 for file in files for (sha256,) in connection.execute(query, file) if sha256}


def versions_of_agent(connection: sqlite3.Connection, agent_key: str) -> list[tuple[str, str]]:
    """List the name and hash of each distinct version that has a text."""
    query = "SELECT DISTINCT name, sha256 FROM versions WHERE agent_key = ? AND sha256 IS NOT NULL"
    return [(os.fsdecode(name), sha256) for name, sha256 in connection.execute(query, (agent_key,))]


def erase_versions(connection: sqlite3.Connection, files: Iterable[File]) -> None:
    """Delete every version of these files, and their losses."""
    of_file = "WHERE agent_key = ? AND name = ?"
    for file in files:
        losses.erase(connection, *file)
        for table in ("notes", "versions"):
            connection.execute(f"DELETE FROM {table} {of_file}", file)


def erase_agent(connection: sqlite3.Connection, key: str) -> None:
    """Delete every row about an agent."""
    connection.execute(
        "DELETE FROM verdicts WHERE id IN (SELECT id FROM findings WHERE agent_key = ?)", (key,)
    )
    for table in (*HISTORY_TABLES, "findings", "presence", "agents"):
        connection.execute(f"DELETE FROM {table} WHERE agent_key = ?", (key,))


def replace_text(
    connection: sqlite3.Connection, files: Iterable[File], old: str, new: tuple[str, int, bytes]
) -> None:
    """Give the versions of these files that had the hash `old` a `new` hash, size and sketch."""
    connection.executemany(
        "UPDATE versions SET sha256 = ?, size = ?, sketch = ? WHERE (agent_key, name, sha256) = (?, ?, ?)",
        [(*new, *file, old) for file in files],
    )


def erase_excerpts(connection: sqlite3.Connection, paths: set[str]) -> int:
    """Remove the text of these files or folders from saved reports, and count the findings that had it."""
    shown = set(map(printable, paths))
    erased = 0
    quoting = "SELECT id, report FROM sessions WHERE access != 'structural' AND report IS NOT NULL"
    for session_id, stored in connection.execute(quoting).fetchall():
        report = json.loads(stored)
        for finding in report["findings"]:
            path = finding.get("path", "")
            if path and any(lies_in(each, shown) for each in (path, os.path.realpath(path))):
                erased += any([finding.pop("excerpt", None), finding.pop("cutHeadings", None)])
        connection.execute("UPDATE sessions SET report = ? WHERE id = ?", (json.dumps(report), session_id))
    return erased
