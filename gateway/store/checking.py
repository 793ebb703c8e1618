"""Checks a few of an agent's copies at each snapshot, taking its versions in turn."""

import sqlite3

from gateway.store import snapshots
from gateway.store.copies import Copies, register, unregister
from gateway.store.secrets import secret_identities

_VERSIONS_PER_SNAPSHOT = 100
_BYTES_PER_SNAPSHOT = 4 * 1024 * 1024


def check_some(connection: sqlite3.Connection, copies: Copies, key: str) -> None:
    """Strike damaged copies off the list, so that they are made again, and list sound ones that were not.

    Damage seldom comes alone, so the check goes on for as long as it finds some.
    """
    (first,) = connection.execute("SELECT checked_seq FROM agents WHERE agent_key = ?", (key,)).fetchone()
    rows = connection.execute(
        """SELECT seq, sha256, versions.size, copies.size IS NOT NULL, keys FROM versions
           LEFT JOIN copies USING (sha256) WHERE agent_key = ? AND seq > ? ORDER BY seq""",
        (key, first),
    )
    findings: dict[str, tuple[int, set[str]] | None] = {}
    count = spent = resume_after = 0
    for seq, sha256, size, is_listed, secrets in rows:
        data = copies.read(sha256) if sha256 else None
        count, spent = count + 1, spent + size
        if data is None and is_listed:
            findings[sha256], count, spent = None, 0, 0
        elif data is not None and secrets is None:
            findings[sha256] = size, secret_identities(data)
        if count >= _VERSIONS_PER_SNAPSHOT or spent >= _BYTES_PER_SNAPSHOT:
            resume_after = seq
            break
    rows.close()
    connection.execute("UPDATE agents SET checked_seq = ? WHERE agent_key = ?", (resume_after, key))
    for sha256, sound in findings.items():
        if sound:
            register(connection, sha256, *sound)
        else:
            unregister(connection, sha256)
    if findings:
        snapshots.revise_all(connection)
