"""Gives each file its fate, from what the prompt and the search index hold."""

from itertools import chain
from pathlib import Path

from memory_doctor.checks.layouts import Layout
from memory_doctor.core.source import Obstacle, Source
from memory_doctor.hosts.openclaw.indexes import Search
from memory_doctor.hosts.openclaw.releases import Release
from memory_doctor.notes.tree import Note

_SHOWN_ORDER = ("agents", "soul", "identity", "user", "tools", "bootstrap", "memory", "heartbeat")
_UNSEARCHED: dict[Obstacle, str] = {
    "not indexed": "the search index does not hold it as it is now",
    "switched off": "memory search is off",
    "not checked": "the doctor could not compare it with a search index",
}


def sources_of(release: Release, layout: Layout, prompt: list[Source], search: Search | None) -> list[Source]:
    """One record per file: the prompt's, the notes, the misplaced ones, and the extra ones that are searched.

    `search` is None where there is no config to say how the agent searches.
    """
    indexed = search.indexed if search else frozenset()

    def searched(note: Note) -> Source:
        if note.path in indexed:
            return Source(note.path, "note", "on_demand", "indexed", note)
        if search and note.path in search.displaced:
            return Source.of(note, "note", "never", "not indexed", "its name collides with another's in QMD")
        reason = search.obstacle if search and note.facts else "not checked"
        return Source(note.path, "note", "never", reason, note, None, _UNSEARCHED[reason])

    def unless_indexed(source: Source) -> Source:
        if source.fate == "never" and source.load is None and source.path in indexed:
            return source._replace(fate="on_demand", reason="indexed", detail=None)
        return source

    first = [source for source in prompt if source.reason != "wrong place"]
    if release.sorts_prompt:
        first.sort(key=lambda source: _place_in_prompt(release, Path(source.path)))
    if lower := layout.lower.note:
        first.append(Source.of(lower, "note", "never", "shadowed", "the host loads only MEMORY.md"))
    sources: dict[str, Source] = {}
    for source in chain(
        map(unless_indexed, first),
        map(searched, layout.memory.tree.notes),
        map(unless_indexed, prompt),
        map(searched, search.extra_notes if search else ()),
    ):
        sources.setdefault(source.path, source)
    checklist = str(layout.upper.place.path.with_name("HEARTBEAT.md"))
    if checklist in sources:
        sources[checklist] = sources[checklist]._replace(is_checklist=True)
    return list(sources.values())


def _place_in_prompt(release: Release, path: Path) -> tuple[int, str]:
    """The key by which the prompt's files are sorted.

    Files of one name stand together, by path. Where USER.md has its own limit, those keep their order.
    """
    name = path.stem.lower()
    return _SHOWN_ORDER.index(name), "" if name == "user" and release.caps_user_file else str(path).lower()
