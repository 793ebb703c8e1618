"""Questions about recorded versions. None writes, and one about a single file reads only that file's rows."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from gateway.models.changes import Recorded
from gateway.models.pages import Window
from gateway.store.pages import END
from memory_doctor.core.baseline import FileVersion

_SELECT = """SELECT seq, agent_key, name, change, sha256, recorded_at, lines_added, lines_removed,
    EXISTS (SELECT 1 FROM copies WHERE copies.sha256 = versions.sha256), author, conversation, accident,
    author IS 'doctor' OR NOT EXISTS (SELECT 1 FROM reviewed r WHERE r.agent_key = versions.agent_key
        AND r.name = versions.name AND r.seq < versions.seq) FROM versions"""


def by_number(connection: sqlite3.Connection, version: int) -> Recorded | None:
    return _first(connection.execute(f"{_SELECT} WHERE seq = ?", (min(version, END),)))


def oldest(connection: sqlite3.Connection, key: str, name: str | None = None) -> Recorded | None:
    """Find the first version of one file, or of any of the agent's files."""
    where, values = _of(key, name)
    return _first(connection.execute(f"{_SELECT} WHERE {where} ORDER BY seq LIMIT 1", values))


def newest(
    connection: sqlite3.Connection,
    key: str,
    name: str | None = None,
    *,
    up_to: int = END,
    before: float = END,
) -> Recorded | None:
    """Find the last version that is numbered `up_to` at most, and dated earlier than `before`."""
    where, values = _of(key, name)
    query = f"{_SELECT} WHERE {where} AND seq <= ? AND recorded_at < ? ORDER BY seq DESC LIMIT 1"
    return _first(connection.execute(query, (*values, up_to, before)))


def newest_of_each(connection: sqlite3.Connection, key: str, up_to: int = END) -> list[Recorded]:
    """List the last version of each of the agent's files, among those numbered `up_to` at most."""
    latest = "SELECT max(seq) FROM versions WHERE agent_key = ? AND seq <= ? GROUP BY name"
    return list(map(_recorded, connection.execute(f"{_SELECT} WHERE seq IN ({latest})", (key, up_to))))


def snapshot_around(connection: sqlite3.Connection, member: Recorded) -> tuple[int, int]:
    """Give the lowest and highest number between which the agent has only versions of this one's snapshot."""
    others = "SELECT seq FROM versions WHERE agent_key = ? AND recorded_at != ?"
    values = (member.agent_key, member.at, member.version)
    below = connection.execute(f"{others} AND seq < ? ORDER BY seq DESC LIMIT 1", values).fetchone()
    above = connection.execute(f"{others} AND seq > ? ORDER BY seq LIMIT 1", values).fetchone()
    return below[0] + 1 if below else 0, above[0] - 1 if above else END


def page(
    connection: sqlite3.Connection,
    names_by_key: Mapping[str, Collection[str] | None],
    window: Window,
    since: float | None = None,
) -> tuple[list[Recorded], str | None]:
    """Read one page of the versions of these files, newest first. Also returns the next page's cursor."""
    bounds = (END if window.before is None else window.before, -END if since is None else since)
    rows: list[Recorded] = []
    for key, names in names_by_key.items():
        where, values = _of_any(key, names)
        query = f"{_SELECT} WHERE {where} AND seq < ? AND recorded_at >= ? ORDER BY seq DESC LIMIT ?"
        rows += map(_recorded, connection.execute(query, (*values, *bounds, window.limit + 1)))
    listed = sorted(rows, reverse=True)[: window.limit]
    return listed, str(listed[-1].version) if len(rows) > len(listed) else None


def replaced_by(connection: sqlite3.Connection, version: Recorded) -> Recorded | None:
    """Find the version that this one replaced, unless that has been pruned."""
    where, values = _of(version.agent_key, version.name)
    last = f"SELECT max(seq) FROM versions WHERE {where} AND seq < ?"
    # One that was superseded earlier had a successor in between. A removal supersedes nothing.
    query = f"{_SELECT} WHERE seq = ({last}) AND (superseded_at IS NULL OR superseded_at >= ?)"
    return _first(connection.execute(query, (*values, version.version, version.at)))


def next_after(connection: sqlite3.Connection, key: str, version: FileVersion) -> int | None:
    """The number of the version that replaced this one."""
    query = "SELECT min(seq) FROM versions WHERE agent_key = ? AND name = ? AND seq > ?"
    found: int | None = connection.execute(
        query, (key, os.fsencode(version.name), version.version)
    ).fetchone()[0]
    return found


def _of(key: str, name: str | None) -> tuple[str, tuple[Any, ...]]:
    return (
        ("agent_key = ?", (key,))
        if name is None
        else ("agent_key = ? AND name = ?", (key, os.fsencode(name)))
    )


def _of_any(key: str, names: Collection[str] | None) -> tuple[str, tuple[Any, ...]]:
    if names is None or len(names) == 1:
        return _of(key, next(iter(names or ()), None))
    # Names are bytes, which JSON can carry only as hexadecimal digits.
    listed = json.dumps([os.fsencode(name).hex().upper() for name in names])
    return "agent_key = ? AND hex(name) IN (SELECT value FROM json_each(?))", (key, listed)


def _first(rows: Iterable[tuple[Any, ...]]) -> Recorded | None:
    return next(map(_recorded, rows), None)


def _recorded(row: tuple[Any, ...]) -> Recorded:
    return Recorded(row[0], row[1], os.fsdecode(row[2]), *row[3:])
