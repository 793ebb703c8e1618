"""Kept copies of notes: one 0600 file per distinct content, named by its hash."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memory_doctor.core.problem import Content
from repair_executor import durable

# Copies that are never pruned: those of lost notes, and of each note's present version, in case it is lost.
_NEEDED = "SELECT sha256 FROM notes UNION SELECT sha256 FROM losses"


class Version(NamedTuple):
    """One content of the note at this real path."""

    path: str
    sha256: str
    size: int


class Copies:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "copies"

    def content(self, sha256: str) -> Content | None:
        """Return the copy with this hash. A damaged one counts as absent, as it would fail a whole repair."""
        path = self._folder / sha256
        with suppress(OSError):
            if hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
                return Content(sha256, path.read_bytes)
        return None

    def held(self) -> dict[str, int]:
        """List the copies on disk, as a size for each name."""
        with durable.state_errors(self._folder, "read"):
            entries = list(os.scandir(self._folder)) if self._folder.exists() else []
        sizes = {}
        for entry in entries:
            with suppress(FileNotFoundError):
                sizes[entry.name] = entry.stat().st_size
        return sizes

    def add(self, sha256: str, data: bytes) -> None:
        durable.write_file(self._folder / sha256, data)

    def register(self, connection: sqlite3.Connection, versions: Iterable[Version], now: float) -> None:
        """Record which note each copy is of."""
        connection.executemany(
            "REPLACE INTO copies VALUES (?, ?, ?, ?)",
            [(os.fsencode(each.path), each.sha256, each.size, now) for each in versions],
        )

    def mark_last_seen(self, connection: sqlite3.Connection, versions: Iterable[Version], now: float) -> None:
        """Record that these versions were current until now. A copy's age counts from then."""
        connection.executemany(
            "UPDATE copies SET seen_at = ? WHERE path = ? AND sha256 = ?",
            [(now, os.fsencode(each.path), each.sha256) for each in versions],
        )

    def needed(self, connection: sqlite3.Connection) -> set[str]:
        return {sha256 for (sha256,) in connection.execute(_NEEDED)}

    def needed_bytes(self, connection: sqlite3.Connection) -> int:
        rows = connection.execute(f"SELECT DISTINCT sha256, size FROM copies WHERE sha256 IN ({_NEEDED})")
        return sum(size for _, size in rows)

    def erase(self, connection: sqlite3.Connection, hashes: Iterable[str]) -> int:
        """Remove these copies and their rows, and return how many files there were."""
        doomed = set(hashes)
        present = doomed & self.held().keys()
        for sha256 in present:
            durable.remove_file(self._folder / sha256)
        rows = [row for row in connection.execute("SELECT path, sha256 FROM copies") if row[1] in doomed]
        connection.executemany("DELETE FROM copies WHERE path = ? AND sha256 = ?", rows)
        return len(present)

    def unclaimed(self, connection: sqlite3.Connection) -> list[Path]:
        """Files that no row names: half-written ones, and those of a store that has been replaced."""
        claimed = {sha256 for (sha256,) in connection.execute("SELECT sha256 FROM copies")}
        return [self._folder / name for name in self.held().keys() - claimed]

    def prune(self, connection: sqlite3.Connection, older_than: float, most_bytes: int) -> None:
        """Erase the copies that are not needed and are too old or over the size cap, oldest first."""
        spare = connection.execute(
            f"""SELECT sha256, size, max(seen_at) FROM copies WHERE sha256 NOT IN ({_NEEDED})
                GROUP BY sha256 ORDER BY 3 DESC"""
        ).fetchall()
        total, doomed = self.needed_bytes(connection) if spare else 0, []
        for sha256, size, seen_at in spare:
            total += size
            if seen_at < older_than or total > most_bytes:
                doomed.append(sha256)
        if doomed:
            self.erase(connection, doomed)
        for path in self.unclaimed(connection):
            with suppress(OSError):
                if path.stat().st_mtime < older_than:
                    path.unlink()
