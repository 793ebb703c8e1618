"""What the store tells a diagnosis: the files at the last snapshot, and which findings are dismissed."""

import hashlib
import os
import sqlite3
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from gateway.store import losses, own_edits, secrets, versions
from gateway.store.copies import Copies
from gateway.store.database import Database, StoreUnusable
from gateway.store.finding_log import dismissed_ids
from gateway.store.manifests import Manifests
from memory_doctor import Agent
from memory_doctor.core.baseline import Baseline, FileVersion
from memory_doctor.core.problem import Content

_MOST_KEPT_NOTES = 250_000
_BEHIND = "lacks recorded versions, so nothing can be compared until `memory-doctor snapshot` finds them"


class _Offers:
    """Hands out copies, and notices when one has changed since, as a diagnosis that used it is then stale."""

    def __init__(self, copies: Copies) -> None:
        self._copies = copies
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._has_failed = False

    def content(self, sha256: str) -> Content | None:
        self._stamps.setdefault(sha256, self._stamp(sha256))
        return None if self._copies.read(sha256) is None else Content(sha256, partial(self._read, sha256))

    def is_damaged(self, sha256: str) -> bool:
        return self.content(sha256) is None and bool(self._stamp(sha256))

    def paths(self) -> list[str]:
        return [f"{self._copies.folder}/{sha256}" for sha256 in self._stamps.copy()]

    def still_hold(self) -> bool:
        stamps = self._stamps.copy().items()
        return not self._has_failed and all(self._stamp(sha256) == stamp for sha256, stamp in stamps)

    def _read(self, sha256: str) -> bytes:
        data = self._copies.read(sha256)
        self._has_failed |= data is None  # a failing disk changes no timestamp
        return (self._copies.folder / sha256).read_bytes() if data is None else data

    def _stamp(self, sha256: str) -> tuple[int, ...]:
        with suppress(OSError):
            found = os.stat(f"{self._copies.folder}/{sha256}")
            return found.st_ino, found.st_size, found.st_ctime_ns
        return ()


class _Kept(NamedTuple):
    revision: str
    baseline: Baseline
    offers: _Offers


class Baselines:
    """Reads each agent's last snapshot, and gives the same object again until the store revises it."""

    def __init__(self, database: Database) -> None:
        self._database, self._manifests = database, Manifests(database.state_dir)
        self._kept: dict[str, _Kept] = {}
        self._sizes: dict[str, int] = {}

    def of(self, agent: Agent) -> tuple[Baseline | None, frozenset[str]]:
        """Return the agent's last snapshot, if any, and the ids of the dismissed findings.

        A store that cannot be read, or has been replaced by an older or an empty one, gives a snapshot marked
        `unavailable`, so that the other checks still run.
        """
        if not (self._database.exists or self._manifests.exists(agent.key)):
            return None, frozenset()
        try:
            with self._database.reading() as connection:
                dismissed = dismissed_ids(connection)
                # A snapshot that is under way writes the manifest first.
                if self._manifests.is_ahead(connection, agent.key) and not self._database.is_being_written:
                    return Baseline({}, unavailable=_BEHIND), dismissed
                return self._baseline(connection, agent.key), dismissed
        except StoreUnusable as error:
            return Baseline({}, unavailable=error.cause), frozenset()

    def revisions(self) -> dict[str, str]:
        """By agent key, a value that changes with what `of` returns. The one under "" is for all agents."""
        with self._database.reading() as connection:
            over_cap = connection.execute("SELECT over_cap FROM copy_total").fetchone()
            rows = connection.execute(
                """SELECT agent_key, revision, mount, gone_since, accepted FROM agents
                   LEFT JOIN presence USING (agent_key)"""
            )
            shared = repr((over_cap, sorted(dismissed_ids(connection)))).encode()
            return {key: repr(rest) for key, *rest in rows} | {"": hashlib.sha256(shared).hexdigest()}

    def newest_version(self) -> int:
        with self._database.reading() as connection:
            return connection.execute("SELECT max(seq) FROM versions").fetchone()[0] or 0

    def copies_consulted(self) -> list[str]:
        return [path for kept in list(self._kept.values()) for path in kept.offers.paths()]

    def _baseline(self, connection: sqlite3.Connection, key: str) -> Baseline | None:
        row = connection.execute("SELECT revision FROM agents WHERE agent_key = ?", (key,)).fetchone()
        if row is None:
            return None
        kept = self._kept.get(key)
        if kept is None or kept.revision != row[0] or not kept.offers.still_hold():
            offers = _Offers(Copies(self._database.state_dir))
            kept = _Kept(row[0], self._read(connection, key, offers), offers)
            if sum(list(self._sizes.values())) > _MOST_KEPT_NOTES:
                self._kept.clear()
                self._sizes.clear()
            self._kept[key], self._sizes[key] = kept, 1 + len(kept.baseline.notes)
        return kept.baseline

    def _read(self, connection: sqlite3.Connection, key: str, offers: _Offers) -> Baseline:
        return Baseline(
            versions.present(connection, key),
            losses.unreviewed(connection, key),
            offers.content,
            older_copy=partial(self._older_copy, key, offers),
            unprotected=versions.unprotected(connection, key),
            damaged=offers.is_damaged,
            over_cap=bool(connection.execute("SELECT over_cap FROM copy_total").fetchone()[0]),
            kept_secrets=secrets.kept_by(connection, self._database.state_dir, key),
            own_edits=own_edits.read(self._database.state_dir, key),
            reviewed=losses.reviewed(connection, key),
            versions_of=partial(self._versions_of, key),
        )

    def _versions_of(self, key: str, name: str) -> list[FileVersion]:
        with self._database.reading() as connection:
            return versions.of_file(connection, key, name)

    def _older_copy(self, key: str, offers: _Offers, than: FileVersion) -> FileVersion | None:
        with suppress(StoreUnusable), self._database.reading() as connection:
            rows = connection.execute(
                f"""SELECT {versions.COLUMNS} FROM versions v CROSS JOIN copies USING (sha256)
                    WHERE agent_key = ? AND name = ? AND seq < ? AND v.size > 0 ORDER BY seq DESC""",
                (key, os.fsencode(than.name), than.version),
            )
            return next((note for note in map(versions.of_row, rows) if offers.content(note.sha256)), None)
        return None
