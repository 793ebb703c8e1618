"""Kept copies of notes: one 0600 file per distinct content, named by its hash."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memory_doctor.core.problem import Content
from repair_executor import durable

# The present version of a note is its last good copy should it be lost, and so is never pruned either.
NEEDED = "SELECT sha256 FROM notes UNION SELECT sha256 FROM losses"


class Copies:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "copies"

    def content(self, sha256: str) -> Content | None:
        """None for a copy that is damaged, too: offering it would block the restoring of the others."""
        path = self._folder / sha256
        with suppress(OSError):
            if hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
                return Content(sha256, path.read_bytes)
        return None

    def held(self) -> dict[str, int]:
        """Each file's name and size."""
        with durable.state_errors(self._folder, "read"):
            entries = list(os.scandir(self._folder)) if self._folder.exists() else []
        sizes = {}
        for entry in entries:
            with suppress(FileNotFoundError):
                sizes[entry.name] = entry.stat().st_size
        return sizes

    def add(self, sha256: str, data: bytes) -> None:
        durable.write_file(self._folder / sha256, data)

    def needed_bytes(self, connection: sqlite3.Connection) -> int:
        rows = connection.execute(f"SELECT DISTINCT sha256, size FROM copies WHERE sha256 IN ({NEEDED})")
        return sum(size for _, size in rows)

    def erase(self, connection: sqlite3.Connection, hashes: Iterable[str]) -> int:
        """Returns how many copies there were."""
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
        spare = connection.execute(
            f"""SELECT sha256, size, max(seen_at) FROM copies WHERE sha256 NOT IN ({NEEDED})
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
