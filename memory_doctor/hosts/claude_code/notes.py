"""Examines the index and the topic files, and gives each its fate."""

from collections.abc import Iterator

from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Source, other_notes
from memory_doctor.examine import layouts
from memory_doctor.examine.steps import (
    Checking,
    Skip,
    Unread,
)
from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.claude_code import topics
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.index_load import measure_index
from memory_doctor.hosts.claude_code.new_index import no_index
from memory_doctor.hosts.claude_code.store import check_project_gone
from memory_doctor.hosts.claude_code.switches import check_switch
from memory_doctor.scan.notes import note_text


def examine_notes(
    visit: Visit, agent: ClaudeAgent, memory: Memory, layout: layouts.FlatLayout
) -> Checking[list[Source]]:
    """Check the index and the topic files, and return the fate of each."""
    disk, (place, note) = visit.disk, layout.index
    text = note_text(disk, note) if note and note.facts else None
    yield from _check_index_exists(visit, memory, layout)
    reached = yield from _check_topics(visit, memory, text if note and note.is_filled else None)
    yield from check_switch(visit, agent) if memory.has_notes else ()
    yield from check_project_gone(agent) if memory.has_notes else ()
    if place.entry.is_link and place.entry.is_file and note is None:
        yield Skip("load", "MEMORY.md links to a file that is not this agent's to read", blocked=True)
    if place.entry.exists and text is None:
        yield Unread(place.path, blinds_step=True)  # without the index, no note's fate is known
        return []
    sources = []
    if text is not None:
        load = disk.reuse(measure_index, text, lambda: measure_index(place.path, text))
        sources.append(Source.measured(load, "index", note))
    listed = [each for each in memory.tree.notes if each.name in reached]
    sources += other_notes(listed, sources, "on_demand", "listed")
    return sources + other_notes(memory.tree.notes, sources, "never", "unlisted")


def _check_index_exists(visit: Visit, memory: Memory, layout: layouts.FlatLayout) -> Iterator[Problem]:
    """Report a missing or blank MEMORY.md, by its cause where there is one."""
    (place, note), lower = layout.index, layouts.read_memory_file(visit, "memory.md")
    yield from layouts.check_lowercase(visit, layout.index, lower)
    is_blank = place.entry.is_missing or bool(note and not note.is_filled)
    found = topics.topic_files(memory.tree.notes) if is_blank else []
    if found and not (lower.note and lower.note.is_filled):
        yield no_index(place.path, found, exists=place.entry.exists)
    else:
        yield from layouts.check_index_exists(layout)


def _check_topics(visit: Visit, memory: Memory, index_text: str | None) -> Checking[set[str]]:
    """Check the topic files, and return the names of the notes that the index leads to."""

    def check() -> tuple[list[Problem], set[str]]:
        found = topics.topic_files(memory.tree.notes)
        reached = topics.reachable(memory, index_text) if index_text else set()
        unlisted = topics.check_listed(found, reached) if index_text else ()
        return [*topics.check_front_matter(found), *unlisted], reached

    problems, reached = visit.disk.reuse(_check_topics, (memory.link_graph, index_text), check)
    yield from problems
    return reached
