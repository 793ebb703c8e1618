"""Tells a diagnosis which notes have moved to another agent, as it may not look in that agent's folder."""

import hashlib
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from gateway.store import presence
from gateway.store.database import Database, StoreUnusable
from memory_doctor import Agent, limits
from memory_doctor.core.baseline import Baseline, FileVersion
from memory_doctor.files.disk import Disk

# How much of a note's lines its namesake must hold, where that has been edited since the move.
_MOVED_SHARE = 0.8
_FEWEST_SHARED_NAMES = 2
# Names that more agents than this have in common are no sign of a move.
_MOST_ALIKE = 8
_SHARED_SECONDS = 5.0
# How far a file's timestamp may lag behind the clock.
_CLOCK_TICK_NS = 20_000_000

_Listings = list[tuple[Agent, frozenset[str]]]


class _Look(NamedTuple):
    began_ns: int
    # On the monotonic clock.
    expires: float
    listings: _Listings


class Neighbours:
    """Lists the workspaces of the live agents of one kind. One look serves all agents for a few seconds."""

    def __init__(self, everyone: Callable[[], Sequence[Agent]]) -> None:
        self._everyone = everyone
        self._lock = threading.Lock()
        self._last: dict[str, _Look] = {}

    def listings(self, kind: str, after_ns: int) -> _Listings:
        """The names in each workspace, from a look that began after this moment."""
        with self._lock:
            last = self._last.get(kind)
            if last is None or last.began_ns <= after_ns or time.monotonic() > last.expires:
                began, disk = time.time_ns(), Disk()
                agents = (agent for agent in self._everyone() if agent.kind == kind and agent.live)
                listings = [(agent, disk.names_or_none(agent.workspace)) for agent in agents]
                last = self._last[kind] = _Look(began, time.monotonic() + _SHARED_SECONDS, listings)
            return last.listings


class Moves:
    """Answers `Baseline.moved` for one agent. It looks at no other agent until a note is missing or empty."""

    def __init__(self, agent: Agent, baseline: Baseline, neighbours: Neighbours, database: Database) -> None:
        self._agent, self._baseline, self._neighbours, self._database = agent, baseline, neighbours, database
        self._search: _Search | None = None
        self._answers: dict[FileVersion, bool] = {}

    def __call__(self, note: FileVersion) -> bool:
        if note not in self._answers:
            self._answers[note] = self._has_moved(note)
        return self._answers[note]

    def still_hold(self) -> bool:
        """Whether every answer so far would be given again, so that a diagnosis made from them stands."""
        baseline, now = self._baseline, time.time_ns()
        self._search = None
        for note, answer in list(self._answers.items()):
            # A loss that is already on record can wait for the next shared look.
            is_news = baseline.gone_since is None and baseline.notes.get(note.name) == note
            if self._has_moved(note, now if is_news else 0) != answer:
                return False
        return True

    def _has_moved(self, note: FileVersion, after_ns: int = 0) -> bool:
        if not note.size or note.name.startswith("../"):
            return False
        path, disk = self._agent.workspace / note.name, Disk()
        own = disk.look(path).target
        if own and own.size:
            return False
        if self._search is None:
            # A look from before the note left would raise a false alarm.
            changed = (found.ctime_ns for each in (path, *path.parents) if (found := disk.look(each).target))
            left_ns = next(changed, 0) + _CLOCK_TICK_NS
            listings = self._neighbours.listings(self._agent.kind, max(after_ns, left_ns))
            self._search = _Search(self._agent, self._baseline, listings, self._database)
        return self._search.finds(note, is_wiped=own is not None)


class _Search:
    """Looks for an agent's notes under the same names in the workspaces of the others."""

    def __init__(self, agent: Agent, baseline: Baseline, listings: _Listings, database: Database) -> None:
        self._agent, self._baseline, self._database = agent, baseline, database
        own = {_first_part(note.name) for note in baseline.workspace_files()}
        fewest = max(_FEWEST_SHARED_NAMES, len(own) / 2)
        self._by_name: dict[str, list[Agent]] = defaultdict(list)
        self._vacated: dict[str, bool] = {}
        successors, alike = set[str](), set[str]()
        for other, names in listings:
            if other.real_workspace != agent.real_workspace and (shared := own & names):
                for name in shared:
                    self._by_name[name].append(other)
                if self._succeeds(other):
                    successors.add(other.id)
                elif len(shared) >= fewest:
                    alike.add(other.id)
        # The agents that seem to have taken this memory over, and may have edited it since.
        self._successors = successors | (alike if len(alike) <= _MOST_ALIKE else set())

    def finds(self, note: FileVersion, *, is_wiped: bool) -> bool:
        """Whether the note has moved. One that is still there, but empty, can only be in its new home."""
        similar_names = self._by_name.get(_first_part(note.name), ())
        holders = (other for other in similar_names if self._holds(other, note))
        return any(self._succeeds(other) or (not is_wiped and self._took(other, note)) for other in holders)

    def _took(self, other: Agent, note: FileVersion) -> bool:
        """Whether the other agent's file can have come from here.

        Moving or copying a file renews its ctime. Moving the folder that holds it does not.
        """
        found = Disk().look(other.workspace / note.name).target
        is_newer = found is not None and found.ctime_ns + _CLOCK_TICK_NS >= note.recorded_at * 1e9
        return (is_newer or self._left_with_its_folder(note)) and not self._had_it_first(other, note)

    def _left_with_its_folder(self, note: FileVersion) -> bool:
        folder = os.path.dirname(note.name)
        if folder not in self._vacated:
            disk, workspace = Disk(), self._agent.workspace
            beside = (
                each for each in self._baseline.workspace_files() if os.path.dirname(each.name) == folder
            )
            self._vacated[folder] = not any(disk.look(workspace / each.name).exists for each in beside)
        return self._vacated[folder]

    def _had_it_first(self, other: Agent, note: FileVersion) -> bool:
        """Whether the other agent merely has a twin of the note, as from a template."""
        with suppress(StoreUnusable), self._database.reading() as connection:
            return presence.held_before(connection, other.key, note)
        return False

    def _holds(self, other: Agent, note: FileVersion) -> bool:
        path = os.path.join(other.workspace, note.name)
        disk = Disk()
        found = disk.look(path).target
        with suppress(OSError):
            if found and (found.size == note.size or other.id in self._successors):
                data = disk.read(path, limit=limits.NOTE_BYTES)
                if hashlib.sha256(data).hexdigest() == note.sha256:
                    return True
                return other.id in self._successors and self._is_within(note, data)
        return False

    def _is_within(self, note: FileVersion, data: bytes) -> bool:
        copy = self._baseline.copy(note.sha256)
        lines = _lines(copy.read()) if copy else set()
        return bool(lines) and len(lines & _lines(data)) >= _MOVED_SHARE * len(lines)

    def _succeeds(self, other: Agent) -> bool:
        return any(home == self._agent.workspace for home, _ in other.former_homes)


def _first_part(name: str) -> str:
    return name.partition("/")[0]


def _lines(data: bytes) -> set[bytes]:
    return {line.strip() for line in data.splitlines()} - {b""}
