"""Deletes the rows and excerpts of one note."""

import json
import os
import secrets
import sqlite3

from memory_doctor.scan.fence import is_within
from memory_doctor.text import printable


def release_versions(connection: sqlite3.Connection, real: str, needed: set[str]) -> set[str]:
    """Delete the rows that tie copies to this note, and return the hashes of those copies.

    This covers its former names too: paths that have gone, and that shared a version with it.
    """
    versions: dict[bytes, set[str]] = {}
    for path, sha256 in connection.execute("SELECT path, sha256 FROM copies"):
        versions.setdefault(path, set()).add(sha256)
    hashes, names = set[str](), [os.fsencode(real)]
    while names:
        connection.executemany("DELETE FROM copies WHERE path = ?", [(name,) for name in names])
        hashes = hashes.union(*(versions.pop(name, ()) for name in names))
        names = [
            path
            for path, own in versions.items()
            if own & hashes and not own & needed and not os.path.lexists(path)
        ]
    return hashes


def erase_records(connection: sqlite3.Connection, real: str) -> set[str]:
    """Delete the note from every snapshot, and return the hashes that were recorded for it."""
    hashes: set[str] = set()
    for key, workspace in connection.execute("SELECT agent_key, workspace FROM agents").fetchall():
        if is_within(real, os.fsdecode(workspace)):
            row = (key, os.fsencode(os.path.relpath(real, os.fsdecode(workspace))))
            for table in ("notes", "losses"):
                where = f"FROM {table} WHERE agent_key = ? AND name = ?"
                hashes.update(sha256 for (sha256,) in connection.execute(f"SELECT sha256 {where}", row))
                connection.execute(f"DELETE {where}", row)
    return hashes


def erase_excerpts(connection: sqlite3.Connection, paths: set[str]) -> int:
    """Remove the note's text from saved reports, and return how many findings quoted it."""
    shown = set(map(printable, paths))
    erased = 0
    quoting = "SELECT id, report FROM sessions WHERE access != 'structural' AND report IS NOT NULL"
    for session_id, stored in connection.execute(quoting).fetchall():
        report = json.loads(stored)
        for finding in report["findings"]:
            path = finding.get("path", "")
            if path in shown or os.path.realpath(path) in shown:
                erased += any([finding.pop("excerpt", None), finding.pop("cutHeadings", None)])
        connection.execute("UPDATE sessions SET report = ? WHERE id = ?", (json.dumps(report), session_id))
    return erased


def revise_all(connection: sqlite3.Connection) -> None:
    """Give every snapshot a new revision, so that no process goes on using a cached one."""
    connection.execute("UPDATE agents SET revision = ?", (secrets.token_hex(8),))
