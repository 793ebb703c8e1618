"""Examines an agent's settings files, and the hooks in them."""

from collections.abc import Iterator
from pathlib import Path

from memory_doctor.checks.config import config_problem
from memory_doctor.examine.steps import (
    Outcome,
    Skip,
    Skipped,
    Unread,
)
from memory_doctor.examine.visit import Visit
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.hooks import HookFile
from memory_doctor.hosts.claude_code.settings import effective, read_settings, user_settings
from memory_doctor.scan.documents import Malformed


def examine_hooks(visit: Visit, agent: ClaudeAgent) -> Iterator[Outcome]:
    variables = {"HOME": str(visit.environment.home)}
    if agent.role == "plugin":
        variables["CLAUDE_PLUGIN_ROOT"] = str(agent.workspace)
    if agent.project:
        variables["CLAUDE_PROJECT_DIR"] = str(agent.project)
    switched_off = effective(visit.disk, agent.settings_files, "disableAllHooks")[0] is True
    for path in _own_settings(agent):
        try:
            document = read_settings(visit.disk, path)
        except (Malformed, OSError) as error:
            yield config_problem(path, error)
            yield Unread(path)
            yield Skip(f"hooks in {path.name}", "the file cannot be used")
        else:
            if not switched_off:
                yield from HookFile(visit, path, variables).check(document, is_plugin=agent.role == "plugin")
    if switched_off:
        raise Skipped("disableAllHooks is set")


def _own_settings(agent: ClaudeAgent) -> list[Path]:
    """The user's file is reported once, by the agent that stands for it."""
    if agent.role == "plugin":
        return [agent.workspace / "hooks" / "hooks.json"]
    user = user_settings(agent.state_folder) if agent.state_folder else None
    if user and agent.role == "settings":
        return [user]
    agent.known_project()
    return [path for path in agent.settings_files if path != user]
