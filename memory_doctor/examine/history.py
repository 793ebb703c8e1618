"""Compares an agent's notes with their earlier states, and gathers what the history checks need."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from memory_doctor.checks import history
from memory_doctor.core.baseline import Earlier, EarlierNote, Loss
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Load
from memory_doctor.examine.steps import (
    Blocked,
    Checking,
    Skipped,
    Unread,
)
from memory_doctor.examine.visit import Visit
from memory_doctor.scan.fence import is_within
from memory_doctor.scan.notes import Note, note_bytes
from memory_doctor.scan.sketch import line_hashes, sketched


class Losses(NamedTuple):
    """What the next snapshot carries along: the losses, and the names of notes that could not be seen."""

    found: list[Loss]
    unjudged: frozenset[str]


def examine_history(visit: Visit, memory: Memory, loads: Sequence[Load]) -> Checking[Losses]:
    """Report the notes that have gone or shrunk since the last snapshot."""
    earlier, workspace = visit.options.earlier, visit.agent.workspace
    if earlier is None:
        raise Skipped("there is no snapshot yet; `memory-doctor snapshot` takes one")
    if earlier.unavailable:
        yield Problem(history.UNAVAILABLE, f"The history store {earlier.unavailable}.")
        raise Blocked("the history store cannot be read")
    comparison = _Comparison(visit, memory, earlier)
    losses = comparison.losses(loads)
    for loss in losses:
        if loss.note.name not in comparison.unjudged and not _is_recovered(visit, loss):
            size, copy = comparison.size_of(loss.note.name), earlier.copy(loss.note.sha256)
            yield history.loss_problem(workspace, loss, size, copy)
    yield from (Unread(workspace / name) for name in comparison.unjudged)
    return Losses(losses, frozenset(comparison.unjudged))


def _is_recovered(visit: Visit, loss: Loss) -> bool:
    """Whether the old text stands beside the note.

    Such a loss is still carried, so that it is reported again if the repair is rolled back.
    """
    sibling = visit.disk.look(visit.agent.workspace / history.recovered_name(loss.note)).target
    return sibling is not None and sibling.size > 0


class _Comparison:
    def __init__(self, visit: Visit, memory: Memory, earlier: Earlier) -> None:
        self._visit = visit
        self._tree = memory.tree
        self._earlier = earlier
        self.unjudged: set[str] = set()
        self._notes = {note.name: note for note in memory.tree.notes}
        self._hashes = {note.facts.sha256 for note in memory.tree.notes if note.facts}

    def losses(self, loads: Sequence[Load]) -> list[Loss]:
        suspects = [*self._carried(), *self._new()]
        wanted = frozenset[int]().union(*(sketched(loss.note.sketch) for loss in suspects))
        holders = self._holders(wanted, min(loss.note.recorded_at for loss in suspects)) if wanted else {}
        by_path = {str(load.path): load for load in loads}
        return [
            loss
            for loss in suspects
            if not history.is_tidying(
                loss,
                self.size_of(loss.note.name),
                self._survival(loss.note, holders),
                by_path.get(self._path(loss.note.name)),
            )
        ]

    def size_of(self, name: str) -> int:
        return self._notes[name].stat.size if name in self._notes else 0

    def _carried(self) -> Iterator[Loss]:
        for loss in self._earlier.losses:
            expired = self._visit.clock.has_passed((loss.since or 0) + history.LOSS_SECONDS)
            if expired or loss.note.sha256 in self._hashes:
                continue
            # Once another note has had its name, the old text can only be restored beside that.
            name = loss.note.name
            is_taken = not self._is_hidden(name) and (name in self._notes or name in self._earlier.notes)
            yield loss._replace(kind="shrunk") if is_taken else loss

    def _new(self) -> Iterator[Loss]:
        for earlier in self._earlier.notes.values():
            if earlier.sha256 not in self._hashes and not self._is_hidden(earlier.name):
                if earlier.name not in self._notes:
                    yield Loss(earlier, "missing")
                elif history.has_shrunk(earlier, self.size_of(earlier.name)):
                    yield Loss(earlier, "shrunk")

    def _is_hidden(self, name: str) -> bool:
        """Whether the scan could not see this note. It is then neither lost nor known to be safe."""
        path, tree = self._path(name), self._tree
        if name in self._notes:
            hidden = self._notes[name].facts is None
        else:
            hidden = any(is_within(path, folder) for folder in tree.unread_folders) or self._still_exists(
                path
            )
        if hidden:
            self.unjudged.add(name)
        return hidden

    def _still_exists(self, path: str) -> bool:
        entry = self._visit.disk.look(path)
        return not entry.is_missing and not entry.is_directory

    def _holders(self, wanted: frozenset[int], since: float) -> dict[int, list[Note]]:
        """For each wanted line, the notes written after `since` that hold it."""
        disk = self._visit.disk
        kept = disk.recall(_Comparison)
        known: dict[str, frozenset[int]] = kept[1] if kept and kept[0] == wanted else {}
        found: dict[str, frozenset[int]] = {}
        holders: dict[int, list[Note]] = {}
        for note in self._tree.notes:
            if note.facts and self._written_at(note) > since:
                sha256 = note.facts.sha256
                with suppress(OSError):
                    lines = known[sha256] if sha256 in known else wanted & line_hashes(note_bytes(disk, note))
                    found[sha256] = lines
                for line in found.get(sha256, ()):
                    holders.setdefault(line, []).append(note)
        disk.keep(_Comparison, (wanted, found))
        return holders

    def _survival(self, earlier: EarlierNote, holders: dict[int, list[Note]]) -> history.Survival:
        """Text counts as moved only into a note written later: older ones just share boilerplate."""
        lines = sketched(earlier.sketch)
        here = elsewhere = 0
        for line in lines:
            names = {n.name for n in holders.get(line, ()) if self._written_at(n) > earlier.recorded_at}
            here += earlier.name in names
            elsewhere += bool(names) and earlier.name not in names
        return history.Survival(here / max(1, len(lines)), elsewhere / max(1, len(lines)))

    def _written_at(self, note: Note) -> float:
        """When a snapshot first saw this content, under any name."""
        return self._recorded_at.get(note.facts.sha256 if note.facts else "", math.inf)

    @cached_property
    def _recorded_at(self) -> dict[str, float]:
        return {earlier.sha256: earlier.recorded_at for earlier in self._earlier.notes.values()}

    def _path(self, name: str) -> str:
        return os.path.join(self._visit.agent.workspace, name)
