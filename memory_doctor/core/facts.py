"""What a host returns about one agent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from memory_doctor.core.memory import Memory
from memory_doctor.core.source import Load, Source
from memory_doctor.core.steps import Step
from memory_doctor.notes.tree import Note
from memory_doctor.terms import Fields


class Probe(NamedTuple):
    """What the embedding provider answered, if it was asked."""

    checked: bool = False
    ok: bool | None = None
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Facts:
    """What a host has found out about an agent. The shared steps, snapshots and the wiki all work from it."""

    steps: tuple[Step, ...]
    # A record per file that could feed the agent. Those for the prompt come first, in the host's order.
    sources: Sequence[Source] = ()
    # None where the agent has no folder of notes, or that could not be entered.
    memory: Memory | None = None
    roots: Sequence[Fields] = ()
    # The host's own sections of the inventory, each under the name of its field there.
    sections: Mapping[str, object] = field(default_factory=dict)
    embedding: Probe = field(default_factory=Probe)
    # The trust that the agent's own memory gives its operator, where the host records one.
    operator_trust: float | None = None
    # The workspace's folder in which a new note reaches the agent, by search, with no edit of another file.
    searched_folder: str | None = None

    @cached_property
    def loads(self) -> list[Load]:
        return [source.load for source in self.sources if source.load and not source.borrowed]

    @cached_property
    def prompt_files(self) -> list[Source]:
        """The sources other than the notes that stay out of the prompt, of which there can be very many."""
        return [each for each in self.sources if each.role != "note" or each.fate in ("loaded", "cut")]

    @property
    def notes(self) -> list[Note]:
        return self.memory.tree.notes if self.memory else []

    @cached_property
    def files_beside_notes(self) -> list[Note]:
        """What was read of the agent's own sources other than its notes, such as instruction files."""
        notes = {note.path for note in self.notes}
        return [s.note for s in self.sources if s.path not in notes and s.note and not s.borrowed]

    @cached_property
    def files(self) -> list[Note]:
        """Every file that was read: the notes, and then the rest."""
        return [*self.notes, *self.files_beside_notes]

    @cached_property
    def versioned(self) -> list[Note]:
        """The files of which snapshots keep versions."""
        others = {source.path for source in self.sources if not source.is_versioned}
        return [note for note in self.files if note.path not in others] if others else self.files
