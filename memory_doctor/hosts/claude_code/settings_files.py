"""Examines an agent's settings files, and the hooks in them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memory_doctor.checks.config import CONFIG_IGNORED, config_problem
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.core.steps import Outcome, Skip, Skipped, Unread
from memory_doctor.files.parsers import Malformed
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.hook_shapes import Hook, hook_parts
from memory_doctor.hosts.claude_code.hooks import HookFile
from memory_doctor.hosts.claude_code.settings import (
    read_settings,
    settings_in_force,
    user_settings,
    voiding_faults,
)
from memory_doctor.hosts.claude_code.switches import hooks_switch

_MEMORY_KEYS = ("autoMemoryDirectory", "autoMemoryEnabled", "claudeMdExcludes")
_MOST_FAULTS_NAMED = 10


def examine_hooks(ctx: CheckContext, agent: ClaudeAgent) -> Iterator[Outcome]:
    variables = _known_variables(ctx, agent)
    switched_off = hooks_switch(ctx, agent)
    for path in _own_settings(agent):
        try:
            document = read_settings(ctx.disk, path)
        except (Malformed, OSError) as error:
            yield config_problem(path, error)
            yield Unread(path)
            yield Skip(f"hooks in {path.name}", "the file cannot be used")
        else:
            if agent.role != "plugin":
                yield from _check_accepted(ctx, path, document)
            if not switched_off:
                yield from HookFile(ctx, path, variables).check(document)
    if switched_off:
        raise Skipped(switched_off)
    if agent.project and agent.state_folder:
        user = user_settings(agent.state_folder)
        yield from HookFile(ctx, user, variables).check_in_project(settings_in_force(ctx.disk, user))


def _known_variables(ctx: CheckContext, agent: ClaudeAgent) -> dict[str, str]:
    variables = {"HOME": str(ctx.environment.home)}
    if agent.role == "plugin":
        variables["CLAUDE_PLUGIN_ROOT"] = str(agent.workspace)
    if agent.working_folder:
        variables["CLAUDE_PROJECT_DIR"] = str(agent.working_folder)
    return {name: str(agent.paths.inside(path)) for name, path in variables.items()}


def _own_settings(agent: ClaudeAgent) -> list[Path]:
    """The settings files that this agent reports on.

    The user's and the administrator's are reported once, by the agent that stands for the user.
    """
    if agent.role == "plugin":
        return [agent.workspace / "hooks" / "hooks.json"]
    shared = [user_settings(agent.state_folder), *agent.managed_files] if agent.state_folder else []
    if shared and agent.stands_for_user:
        return shared
    agent.known_project()
    return [path for path in agent.settings_files if path not in shared]


def _check_accepted(ctx: CheckContext, path: Path, document: dict[str, Any]) -> Iterator[Problem]:
    for fault in voiding_faults(ctx.disk, path)[:_MOST_FAULTS_NAMED]:
        message = f"{fault.where}: {fault.what}. Claude Code ignores all of {path.name}{_losses(document)}."
        code = CONFIG_IGNORED.advising(
            f"Correct {fault.where}. `claude doctor` lists all that the host refuses."
        )
        yield Problem(code, message, path, subject=fault.where)


def _losses(document: dict[str, Any]) -> str:
    """Words for the memory settings and hooks that go with a file."""
    lost = [key for key in _MEMORY_KEYS if key in document]
    events = dict.fromkeys(part.group.event for part in hook_parts(document) if isinstance(part, Hook))
    lost += [f"its hooks for {', '.join(events)}"] if events else []
    return f", and with it {' and '.join(lost)}" if lost else ""
