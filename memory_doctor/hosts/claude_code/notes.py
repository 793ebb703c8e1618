"""Examines the index and the topic files, and gives each its fate."""

from collections.abc import Callable, Iterator, Sequence, Set
from pathlib import Path
from typing import NamedTuple

from memory_doctor.changes.project_gone import check_project_gone
from memory_doctor.checks import layouts, topics
from memory_doctor.core.context import CheckContext
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.core.source import Obstacle, Source
from memory_doctor.core.steps import Checking, Outcome, Skip, Unread
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.body import swallowed, too_large
from memory_doctor.hosts.claude_code.index_load import Index, read_index
from memory_doctor.hosts.claude_code.new_index import no_index
from memory_doctor.hosts.claude_code.subagents import why_not_loaded
from memory_doctor.hosts.claude_code.switches import check_switch, memory_switch
from memory_doctor.markdown.references import References
from memory_doctor.notes.facts import readable_text
from memory_doctor.notes.tree import Note, note_bytes

_NOT_MENTIONED = "neither MEMORY.md nor a note that it leads to mentions it"
_STRIPPED = "MEMORY.md leads to it only from a comment or frontmatter, which the host strips"
_GARBLED = "MEMORY.md is not plain UTF-8, so the host reads its row garbled"
_PAST_THE_CUT = "MEMORY.md leads to it only from a line past the cut"


class _Whole(NamedTuple):
    """All of MEMORY.md, and what it points to."""

    text: str
    references: References
    is_dense: bool
    # Whether the host reads other text than the writer meant, as from a file in UTF-16.
    is_garbled: bool


class _Reach(NamedTuple):
    """The names of the notes that the index leads to: the whole file, what counts of it, and what loads."""

    whole: Set[str] = frozenset()
    counted: Set[str] = frozenset()
    loaded: Set[str] = frozenset()
    # Why the rest of `whole` does not count.
    uncounted: str = _STRIPPED


def examine_notes(
    ctx: CheckContext,
    agent: ClaudeAgent,
    memory: Memory,
    layout: layouts.FlatLayout,
    imported: Sequence[Source],
) -> Checking[list[Source]]:
    """Check the index and the topic files, and return the fate of each. `imported` are loaded already."""
    place, note = layout.index
    data = note_bytes(ctx.disk, note) if note and note.facts else None
    refusal = too_large(Path(note.path), note.stat.size) if note and agent.role != "subagent" else None
    index = _read_index(ctx, agent, place.path, data) if data is not None and not refusal else None
    in_prompt = frozenset(source.path for source in imported if source.fate == "loaded")
    yield from _check_index_exists(ctx, memory, layout)
    reach = yield from _check_topics(ctx, memory, _whole(note, data), index, in_prompt)
    if memory.has_notes:
        yield from check_switch(ctx, agent)
        yield from check_project_gone(agent)
    sources = [Source.measured(refusal, "index", note)] if refusal else []
    if place.entry.exists and data is None:
        yield from _unread_index(layout.index)
        return sources
    if index:
        sources.append(Source.measured(index.load, "index", note)._replace(stripped=index.stripped))
        if index.swallowed_line:
            yield swallowed(place.path, index.swallowed_line)
    others = [each for each in memory.tree.notes if not note or each.path != note.path]
    if obstacle := _obstacle(ctx, agent):
        return _stopped(ctx, sources, others, *obstacle)
    if note and note.path in in_prompt:
        reach = reach._replace(loaded=reach.counted)
    return sources + _records(ctx, others, (reach, index is None), lambda each: _fate(each, reach, index))


def _whole(note: Note | None, data: bytes | None) -> _Whole | None:
    if not (note and note.facts and note.is_filled and data):
        return None
    return _Whole(readable_text(data), note.facts.references, note.is_dense, is_garbled=b"\0" in data)


def _unread_index(index: layouts.MemoryFile) -> Iterator[Outcome]:
    if index.place.entry.is_link and index.place.entry.is_file and index.note is None:
        yield Skip("load", "MEMORY.md links to a file that is not this agent's to read", blocked=True)
    yield Unread(index.place.path, blinds_step=True)  # without the index, no note's fate is known


def _stopped(
    ctx: CheckContext, index: list[Source], notes: list[Note], reason: Obstacle, detail: str
) -> list[Source]:
    """The records of a folder that is kept from the agent as a whole."""
    return [
        *(each._replace(fate="never", reason=reason, detail=detail) for each in index),
        *_records(
            ctx, notes, (reason, detail), lambda note: Source.of(note, "note", "never", reason, detail)
        ),
    ]


def _records(
    ctx: CheckContext, notes: list[Note], basis: object, record: Callable[[Note], Source]
) -> list[Source]:
    """A record per note. While the `basis` of their fates is equal, an unchanged note keeps its record."""
    known: dict[str, Source] = ctx.disk.reuse(_records, basis, dict)
    if len(known) > len(notes):  # so that the records of deleted notes do not pile up
        known.clear()
    return [
        kept if (kept := known.get(note.path)) and kept.note is note else _kept(known, record(note))
        for note in notes
    ]


def _kept(known: dict[str, Source], source: Source) -> Source:
    known[source.path] = source
    return source


def _read_index(ctx: CheckContext, agent: ClaudeAgent, path: Path, data: bytes) -> Index:
    verbatim = agent.role == "subagent"
    return ctx.disk.reuse(
        read_index, data, lambda: read_index(path, data.decode(errors="replace"), verbatim=verbatim)
    )


def _fate(note: Note, reach: _Reach, index: Index | None) -> Source:
    if note.name in reach.loaded and note.name != "memory.md":
        return Source(note.path, "note", "on_demand", "listed", note)
    if note.name.lower() == "memory.md":
        return Source.of(note, "note", "never", "shadowed", "the host loads only the exact name MEMORY.md")
    if index is None:
        detail = "no MEMORY.md is loaded"
    elif note.name in reach.counted:
        detail = _PAST_THE_CUT
    else:
        detail = reach.uncounted if note.name in reach.whole else _NOT_MENTIONED
    return Source(note.path, "note", "never", "unlisted", note, None, detail)


def _obstacle(ctx: CheckContext, agent: ClaudeAgent) -> tuple[Obstacle, str] | None:
    """What keeps the whole folder from the agent."""
    gone = "its project's folder no longer exists" if agent.project_gone else None
    if clause := agent.superseded or why_not_loaded(ctx, agent) or gone:
        return "wrong place", clause
    return ("switched off", clause) if (clause := memory_switch(ctx, agent)) else None


def _check_index_exists(ctx: CheckContext, memory: Memory, layout: layouts.FlatLayout) -> Iterator[Problem]:
    """Report a missing or blank MEMORY.md, by its cause where there is one."""
    (place, note), lower = layout.index, layouts.read_memory_file(ctx, "memory.md")
    yield from layouts.check_lowercase(ctx, layout.index, lower, memory)
    is_blank = place.entry.is_missing or bool(note and not note.is_filled)
    found = topics.topic_files(memory.tree.notes) if is_blank else []
    if found and not (lower.note and lower.note.is_filled):
        yield no_index(ctx.disk, place.path, found, exists=place.entry.exists)
    elif memory.has_notes:
        yield from layouts.check_index_exists(layout)


def _check_topics(
    ctx: CheckContext, memory: Memory, whole: _Whole | None, index: Index | None, in_prompt: Set[str]
) -> Checking[_Reach]:
    """Check the topic files, and return what the index leads to."""

    def check() -> tuple[list[Problem], _Reach]:
        found = topics.topic_files(memory.tree.notes)
        problems = list(topics.check_front_matter(found))
        if not whole:
            return problems, _Reach()
        reach = _reach(memory, whole, index)
        found = [note for note in found if note.path not in in_prompt]
        if not whole.is_dense:  # its wiki-links are not known
            problems += topics.check_listed(found, reach.whole)
        if index and not index.swallowed_line and not whole.is_garbled:
            problems += topics.check_commented_out(found, reach.whole - reach.counted)
        return problems, reach

    problems, reach = ctx.disk.reuse(_check_topics, (memory.link_graph, whole, index, in_prompt), check)
    yield from problems
    return reach


def _reach(memory: Memory, file: _Whole, index: Index | None) -> _Reach:
    whole = topics.reachable(memory, file.text, file.references)
    if index is None:
        return _Reach(whole)
    counted = whole if index.counted == file.text.strip() else topics.reachable(memory, index.counted)
    loaded = topics.reachable(memory, index.loaded) if index.load.lost_lines else counted
    return _Reach(whole, counted, loaded, _GARBLED if file.is_garbled else _STRIPPED)
