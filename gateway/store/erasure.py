"""Finds the versions of a file, a folder or an agent, and erases them or the excerpts of them."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from gateway.store import losses
from memory_doctor.files.fence import lies_in
from memory_doctor.secrets.detect import MASK
from memory_doctor.text import printable

# The tables that hold an agent's past under its key. `returns` follows `losses`.
HISTORY_TABLES = ("versions", "notes", "losses", "reviewed", "passes", "sessions")
# The columns that can quote memory or a person, and whether each holds JSON.
_WITH_TEXT = (
    ("sessions", "report", True),
    ("findings", "finding", True),
    ("live", "results", True),
    ("verdicts", "note", False),
)


class File(NamedTuple):
    """A file as one agent names it. Copies from format 1 whose agent had no record have "" and a path."""

    agent_key: str
    name: bytes


class Holder(NamedTuple):
    """A file that had a text. `is_present` says that it still had it at the last snapshot."""

    file: File
    path: str
    sha256: str
    is_present: bool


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
            yield File(key, name), _path_of(folder, name)


def _path_of(folder: str, name: bytes) -> str:
    return os.path.normpath(os.path.join(folder, os.fsdecode(name)))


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


def holders_of(connection: sqlite3.Connection, hashes: Iterable[str]) -> list[Holder]:
    """List the versions that have one of these texts, once with each spelling of their paths."""
    folders = workspaces(connection)
    query = """SELECT agent_key, name, EXISTS (SELECT 1 FROM notes
        WHERE (agent_key, name, seq) = (v.agent_key, v.name, v.seq)) FROM versions v WHERE sha256 = ?"""
    return [
        Holder(File(key, name), _path_of(folder, name), sha256, bool(is_present))
        for sha256 in hashes
        for key, name, is_present in connection.execute(query, (sha256,))
        for folder in folders.get(key, ())
    ]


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


def replace_text(connection: sqlite3.Connection, old: str, new: tuple[str, int, bytes]) -> None:
    """Give the versions that had the hash `old` a `new` hash, size and sketch."""
    connection.execute("UPDATE versions SET sha256 = ?, size = ?, sketch = ? WHERE sha256 = ?", (*new, old))


def mask_in_reports(connection: sqlite3.Connection, values: Collection[bytes]) -> int:
    """Mask these values in saved reports, findings, live results and verdicts, and count the rows."""

    def masked(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: masked(each) for key, each in item.items()}
        if isinstance(item, list):
            return list(map(masked, item))
        return (
            reduce(lambda text, each: text.replace(each, MASK), texts, item)
            if isinstance(item, str)
            else item
        )

    texts, changed = [value.decode(errors="replace") for value in values], 0
    spellings = {*texts, *(json.dumps(text)[1:-1] for text in texts)}
    for table, column, is_json in _WITH_TEXT:
        rows = connection.execute(f"SELECT rowid, {column} FROM {table} WHERE {column} NOT NULL")
        for rowid, stored in [row for row in rows if any(each in row[1] for each in spellings)]:
            new = json.dumps(masked(json.loads(stored))) if is_json else masked(stored)
            connection.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (new, rowid))
            changed += 1
    return changed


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
