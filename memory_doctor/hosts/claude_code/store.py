"""Examines the memory folder, and looks for notes in folders that the host no longer loads."""

from collections.abc import Iterator

from memory_doctor.core.code import declare
from memory_doctor.core.problem import Problem
from memory_doctor.examine import layouts
from memory_doctor.examine.steps import (
    Checking,
)
from memory_doctor.examine.stranded import examine_former_homes
from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.scan.notes import walk_notes

PROJECT_GONE = declare(
    "load.project_gone",
    "info",
    "This memory belongs to a project folder that no longer exists. If the project moved, Claude Code has "
    "started a new, empty memory for its new path.",
    "If the project moved, copy these notes into the new project's memory folder.",
)


def examine_folder(visit: Visit) -> Checking[layouts.FlatLayout]:
    layout = yield from layouts.examine_flat_layout(visit)
    notes = layout.memory.tree.notes if layout.memory else []
    is_stranded = yield from examine_former_homes(
        visit, notes, lambda folder: walk_notes(visit.disk, folder, folder).notes
    )
    if not is_stranded:
        yield from layouts.check_started(visit, layout)
    return layout


def check_project_gone(agent: ClaudeAgent) -> Iterator[Problem]:
    if agent.project_gone:
        yield Problem(PROJECT_GONE, "This memory's project folder no longer exists.", agent.workspace)
