"""What the two search backends share: opening an index, and comparing it with the notes."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from memory_doctor.checks.layouts import Layout
from memory_doctor.core.code import Code
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Obstacle
from memory_doctor.core.steps import Blocked, Checking, Steps
from memory_doctor.files import sqlite
from memory_doctor.files.places import Place
from memory_doctor.hosts.openclaw import backend_codes as codes
from memory_doctor.notes.tree import Note
from memory_doctor.terms import Fields
from memory_doctor.text import counted, sampled

T = TypeVar("T")
GRACE_SECONDS = 600


@dataclass(frozen=True)
class Search:
    """What is known of the agent's search. Each stage of the `index` step returns a fuller copy."""

    backend: Fields
    qmd: Fields | None
    # Files of the extra search paths that lie in the agent's own folders.
    extra_notes: Sequence[Note] = ()
    # The paths of the files that the index holds as they are now, and what stops all the others.
    indexed: frozenset[str] = frozenset()
    obstacle: Obstacle = "not checked"
    # The paths of the notes that another note's name keeps out of the index.
    displaced: frozenset[str] = frozenset()

    def with_backend(self, **fields: Any) -> "Search":
        return replace(self, backend=self.backend | fields)

    def with_extra_notes(self, ctx: CheckContext, notes: Iterable[Note]) -> "Search":
        return replace(self, extra_notes=[note for note in notes if ctx.namer.may_name(note.path)])

    def with_indexed(self, paths: Iterable[str]) -> "Search":
        return replace(self, indexed=frozenset(paths), obstacle="not indexed")


def open_index(ctx: CheckContext, place: Place, read: sqlite.Reader[T], corrupt: Code) -> Checking[T]:
    """Read an index. If that fails, report the cause and raise `Blocked`."""
    if not place.is_readable_file or not ctx.disk.may_read(place.path):
        raise Blocked("the index cannot be opened")
    try:
        return sqlite.read_database(ctx.disk, place.path, read)
    except (sqlite.DatabaseBusy, sqlite.DatabaseTooNew) as error:
        raise Blocked(f"the index cannot be read now: {error}") from None
    except sqlite.DatabaseDamaged as error:
        yield Problem(corrupt, f"The index is damaged ({error}).", place.path)
    except sqlite.DatabaseUnreadable as error:
        yield Problem(codes.STATUS_UNAVAILABLE, f"The index cannot be read ({error}).", place.path)
    raise Blocked("the index cannot be read")


def check_never_indexed(ctx: CheckContext, layout: Layout) -> Iterator[Problem]:
    """Report the notes and links that neither backend ever indexes."""
    tree = layout.memory.tree
    for note in tree.notes:
        if not note.name.endswith(".md") and note.is_filled:
            message = "The host indexes only names that end in lowercase .md."
            yield Problem(codes.INDEX_SKIPPED, message, note.path)
    for link in (layout.upper.place.entry, layout.folder.entry, *map(ctx.disk.look, tree.links)):
        if link.is_link and (link.is_directory or (link.is_file and link.path.suffix == ".md")):
            yield Problem(
                codes.INDEX_SKIPPED, "The host does not index through a symbolic link.", str(link.path)
            )


def attempt(ctx: CheckContext, step_name: str, part: Checking[T]) -> Checking[T | None]:
    """Run `part` and return its result. If it ends early, the step counts as skipped and None is returned."""
    steps = Steps(ctx.disk)
    result = steps.run(step_name, lambda: part)
    yield from steps.done()[0].outcomes
    return result


@dataclass
class Drift:
    """How an index differs from the notes.

    `current` holds the paths of the notes that it has right. Each difference is a name, with the time at
    which the disk changed.
    """

    current: list[str] = field(default_factory=list)
    changed: list[tuple[str, float]] = field(default_factory=list)
    missing: list[tuple[str, float]] = field(default_factory=list)
    deleted: list[tuple[str, float]] = field(default_factory=list)
    # The paths of the notes that are missing, and that no rebuild would bring in.
    displaced: set[str] = field(default_factory=set)

    def add_note(self, ctx: CheckContext, note: Note, *, known: bool) -> None:
        (self.changed if known else self.missing).append((label_of(ctx, note.path), note.stat.mtime_ns / 1e9))

    def add_deleted(self, ctx: CheckContext, path: Path) -> None:
        """Record a deleted note, at the time of the nearest folder that is still there."""
        folders = (ctx.disk.look(folder).target for folder in path.parents)
        nearest = next(filter(None, folders), None)
        self.deleted.append((label_of(ctx, str(path)), nearest.mtime_ns / 1e9 if nearest else 0))

    def coverage(self) -> Fields:
        current, changed = len(self.current), len(self.changed)
        missing = len(self.missing) + len(self.displaced)
        notes = current + changed + missing
        return {
            "notes": notes,
            "current": current,
            "changed": changed,
            "missing": missing,
            "deleted": len(self.deleted),
        }

    def overdue(self, ctx: CheckContext) -> str | None:
        """The differences that the host has had time to follow, in words."""
        parts = []
        for differences, what in (
            (self.missing, "not indexed"),
            (self.changed, "changed"),
            (self.deleted, "deleted"),
        ):
            names = [name for name, at in differences if ctx.clock.has_passed(at + GRACE_SECONDS)]
            if names:
                parts.append(f"{counted(len(names), 'note')} {what} ({sampled(names)})")
        return "; ".join(parts) or None


def is_gone(ctx: CheckContext, path: Path) -> bool:
    """Whether an indexed file is missing. One that the doctor may not read counts as present."""
    return ctx.disk.may_read(path) and ctx.disk.can_see(path) and ctx.disk.look(path).is_missing


def label_of(ctx: CheckContext, path: str) -> str:
    return os.path.relpath(path, ctx.agent.workspace) if ctx.namer.may_name(path) else ctx.namer.name(path)
