"""What the two search backends share: the result of the `index` step, and the opening of an index."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from memory_doctor.checks.layouts import Layout
from memory_doctor.core.code import Code
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Obstacle
from memory_doctor.core.steps import Blocked, Checking
from memory_doctor.files import sqlite
from memory_doctor.files.places import Place
from memory_doctor.hosts.openclaw import backend_codes as codes
from memory_doctor.notes.tree import Note
from memory_doctor.terms import Fields

T = TypeVar("T")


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
