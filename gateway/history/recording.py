"""Records a snapshot: a version of each of an agent's files that has changed, and how that was judged."""

import codecs
import errno
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import AbstractContextManager
from typing import NamedTuple

from gateway.history import missing_agents, retention
from gateway.history.copying import Copying, DiagnosedFiles, keep_copies
from gateway.installation import Installation
from gateway.store import finding_log, losses, snapshots, versions
from gateway.store.copies import Copies, check_some
from gateway.store.database import Transaction
from gateway.store.manifests import Manifests
from gateway.store.versions import Version
from memory_doctor import Agent, Diagnosis
from memory_doctor.changes.judge import Change
from memory_doctor.changes.sketch import sketch_of
from memory_doctor.core.baseline import Baseline, FileVersion
from memory_doctor.discovery.agents import Undiscovered, Unmatched
from memory_doctor.files import posix
from memory_doctor.files.access import Access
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
    turn: str | None = None,
) -> tuple[Diagnosis, Recorded]:
    """Diagnose, and record what was seen. At the end of a `turn`, that is its conversation's id, or empty."""
    with snapshot_lock(installation, agent.key):
        return record_locked(installation, agent, now, run_git=run_git, turn=turn)


def record_locked(
    installation: Installation, agent: Agent, now: float | None, *, run_git: bool, turn: str | None = None
) -> tuple[Diagnosis, Recorded]:
    """Like `record_snapshot`, for a caller that holds the `snapshot_lock`."""
    _catch_up(installation, agent)
    diagnosis = _diagnose_and_cache(installation, agent, run_git)
    recorded = _Recorder(installation, diagnosis, time.time() if now is None else now, turn).record()
    if recorded.copying and recorded.copying.copied:
        retention.keep_within_cap(installation)
    return diagnosis, recorded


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

    def __init__(
        self, installation: Installation, diagnosis: Diagnosis, now: float, turn: str | None
    ) -> None:
        self._installation, self._diagnosis, self._now, self._turn = installation, diagnosis, now, turn
        self._agent, self._key = diagnosis.agent, diagnosis.agent.key
        self._copies, self._diagnosed = Copies(installation.state_dir), DiagnosedFiles(diagnosis)
        self._baseline = diagnosis.options.baseline or Baseline({})
        facts = diagnosis.facts
        self._files = {note.name: note for note in facts.versioned if note.facts}
        self._roles: dict[str, Role] = {
            source.path: source.role for source in facts.sources if source.role != "note"
        }
        self._over = {str(load.path) for load in facts.loads if load.is_over}

    def record(self) -> Recorded:
        if self._baseline.unavailable:
            return Recorded(skipped=f"the history store {self._baseline.unavailable}")
        if isinstance(self._agent, Undiscovered):
            return Recorded(skipped="its host's agents could not be found")
        if isinstance(self._agent, Unmatched) or self._agent.is_unmapped:
            return Recorded(skipped="its folder was not found")
        if self._agent.gone:
            missing_agents.record_gone(self._installation, self._diagnosis, self._now)
            return Recorded(skipped="it has gone")
        if not (self._files or self._diagnosis.options.baseline or self._diagnosis.memory):
            return Recorded(skipped="it has no Markdown files")
        new = [(change, version) for change in self._changes() if (version := self._version(change))]
        with self._installation.database.writing() as connection:
            snapshots.mark_seen(connection, self._key, snapshots.Identity.of(self._agent), self._now)
            check_some(connection, self._copies, self._key)
            self._write(connection, new)
            wanted = self._to_copy(connection) if self._keeps_copies else {}
        missing_agents.record_present(self._installation, self._diagnosis)
        is_first = not self._copies.folder.exists()
        copying = keep_copies(self._installation, self._diagnosis, wanted, self._diagnosed)
        is_blind = self._diagnosis.history is None and bool(self._baseline.notes)
        is_away = is_blind or not self._diagnosis.was_checked("history", None)
        skipped = "its files could not be compared" if is_away and not new else None
        return Recorded(skipped, len(new), copying, is_first)

    @property
    def _keeps_copies(self) -> bool:
        return self._installation.settings.monitor.keep_copies

    def _labels(self, note: Note) -> tuple[Role, bool]:
        """The file's role, and whether it is over its host's limit."""
        return self._roles.get(note.path, "note"), note.path in self._over

    def _changes(self) -> Sequence[Change]:
        if self._diagnosis.history:
            return self._diagnosis.history.changes
        # Without a comparison, a new version could bury the last good one with no loss on record.
        return [Change(name, None, None, {}) for name in self._files if name not in self._baseline.notes]

    def _version(self, change: Change) -> Version | None:
        """The record of a change, or None if the file has changed again since it was judged."""
        before, note = self._baseline.notes.get(change.name), self._files.get(change.name)
        data = self._diagnosed.hold(note) if note else b""
        if data is None:
            return None
        role, is_over = self._labels(note) if note else (before.role if before else "note", False)
        is_of_a_turn = change.by is None and self._turn is not None and self._diagnosis.history is not None
        return Version(
            change.name,
            role,
            _hash_of(note) if note else None,
            len(data),
            sketch_of(data, note.facts) if note else b"",
            is_over,
            self._now,
            *_line_changes(self._copies.read(before.sha256) if before else b"", data),
            "conversation" if is_of_a_turn else change.by,
            self._turn or None if is_of_a_turn else None,
            change.loss.accident if change.loss else None,
            access.text if note and (access := _access_of(note)) else None,
        )

    def _relabelled(self) -> Iterator[FileVersion]:
        for name, before in self._baseline.notes.items():
            if (note := self._files.get(name)) and before.sha256 == _hash_of(note):
                (role, is_over), access = self._labels(note), _access_of(note, before.access)
                if (before.role, before.over_limit, before.access) != (role, is_over, access):
                    yield before._replace(role=role, over_limit=is_over, access=access)

    def _write(self, connection: Transaction, new: list[tuple[Change, Version]]) -> None:
        history, relabelled = self._diagnosis.history, list(self._relabelled())
        settled = self._baseline.reviewed.keys() & history.settled if history else set()
        if not (new or relabelled or settled or self._diagnosis.options.baseline is None):
            return
        newest = versions.newest_seq(connection, self._key)
        versions.relabel(connection, relabelled)
        self._append(connection, new)
        losses.mark_reviewed(connection, self._key, settled)
        snapshots.revise(connection, self._key)
        # A change can bring back, or as the doctor's take back, the lines that another file lost.
        reaches_others = any(change.returns or change.taken_back for change, _ in new)
        names = {*settled, *(change.name for change, _ in new if history)}
        names.update(loss.note.name for loss in self._baseline.losses if reaches_others)
        manifests = Manifests(self._installation.state_dir)
        if any(each.access != self._baseline.notes[each.name].access for each in relabelled):
            manifests.rewrite(connection, self._key)
        else:
            manifests.extend(connection, self._key, newest, names)

    def _append(self, connection: Transaction, new: list[tuple[Change, Version]]) -> None:
        history = self._diagnosis.history
        for change, _ in new:
            if history and change.name in history.unreviewed:
                losses.await_review(connection, self._key, change.name)
        numbers = versions.append(connection, self._key, [version for _, version in new], self._now)
        for (change, _), number in zip(new, numbers, strict=True):
            losses.void_returns(connection, self._key, change.taken_back)
            if change.returns:
                losses.add_returns(connection, number, change.returns)
            if change.loss:
                losses.add(connection, self._key, change.loss, self._now)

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


def _access_of(note: Note, known: Access | None = None) -> Access | None:
    """Who may open the file. To spare a call for every note, an unchanged mode and group are enough."""
    mode, group = note.stat.mode & 0o777, note.stat.gid
    try:
        return known if known == (mode, group, "") else Access(mode, group, posix.acl_of(note.path).hex())
    except OSError:
        return known


def _line_changes(old: bytes | None, new: bytes) -> tuple[int | None, int | None]:
    """Count the lines added and removed. One that only moved is neither, and binary data has none."""
    if old is None or b"\0" in old or b"\0" in new:
        return None, None
    before, after = (
        old.removeprefix(codecs.BOM_UTF8).splitlines(),
        new.removeprefix(codecs.BOM_UTF8).splitlines(),
    )
    common = (Counter(before) & Counter(after)).total() if before and after else 0
    return len(after) - common, len(before) - common


def record_turn(installation: Installation, agent: Agent, turn: str | None = None) -> None:
    diagnosis, _ = record_snapshot(installation, agent, run_git=False, turn=turn)
    with installation.database.writing() as connection:
        finding_log.record(connection, finding_log.Observation.of(diagnosis), time.time())
