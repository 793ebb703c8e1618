"""Takes a snapshot: each note's path, size and hash, and with `keep_copies` its content."""

import hashlib
import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress

from gateway.service import Service
from gateway.store.baselines import NOTE_COLUMNS
from gateway.store.copies import Copies
from memory_doctor import Agent, Diagnosis
from memory_doctor.checks.history import NOTE_MISSING, SHRUNK
from memory_doctor.core.baseline import Earlier, EarlierNote, Loss
from memory_doctor.models.base import Payload
from memory_doctor.scan.disk import Disk
from memory_doctor.scan.notes import Note, note_bytes
from memory_doctor.scan.sketch import sketch_of
from repair_executor import durable

MEGABYTE = 1024 * 1024


class Snapshot(Payload):
    """`notCopied` counts the notes for which `copy_max_megabytes` left no room."""

    agent_id: str
    notes: int
    losses: int
    copied: int
    not_copied: int
    skipped: str | None = None


def take_snapshot(
    service: Service, agent: Agent, now: float | None = None, *, run_git: bool = True
) -> tuple[Diagnosis, Snapshot]:
    """Diagnose, and record what the diagnosis saw. A loss that it found is carried along."""
    with durable.locked(service.state_dir / "locks" / f"snapshot-{agent.key}.lock", "Another snapshot"):
        diagnosis = service.diagnose(agent, run_git=run_git)
        return diagnosis, _Recorder(service, diagnosis, time.time() if now is None else now).record()


class _Recorder:
    def __init__(self, service: Service, diagnosis: Diagnosis, now: float) -> None:
        self._database, self._settings = service.database, service.settings.monitor
        self._exam, self._agent, self._now = diagnosis.exam, diagnosis.agent, now
        self._copies = Copies(service.state_dir)
        self._earlier = self._exam.options.earlier or Earlier({})
        memory = self._exam.memory
        self._notes = [note for note in memory.tree.notes if note.facts and note.is_filled] if memory else []

    def record(self) -> Snapshot:
        memory, losses = self._exam.memory, self._exam.losses
        # Recording now would overwrite the last good state with one that was not really seen.
        blind = memory is None or not memory.is_complete or (losses is None and self._exam.options.earlier)
        changed = [] if blind else list(self._changed())
        with self._database.writing() as connection:
            connection.execute(
                "UPDATE agents SET seen_at = ? WHERE agent_key = ?", (self._now, self._agent.key)
            )
            to_copy, no_room = ([], 0) if blind else self._write(connection, changed, losses or [])
        copied = sum(map(self._copy, to_copy))
        if copied:
            with self._database.writing() as connection:
                self._revise(connection)
        return Snapshot(
            agent_id=self._agent.id,
            notes=0 if blind else len(self._notes),
            losses=sum(problem.code in (NOTE_MISSING, SHRUNK) for problem in self._exam.problems),
            copied=copied,
            not_copied=no_room,
            skipped="no folder of notes could be compared" if blind else None,
        )

    def _changed(self) -> Iterator[EarlierNote]:
        over = {str(load.path) for load in self._exam.loads if load.is_over}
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
        """None if the note has changed again since the diagnosis. The next snapshot then sees to it."""
        with suppress(OSError):
            data = note_bytes(Disk(self._exam.disk.fence), note)
            if note.facts and hashlib.sha256(data).hexdigest() == note.facts.sha256:
                return data
        return None

    def _write(
        self, connection: sqlite3.Connection, changed: list[EarlierNote], losses: list[Loss]
    ) -> tuple[list[Note], int]:
        key, before = self._agent.key, self._earlier.notes
        gone = before.keys() - {note.name for note in self._notes} - self._exam.unjudged
        superseded = [before[name] for name in (*gone, *(note.name for note in changed)) if name in before]
        connection.executemany(
            "UPDATE copies SET seen_at = ? WHERE path = ? AND sha256 = ?",
            [(self._now, self._path_of(note.name), note.sha256) for note in superseded],
        )
        connection.executemany(
            "DELETE FROM notes WHERE agent_key = ? AND name = ?", [(key, os.fsencode(name)) for name in gone]
        )
        connection.executemany(
            f"REPLACE INTO notes (agent_key, {NOTE_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(key, os.fsencode(note.name), *note[1:]) for note in changed],
        )
        if losses != list(self._earlier.losses):
            connection.execute("DELETE FROM losses WHERE agent_key = ?", (key,))
            connection.executemany(
                f"""INSERT INTO losses (agent_key, {NOTE_COLUMNS}, kind, since)
                    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                [(key, os.fsencode(n.name), *n[1:], kind, since or self._now) for n, kind, since in losses],
            )
        if gone or changed or losses != list(self._earlier.losses) or self._exam.options.earlier is None:
            self._revise(connection)
        return self._register_copies(connection, changed) if self._settings.keep_copies else ([], 0)

    def _revise(self, connection: sqlite3.Connection) -> None:
        row = (self._agent.key, os.fsencode(self._agent.real_workspace), secrets.token_hex(8), self._now)
        connection.execute("REPLACE INTO agents VALUES (?, ?, ?, ?)", row)

    def _register_copies(
        self, connection: sqlite3.Connection, changed: list[EarlierNote]
    ) -> tuple[list[Note], int]:
        """The row comes before the file, so that `forget` knows of every copy even after a crash."""
        held, names = self._copies.held(), {note.name for note in changed}
        room = self._settings.copy_max_megabytes * MEGABYTE - self._copies.needed_bytes(connection)
        rows, to_copy, no_room = [], [], 0
        for note in self._notes:
            sha256 = note.facts.sha256 if note.facts else ""
            is_new = held.get(sha256) != note.stat.size
            if note.linked or not (is_new or note.name in names):
                continue
            if is_new and note.stat.size > room:
                no_room += 1
                continue
            rows.append((self._path_of(note.name), sha256, note.stat.size, self._now))
            if is_new:
                room -= note.stat.size
                held[sha256] = note.stat.size
                to_copy.append(note)
        connection.executemany("REPLACE INTO copies VALUES (?, ?, ?, ?)", rows)
        return to_copy, no_room

    def _copy(self, note: Note) -> bool:
        data = self._bytes_of(note)
        if data is not None and note.facts:
            self._copies.add(note.facts.sha256, data)
        return data is not None

    def _path_of(self, name: str) -> bytes:
        return os.fsencode(os.path.join(self._agent.real_workspace, name))
