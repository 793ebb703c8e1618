"""Takes a snapshot: each note's path, size and hash, and with `keep_copies` its content."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress

from gateway.installation import Installation
from gateway.models.history import Snapshot
from gateway.store import snapshots
from gateway.store.copies import Copies, Version
from gateway.store.database import Transaction
from memory_doctor import Agent, Diagnosis
from memory_doctor.checks.history import NOTE_MISSING, SHRUNK
from memory_doctor.core.baseline import Earlier, EarlierNote, Loss
from memory_doctor.scan.disk import Disk
from memory_doctor.scan.notes import Note, note_bytes
from memory_doctor.scan.sketch import sketch_of
from repair_executor import durable

MEGABYTE = 1024 * 1024


def take_snapshot(
    installation: Installation, agent: Agent, now: float | None = None, *, run_git: bool = True
) -> tuple[Diagnosis, Snapshot]:
    """Diagnose, and record what the diagnosis saw. A loss that it found stays on record."""
    with durable.locked(installation.state_dir / "locks" / f"snapshot-{agent.key}.lock", "Another snapshot"):
        diagnosis = installation.diagnose(agent, run_git=run_git)
        return diagnosis, _Recorder(installation, diagnosis, time.time() if now is None else now).record()


class _Recorder:
    def __init__(self, installation: Installation, diagnosis: Diagnosis, now: float) -> None:
        self._database, self._settings = installation.database, installation.settings.monitor
        self._diagnosis, self._agent, self._now = diagnosis, diagnosis.agent, now
        self._copies = Copies(installation.state_dir)
        self._earlier = self._diagnosis.options.earlier or Earlier({})
        memory = self._diagnosis.memory
        self._notes = [note for note in memory.tree.notes if note.facts and note.is_filled] if memory else []

    def record(self) -> Snapshot:
        memory, losses = self._diagnosis.memory, self._diagnosis.losses
        # Recording now would overwrite the last good state with one that was not really seen.
        blind = (
            memory is None or not memory.is_complete or (losses is None and self._diagnosis.options.earlier)
        )
        changed = [] if blind else list(self._changed())
        with self._database.writing() as connection:
            snapshots.mark_seen(connection, self._agent, self._now)
            to_copy, no_room = ([], 0) if blind else self._write(connection, changed, losses or [])
        copied = sum(map(self._copy, to_copy))
        if copied:
            with self._database.writing() as connection:
                snapshots.revise(connection, self._agent, self._now)
        return Snapshot(
            agent_id=self._agent.id,
            notes=0 if blind else len(self._notes),
            losses=sum(problem.code in (NOTE_MISSING, SHRUNK) for problem in self._diagnosis.problems),
            copied=copied,
            not_copied=no_room,
            skipped="no folder of notes could be compared" if blind else None,
        )

    def _changed(self) -> Iterator[EarlierNote]:
        over = {str(load.path) for load in self._diagnosis.loads if load.is_over}
        for note in self._notes:
            before, is_over = self._earlier.notes.get(note.name), note.path in over
            if before and note.facts and before.sha256 == note.facts.sha256:
                if before.over_limit != is_over:
                    yield before._replace(over_limit=is_over)
            elif note.facts and (data := self._bytes_of(note)) is not None:
                yield EarlierNote(
                    note.name, len(data), note.facts.sha256, sketch_of(data), is_over, self._now
                )

    def _bytes_of(self, note: Note) -> bytes | None:
        """Read the note. If it has changed since the diagnosis, return None: the next snapshot takes it."""
        with suppress(OSError):
            data = note_bytes(Disk(self._diagnosis.fence), note)
            if note.facts and hashlib.sha256(data).hexdigest() == note.facts.sha256:
                return data
        return None

    def _write(
        self, connection: Transaction, changed: list[EarlierNote], losses: list[Loss]
    ) -> tuple[list[Note], int]:
        before = self._earlier.notes
        gone = before.keys() - {note.name for note in self._notes} - self._diagnosis.unjudged
        superseded = [before[name] for name in (*gone, *(note.name for note in changed)) if name in before]
        versions = [Version(self._path_of(note.name), note.sha256, note.size) for note in superseded]
        self._copies.mark_last_seen(connection, versions, self._now)
        snapshots.update_notes(connection, self._agent, changed, gone)
        losses_changed = losses != list(self._earlier.losses)
        if losses_changed:
            snapshots.replace_losses(connection, self._agent, losses, self._now)
        if gone or changed or losses_changed or self._diagnosis.options.earlier is None:
            snapshots.revise(connection, self._agent, self._now)
        return self._register_copies(connection, changed) if self._settings.keep_copies else ([], 0)

    def _register_copies(self, connection: Transaction, changed: list[EarlierNote]) -> tuple[list[Note], int]:
        """Record the copies to be made. Returns their notes, and for how many more there is no room.

        The row is written before the file, so that `forget` knows of every copy even after a crash.
        """
        held, names = self._copies.held(), {note.name for note in changed}
        room = self._settings.copy_max_megabytes * MEGABYTE - self._copies.needed_bytes(connection)
        versions, to_copy, no_room = [], [], 0
        for note in self._notes:
            sha256 = note.facts.sha256 if note.facts else ""
            is_new = held.get(sha256) != note.stat.size
            if note.linked or not (is_new or note.name in names):
                continue
            if is_new and note.stat.size > room:
                no_room += 1
                continue
            versions.append(Version(self._path_of(note.name), sha256, note.stat.size))
            if is_new:
                room -= note.stat.size
                held[sha256] = note.stat.size
                to_copy.append(note)
        self._copies.register(connection, versions, self._now)
        return to_copy, no_room

    def _copy(self, note: Note) -> bool:
        data = self._bytes_of(note)
        if data is not None and note.facts:
            self._copies.add(note.facts.sha256, data)
        return data is not None

    def _path_of(self, name: str) -> str:
        return os.path.join(self._agent.real_workspace, name)
