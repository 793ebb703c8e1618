"""Tells a diagnosis which notes have moved to another agent, as it may not look in that agent's folder."""

import hashlib
import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

from gateway.store import presence
from gateway.store.database import Database, StoreUnusable
from memory_doctor import Agent, limits
from memory_doctor.core.baseline import Earlier, EarlierNote
from memory_doctor.scan.disk import Disk

# How much of a note's lines its namesake must hold, where that has been edited since the move.
_MOVED_SHARE = 0.8
_FEWEST_SHARED_NAMES = 2
_SHARED_SECONDS = 5.0

_Listings = list[tuple[Agent, frozenset[str]]]


class Neighbours:
    """Lists the workspaces of the live agents of one kind."""

    def __init__(self, everyone: Callable[[], Sequence[Agent]]) -> None:
        self._everyone = everyone
        self._last: dict[str, tuple[float, _Listings]] = {}

    def listings(self, kind: str, *, fresh: bool) -> _Listings:
        """Unless `fresh`, one look serves all agents for a few seconds, so a pass makes few of them."""
        last, now = self._last.get(kind), time.monotonic()
        if fresh or last is None or now - last[0] > _SHARED_SECONDS:
            disk, agents = Disk(), (a for a in self._everyone() if a.kind == kind and a.live)
            last = self._last[kind] = now, [(agent, disk.names_or_none(agent.workspace)) for agent in agents]
        return last[1]


class Moves:
    """Answers `Earlier.moved` for one agent. It looks at no other agent until a note is missing or empty."""

    def __init__(self, agent: Agent, earlier: Earlier, neighbours: Neighbours, database: Database) -> None:
        self._agent, self._earlier, self._neighbours, self._database = agent, earlier, neighbours, database
        self._searches: dict[bool, _Search] = {}
        self._answers: dict[EarlierNote, bool] = {}

    def __call__(self, note: EarlierNote) -> bool:
        if note not in self._answers:
            self._answers[note] = self._has_moved(note)
        return self._answers[note]

    def still_hold(self) -> bool:
        """Whether every answer so far would be given again, so that a diagnosis made from them stands."""
        self._searches = {}
        return all(self._has_moved(note) == answer for note, answer in list(self._answers.items()))

    def _has_moved(self, note: EarlierNote) -> bool:
        own = Disk().look(self._agent.workspace / note.name).target
        if not note.size or note.name.startswith("../") or (own and own.size):
            return False
        # A stale look could raise a false alarm only about a loss that is not yet on record.
        fresh = self._earlier.gone_since is None and self._earlier.notes.get(note.name) == note
        if fresh not in self._searches:
            listings = self._neighbours.listings(self._agent.kind, fresh=fresh)
            self._searches[fresh] = _Search(self._agent, self._earlier, listings, self._database)
        return self._searches[fresh].finds(note)


class _Search:
    """Looks for an agent's notes under the same names in the workspaces of the others."""

    def __init__(self, agent: Agent, earlier: Earlier, listings: _Listings, database: Database) -> None:
        self._agent, self._earlier, self._database = agent, earlier, database
        own = {_first_part(note.name) for note in earlier.workspace_files()}
        fewest = max(_FEWEST_SHARED_NAMES, len(own) / 2)
        self._by_name: dict[str, list[Agent]] = defaultdict(list)
        # The agents that seem to have taken this memory over, and may have edited it since.
        self._heirs: set[str] = set()
        for other, names in listings:
            if other.real_workspace != agent.real_workspace and (shared := own & names):
                for name in shared:
                    self._by_name[name].append(other)
                if len(shared) >= fewest or self._succeeds(other):
                    self._heirs.add(other.id)

    def finds(self, note: EarlierNote) -> bool:
        namesakes = self._by_name.get(_first_part(note.name), ())
        holders = (other for other in namesakes if self._holds(other, note))
        return any(self._succeeds(other) or not self._had_it_first(other, note) for other in holders)

    def _had_it_first(self, other: Agent, note: EarlierNote) -> bool:
        """Whether the other agent merely has a twin of the note, as from a template."""
        with suppress(StoreUnusable), self._database.reading() as connection:
            return presence.held_before(connection, other.key, note)
        return False

    def _holds(self, other: Agent, note: EarlierNote) -> bool:
        path = os.path.join(other.workspace, note.name)
        with suppress(OSError):
            if os.lstat(path).st_size == note.size or other.id in self._heirs:
                data = Disk().read(path, limit=limits.NOTE_BYTES)
                if hashlib.sha256(data).hexdigest() == note.sha256:
                    return True
                return other.id in self._heirs and self._is_within(note, data)
        return False

    def _is_within(self, note: EarlierNote, data: bytes) -> bool:
        copy = self._earlier.copy(note.sha256)
        lines = _lines(copy.read()) if copy else set()
        return bool(lines) and len(lines & _lines(data)) >= _MOVED_SHARE * len(lines)

    def _succeeds(self, other: Agent) -> bool:
        return any(home == self._agent.workspace for home, _ in other.former_homes)


def _first_part(name: str) -> str:
    return name.partition("/")[0]


def _lines(data: bytes) -> set[bytes]:
    return {line.strip() for line in data.splitlines()} - {b""}
