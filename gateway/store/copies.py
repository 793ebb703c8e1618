"""Kept copies of files: one 0600 file per distinct content, named by its hash.

A copy is checked against its name whenever it is read, so one that is half written is merely absent.
The table `copies` lists those that were whole and on disk when last looked at.
"""

import hashlib
import os
import sqlite3
import stat
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gateway.store import snapshots
from memory_doctor.files import posix
from repair_executor import durable

# In the column `keys`, a copy that has yet to be searched for secrets. One that has none has "".
UNSEARCHED = "?"
# From this many new copies on, flushing their file system once is cheaper than flushing each.
_MANY_COPIES = 200
# How much of an agent's copies is checked at each snapshot, which takes its versions in turn.
_VERSIONS_PER_SNAPSHOT = 100
_BYTES_PER_SNAPSHOT = 4 * 1024 * 1024
# The texts that are never pruned: each file's last one, and those that unreviewed accidents lost.
NEEDED = """SELECT sha256 FROM versions WHERE sha256 NOT NULL
    AND (superseded_at IS NULL OR seq IN (SELECT seq FROM unreviewed_losses WHERE accident NOT NULL))"""


class Copies:
    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "copies"

    def read(self, sha256: str) -> bytes | None:
        """Return the text with this hash, or None if its copy is absent or damaged."""
        with suppress(OSError):
            data = (self.folder / sha256).read_bytes()
            if hashlib.sha256(data).hexdigest() == sha256:
                return data
        return None

    @cached_property
    def _made_folder(self) -> str:
        return str(durable.make_folder(self.folder))

    def write(self, sha256: str, data: bytes) -> None:
        """Write a copy, or mend it. Call `flush` before you register it."""
        path = f"{self._made_folder}/{sha256}"
        with durable.state_errors(path):
            # Not truncated first: another agent's snapshot may just have written the same bytes.
            descriptor = posix.open_private(path, os.O_WRONLY | os.O_NOFOLLOW)
            try:
                found = os.fstat(descriptor)
                if stat.S_IMODE(found.st_mode) != durable.FILE_MODE:
                    os.fchmod(descriptor, durable.FILE_MODE)
                durable.write_all(descriptor, data)
                if found.st_size > len(data):
                    os.ftruncate(descriptor, len(data))
            except OSError:
                if self.read(sha256) is None:
                    os.unlink(path)  # on a full disk, the store needs that room
                raise
            finally:
                os.close(descriptor)

    def flush(self, hashes: Collection[str]) -> None:
        """Force these copies to disk."""
        with durable.state_errors(self.folder):
            if len(hashes) >= _MANY_COPIES and posix.flush_file_system(self.folder):
                return
            for sha256 in hashes:
                with (self.folder / sha256).open("rb") as file:
                    os.fsync(file.fileno())
            if hashes:
                durable.flush_folder(self.folder)

    def adopt(self, connection: sqlite3.Connection, sha256: str | None, size: int) -> None:
        """Register a copy that is already there, if it is sound."""
        if sha256 and self.read(sha256) is not None:
            register(connection, sha256, size)

    def erase_unused(self, connection: sqlite3.Connection, hashes: Iterable[str]) -> int:
        """Remove those of these copies that no version names, and return how many files there were."""
        return self._erase(connection, [each for each in hashes if not is_named(connection, each)])

    def erase_released(self, connection: sqlite3.Connection) -> None:
        """Remove the copies that an earlier transaction released, unless a snapshot needs them again."""
        rows = connection.execute(
            """SELECT sha256 FROM released r WHERE sha256 NOT IN (SELECT sha256 FROM copies)
               AND NOT EXISTS (SELECT 1 FROM versions WHERE sha256 = r.sha256 AND superseded_at IS NULL)"""
        )
        self._erase(connection, [sha256 for (sha256,) in rows])
        connection.execute("DELETE FROM released")

    def _erase(self, connection: sqlite3.Connection, hashes: Iterable[str]) -> int:
        erased = 0
        with durable.state_errors(self.folder, "remove from"):
            for sha256 in hashes:
                unregister(connection, sha256)
                with suppress(FileNotFoundError):
                    os.unlink(self.folder / sha256)
                    erased += 1
            if erased:
                durable.flush_folder(self.folder)
        return erased

    def unclaimed(self, connection: sqlite3.Connection) -> list[Path]:
        """List the files that no version names: those of a store that was replaced and left no manifest."""
        return [path for path in self.folder.glob("*") if not is_named(connection, path.name)]


def register(
    connection: sqlite3.Connection, sha256: str, size: int, *, may_have_secrets: bool = True
) -> None:
    """Record a sound copy."""
    register_all(connection, {sha256: (size, may_have_secrets)})


def register_all(connection: sqlite3.Connection, copies: Mapping[str, tuple[int, bool]]) -> None:
    """Record sound copies, each by its hash with its size and whether it may have secrets."""
    connection.executemany(
        "INSERT INTO copies VALUES (?, ?, ?) ON CONFLICT (sha256) DO UPDATE SET keys = excluded.keys",
        ((sha256, size, UNSEARCHED if secret else "") for sha256, (size, secret) in sorted(copies.items())),
    )


def unregister(connection: sqlite3.Connection, sha256: str) -> None:
    connection.execute("DELETE FROM copies WHERE sha256 = ?", (sha256,))


def release(connection: sqlite3.Connection, sha256: str, *, although_named: bool = False) -> None:
    """Mark a copy for `erase_released` if no version names it. Erasing it before the commit could lose it."""
    if although_named or not is_named(connection, sha256):
        unregister(connection, sha256)
        connection.execute("INSERT OR IGNORE INTO released VALUES (?)", (sha256,))


def is_named(connection: sqlite3.Connection, sha256: str) -> bool:
    return connection.execute("SELECT 1 FROM versions WHERE sha256 = ?", (sha256,)).fetchone() is not None


def total_bytes(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT bytes FROM copy_total").fetchone()[0])


def needed_bytes(connection: sqlite3.Connection) -> int:
    return int(connection.execute(f"SELECT total(size) FROM copies WHERE sha256 IN ({NEEDED})").fetchone()[0])


def check_some(connection: sqlite3.Connection, copies: Copies, key: str) -> None:
    """Strike damaged copies off the list, so that they are made again, and list sound ones that were not.

    Damage seldom comes alone, so the check goes on for as long as it finds some.
    """
    (first,) = connection.execute("SELECT checked_seq FROM agents WHERE agent_key = ?", (key,)).fetchone()
    rows = connection.execute(
        """SELECT seq, sha256, versions.size, copies.size IS NOT NULL FROM versions
           LEFT JOIN copies USING (sha256) WHERE agent_key = ? AND seq > ? ORDER BY seq""",
        (key, first),
    )
    findings: dict[str, int | None] = {}
    count = spent = resume_after = 0
    for seq, sha256, size, is_listed in rows:
        data = copies.read(sha256) if sha256 else None
        count, spent = count + 1, spent + size
        if data is None and is_listed:
            findings[sha256], count, spent = None, 0, 0
        elif data is not None and not is_listed:
            findings[sha256] = size
        if count >= _VERSIONS_PER_SNAPSHOT or spent >= _BYTES_PER_SNAPSHOT:
            resume_after = seq
            break
    rows.close()
    connection.execute("UPDATE agents SET checked_seq = ? WHERE agent_key = ?", (resume_after, key))
    for sha256, size in findings.items():
        if size is None:
            unregister(connection, sha256)
        else:
            register(connection, sha256, size)
    if findings:
        snapshots.revise_all(connection)
