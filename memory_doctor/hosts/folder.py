"""A MEMORY.md and a memory/ folder with no host around them."""

from pathlib import Path

from memory_doctor.checks.workspace import (
    MEMORY_FILE_MISSING,
    empty_memory_file,
    empty_memory_folder,
    missing_workspace,
)
from memory_doctor.core.agent import Agent
from memory_doctor.environment import Environment
from memory_doctor.examine.examination import Examination
from memory_doctor.examine.host import Host
from memory_doctor.examine.layouts import (
    enter_workspace,
    examine_flat_layout,
    examine_layout,
    files_beside,
    report_shadowed,
)
from memory_doctor.scan.disk import Disk

KIND = "folder"


def _at_path(folder: Path, agent_id: str, environment: Environment, disk: Disk) -> list[Agent]:
    return [Agent(agent_id, KIND, folder)]


def _examine(exam: Examination) -> None:
    with exam.step("paths"):
        if _is_the_notes_folder(exam):
            examine_flat_layout(exam)
            exam.withdraw(MEMORY_FILE_MISSING)
        else:
            _examine_workspace(exam)
    exam.skip("load", "no host is known, so neither are its limits; name one with --kind")


def _is_the_notes_folder(exam: Examination) -> bool:
    """The memory/ of a workspace, given in place of the workspace."""
    workspace = exam.agent.workspace
    names = exam.disk.names_or_none(workspace)
    has_roots = names & {"MEMORY.md", "memory.md", "memory"}
    return workspace.name == "memory" and not has_roots and any(name.endswith(".md") for name in names)


def _examine_workspace(exam: Examination) -> None:
    place = enter_workspace(exam)
    if place.entry.is_missing:
        inside = empty_memory_file(place.path / "MEMORY.md"), empty_memory_folder(place.path / "memory")
        exam.report([missing_workspace(place.path, exam.once_held_notes, *inside)])
    elif place.is_readable_directory:
        layout = examine_layout(exam)
        layout.memory.prompt_files = files_beside(exam, bool)
        report_shadowed(exam, layout.upper, layout.lower)


HOST = Host(KIND, recognises=lambda folder, disk: True, at_path=_at_path, examine=_examine)
