"""A file that could feed an agent, and what becomes of it.

A host works out each file's fate once. Every later stage reads that record, and none works it out again.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from memory_doctor.models.inventory import Unit
from memory_doctor.scan.notes import Note

Role = Literal["instructions", "index", "note"]
# Whole in the prompt at the start; there in part; not there, but within the agent's reach; out of its reach.
Fate = Literal["loaded", "cut", "on_demand", "never"]
Route = Literal["listed", "indexed", "path rule", "in the folder"]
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
    lost_lines: tuple[int, int] | None = None
    lost_from: int | None = None
    # Why the host will not load the file at all, such as "it is a hard link".
    refusal: str | None = None

    @property
    def is_over(self) -> bool:
        return self.lost_lines is not None or self.size > self.limit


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

    @classmethod
    def of(cls, note: Note, role: Role, fate: Fate, reason: Route | Obstacle | None = None) -> "Source":
        return cls(note.path, role, fate, reason, note)

    @classmethod
    def measured(cls, load: Load, role: Role, note: Note | None) -> "Source":
        """The record of a file that is meant for the prompt. Its measurement decides its fate."""
        if load.refusal:
            return cls(str(load.path), role, "never", "refused", note, load)
        return cls(str(load.path), role, "cut" if load.lost_lines else "loaded", None, note, load)


def other_notes(
    notes: Iterable[Note], described: Iterable[Source], fate: Fate, reason: Route | Obstacle
) -> list[Source]:
    """Give one fate to all those notes that have no record among `described`."""
    known = {source.path for source in described}
    return [Source(note.path, "note", fate, reason, note) for note in notes if note.path not in known]
