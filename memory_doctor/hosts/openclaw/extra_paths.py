"""Reads the files and folders that the config adds to the search."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from memory_doctor.checks.content import check_reach
from memory_doctor.examine.steps import (
    Checking,
    Outcome,
    Unread,
)
from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.openclaw.config import (
    dict_of,
    list_of,
    text_of,
)
from memory_doctor.hosts.openclaw.setup import Setup
from memory_doctor.scan.globs import glob_matches
from memory_doctor.scan.notes import Note, NoteTree, read_note, walk_notes
from memory_doctor.scan.places import Place

T = TypeVar("T")


def configured_extra_paths(setup: Setup) -> Iterator[tuple[Path, str | None]]:
    """Each path of `extraPaths`, with its pattern if it has one."""
    for each in list_of(setup.search.get("extraPaths")):
        if written := text_of(each) or text_of(dict_of(each).get("path")):
            yield setup.path(written), text_of(dict_of(each).get("pattern"))


def notes_at(visit: Visit, place: Place, pattern: str | None) -> Checking[list[Note]]:
    """Read the notes in a configured file or folder. A link is not followed, by the host or here."""
    workspace = visit.agent.workspace
    if place.entry.is_link:
        return []
    if place.denial:
        yield from _unread(visit, [str(place.path)])
        return []
    tree = walk_notes(visit.disk, place.path, workspace) if place.entry.is_directory else NoteTree()
    yield from check_reach(tree)
    yield from _unread(visit, tree.unread_folders)
    start = len(str(place.path).rstrip("/")) + 1
    notes = [
        note
        for note in tree.notes
        if note.name.endswith(".md") and (pattern is None or glob_matches(pattern, note.path[start:]))
    ]
    if place.path.suffix == ".md" and (single := read_note(visit.disk, place.entry, workspace)):
        notes.append(single)
    return notes


def without_repeats(reading: Checking[T]) -> Checking[T]:
    """Pass on each outcome once. Configured paths can overlap, and then meet the same unreadable folder."""
    seen: list[Outcome] = []
    while True:
        try:
            outcome = next(reading)
        except StopIteration as finished:
            result: T = finished.value
            return result
        if outcome not in seen:
            seen.append(outcome)
            yield outcome


def _unread(visit: Visit, paths: list[str]) -> Iterator[Unread]:
    """Record the paths that lie in the agent's own folders. The others get no content checks anyway."""
    return (Unread(path) for path in paths if visit.namer.may_name(path))
