"""A memory whose project's folder has gone, and the command that takes its notes to the new one."""

from collections.abc import Iterator

from memory_doctor.changes.gone import advice_to_forget
from memory_doctor.commands import PROGRAM, Command, agent_option
from memory_doctor.core.agent import Agent
from memory_doctor.core.code import declare
from memory_doctor.core.problem import Problem

PROJECT_GONE = declare(
    "load.project_gone",
    "info",
    "This memory belongs to a project folder that no longer exists. If the project moved, the host has "
    "started a new, empty memory for its new path.",
    "If the project moved, name its new folder with `memory-doctor fix --new-home`, which copies the notes.",
)


def check_project_gone(agent: Agent) -> Iterator[Problem]:
    """Report the notes of a project that has gone, until the project that it became has them."""
    if agent.project_gone and not agent.carried_over:
        command = moving_command(agent.id, "NEW_FOLDER")
        advice = (
            f"{advice_to_forget(agent)}, and delete this folder. "
            f"If the project moved, copy the notes to its new memory with: {command}"
        )
        message = "This memory's project folder no longer exists."
        yield Problem(PROJECT_GONE.advising(advice), message, agent.workspace)


def moving_command(old_id: str, new_home: str) -> Command:
    return Command.of(PROGRAM, "fix", *agent_option(old_id), "--new-home", new_home)
