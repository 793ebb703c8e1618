"""Gives each file its fate, from what the prompt and the search index hold."""

from collections.abc import Iterable, Iterator

from memory_doctor.core.source import Obstacle, Source
from memory_doctor.examine.layouts import (
    Layout,
)
from memory_doctor.hosts.openclaw.indexes import Search
from memory_doctor.hosts.openclaw.prompt import Prompt
from memory_doctor.models.inventory import Role
from memory_doctor.scan.notes import Note


def sources_of(layout: Layout, prompt: Prompt, search: Search | None) -> list[Source]:
    """One record per file: the prompt's files, the notes, the strays, and the extra files that are searched.

    `search` is None where there is no config to say how the agent searches.
    """
    sources = {source.path: source for source in _prompt_sources(prompt)}
    indexed = search.indexed if search else frozenset()
    unindexed = search.obstacle if search else "not checked"

    def add(notes: Iterable[Note], role: Role, obstacle: Obstacle | None = None) -> None:
        for note in notes:
            if note.path in sources:
                continue
            if note.path in indexed:
                sources[note.path] = Source(note.path, role, "on_demand", "indexed", note)
            else:
                reason = obstacle or (unindexed if note.facts else "not checked")
                sources[note.path] = Source(note.path, role, "never", reason, note)

    if prompt.files and layout.lower.note:
        add([layout.lower.note], "note", "shadowed")
    add(layout.memory.tree.notes, "note")
    add(prompt.strays, "instructions", "wrong place")
    add(search.extra_notes if search else (), "note")
    return list(sources.values())


def _prompt_sources(prompt: Prompt) -> Iterator[Source]:
    loads = {load.path: load for load in prompt.loads}
    for place, note in prompt.files:
        role: Role = "index" if place.path.name.lower() == "memory.md" else "instructions"
        if load := loads.get(place.path):
            yield Source.measured(load, role, note)
        elif note:
            yield Source.of(note, role, "never", "not checked")
