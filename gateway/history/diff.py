"""Compares recorded versions with the files on disk now, or with the ones that they replaced."""

import errno
import hashlib
import os
from collections.abc import Iterator, Sequence
from itertools import chain

from gateway.history import states
from gateway.history.files import covers, path_of, went_with_its_folder
from gateway.history.states import State
from gateway.installation import Installation
from gateway.models.changes import AtTime, AtVersion, Comparison, Difference, Files, Point, Recorded
from gateway.store import timeline
from gateway.store.database import Transaction
from memory_doctor import limits
from memory_doctor.core.redaction import PathNamer
from memory_doctor.core.symlinks import trusted_target
from memory_doctor.engine import fence_of
from memory_doctor.errors import NotFound
from memory_doctor.files.disk import Disk

# Stands for the hash of a file that is there and cannot be read. It equals that of no version.
_UNREAD = "unread"


def compare(installation: Installation, choices: Sequence[Files], start: Point | None) -> Comparison:
    """Compare the disk with a point in the past, by default the one before the latest change.

    An agent whose snapshots do not reach that far is left out. If all are, that is an error.
    """
    if isinstance(start, AtVersion):
        with installation.database.reading() as connection:
            choices = [states.version_among(connection, choices, start.number)[0]]
    found, faults = [], []
    for files in choices:
        try:
            found.append(_Comparer(installation, files).since(start))
        except NotFound as fault:
            faults.append(fault)
    dated = [fault for fault in faults if fault.reason != "no_snapshot"]
    if faults and not found:
        raise (dated or faults)[0]
    return Comparison(chain.from_iterable(found), list(map(str, dated)))


def change_of(installation: Installation, choices: Sequence[Files], number: int) -> Difference:
    """Compare a version with the one that it replaced. The disk has no part in it."""
    with installation.database.reading() as connection:
        files, version = states.version_among(connection, choices, number)
        start = None if version.change == "added" else states.version_before(connection, version)
    old = states.kept_text(installation, start) if start else None
    new = states.kept_text(installation, version) if version.sha256 else None
    return Difference(files.agent, path_of(files.agent, version.name), start, old, new)


def difference(installation: Installation, files: Files, name: str, start: Recorded | None) -> Difference:
    """Compare one of these files with a version. A copy that is missing is an obstacle, and no error."""
    try:
        return _Comparer(installation, files).difference(name, start)
    except NotFound as fault:
        return Difference(files.agent, path_of(files.agent, name), start, obstacle=str(fault))


class _Comparer:
    """Compares the chosen files of one agent."""

    def __init__(self, installation: Installation, files: Files) -> None:
        self._installation, self._files, self._agent = installation, files, files.agent
        self._disk = Disk(fence_of(files.agent, installation.environment))

    def since(self, start: Point | None) -> Iterator[Difference]:
        with self._installation.database.reading() as connection:
            first = states.first_version(connection, self._files)
            latest = self._in_view(states.state_up_to(connection, self._files))
            then = self._in_view(self._state_at(connection, start)) if start else latest
        now = self._hashes_now(latest, then)
        if start is None and latest and not _differing(latest, now):
            with self._installation.database.reading() as connection:
                then = self._before_latest_change(connection, latest, first)
        return (self.difference(name, then.get(name)) for name in _differing(then, now))

    def _in_view(self, state: State) -> State:
        """Leave out the files of a worktree or project that has gone, unless a path asks for them."""
        if self._files.name or self._files.folder:
            return state
        return {name: each for name, each in state.items() if not went_with_its_folder(self._agent, name)}

    def _state_at(self, connection: Transaction, start: Point) -> State:
        if isinstance(start, AtTime):
            return states.state_at_time(connection, self._files, start.moment)
        version = states.version_among(connection, [self._files], start.number)[1]
        return states.state_at_version(connection, self._files, version)

    def _before_latest_change(self, connection: Transaction, latest: State, first: Recorded) -> State:
        last = max(latest.values())
        if last.change == "added" and last.at == first.at:  # the first snapshot found the files as they were
            return latest
        begins = last.version if self._files.name else timeline.snapshot_around(connection, last)[0]
        return states.state_up_to(connection, self._files, begins - 1)

    def _hashes_now(self, latest: State, then: State) -> dict[str, str | None]:
        """Hash the files on disk. Only a diagnosis can tell which new files are the agent's sources."""
        if self._files.name is not None:
            return {self._files.name: self._hash(self._files.name)}
        is_covered, files = covers(self._files), self._installation.diagnose(self._agent).facts.versioned
        seen = {note.name: note.facts.sha256 for note in files if note.facts and is_covered(note.name)}
        seen |= {note.name: _UNREAD for note in files if not note.facts and is_covered(note.name)}
        return {name: self._hash(name) for name in (latest.keys() | then.keys()) - seen.keys()} | seen

    def _hash(self, name: str) -> str | None:
        try:
            data = self._read(name, follow=True)
        except OSError:
            return _UNREAD
        return None if data is None else hashlib.sha256(data).hexdigest()

    def _read(self, name: str, *, follow: bool = False) -> bytes | None:
        path = path_of(self._agent, name)
        target = trusted_target(self._agent, path, self._installation.environment)
        try:
            return self._disk.read(target or path, limit=limits.NOTE_BYTES, follow=follow)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def difference(self, name: str, start: Recorded | None) -> Difference:
        bare = Difference(self._agent, path_of(self._agent, name), start)
        namer, was_asked_for = PathNamer(self._agent.roots), self._files.name is not None
        if not (was_asked_for or namer.may_name(bare.path)):
            if went_with_its_folder(self._agent, name):
                return bare._replace(obstacle="It has gone with its folder. Give its path to see its text.")
            hint = " Give its path to see how." if start and start.has_copy else ""
            outside = f"It has changed, and lies outside the agent's own folders.{hint}"
            return bare._replace(path=namer.name(bare.path), obstacle=outside)
        try:
            old = states.kept_text(self._installation, start) if start and start.sha256 else None
            return bare._replace(old=old, new=self._read(name))
        except NotFound as fault:
            if was_asked_for:
                raise
            return bare._replace(
                obstacle=f"It has {'changed' if os.path.lexists(bare.path) else 'gone'}. {fault}"
            )
        except OSError as error:
            return bare._replace(obstacle=_why_unread(error))


def _differing(state: State, now: dict[str, str | None]) -> list[str]:
    return sorted(name for name in now if now[name] != (state[name].sha256 if name in state else None))


def _why_unread(error: OSError) -> str:
    if error.errno == errno.EFBIG:
        return f"The file on disk is over {limits.NOTE_BYTES // 2**20} MiB, and too large to compare."
    if error.errno == errno.ELOOP:
        return "The file on disk is a symbolic link, whose text is not shown."
    return f"The file on disk cannot be read: {error.strerror}."
