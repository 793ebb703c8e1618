"""Examines the memory folder, and looks for notes in folders that the host no longer loads."""

from collections.abc import Iterator
from functools import cache

from memory_doctor.changes.project_gone import moving_command
from memory_doctor.checks import layouts
from memory_doctor.checks.leftovers import check_split, examine_former_homes
from memory_doctor.checks.load import IGNORED, STRANDED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Checking, NoScaffolding, Outcome
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.subagents import check_definition
from memory_doctor.notes.tree import walk_notes

# The agent that took the memory's place warns of the notes that it lacks, so one fault gives one warning.
_SUPERSEDED = IGNORED.as_info().advising(
    "Run the doctor on the project's folder: it names the notes that the memory in use still lacks."
)
_OUT_OF_USE = "The host no longer loads this folder."
_MAY_BE_STRANDED = (
    "A project that has gone left notes that may be this agent's. An empty file would hide that."
)


def examine_folder(ctx: CheckContext) -> Checking[layouts.FlatLayout]:
    agent = ctx.agent
    assert isinstance(agent, ClaudeAgent)
    layout = yield from layouts.examine_flat_layout(ctx)
    notes = layout.memory.tree.notes if layout.memory else []
    notes_in = cache(lambda folder: walk_notes(ctx.disk, folder, folder).notes)
    if (yield from examine_former_homes(ctx, notes, notes_in)):
        return layout
    if layout.memory or layout.folder.entry.is_missing:
        yield from check_split(ctx, notes, notes_in, _describe_memory(agent))
    if not agent.live:
        yield NoScaffolding(_OUT_OF_USE)
    if any(note.is_filled for note in notes):
        yield from check_definition(ctx, agent)
        if agent.superseded and not agent.carried_over:
            yield Problem(_SUPERSEDED, f"These notes are never loaded: {agent.superseded}.", agent.workspace)
    else:
        yield from _check_possible_homes(agent)
    return layout


def _check_possible_homes(agent: ClaudeAgent) -> Iterator[Outcome]:
    """Say how to claim the notes of a project that has gone, where no sign proves them to be this one's."""
    if agent.possible_homes:
        yield NoScaffolding(_MAY_BE_STRANDED)
    for folder, name, is_likely in agent.possible_homes:
        if is_likely:
            command = moving_command(f"{agent.id.rpartition(':')[0]}:{folder.parent.name}", agent.id)
            advice = f"Nothing, unless this is the same project. Then copy its notes with: {command}"
            message = f"This agent's memory is empty, while the project {name} has gone and left notes."
            yield Problem(STRANDED.as_info().advising(advice), message, folder)


def _describe_memory(agent: ClaudeAgent) -> str:
    if agent.role == "subagent" or not agent.state_folder:
        return "this agent's own folder"
    if agent.workspace.parent.parent != agent.state_folder / "projects":
        return "the folder that autoMemoryDirectory names"
    return f"the memory under the key {agent.workspace.parent.name}"
