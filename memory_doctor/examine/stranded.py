"""Looks for an agent's notes where its memory used to be."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from memory_doctor.checks.load import LEFT_BEHIND, STRANDED_NEARBY, stranded
from memory_doctor.core.problem import Problem
from memory_doctor.examine.copies import copier
from memory_doctor.examine.steps import (
    Checking,
    NoScaffolding,
)
from memory_doctor.examine.visit import Visit
from memory_doctor.scan.notes import Note
from memory_doctor.scan.templates import holds_only_templates


def examine_former_homes(
    visit: Visit,
    own_notes: Sequence[Note],
    notes_in: Callable[[Path], list[Note]],
) -> Checking[bool]:
    """Report notes that are stranded or left behind in a former home. Returns whether any are stranded."""
    disk, workspace = visit.disk, visit.agent.workspace
    index = [note for note in own_notes if note.name == "MEMORY.md"] if visit.agent.former_homes else []
    is_blank = bool(visit.agent.former_homes) and holds_only_templates(disk, own_notes)
    if not is_blank and not (index and holds_only_templates(disk, index)):
        return False

    def taken(name: str) -> bool:
        return not disk.look(workspace / name).is_missing

    for folder, where in _unowned_homes(visit):
        notes = notes_in(folder)
        if is_blank and not holds_only_templates(disk, notes):
            yield stranded(workspace, folder, where, notes, taken, copier(disk))
            yield NoScaffolding(STRANDED_NEARBY)
            return True
        if not holds_only_templates(disk, [note for note in notes if note.name == "MEMORY.md"]):
            yield Problem(LEFT_BEHIND, f"MEMORY.md is blank, while the one in {where} is filled.", folder)
    return False


def _unowned_homes(visit: Visit) -> Iterator[tuple[Path, str]]:
    agent = visit.agent
    for folder, where in agent.former_homes:
        real = visit.disk.real(folder)
        if (
            real != agent.real_workspace
            and real not in agent.neighbours
            and visit.disk.look(folder).kind == "directory"
        ):
            yield folder, where
