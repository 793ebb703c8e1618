"""Examines the two layouts that hosts share: MEMORY.md beside a memory/ folder, or in a folder of notes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks import workspace as checks
from memory_doctor.checks.load import check_shadowed
from memory_doctor.core.memory import Memory
from memory_doctor.examine.copies import copier
from memory_doctor.examine.examination import Examination
from memory_doctor.models.inventory import MemoryRoot
from memory_doctor.scan.disk import Disk
from memory_doctor.scan.entry import Entry
from memory_doctor.scan.notes import Note, NoteTree, note_bytes, read_note, walk_notes
from memory_doctor.scan.places import Place, locate

Follows = Callable[[Entry], bool]


class MemoryFile(NamedTuple):
    place: Place
    note: Note | None


@dataclass(frozen=True)
class Layout:
    upper: MemoryFile
    lower: MemoryFile
    folder: Place
    memory: Memory


def enter_workspace(exam: Examination) -> Place:
    """Report what is wrong with the workspace itself, short of its absence."""
    place = locate(exam, exam.agent.workspace)
    exam.report(checks.WORKSPACE.check(place))
    if place.entry.exists and not exam.disk.may_read(place.path):
        exam.skip("notes", "the workspace is a folder of transcripts, or the doctor's own")
    return place


def read_memory_file(exam: Examination, name: str, follows: Follows = lambda entry: False) -> MemoryFile:
    """A workspace file of exactly this name.

    A link is measured if the host `follows` it and the agent's user owns its target.
    """
    place = locate(exam, exam.disk.look_exactly(exam.agent.workspace, name))
    owner = exam.owner if follows(place.entry) else None
    return MemoryFile(place, read_note(exam.disk, place.entry, exam.agent.workspace, owner))


def layout_notes(disk: Disk, folder: Path) -> list[Note]:
    """The notes of a folder that is not the workspace, named relative to it."""
    roots = [read_note(disk, disk.look_exactly(folder, name), folder) for name in ("MEMORY.md", "memory.md")]
    daily = disk.look(folder / "memory")
    below = walk_notes(disk, daily.path, folder).notes if daily.is_directory and not daily.is_link else []
    return [*filter(None, roots), *below]


def examine_layout(exam: Examination, follows: Follows = lambda entry: False) -> Layout:
    """Read the notes of a readable workspace into `exam.memory`, and check the three roots."""
    workspace = exam.agent.workspace
    upper, lower = read_memory_file(exam, "MEMORY.md", follows), read_memory_file(exam, "memory.md", follows)
    folder = locate(exam, workspace / "memory")
    tree = NoteTree()
    if folder.entry.is_link:
        exam.skip("notes under memory/", "the folder is a link, and links are not followed")
    elif folder.is_readable_directory:
        walk_notes(exam.disk, folder.path, workspace, tree)
    exam.memory_roots = [
        MemoryRoot(id="MEMORY.md", **upper.place.fields()),
        MemoryRoot(id="memory.md", **lower.place.fields()),
        MemoryRoot(id="memory-dir", **folder.fields(len(tree.notes) if folder.entry.is_directory else None)),
    ]
    tree.notes[:0] = [file.note for file in (upper, lower) if file.note]
    exam.memory = Memory(tree, index=upper.note, link_bases=(folder.path,))
    links = [upper.place.entry, folder.entry, *map(exam.disk.look, tree.links)]
    exam.memory.unindexed_links = [
        str(link.path)
        for link in links
        if link.is_link and (link.is_directory or (link.is_file and link.path.suffix == ".md"))
    ]

    exam.report(checks.check_memory_file(upper.place))
    exam.report(checks.LOWERCASE_MEMORY_FILE.check(lower.place))
    exam.report(checks.check_memory_folder(folder))
    exam.report(checks.check_has_notes(workspace, exam.memory, [upper.place, lower.place, folder]))
    _protect_lowercase(exam, upper, lower)
    return Layout(upper, lower, folder, exam.memory)


def examine_flat_layout(exam: Examination) -> MemoryFile:
    """Read a workspace that is itself the folder of notes into `exam.memory`. Returns its MEMORY.md."""
    workspace = exam.agent.workspace
    place, index = enter_workspace(exam), read_memory_file(exam, "MEMORY.md", lambda entry: True)
    if place.entry.is_missing:
        held = exam.once_held_notes
        exam.report([checks.missing_workspace(workspace, held) if held else checks.not_started(workspace)])
    if not place.is_readable_directory:
        return index
    tree = walk_notes(exam.disk, workspace, workspace)
    if index.note and index.note.linked:
        tree.notes.insert(0, index.note)
    exam.memory = Memory(tree)
    exam.memory_roots = [
        MemoryRoot(id="MEMORY.md", **index.place.fields()),
        MemoryRoot(id="memory-dir", **place.fields(len(tree.notes))),
    ]
    exam.report(checks.check_memory_file(index.place))
    exam.report(checks.check_has_notes(workspace, exam.memory, [index.place]))
    _protect_lowercase(exam, index, read_memory_file(exam, "memory.md"))
    return index


def _protect_lowercase(exam: Examination, upper: MemoryFile, lower: MemoryFile) -> None:
    if lower.place.entry.exists and (lower.note is None or lower.note.is_filled):
        exam.blocked_scaffolds[upper.place.path] = "An empty MEMORY.md would hide the text in memory.md."


def report_shadowed(exam: Examination, upper: MemoryFile, lower: MemoryFile) -> None:
    """For a host that leaves this `memory.md` out of the prompt."""
    if lower.note and not (upper.note and _is_part_of(exam.disk, lower.note, upper.note)):
        exam.report(check_shadowed(lower.note, upper.place.entry.exists, copier(exam.disk)))


def _is_part_of(disk: Disk, part: Note, whole: Note) -> bool:
    return bool(part.facts and whole.facts) and note_bytes(disk, part).strip() in note_bytes(disk, whole)


def files_beside(exam: Examination, wanted: Callable[[str], object]) -> list[Note]:
    """Markdown files at the top of the workspace, other than the memory files themselves."""
    names = exam.disk.names_or_none(exam.agent.workspace) - {"MEMORY.md", "memory.md"}
    files = (read_memory_file(exam, name) for name in sorted(names) if name.endswith(".md") and wanted(name))
    return [file.note for file in files if file.note]
