"""Deletes the versions and rows that are too old or too many, and the copies that only they named."""

import sqlite3
from typing import NamedTuple

from gateway.store import snapshots
from gateway.store.copies import NEEDED, Copies, release, total_bytes, unregister
from gateway.store.secrets import is_last_to_show_a_secret

DAY_SECONDS = 24 * 3600
_MOST_SESSIONS_PER_AGENT = 500
_MOST_PASSES_PER_AGENT = 5000
# Pruning for size goes down to this share of the cap, so that it is not due again at the next edit.
_LOW_WATER = 0.9
_LATER_COPY = """SELECT later.sha256 FROM versions later CROSS JOIN copies USING (sha256)
    WHERE later.agent_key = v.agent_key AND later.name = v.name AND later.seq > v.seq
    ORDER BY later.seq DESC LIMIT 1"""
_SUPERSEDED = f"""SELECT seq, agent_key, sha256, sha256 IN (SELECT sha256 FROM copies), ({_LATER_COPY})
    FROM versions v INDEXED BY versions_by_age WHERE superseded_at < ?"""
_IS_LOST = "seq IN (SELECT seq FROM unreviewed_losses)"
_AWAITS_REVIEW = f"({_IS_LOST} OR seq IN (SELECT seq FROM reviewed))"


class _Superseded(NamedTuple):
    seq: int
    agent_key: str
    sha256: str | None
    has_copy: bool
    newest_copy: str | None


def prune_versions(
    connection: sqlite3.Connection, copies: Copies, older_than: float, most_bytes: int
) -> None:
    """Delete the versions, and release their copies.

    A file's last text, its last sound copy and the text that an unreviewed accident lost always stay. What
    else a review needs stays at any age. At the cap it goes last, and only its copy, so a loss stays listed.
    """
    pruner = _Pruner(connection, copies)
    for version in pruner.superseded_before(older_than):
        pruner.drop(version)
    if total_bytes(connection) > most_bytes:
        for listed, remove in (
            (pruner.superseded_before, pruner.drop),
            (pruner.for_review, pruner.drop_copy),
        ):
            for version in listed(float("inf")):
                if total_bytes(connection) <= _LOW_WATER * most_bytes:
                    break
                if version.has_copy:
                    remove(version)
    over_cap = total_bytes(connection) > most_bytes
    if connection.execute("UPDATE copy_total SET over_cap = ? WHERE over_cap != ?", (over_cap,) * 2).rowcount:
        snapshots.revise_all(connection)
    for key in pruner.touched:
        snapshots.revise(connection, key)


class _Pruner:
    def __init__(self, connection: sqlite3.Connection, copies: Copies) -> None:
        self._connection, self._copies = connection, copies
        self._sound: dict[str, bool] = {}
        self.touched: set[str] = set()

    def superseded_before(self, time: float) -> list[_Superseded]:
        """List them in the order to drop them: the middle ones, oldest first, and then a file's first."""
        query = f"{_SUPERSEDED} AND NOT {_AWAITS_REVIEW} ORDER BY change = 'added', seq"
        return list(map(_Superseded._make, self._connection.execute(query, (time,))))

    def for_review(self, time: float) -> list[_Superseded]:
        """List those that a review needs, but that hold no text which must stay. Lost text comes last."""
        query = (
            f"""{_SUPERSEDED} AND {_AWAITS_REVIEW} AND sha256 NOT IN ({NEEDED}) ORDER BY {_IS_LOST}, seq"""
        )
        return list(map(_Superseded._make, self._connection.execute(query, (time,))))

    def drop_copy(self, version: _Superseded) -> None:
        if version.sha256 and self._can_spare_copy(version):
            release(self._connection, version.sha256, although_named=True)
            self._connection.execute(
                "UPDATE losses SET pruned = 1 WHERE seq IN (SELECT seq FROM versions WHERE sha256 = ?)",
                (version.sha256,),
            )
            snapshots.revise_all(self._connection)

    def drop(self, version: _Superseded) -> None:
        if version.has_copy and not self._can_spare_copy(version):
            return
        for table in ("versions", "losses"):
            self._connection.execute(f"DELETE FROM {table} WHERE seq = ?", (version.seq,))
        self.touched.add(version.agent_key)
        if version.sha256:
            release(self._connection, version.sha256)

    def _can_spare_copy(self, version: _Superseded) -> bool:
        if not (version.newest_copy and self._is_sound(version.newest_copy)):
            return False
        return not is_last_to_show_a_secret(self._connection, self._copies.folder.parent, version.seq)

    def _is_sound(self, sha256: str) -> bool:
        if sha256 not in self._sound:
            self._sound[sha256] = self._copies.read(sha256) is not None
            if not self._sound[sha256]:
                unregister(self._connection, sha256)
        return self._sound[sha256]


def prune_rows(connection: sqlite3.Connection, horizon: float, now: float) -> None:
    """Delete what is older than `horizon`, and the oldest rows of a table that is over its cap."""
    connection.execute("DELETE FROM passes WHERE at < ?", (horizon,))
    # After a day, one pass an hour is enough for a trend.
    connection.execute(
        """DELETE FROM passes WHERE at BETWEEN :day - 7200 AND :day AND seq NOT IN
           (SELECT max(seq) FROM passes WHERE at BETWEEN :day - 7200 AND :day
            GROUP BY agent_key, CAST(at / 3600 AS INTEGER))""",
        {"day": now - DAY_SECONDS},
    )
    connection.execute("DELETE FROM sessions WHERE started_at < ?", (horizon,))
    for table, most in (("sessions", _MOST_SESSIONS_PER_AGENT), ("passes", _MOST_PASSES_PER_AGENT)):
        crowded = connection.execute(f"SELECT agent_key FROM {table} GROUP BY 1 HAVING count(*) > {most}")
        connection.executemany(
            f"""DELETE FROM {table} WHERE agent_key = :key AND seq <= (SELECT seq FROM {table}
                WHERE agent_key = :key ORDER BY seq DESC LIMIT 1 OFFSET {most})""",
            [{"key": key} for (key,) in crowded.fetchall()],
        )
    connection.execute(
        """DELETE FROM findings WHERE resolved_at < :horizon OR (first_seen < :horizon AND agent_key != ''
           AND agent_key NOT IN (SELECT agent_key FROM passes UNION SELECT agent_key FROM agents))""",
        {"horizon": horizon},
    )
