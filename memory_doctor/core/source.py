"""A file that could feed an agent, and what becomes of it.

A host works out each file's fate once. Every later stage reads that record, and none works it out again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from memory_doctor.notes.tree import Note
from memory_doctor.terms import Fate, Role, Unit

# The first and last of a run of lines, counted from 1 at each line feed.
Lines = tuple[int, int]
Route = Literal["listed", "indexed", "path rule", "subfolder", "in the folder", "described", "named"]
Obstacle = Literal[
    "shadowed",
    "refused",
    "blocked",
    "not approved",
    "wrong place",
    "switched off",
    "unlisted",
    "not indexed",
    "not checked",
]


@dataclass(frozen=True, slots=True)
class Load:
    """How much of one file the host puts in the prompt, in the host's own unit.

    A file over its limit of which nothing is lost belongs to a host that refuses further saves instead.
    """

    path: Path
    unit: Unit
    size: int
    limit: int
    loaded: int
    # The setting or rule behind the limit, for the message; `assumed` when no config was there to ask.
    limit_name: str
    assumed: bool = False
    # The first and last line that are not wholly loaded, and how many units come before the loss.
    lost_lines: Lines | None = None
    lost_from: int | None = None
    # Why the host will not load the file at all, such as "it is a hard link".
    refusal: str | None = None
    # Where `limit` is what earlier files leave of a shared budget: the limit that would hold without them.
    own_limit: int | None = None
    # True where the file is most likely written for another host, so that a cut is only information.
    is_incidental: bool = False
    # Where the host also has a limit in another unit, which is further off: that unit and the room under it.
    other_room: tuple[Unit, int] | None = None

    @property
    def is_over(self) -> bool:
        return self.lost_lines is not None or self.size > self.limit


class Listing(NamedTuple):
    """What the prompt says of a skill or a subagent, whose own text loads only when it is used."""

    name: str
    # `loaded` if its description is in the prompt, and `cut` if only its name or a part is.
    fate: Literal["loaded", "cut", "never"]
    # The bytes that this takes of the prompt.
    size: int = 0
    is_skill: bool = True
    # Whether the agent writes it, so that it is memory and its versions are kept.
    is_agents_own: bool = False


class Source(NamedTuple):
    """One file and its fate. `reason` is the route to an `on_demand` file, or what stops a `never` one."""

    path: str
    role: Role
    fate: Fate
    reason: Route | Obstacle | None = None
    # What was read of the file. None where it is no regular file, or is not this agent's to read.
    note: Note | None = None
    # Present where the host holds the file to a limit.
    load: Load | None = None
    # The reason in full, as a clause such as "CLAUDE.md beside it takes its place". It holds no memory text.
    detail: str | None = None
    # Lines that the host leaves out by design, such as comments, and entries that its scanner withholds.
    stripped: tuple[Lines, ...] = ()
    blocked: tuple[Lines, ...] = ()
    # True for a file that another agent checks and keeps, such as the user's own instructions in a project.
    borrowed: bool = False
    # True for a file that the host rewrites or prunes by itself. It is checked, but its text is never lost.
    regenerated: bool = False
    # True for a config, or an import that is no instruction text. It is checked, but is never lost.
    is_projects: bool = False
    # True for a list that the agent is told to clear as it works. Clearing it is no accident.
    is_checklist: bool = False
    # For a file that loads only once the work reaches a subfolder of the project, that folder.
    folder: Path | None = None
    listing: Listing | None = None

    @property
    def is_skill(self) -> bool:
        return self.listing is not None and self.listing.is_skill

    @property
    def is_versioned(self) -> bool:
        is_installed = self.listing is not None and not self.listing.is_agents_own
        return not (self.regenerated or self.is_projects or is_installed)

    def absent_lines(self) -> set[int]:
        """The numbers of the lines that are cut, stripped or blocked, and so not whole in the prompt."""
        lost = (self.load.lost_lines,) if self.load and self.load.lost_lines else ()
        return {n for first, last in (*lost, *self.stripped, *self.blocked) for n in range(first, last + 1)}

    @classmethod
    def of(
        cls,
        note: Note,
        role: Role,
        fate: Fate,
        reason: Route | Obstacle | None = None,
        detail: str | None = None,
    ) -> "Source":
        return cls(note.path, role, fate, reason, note, detail=detail)

    @classmethod
    def measured(cls, load: Load, role: Role, note: Note | None) -> "Source":
        """The record of a file that is meant for the prompt. Its measurement decides its fate."""
        if load.refusal:
            return cls(str(load.path), role, "never", "refused", note, load, load.refusal)
        return cls(str(load.path), role, "cut" if load.lost_lines else "loaded", None, note, load)


def other_notes(
    notes: Iterable[Note], described: Iterable[Source], fate: Fate, reason: Route | Obstacle
) -> list[Source]:
    """Give one fate to all those notes that have no record among `described`."""
    known = {source.path for source in described}
    return [Source(note.path, "note", fate, reason, note) for note in notes if note.path not in known]


def with_others(sources: Sequence[Source], others: Iterable[Source]) -> list[Source]:
    """Add the records of skills and the like. A file that is among both, such as by an import, has one."""
    by_path = {source.path: source for source in sources}
    for other in others:
        first = by_path.setdefault(other.path, other)
        by_path[other.path] = other if first.fate == "never" else first._replace(listing=other.listing)
    return list(by_path.values())


def loaded_together(sources: Iterable[Source], folder: Path | None) -> list[Source]:
    """The sources that are not for some other subfolder than this one and those above it."""
    chain = {None, folder, *(folder.parents if folder else ())}
    return [each for each in sources if each.folder in chain]
