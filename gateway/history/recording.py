"""Records a snapshot: a version of each of an agent's files that has changed, and the losses to carry."""

import codecs
import errno
import os
import time
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import wait
from contextlib import AbstractContextManager
from typing import NamedTuple

from gateway.history import missing_agents
from gateway.history.copying import Copying, bytes_as_diagnosed, keep_copies
from gateway.installation import Installation
from gateway.store import finding_log, snapshots, versions
from gateway.store.copies import Copies, check_some
from gateway.store.database import Transaction
from gateway.store.manifests import Manifests
from gateway.store.versions import CarriedLoss, Version
from memory_doctor import Agent, Diagnosis
from memory_doctor.changes.sketch import sketch_of
from memory_doctor.core.baseline import Baseline, FileVersion, path_named
from memory_doctor.discovery.agents import Undiscovered
from memory_doctor.notes.tree import Note
from memory_doctor.terms import Role
from repair_executor import durable

_FIRST_SAVE_SECONDS = 0.5


class Recorded(NamedTuple):
    """What a snapshot wrote, or why it was `skipped`. `is_first` says that it made the folder of copies."""

    skipped: str | None
    versions: int = 0
    copying: Copying | None = None
    is_first: bool = False


def record_snapshot(
    installation: Installation,
    agent: Agent,
    now: float | None = None,
    *,
    run_git: bool = True,
    accepted: Collection[str] = (),
) -> tuple[Diagnosis, Recorded]:
    """Diagnose, and record what was seen. Losses stay on record, except those of the `accepted` files."""
    with snapshot_lock(installation, agent.key):
        _catch_up(installation, agent)
        diagnosis = _diagnose_and_cache(installation, agent, run_git)
        recorder = _Recorder(installation, diagnosis, time.time() if now is None else now)
        return diagnosis, recorder.record(accepted)


def snapshot_lock(installation: Installation, key: str) -> AbstractContextManager[None]:
    return durable.locked(installation.state_dir / "locks" / f"snapshot-{key}.lock", "Another snapshot")


def _diagnose_and_cache(installation: Installation, agent: Agent, run_git: bool) -> Diagnosis:
    """Diagnose, and save what is learnt as it goes, so that a run that is cut short helps the next."""
    cache, running = installation.note_cache, installation.start_diagnosis(agent, run_git=run_git)
    if not installation.settings.monitor.keep_copies:
        cache.erase(agent.key)  # descriptions and links are memory text
        return running.result()
    seconds = _FIRST_SAVE_SECONDS
    while not wait([running], seconds).done:
        cache.save_progress(agent.key)
        seconds *= 2
    cache.save(agent.key, running.result().disk)
    return running.result()


def _catch_up(installation: Installation, agent: Agent) -> None:
    """Bring the store level with the agent's manifest, so that the diagnosis compares with the true past."""
    manifests = Manifests(installation.state_dir)
    with installation.database.writing() as connection:
        manifests.catch_up(connection, agent.key, time.time())


class _Recorder:
    """Writes what one diagnosis saw to the store, the manifest and the copies."""

    def __init__(self, installation: Installation, diagnosis: Diagnosis, now: float) -> None:
        self._installation, self._diagnosis, self._now = installation, diagnosis, now
        self._agent, self._key = diagnosis.agent, diagnosis.agent.key
        self._copies = Copies(installation.state_dir)
        self._baseline = diagnosis.options.baseline or Baseline({})
        facts = diagnosis.facts
        self._files = {note.name: note for note in facts.versioned if note.facts}
        self._roles: dict[str, Role] = {
            source.path: source.role for source in facts.sources if source.role != "note"
        }
        self._over = {str(load.path) for load in facts.loads if load.is_over}
        # Without a comparison, a new version could bury the last good one with no loss on record.
        self._is_blind = diagnosis.losses is None and bool(self._baseline.notes or self._baseline.losses)

    def record(self, accepted: Collection[str]) -> Recorded:
        if self._baseline.unavailable:
            return Recorded(skipped=f"the history store {self._baseline.unavailable}")
        if isinstance(self._agent, Undiscovered):
            return Recorded(skipped="its host's agents could not be found")
        if self._agent.gone:
            missing_agents.record_gone(self._installation, self._diagnosis, self._now)
            return Recorded(skipped="it has gone")
        if not (self._files or self._diagnosis.options.baseline or self._diagnosis.memory):
            return Recorded(skipped="it has no Markdown files")
        new = [*self._written(), *self._removed()]
        with self._installation.database.writing() as connection:
            snapshots.mark_seen(connection, self._key, snapshots.Identity.of(self._agent), self._now)
            check_some(connection, self._copies, self._key)
            self._write(connection, new, accepted)
            wanted = self._to_copy(connection) if self._keeps_copies else {}
        missing_agents.record_present(self._installation, self._diagnosis)
        is_first = not self._copies.folder.exists()
        copying = keep_copies(self._installation, self._diagnosis, wanted)
        is_away = self._is_blind or not self._diagnosis.was_checked("history", None)
        skipped = "its files could not be compared" if is_away and not new else None
        return Recorded(skipped, len(new), copying, is_first)

    @property
    def _keeps_copies(self) -> bool:
        return self._installation.settings.monitor.keep_copies

    def _labels(self, note: Note) -> tuple[Role, bool]:
        """The file's role, and whether it is over its host's limit."""
        return self._roles.get(note.path, "note"), note.path in self._over

    def _written(self) -> Iterator[Version]:
        for name, note in self._files.items():
            before = self._baseline.notes.get(name)
            if before and (self._is_blind or before.sha256 == _hash_of(note)):
                continue
            if (data := bytes_as_diagnosed(self._diagnosis, note)) is not None:
                lines = _line_changes(self._copies.read(before.sha256) if before else b"", data)
                role, is_over = self._labels(note)
                yield Version(
                    name, role, _hash_of(note), len(data), sketch_of(data), is_over, self._now, *lines
                )

    def _removed(self) -> Iterator[Version]:
        absent = self._baseline.notes.keys() - self._files.keys() - self._diagnosis.unjudged
        for name in () if self._is_blind else sorted(absent):
            # A file that is merely no source this time has not been removed.
            if not os.path.isfile(path_named(self._agent.workspace, name)):
                before = self._baseline.notes[name]
                lines = _line_changes(self._copies.read(before.sha256), b"")
                yield Version(name, before.role, None, 0, b"", False, self._now, *lines)

    def _relabelled(self) -> Iterator[FileVersion]:
        for name, before in self._baseline.notes.items():
            if (note := self._files.get(name)) and before.sha256 == _hash_of(note):
                role, is_over = self._labels(note)
                if (before.role, before.over_limit) != (role, is_over):
                    yield before._replace(role=role, over_limit=is_over)

    def _write(self, connection: Transaction, new: list[Version], accepted: Collection[str]) -> None:
        newest, relabelled = versions.newest_seq(connection, self._key), list(self._relabelled())
        found = self._baseline.losses if self._diagnosis.losses is None else self._diagnosis.losses
        losses = [
            CarriedLoss(loss.note.version, loss.kind, loss.since or self._now, loss.lines, loss.reported)
            for loss in found
            if loss.note.name not in accepted
        ]
        is_first = self._diagnosis.options.baseline is None
        if new or relabelled or is_first or losses != versions.losses_of(connection, self._key):
            versions.relabel(connection, relabelled)
            for version in new:
                versions.append(connection, self._key, version, self._now)
            versions.replace_losses(connection, self._key, losses)
            snapshots.revise(connection, self._key)
            Manifests(self._installation.state_dir).extend(connection, self._key, newest)

    def _to_copy(self, connection: Transaction) -> dict[str, Note]:
        """Pick the recorded files whose present text has no copy, also those now too large to read."""
        hashes = versions.without_copy(connection, self._key)
        notes = (self._files[name] for name in hashes if name in self._files)
        huge = (note for note in self._diagnosis.facts.versioned if note.errno == errno.EFBIG)
        return {
            **{note.name: note for note in notes if _hash_of(note) == hashes[note.name]},
            **{note.name: note for note in huge if note.name in self._baseline.notes},
        }


def _hash_of(note: Note) -> str:
    return note.facts.sha256 if note.facts else ""


def _line_changes(old: bytes | None, new: bytes) -> tuple[int | None, int | None]:
    """Count the lines added and removed. One that only moved is neither, and binary data has none."""
    if old is None or b"\0" in old or b"\0" in new:
        return None, None
    before, after = (data.removeprefix(codecs.BOM_UTF8).splitlines() for data in (old, new))
    common = (Counter(before) & Counter(after)).total() if before and after else 0
    return len(after) - common, len(before) - common


def record_turn(installation: Installation, agent: Agent) -> None:
    diagnosis, _ = record_snapshot(installation, agent, run_git=False)
    with installation.database.writing() as connection:
        finding_log.record(connection, finding_log.Observation.of(diagnosis), time.time())
