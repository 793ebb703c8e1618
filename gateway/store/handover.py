"""Files one agent's history under another's key, as the earlier part of that agent's own."""

import os
import sqlite3
from collections.abc import Callable

from gateway.store import erasure, format3, losses, versions
from gateway.store.copies import Copies
from memory_doctor.core.baseline import FileVersion


def hand_over(
    connection: sqlite3.Connection, copies: Copies, old: str, new: str, renamed: Callable[[str], str]
) -> None:
    """Move every version, loss, pass and session. `renamed` gives a file's name from the new workspace."""
    last, marks = versions.present(connection, old), losses.reviewed(connection, old)
    rows = connection.execute("SELECT seq, name FROM versions WHERE agent_key = ?", (old,)).fetchall()
    names = {name: renamed(os.fsdecode(name)) for _, name in rows}
    later = {name: versions.of_file(connection, new, name) for name in names.values()}
    connection.executemany(
        "UPDATE versions SET name = ? WHERE seq = ?", [(os.fsencode(names[name]), seq) for seq, name in rows]
    )
    for table in ("versions", "losses", "passes", "sessions"):
        connection.execute(f"UPDATE {table} SET agent_key = ? WHERE agent_key = ?", (new, old))
    erasure.erase_agent(connection, old)
    for name, seq in marks.items():
        losses.await_review(connection, new, renamed(name), seq)
    for name, version in last.items():
        if successors := later[renamed(name)]:
            _join(connection, copies, new, version, successors[0])
        else:
            row = (new, os.fsencode(renamed(name)), version.version)
            connection.execute("INSERT INTO notes VALUES (?, ?, ?, NULL)", row)


def _join(
    connection: sqlite3.Connection, copies: Copies, key: str, last: FileVersion, first: FileVersion
) -> None:
    """Judge what happened to a file between its last version in one history and its first in the other."""
    connection.execute(
        "UPDATE versions SET superseded_at = ? WHERE seq = ?", (first.recorded_at, last.version)
    )
    if last.sha256 != first.sha256 and first.by != "doctor":
        kind = "shrunk" if 2 * first.size <= last.size else "lines"
        format3.adopt(connection, copies, key, [(last.version, kind, first.recorded_at, b"", True)])
