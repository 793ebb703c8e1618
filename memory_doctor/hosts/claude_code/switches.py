"""The settings that keep memory from being loaded or saved."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory_doctor.checks.load import DISABLED
from memory_doctor.core.context import CheckContext
from memory_doctor.core.problem import Problem
from memory_doctor.hosts.claude_code.agents import ClaudeAgent
from memory_doctor.hosts.claude_code.deny_rules import saving_denial
from memory_doctor.hosts.claude_code.settings import effective, user_settings

_NO_MEMORY = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
# These also turn hooks off. The host does not let a project's settings set them.
_BARE_MODES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
_NOTHING_LOADS = ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", *_BARE_MODES)
_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


class _Switch(NamedTuple):
    clause: str
    # None for a variable of the doctor's own environment.
    file: Path | None


def memory_switch(ctx: CheckContext, agent: ClaudeAgent) -> str | None:
    """A clause that says what keeps MEMORY.md from loading, if anything does."""
    switch = _memory_switch(ctx, agent)
    return switch.clause if switch else None


def instructions_switch(ctx: CheckContext, agent: ClaudeAgent) -> str | None:
    """A clause that says what keeps every instruction file from loading, if anything does."""
    switch = _first_set(ctx, agent, *_NOTHING_LOADS)
    return switch.clause if switch else None


def skills_switch(ctx: CheckContext, agent: ClaudeAgent) -> str | None:
    """A clause that says what keeps every skill and command from being listed, if anything does."""
    lists = (effective(ctx.disk, [file], "permissions", "deny")[0] for file in agent.settings_files)
    if any(isinstance(each, list) and "Skill" in each for each in lists):
        return "permissions.deny holds Skill"
    switch = _first_set(ctx, agent, *_BARE_MODES)
    return switch.clause if switch else None


def variable(ctx: CheckContext, agent: ClaudeAgent, name: str) -> str:
    """The value, in lower case, that the host has for an environment variable."""
    return _variable(ctx, agent, name)[0]


def hooks_switch(ctx: CheckContext, agent: ClaudeAgent) -> str | None:
    """A clause that says what keeps the user's and the project's hooks from running, if anything does."""
    if effective(ctx.disk, agent.settings_files, "disableAllHooks")[0] is True:
        return "disableAllHooks is set"
    if effective(ctx.disk, agent.managed_files, "allowManagedHooksOnly")[0] is True:
        return "allowManagedHooksOnly is set"
    switch = _first_set(ctx, agent, *_BARE_MODES)
    return switch.clause if switch else None


def check_switch(ctx: CheckContext, agent: ClaudeAgent) -> Iterator[Problem]:
    if agent.state_folder is None:
        return
    if switch := _memory_switch(ctx, agent):
        yield Problem(DISABLED, f"{switch.clause}, so these notes are not loaded.", switch.file)
    if denial := saving_denial(ctx, agent):
        message = f"permissions.deny {denial.clause}, so no note can be saved."
        yield Problem(DISABLED, message, denial.file, key="write")


def _memory_switch(ctx: CheckContext, agent: ClaudeAgent) -> _Switch | None:
    if switch := _first_set(ctx, agent, _NO_MEMORY, *_NOTHING_LOADS):
        return switch
    enabled, file = effective(ctx.disk, agent.settings_files, "autoMemoryEnabled")
    if enabled is False and _variable(ctx, agent, _NO_MEMORY)[0] not in _OFF:
        return _Switch("autoMemoryEnabled is false", file)
    return None


def _first_set(ctx: CheckContext, agent: ClaudeAgent, *names: str) -> _Switch | None:
    for name in names:
        value, file = _variable(ctx, agent, name)
        if value in _ON:
            return _Switch(f"{name} is set", file)
    return None


def _variable(ctx: CheckContext, agent: ClaudeAgent, name: str) -> tuple[str, Path | None]:
    """A variable's value in lower case, and the settings file that sets it.

    The doctor's own environment stands in for the host's, except for a folder that belongs to no install.
    """
    files = agent.settings_files
    if name in _BARE_MODES:
        files = [*([user_settings(agent.state_folder)] if agent.state_folder else []), *agent.managed_files]
    value, file = effective(ctx.disk, files, "env", name)
    if value is None:
        value = ctx.environment.variables.get(name, "") if agent.state_folder else ""
    return str(value).strip().lower(), file
