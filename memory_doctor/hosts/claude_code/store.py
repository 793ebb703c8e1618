"""Examines the memory folder, and looks for notes in folders that the host no longer loads."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from memory_doctor.checks.load import IGNORED, STRANDED
from memory_doctor.core.code import declare
from memory_doctor.core.problem import Problem
from memory_doctor.examine import layouts
from memory_doctor.examine.steps import (
    Checking,
    NoScaffolding,
    Outcome,
)
from memory_doctor.examine.stranded import check_split, examine_former_homes
from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.claude_code.agents import KIND, ClaudeAgent
from memory_doctor.hosts.claude_code.subagents import check_definition
from memory_doctor.scan.notes import walk_notes

PROJECT_GONE = declare(
    "load.project_gone",
    "info",
    "This memory belongs to a project folder that no longer exists. If the project moved, Claude Code has "
    "started a new, empty memory for its new path.",
    "If the project moved, name this agent in the new project's `former` setting, or copy the notes over.",
)

# The agent that took the store's place warns of the notes that it lacks, so one fault gives one warning.
_SUPERSEDED = IGNORED.as_info().advising(
    "Run the doctor on the project's folder: it names the notes that the store in use still lacks."
)
_OUT_OF_USE = "The host no longer loads this folder."
_MAY_BE_STRANDED = (
    "A project that has gone left notes that may be this agent's. An empty file would hide that."
)


def examine_folder(visit: Visit) -> Checking[layouts.FlatLayout]:
    agent = visit.agent
    assert isinstance(agent, ClaudeAgent)
    layout = yield from layouts.examine_flat_layout(visit)
    notes = layout.memory.tree.notes if layout.memory else []
    notes_in = cache(lambda folder: walk_notes(visit.disk, folder, folder).notes)
    if (yield from examine_former_homes(visit, notes, notes_in)):
        return layout
    if layout.memory or layout.folder.entry.is_missing:
        yield from check_split(visit, notes, notes_in, _describe_store(agent))
    if not agent.live:
        yield NoScaffolding(_OUT_OF_USE)
    if any(note.is_filled for note in notes):
        yield from check_definition(visit, agent)
        if agent.superseded:
            yield Problem(_SUPERSEDED, f"These notes are never loaded: {agent.superseded}.", agent.workspace)
    else:
        yield from _check_possible_homes(agent)
    yield from layouts.check_started(visit, layout)
    return layout


def check_project_gone(agent: ClaudeAgent) -> Iterator[Problem]:
    """Report the notes of a project that has gone, until the project that it became has them."""
    if agent.project_gone and not agent.carried_over:
        advice = (
            "If the project moved, start Claude Code once in its new folder, and put "
            f"former = {_old_id(agent.workspace)} under [agents.NEW_NAME] in the doctor's settings. "
            "The doctor will then offer to copy the notes."
        )
        message = "This memory's project folder no longer exists."
        yield Problem(PROJECT_GONE.advising(advice), message, agent.workspace)


def _check_possible_homes(agent: ClaudeAgent) -> Iterator[Outcome]:
    """Say how to claim the notes of a project that has gone, where no sign proves them to be this one's."""
    if agent.possible_homes:
        yield NoScaffolding(_MAY_BE_STRANDED)
    for folder, name, is_likely in agent.possible_homes:
        if is_likely:
            advice = (
                f"If this is the same project, put former = {_old_id(folder)} under "
                f"[agents.{json.dumps(agent.name, ensure_ascii=False)}] in the doctor's settings, "
                "and the doctor will offer to copy the notes. If it is not, there is nothing to do."
            )
            message = f"This agent's memory is empty, while the project {name} has gone and left notes."
            yield Problem(STRANDED.as_info().advising(advice), message, folder)


def _old_id(store: Path) -> str:
    """The id of the agent of a store under a project's key, quoted for the settings."""
    return json.dumps(f"{KIND}:{store.parent.name}", ensure_ascii=False)


def _describe_store(agent: ClaudeAgent) -> str:
    if agent.role == "subagent" or not agent.state_folder:
        return "this agent's own folder"
    if agent.workspace.parent.parent != agent.state_folder / "projects":
        return "the folder that autoMemoryDirectory names"
    return f"the store under the key {agent.workspace.parent.name}"
