"""Examines the two layouts that hosts share: MEMORY.md beside a memory/ folder, or in a folder of notes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks import workspace as checks
from memory_doctor.checks.leftovers import is_held_by
from memory_doctor.checks.load import check_shadowed
from memory_doctor.core.context import CheckContext
from memory_doctor.core.memory import Memory
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking, NoScaffolding, Outcome, Skip, Unread
from memory_doctor.files.disk import Disk
from memory_doctor.files.entry import Entry
from memory_doctor.files.places import Place
from memory_doctor.notes.tree import Note, NoteTree, read_note, walk_notes
from memory_doctor.terms import Fields

# Whether the host follows this link.
Follows = Callable[[Entry], bool]


class MemoryFile(NamedTuple):
    place: Place
    note: Note | None


@dataclass(frozen=True)
class Layout:
    """A workspace with MEMORY.md (`upper`), memory.md (`lower`) and a memory/ folder."""

    upper: MemoryFile
    lower: MemoryFile
    folder: Place
    memory: Memory
    roots: tuple[Fields, ...]


@dataclass(frozen=True)
class FlatLayout:
    """A workspace that is itself the folder of notes. It has no `memory` if it could not be entered."""

    folder: Place
    index: MemoryFile
    memory: Memory | None = None
    roots: tuple[Fields, ...] = ()


def enter_workspace(ctx: CheckContext) -> Checking[Place]:
    """Report what is wrong with the workspace itself, short of its absence."""
    place = ctx.locate(ctx.agent.workspace)
    yield from checks.WORKSPACE.check(place)
    if place.entry.exists and not ctx.disk.may_read(place.path):
        yield Skip("notes", "the workspace is a folder of transcripts, or the doctor's own")
    if not place.is_readable_directory and (ctx.once_held_notes or not place.entry.is_missing):
        yield Unread(place.path)
    return place


def read_memory_file(ctx: CheckContext, name: str, follows: Follows = lambda entry: False) -> MemoryFile:
    """Read the workspace's file of exactly this name.

    A link is measured if the host `follows` it and the agent's user owns its target.
    """
    place = ctx.locate(ctx.disk.look_exactly(ctx.agent.workspace, name))
    owner = ctx.owner if follows(place.entry) else None
    return MemoryFile(place, read_note(ctx.disk, place.entry, ctx.agent.workspace, owner))


def layout_notes(disk: Disk, folder: Path) -> list[Note]:
    """The notes of a folder that is not the workspace, named relative to it."""
    roots = [read_note(disk, disk.look_exactly(folder, name), folder) for name in ("MEMORY.md", "memory.md")]
    daily = disk.look(folder / "memory")
    below = walk_notes(disk, daily.path, folder).notes if daily.is_directory and not daily.is_link else []
    return [*filter(None, roots), *below]


def examine_layout(ctx: CheckContext, follows: Follows = lambda entry: False) -> Checking[Layout]:
    """Read the notes of a readable workspace, and check its three roots."""
    workspace = ctx.agent.workspace
    upper, lower = (read_memory_file(ctx, name, follows) for name in ("MEMORY.md", "memory.md"))
    folder = ctx.locate(workspace / "memory")
    tree = NoteTree()
    if folder.entry.is_link:
        yield Skip("notes under memory/", "the folder is a link, and links are not followed")
    elif folder.is_readable_directory:
        walk_notes(ctx.disk, folder.path, workspace, tree)
    if folder.entry.is_link or folder.denial:
        yield Unread(folder.path)
    roots = (
        {"id": "MEMORY.md", **upper.place.fields()},
        {"id": "memory.md", **lower.place.fields()},
        {"id": "memory-dir", **folder.fields(len(tree.notes) if folder.entry.is_directory else None)},
    )
    tree.notes[:0] = [file.note for file in (upper, lower) if file.note]
    memory = Memory(tree, index=upper.note, link_bases=(folder.path,))
    yield from checks.check_memory_file(upper.place)
    yield from checks.LOWERCASE_MEMORY_FILE.check(lower.place)
    yield from checks.check_memory_folder(folder)
    yield from checks.check_has_notes(workspace, memory, [upper.place, lower.place, folder])
    yield from _protect_lowercase(upper, lower)
    return Layout(upper, lower, folder, memory, roots)


def examine_flat_layout(ctx: CheckContext) -> Checking[FlatLayout]:
    """Read a workspace that is itself the folder of notes.

    What is merely absent is left to the caller, which may know the cause: see `check_started` and
    `check_index_exists`.
    """
    workspace = ctx.agent.workspace
    place = yield from enter_workspace(ctx)
    # The walk comes first, so that a long index is read only once.
    tree = walk_notes(ctx.disk, workspace, workspace) if place.is_readable_directory else None
    index = read_memory_file(ctx, "MEMORY.md", lambda entry: True)
    if place.entry.is_missing and ctx.once_held_notes:
        yield checks.missing_workspace(workspace, once_held_notes=True)
    if tree is None:
        return FlatLayout(place, index)
    if index.note and index.note.linked:
        tree.notes.insert(0, index.note)
    roots = (
        {"id": "MEMORY.md", **index.place.fields()},
        {"id": "memory-dir", **place.fields(len(tree.notes))},
    )
    yield from checks.MEMORY_FILE.check(index.place)
    yield from _protect_lowercase(index, read_memory_file(ctx, "memory.md"))
    return FlatLayout(place, index, Memory(tree), roots)


def check_started(ctx: CheckContext, layout: FlatLayout) -> Iterator[Problem]:
    """Say so where the agent has no folder yet, or no note in it."""
    if layout.memory:
        yield from checks.check_has_notes(layout.folder.path, layout.memory, [layout.index.place])
    elif layout.folder.entry.is_missing and not ctx.once_held_notes:
        yield checks.not_started(layout.folder.path)


def check_index_exists(layout: FlatLayout) -> Iterator[Problem]:
    if layout.memory:
        yield from checks.check_memory_file_exists(layout.index.place)


def check_lowercase(
    ctx: CheckContext, upper: MemoryFile, lower: MemoryFile, memory: Memory
) -> Iterator[Problem]:
    """Report the text of a `memory.md` that the host leaves out, unless other files hold it too."""
    if lower.note and not (upper.note and is_held_by(ctx.disk, lower.note, [upper.note, *memory.tree.notes])):
        yield from check_shadowed(ctx.disk, lower.note, upper.place.entry.exists)


def files_beside(ctx: CheckContext, wanted: Callable[[str], object]) -> list[Note]:
    """Markdown files at the top of the workspace, other than the memory files themselves."""
    names = ctx.disk.names_or_none(ctx.agent.workspace) - {"MEMORY.md", "memory.md"}
    files = (read_memory_file(ctx, name) for name in sorted(names) if name.endswith(".md") and wanted(name))
    return [file.note for file in files if file.note]


def _protect_lowercase(upper: MemoryFile, lower: MemoryFile) -> Iterator[Outcome]:
    if lower.place.entry.exists and (lower.note is None or lower.note.is_filled):
        yield NoScaffolding("An empty MEMORY.md would hide the text in memory.md.", upper.place.path)
