"""Looks for an agent's notes where its memory used to be."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from memory_doctor.checks.load import LEFT_BEHIND, STRANDED_NEARBY, stranded
from memory_doctor.core.problem import Problem
from memory_doctor.examine.copies import copier
from memory_doctor.examine.examination import Examination
from memory_doctor.scan.notes import Note
from memory_doctor.scan.templates import holds_only_templates


def report_stranded(
    exam: Examination,
    own_notes: Sequence[Note],
    notes_in: Callable[[Path], list[Note]],
) -> bool:
    """Returns whether notes were found."""
    disk, workspace = exam.disk, exam.agent.workspace
    index = [note for note in own_notes if note.name == "MEMORY.md"] if exam.agent.former_homes else []
    is_blank = bool(exam.agent.former_homes) and holds_only_templates(disk, own_notes)
    if not is_blank and not (index and holds_only_templates(disk, index)):
        return False

    def taken(name: str) -> bool:
        return not disk.look(workspace / name).is_missing

    for folder, where in _unowned_homes(exam):
        notes = notes_in(folder)
        if is_blank and not holds_only_templates(disk, notes):
            exam.report([stranded(workspace, folder, where, notes, taken, copier(disk))])
            exam.scaffolding_blocked = STRANDED_NEARBY
            return True
        if not holds_only_templates(disk, [note for note in notes if note.name == "MEMORY.md"]):
            exam.report(
                [Problem(LEFT_BEHIND, f"MEMORY.md is blank, while the one in {where} is filled.", folder)]
            )
    return False


def _unowned_homes(exam: Examination) -> Iterator[tuple[Path, str]]:
    agent = exam.agent
    for folder, where in agent.former_homes:
        real = exam.disk.real(folder)
        if (
            real != agent.real_workspace
            and real not in agent.neighbours
            and exam.disk.look(folder).kind == "directory"
        ):
            yield folder, where
