"""A second record of each agent's versions and losses, from which a replaced store gets its history back.

A manifest has one line of JSON for each snapshot or review that changed something. The line is flushed
before the store commits, so the manifest is never behind. It holds names and hashes, and no text.
"""

import json
import os
import sqlite3
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gateway.store import format3, losses, snapshots, versions
from gateway.store.copies import Copies
from gateway.store.losses import FileRecord
from gateway.store.snapshots import Identity
from gateway.store.versions import Version
from memory_doctor.errors import StateError
from memory_doctor.files import posix
from repair_executor import durable

_FORMAT = 2
# A manifest is written anew, without what has been pruned, once it has doubled and grown by this much.
_SLACK_BYTES = 256 * 1024


class _Entry(NamedTuple):
    identity: Identity
    versions: dict[int, Version]
    # The whole record of each file whose losses or reviewed version changed.
    files: dict[str, FileRecord]
    # In format 1, all of the agent's losses instead.
    carried: list[list[Any]] | None


class Manifests:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "manifests"
        self._copies = Copies(state_dir)

    def exists(self, key: str) -> bool:
        return os.path.lexists(self._path(key))

    def keys(self) -> set[str]:
        return {path.stem for path in self._folder.glob("*.jsonl")}

    def identity_of(self, key: str) -> Identity | None:
        """The agent as its manifest last names it. One that cannot be read says nothing."""
        identity = None
        with suppress(StateError):
            for entry in self._entries(key):
                identity = entry.identity
        return identity

    def is_ahead(self, connection: sqlite3.Connection, key: str) -> bool:
        """Whether the manifest has versions that the store lacks. One that cannot be read says nothing."""
        with suppress(StateError):
            if not self._is_in_step(connection, key):
                newest = versions.newest_seq(connection, key)
                return any(seq > newest for entry in self._entries(key) for seq in entry.versions)
        return False

    def catch_up(self, connection: sqlite3.Connection, key: str, now: float) -> None:
        """Take over what only the manifest knows, as after a kill or when the store has been replaced."""
        if self._is_in_step(connection, key):
            return
        newest, numbers = versions.newest_seq(connection, key), dict[int, int]()
        files, carried = dict[str, FileRecord](), None
        for entry in self._entries(key):
            snapshots.mark_seen(connection, key, entry.identity, now)
            for seq, version in entry.versions.items():
                if seq > newest:
                    (numbers[seq],) = versions.append(connection, key, [version], now)
                    self._copies.adopt(connection, version.sha256, version.size)
            if numbers:
                files, carried = files | entry.files, entry.carried
        renumbered = partial(_renumbered, newest, sorted(numbers), numbers)
        if carried is not None:
            files = dict.fromkeys(losses.names_on_record(connection, key), FileRecord(None, [], []))
        for name, (reviewed, lost, returns) in files.items():
            record = FileRecord(
                reviewed and renumbered(reviewed),
                [(renumbered(seq), *rest) for seq, *rest in lost if seq <= newest or seq in numbers],
                [(renumbered(seq), renumbered(by), lines) for seq, by, lines in returns],
            )
            losses.replace_record(connection, key, name, record)
        format3.adopt(
            connection, self._copies, key, [(renumbered(seq), *rest) for seq, *rest in carried or ()]
        )
        snapshots.revise(connection, key)
        self.rewrite(connection, key)

    def catch_up_all(self, connection: sqlite3.Connection, now: float) -> None:
        recorded = {key for (key,) in connection.execute("SELECT agent_key FROM agents")}
        for key in sorted(recorded | self.keys()):
            self.catch_up(connection, key, now)

    def extend(self, connection: sqlite3.Connection, key: str, after: int, names: Iterable[str]) -> None:
        """Add the versions newer than `after`, and the records of these files as they are now."""
        query = "SELECT manifest_size, manifest_base FROM agents WHERE agent_key = ?"
        size, base = connection.execute(query, (key,)).fetchone()
        if size is None or size != self._size(key) or size > 2 * base + _SLACK_BYTES:
            self.rewrite(connection, key)
            return
        line, path = _line(connection, key, after, names), self._path(key)
        with durable.state_errors(path), path.open("ab", buffering=0) as file:
            durable.write_all(file.fileno(), line)
            posix.flush(file.fileno())
        connection.execute("UPDATE agents SET manifest_size = ? WHERE agent_key = ?", (size + len(line), key))

    def rewrite(self, connection: sqlite3.Connection, key: str) -> None:
        """Replace the manifest by what the store holds now."""
        if line := _line(connection, key, 0, losses.names_on_record(connection, key)):
            durable.write_file(self._path(key), line)
            connection.execute(
                "UPDATE agents SET manifest_size = :size, manifest_base = :size WHERE agent_key = :key",
                {"size": len(line), "key": key},
            )

    def erase(self, key: str) -> None:
        """Remove the manifest. While the store still has the agent, `catch_up` writes it again."""
        durable.remove_file(self._path(key))

    def _is_in_step(self, connection: sqlite3.Connection, key: str) -> bool:
        """Whether the manifest is as the store left it, or neither knows the agent."""
        row = connection.execute("SELECT manifest_size FROM agents WHERE agent_key = ?", (key,)).fetchone()
        size = self._size(key)
        return size is None if row is None else size is not None and size == row[0]

    def _entries(self, key: str) -> Iterator[_Entry]:
        """Read the manifest, passing over a line that is damaged or was cut short."""
        for line in (durable.read_file(self._path(key)) or b"").splitlines():
            with suppress(ValueError, TypeError, KeyError):
                entry = json.loads(line)
                durable.refuse_newer(self._path(key), entry["version"], _FORMAT)
                yield _Entry(
                    Identity(**entry["agent"]),
                    {int(seq): Version(*_from_hex(row, 4)) for seq, row in entry["versions"].items()},
                    {name: FileRecord(*record) for name, record in entry.get("files", {}).items()},
                    [_from_hex(row, 3) for row in entry["losses"]] if "losses" in entry else None,
                )

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.jsonl"

    def _size(self, key: str) -> int | None:
        with durable.state_errors(self._path(key), "read"), suppress(FileNotFoundError):
            return os.stat(self._path(key)).st_size
        return None


def _line(connection: sqlite3.Connection, key: str, after: int, names: Iterable[str]) -> bytes:
    identity = snapshots.identity_of(connection, key)
    if identity is None:
        return b""
    entry = {
        "version": _FORMAT,
        "agent": identity._asdict(),
        "versions": versions.after(connection, key, after),
        "files": {name: losses.record_of(connection, key, name) for name in sorted(names)},
    }
    return json.dumps(entry, separators=(",", ":"), default=bytes.hex).encode() + b"\n"


def _renumbered(newest: int, old: Sequence[int], numbers: Mapping[int, int], seq: int) -> int:
    """A version's number in the store that took it over. One that was pruned gets the next version's."""
    return seq if seq <= newest else numbers[old[min(bisect_left(old, seq), len(old) - 1)]]


def _from_hex(row: list[Any], place: int) -> list[Any]:
    return [*row[:place], bytes.fromhex(row[place]), *row[place + 1 :]]
