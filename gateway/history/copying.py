"""Copies the files whose newest version has no copy yet, and records why any could not be copied."""

import errno
import hashlib
import math
import shutil
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from gateway.installation import Installation
from gateway.store import snapshots, versions
from gateway.store.copies import Copies, needed_bytes, register_all, total_bytes
from gateway.store.secrets import label_copies
from memory_doctor import Agent, Diagnosis, Environment, limits
from memory_doctor.changes.findings import LIES_OUTSIDE, TOO_LARGE
from memory_doctor.core.symlinks import trusted_target
from memory_doctor.errors import StateError, errno_name
from memory_doctor.files.disk import Disk, OffLimits
from memory_doctor.notes.tree import Note, note_bytes
from repair_executor import durable

MEGABYTE = 1024 * 1024
_NO_ROOM = "`copy_max_megabytes` leaves no room"
_DISK_FULL = "the state folder's disk is full"
# Copies leave this much of the disk free, or a quarter of a tiny one, so that the store can still be written.
_RESERVED_BYTES = 16 * MEGABYTE
_BLOCK_BYTES = 4096
_MOST_HELD_BYTES = 32 * MEGABYTE


class Copying(NamedTuple):
    copied: int
    # Why each of the other files has no copy, by its name.
    unprotected: Mapping[str, str]


class DiagnosedFiles:
    """Reads again the files that a diagnosis has read, first for their versions and then for their copies."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        self._disk = Disk(diagnosis.fence)
        self._real_folder = cache(self._disk.real)
        self._held: dict[str, bytes] = {}
        self._room = _MOST_HELD_BYTES

    def hold(self, note: Note) -> bytes | None:
        """Like `read`, but as far as there is room, the bytes wait in memory for `read` to take them."""
        data = self.read(note)
        if data is not None and len(data) <= self._room:
            self._held[note.name], self._room = data, self._room - len(data)
        return data

    def read(self, note: Note) -> bytes | None:
        """If the file has changed since the diagnosis, return None: the next snapshot takes it."""
        if note.name in self._held:
            return self._held.pop(note.name)
        try:
            is_plain = note.inline is None and not note.linked
            data = self._read_plain(note.path) if is_plain else note_bytes(Disk(self._disk.fence), note)
        except OSError:
            return None
        return data if note.facts and hashlib.sha256(data).hexdigest() == note.facts.sha256 else None

    def _read_plain(self, path: str) -> bytes:
        folder, _, name = path.rpartition("/")
        real = f"{self._real_folder(folder or '/').rstrip('/')}/{name}"
        if not self._disk.fence.allows(real):
            raise OffLimits
        return self._disk.read_listed(real, limits.NOTE_BYTES)


def keep_copies(
    installation: Installation, diagnosis: Diagnosis, wanted: Mapping[str, Note], files: DiagnosedFiles
) -> Copying:
    """Copy these files. Their versions are on record already, so `forget` finds a copy even after a kill."""
    copies, key = Copies(installation.state_dir), diagnosis.agent.key
    notes, unprotected = _split_off_barred(diagnosis.agent, wanted, installation.environment)
    room = _room(installation, sum(note.stat.size for note in notes.values())) if notes else 0
    space = _disk_space(installation)
    written: dict[str, tuple[int, bool]] = {}
    # The smallest go first, so that one huge file cannot take the room of many.
    for note in sorted(notes.values(), key=lambda note: note.stat.size):
        if note.facts is None or note.facts.sha256 in written:
            continue
        if note.stat.size > room:
            unprotected[note.name] = _NO_ROOM
        elif note.stat.size > space:
            unprotected[note.name] = _DISK_FULL
        elif (data := files.read(note)) is not None:
            try:
                copies.write(note.facts.sha256, data)
            except StateError as error:
                unprotected[note.name] = _cause(error)
            else:
                room, space = room - len(data), space - len(data) - _BLOCK_BYTES
                written[note.facts.sha256] = len(data), bool(note.facts.flaws and note.facts.flaws.secrets)
    copies.flush(written)
    with installation.database.writing() as connection:
        register_all(connection, written)
        label_copies(connection, copies, key)
        if written or unprotected != versions.unprotected(connection, key):
            versions.mark_unprotected(connection, key, unprotected)
            snapshots.revise(connection, key)
    return Copying(len(written), unprotected)


def _split_off_barred(
    agent: Agent, wanted: Mapping[str, Note], environment: Environment
) -> tuple[dict[str, Note], dict[str, str]]:
    """Return the files that may be copied, with their links resolved, and why each of the others may not."""
    notes, barred = {}, {}
    for name, note in wanted.items():
        if note.errno == errno.EFBIG:
            barred[name] = TOO_LARGE
        elif not note.linked:
            notes[name] = note
        elif target := trusted_target(agent, note.path, environment):
            notes[name] = note._replace(path=target, linked=False)
        else:
            barred[name] = LIES_OUTSIDE
    return notes, barred


def _room(installation: Installation, wanted: int) -> int:
    """How many bytes may be added. Copies that pruning can take count as room, but finding them is slow."""
    cap = installation.settings.monitor.copy_max_megabytes * MEGABYTE
    with installation.database.reading() as connection:
        free = cap - total_bytes(connection)
        return free if wanted <= free else cap - needed_bytes(connection)


def _disk_space(installation: Installation) -> float:
    """How many bytes the disk can spare. Some network file systems report no size at all."""
    with durable.state_errors(installation.state_dir, "measure"):
        disk = shutil.disk_usage(installation.state_dir)
    return disk.free - min(_RESERVED_BYTES, disk.total // 4) if disk.total else math.inf


def _cause(error: StateError) -> str:
    cause = error.__cause__
    if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
        return _DISK_FULL
    return f"its copy cannot be written ({errno_name(cause) if isinstance(cause, OSError) else error.reason})"
