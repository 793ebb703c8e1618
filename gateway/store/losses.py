"""What each change lost, which later versions brought those lines back, and each file's reviewed version.

A loss is never rewritten. It counts while its version is not older than its file's reviewed one.
"""

import os
import sqlite3
import struct
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from gateway.store import versions
from memory_doctor.core.baseline import Loss

_OF_FILE = "SELECT seq FROM versions WHERE agent_key = ? AND name = ?"


class FileRecord(NamedTuple):
    """All that these tables hold of one file, as plain values for a manifest. Hashes are in hexadecimal."""

    # None where every version is reviewed.
    reviewed: int | None
    # Each is the version's number, and the kind, accident, time, finding's key and lines.
    losses: list[Any]
    # Each is the number of the version that lost them, that of the one that brought them back, and the lines.
    returns: list[Any]


def add(connection: sqlite3.Connection, key: str, loss: Loss, now: float) -> None:
    """Record a loss, unless its version has been pruned meanwhile."""
    row = (loss.kind, loss.accident, loss.since or now, loss.finding_key, _packed(loss.lines))
    _insert(connection, key, loss.note.version, row)


def add_returns(connection: sqlite3.Connection, by: int, returns: Mapping[int, Collection[int]]) -> None:
    connection.executemany(
        "REPLACE INTO returns SELECT seq, ?, ? FROM losses WHERE seq = ?",
        [(by, _packed(lines), seq) for seq, lines in returns.items()],
    )


def void_returns(connection: sqlite3.Connection, key: str, lines: frozenset[int]) -> None:
    """Have these lines count as lost again, since the doctor has taken them away after they came back."""
    for seq, by, back in _returns(connection, key) if lines else ():
        if back & lines:
            add_returns(connection, by, {seq: back - lines})


def void_own_returns(connection: sqlite3.Connection, seqs: Iterable[int]) -> None:
    """Forget which lines of these losses the doctor's own edits brought back."""
    connection.executemany(
        "DELETE FROM returns WHERE seq = ? AND (SELECT author FROM versions WHERE seq = by_seq) = 'doctor'",
        [(seq,) for seq in seqs],
    )


def rehash(connection: sqlite3.Connection, sha256: str, hashes: Mapping[int, int]) -> None:
    """Give some lines that were lost from this text new hashes, since a secret was erased from them."""
    for table in ("losses", "returns"):
        of_text = "seq IN (SELECT seq FROM versions WHERE sha256 = ?)"
        for (lines,) in connection.execute(
            f"SELECT lines FROM {table} WHERE {of_text}", (sha256,)
        ).fetchall():
            new = _packed({hashes.get(each, each) for each in _unpacked(lines)})
            update = f"UPDATE {table} SET lines = ? WHERE {of_text} AND lines = ?"
            connection.execute(update, (new, sha256, lines))


def _returns(connection: sqlite3.Connection, key: str) -> list[tuple[int, int, frozenset[int]]]:
    query = "SELECT seq, by_seq, returns.lines FROM losses CROSS JOIN returns USING (seq) WHERE agent_key = ?"
    return [(seq, by, _unpacked(lines)) for seq, by, lines in connection.execute(query, (key,))]


def unreviewed(connection: sqlite3.Connection, key: str) -> list[Loss]:
    """The agent's losses whose changes are not reviewed, oldest first."""
    returns: dict[int, dict[int, frozenset[int]]] = defaultdict(dict)
    for seq, by, back in _returns(connection, key):
        returns[seq][by] = back
    rows = connection.execute(
        f"""SELECT {versions.COLUMNS}, l.kind, l.lines, l.accident, l.since, l.finding_key, l.seq, l.pruned,
            EXISTS (SELECT 1 FROM copies WHERE sha256 = v.sha256)
            FROM unreviewed_losses l CROSS JOIN versions v USING (seq)
            WHERE l.agent_key = ? ORDER BY l.seq""",
        (key,),
    )
    return [
        Loss(
            versions.of_row(row),
            kind,
            _unpacked(lines),
            sign,
            since,
            name,
            returns[seq],
            bool(kept),
            bool(pruned),
        )
        for *row, kind, lines, sign, since, name, seq, pruned, kept in rows
    ]


def reviewed(connection: sqlite3.Connection, key: str) -> dict[str, int]:
    """For each file that has unreviewed changes, the number of its reviewed version, or 0 if it is new."""
    rows = connection.execute("SELECT name, seq FROM reviewed WHERE agent_key = ?", (key,))
    return {os.fsdecode(name): seq for name, seq in rows}


def await_review(connection: sqlite3.Connection, key: str, name: str, seq: int | None = None) -> None:
    """Have the file's changes after this version await review, by default those after its newest one."""
    file = (key, os.fsencode(name))
    if seq is None:
        seq = connection.execute(f"SELECT max(seq) FROM ({_OF_FILE})", file).fetchone()[0] or 0
    connection.execute(
        "INSERT INTO reviewed VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET seq = min(seq, excluded.seq)",
        (*file, seq),
    )


def mark_reviewed(connection: sqlite3.Connection, key: str, names: Iterable[str]) -> None:
    """Make these files' newest versions their reviewed ones."""
    rows = [(key, os.fsencode(name)) for name in names]
    connection.executemany("DELETE FROM reviewed WHERE agent_key = ? AND name = ?", rows)


def names_on_record(connection: sqlite3.Connection, key: str) -> set[str]:
    query = "SELECT name FROM losses CROSS JOIN versions USING (seq) WHERE losses.agent_key = ?"
    return {*reviewed(connection, key), *(os.fsdecode(name) for (name,) in connection.execute(query, (key,)))}


def record_of(connection: sqlite3.Connection, key: str, name: str) -> FileRecord:
    file = (key, os.fsencode(name))
    mark = connection.execute("SELECT seq FROM reviewed WHERE agent_key = ? AND name = ?", file).fetchone()
    columns = "seq, kind, accident, since, finding_key, hex(lines)"
    losses = connection.execute(f"SELECT {columns} FROM losses WHERE seq IN ({_OF_FILE})", file).fetchall()
    returns = connection.execute(
        f"SELECT seq, by_seq, hex(lines) FROM returns WHERE seq IN ({_OF_FILE})", file
    )
    return FileRecord(mark and mark[0], losses, returns.fetchall())


def replace_record(connection: sqlite3.Connection, key: str, name: str, record: FileRecord) -> None:
    erase(connection, key, os.fsencode(name))
    if record.reviewed is not None:
        await_review(connection, key, name, record.reviewed)
    for seq, *row, lines in record.losses:
        _insert(connection, key, seq, (*row, bytes.fromhex(lines)))
    for seq, by, lines in record.returns:
        add_returns(connection, by, {seq: _unpacked(bytes.fromhex(lines))})


def erase(connection: sqlite3.Connection, key: str, name: bytes) -> None:
    connection.execute(f"DELETE FROM losses WHERE seq IN ({_OF_FILE})", (key, name))
    connection.execute("DELETE FROM reviewed WHERE agent_key = ? AND name = ?", (key, name))


def _insert(connection: sqlite3.Connection, key: str, seq: int, row: tuple[object, ...]) -> None:
    connection.execute(
        """INSERT OR IGNORE INTO losses (seq, agent_key, kind, accident, since, finding_key, lines)
           SELECT seq, agent_key, ?, ?, ?, ?, ? FROM versions WHERE seq = ? AND agent_key = ?""",
        (*row, seq, key),
    )


def _packed(hashes: Collection[int]) -> bytes:
    return struct.pack(f">{len(hashes)}I", *sorted(hashes))


def _unpacked(data: bytes) -> frozenset[int]:
    return frozenset(struct.unpack(f">{len(data) // 4}I", data))


def files_on_record(connection: sqlite3.Connection) -> list[tuple[str, str, str]]:
    """Each agent's key and workspace, with the name of each file that exists or awaits review."""
    rows = connection.execute(
        """SELECT agent_key, coalesce(spelt_workspace, workspace), f.name FROM agents
           JOIN (SELECT agent_key, name FROM notes UNION SELECT agent_key, name FROM reviewed) f
           USING (agent_key)"""
    )
    return [(key, os.fsdecode(workspace), os.fsdecode(name)) for key, workspace, name in rows]
