"""Reads the files and folders that the config adds to the search."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from memory_doctor.checks.content import SCAN_LIMIT, check_reach
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking, Outcome, Unread
from memory_doctor.files.globs import LARGEST_GLOB, glob_matches, glob_size
from memory_doctor.files.places import Place
from memory_doctor.hosts.openclaw.agent_config import AgentConfig
from memory_doctor.hosts.openclaw.config import dict_of, list_of, text_of
from memory_doctor.notes.tree import Note, NoteTree, read_note, walk_notes

T = TypeVar("T")
_MOST_PATHS = 100


def configured_extra_paths(setup: AgentConfig) -> Iterator[tuple[Path, str | None]]:
    """Each path of `extraPaths`, with its pattern if it has one."""
    for each in list_of(setup.search.get("extraPaths")):
        if written := text_of(each) or text_of(dict_of(each).get("path")):
            yield setup.path(written), text_of(dict_of(each).get("pattern"))


def first_paths(setup: AgentConfig, configured: Iterable[T]) -> Checking[list[T]]:
    """As many of the configured search paths as are read. If there are more, that is reported."""
    first = list(islice(configured, _MOST_PATHS + 1))
    if len(first) > _MOST_PATHS:
        message = f"Search paths beyond the first {_MOST_PATHS} were not read."
        yield Problem(SCAN_LIMIT.advising("List fewer paths."), message, setup.install.config, key="paths")
    return first[:_MOST_PATHS]


def notes_at(ctx: CheckContext, place: Place, pattern: str | None) -> Checking[list[Note]]:
    """Read the notes in a configured file or folder. A link is not followed, by the host or here."""
    workspace = ctx.agent.workspace
    if place.entry.is_link:
        return []
    if pattern and glob_size(pattern) > LARGEST_GLOB:
        message = f"This search path was not read: its pattern expands past {LARGEST_GLOB:,} characters."
        yield Problem(SCAN_LIMIT.advising("Shorten the pattern."), message, place.path, key="pattern")
        return []
    if place.denial:
        yield from _unread(ctx, [str(place.path)])
        return []
    tree = walk_notes(ctx.disk, place.path, workspace) if place.entry.is_directory else NoteTree()
    yield from check_reach(tree)
    yield from _unread(ctx, tree.unread_folders)
    start = len(str(place.path).rstrip("/")) + 1
    notes = [
        note
        for note in tree.notes
        if note.name.endswith(".md") and (pattern is None or glob_matches(pattern, note.path[start:]))
    ]
    if place.path.suffix == ".md" and (single := read_note(ctx.disk, place.entry, workspace)):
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


def _unread(ctx: CheckContext, paths: list[str]) -> Iterator[Unread]:
    """Record the paths that lie in the agent's own folders. The others get no content checks anyway."""
    return (Unread(path) for path in paths if ctx.namer.may_name(path))
